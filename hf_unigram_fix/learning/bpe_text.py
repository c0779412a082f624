"""From word counts to the `Text` that the engine in `bpe/` merges: the words laid end to end."""

import math
from collections.abc import Mapping
from dataclasses import replace

import numpy as np

from ..bpe.tables import BLOCKED, Text
from ..corpus.piece_lengths import reach_within
from ..corpus.piece_rules import PieceRules
from ..corpus.tally import Tally
from ..errors import too_many_words
from ..hf.spelling import Spelling
from ..kernels.arrays import CODE_POINT_COUNT, Ids, Ints, code_points, offsets_of

_MOST_LETTERS = (1 << 31) // 3  # The engine indexes up to three places a letter, in 32 bits.
_WEIGHT_UNITS = 1 << 16  # A count of the median weight becomes this many whole units.
_MOST_TOTAL_WEIGHT = 2.0**59  # Over all letters. It keeps every sum of the engine below 2**63.
# Per byte: the size in UTF-8 of a character that begins with it, or 0 if none does.
_SIZE_BY_FIRST_BYTE = [1] * 0x80 + [0] * 0x40 + [2] * 0x20 + [3] * 0x10 + [4] * 0x10


def build_text(words: Tally, rules: PieceRules, spelling: Spelling, max_length: int) -> Text:
    """The words with one symbol for each letter. The caller fills in the symbols' ids.

    No merge will make a piece that breaks the `rules`, or has more than `max_length` characters.
    """
    letters, offsets = letters_of(words)
    weights, _ = whole_weights(words, np.diff(offsets))
    return text_of_letters(letters, offsets, weights, rules, spelling, max_length)


def text_of_letters(
    letters: Ids,
    offsets: Ints,
    weights: Ints,
    rules: PieceRules,
    spelling: Spelling,
    max_length: int,
) -> Text:
    """As `build_text`, for words that begin at `offsets` among `letters`, and have `weights`."""
    word_lengths = np.diff(offsets)

    if not rules:
        reach = _reach_to_start_of_word(offsets)
    elif spelling.letters_are_characters:
        reach = _reach_under(rules, letters, offsets)
    else:
        reach = _reach_in_letters(rules, spelling, letters, offsets)

    if spelling.letters_are_characters:
        reach = np.minimum(reach, min(max_length, len(letters)))
    else:
        no_prefixes = np.zeros(len(word_lengths), np.int32)
        limit = reach_within(max_length, spelling.later_letters, letters, offsets, no_prefixes)
        reach = np.minimum(reach, limit, out=limit)

    return Text(
        points=letters,
        symbols=np.full(len(letters), BLOCKED, np.int32),
        lengths=np.ones(len(letters), np.int32),
        reach=reach,
        weights=np.repeat(weights, word_lengths),
    )


def with_whole_endings(text: Text, spelling: Spelling) -> Text:
    """A copy in which a piece that ends inside a character reaches back only to its first byte."""
    size_of_letter = np.zeros(CODE_POINT_COUNT, np.uint8)
    size_of_letter[code_points(spelling.alphabet)] = _SIZE_BY_FIRST_BYTE
    sizes = size_of_letter[text.points]

    reach = text.reach.copy()
    for bytes_so_far in (1, 2, 3):
        # These places are so many bytes into a character that has more.
        places = np.flatnonzero(sizes > bytes_so_far) + bytes_so_far - 1
        places = places[places < len(reach)]  # A very long word may be cut inside a character.
        reach[places] = np.minimum(reach[places], bytes_so_far)
    return text._replace(reach=reach)


def character_counts(points: Ids, weights: Ints) -> dict[str, int]:
    """The total weight of each character, in the order of the code points."""
    counts = np.zeros(points.max(initial=0) + 1, np.int64)
    np.add.at(counts, points, weights)
    return {chr(point): int(counts[point]) for point in np.flatnonzero(counts)}


def character_symbols(points: Ids, ids: Mapping[str, int]) -> Ids:
    """The id of each character, or BLOCKED for one that has no id."""
    id_of_point = np.full(CODE_POINT_COUNT, BLOCKED, np.int32)
    id_of_point[code_points("".join(ids))] = list(ids.values())
    return id_of_point[points]


def letters_of(tally: Tally) -> tuple[Ids, Ints]:
    """The code points of the words, and where each word begins among them."""
    words = tally.words
    data = words.data[: words.offsets[-1]]
    begins_a_character = data & 0xC0 != 0x80
    lengths = np.add.reduceat(begins_a_character, words.offsets[:-1], dtype=np.int64)
    offsets = offsets_of(lengths)
    if offsets[-1] > _MOST_LETTERS:
        raise too_many_words(int(offsets[-1]), "characters", _MOST_LETTERS)
    return code_points(data.tobytes().decode()), offsets


def whole_weights(words: Tally, word_lengths: Ints) -> tuple[Ints, float]:
    """The weight of each word as an integer, so that adding and taking back leaves no rest.

    The second result is the factor by which the weights were scaled.
    """
    weights = words.weighted.astype(np.float64)
    scale = 1.0
    if words.weights is not None and words:
        scale = _WEIGHT_UNITS / float(np.median(weights / words.counts))
        weights *= scale
        # The last bits show in which order the weights were added up, so they are rounded away.
        weights = weights.astype(np.float32).astype(np.float64)

    shares_of_limit = weights * word_lengths / _MOST_TOTAL_WEIGHT
    if shares_of_limit.sum() > 0.5:  # Only near the limit is the exact sum worth its time.
        excess = max(math.fsum(shares_of_limit), 1.0)
        weights /= excess
        scale /= excess
    return np.asarray(np.maximum(np.round(weights), 1), np.int64), scale


def _reach_to_start_of_word(offsets: Ints) -> Ids:
    """Without piece rules, a piece may reach back to the first letter of its word."""
    word_starts = np.repeat(offsets[:-1], np.diff(offsets))
    return (np.arange(1, offsets[-1] + 1) - word_starts).astype(np.int32)


def _reach_under(rules: PieceRules, points: Ids, offsets: Ints) -> Ids:
    shared_prefixes = np.zeros(len(offsets) - 1, np.int32)  # These words are not in a trie.
    return rules.reach(points, offsets, shared_prefixes)


def _reach_in_letters(rules: PieceRules, spelling: Spelling, letters: Ids, offsets: Ints) -> Ids:
    """The reach of each letter, where the piece rules hold for the characters that they spell."""
    characters = spelling.characters_of(letters, offsets)
    rules = replace(rules, spaces=" ", partial_letters="")
    reach_in_characters = _reach_under(rules, characters.points, characters.offsets)

    # Per character: where the longest piece that ends there begins.
    first_character = np.arange(1, len(characters.points) + 1) - reach_in_characters
    first_letter = offsets_of(characters.widths)[first_character]

    reach = np.arange(1, len(letters) + 1) - np.repeat(first_letter, characters.widths)
    # The letters of a character from an unwanted script must not even merge with each other.
    is_admitted = np.repeat(rules.admits(characters.points), characters.widths)
    reach[~is_admitted] = 0
    return np.asarray(reach, np.int32)
