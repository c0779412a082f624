"""A read-only hash map of integers, for the encoders' kernels."""

import numpy as np

from .arrays import Ints
from .hashing import first_slot
from .intrinsics import index, wide
from .jit import helper, kernel

_KEY, _VALUE = range(2)  # The columns of a map's slot. An empty slot has the value -1.


@kernel
def _fill(slots: Ints, keys: Ints, values: Ints) -> None:
    for item in range(len(keys)):
        slot = first_slot(keys[item], len(slots) - 1)
        while slots[slot, _VALUE] >= 0:
            slot = (slot + 1) & (len(slots) - 1)
        slots[slot, _KEY] = keys[item]
        slots[slot, _VALUE] = values[item]


def build_map(keys: Ints, values: Ints) -> Ints:
    """The slots of a map for `look_up`. Keys must be distinct, and values not negative."""
    size = 2 << len(keys).bit_length()  # More than half of the slots stay empty.
    slots = np.full((size, 2), -1, np.int64)
    _fill(slots, np.ascontiguousarray(keys, np.int64), np.ascontiguousarray(values, np.int64))
    return slots


@helper
def look_up(slots: Ints, key: int) -> int:
    """The value of `key` in a map, or -1 if the map lacks the key."""
    slot = first_slot(key, len(slots) - 1)
    while slots[index(slot), _KEY] != key and slots[index(slot), _VALUE] >= 0:
        slot = (slot + 1) & (len(slots) - 1)
    return wide(slots[index(slot), _VALUE])
