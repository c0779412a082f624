"""The *seeds*: the pieces that training starts from.

They are the characters, and the substrings of most *merit*, which is count times length.
"""

from collections.abc import Callable, Sequence

import numpy as np

from ..garbage import return_freed_memory
from ..kernels.arrays import Flags, Floats
from .engine import Job
from .known_pieces import build_lattice
from .lattice import UnigramModel, strings_ending_at
from .node_table import VARIOUS, WORD_END, Substrings
from .substrings import SubstringCounter, concatenate_substrings
from .words import Words, character_counts, node_counts

_REPEATED = 2.0  # The least count of a substring that occurs more than once.


def _merits(substrings: Substrings) -> Floats:
    return substrings.counts * substrings.lengths


def _best_substrings(
    counter: SubstringCounter,
    limit: int,
    max_length: int,
    min_count: float,
    is_eligible: Callable[[Substrings], Flags],
) -> Substrings:
    """The `limit` eligible substrings of most merit, and those that tie with the last of them."""
    contenders_by_length = []
    top_merits = np.empty(0)
    min_merit = 0.0  # It rises once there are more than `limit` contenders.

    substrings = counter.count_pairs(min_count)
    for length in range(2, max_length + 1):
        if length > 2:
            # A rarer substring falls short of `min_merit`, however far it is extended.
            useful_count = min_merit / max_length
            substrings = counter.extend(substrings, max(min_count, useful_count))
        contenders = substrings.where(is_eligible(substrings) & (_merits(substrings) >= min_merit))
        contenders_by_length.append(contenders)

        top_merits = np.concatenate([top_merits, _merits(contenders)])
        if len(top_merits) > limit:
            top_merits = np.partition(top_merits, -limit)[-limit:]
            min_merit = float(top_merits[0])
        if substrings.size == 0:
            break

    for number, group in enumerate(contenders_by_length):  # In place, to save memory.
        contenders_by_length[number] = group.where(_merits(group) >= min_merit)
    return_freed_memory()
    return concatenate_substrings(contenders_by_length)


def _drop_excluded(job: Job, counter: SubstringCounter, seeds: Substrings) -> Substrings:
    if job.excluded is None:
        return seeds
    strings = strings_ending_at(job.words, counter.end_nodes(seeds), seeds.lengths)
    is_allowed = np.array([not job.excluded(string) for string in strings], np.bool_)
    return seeds.where(is_allowed)


def _seed_model(
    counter: SubstringCounter, character_merits: Floats, longer: Substrings
) -> UnigramModel:
    """The model in which each seed's probability is in proportion to its merit."""
    merits = np.concatenate([character_merits, _merits(longer)])
    return UnigramModel(counter.build_lattice(longer), np.log(merits / merits.sum()))


def _words_for_seeding(job: Job) -> Words:
    """The words, with counts at which a weight does not change which words occur only once."""
    words = job.words
    if not words.is_weighted:
        return words
    if job.is_sample:  # Here the weights are the better counts, in units of one rare word.
        unit = np.median(words.counts[words.raw_counts == words.raw_counts.min()])
        return words._replace(counts=np.maximum(words.counts / unit, 1.0))
    counts = np.where(words.raw_counts > 1, np.maximum(words.counts, _REPEATED), 1.0)
    return words._replace(counts=counts)


def frequent_seeds(job: Job, limit: int, needed: int) -> UnigramModel:
    """The characters, then up to `limit` substrings by falling merit in the corpus.

    A substring that occurs once, or always goes on with the same character, seldom makes a good
    piece. Such substrings are taken only if there are too few others from which to choose the
    `needed` pieces.
    """
    words = _words_for_seeding(job)
    max_length = job.max_piece_length

    def is_complete(substrings: Substrings) -> Flags:
        """Whether no longer seed goes on to the right of the substring in all its occurrences."""
        has_no_fixed_symbol = (substrings.followers == VARIOUS) | (substrings.followers == WORD_END)
        return np.asarray(has_no_fixed_symbol | (substrings.lengths == max_length))

    def accept_all(substrings: Substrings) -> Flags:
        return np.ones(substrings.size, np.bool_)

    counter = SubstringCounter(words, job.covered, job.workers, job.length_limits)
    seeds = _best_substrings(
        counter, limit, max_length, min_count=_REPEATED, is_eligible=is_complete
    )
    enough = min(limit, needed + needed // 4)  # A quarter more leaves pruning a choice.
    if seeds.size < enough:
        counter = SubstringCounter(words, job.covered, job.workers, job.length_limits)
        seeds = _best_substrings(counter, limit, max_length, min_count=0.0, is_eligible=accept_all)

    return_freed_memory()
    seeds = _drop_excluded(job, counter, seeds)
    seeds = seeds.where(np.argsort(-_merits(seeds), kind="stable")[:limit])
    return _seed_model(counter, counter.characters.counts, seeds)


def given_seeds(words: Words, pieces: Sequence[str]) -> UnigramModel:
    """The characters, then those of `pieces` that occur, with probabilities by their merit."""
    lattice, _ = build_lattice(words, pieces)
    counts = np.zeros(len(lattice.lengths))
    np.add.at(counts, lattice.longest, node_counts(words))
    # A piece also occurs wherever a longer one ends with it.
    for length in range(int(lattice.lengths.max()), 1, -1):
        longer = np.flatnonzero(lattice.lengths == length)
        np.add.at(counts, lattice.shorter[longer], counts[longer])
    merits = counts * lattice.lengths
    return UnigramModel(lattice, np.log(merits / merits.sum()))


def stock_seeds(job: Job, limit: int) -> UnigramModel:
    """The seeds of `tokenizers`: the inner nodes of a suffix tree of the *distinct* words.

    Those are the substrings with two different continuations, the end of a word being one.
    """

    def is_branching(substrings: Substrings) -> Flags:
        return np.asarray(substrings.followers == VARIOUS)

    words = job.words
    each_word_once = words._replace(counts=np.ones_like(words.counts))
    counter = SubstringCounter(each_word_once, job.covered, job.workers, job.length_limits)
    seeds = _best_substrings(
        counter, limit, job.max_piece_length, min_count=_REPEATED, is_eligible=is_branching
    )
    seeds = _drop_excluded(job, counter, seeds)

    # As in the stock trainer, of two seeds with equal merit the greater string comes first.
    merits = _merits(seeds).tolist()
    strings = strings_ending_at(words, counter.end_nodes(seeds), seeds.lengths)
    order = sorted(range(seeds.size), key=lambda seed: (merits[seed], strings[seed]), reverse=True)
    seeds = seeds.where(np.array(order[:limit], np.int64))
    return _seed_model(counter, character_counts(words), seeds)
