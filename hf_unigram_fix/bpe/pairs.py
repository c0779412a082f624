"""Merging pairs of adjacent symbols in a corpus, and keeping their counts up to date.

A symbol keeps the place of its first character, and that place knows the pair that begins there.
Each new pair has the new symbol on one side, so it is found by its other symbol, with no hashing.
"""

import numpy as np

from ..kernels.arrays import Ints, grown
from ..kernels.intrinsics import index, prefetch, wide
from ..kernels.jit import helper, kernel
from .ranking import take_best
from .tables import (
    AT_END,
    AT_START,
    BLOCKED,
    CHARACTERS,
    CHOSEN,
    HEIGHT,
    LEFT,
    LENGTH,
    NO_PAIR,
    PAIR,
    PAIRS,
    REACH,
    RIGHT,
    SIZE,
    SPELLED_AT,
    START,
    SYMBOL,
    SYMBOLS,
    Doubts,
    Tables,
    Text,
    hash_of,
    list_places,
    new_tables,
)

_AHEAD = 8  # A place is fetched from memory this early.
_WORK = 1 << 21  # The kernel returns after this many places, so that Python can notice Ctrl-C.


@helper
def _merge(tables: Tables, pair: int) -> int:
    """Put a new symbol at each place of `pair`; return how many rows of `fresh` that made."""
    _, cells, weights, pairs, counts, places, fresh, recent, _, _, _, state = tables
    symbol, first_new, made = state[SYMBOLS], state[PAIRS], 0
    length, stop = wide(pairs[pair, CHARACTERS]), pairs[pair, START] + pairs[pair, SIZE]
    for number in range(pairs[pair, START], stop):
        ahead, place = places[index(min(number + _AHEAD, stop - 1))], wide(places[index(number)])
        prefetch(cells, ahead)
        prefetch(weights, ahead)
        if cells[index(place), PAIR] != pair:
            continue
        weight, before = weights[index(place)], place - cells[index(place - 1), LENGTH]
        second, after = index(place + cells[index(place), LENGTH]), place + length
        counts[index(cells[index(before), PAIR])] -= weight
        counts[index(cells[second, PAIR])] -= weight
        cells[second, PAIR], cells[index(place), SYMBOL] = NO_PAIR, symbol
        cells[index(place), LENGTH] = cells[index(after - 1), LENGTH] = length
        for side in range(2):
            start, beside = place if side else before, index(after if side else before)
            neighbour, both, new = cells[beside, SYMBOL], length + cells[beside, LENGTH], NO_PAIR
            if neighbour != BLOCKED and both <= cells[index(start + both - 1), REACH]:
                new = wide(recent[index(neighbour), side])
                if new < first_new:
                    new = recent[index(neighbour), side] = state[PAIRS]
                    row, state[PAIRS] = index(new), new + 1
                    pairs[row, side], pairs[row, 1 - side] = neighbour, symbol
                    pairs[row, SPELLED_AT], pairs[row, CHARACTERS] = start, both
                    pairs[row, SIZE] = counts[row] = 0
                counts[index(new)] += weight
                pairs[index(new), SIZE] += 1
                fresh[index(made), 0], fresh[index(made), 1] = new, start
                made += 1
            cells[index(start), PAIR] = new
    state[SYMBOLS] += 1
    return made


@kernel
def _merge_best(tables: Tables, merges: Ints) -> int:
    """Fill `merges` with rows of (left, right, uses), and return how many there are.

    It begins with the chosen pair, if there is one, and stops at a doubted pair, which it chooses.
    """
    points, pairs, state = tables.points, tables.pairs, tables.state
    done = work = 0
    while (
        done < len(merges) and work < _WORK and state[PAIRS] + 2 * len(tables.recent) <= len(pairs)
    ):
        approved = state[CHOSEN] != NO_PAIR
        pair = state[CHOSEN] = state[CHOSEN] if approved else take_best(tables)
        if pair == NO_PAIR:
            break
        start = wide(pairs[pair, SPELLED_AT])
        stop = start + pairs[pair, CHARACTERS]
        slot = hash_of(points, start, stop, len(tables.seen) - 1)
        edge = tables.edges[points[start]] & AT_START | tables.edges[points[stop - 1]] & AT_END
        if not approved and (edge != 0 or tables.seen[slot]):
            break
        merges[done, 0], merges[done, 1] = pairs[pair, LEFT], pairs[pair, RIGHT]
        merges[done, 2], first_new = tables.counts[pair], state[PAIRS]
        list_places(tables, first_new, _merge(tables, pair))
        tables.seen[slot], tables.counts[pair], state[CHOSEN] = True, -1, NO_PAIR
        done, work = done + 1, work + pairs[pair, SIZE]
    return done


class PairCounts:
    def __init__(self, text: Text, symbols: int, doubts: Doubts) -> None:
        """`text` has symbols below `symbols`. The new ones count on from there."""
        self._tables = new_tables(text, symbols, doubts)

    def merge_best(self, most: int) -> list[list[int]]:
        """Up to `most` merges, each as (left, right, uses). It may stop at a `doubted` pair."""
        old, merges = self._tables, np.empty((most, 3), np.int64)
        if old.state[SYMBOLS] + most > len(old.recent):
            self._tables = old = old._replace(
                recent=np.zeros((2 * (old.state[SYMBOLS] + most), 2), np.int32)
            )
        if (needed := old.state[PAIRS] + 2 * len(old.recent)) > len(old.pairs):
            self._tables = old._replace(
                pairs=grown(old.pairs, old.state[PAIRS], 4 * needed),
                counts=grown(old.counts, old.state[PAIRS], 4 * needed),
                heap=grown(old.heap, old.state[HEIGHT], 4 * needed),
            )
        return list(merges[: _merge_best(self._tables, merges)].tolist())

    @property
    def doubted(self) -> tuple[int, int] | None:
        """The symbols of the pair that is merged next, unless the caller will `refuse` it."""
        pair = self._tables.state[CHOSEN]
        left, right = self._tables.pairs[pair, :START].tolist()
        return None if pair == NO_PAIR else (left, right)

    def refuse(self) -> None:
        self._tables.counts[self._tables.state[CHOSEN]] = -1
        self._tables.state[CHOSEN] = NO_PAIR
