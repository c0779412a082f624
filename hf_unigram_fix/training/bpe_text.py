"""From word counts to the `Text` that the engine in `bpe/` merges: the words laid end to end.

The text is built a slice of the words at a time, so that nothing but the text itself is large.
"""

import math
import sys
from dataclasses import dataclass, field, replace

import numpy as np

from ..bpe.text import Text, blank_text, letter_counts
from ..corpus.length_limits import limits_for_length
from ..corpus.piece_rules import PieceRules
from ..corpus.tally import Tally
from ..errors import too_many_words
from ..hf.spelling import MarkedSpaces, Spelling
from ..kernels.arrays import Ids, Ints, code_points, offsets_of, without_last_bits
from ..kernels.strings import character_lengths, decode
from ..kernels.workers import Workers, slices
from .plan import Plan

_MOST_LETTERS = (1 << 31) // 3  # The engine indexes up to three places a letter, in 32 bits.
_SLICE_LETTERS = 1 << 16  # The arrays of one slice stay in the cache.
_WEIGHT_UNITS = 1 << 16  # A count of the median weight becomes this many whole units.
_MOST_TOTAL_WEIGHT = 2.0**59  # Over all letters. It keeps every sum of the engine below 2**63.
# Per byte: the size in UTF-8 of a character that begins with it, or 0 if none does.
_SIZE_BY_FIRST_BYTE = [1] * 0x80 + [0] * 0x40 + [2] * 0x20 + [3] * 0x10 + [4] * 0x10


@dataclass(frozen=True)
class PieceLimits:
    """What no merge may make. By default, any part of a word may be a piece."""

    rules: PieceRules = field(default_factory=PieceRules)
    spelling: Spelling = field(default_factory=MarkedSpaces)
    max_length: int = sys.maxsize  # In characters.
    # Whether a piece that ends inside a character reaches back only to that one's first byte.
    whole_endings: bool = False

    @classmethod
    def of(cls, plan: Plan) -> "PieceLimits":
        return cls(plan.rules, plan.spelling, plan.settings.max_piece_length)


def build_text(words: Tally, limits: PieceLimits, threads: int | None = None) -> Text:
    """The words with their letters, length limits and weights. The caller fills in the symbols."""
    word_lengths = character_lengths(words.words)
    offsets = offsets_of(word_lengths)
    if offsets[-1] > _MOST_LETTERS:
        raise too_many_words(int(offsets[-1]), "characters", _MOST_LETTERS)
    weights, _ = _whole_weights(words, word_lengths)
    text = blank_text(int(offsets[-1]), np.unique(weights))

    def fill(word_range: tuple[int, int]) -> None:
        first, last = word_range
        places = slice(offsets[first], offsets[last])
        letters = text.letters[places]
        decode(words.words.part(first, last), letters)
        own_offsets = offsets[first : last + 1] - offsets[first]
        text.length_limits[places] = _length_limits(limits, letters, own_offsets)
        weight_numbers = np.searchsorted(text.weights, weights[first:last])
        text.weight_numbers[places] = np.repeat(weight_numbers, word_lengths[first:last])

    with Workers(threads) as workers:
        workers.map(fill, slices(offsets, _SLICE_LETTERS))
    return text


def weight_scale(words: Tally) -> float:
    """The factor by which the weights in the text exceed those of the words."""
    _, scale = _whole_weights(words, character_lengths(words.words))
    return scale


def corpus_letter_counts(text: Text, words: Tally) -> dict[str, int]:
    """The weight of each letter of `text` in the whole corpus, of which `words` may be a sample."""
    counts = letter_counts(text)
    if not words.omitted:
        return counts
    scale = weight_scale(words)
    lacks = words.omitted.characters
    return {
        letter: max(count + round(scale * lacks.get(letter, 0.0)), 1)
        for letter, count in counts.items()
    }


def _whole_weights(words: Tally, word_lengths: Ints) -> tuple[Ints, float]:
    """The weight of each word as an integer, so that adding and taking back leaves no rest.

    The second result is the factor by which the weights were scaled.
    """
    weights = words.weighted.astype(np.float64)
    scale = 1.0
    if words.weights is not None and words:
        scale = _WEIGHT_UNITS / float(np.median(weights / words.counts))
        weights *= scale
        weights = without_last_bits(weights)

    shares_of_limit = weights * word_lengths / _MOST_TOTAL_WEIGHT
    if shares_of_limit.sum() > 0.5:  # Only near the limit is the exact sum worth its time.
        excess = max(math.fsum(shares_of_limit), 1.0)
        weights /= excess
        scale /= excess
    return np.asarray(np.maximum(np.round(weights), 1), np.int64), scale


def _length_limits(limits: PieceLimits, letters: Ids, offsets: Ints) -> Ids:
    """Per letter of the words that begin at `offsets`: the longest piece that may end there."""
    spelling = limits.spelling
    no_prefixes = np.zeros(len(offsets) - 1, np.int32)  # These words are not in a trie.
    longest = limits_for_length(
        limits.max_length, spelling.later_letters, letters, offsets, no_prefixes
    )
    if limits.rules and spelling.is_byte_level:
        by_rules = _limits_in_letters(limits.rules, spelling, letters, offsets)
        np.minimum(longest, by_rules, out=longest)
    elif limits.rules:
        np.minimum(longest, _limits_of_rules(limits.rules, letters, offsets), out=longest)
    if limits.whole_endings:
        _limit_to_whole_endings(longest, letters, spelling)
    return longest


def _limit_to_whole_endings(longest: Ids, letters: Ids, spelling: Spelling) -> None:
    alphabet = code_points(spelling.alphabet)
    size_of_letter = np.zeros(max(alphabet.max(), letters.max(initial=0)) + 1, np.uint8)
    size_of_letter[alphabet] = _SIZE_BY_FIRST_BYTE
    sizes = size_of_letter[letters]
    for bytes_so_far in (1, 2, 3):
        # These places are so many bytes into a character that has more.
        places = np.flatnonzero(sizes > bytes_so_far) + bytes_so_far - 1
        places = places[places < len(longest)]  # A very long word may be cut inside a character.
        longest[places] = np.minimum(longest[places], bytes_so_far)


def _limits_of_rules(rules: PieceRules, points: Ids, offsets: Ints) -> Ids:
    shared_prefixes = np.zeros(len(offsets) - 1, np.int32)  # These words are not in a trie.
    return rules.length_limits(points, offsets, shared_prefixes)


def _limits_in_letters(rules: PieceRules, spelling: Spelling, letters: Ids, offsets: Ints) -> Ids:
    """Per letter: its length limit, if the piece rules hold for the characters that are spelled."""
    characters = spelling.characters_of(letters, offsets)
    rules = replace(rules, spaces=" ", partial_letters="")
    in_characters = _limits_of_rules(rules, characters.points, characters.offsets)

    # Per character: where the longest piece that ends there begins.
    first_character = np.arange(1, len(characters.points) + 1) - in_characters
    first_letter = offsets_of(characters.widths)[first_character]

    longest = np.arange(1, len(letters) + 1) - np.repeat(first_letter, characters.widths)
    # The letters of a character from an unwanted script must not even merge with each other.
    is_admitted = np.repeat(rules.admits(characters.points), characters.widths)
    longest[~is_admitted] = 0
    return np.asarray(longest, np.int32)
