"""Everything that knows `tokenizers`: its JSON, versions 0.23 and 1.x, and the hook into its class.

Start with `description.py`, which holds a tokenizer as plain data, and `compat.py`, which turns
that data into a `Tokenizer` and back.

This file imports nothing, because importing the package loads `hook.py` and must not load NumPy.
"""
