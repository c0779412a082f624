"""Characters that compete with longer pieces, because byte pieces can stand in for them.

An optional character that loses its place stays in the lattice, at the score of its bytes. So its
words keep their paths, and a later prune can choose it again.
"""

import numpy as np

from ..kernels.arrays import Floats, Ints, utf8_lengths
from .engine import Job
from .words import Words, character_counts

_BYTE_SCORE = -7.0  # About the log probability of a byte piece that is in use.
_STRAY_SHARE = 0.03  # Of a character's uses inside longer pieces, new text needs this share alone.
_MIN_USES = 0.1  # It keeps the score of an unused character finite.
_MIN_GAIN = 1.0  # Each use of a character as a piece is taken to save at least this many nats.

# An ASCII character is priced at two bytes. At one it would save nothing, and even "e" would be
# spelled <0x65>.
_MIN_BYTES = 2


class Alphabet:
    """Which of a job's optional characters are pieces at present. At first, all of them are."""

    def __init__(self, job: Job, words: Words) -> None:
        self._is_optional = job.optional
        self._is_chosen = job.optional.copy()
        self._byte_counts = np.maximum(utf8_lengths(words.alphabet), _MIN_BYTES)
        if job.optional.any():
            self._counts = character_counts(words)
            self._raw_counts = character_counts(words.without_weights())
        else:  # No character's worth will matter, so the corpus need not be counted.
            self._counts = np.ones(job.alphabet_size)
            self._raw_counts = self._counts

    @property
    def chosen_count(self) -> int:
        """How many optional characters are pieces."""
        return int(self._is_chosen.sum())

    @property
    def dropped(self) -> Ints:
        """The optional characters that are not pieces."""
        return np.flatnonzero(self._is_optional & ~self._is_chosen)

    def choose(self, characters: Ints) -> None:
        """Make these optional characters pieces, and drop all other optional characters."""
        self._is_chosen = np.zeros_like(self._is_chosen)
        self._is_chosen[characters] = True

    def score_dropped_as_bytes(self, scores: Floats, token_cost: float) -> None:
        """Change `scores` in place, so that each dropped character has the score of its bytes."""
        dropped = self.dropped
        scores[dropped] = self._scores_as_bytes(token_cost)[dropped]

    def worth(self, frequency: Floats, token_cost: float) -> Floats:
        """Per character: the score that new text would lose if the character became bytes.

        `frequency` has the count of every piece of the model.
        """
        uses_alone = frequency[: len(self._counts)]
        uses_in_longer_pieces = np.maximum(self._counts - uses_alone, 0.0)
        uses = uses_alone + _STRAY_SHARE * uses_in_longer_pieces

        token_count = max(frequency.sum(), 1.0)
        scores_as_piece = np.log(np.maximum(uses, _MIN_USES) / token_count) - token_cost
        gain_per_use = np.maximum(scores_as_piece - self._scores_as_bytes(token_cost), _MIN_GAIN)
        # A character seen n times is discounted by n / (n + 1), since a rare one may not recur.
        return np.asarray(uses * gain_per_use * self._raw_counts / (self._raw_counts + 1))

    def _scores_as_bytes(self, token_cost: float) -> Floats:
        return np.asarray(self._byte_counts * (_BYTE_SCORE - token_cost))
