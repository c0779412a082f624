"""The Unicode scripts of characters. fontTools has them, and is loaded only if they are needed."""

from collections.abc import Callable, Collection, Iterable

import numpy as np

from ..errors import InputError
from ..kernels.arrays import Bytes, Flags

_INHERITED = "Zinh"  # Of a combining mark, which goes with any script.
# To SentencePiece, Japanese is one script, and an unassigned character is Common.
_AS_SCRIPT = {"Hira": "Hani", "Kana": "Hani", "Zzzz": "Zyyy"}
_LONG_VOWEL = 0x30FC  # It is Common, and part of Katakana words.


def _per_code_point(value_of: Callable[[str], int]) -> Bytes:
    from fontTools.unicodedata import Scripts

    values = np.array(list(map(value_of, Scripts.VALUES)), np.uint8)
    table = np.repeat(values, np.diff([*Scripts.RANGES, 0x110000]))
    table[_LONG_VOWEL] = value_of("Kana")
    return table


def script_numbers(first: int, inherited: int) -> Bytes:
    """Per code point: a number for its script, from `first` on, or else `inherited`."""
    numbers = {_INHERITED: inherited}
    return _per_code_point(
        lambda code: numbers.setdefault(_AS_SCRIPT.get(code, code), first + len(numbers) - 1)
    )


def of_scripts(codes: Collection[str]) -> Flags:
    """Per code point: whether it is of one of these scripts, or a combining mark."""
    return _per_code_point(lambda code: code in codes or code == _INHERITED).astype(np.bool_)


def script_codes(names: Iterable[str]) -> tuple[str, ...]:
    """The codes of scripts that are given by name or by code.

    >>> script_codes(["cyrillic", "Hani"])
    ('Cyrl', 'Hani')
    """
    from fontTools.unicodedata import Scripts

    known: dict[str, tuple[str, ...]] = {
        name.lower(): (code,) for code, long in Scripts.NAMES.items() for name in (code, long)
    }
    known["japanese"] = ("Hani", "Hira", "Kana")
    codes = list[str]()
    for name in names:
        if (key := name.lower().replace(" ", "_")) not in known:
            raise InputError(
                f"{name!r} is no Unicode script. Use a name like Cyrillic, Arabic, Han or Japanese."
            )
        codes += known[key]
    return tuple(codes)
