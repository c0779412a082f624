"""Changing the vocabulary of a tokenizer that a model was trained with, and moving its weights.

Start at `change.py`. For a new size it calls `resize.py`, which does what every kind of model
needs, and hands a `ResizeJob` to `unigram.py`, `bpe.py` or `word_piece.py`.

`matching.py` finds the old tokens of each new one, and `weights/` has the other steps of
`resize_model`. `foreign_tokenizer.py` and `model_files.py` are for `adapt`.
"""
