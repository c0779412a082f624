"""Encoding with BPE: merge the pair of lowest rank, the leftmost among equals, until none is left.

With ranks that come from scores, this is what SentencePiece does. With the positions in a merge
list as ranks, it is what `tokenizers` does.

The *offer* at a place is the merge that could join the symbol there with the next one. Two numbers
often travel in one integer, as `high << 32 | low`, so that one comparison orders by both.
"""

from collections.abc import Mapping
from typing import NamedTuple

import numpy as np

from ..kernels.arrays import Bytes, Ids, Ints
from ..kernels.hashing import draw, low_bytes
from ..kernels.intrinsics import index, load8, wide
from ..kernels.jit import helper
from ..kernels.lookup import build_map, look_up
from ..kernels.strings import character_length
from ..kernels.trie import Trie, longest_match

LOW_HALF = (1 << 32) - 1  # The mask that takes `low` out of `high << 32 | low`.
_NO_OFFER = -1  # As `look_up` answers for a pair that has no merge.


class MergeTable(NamedTuple):
    """A BPE model, as kernels read it.

    A symbol is a piece's id, or a higher number for a character that occurs only inside pieces.
    """

    user_defined: Trie  # The pieces that are matched whole, before any merge.
    characters: Ints  # A map from the UTF-8 of a character, as an integer, to its symbol.
    pairs: Ints  # A map from `left << 32 | right` to `rank << 32 | merged`.


def character_map(symbols: Mapping[str, int]) -> Ints:
    """The `characters` of a merge table, from the symbol of each character."""
    keys = [int.from_bytes(character.encode(), "little") for character in symbols]
    values = list(symbols.values())
    return build_map(np.array(keys, np.int64), np.array(values, np.int64))


def pair_map(left: Ints, right: Ints, merged: Ints, ranks: Ints) -> Ints:
    """The `pairs` of a merge table. Each argument has one item for each merge."""
    return build_map(left << 32 | right, ranks << 32 | merged)


class Work(NamedTuple):
    """The buffers for encoding one text, which is a linked list of symbols.

    The symbols start out at the places 0, 1, 2 and so on. A merged symbol keeps the place of its
    left part.
    """

    symbols: Ids  # Per place. It is -1 for a character that no piece has.
    lengths: Ids  # Per place: the symbol's length in bytes.
    before: Ids  # Per place: the place of the previous symbol.
    after: Ids  # Per place: the place of the next symbol.
    offers: Ints  # Per place: `rank << 32 | merged`, or -1.
    # A min-heap of `rank << 32 | place`. An entry is stale if the offer there has another rank.
    heap: Ints
    history: Ints  # The heap entries that were merged, in order.
    random_state: Ints  # What dropout draws from.


def new_work(size: int) -> Work:
    """Room for a text of `size` bytes. Pages that stay untouched cost nothing."""
    symbols, lengths, before, after = np.empty((4, size + 1), np.int32)
    offers, history = np.empty((2, size + 1), np.int64)
    heap = np.empty(3 * size + 1, np.int64)  # One offer for each symbol, and two for each merge.
    return Work(
        symbols=symbols,
        lengths=lengths,
        before=before,
        after=after,
        offers=offers,
        heap=heap,
        history=history,
        random_state=np.zeros(1, np.int64),
    )


@helper
def start_symbols(table: MergeTable, data: Bytes, start: int, stop: int, work: Work) -> int:
    """Fill `work` with a text's user-defined pieces and characters, and return their number."""
    place = 0
    while start < stop:
        symbol, length = longest_match(table.user_defined, data, start, stop)
        if length == 0:
            length = min(character_length(data[start]), stop - start)
            character = low_bytes(load8(data, start), length)
            symbol = look_up(table.characters, character)
        work.symbols[place] = symbol
        work.lengths[place] = length
        work.before[place] = place - 1
        work.after[place] = place + 1
        place += 1
        start += length
    return place


@helper
def _push(heap: Ints, size: int, entry: int) -> None:
    """Add an entry to a heap of `size` entries."""
    hole = size
    while hole > 0:
        parent = (hole - 1) >> 1
        if heap[index(parent)] <= entry:
            break
        heap[index(hole)] = heap[index(parent)]
        hole = parent
    heap[index(hole)] = entry


@helper
def _remove_top(heap: Ints, size: int) -> None:
    """Remove the lowest entry from a heap of `size` entries."""
    last = size - 1
    entry = heap[index(last)]
    hole = 0
    while 2 * hole + 1 < last:
        child = 2 * hole + 1
        if child + 1 < last and heap[index(child + 1)] < heap[index(child)]:
            child += 1
        if heap[index(child)] >= entry:
            break
        heap[index(hole)] = heap[index(child)]
        hole = child
    heap[index(hole)] = entry


@helper
def _renew_offer(pairs: Ints, work: Work, place: int, count: int, heap_size: int) -> int:
    """Look up the offer at `place` and put it on the heap, if any. Return the heap's new size."""
    offer = _NO_OFFER
    next_place = work.after[index(place)]
    if next_place < count:
        left = work.symbols[index(place)]
        right = work.symbols[index(next_place)]
        if left >= 0 and right >= 0:
            offer = look_up(pairs, wide(left) << 32 | right)
    work.offers[index(place)] = offer
    if offer < 0:
        return heap_size
    shifted_rank = offer & ~LOW_HALF
    _push(work.heap, heap_size, shifted_rank | place)
    return heap_size + 1


@helper
def merge_all(pairs: Ints, work: Work, count: int, dropout: float = 0.0) -> int:
    """Merge the `count` symbols in `work` until no pair is left. Return the number of merges.

    `dropout` is the chance that a merge is skipped when its turn has come.
    """
    heap_size = 0
    for place in range(count):
        heap_size = _renew_offer(pairs, work, place, count, heap_size)

    merge_count = 0
    while heap_size:
        entry = work.heap[0]
        _remove_top(work.heap, heap_size)
        heap_size -= 1
        rank = entry >> 32
        place = entry & LOW_HALF
        if work.offers[place] >> 32 != rank:
            continue  # The entry is stale: another merge has taken one of its symbols.
        if dropout > 0 and draw(work.random_state) < dropout:
            work.offers[place] = _NO_OFFER
            continue

        # The symbol at `place` becomes the merged one, and its right part leaves the list.
        right_place = work.after[place]
        next_place = work.after[right_place]
        work.symbols[place] = work.offers[place] & LOW_HALF
        work.lengths[place] += work.lengths[right_place]
        work.after[place] = next_place
        work.before[next_place] = place
        work.offers[right_place] = _NO_OFFER
        work.history[merge_count] = entry
        merge_count += 1

        if place > 0:
            heap_size = _renew_offer(pairs, work, wide(work.before[place]), count, heap_size)
        heap_size = _renew_offer(pairs, work, place, count, heap_size)
    return merge_count
