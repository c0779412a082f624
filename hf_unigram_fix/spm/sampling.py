"""Random segmentations, for subword regularization: the options, the seeds and the draws."""

from dataclasses import dataclass
from numbers import Real
from typing import NamedTuple

import numpy as np

from ..errors import InputError, check_count, check_type, warn
from ..kernels.arrays import Ints, Packed
from .bpe_segmenter import BpeSegmenter
from .model import Model, PieceType
from .nbest import MOST_PATHS, BestPaths, best_paths
from .tokens import UNKNOWN, Tokens, joined_tokens
from .unigram_segmenter import UnigramSegmenter

_ALL_PATHS = -1
_SEED_RANGE = 1 << 63
_MOST_ALPHA = float(np.finfo(np.float32).max)  # As in SentencePiece.


@dataclass(frozen=True)
class Sampling:
    """SentencePiece's two options, which `SentencePieceEncoder.sample` explains."""

    alpha: float = 0.1
    nbest_size: int = _ALL_PATHS

    def __post_init__(self) -> None:
        check_type("alpha", self.alpha, Real, "a number")
        if not 0 <= self.alpha <= _MOST_ALPHA:  # NaN fails this too.
            raise InputError(f"alpha must be a finite number from 0 up, not {self.alpha}.")
        check_count("nbest_size", self.nbest_size, least=_ALL_PATHS)
        if self.nbest_size > MOST_PATHS:
            raise InputError(
                f"nbest_size must be at most {MOST_PATHS}, not {self.nbest_size}. To draw from all "
                "segmentations, pass -1."
            )

    def draws(self, text_count: int, seed: int | None = None) -> "Draws":
        """Without a seed, the system supplies one. No state is kept that a fork could copy."""
        check_count("seed", seed, optional=True, least=0)
        return Draws(self, np.random.default_rng(seed).integers(_SEED_RANGE, size=text_count))


class Draws(NamedTuple):
    """How to sample some texts. Each has a seed of its own, so threads change nothing."""

    sampling: Sampling
    seeds: Ints

    def part(self, start: int, stop: int) -> "Draws":
        return Draws(self.sampling, self.seeds[start:stop])


class Sampler:
    """Samples segmentations of normalized texts. Some of their tokens may be UNKNOWN."""

    def __init__(self, model: Model, segmenter: BpeSegmenter | UnigramSegmenter) -> None:
        self._segmenter = segmenter
        self._can_lose_text = bool(_characters_only_inside_pieces(model))

    def sample(self, texts: Packed, draws: Draws) -> Tokens:
        alpha, nbest_size = float(draws.sampling.alpha), draws.sampling.nbest_size
        if nbest_size == _ALL_PATHS or isinstance(self._segmenter, BpeSegmenter):
            drawn = self._segmenter.sample(texts, alpha, draws.seeds)
        elif nbest_size <= 1 or texts.size == 0:
            return self._segmenter(texts)
        else:
            each_text = (texts.part(number, number + 1) for number in range(texts.size))
            drawn = joined_tokens(
                [
                    _choose_path(self.best_paths(text, nbest_size), alpha, seed)
                    for text, seed in zip(each_text, draws.seeds.tolist(), strict=True)
                ]
            )
        if self._can_lose_text:
            return _with_unknowns_of(self._segmenter(texts), drawn)
        return drawn

    def best_paths(self, text: Packed, wanted: int) -> BestPaths:
        """Up to `wanted` segmentations of one text, for a Unigram model."""
        assert isinstance(self._segmenter, UnigramSegmenter)
        if wanted > 1:
            paths = best_paths(self._segmenter.pieces, text, wanted)
            if len(paths.scores):
                return paths
            warn(
                f"A text is too long to search for its {wanted} best segmentations, so it gets "
                "only the best, as in sentencepiece. Cut it into sentences, or sample with "
                "nbest_size=-1."
            )
        return BestPaths(self._segmenter(text), np.zeros(1, np.float32))


def _choose_path(paths: BestPaths, alpha: float, seed: int) -> Tokens:
    """One path, with a chance in proportion to its likelihood ** alpha."""
    scores = paths.scores.astype(np.float64)
    weights_so_far = np.cumsum(np.exp(alpha * (scores - scores.max())))
    share = seed / _SEED_RANGE  # A seed is itself a uniform draw.
    return paths.tokens.of_text(int(np.searchsorted(weights_so_far, share * weights_so_far[-1])))


def _characters_only_inside_pieces(model: Model) -> set[str]:
    """The characters that decode to something else if a sample leaves them on their own."""
    emitted = model.pieces_of_type(PieceType.NORMAL, PieceType.USER_DEFINED)
    characters = set("".join([*emitted, *model.pieces_of_type(PieceType.UNUSED)])) - emitted.keys()
    if model.byte_fallback:
        return characters & {model.space}  # Its bytes would decode to the mark, and not to a space.
    return characters


def _with_unknowns_of(best: Tokens, drawn: Tokens) -> Tokens:
    """The drawn tokens, but with the best ones wherever either has an unknown character.

    The places where both cut the texts divide them into *sections*, and each section is taken whole
    from one of the two.
    """
    best, drawn = best.filled(), drawn.filled()
    best_stops = np.cumsum(best.lengths, dtype=np.int64)
    drawn_stops = np.cumsum(drawn.lengths, dtype=np.int64)
    section_stops = np.intersect1d(best_stops, drawn_stops, assume_unique=True)
    best_sections = np.searchsorted(section_stops, best_stops)
    drawn_sections = np.searchsorted(section_stops, drawn_stops)

    has_unknown = np.zeros(len(section_stops), np.bool_)
    has_unknown[best_sections[best.ids == UNKNOWN]] = True
    has_unknown[drawn_sections[drawn.ids == UNKNOWN]] = True

    # `chosen` picks from the tokens of both, end to end, in the order of the text.
    stops = np.concatenate([best_stops, drawn_stops])
    is_chosen = np.concatenate([has_unknown[best_sections], ~has_unknown[drawn_sections]])
    chosen = np.flatnonzero(is_chosen)
    chosen = chosen[np.argsort(stops[chosen])]

    both = joined_tokens([best, drawn])
    text_starts = np.append(0, best_stops)[best.offsets]
    offsets = np.searchsorted(stops[chosen], text_starts, side="right")
    return Tokens(both.ids[chosen], both.lengths[chosen], offsets)
