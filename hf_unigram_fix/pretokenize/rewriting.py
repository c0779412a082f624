"""Replacing each character of packed strings, for the steps that treat characters one by one."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np

from ..hf.single_steps import StepRunner
from ..kernels.arrays import SLACK, Bytes, Flags, Ints, Packed, code_points, offsets_of, padded
from ..kernels.intrinsics import index, load8, store8, wide
from ..kernels.jit import kernel
from ..kernels.strings import code_point_at
from ..read.joining import START_BYTE

_DOUBTFUL = 1 << 7  # In an entry, above the length. The replacement's place is above this.
_LONGEST = 64


class CharacterStep(NamedTuple):
    """A step that does to a text what it does to each character, unless it `doubts` one."""

    apply: StepRunner = list
    doubts: Callable[[str], bool] = lambda text: False  # Takes what a character has become so far.


class _Prefix(NamedTuple):
    """Code points, or -1. A string that begins with `unless` or `nor` gets no prefix."""

    point: int = -1
    unless: int = -1
    nor: int = -1


class _Table(NamedTuple):
    entries: Ints  # Per code point.
    pool: Bytes


@kernel
def _rewrite(
    strings: Packed, table: _Table, prefix: _Prefix, wanted: Flags, out: Packed, doubtful: Flags
) -> int:
    """Returns how many bytes were written, or -1 if `out` is too small."""
    data, written = strings.data, 0
    for string in range(len(wanted)):
        at, stop = strings.offsets[index(string)], strings.offsets[index(string + 1)]
        at += data[index(at)] == START_BYTE
        due, flags = wanted[index(string)], 0
        while at < stop:
            point, length = code_point_at(data, at)
            if due:
                due = False
                if point != prefix.unless and point != prefix.nor:
                    point, length = prefix.point, 0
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
        self._prefix = _Prefix(*map(ord, prefix + unless))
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
        doubtful |= np.array([len(text.encode()) for text in texts]) > _LONGEST
        spelled = [
            b"" if doubt else text.encode() for text, doubt in zip(texts, doubtful, strict=True)
        ]
        entries, pool = self._table.entries, self._table.pool[:-SLACK].tobytes()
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
