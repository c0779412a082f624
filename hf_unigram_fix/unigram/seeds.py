"""The pieces that training starts from."""

from collections.abc import Callable

import numpy as np

from ..kernels.arrays import Flags, Floats
from .engine import Job
from .lattice import UnigramModel, spell
from .substrings import VARIOUS, WORD_END, SubstringCounter, Substrings, joined
from .words import Words, character_counts

Filter = Callable[[Substrings], Flags]


def _merit(substrings: Substrings) -> Floats:
    return substrings.counts * substrings.lengths


def _best(
    counter: SubstringCounter, limit: int, max_length: int, least: float, wanted: Filter
) -> Substrings:
    """The `limit` wanted substrings of most count x length, and those that tie with the last."""
    level, found = counter.extend_characters(least), []
    merits, floor = np.empty(0), 0.0
    for length in range(2, max_length + 1):
        if length > 2:
            level = counter.extend(level, max(least, floor / max_length))
        found.append(level.where(wanted(level) & (_merit(level) >= floor)))
        merits = np.concatenate([merits, _merit(found[-1])])
        if len(merits) > limit:
            merits = np.partition(merits, -limit)[-limit:]
            floor = float(merits[0])
        if not len(level.starts):
            break
    return joined([part.where(_merit(part) >= floor) for part in found])


def _without(
    excluded: Callable[[str], bool] | None,
    words: Words,
    counter: SubstringCounter,
    seeds: Substrings,
) -> Substrings:
    if not excluded:
        return seeds
    strings = spell(words, counter.nodes_of(seeds), seeds.lengths)
    return seeds.where(np.array([not excluded(text) for text in strings], np.bool_))


def _model(counter: SubstringCounter, characters: Floats, longer: Substrings) -> UnigramModel:
    weights = np.concatenate([characters, _merit(longer)])
    return UnigramModel(counter.lattice(longer), np.log(weights / weights.sum()))


def frequent_seeds(job: Job, limit: int, needed: int) -> UnigramModel:
    """The characters, then up to `limit` substrings by falling count in the corpus x length.

    A substring that occurs once, or always goes on with the same character, seldom makes a good
    piece. Such substrings are taken only from a corpus with too few others to choose from.
    """

    words, max_length = job.words, job.max_piece_length
    if words.seen is not words.counts:  # A weight must not change which words occur once.
        words = words._replace(counts=np.where(words.seen > 1, np.maximum(words.counts, 2.0), 1.0))

    def complete(found: Substrings) -> Flags:
        ends = (found.followers == VARIOUS) | (found.followers == WORD_END)
        return np.asarray(ends | (found.lengths == max_length))

    counter = SubstringCounter(words, job.covered, job.workers, job.reach)
    seeds = _best(counter, limit, max_length, 2.0, complete)
    if len(seeds.starts) < min(limit, needed + needed // 4):
        counter = SubstringCounter(words, job.covered, job.workers, job.reach)
        seeds = _best(counter, limit, max_length, 0.0, lambda found: found.lengths > 0)
    seeds = _without(job.excluded, words, counter, seeds)
    seeds = seeds.where(np.argsort(-_merit(seeds), kind="stable")[:limit])
    return _model(counter, counter.characters.counts, seeds)


def stock_seeds(job: Job, limit: int) -> UnigramModel:
    """The seeds of `tokenizers`: the inner nodes of a suffix tree of the *distinct* words.

    Those are the substrings with two different continuations, the end of a word being one.
    """
    words = job.words
    distinct = words._replace(counts=np.ones_like(words.counts))
    counter = SubstringCounter(distinct, job.covered, job.workers, job.reach)
    seeds = _best(counter, limit, job.max_piece_length, 2.0, lambda some: some.followers == VARIOUS)
    seeds = _without(job.excluded, words, counter, seeds)
    merits, strings = _merit(seeds).tolist(), spell(words, counter.nodes_of(seeds), seeds.lengths)
    order = sorted(range(len(strings)), key=lambda i: (merits[i], strings[i]), reverse=True)
    return _model(counter, character_counts(words), seeds.where(np.array(order[:limit], np.int64)))
