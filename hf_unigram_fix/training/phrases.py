"""Learning phrases: pieces of two to four whole words. docs/phrases.md says what they are for.

The words are learned as without phrases. A second pass counts a sample of the *runs*: two or more
words, each after a single space. Phrases are learned from those by BPE, with each word as one
symbol, and compete with the pieces of words.

In a Unigram model, a phrase scores a little more than its words do together. So it is chosen where
its words would have been, and does not cut a longer word, as "▁can▁be" would cut "can better" at
its true probability.
"""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from ..bpe.tables import PiecesToCheck
from ..bpe.text import BLOCKED, Text, blank_text
from ..bpe.training import Merge, best_merges
from ..corpus.gather import gather_unweighed
from ..corpus.options import MEGABYTE
from ..corpus.piece_rules import PieceRules
from ..corpus.sampling import draw_from_sources
from ..corpus.scripts import script_numbers
from ..corpus.tally import Tally, add_up
from ..hf.description import SPACE_MARK, split
from ..hf.phrases import WORD
from ..hf.pipeline import Pipeline
from ..kernels.arrays import (
    Flags,
    Floats,
    Ids,
    code_points,
    offsets_of,
    pack_strings,
    without_last_bits,
)
from ..kernels.counter import StringCounter
from ..read.texts import Corpus
from ..unigram.engine import Vocabulary
from ..unigram.scores import round_to_grid
from .bpe_text import weight_scale
from .plan import Plan

_BYTES_PER_PIECE = 1000  # The sample of the runs grows with the vocabulary.

MOST_WORDS = 4
_LEAST_RUNS = 3  # A phrase must occur in so many distinct runs.
_WEIGHT_UNITS = 1 << 10  # A run of the median weight weighs this many whole units.
_MOST_WEIGHT = 1 << 34  # It keeps the engine's sums within 64 bits.

_BONUS_PER_TOKEN = 0.25  # In nats, for each token that a phrase saves. So the fewest tokens win.
_BONUS_OF_THE_BEST = 0.125  # Between overlapping phrases, the more frequent one wins.


class Runs(NamedTuple):
    """The runs of a corpus, as text. They are not in ByteLevel's letters."""

    samples: list[Tally]  # One for each source. They are unweighed, and can still be cut down.
    factors: Floats  # Of the sources.
    space: str  # What stands before each word.

    def tally_for(self, vocab_size: int) -> Tally:
        """The runs with their weights, for a vocabulary up to the size they were counted for."""
        samples = draw_from_sources(self.samples, self.factors, _BYTES_PER_PIECE * vocab_size)
        return add_up(
            _damped(sample).times(factor)
            for sample, factor in zip(samples, self.factors, strict=True)
        )


def count_runs(plan: Plan, corpus: Corpus) -> Tally:
    """An unweighed sample of the runs in the normalized text of one source."""
    only_runs = split(f"(?:{plan.spelling.normalized_space}{WORD}){{2,}}", "Removed")
    # A text without punctuation is one run, which might not fit into the sample.
    description = plan.pipeline.description | {"pre_tokenizer": only_runs | {"invert": True}}
    pipeline = Pipeline(description, breaks_long_chunks=True)
    counting = replace(plan.counting, min_count=1, max_words=None, sample_mb=_sample_mb(plan))
    return gather_unweighed(pipeline, corpus, counting, cut=None)


def mix_runs(plan: Plan, sources: Iterable[Tally], factors: Sequence[float]) -> Runs:
    """One sample of the runs of all sources, which have these factors."""
    samples: list[Tally] = []
    for runs in sources:
        samples.append(runs)
        so_far = np.array(factors[: len(samples)])
        samples = draw_from_sources(samples, so_far, int(_sample_mb(plan) * MEGABYTE))
    return Runs(samples, np.array(factors), plan.spelling.normalized_space)


def _sample_mb(plan: Plan) -> float:
    most_bytes = _BYTES_PER_PIECE * plan.settings.vocab_size
    most_megabytes = (most_bytes + 1) / MEGABYTE  # The 1 outweighs rounding.
    return min(most_megabytes, plan.counting.sample_mb or most_megabytes)


def _damped(sample: Tally) -> Tally:
    """The runs with weights at which repeating one adds little.

    A phrase that is worth a piece occurs in many different runs, and boilerplate repeats the same.
    """
    counts = sample.counts.astype(np.float64)
    # This is one over the chance that the run was kept.
    stands_for = np.maximum(without_last_bits(sample.omitted.threshold) / counts, 1.0)
    return Tally(sample.words, sample.counts, weights=np.sqrt(counts) * stands_for)


def by_falling_uses(word_merges: list[Merge], phrase_merges: list[Merge]) -> list[Merge]:
    """The order in which the merges get their places. Each follows those of its parts."""
    # A sample may overrate a phrase, but it cannot be more frequent than its parts.
    uses = {merge.piece: merge.uses for merge in word_merges}
    for merge in phrase_merges:
        uses[merge.piece] = min(merge.uses, uses[merge.left], uses[merge.right])
    return sorted([*word_merges, *phrase_merges], key=lambda merge: -uses[merge.piece])


