"""Cutting packed strings at the matches of a pattern."""

from collections.abc import Sequence
from functools import lru_cache
from typing import NamedTuple

import numpy as np

from ..hf.single_steps import member_finder
from ..kernels.arrays import Bytes, Flags, Ids, Ints, Packed, code_points
from ..kernels.intrinsics import index, wide
from ..kernels.jit import kernel
from ..kernels.strings import code_point_at
from .automaton import DEAD, END, INITIAL, NoShortcut, Pattern, Sets

ASCII = [chr(point) for point in range(0x80)]
_CLASSES = 256
_member_finder = lru_cache(maxsize=256)(member_finder)


class Segments(NamedTuple):
    """The matches in some strings, and the gaps between them."""

    offsets: Ints  # Per segment: its first byte.
    matched: Flags  # Per segment: whether it begins with a match.
    firsts: Ints  # Per string: its first segment.


@kernel
def _scan(strings: Packed, classes: Bytes, table: Ids, joins: Flags, found: Segments) -> None:
    data, count = strings.data, 0
    for string in range(len(strings.offsets) - 1):
        at, stop = strings.offsets[index(string)], strings.offsets[index(string + 1)]
        found.firsts[index(string)], before = count, 2
        while at < stop:
            state, cursor, end = index(INITIAL), at, at
            while state != DEAD and cursor < stop:
                point, length = code_point_at(data, cursor)
                entry = table[state, classes[index(point)]]
                # Most states lead to themselves for a while, and then no lookup waits for another.
                while entry >> 1 == wide(state) and cursor + length < stop:
                    byte = data[index(cursor + length)]
                    if byte >= 0x80 or table[state, classes[byte]] != entry:
                        break
                    cursor, length = cursor + length, 1
                state = index(entry >> 1)
                end = cursor if entry & 1 else end
                cursor += length
            if table[state, 0] & 1:  # The class of the end of the text.
                end = stop
            matched = wide(end > at)
            found.offsets[index(count)], found.matched[index(count)] = at, matched
            count += not joins[index(before), index(matched)]
            at, before = max(end, at + 1), matched
            while at < stop and data[index(at)] & 0xC0 == 0x80:
                at += 1
    found.firsts[len(strings.offsets) - 1] = count
    found.offsets[count] = strings.offsets[len(strings.offsets) - 1]


class Matcher:
    r"""Finds the matches of one pattern, among the characters that it was told to `learn`.

    >>> from ..kernels.arrays import pack_strings
    >>> (matcher := Matcher(r"\p{N}{1,2}")).learn(ASCII)
    >>> strings = pack_strings(["ab123", "4"])
    >>> Packed(strings.data, matcher.segments(strings).offsets).strings()
    ['ab', '12', '3', '4']
    """

    def __init__(self, text: str) -> None:
        self.pattern = Pattern(text)
        self._numbers, self._classes = {END: 0}, np.zeros(0x110000, np.uint8)
        self._table = self.pattern.table([END])

    def sets_of(self, characters: Sequence[str]) -> list[Sets]:
        members = [_member_finder(one)(characters) for one in self.pattern.sets]
        return [
            frozenset(number for number, some in enumerate(members) if character in some)
            for character in characters
        ]

    def learn(self, characters: Sequence[str]) -> None:
        """Classes keep their numbers, so other threads can go on with the characters they have."""
        numbers = [
            self._numbers.setdefault(one, len(self._numbers)) for one in self.sets_of(characters)
        ]
        if len(self._numbers) > _CLASSES:
            raise NoShortcut
        if len(self._numbers) > self._table.shape[1]:
            self._table = self.pattern.table(list(self._numbers))
        self._classes[code_points("".join(characters))] = numbers

    def segments(self, strings: Packed, joined: Sequence[tuple[bool, bool]] = ()) -> Segments:
        """Neighbours stay together if `joined` lists them, each as whether it is a match."""
        joins = np.zeros((3, 2), np.bool_)  # The last row is for the start of a string.
        for left, right in ((False, False), *joined):
            joins[int(left), int(right)] = True
        room = int(strings.offsets[-1] - strings.offsets[0]) + 1
        found = Segments(
            np.empty(room, np.int64), np.empty(room, np.bool_), np.empty_like(strings.offsets)
        )
        _scan(strings, self._classes, self._table, joins, found)
        count = found.firsts[-1]
        return Segments(found.offsets[: count + 1], found.matched[:count], found.firsts)
