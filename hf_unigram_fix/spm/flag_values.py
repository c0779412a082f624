"""The value of one flag of SentencePiece's trainer, from a command line or from Python.

Every value is first turned into text, so `vocab_size=8000` and `--vocab_size=8000` are read alike.
"""

import csv
import os
from contextlib import suppress
from typing import Any

from ..errors import InputError, check_text

TRUTH_VALUES = {
    **dict.fromkeys(("", "1", "t", "true", "y", "yes"), True),
    **dict.fromkeys(("0", "f", "false", "n", "no"), False),
}

_INT32_MIN, _INT32_MAX = -(2**31), 2**31 - 1
_RANGES = {  # As in SentencePiece, with both ends included. Any other number must fit an int32.
    "vocab_size": (1, _INT32_MAX),
    "character_coverage": (0.98, 1.0),
    "max_sentencepiece_length": (1, 512),
    "num_sub_iterations": (1, 10),
    "num_threads": (1, 1024),
    "shrinking_factor": (0.5, 0.95),
    "max_sentence_length": (10, 2**30),
    "seed_sentencepiece_size": (1, _INT32_MAX),
    "input_sentence_size": (0, 2**63),
    "random_seed": (_INT32_MIN, 2**32),
}
_MAY_BE_ANY_BYTES = ("input", "model_prefix")  # They name files, so they need not be UTF-8.

# A line end is an ordinary symbol in a list, but would end a record of CSV. So lone surrogates,
# which no valid text holds, stand in for line ends while the list is parsed.
_HIDE_LINE_ENDS = str.maketrans("\n\r", "\ud80a\ud80d")
_RESTORE_LINE_ENDS = str.maketrans("\ud80a\ud80d", "\n\r")


def parse_value(name: str, value_type: str, value: object) -> Any:
    """The value of the flag `name`, as the protobuf type `value_type`.

    >>> parse_value("vocab_size", "int32", 1e4), parse_value("split_digits", "bool", "No")
    (10000, False)
    """
    text = os.fsdecode(value) if isinstance(value, bytes | os.PathLike) else str(value)
    if value_type == "bytes":
        return _parse_bytes(name, text)
    if value_type == "bool":
        return _parse_bool(name, text)
    return _parse_number(name, value_type, text)


def _parse_bytes(name: str, text: str) -> bytes:
    if name not in _MAY_BE_ANY_BYTES:
        check_text(name, [text])
    return text.encode(errors="surrogateescape")


def _parse_bool(name: str, text: str) -> bool:
    if text.lower() not in TRUTH_VALUES:
        raise InputError(f"{name} is {text!r}, and must be true or false.")
    return TRUTH_VALUES[text.lower()]


def _parse_number(name: str, value_type: str, text: str) -> float:
    least, most = _RANGES.get(name, (_INT32_MIN, _INT32_MAX))
    with suppress(ValueError):  # What is no number gets the same message as one out of range.
        # An integer may be given as a float, such as 1e6, whose text ends in ".0".
        number = float(text) if value_type == "float" else int(text.removesuffix(".0"))
        if least <= number <= most:
            return number
    raise InputError(f"{name} is {text!r}, and must be a number from {least} to {most}.")


def split_list(value: object) -> list[object]:
    """The members of a list, or of a text with commas, where quotes protect a comma as in CSV.

    >>> split_list('a,"b,c"')
    ['a', 'b,c']
    """
    if isinstance(value, list | tuple):
        return list(value)
    text = os.fspath(value) if isinstance(value, os.PathLike) else str(value)
    records = csv.reader([text.translate(_HIDE_LINE_ENDS)])
    members = next(records)
    return [member.translate(_RESTORE_LINE_ENDS) for member in members]
