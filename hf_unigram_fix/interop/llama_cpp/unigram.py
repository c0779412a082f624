"""llama.cpp's two ways to encode with a Unigram model. They differ from each other in ties.

Both are plain Python, so they suit probes and samples, and are slow on large files.
"""

import math
import re
from collections.abc import Iterator, Mapping, Sequence

from ...conventions import BYTE_PIECES, UNKNOWN_PENALTY
from ...errors import InputError
from ...hf.compat import Encode
from ...hf.description import SPACE_MARK
from ...kernels.arrays import pack_strings
from ...spm.model import Normalization, PieceType
from ...spm.normalizer import build_normalizer, normalize
from .vocabulary import Vocabulary

_MATCHED_TYPES = (PieceType.NORMAL, PieceType.UNUSED)

# The type `plamo2` counts in whole units.
_UNITS_PER_SCORE = 10_000
_UNITS_OF_UNKNOWN = -10_000_000
_UNITS_OF_INVALID = -20_000_000


class _Pieces:
    """The scores of some pieces, with a quick way to find the pieces that begin at a place."""

    def __init__(self, scores: Mapping[str, float]) -> None:
        self._scores = scores
        self._starts = {piece[:end] for piece in scores for end in range(1, len(piece) + 1)}

    def at(self, text: str, start: int) -> Iterator[tuple[int, float]]:
        """The end and the score of each piece at `start`, the shortest first."""
        for end in range(start + 1, len(text) + 1):
            stretch = text[start:end]
            if stretch not in self._starts:
                return
            if stretch in self._scores:
                yield end, self._scores[stretch]


def unigram_encoder(vocabulary: Vocabulary) -> Encode:
    """The type `t5`. It searches from the left, so a tie goes to the longest last piece."""
    entries = list(zip(vocabulary.tokens, vocabulary.scores, vocabulary.token_types, strict=True))
    scores = {token: score for token, score, type_ in entries if type_ in _MATCHED_TYPES}
    pieces = _Pieces(scores)
    lowest = min((score for _, score, type_ in entries if type_ == PieceType.NORMAL), default=0.0)
    ids = vocabulary.ids()
    unknown_id = vocabulary.role_ids["unk"]
    normalizer = build_normalizer(
        Normalization(charsmap=vocabulary.charsmap, escape_whitespaces=False)
    )

    def encode_one(normalized: str) -> list[int]:
        text = _mark_spaces(normalized, vocabulary)
        result: list[int] = []
        for stretch in _best_from_the_left(text, pieces, lowest - UNKNOWN_PENALTY):
            id_ = ids[stretch] if stretch in scores else unknown_id
            if id_ != unknown_id or result[-1:] != [unknown_id]:
                result.append(id_)
        return result

    def encode(texts: Sequence[str]) -> list[list[int]]:
        normalized, _ = normalize(normalizer, pack_strings(texts))
        return [encode_one(text) for text in normalized.strings()]

    return encode


def _mark_spaces(text: str, vocabulary: Vocabulary) -> str:
    if vocabulary.remove_extra_whitespaces:
        return "".join(SPACE_MARK + word for word in re.findall("[^ ]+", text))
    if vocabulary.add_space_prefix and text.strip(" "):
        text = " " + text
    return text.replace(" ", SPACE_MARK)


def _best_from_the_left(text: str, pieces: _Pieces, unknown_score: float) -> list[str]:
    best = [0.0] + [-math.inf] * len(text)
    start_of_last = [0] * (len(text) + 1)
    for start in range(len(text)):
        candidates = {start + 1: unknown_score} | dict(pieces.at(text, start))
        for end, score in candidates.items():
            if best[start] + score > best[end]:
                best[end] = best[start] + score
                start_of_last[end] = start

    stretches = []
    end = len(text)
    while end:
        stretches.append(text[start_of_last[end] : end])
        end = start_of_last[end]
    return stretches[::-1]


def byte_unigram_encoder(vocabulary: Vocabulary) -> Encode:
    """The type `plamo2`. It searches from the right, so a tie goes to the longest first piece."""
    ids = vocabulary.ids()
    if not all(ids.get(piece) for piece in BYTE_PIECES):
        raise InputError(
            "For this type, llama.cpp needs all 256 byte pieces, and none at the id 0. Train with "
            "the preset llm."
        )
    units = {}
    for id_, token in enumerate(vocabulary.tokens):
        score = vocabulary.scores[id_] * _UNITS_PER_SCORE
        if vocabulary.token_types[id_] != PieceType.BYTE and _UNITS_OF_INVALID < score < math.inf:
            units[token] = math.copysign(math.floor(abs(score) + 0.5), score)  # As C rounds.
    pieces = _Pieces(units)

    def encode_one(text: str) -> list[int]:
        result = []
        for stretch in _best_from_the_right(text.removeprefix("\ufeff"), pieces):
            if stretch in units:
                result.append(ids[stretch])
            else:
                result += [ids[BYTE_PIECES[byte]] for byte in stretch.encode()]
        return result

    def encode(texts: Sequence[str]) -> list[list[int]]:
        return [encode_one(text) for text in texts]

    return encode


def _best_from_the_right(text: str, pieces: _Pieces) -> list[str]:
    best = [-math.inf] * len(text) + [0.0]
    end_of_first = [0] * len(text)
    for start in reversed(range(len(text))):
        longest_first = list(pieces.at(text, start))[::-1]
        for end, score in [*longest_first, (start + 1, _UNITS_OF_UNKNOWN)]:
            if best[end] + score > best[start]:
                best[start] = best[end] + score
                end_of_first[start] = end

    stretches = []
    start = 0
    while start < len(text):
        stretches.append(text[start : end_of_first[start]])
        start = end_of_first[start]
    return stretches
