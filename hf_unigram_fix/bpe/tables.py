"""The arrays on which BPE is trained, and how they start out.

The cell at which a symbol begins knows the pair that begins with that symbol. Pairs are numbered as
they arise, and each has a count and a list of its places. `text.py` explains the cells.
"""

import sys
from collections.abc import Collection
from typing import NamedTuple

import numpy as np

from ..kernels.arrays import CODE_POINT_COUNT, Bytes, Flags, Ids, Ints, code_points, offsets_of
from ..kernels.hashing import first_slot
from ..kernels.intrinsics import index, wide
from ..kernels.jit import helper, kernel
from .text import BLOCKED, INSIDE, LENGTH_LIMIT, PAIR, SYMBOL, WEIGHT, Text

NO_PAIR = 0  # This pair's row absorbs the changes at the places where no pair begins.
FIRST_PAIR = 1
RETIRED = -1  # The count of a pair that must not be chosen: it has been merged or refused.

# The columns of `pairs`.
LEFT, RIGHT = 0, 1  # The two symbols.
LIST_START, LIST_SIZE = 2, 3  # The pair's range of `places`.

# The items of `state`.
NEXT_PAIR = 0  # The number that the next new pair gets.
NEXT_SYMBOL = 1
PLACES_USED = 2  # How much of `places` is filled.
HEAP_SIZE = 3
NEXT_TO_RANK = 4  # The pairs from this one on have not been considered for the heap.
FLOOR = 5  # A pair with a lower count stays off the heap.
CHOSEN = 6  # The pair that is merged next, or NO_PAIR.
CHECKED_ABOVE = 7  # A piece with more letters than this is checked.
TIES = 8  # The rule for ties.
GIVEN_SYMBOL = 9  # The symbol that the CHOSEN pair becomes, or NEW_SYMBOL.
_STATE_SIZE = 10

NEW_SYMBOL = -1

# The rules for ties, which say which of two pairs with equal counts is merged first.
BY_TEXT = 0  # SentencePiece's: the shorter piece, and then the smaller string.
BY_SYMBOLS = 1  # That of `tokenizers`: the lower left symbol, and then the lower right one.

AT_START, AT_END = 1, 2  # The bits of `checked_edges`.

_PIECE_HASHES = 1 << 21
_FNV_PRIME = 0x100000001B3


class PiecesToCheck(NamedTuple):
    """The pieces that the caller wants to approve before they are made."""

    pieces: Collection[str] = ()
    starts: str = ""  # A piece that begins with one of these characters is checked too.
    ends: str = ""  # So is a piece that ends with one of these.
    longer_than: int = sys.maxsize  # And so is a piece with more characters than this.


class Tables(NamedTuple):
    """All that the training kernels read and change. The first three are those of the `Text`."""

    points: Ids
    cells: Ids
    weights: Ints
    lengths: Ids  # Per symbol: how many letters it has.
    pairs: Ids  # Per pair: a row with the columns above.
    counts: Ints  # Per pair: the sum of the weights at its places. It is negative once RETIRED.
    # The places at which pairs begin, grouped by pair and from left to right. LIST_START and
    # LIST_SIZE select a pair's group. A place stays listed even after a merge has taken it.
    places: Ids
    pending: Ids  # Rows of (pair, place) from the current merge, which are not yet in `places`.
    # By a symbol and a side, LEFT or RIGHT: the last pair that a merge made of its new symbol and
    # that symbol as the neighbour on that side. So a merge finds its new pairs without hashing.
    latest_pairs: Ids
    heap: Ints  # Rows of (count, tie key, pair), for the pairs whose count is at least the floor.
    checked_hashes: Flags  # Per `piece_hash`: whether such a piece is checked, or made already.
    checked_edges: Bytes  # Per code point: AT_START and AT_END, if it is checked there.
    state: Ints


@helper
def piece_hash(points: Ids, start: int, stop: int) -> int:
    """The index into `checked_hashes` of the piece `points[start:stop]`."""
    key = 0
    for at in range(start, stop):
        key = wide(key * _FNV_PRIME + points[index(at)])
    return first_slot(key, _PIECE_HASHES - 1)


@kernel
def _mark_for_check(points: Ids, offsets: Ints, checked_hashes: Flags) -> None:
    for piece in range(len(offsets) - 1):
        checked_hashes[piece_hash(points, offsets[piece], offsets[piece + 1])] = True


@helper
def add_pair(tables: Tables, left: int, right: int) -> int:
    """Number a new pair, which has no places yet."""
    pair = wide(tables.state[NEXT_PAIR])
    tables.state[NEXT_PAIR] = pair + 1
    row = index(pair)
    tables.pairs[row, LEFT] = left
    tables.pairs[row, RIGHT] = right
    tables.pairs[row, LIST_SIZE] = 0
    tables.counts[row] = 0
    return pair


@helper
def letters_of_pair(tables: Tables, pair: int) -> tuple[int, int]:
    """The start and the length of one range of `points` that holds the pair's letters."""
    pairs = tables.pairs
    row = index(pair)
    length = tables.lengths[index(pairs[row, LEFT])] + tables.lengths[index(pairs[row, RIGHT])]
    return wide(tables.places[index(pairs[row, LIST_START])]), wide(length)


@helper
def count_place(tables: Tables, pair: int, weight: int) -> None:
    """Count a new pair at one more place, which `list_place` must list later."""
    tables.counts[index(pair)] += weight
    tables.pairs[index(pair), LIST_SIZE] += 1


