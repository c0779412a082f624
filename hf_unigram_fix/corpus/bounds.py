"""Keeping one giant word or count from deciding the memory and the precision of training.

The training engine needs some 60 bytes for each byte of a word, and adds up in 64 bits. So a very
long word is cut into *sections*, which are trained on as words, and a very large count is capped.
"""

from itertools import chain, pairwise

import numpy as np

from ..errors import warn
from ..kernels.arrays import pack, pack_strings
from .tally import Tally, add_up

SECTION_BYTES = 1 << 14  # A longer word is cut into sections of about this length.
MOST_SECTIONS = 128  # Of one word, this many distinct sections are trained on.
COUNT_RATIO = 1 << 36  # No count is more than this many times the median count.


def within_bounds(tally: Tally) -> Tally:
    """The tally with its giant counts capped, and its giant words cut into sections."""
    tally = _cap_counts(tally)
    is_long = np.diff(tally.words.offsets) > SECTION_BYTES
    if not is_long.any():
        return tally
    short_words = tally.subset(np.flatnonzero(~is_long))
    # Each long word is copied and cut only when `add_up` gets to it.
    long_words = (tally.subset(np.array([word])) for word in np.flatnonzero(is_long))
    sections = map(_cut_into_sections, long_words)
    return add_up(chain([short_words], sections))


def _cap_counts(tally: Tally) -> Tally:
    """Cap the counts at COUNT_RATIO times their median. A weight shrinks with its count."""
    if not tally:
        return tally
    largest = int(tally.counts.max())
    if largest <= COUNT_RATIO:
        return tally
    median = int(np.median(tally.counts))
    cap = min(median * COUNT_RATIO, largest)  # The product alone may not fit in 64 bits.
    counts = np.minimum(tally.counts, cap)
    weights = None
    if tally.weights is not None:
        weights = tally.weights * (counts / tally.counts)
    return Tally(tally.words, counts, pipeline=tally.pipeline, weights=weights)


def _cut_into_sections(long_word: Tally) -> Tally:
    """The sections of the only word of a tally, or a sample if they are too many.

    A sample comes with the word's other characters as words, so that the alphabet loses none.
    """
    (word,) = long_word.words.split()
    parts = [word[start:stop] for start, stop in pairwise(_section_edges(word))]
    sections = long_word.count_parts(pack(parts), [len(parts)])
    if len(sections) <= MOST_SECTIONS:
        return sections

    warn(
        f"One word has {len(word):,} bytes and begins {word[:20].decode(errors='ignore')!r}. "
        f"Training takes its characters, and {MOST_SECTIONS * SECTION_BYTES:,} bytes from evenly "
        "spaced places. If it is real text, break it into lines."
    )
    evenly_spaced = np.arange(MOST_SECTIONS) * len(sections) // MOST_SECTIONS
    sample = sections.subset(evenly_spaced)

    sampled_characters = set("".join(sample.words.strings()))
    missing = sorted(set(word.decode()) - sampled_characters)
    missing_characters = long_word.count_parts(pack_strings(missing), [len(missing)])
    return add_up([sample, missing_characters])


def _section_edges(word: bytes) -> list[int]:
    """The byte at which each section begins, and then the end. No edge is inside a character."""
    edges = [0]
    for edge in range(SECTION_BYTES, len(word), SECTION_BYTES):
        while word[edge] & 0xC0 == 0x80:  # This is a continuation byte of UTF-8.
            edge -= 1
        edges.append(edge)
    edges.append(len(word))
    return edges
