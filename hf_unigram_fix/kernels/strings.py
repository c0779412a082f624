"""Decoding, sorting and picking packed strings without making Python objects of them.

The sort is a radix sort from the first byte on. It splits a *range* of strings, which agree in
their first `depth` bytes, into *buckets* by the next byte. Each bucket is then a range of its own.
"""

import numpy as np

from .arrays import SLACK, Bytes, Ids, Ints, Packed, offsets_of
from .intrinsics import index, load8, store8, wide
from .jit import helper, kernel

# The lowest first byte of a UTF-8 character of 2, 3 and 4 bytes.
_LEAD_OF_2, _LEAD_OF_3, _LEAD_OF_4 = 0xC0, 0xE0, 0xF0

_ENDED = 0  # The bucket of a string that has no next byte. Byte `b` has the bucket `b + 1`.
_BUCKETS = 257
_BUCKET_BITS = 9
_BUCKET_MASK = (1 << _BUCKET_BITS) - 1
_START, _STOP, _DEPTH = range(3)  # The columns of the stack of ranges that wait to be sorted.
_LEAST_FOR_RADIX = 24  # With fewer strings than this, insertion sort is faster than a radix pass.
_COPIES_AT_ONCE = 16
_STEPS_PER_CALL = 1 << 24  # Then the kernel returns, so that Python can notice Ctrl-C.


@helper
def character_length(first_byte: int) -> int:
    """The number of bytes in the UTF-8 character that begins with this byte."""
    # Adding truth values, with no branch, makes a scan of non-ASCII text 10% to 20% faster.
    return 1 + (first_byte >= _LEAD_OF_2) + (first_byte >= _LEAD_OF_3) + (first_byte >= _LEAD_OF_4)


@helper
def byte_pair(data: Bytes, at: int) -> int:
    """The byte at `at` and the next one, as an index into a flat table of [second][first]."""
    return index(load8(data, at) & 0xFFFF)


@helper
def code_point_at(data: Bytes, at: int) -> tuple[int, int]:
    """The character that begins at this byte of valid UTF-8, and its length in bytes."""
    first_byte = wide(data[index(at)])
    if first_byte < _LEAD_OF_2:
        return first_byte, 1
    # Each further byte brings six bits. A branch for each length lets the processor run ahead.
    bits = first_byte << 6 | data[index(at + 1)] & 0x3F
    if first_byte < _LEAD_OF_3:
        return bits & 0x7FF, 2
    bits = bits << 6 | data[index(at + 2)] & 0x3F
    if first_byte < _LEAD_OF_4:
        return bits & 0xFFFF, 3
    bits = bits << 6 | data[index(at + 3)] & 0x3F
    return bits & 0x1FFFFF, 4


@kernel
def _count_characters(strings: Packed, lengths: Ints) -> None:
    for string in range(len(lengths)):
        length = 0
        for at in range(strings.offsets[index(string)], strings.offsets[index(string + 1)]):
            length += strings.data[index(at)] & 0xC0 != 0x80  # All but the continuation bytes.
        lengths[index(string)] = length


def character_lengths(strings: Packed) -> Ints:
    """The number of characters in each string.

    >>> from .arrays import pack_strings
    >>> character_lengths(pack_strings(["né", ""])).tolist()
    [2, 0]
    """
    lengths = np.empty(strings.size, np.int64)
    _count_characters(strings, lengths)
    return lengths


@kernel
def decode(strings: Packed, points: Ids) -> None:
    """Fill `points` with the code points of the strings, end to end. It must have their number."""
    at = strings.offsets[0]
    for number in range(len(points)):
        point, length = code_point_at(strings.data, at)
        points[index(number)] = point
        at += length


@helper
def _bucket(strings: Packed, item: int, depth: int) -> int:
    """The bucket of string `item`, by its byte at `depth`."""
    at = strings.offsets[item] + depth
    return strings.data[at] + 1 if at < strings.offsets[item + 1] else _ENDED


@helper
def _sorts_before(strings: Packed, item: int, rival: int, depth: int) -> bool:
    """Whether string `item` is smaller than `rival`, given that their first `depth` bytes agree."""
    while True:
        bucket = _bucket(strings, item, depth)
        rival_bucket = _bucket(strings, rival, depth)
        if bucket != rival_bucket or bucket == _ENDED:
            return bucket < rival_bucket
        depth += 1


@helper
def _insertion_sort(strings: Packed, order: Ints, start: int, stop: int, depth: int) -> None:
    for row in range(start + 1, stop):
        item = order[row]
        place = row
        while place > start and _sorts_before(strings, item, order[place - 1], depth):
            order[place] = order[place - 1]
            place -= 1
        order[place] = item


