"""From runs of words to phrases, by BPE in which each word is one symbol."""

import numpy as np

from ...bpe.tables import Doubts
from ...bpe.text import BLOCKED, Text, blank_text
from ...bpe.training import Merge, best_merges
from ...corpus.piece_rules import PieceRules
from ...corpus.scripts import script_numbers
from ...corpus.tally import Tally
from ...kernels.arrays import Flags, Ids, code_points, offsets_of, pack_strings, without_last_bits
from ...kernels.counter import StringCounter
from ..bpe_text import weight_scale
from ..jobs import TrainingJob
from ..options import Training
from ..runs import Runs

MOST_WORDS = 4
_LEAST_RUNS = 3  # A phrase must occur in so many distinct runs.
_WEIGHT_UNITS = 1 << 10  # A run of the median weight weighs this many whole units.
_MOST_WEIGHT = 1 << 34  # It keeps the engine's sums within 64 bits.


def by_falling_uses(word_merges: list[Merge], phrase_merges: list[Merge]) -> list[Merge]:
    """The order in which the merges get their places. Each follows those of its parts."""
    # A sample may overrate a phrase, but it cannot be more frequent than its parts.
    uses = {merge.piece: merge.uses for merge in word_merges}
    for merge in phrase_merges:
        uses[merge.piece] = min(merge.uses, uses[merge.left], uses[merge.right])
    return sorted([*word_merges, *phrase_merges], key=lambda merge: -uses[merge.piece])


def learn_phrases(job: TrainingJob[Training], runs: Runs, word_merges: list[Merge]) -> list[Merge]:
    """The merges of phrases, with uses on the scale of those of `word_merges`."""
    spelling = job.spelling
    space = spelling.to_piece(" ")
    pieces = [merge.piece for merge in word_merges if merge.uses and merge.piece.startswith(space)]
    texts = [spelling.to_text(piece) for piece in pieces]
    words = {
        piece: text.replace(" ", runs.space)
        for piece, text in zip(pieces, texts, strict=True)
        if text
    }
    tally = runs.tally_for(job.training.vocab_size)
    if not words or not tally:
        return []

    scale = _WEIGHT_UNITS / float(np.median(tally.weighted))
    text = _text_of_words(job, tally, runs.space, list(words.values()), scale)
    merges = best_merges(text, list(words), len(word_merges), Doubts(), lambda left, right: True)

    # The parts of a phrase occur wherever it does, so this drops no part of one that stays.
    reserved = set(job.layout.reserved)
    to_word_scale = weight_scale(job.words) / scale
    return [
        merge._replace(uses=round(merge.uses * to_word_scale))
        for merge in merges
        if merge.places >= _LEAST_RUNS and merge.piece not in reserved
    ]


def _text_of_words(
    job: TrainingJob[Training], tally: Tally, space: str, words: list[str], scale: float
) -> Text:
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
    if job.rules.split_by_unicode_script:
        first_letters = code_points("".join(word[1:2] or word for word in words))
        scripts = script_numbers(first=1, inherited=0)[first_letters][numbers]
        follows_word[1:] &= scripts[1:] == scripts[:-1]
    lengths = np.array([len(word) for word in words], np.int32)[numbers]
    text.reach[:] = _reach(follows_word, lengths, job.max_phrase_length)
    return text


def _reach(follows_word: Flags, lengths: Ids, max_length: int) -> Ids:
    """Per word: how many words the longest phrase has that may end there.

    >>> _reach(np.array([False, True, True, False]), np.array([3, 4, 2, 2]), max_length=7).tolist()
    [1, 2, 2, 1]
    """
    reach = np.ones(len(lengths), np.int32)
    phrase_lengths = lengths.copy()
    for earlier in range(1, MOST_WORDS):
        phrase_lengths[earlier:] += lengths[:-earlier]
        has_earlier_word = follows_word[1:][: len(reach[earlier:])]
        is_short = phrase_lengths[earlier:] <= max_length
        reach[earlier:] += (reach[earlier:] == earlier) & has_earlier_word & is_short
    return reach
