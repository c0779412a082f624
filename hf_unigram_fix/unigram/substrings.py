"""Counting substrings length by length, without a suffix array.

Each substring is a range of rows in the table of `node_table.py`. The ranges stay nested, so after
the counting the same table tells which seed ends at which node. That gives the seeds' lattice.
"""

from collections.abc import Iterator

import numpy as np

from ..garbage import return_freed_memory
from ..kernels.arrays import Flags, Floats, Ids, offsets_of
from ..kernels.intrinsics import index
from ..kernels.jit import kernel
from ..kernels.workers import Workers, slices
from .lattice import Lattice
from .node_table import (
    Substrings,
    allocate_buckets,
    allocate_substrings,
    build_node_table,
    extend_left,
)
from .words import Words

_ROWS_PER_TASK = 1 << 16


def concatenate_substrings(groups: list[Substrings]) -> Substrings:
    """The substrings of all `groups`, in order."""
    if not groups:
        return allocate_substrings(0)
    arrays_by_field = zip(*groups, strict=True)
    return Substrings._make(np.concatenate(arrays) for arrays in arrays_by_field)


@kernel
def _link_seeds(node_of_row: Ids, seeds: Substrings, shortest_first: Ids, lattice: Lattice) -> None:
    """Fill in `lattice`. Each seed takes the place of its longest suffix at all of its nodes."""
    for piece in shortest_first:
        node = node_of_row[seeds.starts[piece]]
        lattice.nodes[piece] = node
        lattice.shorter[piece] = lattice.longest[node]
        for row in range(seeds.starts[piece], seeds.stops[piece]):
            lattice.longest[index(node_of_row[index(row)])] = piece


class SubstringCounter:
    """Counts the `characters` at once, and longer substrings on request.

    A longer substring has only `covered` characters, and is within its last node's length limit.
    """

    def __init__(
        self, words: Words, covered: Flags, workers: Workers, length_limits: Ids | None
    ) -> None:
        self._words = words
        self._covered = covered
        self._workers = workers
        self._length_limits = length_limits
        self._table = build_node_table(words)
        self.characters = self._count_characters()

    def count_pairs(self, min_count: float) -> Substrings:
        """The substrings of two characters that occur `min_count` times or more."""
        return self.extend(self.characters.where(self._covered), min_count)

    def extend(self, shorter: Substrings, min_count: float) -> Substrings:
        """The substrings, counted `min_count` times or more, that extend `shorter` to the left."""
        min_counts = np.where(self._covered, min_count, np.inf)
        return self._extend_in_threads(shorter, min_counts)

    def end_nodes(self, substrings: Substrings) -> Ids:
        """Per substring: one node where it ends."""
        return self._table.nodes.take(substrings.starts)

    def build_lattice(self, longer: Substrings) -> Lattice:
        """The lattice of the characters and then `longer`. Nothing can be counted after this."""
        node_of_row = self._table.nodes
        del self._table  # Its other columns would add to the peak of the memory.
        return_freed_memory()

        seeds = concatenate_substrings([self.characters, longer])
        lattice = Lattice(
            longest=np.full(len(node_of_row), -1, np.int32),
            shorter=np.empty(seeds.size, np.int32),
            lengths=seeds.lengths,
            nodes=np.empty(seeds.size, np.int32),
        )
        shortest_first = np.argsort(seeds.lengths, kind="stable").astype(np.int32)
        _link_seeds(node_of_row, seeds, shortest_first, lattice)
        return lattice

    def _count_characters(self) -> Substrings:
        """The substrings of one character, in the order of the alphabet."""
        empty_string = allocate_substrings(1)
        empty_string.starts[0] = 0
        empty_string.stops[0] = len(self._table.nodes)
        empty_string.lengths[0] = 0
        characters = self._extend_in_threads(empty_string, np.zeros(len(self._covered)))
        symbols = self._words.symbols[self.end_nodes(characters)]
        return characters.where(np.argsort(symbols))

    def _within_length_limits(self, substrings: Substrings) -> Substrings:
        if self._length_limits is None:
            return substrings
        limits = self._length_limits.take(self.end_nodes(substrings))
        return substrings.where(substrings.lengths <= limits)

    def _extend_in_threads(self, shorter: Substrings, min_counts: Floats) -> Substrings:
        """Run `extend_left` on slices of `shorter`. Their ranges of the table do not overlap."""
        longer_by_start: dict[int, Substrings] = {}

        def extend_slices(tasks: Iterator[tuple[int, int]]) -> None:
            buckets = allocate_buckets(len(min_counts))
            for start, stop in tasks:
                task = Substrings._make(field[start:stop] for field in shorter)
                longer = extend_left(self._words, self._table, task, min_counts, buckets)
                longer_by_start[start] = self._within_length_limits(longer)

        row_offsets = offsets_of(shorter.stops - shorter.starts)
        self._workers.in_each_thread(extend_slices, slices(row_offsets, _ROWS_PER_TASK))
        return concatenate_substrings([longer_by_start[start] for start in sorted(longer_by_start)])
