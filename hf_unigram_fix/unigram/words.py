"""The corpus as a trie of its distinct words.

Forward probabilities and best paths depend only on the text to their left, so words that begin
alike share that work. The trie is flat: the words are sorted, and each one stores a node for every
character after the prefix that it shares with the word before it.
"""

import math
from collections.abc import Callable, Iterator
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from ..errors import too_many_words
from ..kernels.arrays import Flags, Floats, Ids, Ints, Packed
from ..kernels.jit import kernel
from ..kernels.strings import code_point_at, sorted_order
from ..kernels.workers import Workers

_BLOCK = 1 << 14  # Nodes in one task for a thread.
_LEAST_WEIGHT = 2.0**-20
_MAX_NODES = (1 << 31) - 1


class Words(NamedTuple):
    symbols: Ids  # Per node: its character, as an index into `alphabet`.
    parents: Ids  # Per node: the node of the character before it, or -1.
    offsets: Ints  # Word `w` owns the nodes from `offsets[w]` to `offsets[w + 1]`.
    shared: Ids  # Per word: how many characters it takes over from the word before.
    counts: Floats  # Per word: how often it occurs, times its weight.
    seen: Floats  # Per word: how often it occurs. Without weights it is the array `counts`.
    blocks: Ints  # The words that start a block. They share nothing, so blocks are independent.
    alphabet: Ids  # Code points, rising.
    depth: int  # The length of the longest word.


@kernel
def _fill(strings: Packed, order: Ints, words: Words, path: Ids) -> int:
    """Fill the arrays of `words`, with code points for symbols; return the number of blocks."""
    data, offsets = strings
    node = blocks = before = before_stop = 0
    block_start = -_BLOCK
    for word in range(len(order)):
        at, stop = offsets[order[word]], offsets[order[word] + 1]
        if node - block_start >= _BLOCK:
            words.blocks[blocks] = word
            blocks += 1
            block_start, before_stop = node, before
        start, depth = at, 0
        while at < stop and before < before_stop and data[at] == data[before]:
            depth += (data[at] & 0xC0) != 0x80
            at += 1
            before += 1
        if at < stop and (data[at] & 0xC0) == 0x80:  # The two words differ inside a character.
            depth -= 1
            while (data[at] & 0xC0) == 0x80:
                at -= 1
        words.shared[word] = depth
        while at < stop:
            point, length = code_point_at(data, at)
            at += length
            words.symbols[node] = point
            words.parents[node] = path[depth - 1] if depth else -1
            path[depth] = node
            depth += 1
            node += 1
        words.offsets[word + 1] = node
        before, before_stop = start, stop
    words.blocks[blocks] = len(order)
    return blocks


def _scaled(weights: Floats, counts: Ints) -> Floats:
    """Only the ratios of weights count, so they get the sum of the counts. They are rounded, so
    that the order in which they were added up leaves no trace."""
    shares = weights / weights.max()
    scaled = shares * (math.fsum(counts) / math.fsum(shares))
    return np.asarray(np.maximum(scaled, _LEAST_WEIGHT).astype(np.float32), np.float64)


def build_words(strings: Packed, counts: Ints, weights: Floats | None = None) -> Words:
    """The trie of distinct, non-empty UTF-8 `strings`. Their order does not matter.

    "cat" takes "ca" over from "car", so the two words have four nodes:

    >>> from ..kernels.arrays import pack_strings
    >>> words = build_words(pack_strings(["cat", "car"]), np.array([5, 1]))
    >>> "".join(map(chr, words.alphabet[words.symbols])), words.parents.tolist()
    ('cart', [-1, 0, 1, 1])
    >>> node_counts(words).tolist()
    [6.0, 6.0, 1.0, 5.0]
    """
    size = int(strings.offsets[-1])
    if size > _MAX_NODES:
        raise too_many_words(size, "bytes", _MAX_NODES)
    order = sorted_order(strings)
    seen = counts[order].astype(np.float64)
    weighted = seen if weights is None else _scaled(weights, counts)[order]
    # Sized for the worst case; the pages that stay untouched cost no memory.
    words = Words(
        symbols=np.empty(size, np.int32),
        parents=np.empty(size, np.int32),
        offsets=np.zeros(len(order) + 1, np.int64),
        shared=np.empty(len(order), np.int32),
        counts=seen if np.allclose(weighted, seen, rtol=1e-6, atol=0) else weighted,
        seen=seen,
        blocks=np.empty(size // _BLOCK + 2, np.int64),
        alphabet=np.empty(0, np.int32),
        depth=0,
    )
    blocks = _fill(strings, order, words, np.empty(size, np.int32))
    points = words.symbols[: words.offsets[-1]]
    present = np.zeros(points.max(initial=0) + 1, np.bool_)
    present[points] = True
    return words._replace(
        symbols=(np.cumsum(present, dtype=np.int32) - 1)[points],
        parents=words.parents[: len(points)],
        blocks=words.blocks[: blocks + 1],
        alphabet=np.flatnonzero(present).astype(np.int32),
        depth=int(word_lengths(words).max(initial=0)),
    )


def word_lengths(words: Words) -> Ints:
    return np.asarray(np.diff(words.offsets) + words.shared)


@kernel
def _add_to_parents(parents: Ids, values: Floats) -> None:
    for node in range(len(parents) - 1, -1, -1):
        if parents[node] >= 0:
            values[parents[node]] += values[node]


def node_counts(words: Words) -> Floats:
    """Per node: the count of the words that pass through it."""
    counts = np.zeros(len(words.symbols))
    counts[words.offsets[1:] - 1] = words.counts
    _add_to_parents(words.parents, counts)
    return counts


def character_counts(words: Words) -> Floats:
    counts = np.zeros(len(words.alphabet))
    np.add.at(counts, words.symbols, node_counts(words))
    return counts


def covered_characters(words: Words, coverage: float) -> Flags:
    """The fewest characters that make up the share `coverage` of the corpus."""
    covered = np.ones(len(words.alphabet), np.bool_)
    if coverage < 1:
        counts = character_counts(words)
        order = np.argsort(-counts, kind="stable")
        needed = np.searchsorted(np.cumsum(counts[order]), coverage * counts.sum()) + 1
        covered[order[needed:]] = False
    return covered


BlockPass = Callable[[int, int, float, Ints], None]


def sum_over_blocks(
    words: Words, workers: Workers, size: int, prepare: Callable[[], BlockPass], most: float = 1.0
) -> Floats:
    """Add up `size` sums over all words, with the same result on any number of threads.

    `prepare` makes one thread's buffers and returns `run(first, last, unit, sums)`, which adds
    multiples of `1 / unit` for a range of words: integer sums do not depend on their order.
    `most` bounds what one character of the corpus can add to one sum.
    """
    bound = max(float(words.counts.sum()) * words.depth * most, 1.0)
    unit = 2.0 ** (61 - int(np.ceil(np.log2(bound))))

    def work(blocks: Iterator[tuple[int, int]]) -> Ints:
        run, sums = prepare(), np.zeros(size, np.int64)
        for first, last in blocks:
            run(first, last, unit, sums)
        return sums

    shares = workers.share(work, list(pairwise(words.blocks.tolist())))
    return np.asarray(np.sum(shares, axis=0) / unit)
