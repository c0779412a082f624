"""Everything that knows `tokenizers`: its JSON, its two versions, and the hook into its class."""
