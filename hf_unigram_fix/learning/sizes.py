"""What is said when a vocabulary cannot have the size that was asked for."""

import warnings

from ..errors import InputError


class TooSmall(InputError):
    """The reserved tokens and the characters alone do not fit into `vocab_size`."""


def check_room(vocab_size: int, reserved: int, characters: int) -> None:
    """Refuse a size with no room for this many reserved tokens and characters."""
    least = reserved + max(characters, 1)
    if vocab_size < least:
        raise TooSmall(
            f"vocab_size={vocab_size} is too small. The smallest size that fits is {least}: "
            f"{reserved} for special tokens and byte pieces, and the rest for characters. Raise "
            "vocab_size, or lower character_coverage."
        )


def cannot_shrink(vocab_size: int, least: int) -> InputError:
    return InputError(
        f"vocab_size={vocab_size} is too small. The smallest size that fits is {least}, for the "
        "special tokens, the bytes, the characters of the corpus and of --keep, and the tokens of "
        "the chat template and of --keep-token."
    )


def warn_if_short(size: int, vocab_size: int) -> None:
    if size < vocab_size:
        warnings.warn(
            f"The vocabulary has {size} tokens, not vocab_size={vocab_size}: the corpus has too "
            "few distinct substrings that the options allow, such as the piece rules and the "
            "limits on a piece's length and frequency. Add text, or lower the size.",
            stacklevel=2,
        )
