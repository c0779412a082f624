"""tiktoken: the ways from a tokenizer to its ranks and back.

`ranks.py` holds an encoding, and `files.py` stores it. `export.py` makes one of a tokenizer,
`convert.py` goes the other way, and `audit.py` compares the two. `dialects.py` translates their
patterns, and `originals.py` keeps what tiktoken has no place for.
"""
