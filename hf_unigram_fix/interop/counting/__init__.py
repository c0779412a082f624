"""How often a tokenizer uses each of its tokens on a corpus, without encoding all of the corpus.

`words.py` encodes each distinct word once, and multiplies by its count. `texts.py` finds those
words in texts. What would not be exact so, it hands to the real tokenizer, through `windows.py`.
"""
