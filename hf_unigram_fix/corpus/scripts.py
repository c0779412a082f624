"""The Unicode scripts of characters. fontTools has them, and is loaded only if they are needed.

A script's *code* is its four letters in ISO 15924, such as "Cyrl" for Cyrillic.
"""

from collections.abc import Callable, Collection, Iterable

import numpy as np

from ..errors import InputError
from ..kernels.arrays import CODE_POINT_COUNT, Bytes, Flags

_INHERITED = "Zinh"  # The script of a combining mark, which goes with any other.
# To SentencePiece, Japanese is one script, and an unassigned character is Common.
_COUNTS_AS = {"Hira": "Hani", "Kana": "Hani", "Zzzz": "Zyyy"}
_LONG_VOWEL_MARK = 0x30FC  # Unicode has "ー" as Common, but it is a part of Katakana words.


def script_numbers(first: int, inherited: int) -> Bytes:
    """Per code point: a number for its script, from `first` on. Combining marks get `inherited`."""
    numbers: dict[str, int] = {}

    def number_script(code: str) -> int:
        if code == _INHERITED:
            return inherited
        code = _COUNTS_AS.get(code, code)
        if code not in numbers:
            numbers[code] = first + len(numbers)
        return numbers[code]

    return _table_by_code_point(number_script)


def is_in_scripts(codes: Collection[str]) -> Flags:
    """Per code point: whether it is of one of these scripts, or a combining mark.

    A sign that a few scripts share, such as the danda, is of each. Script_Extensions lists those.

    >>> is_in_scripts(["Deva"])[[ord(character) for character in "क।،."]].tolist()
    [True, True, False, False]
    """
    from fontTools.unicodedata import ScriptExtensions

    table = _table_by_code_point(lambda code: code in codes or code == _INHERITED)
    is_shared = [not set(codes).isdisjoint(scripts or ()) for scripts in ScriptExtensions.VALUES]
    range_lengths = np.diff([*ScriptExtensions.RANGES, CODE_POINT_COUNT])
    table[np.repeat(is_shared, range_lengths)] = True
    return table.astype(np.bool_)


def _table_by_code_point(value_for_script: Callable[[str], int]) -> Bytes:
    """Per code point: the value that the function gives for the code of its script."""
    from fontTools.unicodedata import Scripts

    # fontTools lists ranges of code points: RANGES has their starts, and VALUES their scripts.
    range_values = np.array([value_for_script(code) for code in Scripts.VALUES], np.uint8)
    range_lengths = np.diff([*Scripts.RANGES, CODE_POINT_COUNT])
    table = np.repeat(range_values, range_lengths)
    table[_LONG_VOWEL_MARK] = value_for_script("Kana")
    return table


def script_codes(names: Iterable[str]) -> tuple[str, ...]:
    """The codes of scripts that are given by name or by code.

    >>> script_codes(["cyrillic", "Hani"])
    ('Cyrl', 'Hani')
    """
    from fontTools.unicodedata import Scripts

    codes_by_name: dict[str, list[str]] = {}
    for code, full_name in Scripts.NAMES.items():
        codes_by_name[code.lower()] = [code]
        codes_by_name[full_name.lower()] = [code]
    codes_by_name["japanese"] = ["Hani", "Hira", "Kana"]

    codes: list[str] = []
    for name in names:
        key = name.lower().replace(" ", "_")
        if key not in codes_by_name:
            raise InputError(
                f"{name!r} is no Unicode script. Use a name like Cyrillic, Arabic, Han or Japanese."
            )
        codes += codes_by_name[key]
    return tuple(codes)
