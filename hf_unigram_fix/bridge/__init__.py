"""Between a SentencePiece model and a tokenizer of `tokenizers`, in both directions."""
