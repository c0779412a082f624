"""Hashing and comparing byte strings inside kernels, eight bytes at a time.

Each eight bytes are read as one little-endian integer. The hash tables of this package have a
power of two of *slots* and use linear probing: a search starts at `first_slot`, and steps on until
it meets the key or an empty slot.
"""

from .arrays import Bytes, Ints
from .intrinsics import index, load8, wide
from .jit import helper

EACH_BYTE = 0x0101010101010101  # A byte times this is that byte, eight times over.
TOP_BITS = -0x7F7F7F7F7F7F7F80  # The highest bit of each byte, as a signed integer.

# The multiplier of Fibonacci hashing: 2**64 over the golden ratio, as a signed integer.
_GOLDEN = -0x61C8864680B583EB
# The high bits of a product are the well-mixed ones. These two shifts bring them down.
_MIX_SHIFT = 29
_SLOT_SHIFT = 31
_SIGN_BIT = -(1 << 63)
_TOP_BYTE_SHIFT = 56
_DRAW_STEPS = 1 << 53  # As many as a float64 can tell apart.


@helper
def low_bytes(eight_bytes: int, count: int) -> int:
    """The lowest `count` of the eight bytes, for a `count` from 0 to 8."""
    if count == 8:
        return eight_bytes  # A shift by 64 bits is undefined.
    mask = (1 << (8 * count)) - 1
    return wide(eight_bytes & mask)


@helper
def with_length(eight_bytes: int, length: int) -> int:
    """Put a string's length into the free top byte of the eight. The result is never 0."""
    return eight_bytes | ((length + 1) << _TOP_BYTE_SHIFT)


@helper
def long_hash(data: Bytes, start: int, length: int) -> int:
    """The hash of a string of 8 bytes or more.

    It is negative, so it differs from every key that `with_length` makes for a short string.
    """
    last_eight = start + length - 8  # They may overlap the eight before them.
    key = length
    for at in range(start, last_eight, 8):
        key = wide((key ^ load8(data, at)) * _GOLDEN)
        key ^= wide(index(key) >> index(_MIX_SHIFT))
    key = wide((key ^ load8(data, last_eight)) * _GOLDEN)
    return key | _SIGN_BIT


@helper
def fingerprint(data: Bytes, start: int, length: int) -> int:
    """A hash that is never zero. Under 8 bytes it holds the string itself, so cannot collide."""
    if length < 8:
        eight_bytes = low_bytes(load8(data, start), length)
        return with_length(eight_bytes, length)
    return long_hash(data, start, length)


@helper
def scramble(key: int) -> int:
    """A number of which every bit depends on all bits of `key`: the last step of SplitMix64."""
    key = wide((key ^ wide(index(key) >> index(30))) * -0x40A7B892E31B1A47)
    key = wide((key ^ wide(index(key) >> index(27))) * -0x6B2FB644ECCEEE15)
    return key ^ wide(index(key) >> index(31))


@helper
def draw(state: Ints) -> float:
    """A random number from 0 up to 1, by SplitMix64. `state` has one item, at first a seed."""
    state[0] = wide(state[0] + _GOLDEN)
    return (scramble(state[0]) & (_DRAW_STEPS - 1)) / _DRAW_STEPS


@helper
def first_slot(key: int, mask: int) -> int:
    """Where the search for `key` starts, in a table of `mask + 1` slots."""
    folded = key ^ (key >> 32)
    product = index(folded * _GOLDEN)
    return wide(product >> index(_SLOT_SHIFT)) & mask


@helper
def same_bytes(left: Bytes, left_start: int, right: Bytes, right_start: int, length: int) -> bool:
    """Whether two strings are equal. Both have `length` bytes, which must be at least 8."""
    last_eight = length - 8  # They may overlap the eight before them.
    for step in range(0, last_eight, 8):
        if load8(left, left_start + step) != load8(right, right_start + step):
            return False
    return load8(left, left_start + last_eight) == load8(right, right_start + last_eight)
