"""Dividing counts by a hash of the word, so that they need not be in memory all at once.

A *partition* holds the words whose hash selects it. A word falls into the same partition of every
tally, so a sum of tallies can be made one partition at a time.
"""

import pickle
from collections.abc import Iterator
from contextlib import ExitStack
from itertools import chain, islice, pairwise

import numpy as np

from ..files import temporary_file
from ..kernels.arrays import Bytes, Packed, offsets_of
from ..kernels.hashing import fingerprint
from ..kernels.jit import kernel
from .tally import Tally, add_up

_SPILL_PARTITIONS = 256
# A partition that takes more of the file than this is divided again, up to the deepest level.
MOST_PARTITION_BYTES = 256 << 20
_DEEPEST_LEVEL = 2
_PRIME = 1_000_000_007  # The remainder by a prime depends on all bits of a hash.


def split_into_partitions(tally: Tally, partition_count: int, level: int = 0) -> list[Tally]:
    """Up to 256 partitions of a tally. The first has its losses, so they add up to it again.

    With the next `level`, a partition is divided further.
    """
    partition_of_word = np.empty(len(tally), np.uint8)
    _assign_partitions(tally.words, partition_count, partition_count**level, partition_of_word)
    by_partition = np.argsort(partition_of_word, kind="stable")
    sizes = np.bincount(partition_of_word, minlength=partition_count)

    partitions = []
    for start, stop in pairwise(offsets_of(sizes)):
        partitions.append(tally.subset(by_partition[start:stop]))
    partitions[0] = partitions[0].with_losses_of(tally)
    return partitions


@kernel
def _assign_partitions(
    words: Packed, partition_count: int, divisor: int, partition_of_word: Bytes
) -> None:
    for word in range(len(partition_of_word)):
        start = words.offsets[word]
        length = words.offsets[word + 1] - start
        word_hash = fingerprint(words.data, start, length)
        partition_of_word[word] = word_hash % _PRIME // divisor % partition_count


class Spill:
    """Tallies that wait in a temporary file, to be read back as the partitions of their sum.

    The file is deleted when `stack` is closed.
    """

    def __init__(self, stack: ExitStack, level: int = 0) -> None:
        self._file = stack.enter_context(temporary_file())
        self._level = level
        self._sizes = [0] * _SPILL_PARTITIONS  # Per partition: the bytes of its pickles.
        # Per partition: where its pickles begin in the file, one for each tally that was added.
        self._positions: list[list[int]] = [[] for _ in range(_SPILL_PARTITIONS)]

    def add(self, tally: Tally) -> None:
        """Append a tally to the file. This must not be called once reading has begun."""
        partitions = split_into_partitions(tally, _SPILL_PARTITIONS, self._level)
        for number, partition in enumerate(partitions):
            position = self._file.tell()
            pickle.dump(partition, self._file)
            self._positions[number].append(position)
            self._sizes[number] += self._file.tell() - position

    def partitions(self) -> Iterator[Tally]:
        """Each partition in turn, added up over all the tallies."""
        for positions, size in zip(self._positions, self._sizes, strict=True):
            parts = (self._read_at(position) for position in positions)
            if size <= MOST_PARTITION_BYTES or self._level == _DEEPEST_LEVEL:
                yield add_up(parts)
            else:
                yield from self._divided_further(
                    parts, group_size=len(positions) * MOST_PARTITION_BYTES // size + 1
                )

    def _divided_further(self, parts: Iterator[Tally], group_size: int) -> Iterator[Tally]:
        """The smaller partitions of one, of whose parts `group_size` fit into memory at once."""
        with ExitStack() as stack:
            inner = Spill(stack, self._level + 1)
            for first in parts:
                inner.add(add_up(chain([first], islice(parts, group_size - 1))))
            yield from inner.partitions()

    def _read_at(self, position: int) -> Tally:
        self._file.seek(position)
        partition: Tally = pickle.load(self._file)
        return partition
