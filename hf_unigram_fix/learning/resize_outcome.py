"""What a resize has done for its corpus, and what stood in its way."""

import math
import unicodedata
import warnings
from collections.abc import Sequence
from typing import Any

import numpy as np

from ..corpus.tally import Tally
from ..hf.description import Description, token_ids
from ..kernels.arrays import Floats, code_points
from .jobs import ResizeJob
from .piece_encoding import encode_with_model_alone

# So many bytes of the most frequent words are all looked at, and so many stand for the others.
_EXACT_BYTES = 2 << 20
_SAMPLE_BYTES = 1 << 20
_CHARACTERS_SHOWN = 10
# Marks follow letters, so many words begin with one only if the pre-tokenizer cuts before them.
_MOST_WORDS_WITH_MARK_FIRST = 0.05


def count_tokens(words: Tally, tokenizers: Sequence[Description]) -> list[int]:
    """How many tokens each tokenizer makes of the words. For very many words it is an estimate."""
    sample, weights = _sample_of(words)
    totals = []
    for description in tokenizers:
        lengths = [len(ids) for ids in encode_with_model_alone(description, sample)]
        totals.append(round(float(weights @ lengths)))
    return totals


def _sample_of(words: Tally) -> tuple[list[str], Floats]:
    """Some words, and for how many occurrences each stands."""
    ranking = words.ranking()
    bytes_so_far = np.cumsum(np.diff(words.words.offsets)[ranking])
    exact_count = int(np.searchsorted(bytes_so_far, _EXACT_BYTES, side="right"))
    step = max(math.ceil((bytes_so_far[-1] - _EXACT_BYTES) / _SAMPLE_BYTES), 1)

    sample = words.subset(np.concatenate([ranking[:exact_count], ranking[exact_count::step]]))
    weights = sample.weighted.astype(np.float64)
    weights[exact_count:] *= step
    return sample.words.strings(), weights


def warn_of_limits(job: ResizeJob[Any], grown: Description) -> None:
    """Say what a grown vocabulary still cannot do for the corpus."""
    _warn_of_lost_characters(job, grown)
    _warn_of_cuts_at_marks(job)


def _warn_of_lost_characters(job: ResizeJob[Any], grown: Description) -> None:
    if job.model.get("byte_fallback") or not job.spelling.letters_are_characters:
        return
    data = job.words.words.data[: job.words.words.offsets[-1]]
    points = code_points("".join(sorted(set(data.tobytes().decode()))))
    tokens = token_ids(grown)
    wanted = map(chr, points[job.rules.admits(points)])
    lost = [character for character in wanted if character not in tokens and character != "\0"]
    if lost:
        warnings.warn(
            f"{len(lost):,} of the corpus's characters do not fit, and stay unknown, such as "
            f"{''.join(lost[:_CHARACTERS_SHOWN])!r}. They need a vocab_size of "
            f"{job.training.vocab_size + len(lost)}, and longer pieces need more.",
            stacklevel=5,
        )


def _warn_of_cuts_at_marks(job: ResizeJob[Any]) -> None:
    sample, weights = _sample_of(job.words)
    texts = [job.spelling.to_text(word) or " " for word in sample]
    begins_with_mark = [unicodedata.category(text[0]).startswith("M") for text in texts]
    share = weights[begins_with_mark].sum() / weights.sum()
    if share > _MOST_WORDS_WITH_MARK_FIRST:
        warnings.warn(
            "The tokenizer's pattern cuts the corpus's words at their combining marks, such as "
            "vowel signs, and no piece can cross a cut. So no vocabulary gets below "
            f"{weights.sum():,.0f} tokens. For fewer, train a new tokenizer.",
            stacklevel=5,
        )
