"""Changing the size of a trained vocabulary. Its scores stay as they are, so a word whose pieces
all stay is cut as before."""

import numpy as np

from ..conventions import UNKNOWN_PENALTY
from ..kernels.arrays import Flags, Ints
from .em import expected_counts
from .engine import Job, Recipe, Vocabulary
from .lattice import UnigramModel, build_lattice, keep, spell
from .margins import removal_losses
from .recipes import Likelihood, best_first, next_size, reliability
from .scores import on_grid, producible
from .seeds import frequent_seeds
from .viterbi import viterbi_counts

_SEEDS_PER_PIECE = 20
_MOST_OLD_SEEDS = 100_000  # Extra seeds, since the best ones tend to be old pieces already.


def _model_of(job: Job, pieces: Vocabulary, lowest: float) -> tuple[UnigramModel, Ints]:
    lattice, indices = build_lattice(job.words, [piece for piece, _ in pieces])
    scores = np.array([*(score for _, score in pieces), lowest - UNKNOWN_PENALTY])
    return UnigramModel(lattice, scores[indices]), indices


class Shrink(Likelihood):
    """Finds the `job.room` longer pieces, at most, that the corpus can least do without."""

    token_cost = 0.0

    def __init__(self, job: Job, old: Vocabulary) -> None:
        super().__init__(job)
        self.old = old

    def seed(self) -> UnigramModel:
        return _model_of(self.job, self.old, min(score for _, score in self.old))[0]

    def fit(self, model: UnigramModel) -> UnigramModel:
        return model

    def prune(self, model: UnigramModel) -> UnigramModel:
        longer = len(model.scores) - self.job.characters
        return self._prune_in_context(model, next_size(longer, self.job))

    def finish(self, model: UnigramModel) -> Vocabulary:
        job, lattice = self.job, model.lattice
        used = job.characters + np.flatnonzero(
            viterbi_counts(job.words, model, job.workers)[job.characters :]
        )
        pieces = spell(job.words, lattice.nodes[used], lattice.lengths[used])
        return list(zip(pieces, model.scores[used].tolist(), strict=True))


class Grow(Recipe):
    """Finds the `job.room` new pieces, characters among them, that raise the best paths most."""

    def __init__(self, job: Job, old: Vocabulary) -> None:
        super().__init__(job)
        self.old = old
        scores = np.array([score for _, score in old])
        self.lowest, self.highest = float(scores.min()), float(scores.max())
        # New scores go on the scale of the old: 0 for log probabilities, or minus the cost that
        # the compression recipe puts on every token.
        self.scale = min(float(np.logaddexp.reduce(scores)), 0.0)
        self.new: Flags = np.empty(0, np.bool_)  # Per piece: whether it is still a candidate.

    def seed(self) -> UnigramModel:
        job, known = self.job, dict(self.old)
        limit = _SEEDS_PER_PIECE * job.room + min(len(known), _MOST_OLD_SEEDS)
        needed = job.room + min(len(known), limit // 2)
        lattice, _ = frequent_seeds(job, limit, needed)
        seeds = spell(job.words, lattice.nodes, lattice.lengths)
        start = (self.lowest + self.highest) / 2
        known |= dict.fromkeys(map(chr, job.words.alphabet[~job.covered]), 0.0)  # No candidates.
        new = [(piece, start) for piece in seeds if piece not in known]
        model, indices = _model_of(job, self.old + new, self.lowest)
        self.new = indices >= len(self.old)
        return model

    def fit(self, model: UnigramModel) -> UnigramModel:
        for _ in range(self.job.n_sub_iterations):
            counts = expected_counts(self.job.words, model, self.job.workers) + 1e-9
            fitted = np.clip(np.log(counts / counts.sum()) + self.scale, self.lowest, self.highest)
            model = model._replace(scores=np.where(self.new, fitted, model.scores))
        return model

    def excess(self, model: UnigramModel) -> int:
        return int(self.new.sum()) - self.job.room

    def prune(self, model: UnigramModel) -> UnigramModel:
        job, unknown = self.job, self.lowest - UNKNOWN_PENALTY
        frequency, losses = removal_losses(job.words, model, job.workers)
        characters = slice(job.characters)
        losses[characters] = (frequency * (model.scores - unknown))[characters]
        worth = losses * reliability(frequency, model.lattice.lengths)
        candidates = np.flatnonzero(self.new)
        ranked = candidates[
            best_first(worth[candidates], model.scores[candidates], len(candidates))
        ]
        size = min(next_size(len(ranked), job), np.count_nonzero(frequency[candidates]))
        dropped = ranked[max(size, job.room) :]
        # A dropped character stays in the lattice, as an unknown one.
        model.scores[dropped], self.new[dropped] = unknown, False
        longer = np.setdiff1d(np.arange(job.characters, len(worth)), dropped)
        self.new = np.concatenate([self.new[characters], self.new[longer]])
        return keep(model, job.characters, longer)

    def finish(self, model: UnigramModel) -> Vocabulary:
        job, new = self.job, np.flatnonzero(self.new)
        model.scores[new] = np.clip(on_grid(model.scores[new]), self.lowest, self.highest)
        scores = producible(job.words, model, new[new >= job.characters], job.workers)
        pieces = spell(job.words, model.lattice.nodes[new], model.lattice.lengths[new])
        return list(zip(pieces, scores[new].tolist(), strict=True))
