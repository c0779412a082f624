"""The training loop. A recipe supplies the seeds, the M step, the prune and the final cut."""

import math
from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import dataclass

from ..kernels.arrays import Flags, Ids
from ..kernels.workers import Workers
from .lattice import UnigramModel
from .words import Words

Vocabulary = list[tuple[str, float]]


@dataclass(frozen=True)
class Job:
    words: Words
    covered: Flags  # Per character: whether it is a piece. The others only separate pieces.
    room: int  # How many pieces are wanted, beside the characters that are sure to be pieces.
    vocab_size: int  # With the characters and the special tokens.
    workers: Workers
    max_piece_length: int
    shrinking_factor: float
    n_sub_iterations: int
    seed_size: int | None
    excluded: Callable[[str], bool] | None  # Tells the strings that must not become pieces.
    report: Callable[[float], None]  # Is told the share of the work that is done.
    optional: Flags  # Per character: whether it must earn a place in the room, or become bytes.
    reach: Ids | None = None  # Per node: the longest piece that the rules let end there.

    @property
    def characters(self) -> int:
        return len(self.words.alphabet)


class Recipe(ABC):
    """One training run. It holds what its steps need to remember."""

    prune_share = 1.0  # About how much of the run's time passes before `finish`.

    def __init__(self, job: Job) -> None:
        self.job = job

    def train(self) -> Vocabulary:
        """The covered characters and the longer pieces, with their scores, in no fixed order."""
        model = self.seed()
        seeds = self.excess(model)
        while True:
            model = self.fit(model)
            if (excess := self.excess(model)) <= 0:
                return self.finish(model)
            left = math.log1p(excess / self.job.vocab_size)
            done = 1 - left / math.log1p(seeds / self.job.vocab_size)
            self.job.report(done * self.prune_share)
            model = self.prune(model)

    @abstractmethod
    def seed(self) -> UnigramModel: ...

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
    def finish(self, model: UnigramModel) -> Vocabulary: ...
