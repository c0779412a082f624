"""A compiled hash table that counts byte strings."""

import mmap
from contextlib import suppress
from typing import NamedTuple

import numpy as np

from ..errors import InputError
from .arrays import SLACK, Bytes, Ints, Packed, grown
from .hashing import first_slot, long_hash, low_bytes, same_bytes
from .intrinsics import index, load8, prefetch, wide
from .jit import helper, kernel

_NONE = np.empty(0, np.int64)  # Kernels take an empty array for an argument that is left out.
_HEAD, _TAIL, _COUNT, _ENTRY = range(4)
_SIZE, _OVERFLOW = 0, 1
_QUICK_ROWS = 1 << 19  # Up to this size a table grows eightfold, and from there it doubles.
_AHEAD = 16  # A string's key is made this early, so that its slot is cached when its turn comes.


class _Arrays(NamedTuple):
    # Rows of (_HEAD, _TAIL, _COUNT, _ENTRY). The first two hold a string under 16 bytes whole,
    # with its length, so most strings touch one row and nothing else. An empty row's _TAIL is 0.
    slots: Ints
    data: Bytes  # The strings, in the order of their arrival.
    offsets: Ints
    state: Ints


@helper
def _key(data: Bytes, start: int, length: int) -> tuple[int, int]:
    head = low_bytes(load8(data, start), min(length, 8))
    if length >= 16:
        return head, long_hash(data, start, length)
    return head, low_bytes(load8(data, start + 8), max(length - 8, 0)) | (length + 1) << 56


@helper
def _slot(slots: Ints, head: int, tail: int) -> int:
    return first_slot(wide(head + 0x2545F4914F6CDD1D * tail), len(slots) - 1)


@kernel
def _add(
    table: _Arrays, strings: Packed, weights: Ints, keys: Ints, entries: Ints, first: int
) -> int:
    """Count `strings` from `first` on; return where the table ran out of room."""
    slots, data, offsets, state = table
    for item in range(first - _AHEAD, len(strings.offsets) - 1):
        turn = index(item & (_AHEAD - 1))
        head, tail, slot = keys[turn, 0], keys[turn, 1], index(keys[turn, 2])
        if item + _AHEAD < len(strings.offsets) - 1:
            start = strings.offsets[index(item + _AHEAD)]
            length = strings.offsets[index(item + _AHEAD + 1)] - start
            keys[turn, 0], keys[turn, 1] = _key(strings.data, start, length)
            keys[turn, 2] = _slot(slots, keys[turn, 0], keys[turn, 1])
            prefetch(slots, keys[turn, 2])
        if item < first:
            continue
        start = strings.offsets[index(item)]
        length = strings.offsets[index(item + 1)] - start
        while True:
            entry = slots[slot, _ENTRY]
            if (slots[slot, _HEAD] == head) & (slots[slot, _TAIL] == tail) and (
                length < 16
                or (
                    offsets[entry + 1] - offsets[entry] == length
                    and same_bytes(data, offsets[entry], strings.data, start, length)
                )
            ):
                break
            if slots[slot, _TAIL] == 0:
                size = state[_SIZE]
                used = offsets[size]
                if size + 1 == len(offsets) or used + length + SLACK > len(data):
                    return item
                for at in range(length):
                    data[index(used + at)] = strings.data[index(start + at)]
                slots[slot, _HEAD], slots[slot, _TAIL], slots[slot, _ENTRY] = head, tail, size
                offsets[size + 1], state[_SIZE] = used + length, size + 1
                break
            slot = (slot + index(1)) & index(len(slots) - 1)
        if len(entries):
            entries[index(item)] = slots[slot, _ENTRY]
        weight = weights[index(item)] if len(weights) else 1
        slots[slot, _COUNT] = wide(slots[slot, _COUNT] + weight)
        if slots[slot, _COUNT] < 0:
            state[_OVERFLOW] = 1
    return len(strings.offsets) - 1


