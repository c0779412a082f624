"""A compiled hash table that counts byte strings."""

from typing import Any, NamedTuple

import numpy as np

from ..arrays import SLACK, Bytes, Ints, Packed
from ..errors import InputError
from ..hashing import fingerprint, first_slot, same_bytes
from ..jit import index, kernel

_ONES = np.empty(0, np.int64)
_SIZE, _OVERFLOW = 0, 1


class _Arrays(NamedTuple):
    slots: Ints  # Rows of (fingerprint or 0, entry), at most half of them taken.
    data: Bytes  # The strings, in the order of their arrival, so the frequent ones lie together.
    offsets: Ints
    counts: Ints
    state: Ints


@kernel
def _add(table: _Arrays, strings: Packed, weights: Ints, first: int) -> int:
    """Count `strings` from `first` on; return where the table ran out of room."""
    slots, data, offsets, counts, state = table
    mask = len(slots) - 1
    for item in range(first, len(strings.offsets) - 1):
        start = strings.offsets[index(item)]
        length = strings.offsets[index(item + 1)] - start
        key = fingerprint(strings.data, start, length)
        slot = first_slot(key, mask)
        while True:
            found, entry = slots[index(slot), 0], index(slots[index(slot), 1])
            if found == key and (
                length < 8
                or (
                    offsets[entry + index(1)] - offsets[entry] == length
                    and same_bytes(data, offsets[entry], strings.data, start, length)
                )
            ):
                break
            if found == 0:
                size = state[_SIZE]
                used = offsets[size]
                if size == len(counts) or used + length + SLACK > len(data):
                    return item
                for at in range(length):
                    data[index(used + at)] = strings.data[index(start + at)]
                slots[slot, 0], slots[slot, 1], entry = key, size, index(size)
                offsets[size + 1], state[_SIZE] = used + length, size + 1
                break
            slot = (slot + 1) & mask
        counts[entry] += weights[item] if len(weights) else 1
        if counts[entry] < 0:
            state[_OVERFLOW] = 1
    return len(strings.offsets) - 1


@kernel
def _rehash(old: Ints, new: Ints) -> None:
    for row in range(len(old)):
        if old[row, 0] != 0:
            slot = first_slot(old[row, 0], len(new) - 1)
            while new[slot, 0] != 0:
                slot = (slot + 1) & (len(new) - 1)
            new[slot, 0], new[slot, 1] = old[row, 0], old[row, 1]


def _grown(array: Bytes | Ints, used: int, size: int) -> Any:
    larger = np.zeros(size, array.dtype)
    larger[:used] = array[:used]
    return larger


class Table:
    def __init__(self) -> None:
        room = 1 << 10
        self._arrays = _Arrays(
            slots=np.zeros((2 * room, 2), np.int64),
            data=np.zeros(16 * room, np.uint8),
            offsets=np.zeros(room + 1, np.int64),
            counts=np.zeros(room, np.int64),
            state=np.zeros(2, np.int64),
        )

    def __len__(self) -> int:
        return int(self._arrays.state[_SIZE])

    @property
    def string_bytes(self) -> int:
        return int(self._arrays.offsets[len(self)])

    def add(self, strings: Packed, counts: Ints = _ONES) -> None:
        """Count each of `strings` once, or as often as `counts` says."""
        done = 0
        while (done := _add(self._arrays, strings, counts, done)) < strings.size:
            length = int(strings.offsets[done + 1] - strings.offsets[done])
            self.reserve(len(self) + 1, self.string_bytes + length)
        if self._arrays.state[_OVERFLOW]:
            raise too_large_a_count()

    def contents(self) -> tuple[Packed, Ints]:
        """Views of the distinct strings and their counts."""
        _, data, offsets, counts, _ = self._arrays
        size = len(self)
        return Packed(data[: self.string_bytes + SLACK], offsets[: size + 1]), counts[:size]

    def reserve(self, entries: int, string_bytes: int = 0) -> None:
        """Make room for this much in all. The table grows by itself, but a step at a time."""
        slots, data, offsets, counts, state = self._arrays
        size = len(self)
        if entries > len(counts):
            room = 1 << (entries - 1).bit_length()
            old, slots = slots, np.zeros((2 * room, 2), np.int64)
            _rehash(old, slots)
            offsets, counts = _grown(offsets, size + 1, room + 1), _grown(counts, size, room)
        if string_bytes + SLACK > len(data):
            data = _grown(data, self.string_bytes, 2 * (string_bytes + SLACK))
        self._arrays = _Arrays(slots, data, offsets, counts, state)


def too_large_a_count() -> InputError:
    return InputError("A word's count is above 2**63 - 1. Divide all counts by a constant.")
