"""The scores that go into a file."""

import numpy as np

from ..kernels.arrays import Floats, Ints
from ..kernels.workers import Workers
from .lattice import UnigramModel
from .viterbi import best_splits
from .words import Words

# Multiples of this survive JSON unchanged, and their sums are exact in float64 and, down to
# -16384, in float32. So ties fall the same way after a reload, and in SentencePiece.
GRID = 2.0**-10


def on_grid(scores: Floats) -> Floats:
    """Round to multiples of GRID.

    >>> on_grid(np.array([-0.1, -2.0])).tolist()
    [-0.099609375, -2.0]
    """
    return np.round(scores / GRID) * GRID


def producible(words: Words, model: UnigramModel, pieces: Ints, workers: Workers) -> Floats:
    """The scores, with those of `pieces` raised until each beats every way to cut it."""
    scores = model.scores.copy()
    while True:
        splits = best_splits(words, model._replace(scores=scores), pieces, workers)
        losing = scores[pieces] <= splits.scores
        if not losing.any():
            return scores
        scores[pieces[losing]] = on_grid(splits.scores[losing]) + GRID
