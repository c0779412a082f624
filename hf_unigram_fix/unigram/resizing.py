"""The recipes that change the size of a trained vocabulary.

The old pieces keep their scores, so a word whose pieces all stay is cut as before.
"""

import numpy as np

from ..conventions import UNKNOWN_PENALTY
from ..kernels.arrays import Flags, Floats, Ints
from .em import expected_counts
from .engine import Job, Recipe, Vocabulary
from .known_pieces import build_lattice
from .lattice import UnigramModel, strings_ending_at, submodel
from .margins import removal_losses
from .pruning import best_first, next_size, reliability, used_longer_pieces
from .recipes import Likelihood
from .scores import raise_above_splits, round_to_grid
from .seeds import frequent_seeds
from .viterbi import viterbi_counts
from .words import character_counts

_SEEDS_PER_PIECE = 20
_MAX_EXTRA_SEEDS = 100_000  # Each old piece adds a seed, since the best seeds tend to be old.
_TINY_COUNT = 1e-9  # It keeps the score of an unused piece finite.


def _build_model(
    job: Job, vocabulary: Vocabulary, unknown_score: float
) -> tuple[UnigramModel, Ints]:
    """The model of `vocabulary` on the job's words, and each piece's index in `vocabulary`.

    A character that is not in the vocabulary has `unknown_score`, and the index -1.
    """
    lattice, indices = build_lattice(job.words, [piece for piece, _ in vocabulary])
    scores = [score for _, score in vocabulary]
    scores.append(unknown_score)  # The index -1 finds it here.
    return UnigramModel(lattice, np.array(scores)[indices]), indices


class Shrink(Likelihood):
    """Finds the `job.room` longer pieces, at most, that the corpus can least do without."""

    token_cost = 0.0

    def __init__(self, job: Job, old: Vocabulary) -> None:
        super().__init__(job)
        self.old = old

    def seed(self) -> UnigramModel:
        lowest_score = min(score for _, score in self.old)
        model, _ = _build_model(self.job, self.old, lowest_score - UNKNOWN_PENALTY)
        return model

    def fit(self, model: UnigramModel) -> UnigramModel:
        """There is no EM, because the scores must stay as they are."""
        return model

    def prune(self, model: UnigramModel) -> UnigramModel:
        longer_count = len(model.scores) - self.job.alphabet_size
        return self._prune_in_context(model, next_size(longer_count, self.job))

    def finish(self, model: UnigramModel) -> Vocabulary:
        job = self.job
        frequency = viterbi_counts(job.words, model, job.workers)
        return self._to_vocabulary(model.lattice, model.scores, used_longer_pieces(frequency, job))


