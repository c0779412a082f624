"""tiktoken: its ranks file, and the ways from a tokenizer to ranks and back."""
