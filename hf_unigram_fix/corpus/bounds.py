"""Keeping one freak word or count from deciding the memory and the precision of training."""

import warnings
from itertools import chain, pairwise

import numpy as np

from ..kernels.arrays import pack
from .tally import Tally, add_up

STRETCH_BYTES = 1 << 14  # A longer word is cut into stretches of about this length.
MOST_STRETCHES = 128  # Of one word, this many distinct stretches are trained on.
COUNT_RATIO = 1 << 36  # No count is more than this many times the median count.


def _stretches(alone: Tally) -> Tally:
    (word,) = alone.words.split()
    cuts = [*range(0, len(word), STRETCH_BYTES), len(word)]
    for place in range(1, len(cuts) - 1):
        while word[cuts[place]] & 0xC0 == 0x80:  # Inside a character.
            cuts[place] -= 1
    parts = [word[start:stop] for start, stop in pairwise(cuts)]
    stretches = alone.regrouped(pack(parts), [len(parts)])
    if len(stretches) <= MOST_STRETCHES:
        return stretches
    warnings.warn(
        f"One word has {len(word):,} bytes and begins {word[:20].decode(errors='ignore')!r}. "
        f"Training takes its characters, and {MOST_STRETCHES * STRETCH_BYTES:,} bytes from evenly "
        "spaced places. If it is real text, break it into lines.",
        stacklevel=2,
    )
    sample = stretches.subset(np.arange(MOST_STRETCHES) * len(stretches) // MOST_STRETCHES)
    unseen = sorted(set(word.decode()) - set("".join(sample.words.strings())))
    characters = pack([character.encode() for character in unseen])
    return add_up([sample, alone.regrouped(characters, [len(unseen)])])


def within_bounds(tally: Tally) -> Tally:
    """The engine needs some 60 bytes for each byte of a word, and adds up in 64 bits."""
    if len(tally) and tally.counts.max() > COUNT_RATIO:
        most = min(int(np.median(tally.counts)) * COUNT_RATIO, int(tally.counts.max()))
        counts = np.minimum(tally.counts, most)
        weights = None if tally.weights is None else tally.weights * (counts / tally.counts)
        tally = Tally(tally.words, counts, tally.pipeline, 0, weights)
    too_long = np.diff(tally.words.offsets) > STRETCH_BYTES
    if not too_long.any():
        return tally
    long = map(tally.subset, np.flatnonzero(too_long)[:, None])
    return add_up(chain([tally.subset(np.flatnonzero(~too_long))], map(_stretches, long)))
