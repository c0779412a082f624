"""The corpus as a trie of its distinct words.

Forward probabilities and best paths depend only on the text to their left, so that work is done
once for words that begin alike. The trie is flat: the words are sorted, and each word *owns* a
*node* for every character after the prefix that it has in common with the word before it.

- The *depth* of a node is the length of the prefix that ends there.
- The *alphabet* lists the characters of the corpus, and a *symbol* is an index into it.
- A *shard* is a run of words that uses no node of an earlier word. It is one task for a thread.
"""

import math
from typing import NamedTuple

import numpy as np

from ..errors import too_many_words
from ..kernels.arrays import Bytes, Flags, Floats, Ids, Ints, Packed
from ..kernels.intrinsics import prefetch
from ..kernels.jit import helper, kernel
from ..kernels.strings import code_point_at, sorted_order

_NODES_PER_SHARD = 1 << 14  # A shard ends with the word that takes it to this size.
_WORDS_AHEAD = 8  # A word is prefetched so many words before its turn.
_MAX_NODES = (1 << 31) - 1  # Nodes are numbered in 32 bits.
_MIN_WEIGHTED_COUNT = 2.0**-20


class Words(NamedTuple):
    """The trie, and how often each of its words occurs."""

    symbols: Ids  # Per node: its character, as an index into `alphabet`.
    parents: Ids  # Per node: the node of the character before it, or -1.
    offsets: Ints  # Word `w` owns the nodes from `offsets[w]` to `offsets[w + 1]`.
    shared: Ids  # Per word: how many characters it takes over from the word before.
    counts: Floats  # Per word: how often it occurs, times its weight.
    raw_counts: Floats  # Per word: how often it occurs. Without weights it is the array `counts`.
    shards: Ints  # The first word of each shard, and then the number of words.
    alphabet: Ids  # Code points, rising.
    depth: int  # The length of the longest word.

    @property
    def is_weighted(self) -> bool:
        return self.raw_counts is not self.counts

    def without_weights(self) -> "Words":
        return self._replace(counts=self.raw_counts)


@helper
def _is_continuation(byte: int) -> bool:
    """Whether this byte of UTF-8 is a second or later byte of its character."""
    return (byte & 0xC0) == 0x80


@helper
def _skip_common_prefix(
    data: Bytes, start: int, stop: int, previous_start: int, previous_stop: int
) -> tuple[int, int]:
    """Compare a word with the previous word. Both are given as ranges of `data`.

    Returns the position of the word's first character that differs, and how many characters come
    before that one.
    """
    at = start
    previous_at = previous_start
    characters = 0
    while at < stop and previous_at < previous_stop and data[at] == data[previous_at]:
        if not _is_continuation(data[at]):
            characters += 1
        at += 1
        previous_at += 1

    if at < stop and _is_continuation(data[at]):  # The two words differ inside a character.
        characters -= 1
        while _is_continuation(data[at]):
            at -= 1
    return at, characters


@kernel
def _fill_trie(strings: Packed, order: Ints, words: Words, path: Ids) -> int:
    """Fill the arrays of `words`, with code points for symbols, and return the number of shards.

    `order` sorts the strings. `path` is a buffer for the nodes of the current word.
    """
    data, offsets = strings
    node = 0
    shard_count = 0
    next_shard_node = 0
    previous_start, previous_stop = 0, 0
    for word in range(len(order)):
        prefetch(offsets, order[min(word + 2 * _WORDS_AHEAD, len(order) - 1)])
        prefetch(data, offsets[order[min(word + _WORDS_AHEAD, len(order) - 1)]])
        start, stop = offsets[order[word]], offsets[order[word] + 1]
        if node >= next_shard_node:
            words.shards[shard_count] = word
            shard_count += 1
            next_shard_node = node + _NODES_PER_SHARD
            previous_stop = previous_start  # The first word of a shard takes over nothing.

        at, depth = _skip_common_prefix(data, start, stop, previous_start, previous_stop)
        words.shared[word] = depth
        while at < stop:
            point, size = code_point_at(data, at)
            at += size
            words.symbols[node] = point
            words.parents[node] = path[depth - 1] if depth > 0 else -1
            path[depth] = node
            depth += 1
            node += 1
        words.offsets[word + 1] = node
        previous_start, previous_stop = start, stop
    words.shards[shard_count] = len(order)
    return shard_count


