"""Learning phrases: pieces of two to four whole words. docs/phrases.md says what they are for.

The words are learned as without phrases. In a second pass, `learning/runs.py` counts a sample of
the runs of words. `merging` learns phrases from those by BPE, with each word as one symbol, and
lets them compete with the pieces of words. `scoring` puts them into a Unigram model, and
`settings` gives a tokenizer the pipeline that phrases need.
"""
