"""The mathematics of BPE, which knows no files. A *symbol* is a piece or a character, as a number.

- Encoding: `merging` applies a merge table to a text.
- The proof that a merge list gives SentencePiece's results: `proof`, which builds on `spines`.
- Training: `pairs` and `ranking` are the engine, and work on the arrays of `text` and `tables`.
  `training` drives it as SentencePiece trains, and `stock` as `tokenizers` does. `characters`
  chooses the alphabet.
- Resizing a finished model: `resizing`.
"""
