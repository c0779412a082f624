"""The counts of adjacent symbols in a corpus, kept up to date while pairs are merged.

A symbol keeps the place of its first character. Every occurrence of a pair arises in the one merge
that makes the later of its two symbols. After that its count can only fall, so the heap may hold
counts that are too high, and corrects one when it comes to the top.
"""

from typing import NamedTuple

import numpy as np

from ..kernels.arrays import Ids, Ints
from ..kernels.hashing import first_slot
from ..kernels.intrinsics import index, wide
from ..kernels.jit import helper, kernel

BLOCKED = -1  # A symbol that merges with nothing.
_LOW = (1 << 32) - 1
# The columns of a pair: `left << 32 | right`, its count, its first and last occurrence, its count
# as the heap knows it, and `length << 32 | place` of its text.
_KEY, _COUNT, _FIRST, _LAST, _RANKED, _SPAN = range(6)
_PAIRS, _OCCURRENCES, _HEIGHT, _OFFERED = range(4)  # The entries of `state`.


class Text(NamedTuple):
    """Distinct words end to end, with one entry for each character."""

    points: Ids
    symbols: Ids  # Where a symbol begins. Any other place is BLOCKED.
    lengths: Ids  # Where a symbol begins: its length in characters.
    reach: Ids  # The longest piece that may end here. It also keeps pieces inside their words.
    weights: Ints  # The count of the word.


class _Tables(NamedTuple):
    slots: Ids  # A hash table of the pairs' numbers, with -1 for none.
    pairs: Ints
    heap: Ids  # Of pairs.
    occurrences: Ids  # Rows of (place, the pair's next occurrence or -1), from left to right.
    before: Ids  # Per place: where the symbol before it begins.
    state: Ints


@helper
def _slot_of(slots: Ids, pairs: Ints, key: int) -> int:
    slot = first_slot(key, len(slots) - 1)
    while slots[index(slot)] >= 0 and pairs[index(slots[index(slot)]), _KEY] != key:
        slot = (slot + 1) & (len(slots) - 1)
    return slot


@helper
def _tally(text: Text, tables: _Tables, place: int, sign: int) -> None:
    """Count the pair that begins at `place`, or with a `sign` of -1 take it back."""
    slots, pairs, _, occurrences, _, state = tables
    if place < 0 or place + text.lengths[place] >= len(text.points):
        return
    right = place + text.lengths[place]
    length = text.lengths[place] + text.lengths[right]
    if (
        text.symbols[place] < 0
        or text.symbols[right] < 0
        or length > text.reach[place + length - 1]
    ):
        return
    key, new = wide(text.symbols[place]) << 32 | text.symbols[right], state[_OCCURRENCES]
    slot = _slot_of(slots, pairs, key)
    if slots[slot] < 0:
        pair = slots[slot] = state[_PAIRS]
        pairs[pair, _KEY], pairs[pair, _SPAN] = key, wide(length) << 32 | place
        pairs[pair, _COUNT], pairs[pair, _FIRST], pairs[pair, _LAST] = 0, new, new
        state[_PAIRS] += 1
    pair = wide(slots[slot])
    pairs[pair, _COUNT] += sign * text.weights[place]
    if sign > 0:
        occurrences[pairs[pair, _LAST], 1] = new
        occurrences[new, 0], occurrences[new, 1], pairs[pair, _LAST] = place, -1, new
        state[_OCCURRENCES] += 1


@kernel
def _count(text: Text, tables: _Tables, place: int) -> int:
    """Count the pairs from `place` on; return where the table ran out of room."""
    while place < len(text.points) and tables.state[_PAIRS] < len(tables.pairs):
        _tally(text, tables, place, 1)
        tables.before[place + text.lengths[place]] = place
        place += text.lengths[place]
    return place


@kernel
def _merge(text: Text, tables: _Tables, key: int, symbol: int, occurrence: int) -> int:
    """Merge a pair from this occurrence on; return where the table ran out of room, or -1."""
    while occurrence >= 0 and tables.state[_PAIRS] + 2 <= len(tables.pairs):
        place = wide(tables.occurrences[occurrence, 0])
        occurrence, right = wide(tables.occurrences[occurrence, 1]), place + text.lengths[place]
        if text.symbols[place] != key >> 32 or text.symbols[right] != key & _LOW:
            continue
        # One call in a loop, since each call of a helper is compiled as a copy of it.
        for step in range(4):
            if step == 2:
                text.symbols[place], text.symbols[right] = symbol, BLOCKED
                text.lengths[place] += text.lengths[right]
                tables.before[place + text.lengths[place]] = place
            at = wide(tables.before[place]) if step % 2 == 0 else right if step == 1 else place
            _tally(text, tables, at, 1 if step >= 2 else -1)
    return occurrence


