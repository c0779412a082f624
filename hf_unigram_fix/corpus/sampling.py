"""A sample of the rare words, by priority sampling. It bounds the memory that training needs.

Each word gets a number `u` in (0, 1] from a hash, and the *priority* `count / u`. The words of
highest priority are kept, as many as fit the budget. The *threshold* is the best priority that was
left out, and a kept word weighs its count or the threshold, whichever is more. So frequent words
stay exact, and every sum over the words is unbiased.

A word's priority depends on nothing but the word and its final count. So a sample can be drawn one
partition at a time, and can be cut down further, until `weighed` sets its weights.
"""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from ..errors import warn
from ..kernels.arrays import CODE_POINT_COUNT, Floats, Ints, Packed, pack_strings, without_last_bits
from ..kernels.hashing import fingerprint, scramble
from ..kernels.intrinsics import index
from ..kernels.jit import kernel
from ..kernels.strings import code_point_at
from .options import MEGABYTE
from .tally import Omitted, Tally, side_by_side

_UNIT_BITS = 53  # All that a float holds exactly.
_SMALLEST_UNIT = 2.0**-_UNIT_BITS


def draw_sample(tally: Tally, budget: int, least_threshold: float = 0.0) -> Tally:
    """The words of highest priority that fit into `budget` bytes. Their weights are not yet set.

    `least_threshold` is one that is known from other partitions of the same corpus.
    """
    threshold = max(tally.omitted.threshold, least_threshold)
    if tally.word_bytes <= budget and not threshold:
        return tally
    priorities = _priorities(tally)
    lengths = np.diff(tally.words.offsets)
    return _above(tally, priorities, max(threshold, _threshold_for(priorities, lengths, budget)))


def draw_from_sources(tallies: Sequence[Tally], factors: Floats, budget: int) -> list[Tally]:
    """A sample of each source of a mixed corpus. Together they fit into `budget` bytes.

    The sources have one threshold for their priorities times their `factors`. So each gets the
    share of the budget that its weight in training calls for, and all get a threshold if any loses
    a word.
    """
    known = max(
        tally.omitted.threshold * factor for tally, factor in zip(tallies, factors, strict=True)
    )
    if sum(tally.word_bytes for tally in tallies) <= budget and not known:
        return list(tallies)

    priorities = [
        _priorities(tally) * factor for tally, factor in zip(tallies, factors, strict=True)
    ]
    lengths = np.concatenate([np.diff(tally.words.offsets) for tally in tallies])
    threshold = max(known, _threshold_for(np.concatenate(priorities), lengths, budget))
    samples = []
    for tally, own_priorities, factor in zip(tallies, priorities, factors, strict=True):
        sample = _above(tally, own_priorities, threshold)
        omitted = replace(sample.omitted, threshold=threshold / factor)
        samples.append(replace(sample, omitted=omitted))
    return samples


def weighed(sample: Tally) -> Tally:
    """The sample with the weights that make up for what was left out.

    A character that only the omitted words had becomes a word of its own, so that none is lost.
    """
    omitted = sample.omitted
    if not omitted.threshold:
        return sample
    weights = np.maximum(sample.weighted, without_last_bits(omitted.threshold))
    present = character_weights(sample.words, weights)
    surplus = character_weights(sample.words, weights - sample.weighted)
    lacks = {
        character: omitted.characters.get(character, 0.0) - surplus.get(character, 0.0)
        for character in present
    }

    lost = {
        character: weight
        for character, weight in sorted(omitted.characters.items())
        if character not in present and weight > 0
    }
    lost_weights = np.array(list(lost.values()), np.float64)
    lost_counts = np.ceil(np.minimum(lost_weights, 2.0**_UNIT_BITS)).astype(np.int64)
    characters = Tally(pack_strings(lost), lost_counts, weights=lost_weights)

    words = replace(sample, weights=weights, omitted=Omitted(omitted.word_bytes, lacks))
    return side_by_side([words, characters])


def warn_of_sample(*tallies: Tally) -> None:
    """Say how much was kept, if the words are an unweighed sample."""
    if not any(tally.omitted.threshold for tally in tallies):
        return
    kept = sum(tally.word_bytes for tally in tallies)
    total = kept + sum(tally.omitted.word_bytes for tally in tallies)
    of_sources = " when the sources are added up" if len(tallies) > 1 else ""
    warn(
        f"The distinct words have {total / MEGABYTE:,.2f} MB{of_sources}, so a sample of "
        f"{kept / MEGABYTE:,.2f} MB ({kept / total:.0%}) stands for them. Frequent words are "
        "exact. To keep more, raise sample_mb (--sample-mb)."
    )


def character_weights(words: Packed, weights: Floats | Ints) -> dict[str, float]:
    """The total weight of each character in these words.

    >>> character_weights(pack_strings(["aba", "é"]), np.array([2, 1]))
    {'a': 4.0, 'b': 2.0, 'é': 1.0}
    """
    totals = np.zeros(CODE_POINT_COUNT)
    highest = _add_to_characters(words, np.asarray(weights, np.float64), totals)
    points = np.flatnonzero(totals[: highest + 1])
    return dict(zip(map(chr, points.tolist()), totals[points].tolist(), strict=True))


@kernel
def _add_to_characters(words: Packed, weights: Floats, totals: Floats) -> int:
    """Returns the highest code point that was met."""
    highest = 0
    for word in range(len(weights)):
        weight = weights[index(word)]
        at = words.offsets[index(word)]
        while weight != 0 and at < words.offsets[index(word + 1)]:
            point, length = code_point_at(words.data, at)
            totals[index(point)] += weight
            highest = max(highest, point)
            at += length
    return highest


def _priorities(tally: Tally) -> Floats:
    weights = without_last_bits(tally.weighted)
    units = np.empty(len(tally))
    _draw_units(tally.words, weights.view(np.int64), units)
    return weights / units


@kernel
def _draw_units(words: Packed, salts: Ints, units: Floats) -> None:
    """Each word's `u`. Its weight salts the hash, so that a sample of samples is unbiased too."""
    for word in range(len(units)):
        start = words.offsets[index(word)]
        length = words.offsets[index(word + 1)] - start
        key = scramble(scramble(fingerprint(words.data, start, length)) ^ salts[index(word)])
        units[index(word)] = ((key & ((1 << _UNIT_BITS) - 1)) + 1) * _SMALLEST_UNIT


def _threshold_for(priorities: Floats, lengths: Ints, budget: int) -> float:
    """The priority of the first word that no longer fits, or 0 if all do.

    >>> _threshold_for(np.array([1.5, 9.0, 4.0]), lengths=np.array([1, 3, 3]), budget=5)
    4.0
    """
    if lengths.sum() <= budget:
        return 0.0
    best_first = np.argsort(-priorities)
    fitting = np.searchsorted(np.cumsum(lengths[best_first]), budget, side="right")
    return float(priorities[best_first[fitting]])


def _above(tally: Tally, priorities: Floats, threshold: float) -> Tally:
    """The words whose priority is above the threshold. The others are recorded as omitted."""
    is_kept = priorities > threshold
    sample = tally.subset(np.flatnonzero(is_kept)).with_losses_of(tally)
    sample.omitted += Omitted(
        word_bytes=tally.word_bytes - sample.word_bytes,
        characters=character_weights(tally.words, np.where(is_kept, 0, tally.weighted)),
        threshold=threshold,
    )
    return sample
