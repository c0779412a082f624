"""Keeping the most frequent words, exactly, when all of them would not fit in memory.

Words are dealt into shares by a hash. A share holds every occurrence of its words, so shares can
be added up and cut down one at a time, and the result does not depend on the order of the texts.
"""

import pickle
import tempfile
from collections.abc import Iterable, Iterator
from contextlib import ExitStack
from dataclasses import dataclass
from itertools import pairwise

import numpy as np

from ..kernels.arrays import Ints, Packed, offsets_of
from ..kernels.hashing import fingerprint
from ..kernels.jit import kernel
from .options import Counting
from .tally import Tally, add_up

_SHARES = 256


@kernel
def _deal(words: Packed, shares: int, owners: Ints) -> None:
    for word in range(len(owners)):
        start = words.offsets[word]
        key = fingerprint(words.data, start, words.offsets[word + 1] - start)
        owners[word] = key % 1_000_000_007 % shares


def deal(counts: Tally, shares: int) -> list[Tally]:
    owners = np.empty(len(counts), np.int64)
    _deal(counts.words, shares, owners)
    order, offsets = np.argsort(owners), offsets_of(np.bincount(owners, minlength=shares))
    dealt = [counts.subset(order[start:stop]) for start, stop in pairwise(offsets)]
    dealt[0].left_out_bytes = counts.left_out_bytes
    return dealt


@dataclass(frozen=True)
class Limits:
    """The two options of `Counting` that leave words out. It is false if they leave none out."""

    min_count: int = Counting.min_count
    max_words: int | None = Counting.max_words

    def __bool__(self) -> bool:
        return self.min_count > 1 or self.max_words is not None

    def apply(self, counts: Tally) -> Tally:
        kept = np.flatnonzero(counts.counts >= self.min_count)
        if self.max_words is not None and len(kept) > self.max_words:
            ranked = counts.ranking()
            kept = ranked[counts.counts[ranked] >= self.min_count][: self.max_words]
        if len(kept) == len(counts):
            return counts
        fewer = counts.subset(kept)
        fewer.left_out_bytes = counts.left_out_bytes + counts.text_bytes - fewer.text_bytes
        return fewer

    def apply_to_sum(self, parts: Iterable[Tally]) -> Tally:
        """With limits, only one of `parts` is in memory at a time."""
        if not self:
            return add_up(parts)
        with ExitStack() as stack:
            spill = Spill(stack)
            for part in parts:
                spill.add(part)
            return self.apply_to_shares(spill.shares())

    def apply_to_shares(self, shares: Iterable[Tally]) -> Tally:
        parts: list[Tally] = []
        for share in shares:
            parts.append(self.apply(share))
            if self.max_words is not None and sum(map(len, parts)) > 2 * self.max_words:
                parts = [self.apply(add_up(parts))]
        return self.apply(add_up(parts))


class Spill:
    """Counts that wait in a temporary file, dealt into shares."""

    def __init__(self, stack: ExitStack) -> None:
        self._file = stack.enter_context(tempfile.TemporaryFile())  # noqa: SIM115
        self._places: list[list[int]] = [[] for _ in range(_SHARES)]

    def add(self, counts: Tally) -> None:
        for places, share in zip(self._places, deal(counts, _SHARES), strict=True):
            places.append(self._file.tell())
            pickle.dump(share, self._file)

    def shares(self) -> Iterator[Tally]:
        return (add_up(map(self._read, places)) for places in self._places)

    def _read(self, place: int) -> Tally:
        self._file.seek(place)
        share: Tally = pickle.load(self._file)
        return share
