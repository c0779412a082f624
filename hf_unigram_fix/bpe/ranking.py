"""Which pair is merged next.

All places of a pair arise in the one merge that makes the later of its two symbols. After that its
count can only fall, so the heap may hold counts that are too high, and corrects one at the top.
"""

from ..kernels.intrinsics import index, wide
from ..kernels.jit import helper
from .tables import CHARACTERS, FLOOR, HEIGHT, LEFT, NO_PAIR, OFFERED, PAIRS, SPELLED_AT, Tables


@helper
def _precedes(tables: Tables, count: int, pair: int, row: int) -> bool:
    """Against a row of the heap: the higher count, the shorter piece, then the smaller string."""
    if count != tables.heap[index(row), 0]:
        return bool(count > tables.heap[index(row), 0])
    pairs, one, other = tables.pairs, index(pair), index(tables.heap[index(row), 1])
    difference, step = wide(pairs[one, CHARACTERS] - pairs[other, CHARACTERS]), 0
    while difference == 0 and step < pairs[one, CHARACTERS]:
        difference = wide(tables.points[index(pairs[one, SPELLED_AT] + step)])
        difference -= tables.points[index(pairs[other, SPELLED_AT] + step)]
        step += 1
    return bool(difference < 0 if difference else pairs[one, LEFT] < pairs[other, LEFT])


@helper
def take_best(tables: Tables) -> int:
    """The best pair, or NO_PAIR. Most pairs are too rare to be reached, and stay off the heap."""
    counts, heap, state, best = tables.counts, tables.heap, tables.state, NO_PAIR
    while True:
        at = state[HEIGHT]
        if state[OFFERED] < state[PAIRS]:
            pair = state[OFFERED]
            state[OFFERED] += 1
            if counts[index(pair)] < state[FLOOR]:
                continue
            count, state[HEIGHT] = counts[index(pair)], at + 1
        elif at == 0:
            if state[FLOOR] == 0:
                return NO_PAIR
            state[FLOOR], state[OFFERED] = state[FLOOR] // 3, 1
            continue
        else:
            pair = heap[0, 1]
            count = counts[index(pair)]
            if count == heap[0, 0] or count < state[FLOOR]:
                best = pair if count == heap[0, 0] else NO_PAIR
                count, pair, state[HEIGHT] = heap[at - 1, 0], heap[at - 1, 1], at - 1
            at = 0  # The hole at the top sinks to the bottom, and the pair rises from there.
            while 2 * at + 1 < state[HEIGHT]:
                child, last = 2 * at + 1, min(2 * at + 2, state[HEIGHT] - 1)
                if last > child and _precedes(tables, heap[last, 0], heap[last, 1], child):
                    child = last
                heap[at, 0], heap[at, 1], at = heap[child, 0], heap[child, 1], child
        while at > 0 and _precedes(tables, count, pair, (at - 1) >> 1):
            above = (at - 1) >> 1
            heap[at, 0], heap[at, 1], at = heap[above, 0], heap[above, 1], above
        heap[at, 0], heap[at, 1] = count, pair
        if best != NO_PAIR:
            return best
