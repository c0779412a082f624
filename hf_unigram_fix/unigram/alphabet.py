"""Characters that compete with longer pieces, because bytes can stand in for them."""

import numpy as np

from ..kernels.arrays import Floats, Ints
from .engine import Job
from .words import Words, character_counts

_BYTE_SCORE = -7.0  # About the log probability of a byte piece that is in use.
_STRAY_SHARE = 0.03  # Of a character's uses inside longer pieces, new text needs this share alone.


class Alphabet:
    """Which of a job's optional characters are pieces at present. A dropped one can come back."""

    def __init__(self, job: Job, words: Words) -> None:
        self._optional, self.chosen = job.optional, job.optional.copy()
        # An ASCII character is priced at two bytes. At one it would save nothing, and even "e"
        # would be spelled <0x65>.
        self._bytes = np.digitize(words.alphabet, [0x800, 0x10000]) + 2
        self._counts = self._seen = np.ones(job.characters)
        if job.optional.any():
            self._counts = character_counts(words)
            self._seen = character_counts(words._replace(counts=words.seen))

    @property
    def dropped(self) -> Ints:
        return np.flatnonzero(self._optional & ~self.chosen)

    def choose(self, characters: Ints) -> None:
        self.chosen = np.zeros_like(self.chosen)
        self.chosen[characters] = True

    def with_bytes(self, scores: Floats, token_cost: float) -> Floats:
        """`scores`, changed in place so that each dropped character has the score of its bytes."""
        dropped = self.dropped
        scores[dropped] = self._bytes[dropped] * (_BYTE_SCORE - token_cost)
        return scores

    def worth(self, frequency: Floats, token_cost: float) -> Floats:
        """Per character: the score that new text would lose if it were spelled in bytes."""
        alone = frequency[: len(self._counts)]
        uses = alone + _STRAY_SHARE * np.maximum(self._counts - alone, 0.0)
        as_piece = np.log(np.maximum(uses, 0.1) / max(frequency.sum(), 1.0)) - token_cost
        gain = np.maximum(as_piece - self._bytes * (_BYTE_SCORE - token_cost), 1.0)
        return np.asarray(uses * gain * self._seen / (self._seen + 1))
