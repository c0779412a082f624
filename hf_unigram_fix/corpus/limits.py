"""Leaving words out, with an exact result, even when all words would not fit in memory.

The *limits* are the options `min_count` and `max_words`, and the budget for a sample. They can only
be applied to a word's final count. A partition (`partitions.py`) holds every occurrence of its
words, so partitions can be added up and cut down one at a time, and the result does not depend on
the order of the texts.
"""

from collections.abc import Iterable
from contextlib import ExitStack
from dataclasses import dataclass

import numpy as np

from .options import Counting
from .partitions import Spill
from .sampling import draw_sample
from .tally import Tally, add_up, side_by_side


@dataclass(frozen=True)
class Limits:
    """The options of `Counting` that leave words out. It is false if they can leave none out."""

    min_count: int = Counting.min_count
    max_words: int | None = Counting.max_words
    sample_bytes: int | None = None  # It is never set together with the other two.

    @classmethod
    def of(cls, counting: Counting) -> "Limits":
        """The limits that hold while words are added up.

        The first two hold for whole words, and a sample is drawn from words that are cut at the
        piece rules. So with either of the two, the sample is left to `gather.within_budget`.
        """
        limits = cls(counting.min_count, counting.max_words)
        return limits or cls(sample_bytes=counting.sample_bytes)

    def __bool__(self) -> bool:
        return self.need_whole_words or self.sample_bytes is not None

    @property
    def need_whole_words(self) -> bool:
        return self.min_count > 1 or self.max_words is not None

    def may_leave_out(self, word_bytes: int) -> bool:
        """Whether some of so many bytes of distinct words may not be needed in memory."""
        if self.sample_bytes is not None:
            return word_bytes > self.sample_bytes
        return self.need_whole_words

    def apply(self, tally: Tally) -> Tally:
        """The words within the limits. The tally records what it has lost.

        `min_count` goes by how often a word was seen, and `max_words` by `Tally.ranking`.
        """
        if self.sample_bytes is not None:
            return draw_sample(tally, self.sample_bytes)
        kept = np.flatnonzero(tally.counts >= self.min_count)
        if self.max_words is not None and len(kept) > self.max_words:
            ranking = tally.ranking()
            is_frequent = tally.counts[ranking] >= self.min_count
            kept = ranking[is_frequent][: self.max_words]
        if len(kept) == len(tally):
            return tally
        limited = tally.subset(kept).with_losses_of(tally)
        limited.left_out_bytes += tally.text_bytes - limited.text_bytes
        return limited

    def apply_to_sum(self, tallies: Iterable[Tally]) -> Tally:
        """Add up the tallies and apply the limits. What may not be needed waits on the disk."""
        if not self:
            return add_up(tallies)
        with ExitStack() as stack:
            spill = None
            waiting = []
            word_bytes = 0
            for tally in tallies:
                waiting.append(tally)
                word_bytes += tally.word_bytes
                if self.may_leave_out(word_bytes):
                    spill = spill or Spill(stack)
                    while waiting:
                        spill.add(waiting.pop(0))
            if spill is None:
                return add_up(waiting)
            return self.apply_to_partitions(spill.partitions())

    def apply_to_partitions(self, partitions: Iterable[Tally]) -> Tally:
        """As `apply_to_sum`, for tallies that have no word in common.

        A word that misses the limits within some partitions misses them in the whole too. So the
        survivors are cut down whenever they are far too many.
        """
        survivors: list[Tally] = []
        for partition in partitions:
            if self.sample_bytes is not None and survivors:
                threshold = survivors[0].omitted.threshold
                survivors.append(draw_sample(partition, self.sample_bytes, threshold))
            else:
                survivors.append(self.apply(partition))
            if self._are_far_too_many(survivors):
                survivors = [self.apply(side_by_side(survivors))]
        return self.apply(side_by_side(survivors))

    def _are_far_too_many(self, survivors: list[Tally]) -> bool:
        if self.sample_bytes is not None:
            return sum(tally.word_bytes for tally in survivors) > 2 * self.sample_bytes
        return self.max_words is not None and sum(map(len, survivors)) > 2 * self.max_words
