"""The arrays on which BPE is trained, and how they start out.

The distinct words lie end to end. Each character has a *place*, and each place a *cell*. A symbol
keeps the place of its first character, and the cell there knows the pair that begins with that
symbol. Pairs are numbered as they arise, and each has a count and a list of its places.
"""

import sys
from collections.abc import Collection
from typing import NamedTuple

import numpy as np

from ..kernels.arrays import CODE_POINT_COUNT, Bytes, Flags, Ids, Ints, code_points, offsets_of
from ..kernels.hashing import first_slot
from ..kernels.intrinsics import index, wide
from ..kernels.jit import helper, kernel

BLOCKED = -1  # A symbol that merges with nothing.
NO_PAIR = 0  # This pair's row absorbs the changes at the places where no pair begins.
FIRST_PAIR = 1
RETIRED = -1  # The count of a pair that must not be chosen: it has been merged or refused.

# The columns of `cells`.
SYMBOL = 0  # The symbol that begins here.
PAIR = 1  # The pair that begins here.
LENGTH = 2  # A symbol has its length in characters in both its first and its last cell.
REACH = 3  # The length of the longest piece that may end here.

# The columns of `pairs`.
LEFT, RIGHT = 0, 1  # The two symbols.
LIST_START, LIST_SIZE = 2, 3  # The pair's range of `places`.
TEXT_START, TEXT_LENGTH = 4, 5  # One range of `points` that holds the pair's characters.

# The items of `state`.
NEXT_PAIR = 0  # The number that the next new pair gets.
NEXT_SYMBOL = 1
PLACES_USED = 2  # How much of `places` is filled.
HEAP_SIZE = 3
NEXT_TO_RANK = 4  # The pairs from this one on have not been considered for the heap.
FLOOR = 5  # A pair with a lower count stays off the heap.
CHOSEN = 6  # The pair that is merged next, or NO_PAIR.
DOUBTED_ABOVE = 7  # A piece with more characters than this is doubted.
TIES = 8  # The rule for ties.
GIVEN_SYMBOL = 9  # The symbol that the CHOSEN pair becomes, or NEW_SYMBOL.
_STATE_SIZE = 10

NEW_SYMBOL = -1

# The rules for ties, which say which of two pairs with equal counts is merged first.
BY_TEXT = 0  # SentencePiece's: the shorter piece, and then the smaller string.
BY_SYMBOLS = 1  # That of `tokenizers`: the lower left symbol, and then the lower right one.

AT_START, AT_END = 1, 2  # The bits of `doubted_edges`.
_PENDING_PAIR, _PENDING_PLACE = range(2)  # The columns of `pending`.

_PIECE_HASHES = 1 << 21
_FNV_PRIME = 0x100000001B3


class Text(NamedTuple):
    """Distinct words end to end. Each array has one item for each character."""

    points: Ids  # The code points.
    symbols: Ids  # Where a symbol begins: that symbol. Any other place is BLOCKED.
    lengths: Ids  # Where a symbol begins: its length in characters.
    reach: Ids  # The longest piece that may end here. It also keeps pieces inside their words.
    weights: Ints  # The count of the word.


class Doubts(NamedTuple):
    """The *doubted* pieces: those that the caller wants to approve before they are made."""

    pieces: Collection[str] = ()
    starts: str = ""  # A piece that begins with one of these characters is doubted too.
    ends: str = ""  # So is a piece that ends with one of these.
    longer_than: int = sys.maxsize  # And so is a piece with more characters than this.


class Tables(NamedTuple):
    """All that the training kernels read and change.

    A blocked cell stands before the text and another after it, so character `i` has place `i + 1`.
    """

    points: Ids  # Per place: the code point.
    cells: Ids  # Per place: a row of (SYMBOL, PAIR, LENGTH, REACH).
    weights: Ints  # Per place: the count of the word.
    pairs: Ids  # Per pair: a row with the columns above.
    counts: Ints  # Per pair: the sum of the weights at its places. It is negative once RETIRED.
    # The places at which pairs begin, grouped by pair and from left to right. LIST_START and
    # LIST_SIZE select a pair's group. A place stays listed even after a merge has taken it.
    places: Ids
    pending: Ids  # Rows of (pair, place) from the current merge, which are not yet in `places`.
    # By a symbol and a side, LEFT or RIGHT: the last pair that a merge made of its new symbol and
    # that symbol as the neighbour on that side. So a merge finds its new pairs without hashing.
    latest_pairs: Ids
    heap: Ints  # Rows of (count, pair), for the pairs whose count is at least the floor.
    doubted_hashes: Flags  # Per `piece_hash`: whether such a piece is doubted, or made already.
    doubted_edges: Bytes  # Per code point: AT_START and AT_END, if it is doubted there.
    state: Ints


@helper
def piece_hash(points: Ids, start: int, stop: int) -> int:
    """The index into `doubted_hashes` of the piece `points[start:stop]`."""
    key = 0
    for at in range(start, stop):
        key = wide(key * _FNV_PRIME + points[index(at)])
    return first_slot(key, _PIECE_HASHES - 1)


@kernel
def _mark_doubted(points: Ids, offsets: Ints, doubted_hashes: Flags) -> None:
    for piece in range(len(offsets) - 1):
        doubted_hashes[piece_hash(points, offsets[piece], offsets[piece + 1])] = True


