"""The `likelihood` and `compression` recipes."""

import numpy as np

from ..kernels.arrays import Floats, Ids, Ints
from .alphabet import Alphabet
from .em import expected_counts
from .engine import Job, Recipe, Vocabulary
from .lattice import UnigramModel, keep, select, spell
from .loss import Loss, candidates, prune_loss
from .margins import addition_gains, removal_losses
from .scores import on_grid, producible
from .seeds import frequent_seeds
from .viterbi import best_splits

# Rare words, and rare and long pieces, are less frequent in new text than in the corpus that they
# were found in. These three constants correct for that. Each was set on held-out text.
_WORD_DISCOUNT = 0.7  # A word seen n times is counted n - 0.7 times, and at least once.
_PIECE_DOUBT = 4.0  # The loss of a piece used f times is multiplied by f / (f + 4).
_LENGTH_DOUBT = 0.15  # The loss of a piece is also multiplied by length ** -0.15.

_LEAST_COUNT = 0.1  # Keeps the score of an unused piece finite.
_FINE_SHRINK = 0.9


def reliability(frequency: Floats, lengths: Ids) -> Floats:
    """The share of a piece's worth in the corpus that is expected on new text."""
    return np.asarray(frequency / (frequency + _PIECE_DOUBT) * lengths**-_LENGTH_DOUBT)


def best_first(worth: Floats, scores: Floats, count: int) -> Ints:
    """The `count` indices of most worth. Ties go to the higher score, then to the lower index.

    NumPy's unstable sort is much the faster, so only the ties get a stable one.

    >>> best_first(np.array([1.0, 2.0, 1.0, 1.0]), np.array([0.0, 0.0, 5.0, 0.0]), 3).tolist()
    [1, 2, 0]
    """
    order = np.argsort(-worth)
    ranked = worth[order]
    order = order[: np.count_nonzero(ranked >= ranked[:count].min(initial=np.inf))]
    same = np.flatnonzero(ranked[: len(order)][1:] == ranked[: len(order)][:-1])
    tied = np.zeros(len(order), np.bool_)
    tied[same] = tied[same + 1] = True
    ties = np.sort(order[tied])
    order[tied] = ties[np.lexsort((-scores[ties], -worth[ties]))]
    return order[:count]


def _is_near(size: int, job: Job) -> bool:
    return size < 2 * job.room


def next_size(size: int, job: Job) -> int:
    """How many competing pieces the next prune keeps.

    A piece's loss assumes that all the other pieces stay, so near the goal the steps are small.
    """
    return int(size * max(job.shrinking_factor, _FINE_SHRINK if _is_near(size, job) else 0.0))


