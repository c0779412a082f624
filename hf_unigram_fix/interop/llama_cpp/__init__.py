"""llama.cpp: the vocabulary in a GGUF file, and how llama.cpp encodes with it.

`export.py` finds the nearest `Vocabulary` to a tokenizer, `files.py` reads and writes one, and
`audit.py` compares it with a tokenizer. `encoder.py` encodes as llama.cpp does, and `stopping.py`,
`chat.py` and `printing.py` know what else a user would notice. The tests hold all of these to the
real llama.cpp. Except for byte-level BPE, llama.cpp follows SentencePiece, so the export starts
from the model that `../sentencepiece/export.py` makes.

For a whole model, `drafting.py` runs llama.cpp's converter, and `fitting.py` fits our vocabulary to
its result.
"""
