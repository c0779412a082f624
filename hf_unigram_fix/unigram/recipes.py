"""The `likelihood` and `compression` recipes.

Both choose pieces for new text, not for the corpus, so they discount rare words and rare pieces.
Both also charge a *token cost* for every token, on top of its score. They differ mainly in the
size of that cost.
"""

import numpy as np

from ..kernels.arrays import Floats, Ints
from .alphabet import Alphabet
from .em import expected_counts
from .engine import Job, Recipe, Vocabulary
from .lattice import UnigramModel, sublattice, submodel
from .loss import Loss, gather_candidates, prune_loss
from .margins import addition_gains, removal_losses
from .pruning import (
    best_first,
    is_near_goal,
    length_reliability,
    next_size,
    reliability,
    used_longer_pieces,
)
from .scores import raise_above_splits, round_to_grid
from .seeds import frequent_seeds, given_seeds
from .viterbi import Splits, map_splits
from .words import Words

# A word seen n times is counted n - 0.7 times, and at least once. This was set on held-out text.
_WORD_DISCOUNT = 0.7
_MIN_COUNT = 0.1  # It keeps the score of an unused piece finite during EM.
_UNSEEN_COUNT = 0.5  # The final scores add this to each piece's count, for unseen text.


def _discount_rare_words(words: Words) -> Words:
    """The words with lower counts, because a rare word is less likely to recur in new text."""
    raw_counts = np.maximum(words.raw_counts - _WORD_DISCOUNT, 1.0)
    if not words.is_weighted:
        return words._replace(counts=raw_counts, raw_counts=raw_counts)
    weights = words.counts / words.raw_counts
    return words._replace(counts=raw_counts * weights, raw_counts=raw_counts)


