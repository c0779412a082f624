"""The merge stage of BPE: the lowest rank first, and the leftmost among equals.

With ranks from scores that is SentencePiece; with the places in a merge list it is `tokenizers`.
"""

from collections.abc import Mapping
from typing import NamedTuple

import numpy as np

from ..kernels.arrays import Bytes, Ids, Ints
from ..kernels.hashing import low_bytes
from ..kernels.intrinsics import index, load8, wide
from ..kernels.jit import helper
from ..kernels.lookup import Trie, build_map, longest_match, look_up
from ..kernels.strings import character_length

LOW = (1 << 32) - 1


class MergeTable(NamedTuple):
    """A symbol is a piece's id, or a higher one for a character that occurs only inside pieces."""

    user_defined: Trie
    characters: Ints  # A map from the UTF-8 of a character, as an integer, to its symbol.
    pairs: Ints  # A map from `left << 32 | right` to `rank << 32 | merged`.


def character_map(symbols: Mapping[str, int]) -> Ints:
    """The map from the bytes of a character to its symbol."""
    keys = [int.from_bytes(character.encode(), "little") for character in symbols]
    return build_map(np.array(keys, np.int64), np.array(list(symbols.values()), np.int64))


def pair_map(left: Ints, right: Ints, merged: Ints, ranks: Ints) -> Ints:
    return build_map(left << 32 | right, ranks << 32 | merged)


class Work(NamedTuple):
    """A text as a linked list of symbols. A symbol keeps the place of its first character."""

    symbols: Ids  # -1 for a character that no piece has.
    lengths: Ids  # In bytes.
    before: Ids
    after: Ids
    offers: Ints  # The entry in `pairs` of this symbol and the next, or -1.
    heap: Ints  # Of `rank << 32 | place`. An entry is stale if the offer there has another rank.
    history: Ints  # The heap entries that were merged, in order.


def new_work(size: int) -> Work:
    """Room for a text of `size` bytes. Pages that stay untouched cost nothing."""
    symbols, lengths, before, after = np.empty((4, size + 1), np.int32)
    offers, history = np.empty((2, size + 1), np.int64)
    return Work(symbols, lengths, before, after, offers, np.empty(3 * size + 1, np.int64), history)


@helper
def start_symbols(rules: MergeTable, data: Bytes, start: int, stop: int, work: Work) -> int:
    """Cut a text into user-defined pieces and characters; return how many."""
    count = 0
    while start < stop:
        symbol, length = longest_match(rules.user_defined, data, start, stop)
        if length == 0:
            length = min(character_length(data[start]), stop - start)
            symbol = look_up(rules.characters, low_bytes(load8(data, start), length))
        work.symbols[count], work.lengths[count] = symbol, length
        work.before[count], work.after[count] = count - 1, count + 1
        count, start = count + 1, start + length
    return count


@helper
def _offer(pairs: Ints, work: Work, place: int, count: int, height: int) -> int:
    right, offer = work.after[index(place)], -1
    if right < count and (work.symbols[index(place)] | work.symbols[index(right)]) >= 0:
        offer = look_up(pairs, wide(work.symbols[index(place)]) << 32 | work.symbols[index(right)])
    work.offers[index(place)] = offer
    if offer < 0:
        return height
    entry, at = offer & ~LOW | place, height
    while at > 0 and work.heap[index((at - 1) >> 1)] > entry:
        work.heap[index(at)] = work.heap[index((at - 1) >> 1)]
        at = (at - 1) >> 1
    work.heap[index(at)] = entry
    return height + 1


@helper
def merge_all(pairs: Ints, work: Work, count: int) -> int:
    """Merge `count` symbols until no pair is left; return the number of merges."""
    heap, height, merges = work.heap, 0, 0
    for place in range(count):
        height = _offer(pairs, work, place, count, height)
    while height:
        top, height, at = heap[0], height - 1, 0
        while 2 * at + 1 < height:
            child = 2 * at + 1
            child += child + 1 < height and heap[index(child + 1)] < heap[index(child)]
            if heap[index(child)] >= heap[index(height)]:
                break
            heap[index(at)], at = heap[index(child)], child
        heap[index(at)] = heap[index(height)]

        place = top & LOW
        if work.offers[place] >> 32 != top >> 32:
            continue
        right = work.after[place]
        work.symbols[place] = work.offers[place] & LOW
        work.lengths[place] += work.lengths[right]
        work.after[place], work.offers[right] = work.after[right], -1
        work.before[work.after[place]] = place
        work.history[merges] = top
        merges += 1
        if place > 0:
            height = _offer(pairs, work, wide(work.before[place]), count, height)
        height = _offer(pairs, work, place, count, height)
    return merges
