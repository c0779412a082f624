"""Sums over all words of the corpus, with the same result on any number of threads.

A floating-point sum depends on the order of its terms, and so on which thread took which shard.
So the sums are kept in fixed point: a kernel multiplies each term by a *scale*, which is a power
of two, and adds it up as an integer.
"""

from collections.abc import Callable, Iterator
from itertools import pairwise

import numpy as np

from ..kernels.arrays import Floats, Ints
from ..kernels.workers import Workers
from .words import Words

# `shard_pass(shard_start, shard_stop, scale, sums)` adds the terms of a range of words to `sums`.
ShardPass = Callable[[int, int, float, Ints], None]

_SUM_BITS = 61  # The largest possible sum takes this many bits, which leaves an int64 some slack.


def sum_over_shards(
    words: Words,
    workers: Workers,
    make_pass: Callable[[], ShardPass],
    *,
    sum_count: int,
    max_per_character: float = 1.0,
) -> Floats:
    """Run a pass over every shard of `words`, and return the `sum_count` sums that it adds up.

    `make_pass` is called once in each thread, so that each thread has buffers of its own.
    `max_per_character` bounds what one character of the corpus can add to one sum.
    """
    max_sum = max(float(words.counts.sum()) * words.depth * max_per_character, 1.0)
    whole_bits = int(np.ceil(np.log2(max_sum)))
    scale = 2.0 ** (_SUM_BITS - whole_bits)

    def sum_in_one_thread(shards: Iterator[tuple[int, int]]) -> Ints:
        shard_pass = make_pass()
        sums = np.zeros(sum_count, np.int64)
        for shard_start, shard_stop in shards:
            shard_pass(shard_start, shard_stop, scale, sums)
        return sums

    all_shards = list(pairwise(words.shards.tolist()))
    sums_per_thread = workers.in_each_thread(sum_in_one_thread, all_shards)
    return np.asarray(np.sum(sums_per_thread, axis=0) / scale)
