"""The prune loss: the likelihood that the corpus loses when a piece goes."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from ..kernels.arrays import Floats, Ids, Ints
from .viterbi import Splits


class Candidates(NamedTuple):
    """The pieces that may be pruned. A piece's alternatives are its second-best segmentation."""

    frequency: Floats  # Per piece: its count on the best paths.
    alternatives: Ids  # Per piece: how many alternatives it has.
    owner: Ints  # Per alternative: the piece that it belongs to.
    alternative_frequency: Floats  # Per alternative.
    total: float  # The count of all pieces on the best paths.
    vocabulary_size: int  # What the stock trainer puts in the place of `alternatives`.


Loss = Callable[[Candidates], Floats]


def prune_loss(pieces: Candidates) -> Floats:
    """f/total * (log(f/total) - sum_j log((f_j + f) / (total + f*(k-1)))), for each piece.

    A piece that is used 10 times in 1,000, with two alternatives that are used 5 and 20 times:

    >>> f, k, owner, f_j = map(np.array, ([10.0], [2], [0, 0], [5.0, 20.0]))
    >>> prune_loss(Candidates(f, k, owner, f_j, total=1000.0, vocabulary_size=500)).round(4)
    array([0.0312])
    """
    f, total, owner = pieces.frequency, pieces.total, pieces.owner
    k = pieces.alternatives  # The stock trainer has the size of the vocabulary here.
    new_total = total + f * (k - 1)
    replaced = np.log((pieces.alternative_frequency + f[owner]) / new_total[owner])
    return f / total * (np.log(f / total) - np.bincount(owner, replaced, len(f)))


def candidates(frequency: Floats, pieces: Ints, splits: Splits, size: int) -> Candidates:
    return Candidates(
        frequency=frequency[pieces],
        alternatives=splits.sizes,
        owner=np.repeat(np.arange(len(pieces)), splits.sizes),
        alternative_frequency=frequency[splits.parts[splits.parts >= 0]],
        total=float(frequency.sum()),
        vocabulary_size=size,
    )
