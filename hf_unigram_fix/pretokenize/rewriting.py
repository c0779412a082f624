"""Replaces each character of packed strings, for the steps that treat characters one by one.

Any number of such steps in a row become one table, which says what each character ends up as.
"""

from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np

from ..hf.single_steps import StepRunner
from ..kernels.arrays import (
    CODE_POINT_COUNT,
    SLACK,
    Bytes,
    Flags,
    Ints,
    Packed,
    code_points,
    offsets_of,
    padded,
)
from ..kernels.hashing import EACH_BYTE, TOP_BITS
from ..kernels.intrinsics import index, load8, store8, trailing_zeros, wide
from ..kernels.jit import helper, kernel
from ..kernels.strings import code_point_at
from ..read.joining import START_BYTE

# An entry of the table has three fields. From the lowest bit up, they are the size of the
# replacement in bytes, whether the character is declined, and the replacement's place in the pool.
_SIZE_MASK = 0x7F
_DECLINED_BIT = 0x80
_PLACE_SHIFT = 8

_LONGEST_REPLACEMENT = 64  # In bytes. A character with a longer replacement is declined.
_HEADROOM = 2 * _LONGEST_REPLACEMENT  # Enough for one more replacement, and the slack after it.
_OUT_OF_ROOM = -1
_NO_POINT = -1
_DELETE = 0x7F


class CharacterStep(NamedTuple):
    """A step that does to a text what it does to each character, save those that it declines.

    Both functions are given what the earlier steps have made of a character. That may be several
    characters. The default step changes nothing and declines nothing.
    """

    apply: StepRunner = lambda texts: list(texts)
    declines: Callable[[str], bool] = lambda text: False


class _Prefix(NamedTuple):
    """The code point to put before a string, unless the string begins with one of two others."""

    point: int = _NO_POINT
    first_exception: int = _NO_POINT
    second_exception: int = _NO_POINT


class _Table(NamedTuple):
    entries: Ints  # Per code point.
    pool: Bytes  # The replacements in UTF-8, end to end.
    lowest_kept: int  # The bytes from this one up to "~" stay as they are.


@helper
def _count_kept(eight_bytes: int, lowest_kept: int) -> int:
    """How many of the bytes are from `lowest_kept` to "~", before the first that is not.

    Adding sets the top bit of a byte from some value on. No carry leaves a byte of seven bits.
    """
    low_bits = eight_bytes & (EACH_BYTE * 0x7F)
    is_high_enough = low_bits + EACH_BYTE * (0x80 - lowest_kept)
    is_delete = low_bits + EACH_BYTE
    others = wide((eight_bytes | is_delete | ~is_high_enough) & TOP_BITS)
    return trailing_zeros(others) >> 3  # From bits to bytes.


@helper
def _copy_kept(data: Bytes, at: int, most: int, lowest_kept: int, out: Bytes, to: int) -> int:
    """Copy the bytes that stay as they are, eight at a time. Return their number, up to `most`."""
    copied = 0
    while True:
        eight_bytes = load8(data, at + copied)
        store8(out, to + copied, eight_bytes)
        kept = _count_kept(eight_bytes, lowest_kept)
        if kept < 8 or copied + 8 >= most:
            return min(copied + kept, most)
        copied += 8


@helper
def _write_replacement(table: _Table, point: int, out: Bytes, to: int) -> int:
    """Write what a character becomes, and return its entry."""
    entry = wide(table.entries[index(point)])
    place = entry >> _PLACE_SHIFT
    # Copying eight bytes at once, however few are needed, saves a third of the time.
    store8(out, to, load8(table.pool, place))
    for byte in range(8, entry & _SIZE_MASK):
        out[index(to + byte)] = table.pool[index(place + byte)]
    return entry


@kernel
def _rewrite(
    strings: Packed,
    table: _Table,
    prefix: _Prefix,
    wants_prefix: Flags,
    out: Packed,
    declined: Flags,
) -> int:
    """Write the new strings to `out`, and flag in `declined` those with a declined character.

    Returns how many bytes were written, or _OUT_OF_ROOM if `out` is too small.
    """
    data, offsets = strings
    out_stop = len(out.data) - _HEADROOM
    at = offsets[0]
    written = 0
    out.offsets[0] = 0
    for string in range(len(wants_prefix)):
        stop = offsets[index(string + 1)]
        if at < stop and data[index(at)] == START_BYTE:
            at += 1
        entry_bits = 0  # The OR of all entries, which is 5% to 15% faster than a test of each.
        if wants_prefix[index(string)] and at < stop and written < out_stop:
            point, _ = code_point_at(data, at)
            if point != prefix.first_exception and point != prefix.second_exception:
                entry_bits = _write_replacement(table, prefix.point, out.data, written)
                written += entry_bits & _SIZE_MASK

        # Where no prefix can come between them, one copy may go on through the next strings.
        copy_stop = offsets[len(wants_prefix)] if prefix.point == _NO_POINT else stop
        while at < stop:
            if written >= out_stop:
                return _OUT_OF_ROOM
            if table.lowest_kept <= data[index(at)] < _DELETE:
                most = min(copy_stop - at, out_stop - written)
                copied = _copy_kept(data, at, most, table.lowest_kept, out.data, written)
                at += copied
                written += copied
            else:
                point, length = code_point_at(data, at)
                entry = _write_replacement(table, point, out.data, written)
                entry_bits |= entry
                at += length
                written += entry & _SIZE_MASK
        out.offsets[index(string + 1)] = written - (at - stop)
        declined[index(string)] = (entry_bits & _DECLINED_BIT) != 0
    return written


