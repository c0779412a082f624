"""Cuts packed strings into *segments*: the matches of a pattern, and the gaps between them.

Characters that are in the same character sets of the pattern form a *class*. The kernel looks up
the class of each character, and then the automaton's next state for that class.
"""

from collections.abc import Sequence
from functools import lru_cache
from itertools import compress
from typing import NamedTuple

import numpy as np

from ..errors import NoShortcut
from ..hf.single_steps import member_finder
from ..kernels.arrays import (
    CODE_POINT_COUNT,
    Bytes,
    Flags,
    Ids,
    Ints,
    Packed,
    code_points,
    offsets_of,
)
from ..kernels.hashing import TOP_BITS
from ..kernels.intrinsics import index, load8, trailing_zeros, wide
from ..kernels.jit import helper, kernel
from ..kernels.strings import code_point_at
from .automaton import DEAD_STATE, END_OF_TEXT, INITIAL_STATE, Membership, Pattern

ASCII = [chr(point) for point in range(0x80)]

# What a segment is.
GAP = 0
MATCH = 1

_MOST_CLASSES = 256  # The number of a class is stored in one byte.
_END_OF_TEXT_CLASS = 0

# The flags of a step of the automaton.
_GOES_ON = 1  # A final match ends before this character, which begins the next try.
_HAS_MATCHED = 2  # A match ends before this character.
_SKIPS_ASCII = 4  # The step leads to a state that stays as it is on any ASCII character.

# Each finder builds a tokenizer, and patterns have many character sets in common.
_cached_member_finder = lru_cache(maxsize=256)(member_finder)


class Segments(NamedTuple):
    """The segments of some strings. They lie end to end, as the strings do."""

    offsets: Ints  # Per segment: its first byte. One more entry ends the last segment.
    is_match: Flags  # Per segment: whether it begins with a match.
    firsts: Ints  # Per string: its first segment. One more entry is the number of segments.

    def joining(self, left: int, right: int) -> "Segments":
        """The segments after each `right` one has joined a `left` one before it in its string."""
        stays = np.ones(len(self.offsets), np.bool_)
        stays[1:-1] = (self.is_match[:-1] != bool(left)) | (self.is_match[1:] != bool(right))
        stays[self.firsts] = True
        kept = np.flatnonzero(stays)
        return Segments(
            self.offsets[kept], self.is_match[kept[:-1]], offsets_of(stays)[self.firsts]
        )


class _Automaton(NamedTuple):
    """The table of a pattern, flattened. A state is given by where its row begins.

    A *step* is a state plus a class. Where a match ends right before a character that can begin the
    next one, the step leads straight into that next match.
    """

    next_states: Ids  # Per step.
    flags: Bytes  # Per step.
    start: int  # The state before the first character of a try.


def _flatten(table: Ids, ascii_classes: list[int]) -> _Automaton:
    """`table` comes from `Pattern.table`."""
    # A try starts in a last row of its own, which has no match, since an empty match is none.
    table = np.vstack([table, table[INITIAL_STATE] & ~1])
    next_states = table >> 1
    has_matched = table & 1 == 1
    first_states = next_states[-1]
    goes_on = has_matched & (next_states == DEAD_STATE) & (first_states != DEAD_STATE)

    on_ascii = table[:, ascii_classes]
    states = np.arange(len(table))[:, np.newaxis]
    ignores_ascii = ((on_ascii == on_ascii[:, :1]) & (on_ascii >> 1 == states)).all(axis=1)
    ignores_ascii[DEAD_STATE] = False

    next_states = np.where(goes_on, first_states, next_states)
    flags = goes_on * _GOES_ON | has_matched * _HAS_MATCHED
    flags |= ignores_ascii[next_states] * _SKIPS_ASCII
    class_count = table.shape[1]
    return _Automaton(
        next_states=(next_states * class_count).astype(np.int32).ravel(),
        flags=flags.astype(np.uint8).ravel(),
        start=table.size - class_count,
    )


@helper
def _end_of_ascii(data: Bytes, at: int, stop: int) -> int:
    """The place of the first byte from `at` on that is not ASCII, or `stop` if that is earlier."""
    while at + 8 < stop and load8(data, at) & TOP_BITS == 0:
        at += 8
    return min(at + (trailing_zeros(load8(data, at) & TOP_BITS) >> 3), stop)


