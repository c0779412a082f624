"""Merging pairs of adjacent symbols in a corpus, and keeping their counts up to date.

A merge touches only the places of its pair and their neighbours. Each pair that it creates has the
new symbol on one side. So that pair is found by its other symbol, with no hashing.
`tables.py` explains the arrays.
"""

import numpy as np

from ..kernels.arrays import Ints, enlarge
from ..kernels.intrinsics import index, prefetch, wide
from ..kernels.jit import helper, kernel
from .ranking import take_best
from .tables import (
    AT_END,
    AT_START,
    BY_TEXT,
    CHECKED_ABOVE,
    CHOSEN,
    GIVEN_SYMBOL,
    HEAP_SIZE,
    LEFT,
    LIST_SIZE,
    LIST_START,
    NEW_SYMBOL,
    NEXT_PAIR,
    NEXT_SYMBOL,
    NO_PAIR,
    RETIRED,
    RIGHT,
    TIES,
    PiecesToCheck,
    Tables,
    add_pair,
    count_place,
    letters_of_pair,
    list_place,
    new_tables,
    piece_hash,
    reserve_lists,
)
from .text import BLOCKED, LENGTH_LIMIT, PAIR, SYMBOL, WEIGHT, Text

# The columns after LEFT and RIGHT in the rows that `_merge_best` fills.
_USES, _MERGED, _PLACES = range(2, 5)
_PENDING_PAIR, _PENDING_PLACE = range(2)  # The columns of `pending`.
_AHEAD = 16  # A cell is prefetched this many places before its turn.
_PLACES_PER_CALL = 1 << 21  # Then the kernel returns, so that Python can notice Ctrl-C.


@helper
def _pair_with_neighbour(
    tables: Tables, symbol: int, neighbour: int, side: int, first_new_pair: int
) -> int:
    """The pair of the new symbol and the neighbour on its LEFT or RIGHT `side`."""
    pair = wide(tables.latest_pairs[index(neighbour), side])
    if pair < first_new_pair:  # The current merge meets this neighbour for the first time.
        left, right = (neighbour, symbol) if side == LEFT else (symbol, neighbour)
        pair = add_pair(tables, left, right)
        tables.latest_pairs[index(neighbour), side] = pair
    return pair


@helper
def _merge(tables: Tables, pair: int, symbol: int) -> int:
    """Put `symbol` at each place of `pair`, and update the pairs on both sides of it.

    Returns the number of those places.
    """
    cells = tables.cells
    lengths = tables.lengths
    left_length = wide(lengths[tables.pairs[pair, LEFT]])
    length = left_length + lengths[tables.pairs[pair, RIGHT]]
    lengths[symbol] = length
    first_new_pair = tables.state[NEXT_PAIR]
    pending_count = 0
    place_count = 0

    list_start = tables.pairs[pair, LIST_START]
    list_stop = list_start + tables.pairs[pair, LIST_SIZE]
    for number in range(list_start, list_stop):
        upcoming = tables.places[index(min(number + _AHEAD, list_stop - 1))]
        prefetch(cells, upcoming - 2)
        prefetch(cells, upcoming + length)

        place = wide(tables.places[index(number)])
        if cells[index(place), PAIR] != pair:
            continue  # A merge has taken one of the two symbols since the place was listed.
        weight = tables.weights[index(cells[index(place), WEIGHT])]
        place_count += 1
        after = place + length
        cells[index(place), SYMBOL] = symbol
        cells[index(after - 1), SYMBOL] = symbol

        # The pair that began with the right part loses this place.
        right_place = index(place + left_length)
        tables.counts[index(cells[right_place, PAIR])] -= weight
        cells[right_place, PAIR] = NO_PAIR
        cells[index(place), PAIR] = NO_PAIR

        # The new symbol forms a pair with each neighbour.
        for side in range(2):
            neighbour = wide(cells[index(place - 1 if side == LEFT else after), SYMBOL])
            if neighbour == BLOCKED:
                continue
            pair_length = length + lengths[index(neighbour)]
            start = after - pair_length if side == LEFT else place
            if side == LEFT:  # The pair that ended with the left part loses this place.
                tables.counts[index(cells[index(start), PAIR])] -= weight
                cells[index(start), PAIR] = NO_PAIR
            if pair_length > cells[index(start + pair_length - 1), LENGTH_LIMIT]:
                continue
            new_pair = _pair_with_neighbour(tables, symbol, neighbour, side, first_new_pair)
            cells[index(start), PAIR] = new_pair
            count_place(tables, new_pair, weight)
            tables.pending[index(pending_count), _PENDING_PAIR] = new_pair
            tables.pending[index(pending_count), _PENDING_PLACE] = start
            pending_count += 1

    reserve_lists(tables, first_new_pair, list_start, list_stop)
    pending = tables.pending
    for row in range(pending_count - 1, -1, -1):
        list_place(tables, pending[index(row), _PENDING_PAIR], pending[index(row), _PENDING_PLACE])
    tables.counts[pair] = RETIRED
    return place_count


