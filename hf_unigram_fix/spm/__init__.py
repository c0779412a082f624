"""SentencePiece models: as plain data, as an exact encoder, and as merges with a proof."""