@kernel
def _find_segments(strings: Packed, classes: Bytes, automaton: _Automaton, out: Segments) -> None:
    """Fill `out` with the segments of `strings`. `classes` has the class of each code point."""
    data = strings.data
    string_count = len(strings.offsets) - 1
    count = 0
    for string in range(string_count):
        start, stop = strings.offsets[index(string)], strings.offsets[index(string + 1)]
        out.firsts[index(string)] = count
        gap_end = -1  # Where the latest gap ends.
        while start < stop:
            # Run the automaton from `start`. The last match that it completes is the one wanted.
            out.offsets[index(count)] = start
            state = wide(automaton.start)
            at = start
            match_end = start
            while state != DEAD_STATE and at < stop:
                point, length = code_point_at(data, at)
                step = index(state + classes[index(point)])
                state = wide(automaton.next_states[step])
                flags = wide(automaton.flags[step])
                # Words end at places that no processor can predict. So each place is written, and
                # the next one overwrites it unless a match begins there.
                out.offsets[index(count + 1)] = at
                count += flags & _GOES_ON
                match_end = at if flags & _HAS_MATCHED else match_end
                at += length
                if flags & _SKIPS_ASCII and length == 1:
                    # Of a run of such characters, only the last needs a step.
                    at = max(at, _end_of_ascii(data, at, stop) - 1)
            if automaton.flags[index(state + _END_OF_TEXT_CLASS)] & _HAS_MATCHED:
                match_end = stop

            start = out.offsets[index(count)]
            if match_end > start:
                count += 1
                start = match_end
            else:  # The first character of the try begins a gap, or joins the one before it.
                if start != gap_end:
                    out.is_match[index(count)] = False
                    count += 1
                _, length = code_point_at(data, start)
                start += length
                gap_end = start
    out.firsts[string_count] = count
    out.offsets[count] = strings.offsets[string_count]


def find_memberships(pattern: Pattern, characters: Sequence[str]) -> list[Membership]:
    r"""For each character, the character sets of `pattern` that hold it, as `tokenizers` sees it.

    >>> find_memberships(Pattern(r"\p{N}|[1a]"), ["1", "½", "?"])
    [frozenset({0, 1}), frozenset({0}), frozenset()]
    """
    members_by_set = []
    for character_set in pattern.character_sets:
        find_members = _cached_member_finder(character_set)
        members_by_set.append(find_members(characters))

    memberships = []
    for character in characters:
        numbers = [number for number, members in enumerate(members_by_set) if character in members]
        memberships.append(frozenset(numbers))
    return memberships


class Matcher:
    r"""Finds the matches of one pattern, in strings whose characters it has learned.

    >>> from ..kernels.arrays import pack_strings
    >>> matcher = Matcher(r"\p{N}{1,2}")
    >>> matcher.learn(ASCII)
    >>> strings = pack_strings(["ab123", "4"])
    >>> Packed(strings.data, matcher.segments(strings).offsets).strings()
    ['ab', '12', '3', '4']
    """

    def __init__(self, regex: str) -> None:
        self._pattern = Pattern(regex)
        self._class_of_membership = {END_OF_TEXT: _END_OF_TEXT_CLASS}
        self._class_of_point = np.zeros(CODE_POINT_COUNT, np.uint8)
        self._ascii_classes: set[int] = set()
        self._table = self._pattern.table([END_OF_TEXT])
        self._automaton = _flatten(self._table, [])

    def learn(self, characters: Sequence[str]) -> None:
        """Give each character its class, and the table a column for each new class.

        Classes keep their numbers, so other threads can go on with the characters that they have.
        """
        known = self._class_of_membership
        classes = []
        for membership in find_memberships(self._pattern, characters):
            if membership not in known:
                known[membership] = len(known)
            classes.append(known[membership])
        if len(known) > _MOST_CLASSES:
            raise NoShortcut
        if len(known) > self._table.shape[1]:
            self._table = self._pattern.table(list(known))
        self._ascii_classes.update(compress(classes, map(str.isascii, characters)))
        self._automaton = _flatten(self._table, list(self._ascii_classes))
        self._class_of_point[code_points("".join(characters))] = classes

    def segments(self, strings: Packed) -> Segments:
        room = int(strings.offsets[-1] - strings.offsets[0]) + 1  # Each byte may be a segment.
        out = Segments(
            offsets=np.empty(room, np.int64),
            is_match=np.ones(room, np.bool_),  # The kernel marks only the gaps.
            firsts=np.empty_like(strings.offsets),
        )
        _find_segments(strings, self._class_of_point, self._automaton, out)
        count = out.firsts[-1]
        return Segments(out.offsets[: count + 1], out.is_match[:count], out.firsts)
