"""A compiled hash table that counts byte strings.

Each distinct string is stored once, and its *entry* is its number in the order of arrival. Its
slot in the table holds its count, its entry and a key of two integers, the *head* and the *tail*.
The key of a short string is the string itself, with its length. So counting most strings touches
one slot and nothing else.
"""

import mmap
from contextlib import suppress
from typing import NamedTuple

import numpy as np

from ..errors import InputError
from .arrays import SLACK, Bytes, Ints, Packed, enlarge
from .hashing import first_slot, long_hash, low_bytes, same_bytes, with_length
from .intrinsics import index, load8, prefetch, store8, wide
from .jit import helper, kernel

# The columns of a slot. No key has a tail of 0, so that tail marks an empty slot.
_SLOT_COLUMNS = 4
_HEAD, _TAIL, _COUNT, _ENTRY = range(_SLOT_COLUMNS)
_EMPTY = 0
_FIRST_SLOT = 2  # The column after _HEAD and _TAIL in the ring of upcoming keys.
# The items of `state`: the number of distinct strings, and whether a count has overflowed.
_SIZE, _OVERFLOW = range(2)

_LONG = 16  # A string of this many bytes or more does not fit into its key.
_AHEAD = 16  # A key is made this many strings early, so that its slot is cached in time.
_TAIL_MULTIPLIER = 0x2545F4914F6CDD1D  # Mixes the tail of a key into its head.

_INITIAL_ENTRIES = 700
_INITIAL_BYTES = 1 << 14
_FAST_GROWTH_SLOTS = 1 << 19  # Up to this size a table grows eightfold, and from there it doubles.

_NOT_GIVEN = np.empty(0, np.int64)  # Kernels take an empty array for an argument that is left out.


class _Table(NamedTuple):
    slots: Ints  # Rows of (_HEAD, _TAIL, _COUNT, _ENTRY).
    data: Bytes  # The distinct strings, packed in the order of their arrival.
    offsets: Ints  # Per entry: where it begins in `data`. This array's length limits the entries.
    state: Ints


@helper
def _make_key(data: Bytes, start: int, length: int) -> tuple[int, int]:
    """The head and the tail of a string's key. The tail of a long string is a hash."""
    head = low_bytes(load8(data, start), min(length, 8))
    if length >= _LONG:
        return head, long_hash(data, start, length)
    rest = low_bytes(load8(data, start + 8), max(length - 8, 0))
    return head, with_length(rest, length)


@helper
def _first_slot_of_key(slots: Ints, head: int, tail: int) -> int:
    return first_slot(wide(head + _TAIL_MULTIPLIER * tail), len(slots) - 1)


@helper
def _look_ahead(slots: Ints, strings: Packed, item: int, upcoming: Ints, turn: int) -> None:
    """Put the key of string `item` into row `turn` of `upcoming`, and prefetch its first slot."""
    start = strings.offsets[index(item)]
    length = strings.offsets[index(item + 1)] - start
    head, tail = _make_key(strings.data, start, length)
    slot = _first_slot_of_key(slots, head, tail)
    upcoming[turn, _HEAD] = head
    upcoming[turn, _TAIL] = tail
    upcoming[turn, _FIRST_SLOT] = slot
    prefetch(slots, slot)


@helper
def _entry_equals(table: _Table, entry: int, data: Bytes, start: int, length: int) -> bool:
    """Whether an entry is the long string of `length` bytes at `start`."""
    entry_start = table.offsets[entry]
    if table.offsets[entry + 1] - entry_start != length:
        return False
    return same_bytes(table.data, entry_start, data, start, length)


@helper
def _append_entry(table: _Table, data: Bytes, start: int, length: int) -> int:
    """Store a new string. Return its entry, or -1 if the table has no room for it."""
    entry = wide(table.state[_SIZE])
    used = table.offsets[entry]
    if entry + 1 == len(table.offsets) or used + length + SLACK > len(table.data):
        return -1
    for at in range(0, length, 8):  # What spills over the end, the next string overwrites.
        store8(table.data, used + at, load8(data, start + at))
    table.offsets[entry + 1] = used + length
    table.state[_SIZE] = entry + 1
    return entry


@kernel
def _add(
    table: _Table, strings: Packed, counts: Ints, upcoming: Ints, entries: Ints, first: int
) -> int:
    """Count `strings` from `first` on. Return the first one that found no room, or their number.

    `upcoming` is a ring buffer for the keys of the next _AHEAD strings. The loop starts that many
    turns early, to fill it.
    """
    slots = table.slots
    string_count = len(strings.offsets) - 1
    for item in range(first - _AHEAD, string_count):
        turn = index(item & (_AHEAD - 1))
        head = upcoming[turn, _HEAD]
        tail = upcoming[turn, _TAIL]
        slot = index(upcoming[turn, _FIRST_SLOT])
        if item + _AHEAD < string_count:
            _look_ahead(slots, strings, item + _AHEAD, upcoming, turn)
        if item < first:
            continue

        # Find the string's slot, or claim an empty one.
        start = strings.offsets[index(item)]
        length = strings.offsets[index(item + 1)] - start
        while True:
            if slots[slot, _HEAD] == head and slots[slot, _TAIL] == tail:
                entry = slots[slot, _ENTRY]
                if length < _LONG or _entry_equals(table, entry, strings.data, start, length):
                    break
            if slots[slot, _TAIL] == _EMPTY:
                entry = _append_entry(table, strings.data, start, length)
                if entry < 0:
                    return item
                slots[slot, _HEAD] = head
                slots[slot, _TAIL] = tail
                slots[slot, _ENTRY] = entry
                break
            slot = (slot + index(1)) & index(len(slots) - 1)

        if len(entries):
            entries[index(item)] = slots[slot, _ENTRY]
        count = counts[index(item)] if len(counts) else 1
        slots[slot, _COUNT] = wide(slots[slot, _COUNT] + count)
        if slots[slot, _COUNT] < 0:
            table.state[_OVERFLOW] = 1
    return string_count