class Likelihood(Recipe):
    """Prunes by the corrected loss, to exactly the size asked for."""

    seeds_per_piece = 10
    token_cost = 1.0  # Nats that a token costs on top of its score, while pieces are chosen.
    soft_threshold = 0.0  # Taken off every expected count, so that weak pieces fade sooner.

    def __init__(self, job: Job, loss: Loss = prune_loss) -> None:
        super().__init__(job)
        self.loss = loss
        self.expected: Floats = np.empty(0)  # Per piece, from the last EM step.
        seen = np.maximum(job.words.seen - _WORD_DISCOUNT, 1.0)
        counts = (
            seen
            if job.words.seen is job.words.counts
            else seen * (job.words.counts / job.words.seen)
        )
        self.words = job.words._replace(counts=counts, seen=seen)
        self.alphabet = Alphabet(job, self.words)

    def size(self, model: UnigramModel) -> int:
        """How many pieces compete for the room."""
        return len(model.scores) - self.job.characters + int(self.alphabet.chosen.sum())

    def seed(self) -> UnigramModel:
        job = self.job
        limit = max(job.seed_size or self.seeds_per_piece * job.vocab_size, job.room)
        return frequent_seeds(job, limit, job.room)

    def fit(self, model: UnigramModel) -> UnigramModel:
        job = self.job
        small_steps = _is_near(self.size(model), job)  # Half the EM will do.
        for _ in range((job.n_sub_iterations + 1) // 2 if small_steps else job.n_sub_iterations):
            model = self._em_step(model)
        return model

    def excess(self, model: UnigramModel) -> int:
        return self.size(model) - self.job.room

    def prune(self, model: UnigramModel) -> UnigramModel:
        size = self.size(model)
        if _is_near(size, self.job):
            return self._prune_in_context(model, next_size(size, self.job))
        # Many short pieces are on no best path yet, and will be needed once the long ones are
        # gone. Expected counts keep them, where counts on the best paths would drop them.
        frequency = np.where(self.expected < 1, 0.0, self.expected)
        no_ceilings = np.full(len(frequency), np.inf)
        return self._prune(model, next_size(size, self.job), frequency, no_ceilings)

    def finish(self, model: UnigramModel) -> Vocabulary:
        return self._vocabulary(self._final_fit(model))

    def _em_step(self, model: UnigramModel) -> UnigramModel:
        self.expected = expected_counts(self.words, model, self.job.workers)
        counts = np.maximum(self.expected - self.soft_threshold, _LEAST_COUNT)
        scores = np.log(counts / counts.sum()) - self.token_cost
        return model._replace(scores=self.alphabet.with_bytes(scores, self.token_cost))

    def _prune_in_context(self, model: UnigramModel, most: int) -> UnigramModel:
        """Prune with each loss capped by the cost of the best detour around the piece.

        The prune loss replaces a piece by its own parts. In a word, a path that also changes the
        neighbouring pieces may cost less.
        """
        return self._prune(model, most, *removal_losses(self.words, model, self.job.workers))

    def _prune(
        self, model: UnigramModel, most: int, frequency: Floats, ceilings: Floats
    ) -> UnigramModel:
        """Keep at most `most` competing pieces, and unused ones only to fill the room."""
        job = self.job
        used = job.characters + np.flatnonzero(frequency[job.characters :])
        splits = best_splits(self.words, model, used, job.workers)
        pieces = candidates(frequency, used, splits, len(frequency))
        losses = self.loss(pieces) * pieces.total
        losses += self.token_cost * pieces.frequency * (pieces.alternatives - 1)
        losses = np.minimum(losses, ceilings[used])
        seen = frequency
        if self.words.seen is not self.words.counts:
            seen = expected_counts(self.words._replace(counts=self.words.seen), model, job.workers)
        worth, optional = np.full(len(frequency), -np.inf), np.flatnonzero(job.optional)
        worth[used] = losses * reliability(seen[used], model.lattice.lengths[used])
        worth[optional] = self.alphabet.worth(frequency, self.token_cost)[optional]
        rivals = np.concatenate([optional, np.arange(job.characters, len(worth))])
        count = max(job.room, min(most, len(used) + len(optional)))
        kept = rivals[best_first(worth[rivals], model.scores[rivals], count)]
        self.alphabet.choose(kept[kept < job.characters])
        return self._keep(model, kept[kept >= job.characters])

    def _keep(self, model: UnigramModel, longer: Ints) -> UnigramModel:
        return keep(model, self.job.characters, longer)

    def _final_fit(self, model: UnigramModel) -> UnigramModel:
        """Plain log probabilities on the true counts. Half a count is added for unseen text."""
        counts = expected_counts(self.job.words, model, self.job.workers) + 0.5
        counts[self.alphabet.dropped] = 0.5
        return model._replace(scores=self.alphabet.with_bytes(np.log(counts / counts.sum()), 0.0))

    def _vocabulary(self, model: UnigramModel) -> Vocabulary:
        job = self.job
        longer = np.arange(job.characters, len(model.scores))
        model = model._replace(scores=on_grid(model.scores))
        scores = producible(job.words, model, longer, job.workers)
        kept = np.concatenate(
            [np.setdiff1d(np.flatnonzero(job.covered), self.alphabet.dropped), longer]
        )
        pieces = spell(job.words, model.lattice.nodes[kept], model.lattice.lengths[kept])
        return list(zip(pieces, scores[kept].tolist(), strict=True))


class Compression(Likelihood):
    """Makes a token so costly that the fewest tokens win, and scores only break ties.

    Pruning is greedy, so it ends with a search: bring in the seeds that would save the most
    tokens, and prune back to size.
    """

    seeds_per_piece = 20
    token_cost = 30.0
    soft_threshold = 2.0
    prune_share = 0.4
    swap_shares = tuple(0.25 * 0.8**turn for turn in range(6))  # Of the room, for each turn.
    swap_steps = 4

    def seed(self) -> UnigramModel:
        """Pruning starts from the better seeds. All of them form the pool for the final search."""
        self.pool, scores = super().seed()
        job = self.job
        longer = len(scores) - job.characters
        # Per piece of the model: which piece of the pool it is.
        self.ids = np.arange(job.characters + min(longer, max(longer * 2 // 5, 4 * job.room)))
        return UnigramModel(select(self.pool, self.ids), scores[self.ids])

    def _keep(self, model: UnigramModel, longer: Ints) -> UnigramModel:
        self.ids = np.concatenate([self.ids[: self.job.characters], self.ids[longer]])
        return super()._keep(model, longer)

    def finish(self, model: UnigramModel) -> Vocabulary:
        job = self.job
        shares = self.swap_shares if len(model.scores) > job.characters else ()
        for turn, share in enumerate(shares):
            job.report(self.prune_share + (1 - self.prune_share) * turn / len(self.swap_shares))
            model = self._with_best_of_pool(model, int(job.room * share) + 1)
            for left in reversed(range(self.swap_steps)):
                most = job.room + self.excess(model) * left // (left + 1)
                model = self._em_step(self._prune_in_context(model, most))
        model = self._final_fit(model)
        return self._vocabulary(model._replace(scores=model.scores - self.token_cost))

    def _with_best_of_pool(self, model: UnigramModel, count: int) -> UnigramModel:
        job = self.job
        score = float(np.quantile(model.scores[job.characters :], 0.25))
        gains = addition_gains(self.words, model, self.pool, score, job.workers)
        gains *= self.pool.lengths**-_LENGTH_DOUBT
        gains[self.ids] = 0.0
        new = np.argsort(-gains, kind="stable")[: min(count, np.count_nonzero(gains))]
        self.ids = np.concatenate([self.ids, new])
        scores = np.concatenate([model.scores, np.full(len(new), score)])
        return self._em_step(UnigramModel(select(self.pool, self.ids), scores))