@helper
def add_pair(tables: Tables, left: int, right: int, start: int, length: int) -> int:
    """Number a new pair, first seen as `length` characters at `start`. It has no places yet."""
    pair = wide(tables.state[NEXT_PAIR])
    tables.state[NEXT_PAIR] = pair + 1
    row = index(pair)
    tables.pairs[row, LEFT] = left
    tables.pairs[row, RIGHT] = right
    tables.pairs[row, TEXT_START] = start
    tables.pairs[row, TEXT_LENGTH] = length
    tables.pairs[row, LIST_SIZE] = 0
    tables.counts[row] = 0
    return pair


@helper
def count_place(tables: Tables, pair: int, place: int, weight: int, row: int) -> None:
    """Count a new pair at one more place, and note that in `row` of `pending`."""
    tables.counts[index(pair)] += weight
    tables.pairs[index(pair), LIST_SIZE] += 1
    tables.pending[index(row), _PENDING_PAIR] = pair
    tables.pending[index(row), _PENDING_PLACE] = place


@helper
def list_places(tables: Tables, first_new_pair: int, pending_count: int) -> None:
    """Give each new pair its range of `places`, by a counting sort of the rows of `pending`."""
    pairs = tables.pairs
    state = tables.state
    # Each LIST_START begins at the end of its range, and moves back as the range is filled.
    for pair in range(first_new_pair, state[NEXT_PAIR]):
        state[PLACES_USED] += pairs[index(pair), LIST_SIZE]
        pairs[index(pair), LIST_START] = state[PLACES_USED]
    for row in range(pending_count - 1, -1, -1):
        owner = index(tables.pending[index(row), _PENDING_PAIR])
        pairs[owner, LIST_START] -= 1
        tables.places[index(pairs[owner, LIST_START])] = tables.pending[index(row), _PENDING_PLACE]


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
def _fill(text: Text, tables: Tables, slots: Ids) -> None:
    """Write the cells, and count their pairs. `slots` is an empty hash table for the pairs."""
    cells = tables.cells
    pending_count = 0
    before = 0  # The place of the previous symbol.
    place = 1
    while place <= len(text.points):
        symbol = text.symbols[index(place - 1)]
        length = text.lengths[index(place - 1)]
        last = place + length - 1
        reach = text.reach[index(last - 1)]
        cells[index(place), SYMBOL] = symbol
        cells[index(place), LENGTH] = length
        cells[index(last), LENGTH] = length
        cells[index(last), REACH] = reach

        left, right = wide(cells[index(before), SYMBOL]), wide(symbol)
        pair_length = last + 1 - before
        if left != BLOCKED and right != BLOCKED and pair_length <= reach:
            slot = _find_slot(slots, tables.pairs, left, right)
            if slots[slot] == NO_PAIR:
                slots[slot] = add_pair(tables, left, right, before, pair_length)
            pair = wide(slots[slot])
            cells[index(before), PAIR] = pair
            count_place(tables, pair, before, tables.weights[index(before)], pending_count)
            pending_count += 1

        before = place
        place = last + 1
    list_places(tables, FIRST_PAIR, pending_count)


def new_tables(text: Text, symbol_count: int, doubts: Doubts, ties: int) -> Tables:
    """The tables before any merge. `PairCounts` makes room in the ones that grow."""
    size = len(text.points)
    most_pairs = FIRST_PAIR + min(size, symbol_count**2)
    tables = Tables(
        points=np.pad(text.points, 1),
        cells=np.zeros((size + 2, 4), np.int32),
        weights=np.pad(text.weights, 1),
        pairs=np.zeros((most_pairs, 6), np.int32),
        counts=np.zeros(most_pairs, np.int64),
        # A merge takes one symbol away and adds two places. Untouched pages cost no memory.
        places=np.empty(3 * size, np.int32),
        pending=np.empty((size + 1, 2), np.int32),
        latest_pairs=np.zeros((0, 2), np.int32),
        heap=np.empty((most_pairs, 2), np.int64),
        doubted_hashes=np.zeros(_PIECE_HASHES, np.bool_),
        doubted_edges=np.zeros(CODE_POINT_COUNT, np.uint8),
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
    for border in (0, -1):
        tables.cells[border, SYMBOL] = BLOCKED
        tables.cells[border, LENGTH] = 1

    slot_count = 1 << (most_pairs * 4 // 3).bit_length()  # At most 3/4 of the slots get used.
    _fill(text, tables, np.zeros(slot_count, np.int32))
    highest_count = tables.counts[: state[NEXT_PAIR]].max()
    state[FLOOR] = max(highest_count, 0)
    _record_doubts(tables, doubts)
    return tables


def _record_doubts(tables: Tables, doubts: Doubts) -> None:
    points = code_points("".join(doubts.pieces))
    offsets = offsets_of([len(piece) for piece in doubts.pieces])
    _mark_doubted(points, offsets, tables.doubted_hashes)
    tables.doubted_edges[code_points(doubts.starts)] |= AT_START
    tables.doubted_edges[code_points(doubts.ends)] |= AT_END
    tables.state[DOUBTED_ABOVE] = doubts.longer_than
