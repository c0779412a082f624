"""Which pair is merged next in training: a binary heap of pairs, with lazy updates.

All places of a pair arise in the one merge that makes the later of its two symbols. After that its
count can only fall. So the heap may hold counts that are too high, and a count is corrected only
when it reaches the top.

Most pairs are too rare ever to be merged. So the heap holds only the pairs whose count is at least
a *floor*, and the floor falls whenever the heap runs empty.
"""

from ..kernels.arrays import Ints
from ..kernels.intrinsics import index, wide
from ..kernels.jit import helper
from .tables import (
    BY_SYMBOLS,
    FIRST_PAIR,
    FLOOR,
    HEAP_SIZE,
    LEFT,
    NEXT_PAIR,
    NEXT_TO_RANK,
    NO_PAIR,
    RIGHT,
    TIES,
    Tables,
    letters_of_pair,
)

_COUNT, _TIE_KEY, _PAIR = range(3)  # The columns of the heap.
_FLOOR_DIVISOR = 3
_POINT_BITS = 21  # Enough for any code point.
_LONGEST_IN_KEY = (1 << _POINT_BITS) - 1

Row = tuple[int, int, int]  # A row of the heap.


@helper
def _tie_key(tables: Tables, pair: int) -> int:
    """Among pairs of equal count, the one with the lower key is merged first.

    The key saves most looks at the text. By text, it holds the length and the first two letters.
    """
    if tables.state[TIES] == BY_SYMBOLS:
        return wide(tables.pairs[index(pair), LEFT]) << 32 | wide(tables.pairs[index(pair), RIGHT])
    start, length = letters_of_pair(tables, pair)
    if length >= _LONGEST_IN_KEY:
        return _LONGEST_IN_KEY << 2 * _POINT_BITS
    key = length << _POINT_BITS | wide(tables.points[index(start)])
    return key << _POINT_BITS | wide(tables.points[index(start + 1)])


@helper
def _precedes_by_text(tables: Tables, pair: int, rival: int) -> bool:
    """The shorter piece comes first, then the smaller string, and then the lower left symbol."""
    start, length = letters_of_pair(tables, pair)
    rival_start, rival_length = letters_of_pair(tables, rival)
    if length != rival_length:
        return length < rival_length
    for step in range(length):
        point = tables.points[index(start + step)]
        rival_point = tables.points[index(rival_start + step)]
        if point != rival_point:
            return bool(point < rival_point)
    return bool(tables.pairs[index(pair), LEFT] < tables.pairs[index(rival), LEFT])


@helper
def _row_at(heap: Ints, at: int) -> Row:
    return heap[index(at), _COUNT], heap[index(at), _TIE_KEY], heap[index(at), _PAIR]


@helper
def _put_row(heap: Ints, at: int, row: Row) -> None:
    heap[index(at), _COUNT], heap[index(at), _TIE_KEY], heap[index(at), _PAIR] = row


@helper
def _precedes(tables: Tables, row: Row, rival: Row) -> bool:
    """Whether the pair of `row` is merged before its rival. The higher count wins."""
    if row[_COUNT] != rival[_COUNT]:
        return row[_COUNT] > rival[_COUNT]
    if row[_TIE_KEY] != rival[_TIE_KEY]:
        return row[_TIE_KEY] < rival[_TIE_KEY]
    return _precedes_by_text(tables, row[_PAIR], rival[_PAIR])


@helper
def _sift_up(tables: Tables, hole: int, row: Row) -> None:
    """Put a row into the heap, at the free place `hole` or as far above it as the row belongs."""
    heap = tables.heap
    while hole > 0:
        parent = (hole - 1) >> 1
        if not _precedes(tables, row, _row_at(heap, parent)):
            break
        _put_row(heap, hole, _row_at(heap, parent))
        hole = parent
    _put_row(heap, hole, row)


@helper
def _replace_top(tables: Tables, row: Row) -> None:
    """Drop the top of the heap, and put a row in.

    As in bottom-up heapsort, the hole at the top sinks to a leaf, and the row rises from there.
    """
    heap = tables.heap
    size = tables.state[HEAP_SIZE]
    hole = 0
    while 2 * hole + 1 < size:
        child = 2 * hole + 1
        sibling = child + 1
        if sibling < size and _precedes(tables, _row_at(heap, sibling), _row_at(heap, child)):
            child = sibling
        _put_row(heap, hole, _row_at(heap, child))
        hole = child
    _sift_up(tables, hole, row)


@helper
def take_best(tables: Tables) -> int:
    """Take the best pair off the heap and return it. Return NO_PAIR if no pair is left."""
    counts = tables.counts
    heap = tables.heap
    state = tables.state
    while True:
        # Add the pairs that reach the floor: the new ones, or all if the floor has just fallen.
        for pair in range(state[NEXT_TO_RANK], state[NEXT_PAIR]):
            if counts[index(pair)] >= state[FLOOR]:
                row = (counts[index(pair)], _tie_key(tables, pair), pair)
                _sift_up(tables, state[HEAP_SIZE], row)
                state[HEAP_SIZE] += 1
        state[NEXT_TO_RANK] = state[NEXT_PAIR]

        if state[HEAP_SIZE] == 0:
            if state[FLOOR] == 0:
                return NO_PAIR
            state[FLOOR] //= _FLOOR_DIVISOR
            state[NEXT_TO_RANK] = FIRST_PAIR
            continue

        ranked_count, tie_key, top = _row_at(heap, 0)
        count = counts[index(top)]
        is_up_to_date = count == ranked_count
        if is_up_to_date or count < state[FLOOR]:  # The top leaves, and the last row replaces it.
            state[HEAP_SIZE] -= 1
            row = _row_at(heap, state[HEAP_SIZE])
        else:
            row = (count, tie_key, top)
        _replace_top(tables, row)
        if is_up_to_date:
            return top
