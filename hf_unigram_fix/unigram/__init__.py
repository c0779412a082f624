"""The Unigram engine: word counts in, scored pieces out. It knows no files and no tokenizers.

Start with `engine.py`, which has the training loop. `words.py` and `lattice.py` define the data
that all the other modules work on. The recipes are in `recipes.py`, `stock.py` and `resizing.py`.
"""
