"""Read-only tables for the encoders' kernels: a hash map of integers, and a trie built on it."""

from collections.abc import Mapping
from typing import NamedTuple

import numpy as np

from .arrays import Bytes, Ids, Ints, pack_strings
from .hashing import first_slot
from .intrinsics import index, wide
from .jit import helper, kernel

_KEY, _VALUE = range(2)  # The columns of a map's slot. An empty slot has the value -1.
_ROOT = 0  # The state of a trie before any byte.
_MOST_MATCHES = 64  # SentencePiece looks at no more user-defined pieces at one place.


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


class Trie(NamedTuple):
    """The UTF-8 of some pieces. A *state* stands for a prefix of one or more of them."""

    steps: Ints  # A map from `state << 8 | byte` to the next state. The root is 0.
    ids: Ids  # Per state: the piece that ends there, or -1.


def build_trie(ids: Mapping[str, int]) -> Trie:
    """The trie of pieces with these ids. All pieces walk down together, one byte in each round.

    >>> build_trie({"ab": 7, "a": 5, "b": 6}).ids.tolist()  # The root, then a, b and ab.
    [-1, 5, 6, 7]
    """
    data, offsets = pack_strings(ids)
    states = np.full(len(ids), _ROOT, np.int64)  # Per piece: the state that it has reached.
    unfinished = np.arange(len(ids))  # The pieces that have bytes left.
    keys_by_depth = [np.empty(0, np.int64)]  # Each key leads to a new state, in this order.
    state_count = 1
    depth = 0
    while len(unfinished):
        at = offsets[unfinished] + depth
        keys, key_numbers = np.unique(states[unfinished] << 8 | data[at], return_inverse=True)
        states[unfinished] = state_count + key_numbers
        keys_by_depth.append(keys)
        state_count += len(keys)
        unfinished = unfinished[at + 1 < offsets[unfinished + 1]]
        depth += 1

    id_of_state = np.full(state_count, -1, np.int32)
    id_of_state[states] = list(ids.values())
    steps = build_map(np.concatenate(keys_by_depth), np.arange(1, state_count))
    return Trie(steps, id_of_state)


@helper
def longest_match(trie: Trie, data: Bytes, start: int, stop: int) -> tuple[int, int]:
    """The id and length of the longest piece at `start`, or -1 and 0 if no piece begins there."""
    piece = -1
    length = 0
    matches = 0
    state = _ROOT
    for at in range(start, stop):
        state = look_up(trie.steps, state << 8 | data[at])
        if state < 0 or matches == _MOST_MATCHES:
            break
        if trie.ids[state] >= 0:
            piece = trie.ids[state]
            length = at + 1 - start
            matches += 1
    return piece, length