@helper
def _sort_into_buckets(
    strings: Packed, order: Ints, scratch: Ints, ends: Ints, start: int, stop: int, depth: int
) -> None:
    """Counting sort of one range of `order`. Afterwards `ends` holds where each bucket stops."""
    for bucket in range(_BUCKETS):
        ends[bucket] = 0
    for row in range(start, stop):
        bucket = _bucket(strings, order[row], depth)
        scratch[row] = (order[row] << _BUCKET_BITS) | bucket  # So each string is read only once.
        ends[bucket] += 1

    # Turn each bucket's size into its start. Filling the bucket then moves that to its end.
    bucket_start = start
    for bucket in range(_BUCKETS):
        size = ends[bucket]
        ends[bucket] = bucket_start
        bucket_start += size
    for row in range(start, stop):
        bucket = scratch[row] & _BUCKET_MASK
        order[ends[bucket]] = scratch[row] >> _BUCKET_BITS
        ends[bucket] += 1


@kernel
def _radix_sort(
    strings: Packed, order: Ints, scratch: Ints, ends: Ints, stack: Ints, height: int
) -> int:
    """Sort ranges from the top of `stack` for a while, and return the stack's new height."""
    steps = 0
    while height > 0 and steps < _STEPS_PER_CALL:
        height -= 1
        start, stop = stack[height, _START], stack[height, _STOP]
        depth = stack[height, _DEPTH]
        _sort_into_buckets(strings, order, scratch, ends, start, stop, depth)
        steps += stop - start

        for bucket in range(_ENDED + 1, _BUCKETS):  # The strings that have ended are all equal.
            bucket_start, bucket_stop = ends[bucket - 1], ends[bucket]
            size = bucket_stop - bucket_start
            if size >= _LEAST_FOR_RADIX:
                stack[height, _START] = bucket_start
                stack[height, _STOP] = bucket_stop
                stack[height, _DEPTH] = depth + 1
                height += 1
            elif size > 1:
                _insertion_sort(strings, order, bucket_start, bucket_stop, depth + 1)
    return height


def sorted_order(strings: Packed) -> Ints:
    """The indices that sort the strings by their bytes, which for UTF-8 is code point order.

    >>> from .arrays import pack_strings
    >>> strings = pack_strings(["é", "ab", "a"])
    >>> take(strings, sorted_order(strings)).strings()
    ['a', 'ab', 'é']
    """
    order = np.arange(strings.size, dtype=np.int64)
    scratch = np.empty_like(order)
    ends = np.empty(_BUCKETS, np.int64)
    most_ranges = strings.size // _LEAST_FOR_RADIX + 1  # The ranges on the stack never overlap.
    stack = np.empty((most_ranges, 3), np.int64)
    stack[0] = (0, strings.size, 0)  # All strings, at depth 0.
    height = 1
    while height:
        height = _radix_sort(strings, order, scratch, ends, stack, height)
    return order


@kernel
def _copy(strings: Packed, chosen: Ints, copies: Packed) -> None:
    """Copy eight bytes at a time. What spills over a string's end, the next one overwrites."""
    for number in range(len(chosen)):
        at = copies.offsets[index(number)]
        stop = copies.offsets[index(number + 1)]
        item = chosen[index(number)]
        distance = strings.offsets[index(item)] - at
        while at < stop:
            store8(copies.data, at, load8(strings.data, at + distance))
            at += 8


def take(strings: Packed, chosen: Ints) -> Packed:
    """Copies of the strings with the indices `chosen`, in that order."""
    offsets = offsets_of(strings.offsets[chosen + 1] - strings.offsets[chosen])
    copies = Packed(np.zeros(offsets[-1] + SLACK, np.uint8), offsets)
    _copy(strings, chosen, copies)
    copies.data[offsets[-1] :] = 0  # The last string has spilled into the slack.
    return copies


@kernel
def _repeat(values: Ints, firsts: Ints, repeated: Ints) -> None:
    """Write a few copies at a time. What spills over, the next value overwrites."""
    for number in range(len(values)):
        for at in range(firsts[index(number)], firsts[index(number + 1)], _COPIES_AT_ONCE):
            for step in range(_COPIES_AT_ONCE):
                repeated[index(at + step)] = values[index(number)]


def repeat(values: Ints, firsts: Ints) -> Ints:
    """Each value for each part of its string. It is `np.repeat`, and several times as fast.

    `firsts` has the first part of each string, and then the number of parts.

    >>> repeat(np.array([7, 8, 9]), np.array([0, 2, 2, 3])).tolist()
    [7, 7, 9]
    """
    repeated = np.empty(firsts[-1] + _COPIES_AT_ONCE, np.int64)
    _repeat(values, firsts, repeated)
    return repeated[: firsts[-1]]
