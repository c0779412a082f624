"""The `tokenizers` recipe: the algorithm of `UnigramTrainer`, with the corrected prune loss."""

import numpy as np

from ..conventions import UNKNOWN_PENALTY
from ..kernels.arrays import Floats, Ints
from .em import expected_counts
from .engine import Job, Recipe, Vocabulary
from .lattice import UnigramModel, keep, spell
from .loss import Loss, candidates, prune_loss
from .seeds import stock_seeds
from .viterbi import best_splits, viterbi_counts

_SEED_SIZE = 1_000_000
_LEAST_COUNT = 0.5


def digamma(x: Floats) -> Floats:
    """By psi(x) = psi(x + 1) - 1/x, then the asymptotic series. For x >= 0.5 the error is 1e-11."""
    steps = sum(1 / (x + step) for step in range(8))
    x = x + 8
    y = 1 / (x * x)
    series = y * (1 / 12 - y * (1 / 120 - y * (1 / 252 - y / 240)))
    return np.asarray(np.log(x) - 0.5 / x - series - steps)


class Stock(Recipe):
    """The stock trainer's steps, quirks included.

    Its list of pieces also holds an unknown piece, and its M step can drop a character. A dropped
    character stays in our lattice, and stands there for that unknown piece.
    """

    def __init__(self, job: Job, loss: Loss = prune_loss) -> None:
        super().__init__(job)
        self.loss = loss
        self.dropped = ~job.covered
        self.goal = job.vocab_size * 11 // 10

    def seed(self) -> UnigramModel:
        job = self.job
        limit = max((job.seed_size or _SEED_SIZE) - job.characters, 1)
        return stock_seeds(job, limit)

    def fit(self, model: UnigramModel) -> UnigramModel:
        job, characters = self.job, self.job.characters
        for _ in range(job.n_sub_iterations):
            counts = expected_counts(job.words, model, job.workers)
            self.dropped |= counts[:characters] < _LEAST_COUNT
            counts[:characters][self.dropped] = 0.0
            frequent = counts >= _LEAST_COUNT
            total = np.array(max(counts[frequent].sum(), _LEAST_COUNT))
            scores = digamma(np.maximum(counts, _LEAST_COUNT)) - digamma(total)
            longer = characters + np.flatnonzero(frequent[characters:])
            model = self._keep(model._replace(scores=scores), longer)
        return model

    def excess(self, model: UnigramModel) -> int:
        # Characters are never pruned, so with too many of them stock would loop for ever.
        return min(self._size(model) - self.goal, len(model.scores) - self.job.characters)

    def prune(self, model: UnigramModel) -> UnigramModel:
        job, size = self.job, self._size(model)
        frequency = viterbi_counts(job.words, model, job.workers)
        used = job.characters + np.flatnonzero(frequency[job.characters :])
        splits = best_splits(job.words, model, used, job.workers)
        pieces = candidates(frequency, used, splits, size)
        unknown = np.flatnonzero(self.dropped)
        is_unknown = np.isin(splits.parts[splits.parts >= 0], unknown)
        pieces.alternative_frequency[is_unknown] = frequency[unknown].sum()
        ranked = used[np.argsort(-self.loss(pieces), kind="stable")]
        surplus = size - max(self.goal, int(size * job.shrinking_factor))
        return self._keep(model, ranked[: max(len(model.scores) - job.characters - surplus, 0)])

    def finish(self, model: UnigramModel) -> Vocabulary:
        job = self.job
        scores = model.scores.copy()
        restored = np.flatnonzero(self.dropped & job.covered)
        scores[restored] += UNKNOWN_PENALTY + 0.0001 * np.arange(len(restored))
        # The stock trainer cuts to size by the order of its list, not by score.
        kept = np.flatnonzero(np.concatenate([job.covered, np.ones(len(scores) - job.characters)]))
        kept = kept[: job.covered.sum() + job.room]
        pieces = spell(job.words, model.lattice.nodes[kept], model.lattice.lengths[kept])
        # Few enough digits that the JSON parser of `tokenizers` reads them back exactly.
        return list(zip(pieces, scores[kept].round(10).tolist(), strict=True))

    def _size(self, model: UnigramModel) -> int:
        return 1 + len(model.scores) - int(self.dropped.sum())

    def _keep(self, model: UnigramModel, longer: Ints) -> UnigramModel:
        model = keep(model, self.job.characters, longer)
        unknown = np.flatnonzero(self.dropped)
        model.scores[unknown] = 0.0
        model.scores[unknown] = model.scores.min() - UNKNOWN_PENALTY
        return model