def _scale_to_counts(weights: Floats, counts: Ints) -> Floats:
    """The weights, scaled to the same sum as the counts, since only their ratios matter.

    They are rounded to float32, so that the order in which they were added up leaves no trace.
    """
    shares = weights / weights.max()
    scaled = shares * (math.fsum(counts) / math.fsum(shares))
    rounded = np.maximum(scaled, _MIN_WEIGHTED_COUNT).astype(np.float32)
    return np.asarray(rounded, np.float64)


def _number_characters(points: Ids) -> tuple[Ids, Ids]:
    """The alphabet of some code points, and the symbol of each of those code points."""
    is_present = np.zeros(points.max(initial=0) + 1, np.bool_)
    is_present[points] = True
    alphabet = np.flatnonzero(is_present).astype(np.int32)
    symbol_of_point = np.cumsum(is_present, dtype=np.int32) - 1
    return alphabet, symbol_of_point[points]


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
    byte_count = int(strings.offsets[-1])
    if byte_count > _MAX_NODES:
        raise too_many_words(byte_count, "bytes", _MAX_NODES)

    order = sorted_order(strings)
    raw_counts = counts[order].astype(np.float64)
    weighted_counts = raw_counts
    if weights is not None:
        weighted_counts = _scale_to_counts(weights, counts)[order]
        if np.allclose(weighted_counts, raw_counts, rtol=1e-6, atol=0):
            weighted_counts = raw_counts  # Equal weights are the same as none.

    # At worst each byte becomes a node. The pages that stay untouched cost no memory.
    words = Words(
        symbols=np.empty(byte_count, np.int32),
        parents=np.empty(byte_count, np.int32),
        offsets=np.zeros(len(order) + 1, np.int64),
        shared=np.empty(len(order), np.int32),
        counts=weighted_counts,
        raw_counts=raw_counts,
        shards=np.empty(byte_count // _NODES_PER_SHARD + 2, np.int64),
        alphabet=np.empty(0, np.int32),
        depth=0,
    )
    shard_count = _fill_trie(strings, order, words, np.empty(byte_count, np.int32))

    node_count = words.offsets[-1]
    alphabet, symbols = _number_characters(words.symbols[:node_count])
    word_lengths = np.diff(words.offsets) + words.shared
    return words._replace(
        symbols=symbols,
        parents=words.parents[:node_count],
        shards=words.shards[: shard_count + 1],
        alphabet=alphabet,
        depth=int(word_lengths.max(initial=0)),
    )


@kernel
def _add_to_parents(parents: Ids, counts: Floats) -> None:
    # A node comes after its parent, so going backwards finds each node's count complete.
    for node in range(len(parents) - 1, -1, -1):
        if parents[node] >= 0:
            counts[parents[node]] += counts[node]


def node_counts(words: Words) -> Floats:
    """Per node: the count of the words that pass through it."""
    counts = np.zeros(len(words.symbols))
    last_nodes = words.offsets[1:] - 1
    counts[last_nodes] = words.counts
    _add_to_parents(words.parents, counts)
    return counts


def character_counts(words: Words) -> Floats:
    """Per character of the alphabet: its count in the corpus."""
    counts = np.zeros(len(words.alphabet))
    np.add.at(counts, words.symbols, node_counts(words))
    return counts


def covered_characters(words: Words, coverage: float, counts: Floats | None = None) -> Flags:
    """Flags for the fewest characters that make up the share `coverage` of the corpus.

    `counts` has the count of each character, if the words are only a sample of the corpus.
    """
    covered = np.ones(len(words.alphabet), np.bool_)
    if coverage < 1:
        if counts is None:
            counts = character_counts(words)
        by_falling_count = np.argsort(-counts, kind="stable")
        running_totals = np.cumsum(counts[by_falling_count])
        needed = np.searchsorted(running_totals, coverage * counts.sum()) + 1
        covered[by_falling_count[needed:]] = False
    return covered
