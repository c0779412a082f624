"""The signal that a pipeline has no shortcut. It never reaches a user."""


class NoShortcut(Exception):
    """This step or pattern is left to `tokenizers`."""
