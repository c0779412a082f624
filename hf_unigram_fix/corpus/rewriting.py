"""Replacing each character of packed strings, for the steps that treat characters one by one."""

import re
import unicodedata
from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np

from ..hf.probes import Speller
from ..kernels.arrays import SLACK, Bytes, Flags, Ints, Packed, code_points, offsets_of, padded
from ..kernels.intrinsics import index, load8, store8, wide
from ..kernels.jit import kernel
from ..kernels.strings import code_point_at
from ..read.joining import TEXT_START

_START = TEXT_START[0]
_DOUBTFUL = 1 << 7  # In an entry, above the length. The replacement's place is above this.
_LONGEST = 64
# The characters that take the next one, even a space, into their grapheme.
PREFIXED = (
    "\u0600\u0601\u0602\u0603\u0604\u0605\u06dd\u070f\u0890\u0891\u08e2\u0d4e"
    "\U000110bd\U000110cd\U000111c2\U000111c3\U000113d1\U0001193f\U00011941\U00011a3a"
    "\U00011a84\U00011a85\U00011a86\U00011a87\U00011a88\U00011a89\U00011d46\U00011f02"
)
_JOINS_BY_NAME = re.compile("JUNGSEONG|JONGSEONG|VOWEL SIGN|EMOJI MODIFIER")


def joins_left(character: str) -> bool:
    r"""Whether Unicode may compose or reorder it with what precedes it, or see one grapheme.

    >>> list(map(joins_left, "aé，語\u0301\u1161\uff9e"))
    [False, False, False, False, True, True, True]
    """
    first = unicodedata.normalize("NFKD", character)[0]
    return unicodedata.category(first) in ("Mn", "Mc", "Me", "Cf", "Cn") or bool(
        _JOINS_BY_NAME.search(unicodedata.name(first, ""))
    )


class CharacterStep(NamedTuple):
    """A step that does to a text what it does to each character, unless it `doubts` one."""

    apply: Speller = list
    doubts: Callable[[str], bool] = lambda text: False  # Takes what a character has become so far.


class _Table(NamedTuple):
    entries: Ints  # Per code point.
    pool: Bytes


@kernel
def _rewrite(
    strings: Packed, table: _Table, prefix: Ints, wanted: Flags, out: Packed, doubtful: Flags
) -> int:
    """`prefix` has its code point, then two that make it needless. Returns -1 if `out` is small."""
    data, written = strings.data, 0
    for string in range(len(wanted)):
        at, stop = strings.offsets[index(string)], strings.offsets[index(string + 1)]
        at += data[index(at)] == _START
        due, flags = wanted[index(string)], 0
        while at < stop:
            point, length = code_point_at(data, at)
            if due:
                due = False
                if point != prefix[1] and point != prefix[2]:
                    point, length = wide(prefix[0]), 0
            entry = wide(table.entries[index(point)])
            if written + 2 * _LONGEST > len(out.data):
                return -1
            size = entry & (_DOUBTFUL - 1)
            store8(out.data, written, load8(table.pool, entry >> 8))
            for step in range(8, size):
                out.data[index(written + step)] = table.pool[index((entry >> 8) + step)]
            at, written, flags = at + length, written + size, flags | entry
        out.offsets[index(string + 1)], doubtful[index(string)] = written, flags & _DOUBTFUL != 0
    return written


class Rewriter:
    """Puts a prefix before some strings, and then runs `steps` in one pass.

    >>> from ..kernels.arrays import pack_strings
    >>> rewriter = Rewriter(" ", unless=" ")
    >>> rewriter.steps.append(CharacterStep(lambda texts: [one.upper() for one in texts]))
    >>> sorted(rewriter.learn(["a", "ß", " "]))
    [' ', 'A', 'S']
    >>> rewriter.rewrite(pack_strings(["aß", " a"]), np.ones(2, bool))[0].strings()
    [' ASS', ' A']
    """

    def __init__(self, prefix: str = "", unless: str = "") -> None:
        self.prefix, self.steps = prefix, list[CharacterStep]()
        self._prefix = np.array([*map(ord, prefix + unless), -1, -1, -1], np.int64)
        self._known = set[str]()
        self._table = _Table(np.zeros(0x110000, np.int64), padded(b""))

    def learn(self, characters: Sequence[str]) -> set[str]:
        """Returns what the new ones become. No entry changes, so other threads can go on."""
        characters = sorted(set(characters) - self._known)
        self._known.update(characters)
        texts, doubtful = list(characters), np.zeros(len(characters), np.bool_)
        for apply, doubts in self.steps:
            doubtful[[number for number, text in enumerate(texts) if text and doubts(text)]] = True
            texts = apply(texts)
        doubtful[[number for number, text in enumerate(texts) if len(text.encode()) > _LONGEST]] = (
            True
        )
        spelled = [
            b"" if doubt else text.encode() for text, doubt in zip(texts, doubtful, strict=True)
        ]
        entries, pool = self._table[0], self._table[1][:-SLACK].tobytes()
        places: Ints = len(pool) + offsets_of(list(map(len, spelled)))
        entries[code_points("".join(characters))] = (
            places[:-1] << 8 | doubtful * _DOUBTFUL | np.diff(places)
        )
        self._table = _Table(entries, padded(pool + b"".join(spelled)))
        return set(b"".join(spelled).decode())

    def rewrite(self, strings: Packed, prefixed: Flags) -> tuple[Packed, Flags]:
        """The new strings, and which of them held a character that a step doubts."""
        room = 3 * int(strings.offsets[-1] - strings.offsets[0] + strings.size) + 4 * _LONGEST
        doubtful, size = np.empty(strings.size, np.bool_), -1
        while size < 0:
            out = Packed(np.empty(room, np.uint8), np.zeros_like(strings.offsets))
            size = _rewrite(strings, self._table, self._prefix, prefixed, out, doubtful)
            room *= 4
        return out._replace(data=out.data[: size + SLACK]), doubtful