@helper
def reserve_lists(tables: Tables, first_new_pair: int, free_start: int, free_stop: int) -> None:
    """Give each new pair its range of `places`. Its LIST_START is left at the end of that range.

    The range from `free_start` to `free_stop` is no longer needed, and is used up first.
    """
    state = tables.state
    for pair in range(first_new_pair, state[NEXT_PAIR]):
        size = tables.pairs[index(pair), LIST_SIZE]
        if free_start + size <= free_stop:
            free_start += size
            tables.pairs[index(pair), LIST_START] = free_start
        else:
            state[PLACES_USED] += size
            tables.pairs[index(pair), LIST_START] = state[PLACES_USED]


@helper
def list_place(tables: Tables, pair: int, place: int) -> None:
    """Put a place before those that the pair has listed. So the last place must come first."""
    tables.pairs[index(pair), LIST_START] -= 1
    tables.places[index(tables.pairs[index(pair), LIST_START])] = place


@helper
def _find_slot(slots: Ids, pairs: Ids, left: int, right: int) -> int:
    """The slot that holds the pair of these two symbols, or else the empty slot for that pair."""
    slot = first_slot(left << 32 | right, len(slots) - 1)
    while slots[slot] != NO_PAIR:
        pair = slots[slot]
        if pairs[pair, LEFT] == left and pairs[pair, RIGHT] == right:
            break
        slot = (slot + 1) & (len(slots) - 1)
    return slot


@kernel
def _count_first_pairs(tables: Tables, slots: Ids) -> None:
    """Find and count the pairs of the text. `slots` is an empty hash table for them."""
    cells = tables.cells
    before = 0  # The place of the previous symbol.
    left = wide(BLOCKED)
    place = 1
    while place < len(cells) - 1:
        right = wide(cells[index(place), SYMBOL])
        last = place
        while cells[index(last + 1), SYMBOL] == INSIDE:
            last += 1
        if right != BLOCKED:
            cells[index(last), SYMBOL] = right
            tables.lengths[index(right)] = last + 1 - place

        may_merge = last + 1 - before <= cells[index(last), LENGTH_LIMIT]
        if left != BLOCKED and right != BLOCKED and may_merge:
            slot = _find_slot(slots, tables.pairs, left, right)
            if slots[slot] == NO_PAIR:
                slots[slot] = add_pair(tables, left, right)
            pair = wide(slots[slot])
            cells[index(before), PAIR] = pair
            count_place(tables, pair, tables.weights[index(cells[index(before), WEIGHT])])

        before = place
        left = right
        place = last + 1

    reserve_lists(tables, FIRST_PAIR, 0, 0)
    for place in range(len(cells) - 1, 0, -1):
        pair = wide(cells[index(place), PAIR])
        if pair != NO_PAIR:
            list_place(tables, pair, place)


def new_tables(text: Text, symbol_count: int, to_check: PiecesToCheck, ties: int) -> Tables:
    """The tables before any merge. `PairCounts` makes room in the ones that grow."""
    size = len(text.letters)
    most_pairs = FIRST_PAIR + min(size, symbol_count**2)
    # Pages that stay untouched cost no memory, so the arrays get room that is seldom outgrown.
    pair_rows = most_pairs + size // 3
    tables = Tables(
        points=text.points,
        cells=text.cells,
        weights=text.weights,
        lengths=np.zeros(symbol_count, np.int32),
        pairs=np.zeros((pair_rows, 4), np.int32),
        counts=np.zeros(pair_rows, np.int64),
        places=np.empty(3 * size, np.int32),  # A merge takes a symbol away, and adds two places.
        pending=np.empty((size + 1, 2), np.int32),
        latest_pairs=np.zeros((0, 2), np.int32),
        heap=np.empty((pair_rows, 3), np.int64),
        checked_hashes=np.zeros(_PIECE_HASHES, np.bool_),
        checked_edges=np.zeros(CODE_POINT_COUNT, np.uint8),
        state=np.zeros(_STATE_SIZE, np.int64),
    )
    state = tables.state
    state[NEXT_PAIR] = FIRST_PAIR
    state[NEXT_SYMBOL] = symbol_count
    state[NEXT_TO_RANK] = FIRST_PAIR
    state[CHOSEN] = NO_PAIR
    state[TIES] = ties
    state[GIVEN_SYMBOL] = NEW_SYMBOL
    tables.counts[NO_PAIR] = RETIRED

    slot_count = 1 << (most_pairs * 4 // 3).bit_length()  # At most 3/4 of the slots get used.
    _count_first_pairs(tables, np.zeros(slot_count, np.int32))
    highest_count = tables.counts[: state[NEXT_PAIR]].max()
    state[FLOOR] = max(highest_count, 0)
    _record_pieces_to_check(tables, to_check)
    return tables


def _record_pieces_to_check(tables: Tables, to_check: PiecesToCheck) -> None:
    points = code_points("".join(to_check.pieces))
    offsets = offsets_of([len(piece) for piece in to_check.pieces])
    _mark_for_check(points, offsets, tables.checked_hashes)
    tables.checked_edges[code_points(to_check.starts)] |= AT_START
    tables.checked_edges[code_points(to_check.ends)] |= AT_END
    tables.state[CHECKED_ABOVE] = to_check.longer_than
