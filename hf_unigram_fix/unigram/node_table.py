"""The table in which substrings are counted, and the counting sort that makes them longer.

The table has a row for each node of the trie. The nodes at which a substring ends are a range of
its rows. Sorting that range by the character to the left of the substring gives the ranges of the
substrings that are one character longer. So the ranges of all lengths stay nested.

The *follower* of a substring is what comes after it in the corpus: a symbol, `WORD_END`, or
`VARIOUS` if that is not always the same.
"""

from typing import NamedTuple

import numpy as np

from ..kernels.arrays import Flags, Floats, Ids, Ints
from ..kernels.intrinsics import index
from ..kernels.jit import helper, kernel
from .words import Words, node_counts

WORD_END = -1
VARIOUS = -2

# Rows are sorted by a *key*. It is the symbol to the left plus one, or this if there is none.
_WORD_START_KEY = 0


class Substrings(NamedTuple):
    """Some substrings of the corpus. Each array has an entry for each substring."""

    starts: Ids  # The substring ends at the nodes in the table's rows from `start` to `stop`.
    stops: Ids
    counts: Floats
    followers: Ids
    lengths: Ids

    @property
    def size(self) -> int:
        return len(self.starts)

    def where(self, chosen: Flags | Ints) -> "Substrings":
        """A copy of the substrings that are chosen by flags or by indices."""
        indices = np.flatnonzero(chosen) if chosen.dtype == np.bool_ else chosen
        return Substrings._make(field[indices] for field in self)


def allocate_substrings(size: int) -> Substrings:
    return Substrings(
        starts=np.empty(size, np.int32),
        stops=np.empty(size, np.int32),
        counts=np.empty(size),
        followers=np.empty(size, np.int32),
        lengths=np.empty(size, np.int32),
    )


class NodeTable(NamedTuple):
    """Nodes, in the order that makes each substring a range. Each array has an entry for a row."""

    nodes: Ids
    cursors: Ids  # The node to the left of the row's substring, or -1 at the start of a word.
    counts: Floats  # The count of the words that pass through the node.
    followers: Ids  # What follows the node in those words.


class Buckets(NamedTuple):
    """One thread's buffers for the counting sort. The rows with the same key form a bucket."""

    sizes: Ids  # Per key: how many rows have it. All are zero between two sorts.
    counts: Floats  # Per key: the sum of the counts of those rows.
    followers: Ids  # Per key: the follower of those rows.
    next_rows: Ids  # Per key: where in the table its next row goes.
    used_keys: Ids  # The keys that occur, in the order in which they first do.


def allocate_buckets(alphabet_size: int) -> Buckets:
    key_count = alphabet_size + 1
    return Buckets(
        sizes=np.zeros(key_count, np.int32),
        counts=np.empty(key_count),
        followers=np.empty(key_count, np.int32),
        next_rows=np.empty(key_count, np.int32),
        used_keys=np.empty(key_count, np.int32),
    )


@kernel
def _find_followers(words: Words, followers: Ids) -> None:
    for node in range(len(followers)):
        followers[node] = WORD_END
    # Inside the nodes that a word owns, each is followed by the next. A word's first node hangs
    # from a node that already has a follower, or at which a word ends.
    for word in range(len(words.shared)):
        first_node = words.offsets[word]
        branching_node = words.parents[first_node]
        if branching_node >= 0:
            followers[branching_node] = VARIOUS
        for node in range(first_node + 1, words.offsets[word + 1]):
            followers[node - 1] = words.symbols[node]


def build_node_table(words: Words) -> NodeTable:
    """The table before any sort. All its rows are the range of the empty string."""
    node_count = len(words.symbols)
    followers = np.empty(node_count, np.int32)
    _find_followers(words, followers)
    return NodeTable(
        nodes=np.arange(node_count, dtype=np.int32),
        cursors=np.arange(node_count, dtype=np.int32),
        counts=node_counts(words),
        followers=followers,
    )


