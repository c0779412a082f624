"""The adapter: a tokenizer that runs our encoder, for models that no standard file gets right.

`description` has its saved form, and `tokenizer` builds an object from that. A text is cut at its
added tokens by `parts`, and what lies between them is encoded by `stretches`. `batches` makes the
results for `tokenizers` 0.23, and `compiled` for 1.x. `for_transformers` wraps it for transformers.
"""
