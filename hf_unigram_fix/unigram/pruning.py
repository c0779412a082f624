"""What the recipes' prunes have in common: how many pieces to keep, and how to rank them.

A prune keeps the pieces of most *worth*, which is the score that new text is expected to lose
without the piece.
"""

import numpy as np

from ..kernels.arrays import Floats, Ids, Ints
from .engine import Job

# Rare and long pieces are less frequent in new text than in the corpus that they were found in.
# These constants correct for that. Each was set on held-out text.
_RARITY_DISCOUNT = 4.0  # The loss of a piece used f times is multiplied by f / (f + 4).
_LENGTH_DISCOUNT = 0.15  # The loss of a piece is also multiplied by length ** -0.15.
_LENGTH_DISCOUNT_OF_A_SAMPLE = 0.4  # There, more of the long pieces are frequent by chance.

_FINE_SHRINKING_FACTOR = 0.9  # Near the goal, a prune keeps at least this share.


def length_reliability(lengths: Ids, job: Job) -> Floats:
    """The factor of `reliability` that depends only on the length of a piece."""
    discount = _LENGTH_DISCOUNT_OF_A_SAMPLE if job.is_sample else _LENGTH_DISCOUNT
    return np.asarray(lengths**-discount)


def reliability(frequency: Floats, lengths: Ids, job: Job) -> Floats:
    """The share of a piece's loss in the corpus that is expected on new text."""
    return np.asarray(frequency / (frequency + _RARITY_DISCOUNT) * length_reliability(lengths, job))


def used_longer_pieces(frequency: Floats, job: Job) -> Ints:
    """The longer pieces whose frequency is not zero."""
    return job.alphabet_size + np.flatnonzero(frequency[job.alphabet_size :])


def best_first(worth: Floats, scores: Floats, count: int) -> Ints:
    """The `count` indices of most worth. Ties go to the higher score, then to the lower index.

    NumPy's unstable sort is much the faster, so only the ties get a stable one.

    >>> best_first(np.array([1.0, 2.0, 1.0, 1.0]), np.array([0.0, 0.0, 5.0, 0.0]), 3).tolist()
    [1, 2, 0]
    """
    order = np.argsort(-worth)
    sorted_worth = worth[order]

    # The contenders are the first `count`, and all that tie with the last of those.
    cutoff = sorted_worth[:count].min(initial=np.inf)
    contender_count = np.count_nonzero(sorted_worth >= cutoff)
    order = order[:contender_count]
    sorted_worth = sorted_worth[:contender_count]

    equals_next = sorted_worth[:-1] == sorted_worth[1:]
    is_tied = np.zeros(contender_count, np.bool_)
    is_tied[:-1] |= equals_next
    is_tied[1:] |= equals_next

    tied = np.sort(order[is_tied])
    order[is_tied] = tied[np.lexsort((-scores[tied], -worth[tied]))]  # The last key decides first.
    return order[:count]


def is_near_goal(size: int, job: Job) -> bool:
    """Whether `size` competing pieces are fewer than twice the room."""
    return size < 2 * job.room


def next_size(size: int, job: Job) -> int:
    """How many of `size` competing pieces the next prune keeps.

    A piece's loss assumes that all the other pieces stay, so near the goal the steps are small.
    """
    factor = job.shrinking_factor
    if is_near_goal(size, job):
        factor = max(factor, _FINE_SHRINKING_FACTOR)
    return int(size * factor)