def learn_phrases(plan: Plan, counted: Tally, runs: Runs, word_merges: list[Merge]) -> list[Merge]:
    """The merges of phrases, with uses on the scale of `word_merges`, which `counted` gave."""
    spelling = plan.spelling
    space = spelling.to_piece(" ")
    pieces = [merge.piece for merge in word_merges if merge.uses and merge.piece.startswith(space)]
    texts = [spelling.to_text(piece) for piece in pieces]
    words = {
        piece: text.replace(" ", runs.space)
        for piece, text in zip(pieces, texts, strict=True)
        if text
    }
    tally = runs.tally_for(plan.settings.vocab_size)
    if not words or not tally:
        return []

    scale = _WEIGHT_UNITS / float(np.median(tally.weighted))
    text = _text_of_words(plan, tally, runs.space, list(words.values()), scale)
    merges = best_merges(
        text, list(words), len(word_merges), PiecesToCheck(), lambda left, right: True
    )

    # The parts of a phrase occur wherever it does, so this drops no part of one that stays.
    reserved = set(plan.layout.reserved)
    to_word_scale = weight_scale(counted) / scale
    return [
        merge._replace(uses=round(merge.uses * to_word_scale))
        for merge in merges
        if merge.places >= _LEAST_RUNS and merge.piece not in reserved
    ]


def _text_of_words(plan: Plan, tally: Tally, space: str, words: list[str], scale: float) -> Text:
    """The runs with one place for each word. Its symbol is its index in `words`, or BLOCKED."""
    before_spaces = PieceRules(split_by_whitespace=True, spaces=space)
    run_words, words_per_run = before_spaces.cut_into_parts(tally.words)

    numbers = np.empty(run_words.size, np.int64)
    numbering = StringCounter()
    numbering.add(pack_strings(words))
    numbering.add(run_words, entries=numbers)
    is_piece = numbers < len(words)
    numbers[~is_piece] = 0

    run_weights = without_last_bits(tally.weighted * scale)
    weights = np.clip(np.round(run_weights), 1, _MOST_WEIGHT).astype(np.int64)
    text = blank_text(len(numbers), np.unique(weights))
    text.letters[:] = numbers
    text.symbols[:] = np.where(is_piece, numbers, BLOCKED)
    text.weight_numbers[:] = np.repeat(np.searchsorted(text.weights, weights), words_per_run)

    follows_word = np.ones(len(numbers), np.bool_)
    follows_word[offsets_of(words_per_run)[:-1]] = False
    if plan.rules.split_by_unicode_script:
        first_letters = code_points("".join(word[1:2] or word for word in words))
        scripts = script_numbers(first=1, inherited=0)[first_letters][numbers]
        follows_word[1:] &= scripts[1:] == scripts[:-1]
    lengths = np.array([len(word) for word in words], np.int32)[numbers]
    text.length_limits[:] = _length_limits(
        follows_word, lengths, plan.settings.max_phrase_length or 0
    )
    return text


def _length_limits(follows_word: Flags, lengths: Ids, max_length: int) -> Ids:
    """Per word: how many words the longest phrase has that may end there.

    >>> follows_word = np.array([False, True, True, False])
    >>> _length_limits(follows_word, np.array([3, 4, 2, 2]), max_length=7).tolist()
    [1, 2, 2, 1]
    """
    limits = np.ones(len(lengths), np.int32)
    phrase_lengths = lengths.copy()
    for earlier in range(1, MOST_WORDS):
        phrase_lengths[earlier:] += lengths[:-earlier]
        has_earlier_word = follows_word[1:][: len(limits[earlier:])]
        is_short = phrase_lengths[earlier:] <= max_length
        limits[earlier:] += (limits[earlier:] == earlier) & has_earlier_word & is_short
    return limits


def scored_phrases(phrases: Sequence[str], words: Vocabulary) -> Vocabulary:
    """The `phrases`, the most frequent first, with scores that suit the pieces of `words`.

    >>> scored_phrases(["▁of▁it"], [("▁of", -3.0), ("▁", -2.0), ("it", -4.0)])
    [('▁of▁it', -8.625)]
    """
    scores = dict(words)
    lowest = min(scores.values())
    word_scores: dict[str, float] = {}
    totals = []
    for rank, phrase in enumerate(phrases):
        total = _BONUS_OF_THE_BEST * (1 - rank / len(phrases)) - _BONUS_PER_TOKEN
        for letters in phrase.split(SPACE_MARK)[1:]:
            if letters not in word_scores:
                word_scores[letters] = _best_score(SPACE_MARK + letters, scores, lowest)
            total += word_scores[letters] + _BONUS_PER_TOKEN
        totals.append(total)
    return list(zip(phrases, round_to_grid(np.array(totals)).tolist(), strict=True))


def _best_score(word: str, scores: Mapping[str, float], lowest: float) -> float:
    """The score of the word's best path. A character that is no piece counts as the worst piece."""
    best = [0.0]
    for end in range(1, len(word) + 1):
        paths = [
            best[start] + scores[word[start:end]]
            for start in range(end)
            if word[start:end] in scores
        ]
        best.append(max(paths, default=best[-1] + lowest))
    return best[-1]
