"""From a byte-level BPE tokenizer to the ranks with which tiktoken gives the same ids."""

from ...errors import InputError
from ...hf.byte_level import BYTE_LEVEL_ALPHABET, bytes_of_letters, in_byte_alphabet
from ...hf.description import Description
from ...hf.models import model_ids
from ..byte_level import cutting_patterns
from ..opened import OpenedTokenizer
from .dialects import to_tiktoken
from .ranks import Ranks

_TRAIN_ANEW = "Train with --preset byte-level."
NOT_BYTE_LEVEL = f"tiktoken runs only BPE over bytes, and this is none. {_TRAIN_ANEW}"


def to_ranks(tokenizer: OpenedTokenizer) -> Ranks:
    """The nearest ranks. Raises InputError if tiktoken has nothing like this tokenizer."""
    pattern = pattern_of(tokenizer)  # It refuses the other kinds of model.
    return Ranks(_pieces(tokenizer.description), pattern, added_ids(tokenizer.description))


def pattern_of(tokenizer: OpenedTokenizer) -> str:
    if not tokenizer.is_byte_level_bpe:
        raise InputError(NOT_BYTE_LEVEL)
    patterns = cutting_patterns(tokenizer.description) or ()
    if len(patterns) != 1:
        raise InputError(
            f"tiktoken cuts words with one pattern, and this tokenizer does not. {_TRAIN_ANEW}"
        )
    return to_tiktoken(patterns[0])


def added_ids(description: Description) -> dict[str, int]:
    """tiktoken has only one sort of added token, so all of them become special tokens."""
    return {token["content"]: token["id"] for token in description["added_tokens"]}


def _pieces(description: Description) -> dict[bytes, int]:
    model = description["model"]
    ids = model_ids(model)
    missing = [byte for byte, letter in enumerate(BYTE_LEVEL_ALPHABET) if letter not in ids]
    if missing:
        raise InputError(
            f"tiktoken needs all 256 bytes, and some are missing, such as 0x{missing[0]:02X}."
        )

    merged = {left + right for left, right in model["merges"]}
    only_added = added_ids(description).keys() - merged - set(BYTE_LEVEL_ALPHABET)
    pieces = {}
    for piece, id_ in ids.items():
        data = bytes_of_letters(piece)
        # An entry that is not in ByteLevel's letters was placed by hand, and no text gives it.
        if data and piece not in only_added and in_byte_alphabet(data) == piece:
            pieces[data] = id_
    return pieces
