"""A SentencePiece model: as plain data, as an exact encoder, and as a merge list."""
