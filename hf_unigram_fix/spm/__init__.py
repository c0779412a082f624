"""A SentencePiece model: as plain data, as an exact encoder, and as a merge list.

`model.py` reads and writes a `.model` file. `encoder.py` gives the ids that sentencepiece would
give, and `merge_list.py` finds the merges with which `tokenizers` gives them too. `flags.py` and
`meta_pieces.py` read the flags of SentencePiece's trainer.
"""
