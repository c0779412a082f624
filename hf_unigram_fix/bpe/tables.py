"""The arrays on which BPE is trained, and how they start out."""

from collections.abc import Collection
from typing import NamedTuple

import numpy as np

from ..kernels.arrays import SLACK, Bytes, Flags, Ids, Ints, Packed, code_points, offsets_of
from ..kernels.counter import StringCounter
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
    lengths: Ids  # Where a symbol begins: its length in characters. Any other place has 0.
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


def _cells(text: Text) -> Ids:
    cells = np.zeros((len(text.points) + 2, 4), np.int32)
    cells[[0, -1]] = BLOCKED, NO_PAIR, 1, 0
    for column, values in ((SYMBOL, text.symbols), (LENGTH, text.lengths), (REACH, text.reach)):
        cells[1:-1, column] = values
    long = np.flatnonzero(text.lengths > 1)
    cells[long + text.lengths[long], LENGTH] = text.lengths[long]
    return cells


def _first_pairs(text: Text) -> tuple[Ids, Ints, Ints]:
    """The rows and the counts of the pairs in `text`, and `pair << 32 | place`, sorted."""
    starts = np.flatnonzero(text.lengths)
    symbols, lengths = text.symbols[starts], text.lengths[starts]
    both = lengths[:-1] + lengths[1:]
    valid = np.minimum(symbols[:-1], symbols[1:]) != BLOCKED
    valid = np.flatnonzero(valid & (both <= text.reach[starts[:-1] + both - 1]))
    keys = np.zeros((len(valid) + SLACK // 8, 2), np.int32)
    keys[: len(valid), 0], keys[: len(valid), 1] = symbols[valid], symbols[valid + 1]
    table, numbers, starts = StringCounter(), np.empty(len(valid), np.int64), starts[valid]
    strings = Packed(keys.view(np.uint8).ravel(), np.arange(0, 8 * len(valid) + 1, 8))
    table.add(strings, text.weights[starts], numbers)
    places, pairs = np.sort(numbers + 1 << 32 | starts + 1), np.zeros((len(table) + 1, 6), np.int32)
    sizes, (distinct, counts) = np.bincount(numbers), table.contents()
    pairs[1:, :START] = distinct.data[: 8 * len(table)].view(np.int32).reshape(-1, 2)
    pairs[1:, START], pairs[1:, SIZE] = offsets_of(sizes)[:-1], sizes
    pairs[1:, SPELLED_AT] = at = places[pairs[1:, START]].astype(np.int32)
    pairs[1:, CHARACTERS] = text.lengths[at - 1] + text.lengths[at - 1 + text.lengths[at - 1]]
    return pairs, np.append(-1, counts), places


def new_tables(text: Text, symbols: int, doubts: Doubts) -> Tables:
    """The tables before any merge. `PairCounts` makes room in those that grow."""
    size, cells, (pairs, counts, listed) = len(text.points), _cells(text), _first_pairs(text)
    # A merge takes one symbol away and adds two places. Untouched pages cost no memory.
    places, fresh = np.empty(3 * size, np.int32), np.empty((size + 1, 2), np.int32)
    places[: len(listed)] = listed
    cells[places[: len(listed)], PAIR] = listed >> 32
    seen, edges = np.zeros(1 << 22, np.bool_), np.zeros(0x110000, np.uint8)
    _mark(code_points("".join(doubts.pieces)), offsets_of(list(map(len, doubts.pieces))), seen)
    edges[code_points(doubts.starts)] |= AT_START
    edges[code_points(doubts.ends)] |= AT_END
    state = np.array([len(pairs), len(listed), symbols, 0, 1, max(counts.max(), 0), NO_PAIR])
    points, weights = np.pad(text.points, 1), np.pad(text.weights, 1)
    recent, heap = np.zeros((0, 2), np.int32), np.zeros((0, 2), np.int64)
    return Tables(
        points, cells, weights, pairs, counts, places, fresh, recent, heap, seen, edges, state
    )