@helper
def _take_symbol(state: Ints) -> int:
    """The symbol for the next merge: the one that the caller has given, or else a new one."""
    symbol = wide(state[GIVEN_SYMBOL])
    state[GIVEN_SYMBOL] = NEW_SYMBOL
    if symbol == NEW_SYMBOL:
        symbol = wide(state[NEXT_SYMBOL])
        state[NEXT_SYMBOL] += 1
    return symbol


@kernel
def _merge_best(tables: Tables, merges: Ints) -> int:
    """Merge the best pairs, write a row of `merges` for each, and return the number of rows.

    The kernel stops at a pair to check, and leaves it CHOSEN. If that pair is still chosen in the
    next call, the caller has approved it.
    """
    pairs = tables.pairs
    state = tables.state
    most_new_pairs = 2 * len(tables.latest_pairs)  # One merge adds at most two for each symbol.
    merge_count = 0
    places_visited = 0
    while merge_count < len(merges) and places_visited < _PLACES_PER_CALL:
        if state[NEXT_PAIR] + most_new_pairs > len(pairs):
            break  # The caller must make room.
        is_approved = state[CHOSEN] != NO_PAIR
        if not is_approved:
            state[CHOSEN] = take_best(tables)
        pair = state[CHOSEN]
        if pair == NO_PAIR:
            break

        start, length = letters_of_pair(tables, pair)
        stop = start + length
        hashed = piece_hash(tables.points, start, stop)
        checks_start = tables.checked_edges[tables.points[start]] & AT_START
        checks_end = tables.checked_edges[tables.points[stop - 1]] & AT_END
        checks_form = checks_start != 0 or checks_end != 0 or length > state[CHECKED_ABOVE]
        needs_check = checks_form or tables.checked_hashes[hashed]
        if needs_check and not is_approved:
            break

        symbol = _take_symbol(state)
        merges[merge_count, _MERGED] = symbol
        merges[merge_count, LEFT] = pairs[pair, LEFT]
        merges[merge_count, RIGHT] = pairs[pair, RIGHT]
        merges[merge_count, _USES] = tables.counts[pair]
        merges[merge_count, _PLACES] = _merge(tables, pair, symbol)
        merge_count += 1
        if state[TIES] == BY_TEXT:  # SentencePiece never lets another pair make this piece again.
            tables.checked_hashes[hashed] = True
        state[CHOSEN] = NO_PAIR
        places_visited += pairs[pair, LIST_SIZE]
    return merge_count


class PairCounts:
    """A corpus in training, with the count of each pair of adjacent symbols."""

    def __init__(self, text: Text, symbol_count: int, to_check: PiecesToCheck, ties: int) -> None:
        """The symbols of `text` are below `symbol_count`. New symbols count on from there.

        `ties` is BY_TEXT or BY_SYMBOLS. Training changes the cells of `text`.
        """
        self._tables = new_tables(text, symbol_count, to_check, ties)

    def merge_best(self, most: int) -> Ints:
        """Make up to `most` merges, and return a row (left, right, uses, merged, places) for each.

        It may stop earlier, and always does so before a `pair_to_check`.
        """
        self._make_room(most)
        merges = np.empty((most, 5), np.int64)
        merge_count = _merge_best(self._tables, merges)
        return merges[:merge_count].copy()

    @property
    def pair_to_check(self) -> tuple[int, int] | None:
        """The symbols of the pair that waits for approval, if any.

        That pair is merged next, unless the caller calls `refuse`.
        """
        pair = self._tables.state[CHOSEN]
        if pair == NO_PAIR:
            return None
        pairs = self._tables.pairs
        return int(pairs[pair, LEFT]), int(pairs[pair, RIGHT])

    def merge_into(self, symbol: int) -> None:
        """Let the `pair_to_check` become `symbol`, unless the text has had that symbol already."""
        if self._tables.lengths[symbol] == 0:
            self._tables.state[GIVEN_SYMBOL] = symbol

    def refuse(self) -> None:
        """Never merge the `pair_to_check`."""
        pair = self._tables.state[CHOSEN]
        self._tables.counts[pair] = RETIRED
        self._tables.state[CHOSEN] = NO_PAIR

    def _make_room(self, new_symbols: int) -> None:
        """Enlarge the tables for so many more symbols, and for the pairs of at least one merge."""
        state = self._tables.state
        needed_symbols = state[NEXT_SYMBOL] + new_symbols
        if needed_symbols > len(self._tables.latest_pairs):
            # This table's contents matter only within one merge, so they are not copied.
            latest_pairs = np.zeros((2 * needed_symbols, 2), np.int32)
            lengths = enlarge(self._tables.lengths, used=state[NEXT_SYMBOL], size=len(latest_pairs))
            self._tables = self._tables._replace(latest_pairs=latest_pairs, lengths=lengths)

        tables = self._tables
        needed_pairs = state[NEXT_PAIR] + 2 * len(tables.latest_pairs)
        if needed_pairs > len(tables.pairs):
            size = 4 * needed_pairs
            self._tables = tables._replace(
                pairs=enlarge(tables.pairs, used=state[NEXT_PAIR], size=size),
                counts=enlarge(tables.counts, used=state[NEXT_PAIR], size=size),
                heap=enlarge(tables.heap, used=state[HEAP_SIZE], size=size),
            )
