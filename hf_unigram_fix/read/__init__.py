"""From paths to texts, whatever their compression, encoding and format."""