@helper
def _precedes(points: Ids, pairs: Ints, one: int, other: int) -> bool:
    """The higher count, then the shorter piece, then the smaller string."""
    if pairs[one, _RANKED] != pairs[other, _RANKED]:
        return bool(pairs[one, _RANKED] > pairs[other, _RANKED])
    span, other_span = pairs[one, _SPAN], pairs[other, _SPAN]
    if span >> 32 != other_span >> 32:
        return bool(span < other_span)
    for step in range(span >> 32):
        if points[(span & _LOW) + step] != points[(other_span & _LOW) + step]:
            return bool(points[(span & _LOW) + step] < points[(other_span & _LOW) + step])
    return one < other


@kernel
def _take_best(points: Ids, tables: _Tables) -> int:
    """Put the new pairs on the heap, and take the best off it. -1 if there is none."""
    _, pairs, heap, _, _, state = tables
    for pair in range(state[_OFFERED], state[_PAIRS]):
        pairs[pair, _RANKED], at = pairs[pair, _COUNT], state[_HEIGHT]
        while at > 0 and _precedes(points, pairs, pair, wide(heap[(at - 1) >> 1])):
            heap[at], at = heap[(at - 1) >> 1], (at - 1) >> 1
        heap[at] = pair
        state[_HEIGHT] += 1
    state[_OFFERED], best = state[_PAIRS], -1
    while state[_HEIGHT] > 0 and best < 0:
        sinking = wide(heap[0])
        if pairs[sinking, _RANKED] == pairs[sinking, _COUNT]:
            state[_HEIGHT] -= 1
            best, sinking = sinking, wide(heap[state[_HEIGHT]])
        else:
            pairs[sinking, _RANKED] = pairs[sinking, _COUNT]
        at = 0
        while 2 * at + 1 < state[_HEIGHT]:
            child, last = 2 * at + 1, min(2 * at + 2, state[_HEIGHT] - 1)
            if _precedes(points, pairs, wide(heap[last]), wide(heap[child])):
                child = last
            if not _precedes(points, pairs, wide(heap[child]), sinking):
                break
            heap[at], at = heap[child], child
        heap[at] = sinking
    return best


@kernel
def _rehash(slots: Ids, pairs: Ints, size: int) -> None:
    for pair in range(size):
        slots[_slot_of(slots, pairs, pairs[pair, _KEY])] = pair


class Pair(NamedTuple):
    left: int
    right: int
    uses: int
    first: int  # Its first occurrence.


class PairCounts:
    """It changes `text` as it merges."""

    def __init__(self, text: Text) -> None:
        self._text, size, nothing = text, len(text.points), np.empty(0, np.int32)
        # A merge takes one symbol away and adds two occurrences. Untouched pages cost no memory.
        occurrences, before = np.empty((3 * size, 2), np.int32), np.full(size + 1, -1, np.int32)
        pairs, state = np.empty((0, 6), np.int64), np.zeros(4, np.int64)
        self._tables, place = _Tables(nothing, pairs, nothing, occurrences, before, state), 0
        while place < size:
            self._grow()
            place = _count(text, self._tables, place)

    def take_best(self) -> Pair | None:
        """The best pair, which is never offered again."""
        if (pair := _take_best(self._text.points, self._tables)) < 0:
            return None
        key, count, first = self._tables.pairs[pair, :_LAST].tolist()
        return Pair(key >> 32, key & _LOW, count, first)

    def merge(self, pair: Pair, symbol: int) -> None:
        key, occurrence = pair.left << 32 | pair.right, pair.first
        while (occurrence := _merge(self._text, self._tables, key, symbol, occurrence)) >= 0:
            self._grow()

    def _grow(self) -> None:
        old = self._tables
        size = max(2 * len(old.pairs), 1 << 10)
        pairs, heap = np.empty((size, 6), np.int64), np.empty(size, np.int32)
        pairs[: len(old.pairs)], heap[: len(old.heap)] = old.pairs, old.heap
        _rehash(slots := np.full(2 * size, -1, np.int32), pairs, int(old.state[_PAIRS]))
        self._tables = old._replace(slots=slots, pairs=pairs, heap=heap)
