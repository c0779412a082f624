"""The Unigram engine: word counts in, scored pieces out. It knows no files and no tokenizers."""