@helper
def _copy_rows(
    words: Words, table: NodeTable, substrings: Substrings, copies: NodeTable, keys: Ids
) -> None:
    """Copy the rows of all `substrings` end to end, with their keys and their cursors moved left.

    The reads of the trie miss the cache. In a loop of their own, the CPU overlaps many of them.
    """
    copy = 0
    for substring in range(len(substrings.starts)):
        for row in range(index(substrings.starts[substring]), index(substrings.stops[substring])):
            cursor = table.cursors[row]
            if cursor >= 0:
                keys[index(copy)] = words.symbols[index(cursor)] + 1
                copies.cursors[index(copy)] = words.parents[index(cursor)]
            else:
                keys[index(copy)] = _WORD_START_KEY
                copies.cursors[index(copy)] = -1
            copies.nodes[index(copy)] = table.nodes[row]
            copies.counts[index(copy)] = table.counts[row]
            copies.followers[index(copy)] = table.followers[row]
            copy += 1


@helper
def _fill_buckets(copies: NodeTable, keys: Ids, start: int, stop: int, buckets: Buckets) -> int:
    """Add up the copies from `start` to `stop` by key, and return how many keys occur."""
    used_key_count = 0
    for copy in range(index(start), index(stop)):
        key = index(keys[copy])
        follower = copies.followers[copy]
        if buckets.sizes[key] == 0:
            buckets.used_keys[used_key_count] = key
            used_key_count += 1
            buckets.counts[key] = 0.0
            buckets.followers[key] = follower
        buckets.sizes[key] += 1
        buckets.counts[key] += copies.counts[copy]
        if buckets.followers[key] != follower:
            buckets.followers[key] = VARIOUS
    return used_key_count


@helper
def _put_rows_back(
    copies: NodeTable, keys: Ids, start: int, stop: int, buckets: Buckets, table: NodeTable
) -> None:
    """Write each of the copies from `start` to `stop` to the next row of its bucket."""
    for copy in range(index(start), index(stop)):
        key = index(keys[copy])
        row = index(buckets.next_rows[key])
        buckets.next_rows[key] += 1
        table.nodes[row] = copies.nodes[copy]
        table.cursors[row] = copies.cursors[copy]
        table.counts[row] = copies.counts[copy]
        table.followers[row] = copies.followers[copy]


@kernel
def _sort_ranges(
    words: Words,
    table: NodeTable,
    shorter: Substrings,
    min_counts: Floats,
    buckets: Buckets,
    copies: NodeTable,
    keys: Ids,
    longer: Substrings,
) -> int:
    """The kernel of `extend_left`. It writes to `longer`, and returns how many it wrote."""
    _copy_rows(words, table, shorter, copies, keys)

    longer_count = 0
    copy_stop = 0
    for substring in range(len(shorter.starts)):
        row = shorter.starts[substring]
        copy_start = copy_stop
        copy_stop = copy_start + shorter.stops[substring] - row
        used_key_count = _fill_buckets(copies, keys, copy_start, copy_stop, buckets)

        # The buckets divide the substring's range among them.
        for bucket in range(used_key_count):
            key = index(buckets.used_keys[bucket])
            symbol = buckets.used_keys[bucket] - 1
            buckets.next_rows[key] = row
            if key != _WORD_START_KEY and buckets.counts[key] >= min_counts[symbol]:
                longer.starts[longer_count] = row
                longer.stops[longer_count] = row + buckets.sizes[key]
                longer.counts[longer_count] = buckets.counts[key]
                longer.followers[longer_count] = buckets.followers[key]
                longer.lengths[longer_count] = shorter.lengths[substring] + 1
                longer_count += 1
            row += buckets.sizes[key]
            buckets.sizes[key] = 0

        _put_rows_back(copies, keys, copy_start, copy_stop, buckets, table)
    return longer_count


def extend_left(
    words: Words, table: NodeTable, shorter: Substrings, min_counts: Floats, buckets: Buckets
) -> Substrings:
    """Sort the ranges of `shorter`, and return the substrings that are a symbol and one of those.

    A substring that is rarer than `min_counts[symbol]` is left out. The sort moves the cursors, so
    a substring can be extended only once.
    """
    row_count = int((shorter.stops - shorter.starts).sum())
    copies = NodeTable(
        nodes=np.empty(row_count, np.int32),
        cursors=np.empty(row_count, np.int32),
        counts=np.empty(row_count),
        followers=np.empty(row_count, np.int32),
    )
    keys = np.empty(row_count, np.int32)
    longer = allocate_substrings(row_count)
    longer_count = _sort_ranges(words, table, shorter, min_counts, buckets, copies, keys, longer)
    # A view would keep the whole buffer alive.
    return Substrings._make(field[:longer_count].copy() for field in longer)
