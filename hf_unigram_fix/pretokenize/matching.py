"""Cuts packed strings into *segments*: the matches of a pattern, and the gaps between them.

Characters that are in the same character sets of the pattern form a *class*. The kernel looks up
the class of each character, and then the automaton's next state for that class.
"""

from collections.abc import Sequence
from functools import lru_cache
from typing import NamedTuple

import numpy as np

from ..errors import NoShortcut
from ..hf.single_steps import member_finder
from ..kernels.arrays import CODE_POINT_COUNT, Bytes, Flags, Ids, Ints, Packed, code_points
from ..kernels.intrinsics import index, wide
from ..kernels.jit import kernel
from ..kernels.strings import code_point_at
from .automaton import DEAD_STATE, END_OF_TEXT, INITIAL_STATE, Membership, Pattern

ASCII = [chr(point) for point in range(0x80)]

# What a stretch of a string is. In the kernel, a gap grows character by character.
GAP = 0
MATCH = 1
_NOTHING = 2  # What precedes the first stretch of a string.
Neighbours = tuple[int, int]  # Two stretches side by side, each a GAP or a MATCH.

_MOST_CLASSES = 256  # The number of a class is stored in one byte.
_END_OF_TEXT_CLASS = 0

# The flags of an entry of the automaton.
_HAS_MATCHED = 1  # A match ends before this character.
_GOES_ON = 2  # That match is final, and this character begins the next try.
_FLAG_BITS = 2

# Each finder builds a tokenizer, and patterns have many character sets in common.
_cached_member_finder = lru_cache(maxsize=256)(member_finder)


class Segments(NamedTuple):
    """The segments of some strings. They lie end to end, as the strings do."""

    offsets: Ints  # Per segment: its first byte. One more entry ends the last segment.
    is_match: Flags  # Per segment: whether it begins with a match.
    firsts: Ints  # Per string: its first segment. One more entry is the number of segments.


class _Automaton(NamedTuple):
    """The table of a pattern, flattened. A state is given by where its row begins.

    An entry is `next state << _FLAG_BITS`, plus the two flags. Where a match ends right before a
    character that can begin the next one, the entry leads straight into that next match.
    """

    entries: Ids
    first_states: Ids  # Per class: the state after a first character.


def _flatten(table: Ids) -> _Automaton:
    """`table` comes from `Pattern.table`."""
    next_states = table >> 1
    has_matched = table & 1 == 1
    first_states = next_states[INITIAL_STATE]
    goes_on = has_matched & (next_states == DEAD_STATE) & (first_states != DEAD_STATE)

    class_count = table.shape[1]
    rows = np.where(goes_on, first_states, next_states) * class_count
    entries = rows << _FLAG_BITS | goes_on * _GOES_ON | has_matched * _HAS_MATCHED
    return _Automaton(entries.astype(np.int32).ravel(), first_states * np.int32(class_count))


@kernel
def _find_segments(
    strings: Packed, classes: Bytes, automaton: _Automaton, stay_together: Flags, out: Segments
) -> None:
    """Fill `out` with the segments of `strings`.

    `classes` has the class of each code point. A stretch joins the segment before it if
    `stay_together[previous stretch, this stretch]` is set.
    """
    data = strings.data
    entries = automaton.entries
    matches_part = wide(not stay_together[MATCH, MATCH])
    string_count = len(strings.offsets) - 1
    segment_count = 0
    for string in range(string_count):
        start, stop = strings.offsets[index(string)], strings.offsets[index(string + 1)]
        out.firsts[index(string)] = segment_count
        previous = _NOTHING
        while start < stop:
            # Run the automaton from `start`. The last match that it completes is the one wanted.
            point, length = code_point_at(data, start)
            state = wide(automaton.first_states[classes[index(point)]])
            at = start + length
            match_end = start
            first_start = start
            opens_segment = wide(not stay_together[index(previous), MATCH])
            while state != DEAD_STATE and at < stop:
                point, length = code_point_at(data, at)
                entry = wide(entries[index(state + classes[index(point)])])
                state = entry >> _FLAG_BITS
                # Words end at places that no processor can predict. So this loop has masks in
                # place of branches, which makes it a third faster on source code.
                has_matched = -(entry & _HAS_MATCHED)
                goes_on = -((entry & _GOES_ON) >> 1)
                out.offsets[index(segment_count)] = start
                segment_count += opens_segment & goes_on
                opens_segment ^= (opens_segment ^ matches_part) & goes_on
                start ^= (start ^ at) & goes_on
                match_end ^= (match_end ^ at) & has_matched
                at += length
            if entries[index(state + _END_OF_TEXT_CLASS)] & _HAS_MATCHED:
                match_end = stop
            if start > first_start:
                previous = MATCH

            stretch = MATCH if match_end > start else GAP
            if not stay_together[index(previous), index(stretch)]:
                out.offsets[index(segment_count)] = start
                out.is_match[index(segment_count)] = stretch == MATCH
                segment_count += 1
            previous = stretch

            # Go on after the match, or else after one character and its continuation bytes.
            start = max(match_end, start + 1)
            while start < stop and data[index(start)] & 0xC0 == 0x80:
                start += 1
    out.firsts[string_count] = segment_count
    out.offsets[segment_count] = strings.offsets[string_count]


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
        self._automaton = _flatten(self._pattern.table([END_OF_TEXT]))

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
        if len(known) > len(self._automaton.first_states):
            self._automaton = _flatten(self._pattern.table(list(known)))
        self._class_of_point[code_points("".join(characters))] = classes

    def segments(self, strings: Packed, joined: Sequence[Neighbours] = ()) -> Segments:
        """The segments of `strings`. The neighbours that `joined` lists form one segment."""
        stay_together = np.zeros((_NOTHING + 1, 2), np.bool_)
        stay_together[GAP, GAP] = True
        for left, right in joined:
            stay_together[left, right] = True

        room = int(strings.offsets[-1] - strings.offsets[0]) + 1  # Each byte may be a segment.
        out = Segments(
            offsets=np.empty(room, np.int64),
            is_match=np.ones(room, np.bool_),  # The kernel's inner loop relies on that.
            firsts=np.empty_like(strings.offsets),
        )
        _find_segments(strings, self._class_of_point, self._automaton, stay_together, out)
        count = out.firsts[-1]
        return Segments(out.offsets[: count + 1], out.is_match[:count], out.firsts)