class Likelihood(Recipe):
    """Prunes by the corrected loss, to exactly the size asked for."""

    seeds_per_piece = 10
    token_cost = 1.0  # Nats that a token costs on top of its score, while pieces are chosen.
    soft_threshold = 0.0  # Taken off every expected count, so that weak pieces fade sooner.

    def __init__(self, job: Job, loss: Loss = prune_loss) -> None:
        super().__init__(job)
        self.loss = loss
        self.discounted_words = _discount_rare_words(job.words)
        self.alphabet = Alphabet(job, self.discounted_words)
        self.last_expected_counts: Floats = np.empty(0)  # Per piece, from the last EM step.

    def seed(self) -> UnigramModel:
        job = self.job
        if job.given_seeds is not None:
            return given_seeds(job.words, job.given_seeds)
        seed_size = job.seed_size or self.seeds_per_piece * job.vocab_size
        return frequent_seeds(job, limit=max(seed_size, job.room), needed=job.room)

    def fit(self, model: UnigramModel) -> UnigramModel:
        step_count = self.job.n_sub_iterations
        if is_near_goal(self._competitor_count(model), self.job):
            step_count = (step_count + 1) // 2  # The prunes are small, so half the EM will do.
        for _ in range(step_count):
            model = self._em_step(model)
        return model

    def excess(self, model: UnigramModel) -> int:
        return self._competitor_count(model) - self.job.room

    def prune(self, model: UnigramModel) -> UnigramModel:
        size = self._competitor_count(model)
        max_kept = next_size(size, self.job)
        if is_near_goal(size, self.job):
            return self._prune_in_context(model, max_kept)
        return self._prune_by_expected_counts(model, max_kept)

    def finish(self, model: UnigramModel) -> Vocabulary:
        return self._final_vocabulary(self._final_fit(model))

    def _competitor_count(self, model: UnigramModel) -> int:
        """How many pieces compete for the room: the longer ones, and the chosen characters."""
        longer_count = len(model.scores) - self.job.alphabet_size
        return longer_count + self.alphabet.chosen_count

    def _em_step(self, model: UnigramModel) -> UnigramModel:
        self.last_expected_counts = expected_counts(self.discounted_words, model, self.job.workers)
        counts = np.maximum(self.last_expected_counts - self.soft_threshold, _MIN_COUNT)
        scores = np.log(counts / counts.sum()) - self.token_cost
        self.alphabet.score_dropped_as_bytes(scores, self.token_cost)
        return model._replace(scores=scores)

    def _prune_by_expected_counts(self, model: UnigramModel, max_kept: int) -> UnigramModel:
        """Prune while the goal is still far. A piece that is expected less than once is unused.

        Many short pieces are on no best path yet, and will be needed once the long ones are gone.
        Expected counts keep them, where counts on the best paths would drop them.
        """
        frequency = np.where(self.last_expected_counts < 1, 0.0, self.last_expected_counts)
        no_loss_caps = np.broadcast_to(np.inf, len(frequency))
        return self._keep_best(model, max_kept, frequency, no_loss_caps)

    def _prune_in_context(self, model: UnigramModel, max_kept: int) -> UnigramModel:
        """Prune with each loss capped by the cost of the best detour around the piece.

        The prune loss replaces a piece by its own parts. In a word, a path that also changes the
        neighbouring pieces may cost less.
        """
        frequency, detour_losses = removal_losses(self.discounted_words, model, self.job.workers)
        return self._keep_best(model, max_kept, frequency, detour_losses)

    def _keep_best(
        self, model: UnigramModel, max_kept: int, frequency: Floats, loss_caps: Floats
    ) -> UnigramModel:
        """Keep at most `max_kept` competing pieces, and unused ones only to fill the room."""
        job = self.job
        worth = self._worth(model, frequency, loss_caps)
        optional = np.flatnonzero(job.optional)
        useful_count = len(used_longer_pieces(frequency, job)) + len(optional)
        kept_count = max(job.room, min(max_kept, useful_count))

        competitors = np.concatenate([optional, np.arange(job.alphabet_size, len(worth))])
        worth = worth[competitors]
        kept = competitors[best_first(worth, model.scores[competitors], kept_count)]

        is_character = kept < job.alphabet_size
        self.alphabet.choose(kept[is_character])
        return self._keep_longer(model, kept[~is_character])

    def _worth(self, model: UnigramModel, frequency: Floats, loss_caps: Floats) -> Floats:
        """Per piece: its worth, or -inf if it is unused or does not compete."""
        job = self.job
        used = used_longer_pieces(frequency, job)
        optional = np.flatnonzero(job.optional)

        losses = np.minimum(self._losses(model, frequency, used), loss_caps[used])
        raw_frequency = self._frequency_without_weights(model, frequency)
        worth = np.full(len(frequency), -np.inf)
        worth[used] = losses * reliability(raw_frequency[used], model.lattice.lengths[used], job)
        worth[optional] = self.alphabet.worth(frequency, self.token_cost)[optional]
        return worth

    def _losses(self, model: UnigramModel, frequency: Floats, pieces: Ints) -> Floats:
        """For each of `pieces`: its prune loss in nats, plus the cost of the tokens it saves."""
        total = float(frequency.sum())

        def losses_of(some_pieces: Ints, splits: Splits) -> Floats:
            candidates = gather_candidates(frequency, some_pieces, splits, total, len(frequency))
            losses = self.loss(candidates) * total
            return losses + self.token_cost * candidates.frequency * (candidates.alternatives - 1)

        return map_splits(losses_of, self.discounted_words, model, pieces, self.job.workers)

    def _frequency_without_weights(self, model: UnigramModel, frequency: Floats) -> Floats:
        """How often each piece was really seen. A weight does not make a piece more reliable."""
        if not self.discounted_words.is_weighted:
            return frequency
        return expected_counts(self.discounted_words.without_weights(), model, self.job.workers)

    def _keep_longer(self, model: UnigramModel, longer_pieces: Ints) -> UnigramModel:
        """Every prune ends here, so that a subclass can follow the renumbering."""
        return submodel(model, self.job.alphabet_size, longer_pieces)

    def _final_fit(self, model: UnigramModel) -> UnigramModel:
        """One EM step to plain log probabilities, with no discount and no token cost."""
        counts = expected_counts(self.job.words, model, self.job.workers) + _UNSEEN_COUNT
        counts[self.alphabet.dropped] = _UNSEEN_COUNT
        scores = np.log(counts / counts.sum())
        self.alphabet.score_dropped_as_bytes(scores, token_cost=0.0)
        return model._replace(scores=scores)

    def _final_vocabulary(self, model: UnigramModel) -> Vocabulary:
        """The characters that are pieces and all longer pieces, with scores fit for a file."""
        job = self.job
        characters = np.setdiff1d(np.flatnonzero(job.covered), self.alphabet.dropped)
        longer_pieces = np.arange(job.alphabet_size, len(model.scores))
        model = model._replace(scores=round_to_grid(model.scores))
        scores = raise_above_splits(job.words, model, longer_pieces, job.workers)
        kept = np.concatenate([characters, longer_pieces])
        # Strings that are made in about their final order are much quicker to sort and to write.
        kept = kept[np.argsort(-scores[kept])]
        return self._to_vocabulary(model.lattice, scores, kept)


