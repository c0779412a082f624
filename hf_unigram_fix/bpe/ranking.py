"""Which pair is merged next in training: a binary heap of pairs, with lazy updates.

All places of a pair arise in the one merge that makes the later of its two symbols. After that its
count can only fall. So the heap may hold counts that are too high, and a count is corrected only
when it reaches the top.

Most pairs are too rare ever to be merged. So the heap holds only the pairs whose count is at least
a *floor*, and the floor falls whenever the heap runs empty.
"""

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
    TEXT_LENGTH,
    TEXT_START,
    TIES,
    Tables,
)

_COUNT, _PAIR = range(2)  # The columns of the heap.
_FLOOR_DIVISOR = 3


@helper
def _precedes(tables: Tables, count: int, pair: int, row: int) -> bool:
    """Whether a pair with this count is merged before its rival, the pair in `row` of the heap.

    The higher count wins, and between equal counts the rule for ties decides.
    """
    rival_count = tables.heap[index(row), _COUNT]
    if count != rival_count:
        return bool(count > rival_count)

    pairs = tables.pairs
    own = index(pair)
    rival = index(tables.heap[index(row), _PAIR])
    if tables.state[TIES] == BY_SYMBOLS:
        side = RIGHT if pairs[own, LEFT] == pairs[rival, LEFT] else LEFT
        return bool(pairs[own, side] < pairs[rival, side])

    length = wide(pairs[own, TEXT_LENGTH])
    if length != pairs[rival, TEXT_LENGTH]:
        return bool(length < pairs[rival, TEXT_LENGTH])

    for step in range(length):
        point = tables.points[index(pairs[own, TEXT_START] + step)]
        rival_point = tables.points[index(pairs[rival, TEXT_START] + step)]
        if point != rival_point:
            return bool(point < rival_point)
    return bool(pairs[own, LEFT] < pairs[rival, LEFT])


@helper
def _sift_up(tables: Tables, hole: int, count: int, pair: int) -> None:
    """Put a pair into the heap, at the free row `hole` or as far above it as the pair belongs."""
    heap = tables.heap
    while hole > 0:
        parent = (hole - 1) >> 1
        if not _precedes(tables, count, pair, parent):
            break
        heap[hole, _COUNT] = heap[parent, _COUNT]
        heap[hole, _PAIR] = heap[parent, _PAIR]
        hole = parent
    heap[hole, _COUNT] = count
    heap[hole, _PAIR] = pair


@helper
def _replace_top(tables: Tables, count: int, pair: int) -> None:
    """Drop the top of the heap, and put a pair in.

    As in bottom-up heapsort, the hole at the top sinks to a leaf, and the pair rises from there.
    """
    heap = tables.heap
    size = tables.state[HEAP_SIZE]
    hole = 0
    while 2 * hole + 1 < size:
        child = 2 * hole + 1
        sibling = child + 1
        if sibling < size and _precedes(tables, heap[sibling, _COUNT], heap[sibling, _PAIR], child):
            child = sibling
        heap[hole, _COUNT] = heap[child, _COUNT]
        heap[hole, _PAIR] = heap[child, _PAIR]
        hole = child
    _sift_up(tables, hole, count, pair)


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
                _sift_up(tables, state[HEAP_SIZE], counts[index(pair)], pair)
                state[HEAP_SIZE] += 1
        state[NEXT_TO_RANK] = state[NEXT_PAIR]

        if state[HEAP_SIZE] == 0:
            if state[FLOOR] == 0:
                return NO_PAIR
            state[FLOOR] //= _FLOOR_DIVISOR
            state[NEXT_TO_RANK] = FIRST_PAIR
            continue

        top = wide(heap[0, _PAIR])
        count = counts[index(top)]
        is_up_to_date = count == heap[0, _COUNT]
        if is_up_to_date or count < state[FLOOR]:  # The top leaves, and the last row replaces it.
            state[HEAP_SIZE] -= 1
            last = state[HEAP_SIZE]
            _replace_top(tables, heap[last, _COUNT], heap[last, _PAIR])
        else:
            _replace_top(tables, count, top)
        if is_up_to_date:
            return top
