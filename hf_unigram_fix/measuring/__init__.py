"""Measuring how a tokenizer uses its vocabulary, for `evaluate`, `compare` and `sweep`."""
