"""From word counts to the text that BPE merges."""

import math
from collections.abc import Mapping
from dataclasses import replace
from itertools import pairwise

import numpy as np

from ..bpe.tables import BLOCKED, Text
from ..corpus.piece_rules import PieceRules
from ..corpus.tally import Tally
from ..errors import too_many_words
from ..hf.byte_level import BYTE_LEVEL_ALPHABET
from ..kernels.arrays import Ids, Ints, Packed, code_points, offsets_of

_MOST_CHARACTERS = (1 << 31) // 3
_WEIGHT_UNITS = 1 << 16  # Weighted counts are whole multiples of one over this.


def _in_characters(words: Packed) -> tuple[Ids, Ints]:
    """The code points of the words, and where each word begins among them."""
    data = words.data[: words.offsets[-1]]
    begins = data & 0xC0 != 0x80
    sizes = np.add.reduceat(begins, words.offsets[:-1], dtype=np.int64)
    return code_points(data.tobytes().decode()), offsets_of(sizes)


def _whole_weights(tally: Tally, sizes: Ints) -> Ints:
    """Integers, so that adding and taking back leaves no rest, and with no sum near 2**63."""
    weights = tally.weighted.astype(np.float64)
    if tally.weights is not None:
        weights *= _WEIGHT_UNITS / np.median(weights / tally.counts)
        # Rounding keeps the order in which they were added up from leaving a trace.
        weights = weights.astype(np.float32).astype(np.float64)
    shares = weights * sizes / 2.0**59
    excess = max(math.fsum(shares), 1.0) if shares.sum() > 0.5 else 1.0  # `fsum` ignores the order.
    return np.asarray(np.maximum(np.round(weights / excess), 1), np.int64)


def _reach_in_bytes(rules: PieceRules, points: Ids, offsets: Ints) -> Ids:
    """Behind ByteLevel a character stands for a byte, and the rules hold for what those spell."""
    table = np.full(max(int(points.max(initial=0)), 511) + 1, 0xFF, np.uint8)
    table[code_points("".join(BYTE_LEVEL_ALPHABET))] = np.arange(256)
    data = table[points].tobytes()
    words = [
        data[start:stop].decode(errors="surrogateescape")
        for start, stop in pairwise(offsets.tolist())
    ]
    spelled = np.frombuffer("".join(words).encode("utf-32-le", "surrogatepass"), "<i4").astype(
        np.int32
    )
    sizes = np.where(
        spelled >> 11 == 0xD800 >> 11, 1, np.digitize(spelled, [0, 0x80, 0x800, 0x10000])
    )
    rules, starts = replace(rules, spaces=" ", as_letters=""), offsets_of(sizes)
    reach = rules.reach(spelled, offsets_of(list(map(len, words))), np.zeros(len(words), np.int32))
    first_bytes = starts[np.arange(1, len(spelled) + 1) - reach]
    in_bytes = np.arange(1, len(points) + 1) - np.repeat(first_bytes, sizes)
    return np.asarray(in_bytes * np.repeat(rules.admits(spelled), sizes), np.int32)


def text_of(tally: Tally, rules: PieceRules, byte_level: bool, max_length: int) -> Text:
    """With one symbol for each character, and all of them BLOCKED as yet."""
    points, offsets = _in_characters(tally.words)
    if len(points) > _MOST_CHARACTERS:
        raise too_many_words(len(points), "characters", _MOST_CHARACTERS)
    sizes = np.diff(offsets)
    if not rules:
        reach = (np.arange(1, len(points) + 1) - np.repeat(offsets[:-1], sizes)).astype(np.int32)
    elif byte_level:
        reach = _reach_in_bytes(rules, points, offsets)
    else:
        reach = rules.reach(points, offsets, np.zeros(len(sizes), np.int32))
    return Text(
        points,
        symbols=np.full(len(points), BLOCKED, np.int32),
        lengths=np.ones(len(points), np.int32),
        reach=np.minimum(reach, min(max_length, len(points))),
        weights=np.repeat(_whole_weights(tally, sizes), sizes),
    )


def character_counts(points: Ids, weights: Ints) -> dict[str, int]:
    counts = np.zeros(points.max(initial=0) + 1, np.int64)
    np.add.at(counts, points, weights)
    return {chr(point): int(counts[point]) for point in np.flatnonzero(counts)}


def symbols_of(points: Ids, ids: Mapping[str, int]) -> Ids:
    """The id of each character, or BLOCKED."""
    table = np.full(0x110000, BLOCKED, np.int32)
    table[code_points("".join(ids))] = list(ids.values())
    return table[points]