class Compression(Likelihood):
    """Makes a token so costly that the fewest tokens win, and scores only break ties.

    Pruning is greedy, so this recipe ends with a swap search. Each turn of the search brings in
    the seeds that would save the most tokens, and prunes back to size. The *pool* is the lattice
    of all seeds.
    """

    seeds_per_piece = 20
    token_cost = 30.0
    soft_threshold = 2.0
    prune_share = 0.4

    # Per turn of the search: how many seeds come in, as a share of the room.
    swap_shares = tuple(0.25 * 0.8**turn for turn in range(6))
    prunes_per_swap = 4
    newcomer_quantile = 0.25  # A seed comes in at this quantile of the longer pieces' scores.

    def seed(self) -> UnigramModel:
        """Pruning starts from the best two fifths of the seeds, or four times the room if more."""
        job = self.job
        self.pool, scores = super().seed()
        longer_count = len(scores) - job.alphabet_size
        wanted_count = max(longer_count * 2 // 5, 4 * job.room)
        if job.given_seeds is not None:  # These are not in the order of their merit.
            wanted_count = longer_count
        # Per piece of the model: which piece of the pool it is.
        self.pool_ids = np.arange(job.alphabet_size + min(longer_count, wanted_count))
        return UnigramModel(sublattice(self.pool, self.pool_ids), scores[self.pool_ids])

    def finish(self, model: UnigramModel) -> Vocabulary:
        job = self.job
        has_longer_pieces = len(model.scores) > job.alphabet_size
        if has_longer_pieces:
            for turn, share in enumerate(self.swap_shares):
                search_progress = (1 - self.prune_share) * turn / len(self.swap_shares)
                job.report(self.prune_share + search_progress)
                model = self._add_best_of_pool(model, int(job.room * share) + 1)
                model = self._prune_back_to_size(model)

        model = self._final_fit(model)
        # The token cost stays in the scores, so that an encoder too prefers the fewest tokens.
        model = model._replace(scores=model.scores - self.token_cost)
        return self._final_vocabulary(model)

    def _keep_longer(self, model: UnigramModel, longer_pieces: Ints) -> UnigramModel:
        character_ids = self.pool_ids[: self.job.alphabet_size]
        self.pool_ids = np.concatenate([character_ids, self.pool_ids[longer_pieces]])
        return super()._keep_longer(model, longer_pieces)

    def _add_best_of_pool(self, model: UnigramModel, max_added: int) -> UnigramModel:
        """Bring in the pieces of the pool that would gain the most, and run one EM step."""
        job = self.job
        new_score = float(np.quantile(model.scores[job.alphabet_size :], self.newcomer_quantile))
        gains = addition_gains(self.discounted_words, model, self.pool, new_score, job.workers)
        gains *= length_reliability(self.pool.lengths, job)
        gains[self.pool_ids] = 0.0  # These are in the model already.

        added_count = min(max_added, np.count_nonzero(gains))
        newcomers = np.argsort(-gains, kind="stable")[:added_count]
        self.pool_ids = np.concatenate([self.pool_ids, newcomers])
        scores = np.concatenate([model.scores, np.full(len(newcomers), new_score)])
        return self._em_step(UnigramModel(sublattice(self.pool, self.pool_ids), scores))

    def _prune_back_to_size(self, model: UnigramModel) -> UnigramModel:
        """Remove the excess in equal parts, with an EM step after each."""
        for prunes_left in range(self.prunes_per_swap, 0, -1):
            next_excess = self.excess(model) * (prunes_left - 1) // prunes_left
            model = self._prune_in_context(model, self.job.room + next_excess)
            model = self._em_step(model)
        return model
