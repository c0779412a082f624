"""llama.cpp: the vocabulary in a GGUF file, and how llama.cpp encodes with it.

`export.py` finds the nearest `Vocabulary` to a tokenizer, `files.py` reads and writes one, and
`encoder.py` encodes as llama.cpp does. The tests hold that encoder to the real one.
"""