class Grow(Recipe):
    """Finds the `job.room` new pieces, characters among them, that raise the best paths most.

    The model holds the old pieces and the *candidates* for the new places. Only candidates are
    fitted and pruned, and their scores stay within the range of the old scores.

    A model without byte fallback comes with `required`. It has a flag for each character of the
    alphabet, which is set if the character must get a place.
    `lowest_score` ends the range earlier, for a model whose phrases score far below its words.
    """

    def __init__(
        self,
        job: Job,
        old: Vocabulary,
        required: Flags | None = None,
        lowest_score: float | None = None,
    ) -> None:
        super().__init__(job)
        self.required = required
        self.old = old
        old_scores = np.array([score for _, score in old])
        self.lowest_score = float(old_scores.min()) if lowest_score is None else lowest_score
        self.highest_score = float(old_scores.max())
        self.unknown_score = float(old_scores.min()) - UNKNOWN_PENALTY
        # This puts new scores on the scale of the old. It is 0 for log probabilities, or minus the
        # cost that the compression recipe puts on every token.
        self.score_offset = min(float(np.logaddexp.reduce(old_scores)), 0.0)
        self.is_candidate: Flags = np.empty(0, np.bool_)  # Per piece of the model.

    def seed(self) -> UnigramModel:
        first_score = (self.lowest_score + self.highest_score) / 2
        candidates = [(piece, first_score) for piece in self._find_candidates()]
        model, indices = _build_model(self.job, self.old + candidates, self.unknown_score)
        self.is_candidate = indices >= len(self.old)
        return model

    def fit(self, model: UnigramModel) -> UnigramModel:
        job = self.job
        for _ in range(job.n_sub_iterations):
            counts = expected_counts(job.words, model, job.workers) + _TINY_COUNT
            fitted = self._clip_to_old_range(np.log(counts / counts.sum()) + self.score_offset)
            model = model._replace(scores=np.where(self.is_candidate, fitted, model.scores))
        return model

    def excess(self, model: UnigramModel) -> int:
        return int(self.is_candidate.sum()) - self.job.room

    def prune(self, model: UnigramModel) -> UnigramModel:
        job = self.job
        frequency, losses = removal_losses(job.words, model, job.workers)
        raw_frequency = frequency
        if job.words.is_weighted:  # A weight does not make a piece more reliable.
            raw_frequency = viterbi_counts(job.words.without_weights(), model, job.workers)

        characters = slice(job.alphabet_size)
        if self.required is not None:
            # In a word that the corpus lacks, a character may stand alone, and would be lost. So
            # its uses inside longer pieces count too.
            raw_frequency[characters] = character_counts(job.words.without_weights())
            frequency[characters] = character_counts(job.words)
        # A character has no detour. Without it, each of its uses becomes the unknown token.
        losses[characters] = frequency[characters] * (model.scores[characters] - self.unknown_score)

        worth = losses * reliability(raw_frequency, model.lattice.lengths, job)
        if self.required is not None:
            worth[characters][self.required] = np.inf
        is_used = frequency > 0

        candidates = np.flatnonzero(self.is_candidate)
        ranking = best_first(worth[candidates], model.scores[candidates], len(candidates))
        used_count = np.count_nonzero(is_used[candidates])
        kept_count = max(job.room, min(next_size(len(candidates), job), used_count))
        return self._drop(model, candidates[ranking[kept_count:]])

    def finish(self, model: UnigramModel) -> Vocabulary:
        job = self.job
        new_pieces = np.flatnonzero(self.is_candidate)
        model.scores[new_pieces] = self._clip_to_old_range(round_to_grid(model.scores[new_pieces]))
        longer_pieces = new_pieces[new_pieces >= job.alphabet_size]
        scores = raise_above_splits(job.words, model, longer_pieces, job.workers)
        return self._to_vocabulary(model.lattice, scores, new_pieces)

    def _find_candidates(self) -> list[str]:
        """The seeds of the corpus, without the old pieces and the characters not covered."""
        job = self.job
        old_pieces = {piece for piece, _ in self.old}
        if job.given_seeds is not None:
            characters = [chr(point) for point in job.words.alphabet[job.covered]]
            seeds = [seed for seed in (*characters, *job.given_seeds) if seed not in old_pieces]
            if len(seeds) >= job.room:
                return seeds

        limit = _SEEDS_PER_PIECE * job.room + min(len(old_pieces), _MAX_EXTRA_SEEDS)
        needed = job.room + min(len(old_pieces), limit // 2)
        lattice = frequent_seeds(job, limit, needed).lattice
        seeds = strings_ending_at(job.words, lattice.nodes, lattice.lengths)

        uncovered = {chr(point) for point in job.words.alphabet[~job.covered]}
        return [seed for seed in seeds if seed not in old_pieces and seed not in uncovered]

    def _clip_to_old_range(self, scores: Floats) -> Floats:
        return np.clip(scores, self.lowest_score, self.highest_score)

    def _drop(self, model: UnigramModel, dropped: Ints) -> UnigramModel:
        """Remove some candidates. A dropped character stays in the lattice, as an unknown one."""
        alphabet_size = self.job.alphabet_size
        model.scores[dropped] = self.unknown_score
        self.is_candidate[dropped] = False
        longer_pieces = np.setdiff1d(np.arange(alphabet_size, len(model.scores)), dropped)
        self.is_candidate = np.concatenate(
            [self.is_candidate[:alphabet_size], self.is_candidate[longer_pieces]]
        )
        return submodel(model, alphabet_size, longer_pieces)
