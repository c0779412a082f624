"""Picking and sorting packed strings without making Python objects of them."""

import numpy as np

from .arrays import SLACK, Bytes, Ints, Packed, offsets_of
from .intrinsics import index, load8, store8, wide
from .jit import helper, kernel

_FEW = 24  # With fewer strings than this, insertion sort is faster than a radix pass.
_WORK = 1 << 24  # The kernel returns after this many steps, so that Python can notice Ctrl-C.


@helper
def character_length(first_byte: int) -> int:
    return 1 + (first_byte >= 0xC0) + (first_byte >= 0xE0) + (first_byte >= 0xF0)


@helper
def code_point_at(data: Bytes, at: int) -> tuple[int, int]:
    """The character that begins at this byte of valid UTF-8, and its length in bytes."""
    point = wide(data[index(at)])
    if point < 0xC0:
        return point, 1
    length = character_length(point)
    point &= 0x7F >> length
    word = load8(data, at)
    point = point << 18 | (word & 0x3F00) << 4 | (word & 0x3F0000) >> 10 | (word >> 24) & 0x3F
    return point >> 6 * (4 - length), length


@helper
def _bucket(strings: Packed, item: int, depth: int) -> int:
    at = strings.offsets[item] + depth
    return strings.data[at] + 1 if at < strings.offsets[item + 1] else 0


@helper
def _insertion_sort(strings: Packed, order: Ints, start: int, stop: int, depth: int) -> None:
    for row in range(start + 1, stop):
        item, place = order[row], row
        while place > start:
            at, mine, other = depth, 1, 1
            while mine == other and mine != 0:
                mine, other = _bucket(strings, item, at), _bucket(strings, order[place - 1], at)
                at += 1
            if other <= mine:
                break
            order[place] = order[place - 1]
            place -= 1
        order[place] = item


@kernel
def _radix_sort(
    strings: Packed, order: Ints, spare: Ints, ends: Ints, stack: Ints, height: int
) -> int:
    """Work off `stack`, whose rows are (start, stop, bytes in common); return its new height."""
    work = 0
    while height > 0 and work < _WORK:
        height -= 1
        start, stop, depth = stack[height, 0], stack[height, 1], stack[height, 2]
        work += stop - start
        for bucket in range(257):
            ends[bucket] = 0
        for row in range(start, stop):
            bucket = _bucket(strings, order[row], depth)
            spare[row] = order[row] << 9 | bucket
            ends[bucket] += 1
        at = start
        for bucket in range(257):
            at, ends[bucket] = at + ends[bucket], at
        for row in range(start, stop):
            bucket = spare[row] & 511
            order[ends[bucket]] = spare[row] >> 9
            ends[bucket] += 1
        for bucket in range(1, 257):
            first, last = ends[bucket - 1], ends[bucket]
            if last - first >= _FEW:
                stack[height, 0], stack[height, 1], stack[height, 2] = first, last, depth + 1
                height += 1
            elif last - first > 1:
                _insertion_sort(strings, order, first, last, depth + 1)
    return height


def sorted_order(strings: Packed) -> Ints:
    """The indices that sort the strings by their bytes, which for UTF-8 is code point order.

    >>> from .arrays import pack_strings
    >>> strings = pack_strings(["é", "ab", "a"])
    >>> take(strings, sorted_order(strings)).strings()
    ['a', 'ab', 'é']
    """
    order = np.arange(strings.size, dtype=np.int64)
    spare, ends = np.empty_like(order), np.empty(257, np.int64)
    stack = np.empty((strings.size // _FEW + 1, 3), np.int64)
    stack[0] = 0, strings.size, 0
    height = 1
    while height:
        height = _radix_sort(strings, order, spare, ends, stack, height)
    return order


@kernel
def _copy(strings: Packed, chosen: Ints, copies: Packed) -> None:
    for number in range(len(chosen)):
        at, stop = copies.offsets[index(number)], copies.offsets[index(number + 1)]
        shift = strings.offsets[index(chosen[index(number)])] - at
        while at < stop:
            store8(copies.data, at, load8(strings.data, at + shift))
            at += 8


def take(strings: Packed, chosen: Ints) -> Packed:
    offsets = offsets_of(strings.offsets[chosen + 1] - strings.offsets[chosen])
    copies = Packed(np.zeros(offsets[-1] + SLACK, np.uint8), offsets)
    _copy(strings, chosen, copies)
    copies.data[offsets[-1] :] = 0
    return copies