@kernel
def _rehash(old: Ints, new: Ints) -> None:
    for row in range(len(old)):
        if old[row, _TAIL] != 0:
            slot = _slot(new, old[row, _HEAD], old[row, _TAIL])
            while new[slot, _TAIL] != 0:
                slot = (slot + 1) & (len(new) - 1)
            for column in range(4):
                new[slot, column] = old[row, column]


@kernel
def _gather_counts(slots: Ints, counts: Ints) -> None:
    for row in range(len(slots)):
        counts[index(slots[row, _ENTRY])] += slots[row, _COUNT]  # An empty row adds 0.


def _empty_slots(rows: int) -> Ints:
    """The memory comes from mmap for two reasons. It is aligned, so no row lies across two cache
    lines. And an outgrown table is returned to the system at once, where malloc would keep it."""
    memory = mmap.mmap(-1, 32 * rows, access=mmap.ACCESS_COPY)
    with suppress(AttributeError, OSError):
        memory.madvise(mmap.MADV_HUGEPAGE)
    return np.frombuffer(memory, np.int64).reshape(rows, 4)


class StringCounter:
    """A `collections.Counter` for packed strings.

    >>> from .arrays import pack
    >>> counter = StringCounter()
    >>> counter.add(pack([b"to", b"be", b"to"]))
    >>> counter.add(pack([b"be"]), np.array([10]))
    >>> strings, counts = counter.contents()
    >>> strings.split(), counts.tolist()
    ([b'to', b'be'], [2, 11])
    """

    def __init__(self) -> None:
        offsets, state = np.zeros(1, np.int64), np.zeros(2, np.int64)
        self._arrays = _Arrays(_empty_slots(1), np.zeros(0, np.uint8), offsets, state)
        self._reserve(700, 1 << 14)

    def __len__(self) -> int:
        return int(self._arrays.state[_SIZE])

    @property
    def string_bytes(self) -> int:
        return int(self._arrays.offsets[len(self)])

    def add(self, strings: Packed, counts: Ints = _NONE, entries: Ints = _NONE) -> None:
        """Count each of `strings` once, or as often as `counts` says.

        If `entries` is given, it gets the place of each string in `contents`.
        """
        done, keys = 0, np.zeros((_AHEAD, 3), np.int64)
        while (done := _add(self._arrays, strings, counts, keys, entries, done)) < strings.size:
            length = int(strings.offsets[done + 1] - strings.offsets[done])
            self._reserve(len(self) + 1, self.string_bytes + length)
        if self._arrays.state[_OVERFLOW]:
            raise too_large_a_count()

    def contents(self) -> tuple[Packed, Ints]:
        """A view of the distinct strings, and their counts."""
        slots, data, offsets, _ = self._arrays
        counts = np.zeros(len(self) + 1, np.int64)
        _gather_counts(slots, counts)
        return Packed(data[: self.string_bytes + SLACK], offsets[: len(self) + 1]), counts[:-1]

    def clear(self) -> None:
        """Forget all strings and keep the memory. Views from `contents` become invalid."""
        self._arrays.slots.fill(0)
        self._arrays.state.fill(0)

    def _reserve(self, entries: int, string_bytes: int) -> None:
        slots, data, offsets, state = self._arrays
        if entries >= len(offsets):
            rows = max(1 << (entries * 4 // 3).bit_length(), min(8 * len(slots), _QUICK_ROWS))
            old, slots = slots, _empty_slots(rows)
            _rehash(old, slots)
            offsets = grown(offsets, len(self) + 1, rows * 3 // 4 + 1)
        if string_bytes + SLACK > len(data):
            data = grown(data, self.string_bytes, 2 * (string_bytes + SLACK))
        self._arrays = _Arrays(slots, data, offsets, state)


def too_large_a_count() -> InputError:
    return InputError("A word's count is above 2**63 - 1. Divide all counts by a constant.")
