"""Keeping the most frequent words, exactly, even when all words would not fit in memory.

The *limits* are the options `min_count` and `max_words`. They can only be applied to a word's final
count. A partition (`partitions.py`) holds every occurrence of its words, so partitions can be added
up and cut down one at a time, and the result does not depend on the order of the texts.
"""

from collections.abc import Iterable
from contextlib import ExitStack
from dataclasses import dataclass

import numpy as np

from .options import Counting
from .partitions import Spill
from .tally import Tally, add_up


@dataclass(frozen=True)
class Limits:
    """The two options of `Counting` that leave words out. It is false if they leave none out."""

    min_count: int = Counting.min_count
    max_words: int | None = Counting.max_words

    def __bool__(self) -> bool:
        return self.min_count > 1 or self.max_words is not None

    def apply(self, tally: Tally) -> Tally:
        """The words within the limits. The others are added to `left_out_bytes`.

        `min_count` goes by how often a word was seen, and `max_words` by `Tally.ranking`.
        """
        kept = np.flatnonzero(tally.counts >= self.min_count)
        if self.max_words is not None and len(kept) > self.max_words:
            ranking = tally.ranking()
            is_frequent = tally.counts[ranking] >= self.min_count
            kept = ranking[is_frequent][: self.max_words]
        if len(kept) == len(tally):
            return tally
        limited = tally.subset(kept)
        limited.left_out_bytes = tally.left_out_bytes + tally.text_bytes - limited.text_bytes
        return limited

    def apply_to_sum(self, tallies: Iterable[Tally]) -> Tally:
        """Add up the tallies and apply the limits. With limits, one is in memory at a time."""
        if not self:
            return add_up(tallies)
        with ExitStack() as stack:
            spill = Spill(stack)
            for tally in tallies:
                spill.add(tally)
            return self.apply_to_partitions(spill.partitions())

    def apply_to_partitions(self, partitions: Iterable[Tally]) -> Tally:
        """As `apply_to_sum`, for tallies that have no word in common.

        A word that misses the limits within some partitions misses them in the whole too. So the
        survivors are cut down whenever they are more than twice `max_words`.
        """
        survivors: list[Tally] = []
        for partition in partitions:
            survivors.append(self.apply(partition))
            surviving_words = sum(map(len, survivors))
            if self.max_words is not None and surviving_words > 2 * self.max_words:
                survivors = [self.apply(add_up(survivors))]
        return self.apply(add_up(survivors))
