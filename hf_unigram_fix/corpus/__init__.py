"""From files and texts to word counts."""
