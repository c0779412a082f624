"""Everything that knows `tokenizers`: its JSON, its two versions, and its seams."""
