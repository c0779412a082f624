"""The arrays on which BPE is trained, and how they start out."""

from collections.abc import Collection
from typing import NamedTuple

import numpy as np

from ..kernels.arrays import Bytes, Flags, Ids, Ints, code_points, offsets_of
from ..kernels.hashing import first_slot
from ..kernels.intrinsics import index, wide
from ..kernels.jit import helper, kernel

BLOCKED = -1  # A symbol that merges with nothing.
NO_PAIR = 0  # Its row takes the changes at the places where no pair begins.
# The columns of a cell. A symbol has its length in both its first and its last cell.
SYMBOL, PAIR, LENGTH, REACH = range(4)
# The columns of a pair: its symbols, its range of `places`, and one stretch of text that spells it.
LEFT, RIGHT, START, SIZE, SPELLED_AT, CHARACTERS = range(6)
PAIRS, PLACES, SYMBOLS, HEIGHT, OFFERED, FLOOR, CHOSEN = range(7)  # The entries of `state`.
AT_START, AT_END = 1, 2


class Text(NamedTuple):
    """Distinct words end to end, with one entry for each character."""

    points: Ids
    symbols: Ids  # Where a symbol begins. Any other place is BLOCKED.
    lengths: Ids  # Where a symbol begins: its length in characters.
    reach: Ids  # The longest piece that may end here. It also keeps pieces inside their words.
    weights: Ints  # The count of the word.


class Doubts(NamedTuple):
    """Which pieces the caller wants to see before they are made."""

    pieces: Collection[str] = ()
    starts: str = ""  # And those that begin with one of these characters.
    ends: str = ""


class Tables(NamedTuple):
    points: Ids
    cells: Ids  # Per place. A blocked cell stands before the first place and after the last.
    weights: Ints
    pairs: Ids
    counts: Ints  # Per pair. It is negative once the pair has been taken.
    places: Ids  # Where each pair began when it arose, from left to right.
    fresh: Ids  # Rows of (pair, place) that the current merge has made.
    recent: Ids  # Per symbol: its latest pair with a new symbol to its right, and to its left.
    heap: Ints  # Rows of (count, pair), for the pairs whose count is at least the floor.
    seen: Flags  # By hash: whether a piece may be doubted, or made already.
    edges: Bytes  # Per code point: AT_START and AT_END, if it is doubted there.
    state: Ints


@helper
def hash_of(points: Ids, start: int, stop: int, mask: int) -> int:
    key = 0
    for at in range(start, stop):
        key = wide(key * 0x100000001B3 + points[index(at)])
    return first_slot(key, mask)


@kernel
def _mark(points: Ids, offsets: Ints, seen: Flags) -> None:
    for piece in range(len(offsets) - 1):
        seen[hash_of(points, offsets[piece], offsets[piece + 1], len(seen) - 1)] = True


@helper
def list_places(tables: Tables, first_new: int, made: int) -> None:
    """Sort the rows of `fresh` into the ranges of their pairs, filling each from its end."""
    pairs, state = tables.pairs, tables.state
    for pair in range(first_new, state[PAIRS]):
        state[PLACES] += pairs[index(pair), SIZE]
        pairs[index(pair), START] = state[PLACES]
    for row in range(made - 1, -1, -1):
        owner = index(tables.fresh[index(row), 0])
        pairs[owner, START] -= 1
        tables.places[index(pairs[owner, START])] = tables.fresh[index(row), 1]


@kernel
def _fill(text: Text, tables: Tables, slots: Ids) -> None:
    """Write the cells, and count their pairs. `slots` is a hash table of the pairs' numbers."""
    cells, pairs, state = tables.cells, tables.pairs, tables.state
    place, before, made = 1, 0, 0
    while place <= len(text.points):
        left, right = wide(cells[index(before), SYMBOL]), text.symbols[index(place - 1)]
        after = place + text.lengths[index(place - 1)]
        cells[index(place), SYMBOL] = right
        cells[index(after - 1), REACH] = text.reach[index(after - 2)]
        cells[index(place), LENGTH] = cells[index(after - 1), LENGTH] = after - place
        if min(left, right) != BLOCKED and after - before <= cells[index(after - 1), REACH]:
            slot = first_slot(left << 32 | right, len(slots) - 1)
            while slots[slot] != NO_PAIR and (
                pairs[slots[slot], LEFT] != left or pairs[slots[slot], RIGHT] != right
            ):
                slot = (slot + 1) & (len(slots) - 1)
            if slots[slot] == NO_PAIR:
                new = slots[slot] = state[PAIRS]
                pairs[new, LEFT], pairs[new, RIGHT], state[PAIRS] = left, right, new + 1
                pairs[new, SPELLED_AT], pairs[new, CHARACTERS] = before, after - before
            pair = cells[index(before), PAIR] = slots[slot]
            tables.counts[index(pair)] += tables.weights[index(before)]
            pairs[index(pair), SIZE] += 1
            tables.fresh[index(made), 0], tables.fresh[index(made), 1] = pair, before
            made += 1
        before, place = place, after
    list_places(tables, 1, made)


def new_tables(text: Text, symbols: int, doubts: Doubts) -> Tables:
    """The tables before any merge. `PairCounts` makes room in those that grow."""
    size, most_pairs = len(text.points), min(len(text.points), symbols**2) + 1
    # A merge takes one symbol away and adds two places. Untouched pages cost no memory.
    tables = Tables(
        points=np.pad(text.points, 1),
        cells=np.zeros((size + 2, 4), np.int32),
        weights=np.pad(text.weights, 1),
        pairs=np.zeros((most_pairs, 6), np.int32),
        counts=np.zeros(most_pairs, np.int64),
        places=np.empty(3 * size, np.int32),
        fresh=np.empty((size + 1, 2), np.int32),
        recent=np.zeros((0, 2), np.int32),
        heap=np.empty((most_pairs, 2), np.int64),
        seen=np.zeros(1 << 21, np.bool_),
        edges=np.zeros(0x110000, np.uint8),
        state=np.array([1, 0, symbols, 0, 1, 0, NO_PAIR]),
    )
    tables.cells[[0, -1]], tables.counts[NO_PAIR] = (BLOCKED, NO_PAIR, 1, 0), -1
    _fill(text, tables, np.zeros(1 << (most_pairs * 4 // 3).bit_length(), np.int32))
    tables.state[FLOOR] = max(tables.counts[: tables.state[PAIRS]].max(), 0)
    lengths = list(map(len, doubts.pieces))
    _mark(code_points("".join(doubts.pieces)), offsets_of(lengths), tables.seen)
    tables.edges[code_points(doubts.starts)] |= AT_START
    tables.edges[code_points(doubts.ends)] |= AT_END
    return tables
