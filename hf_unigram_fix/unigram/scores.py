"""The scores that go into a file: exact in every reader, and such that each piece can be used."""

import numpy as np

from ..kernels.arrays import Floats, Ints
from ..kernels.workers import Workers
from .lattice import UnigramModel
from .viterbi import map_splits
from .words import Words

# Multiples of this survive JSON unchanged, and their sums are exact in float64 and, down to
# -16384, in float32. So ties fall the same way after a reload, and in SentencePiece.
GRID = 2.0**-10


def round_to_grid(scores: Floats) -> Floats:
    """Round to multiples of GRID.

    >>> round_to_grid(np.array([-0.1, -2.0])).tolist()
    [-0.099609375, -2.0]
    """
    return np.round(scores / GRID) * GRID


def raise_above_splits(words: Words, model: UnigramModel, pieces: Ints, workers: Workers) -> Floats:
    """The model's scores, with those of `pieces` raised until each beats every way to cut it.

    An encoder would never produce a piece that loses to its own parts. Raising one piece can make
    a longer piece lose, so this takes several rounds.
    """
    scores = model.scores.copy()
    while True:
        model = model._replace(scores=scores)
        of_splits = map_splits(lambda _, splits: splits.scores, words, model, pieces, workers)
        is_losing = scores[pieces] <= of_splits
        if not is_losing.any():
            return scores
        scores[pieces[is_losing]] = round_to_grid(of_splits[is_losing]) + GRID
