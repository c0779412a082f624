"""Hashing inside kernels."""

import numpy as np

from .arrays import Bytes
from .jit import helper, load8, wide

_ODD = -0x61C8864680B583EB  # 2**64 over the golden ratio.


@helper
def _head(data: Bytes, at: int, length: int) -> int:
    """Up to seven bytes, as an integer."""
    return load8(data, at) & ((1 << 8 * length) - 1)


@helper
def fingerprint(data: Bytes, start: int, length: int) -> int:
    """Never zero. A string under 8 bytes is its own fingerprint; a longer one's is negative."""
    if length < 8:
        return _head(data, start, length) | (length + 1) << 56
    key = length
    for at in range(start, start + length - 8, 8):
        key = (key ^ load8(data, at)) * _ODD
        key ^= wide(np.uint64(key) >> np.uint64(29))
    key = (key ^ load8(data, start + length - 8)) * _ODD
    return key | -(1 << 63)


@helper
def first_slot(key: int, mask: int) -> int:
    mixed = np.uint64((key ^ (key >> 32)) * _ODD)
    return wide(mixed >> np.uint64(31)) & mask


@helper
def same_bytes(one: Bytes, at: int, other: Bytes, other_at: int, length: int) -> bool:
    """For strings of 8 bytes or more."""
    difference = load8(one, at + length - 8) ^ load8(other, other_at + length - 8)
    for step in range(0, length - 8, 8):
        difference |= load8(one, at + step) ^ load8(other, other_at + step)
    return difference == 0
