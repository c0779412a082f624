"""Dividing counts by a hash of the word, so that they need not be in memory all at once.

A *partition* holds the words whose hash selects it. A word falls into the same partition of every
tally, so a sum of tallies can be made one partition at a time.
"""

import pickle
from collections.abc import Iterator
from contextlib import ExitStack
from itertools import pairwise

import numpy as np

from ..files import temporary_file
from ..kernels.arrays import Ints, Packed, offsets_of
from ..kernels.hashing import fingerprint
from ..kernels.jit import kernel
from .tally import Tally, add_up

_SPILL_PARTITIONS = 256
_PRIME = 1_000_000_007  # The remainder by a prime depends on all bits of a hash.


def split_into_partitions(tally: Tally, partition_count: int) -> list[Tally]:
    """The partitions of a tally. The first has its `left_out_bytes`, so they add up to it again."""
    partition_of_word = np.empty(len(tally), np.int64)
    _assign_partitions(tally.words, partition_count, partition_of_word)
    by_partition = np.argsort(partition_of_word)
    sizes = np.bincount(partition_of_word, minlength=partition_count)

    partitions = []
    for start, stop in pairwise(offsets_of(sizes)):
        partitions.append(tally.subset(by_partition[start:stop]))
    partitions[0].left_out_bytes = tally.left_out_bytes
    return partitions


@kernel
def _assign_partitions(words: Packed, partition_count: int, partition_of_word: Ints) -> None:
    for word in range(len(partition_of_word)):
        start = words.offsets[word]
        length = words.offsets[word + 1] - start
        word_hash = fingerprint(words.data, start, length)
        partition_of_word[word] = word_hash % _PRIME % partition_count


class Spill:
    """Tallies that wait in a temporary file, to be read back as the partitions of their sum.

    The file is deleted when `stack` is closed.
    """

    def __init__(self, stack: ExitStack) -> None:
        self._file = stack.enter_context(temporary_file())
        # Per partition: where its pickles begin in the file, one for each tally that was added.
        self._positions: list[list[int]] = [[] for _ in range(_SPILL_PARTITIONS)]

    def add(self, tally: Tally) -> None:
        """Append a tally to the file. This must not be called once reading has begun."""
        partitions = split_into_partitions(tally, _SPILL_PARTITIONS)
        for positions, partition in zip(self._positions, partitions, strict=True):
            positions.append(self._file.tell())
            pickle.dump(partition, self._file)

    def partitions(self) -> Iterator[Tally]:
        """Each partition in turn, added up over all the tallies."""
        for positions in self._positions:
            yield add_up(self._read_at(position) for position in positions)

    def _read_at(self, position: int) -> Tally:
        self._file.seek(position)
        partition: Tally = pickle.load(self._file)
        return partition
