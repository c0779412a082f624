"""The prune loss: the likelihood that the corpus loses when a piece goes.

Every use of the piece is taken to be replaced by its *alternatives*, which are the pieces of its
second-best segmentation. The stock trainer's bug is in this formula.
"""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from ..kernels.arrays import Floats, Ids, Ints
from .viterbi import Splits


class Candidates(NamedTuple):
    """The pieces that may be pruned, and their alternatives."""

    frequency: Floats  # Per piece: its count on the best paths.
    alternatives: Ids  # Per piece: how many alternatives it has.
    owner: Ints  # Per alternative: the piece that it belongs to.
    alternative_frequency: Floats  # Per alternative: its count on the best paths.
    total: float  # The count of all pieces on the best paths.
    vocabulary_size: int  # What the stock trainer puts in the place of `alternatives`.


Loss = Callable[[Candidates], Floats]


def prune_loss(pieces: Candidates) -> Floats:
    """Per piece: the log likelihood that the corpus loses without it, divided by `total`.

    For a piece with the frequency f, whose k alternatives have the frequencies f_j, that is

        f/total * (log(f/total) - sum_j log((f_j + f) / (total + f*(k-1))))

    A piece that is used 10 times in 1,000, with two alternatives that are used 5 and 20 times:

    >>> piece = Candidates(
    ...     frequency=np.array([10.0]),
    ...     alternatives=np.array([2]),
    ...     owner=np.array([0, 0]),
    ...     alternative_frequency=np.array([5.0, 20.0]),
    ...     total=1000.0,
    ...     vocabulary_size=500,
    ... )
    >>> prune_loss(piece).round(4)
    array([0.0312])
    """
    frequency = pieces.frequency
    owner = pieces.owner
    probability = frequency / pieces.total

    # The stock trainer has the size of the vocabulary here, in the place of `alternatives`.
    new_total = pieces.total + frequency * (pieces.alternatives - 1)
    alternative_scores = np.log(
        (pieces.alternative_frequency + frequency[owner]) / new_total[owner]
    )
    replacement_score = np.bincount(owner, weights=alternative_scores, minlength=len(frequency))
    return probability * (np.log(probability) - replacement_score)


def gather_candidates(
    frequency: Floats, pieces: Ints, splits: Splits, total: float, vocabulary_size: int
) -> Candidates:
    """What a loss needs to know of `pieces`, from their `splits` and every piece's `frequency`."""
    return Candidates(
        frequency=frequency[pieces],
        alternatives=splits.part_counts,
        owner=np.repeat(np.arange(len(pieces)), splits.part_counts),
        alternative_frequency=frequency[splits.parts],
        total=total,
        vocabulary_size=vocabulary_size,
    )
