"""Read-only tables for the encoder's kernels: a map of integers, and a trie built on it."""

from collections.abc import Mapping
from typing import NamedTuple

import numpy as np

from .arrays import Bytes, Ids, Ints, pack_strings
from .hashing import first_slot
from .intrinsics import index, wide
from .jit import helper, kernel


@kernel
def _fill(slots: Ints, keys: Ints, values: Ints) -> None:
    for item in range(len(keys)):
        slot = first_slot(keys[item], len(slots) - 1)
        while slots[slot, 1] >= 0:
            slot = (slot + 1) & (len(slots) - 1)
        slots[slot, 0], slots[slot, 1] = keys[item], values[item]


def build_map(keys: Ints, values: Ints) -> Ints:
    """Rows of (key, value) for `look_up`. Keys are distinct, and values are not negative."""
    slots = np.full((2 << len(keys).bit_length(), 2), -1, np.int64)
    _fill(slots, np.ascontiguousarray(keys, np.int64), np.ascontiguousarray(values, np.int64))
    return slots


@helper
def look_up(slots: Ints, key: int) -> int:
    """The value, or -1."""
    slot = first_slot(key, len(slots) - 1)
    while slots[index(slot), 0] != key and slots[index(slot), 1] >= 0:
        slot = (slot + 1) & (len(slots) - 1)
    return wide(slots[index(slot), 1])


class Trie(NamedTuple):
    steps: Ints  # A map from `state << 8 | byte` to the next state. The root is 0.
    ids: Ids  # Per state: the piece that ends there, or -1.


def build_trie(ids: Mapping[str, int]) -> Trie:
    """Built one level at a time: `alive` holds the strings that are longer than the level."""
    data, offsets = pack_strings(ids)
    states, alive = np.zeros(len(ids), np.int64), np.arange(len(ids))
    levels, size = [np.empty(0, np.int64)], 1
    while len(alive):
        at = offsets[alive] + len(levels) - 1
        keys, numbers = np.unique(states[alive] << 8 | data[at], return_inverse=True)
        states[alive] = size + numbers
        levels.append(keys)
        size += len(keys)
        alive = alive[at + 1 < offsets[alive + 1]]
    ends = np.full(size, -1, np.int32)
    ends[states] = list(ids.values())
    return Trie(build_map(np.concatenate(levels), np.arange(1, size)), ends)


_MOST_MATCHES = 64  # SentencePiece looks at no more user-defined pieces at one place.


@helper
def longest_match(trie: Trie, data: Bytes, start: int, stop: int) -> tuple[int, int]:
    """The id and length of the longest piece at `start`, or -1 and 0."""
    state, found, length, matches = 0, -1, 0, 0
    for at in range(start, stop):
        state = look_up(trie.steps, state << 8 | data[at])
        if state < 0 or matches == _MOST_MATCHES:
            break
        if trie.ids[state] >= 0:
            found, length, matches = trie.ids[state], at + 1 - start, matches + 1
    return found, length
