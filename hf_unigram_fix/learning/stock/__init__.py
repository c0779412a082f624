"""Training as the BPE, WordPiece and WordLevel trainers of `tokenizers` do, with their results.

Start at `in_place`, which the trainer classes call. `merges` learns the pieces of BPE and
WordPiece from the symbols that `symbols` makes of the words, and `words` chooses those of
WordLevel. The kinds in `kinds/stock.py` use the same two to retrain a template.
"""
