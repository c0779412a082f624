"""The `tokenizers` recipe: the algorithm of `UnigramTrainer`, with the corrected prune loss.

That class of `tokenizers` is called the *stock* trainer here.
"""

import numpy as np

from ..conventions import UNKNOWN_PENALTY
from ..kernels.arrays import Floats, Ints
from .em import expected_counts
from .engine import Job, Recipe, Vocabulary
from .lattice import UnigramModel, submodel
from .loss import Loss, gather_candidates, prune_loss
from .pruning import used_longer_pieces
from .seeds import stock_seeds
from .viterbi import Splits, map_splits, viterbi_counts

_DEFAULT_SEED_SIZE = 1_000_000
_MIN_COUNT = 0.5  # The M step drops a piece that is expected less often.
_RESTORED_SCORE_STEP = 0.0001  # Each restored character scores this much above the one before.
_SCORE_DIGITS = 10  # So few that the JSON parser of `tokenizers` reads the scores back exactly.
_DIGAMMA_SHIFT = 8  # The series is precise enough for an argument above this.


def digamma(x: Floats) -> Floats:
    """The digamma function psi, with an error of 1e-11 for x >= 0.5.

    The recurrence psi(x) = psi(x + 1) - 1/x makes the argument large enough for the asymptotic
    series.
    """
    recurrence_terms = sum(1 / (x + step) for step in range(_DIGAMMA_SHIFT))
    x = x + _DIGAMMA_SHIFT
    y = 1 / (x * x)
    series = y * (1 / 12 - y * (1 / 120 - y * (1 / 252 - y / 240)))
    return np.asarray(np.log(x) - 0.5 / x - series - recurrence_terms)


class Stock(Recipe):
    """The stock trainer's steps, quirks included.

    The stock trainer's list of pieces also holds an unknown piece, and its M step can drop a
    character. A dropped character stays in our lattice, and stands there for that unknown piece.
    """

    def __init__(self, job: Job, loss: Loss = prune_loss) -> None:
        super().__init__(job)
        self.loss = loss
        self.is_dropped = ~job.covered  # Per character.
        self.goal = job.vocab_size * 11 // 10  # Pruning stops a tenth above the size asked for.

    def seed(self) -> UnigramModel:
        job = self.job
        seed_size = job.seed_size or _DEFAULT_SEED_SIZE
        return stock_seeds(job, limit=max(seed_size - job.alphabet_size, 1))

    def fit(self, model: UnigramModel) -> UnigramModel:
        for _ in range(self.job.n_sub_iterations):
            model = self._em_step(model)
        return model

    def excess(self, model: UnigramModel) -> int:
        # Characters are never pruned. With too many of them, the stock trainer would never stop.
        longer_count = len(model.scores) - self.job.alphabet_size
        return min(self._stock_size(model) - self.goal, longer_count)

    def prune(self, model: UnigramModel) -> UnigramModel:
        job = self.job
        frequency = viterbi_counts(job.words, model, job.workers)
        used = used_longer_pieces(frequency, job)
        losses = self._losses(model, frequency, used)
        by_falling_loss = used[np.argsort(-losses, kind="stable")]

        size = self._stock_size(model)
        new_size = max(self.goal, int(size * job.shrinking_factor))
        longer_count = len(model.scores) - job.alphabet_size
        kept_count = max(longer_count - (size - new_size), 0)
        return self._keep_longer(model, by_falling_loss[:kept_count])

    def finish(self, model: UnigramModel) -> Vocabulary:
        job = self.job
        # The covered characters that EM dropped come back, at about the score of the worst piece.
        scores = model.scores.copy()
        restored = np.flatnonzero(self.is_dropped & job.covered)
        scores[restored] += UNKNOWN_PENALTY + _RESTORED_SCORE_STEP * np.arange(len(restored))

        # The stock trainer cuts to size by the order of its list, not by score.
        characters = np.flatnonzero(job.covered)
        longer_pieces = np.arange(job.alphabet_size, len(scores))
        kept = np.concatenate([characters, longer_pieces[: job.room]])
        return self._to_vocabulary(model.lattice, scores.round(_SCORE_DIGITS), kept)

    def _stock_size(self, model: UnigramModel) -> int:
        """The length of the stock trainer's list: one unknown piece, and no dropped character."""
        return 1 + len(model.scores) - int(self.is_dropped.sum())

    def _em_step(self, model: UnigramModel) -> UnigramModel:
        """One step of Bayesian EM, which has digamma in the place of log and drops rare pieces."""
        job = self.job
        counts = expected_counts(job.words, model, job.workers)
        self.is_dropped |= counts[: job.alphabet_size] < _MIN_COUNT
        counts[np.flatnonzero(self.is_dropped)] = 0.0

        is_frequent = counts >= _MIN_COUNT
        total = np.array(max(counts[is_frequent].sum(), _MIN_COUNT))
        scores = digamma(np.maximum(counts, _MIN_COUNT)) - digamma(total)
        longer_pieces = job.alphabet_size + np.flatnonzero(is_frequent[job.alphabet_size :])
        return self._keep_longer(model._replace(scores=scores), longer_pieces)

    def _losses(self, model: UnigramModel, frequency: Floats, pieces: Ints) -> Floats:
        """The prune loss of each of `pieces`."""
        total = float(frequency.sum())
        size = self._stock_size(model)
        dropped = np.flatnonzero(self.is_dropped)

        def losses_of(some_pieces: Ints, splits: Splits) -> Floats:
            candidates = gather_candidates(frequency, some_pieces, splits, total, size)
            # As an alternative, a dropped character is the unknown piece, with the uses of all.
            is_unknown = np.isin(splits.parts, dropped)
            candidates.alternative_frequency[is_unknown] = frequency[dropped].sum()
            return self.loss(candidates)

        return map_splits(losses_of, self.job.words, model, pieces, self.job.workers)

    def _keep_longer(self, model: UnigramModel, longer_pieces: Ints) -> UnigramModel:
        """Keep these longer pieces, and give each dropped character the unknown piece's score."""
        model = submodel(model, self.job.alphabet_size, longer_pieces)
        dropped = np.flatnonzero(self.is_dropped)
        model.scores[dropped] = 0.0  # Their old scores must not count as the lowest.
        model.scores[dropped] = model.scores.min() - UNKNOWN_PENALTY
        return model
