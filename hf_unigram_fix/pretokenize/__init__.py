"""Runs a normalizer and a pre-tokenizer as compiled code, with the words of `tokenizers`."""