@kernel
def _rehash(old: Ints, new: Ints) -> None:
    """Copy the slots that are in use into a larger, empty table."""
    for old_slot in range(len(old)):
        if old[old_slot, _TAIL] == _EMPTY:
            continue
        slot = _first_slot_of_key(new, old[old_slot, _HEAD], old[old_slot, _TAIL])
        while new[slot, _TAIL] != _EMPTY:
            slot = (slot + 1) & (len(new) - 1)
        for column in range(_SLOT_COLUMNS):
            new[slot, column] = old[old_slot, column]


@kernel
def _gather_counts(slots: Ints, counts: Ints) -> None:
    """Add each slot's count to its entry in `counts`. An empty slot adds 0 to entry 0."""
    for slot in range(len(slots)):
        counts[index(slots[slot, _ENTRY])] += slots[slot, _COUNT]


def _empty_slots(size: int) -> Ints:
    """A table of `size` empty slots.

    The memory comes from mmap for two reasons. It is aligned, so no slot lies across two cache
    lines. And an outgrown table is returned to the system at once, where malloc would keep it.
    """
    slot_bytes = 8 * _SLOT_COLUMNS
    memory = mmap.mmap(-1, size * slot_bytes, access=mmap.ACCESS_COPY)
    with suppress(AttributeError, OSError):  # Not every system has huge pages.
        memory.madvise(mmap.MADV_HUGEPAGE)
    return np.frombuffer(memory, np.int64).reshape(size, _SLOT_COLUMNS)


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
        self._table = _Table(
            slots=_empty_slots(1),
            data=np.zeros(0, np.uint8),
            offsets=np.zeros(1, np.int64),
            state=np.zeros(2, np.int64),
        )
        self._reserve(_INITIAL_ENTRIES, _INITIAL_BYTES)

    def __len__(self) -> int:
        return int(self._table.state[_SIZE])

    @property
    def string_bytes(self) -> int:
        """The total size of the distinct strings."""
        return int(self._table.offsets[len(self)])

    def add(self, strings: Packed, counts: Ints = _NOT_GIVEN, entries: Ints = _NOT_GIVEN) -> None:
        """Count each of `strings` once, or as often as `counts` says.

        If `entries` is given, it gets the place of each string in `contents`.
        """
        upcoming = np.zeros((_AHEAD, 3), np.int64)
        done = _add(self._table, strings, counts, upcoming, entries, 0)
        while done < strings.size:  # The kernel cannot allocate, so it stops when room runs out.
            length = int(strings.offsets[done + 1] - strings.offsets[done])
            self._reserve(len(self) + 1, self.string_bytes + length)
            done = _add(self._table, strings, counts, upcoming, entries, done)
        if self._table.state[_OVERFLOW]:
            raise too_large_a_count()

    def contents(self) -> tuple[Packed, Ints]:
        """A view of the distinct strings in the order of their arrival, and their counts."""
        table = self._table
        counts = np.zeros(len(self) + 1, np.int64)  # Even an empty table needs an entry 0.
        _gather_counts(table.slots, counts)
        strings = Packed(table.data[: self.string_bytes + SLACK], table.offsets[: len(self) + 1])
        return strings, counts[:-1]

    def clear(self) -> None:
        """Forget all strings and keep the memory. Views from `contents` become invalid."""
        self._table.slots.fill(0)
        self._table.state.fill(0)

    def _reserve(self, entries: int, string_bytes: int) -> None:
        """Make room for so many entries and bytes in all. At most 3/4 of the slots get used."""
        slots, data, offsets, state = self._table
        if entries >= len(offsets):
            least_size = 1 << (entries * 4 // 3).bit_length()
            eightfold_size = min(8 * len(slots), _FAST_GROWTH_SLOTS)
            slots = _empty_slots(max(least_size, eightfold_size))
            _rehash(self._table.slots, slots)
            most_entries = len(slots) * 3 // 4
            offsets = enlarge(offsets, used=len(self) + 1, size=most_entries + 1)
        if string_bytes + SLACK > len(data):
            data = enlarge(data, used=self.string_bytes, size=2 * (string_bytes + SLACK))
        self._table = _Table(slots, data, offsets, state)


def too_large_a_count() -> InputError:
    """The error for a count that does not fit into 64 bits."""
    return InputError("A word's count is above 2**63 - 1. Divide all counts by a constant.")
