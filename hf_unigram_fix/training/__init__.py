"""Training a vocabulary. Every face makes a `Plan`, and hands it to the one driver.

Read `plan.py` and then `driver.py`. The plan is made from `Settings`, and from a tokenizer without
a vocabulary: that of a preset (`presets.py`), of a template (`template.py`), or the one that a
trainer class was given. `special_tokens.py` and `layout.py` settle the tokens that are not learned.

The driver counts the words, and has a kind of model learn its pieces. `kind.py` says what a kind
gets and gives. The kinds are `unigram.py`, `bpe.py`, `stock_bpe.py` and `word_level.py`.
"""
