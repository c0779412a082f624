"""The training loop. A recipe supplies the seeds, the M step, the prune and the final cut.

Some characters are sure to be pieces. The *room* is the number of places that they leave in the
vocabulary. The longer pieces compete for that room, and so do the *optional* characters.
"""

import math
from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from dataclasses import dataclass

from ..garbage import return_freed_memory
from ..kernels.arrays import Flags, Floats, Ids, Ints
from ..kernels.workers import Workers
from .lattice import Lattice, UnigramModel, strings_ending_at
from .words import Words

Vocabulary = list[tuple[str, float]]


@dataclass(frozen=True)
class Job:
    """The corpus and the settings of one training run."""

    words: Words
    covered: Flags  # Per character: whether it is a piece. The others only separate pieces.
    room: int  # How many pieces are wanted, beside the characters that are sure to be pieces.
    vocab_size: int  # The whole size, with the characters and the special tokens.
    workers: Workers
    max_piece_length: int
    shrinking_factor: float  # The share of the pieces that a prune keeps.
    n_sub_iterations: int  # The number of EM steps between two prunes.
    seed_size: int | None  # With None, the recipe decides.
    excluded: Callable[[str], bool] | None  # Whether a string must not become a piece.
    report: Callable[[float], None]  # It is called with the share of the work that is done.
    optional: Flags  # Per character: whether it must earn a place in the room, or become bytes.
    length_limits: Ids | None = None  # Per node: the longest piece that the rules let end there.
    is_sample: bool = False  # Whether the weights of the rare words make up for omitted ones.
    given_seeds: Sequence[str] | None = None  # The longer pieces to start from, if not counted.

    @property
    def alphabet_size(self) -> int:
        """The number of characters in the corpus, and so the id of the first longer piece."""
        return len(self.words.alphabet)


class Recipe(ABC):
    """One training run. It holds what its steps need to remember."""

    prune_share = 1.0  # About how much of the run's time passes before `finish`.

    def __init__(self, job: Job) -> None:
        self.job = job

    def train(self) -> Vocabulary:
        """The covered characters and the longer pieces, with their scores, in no fixed order."""
        model = self.seed()
        return_freed_memory()
        first_excess = self.excess(model)
        while True:
            model = self.fit(model)
            excess = self.excess(model)
            if excess <= 0:
                return self.finish(model)
            self._report_progress(excess, first_excess)
            model = self.prune(model)

    @abstractmethod
    def seed(self) -> UnigramModel:
        """Build the model that training starts from."""

    @abstractmethod
    def fit(self, model: UnigramModel) -> UnigramModel:
        """Run EM."""

    @abstractmethod
    def excess(self, model: UnigramModel) -> int:
        """How many pieces must still be pruned."""

    @abstractmethod
    def prune(self, model: UnigramModel) -> UnigramModel:
        """Drop at least one piece."""

    @abstractmethod
    def finish(self, model: UnigramModel) -> Vocabulary:
        """Choose the final pieces and scores, once the model has no excess."""

    def _report_progress(self, excess: int, first_excess: int) -> None:
        # A prune keeps a share of the pieces, so the number of prunes goes with the logarithm.
        work_left = math.log1p(excess / self.job.vocab_size)
        all_work = math.log1p(first_excess / self.job.vocab_size)
        share_done = 1 - work_left / all_work
        self.job.report(share_done * self.prune_share)

    def _to_vocabulary(self, lattice: Lattice, scores: Floats, pieces: Ints) -> Vocabulary:
        """The string and the score of each of `pieces`. `scores` is for the whole lattice."""
        strings = strings_ending_at(self.job.words, lattice.nodes[pieces], lattice.lengths[pieces])
        return list(zip(strings, scores[pieces].tolist(), strict=True))
