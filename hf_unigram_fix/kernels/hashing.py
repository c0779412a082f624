"""Hashing inside kernels."""

from .arrays import Bytes
from .intrinsics import index, load8, wide
from .jit import helper

_ODD = -0x61C8864680B583EB  # 2**64 over the golden ratio.


@helper
def low_bytes(word: int, count: int) -> int:
    """The lowest `count` bytes, up to 8. It shifts twice, as one shift by 64 is undefined."""
    return wide(word & (((1 << 4 * count) << 4 * count) - 1))


@helper
def long_hash(data: Bytes, start: int, length: int) -> int:
    """The hash of a string of 8 bytes or more. It is negative, so no short string has it."""
    key = length
    for at in range(start, start + length - 8, 8):
        key = wide((key ^ load8(data, at)) * _ODD)
        key ^= wide(index(key) >> index(29))
    return wide((key ^ load8(data, start + length - 8)) * _ODD) | -(1 << 63)


@helper
def fingerprint(data: Bytes, start: int, length: int) -> int:
    """A hash that is never zero. Under 8 bytes it holds the string itself, so cannot collide."""
    if length < 8:
        return low_bytes(load8(data, start), length) | (length + 1) << 56
    return long_hash(data, start, length)


@helper
def first_slot(key: int, mask: int) -> int:
    """Where the search for `key` starts, in a table of `mask + 1` slots."""
    return wide(index((key ^ (key >> 32)) * _ODD) >> index(31)) & mask


@helper
def same_bytes(one: Bytes, at: int, other: Bytes, other_at: int, length: int) -> bool:
    """Whether two strings, both of `length` bytes and at least 8, are equal."""
    difference = load8(one, at + length - 8) ^ load8(other, other_at + length - 8)
    for step in range(0, length - 8, 8):
        difference |= load8(one, at + step) ^ load8(other, other_at + step)
    return difference == 0