class Rewriter:
    """Puts a prefix before some strings, and then runs `steps` on each character, in one pass.

    `prefix` is one character or none. A string gets no prefix if it is empty, or if it begins with
    one of the characters of `unless`, which are at most two. A START_BYTE before a string is
    dropped.

    >>> from ..kernels.arrays import pack_strings
    >>> rewriter = Rewriter(prefix=" ", unless=" ")
    >>> rewriter.steps.append(CharacterStep(lambda texts: [text.upper() for text in texts]))
    >>> sorted(rewriter.learn(["a", "ß", " "]))
    [' ', 'A', 'S']
    >>> strings, _ = rewriter.rewrite(pack_strings(["aß", " a"]), wants_prefix=np.ones(2, bool))
    >>> strings.strings()
    [' ASS', ' A']
    """

    def __init__(self, prefix: str = "", unless: str = "") -> None:
        self.prefix = prefix
        self.steps: list[CharacterStep] = []
        self._prefix_points = _Prefix(*map(ord, prefix + unless))
        self._learned: set[str] = set()
        self._table = _Table(
            entries=np.zeros(CODE_POINT_COUNT, np.int64), pool=padded(b""), lowest_kept=0
        )

    def learn(self, characters: Sequence[str]) -> set[str]:
        """Add the new ones of `characters` to the table, and return the characters they become.

        No older entry changes, so other threads can go on with the characters that they have.
        """
        new_characters = sorted(set(characters) - self._learned)
        self._learned.update(new_characters)
        replacements, declined = self._run_steps(new_characters)

        old_pool = self._table.pool[:-SLACK].tobytes()
        added_bytes = b"".join(replacements)
        offsets = offsets_of([len(replacement) for replacement in replacements])
        places = len(old_pool) + offsets[:-1]
        sizes = np.diff(offsets)
        new_entries = places << _PLACE_SHIFT | sizes
        new_entries[declined] |= _DECLINED_BIT

        entries = self._table.entries
        entries[code_points("".join(new_characters))] = new_entries
        lowest_kept = self._table.lowest_kept
        for character, replacement in zip(new_characters, replacements, strict=True):
            if character <= "~" and replacement != character.encode():
                lowest_kept = max(lowest_kept, ord(character) + 1)
        if lowest_kept > ord("!"):  # Then the runs of kept bytes are too short to gain from.
            lowest_kept = _DELETE
        self._table = _Table(entries, padded(old_pool + added_bytes), lowest_kept)
        return set(added_bytes.decode())

    def _run_steps(self, characters: list[str]) -> tuple[list[bytes], Flags]:
        """The replacement of each character, and whether it is declined. If so, that is empty."""
        texts = characters
        declined = np.zeros(len(characters), np.bool_)
        for step in self.steps:
            for number, text in enumerate(texts):
                if text and step.declines(text):
                    declined[number] = True
            texts = step.apply(texts)

        replacements = [text.encode() for text in texts]
        for number, replacement in enumerate(replacements):
            if declined[number] or len(replacement) > _LONGEST_REPLACEMENT:
                declined[number] = True
                replacements[number] = b""
        return replacements, declined

    def rewrite(self, strings: Packed, wants_prefix: Flags) -> tuple[Packed, Flags]:
        """The new strings, and for each whether it held a declined character."""
        declined = np.empty(strings.size, np.bool_)
        # The first guess lets each byte and each prefix become three bytes, as a space mark does.
        bytes_and_prefixes = int(strings.offsets[-1] - strings.offsets[0] + strings.size)
        room = 3 * bytes_and_prefixes + 2 * _HEADROOM
        while True:
            out = Packed(np.empty(room, np.uint8), np.empty_like(strings.offsets))
            size = _rewrite(strings, self._table, self._prefix_points, wants_prefix, out, declined)
            if size != _OUT_OF_ROOM:
                return Packed(out.data[: size + SLACK], out.offsets), declined
            room *= 4
