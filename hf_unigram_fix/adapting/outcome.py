"""What a resize has done for its corpus, and what stood in its way."""

import math
import unicodedata

import numpy as np

from ..corpus.tally import Tally
from ..errors import warn
from ..hf.affixes import Affixes
from ..hf.description import Description, token_ids
from ..interop.counting.words import WordTokens, in_slices
from ..interop.opened import OpenedTokenizer
from ..kernels.arrays import Floats, code_points
from ..kernels.workers import Workers
from .job import ResizeJob

# So many bytes of the most frequent words are all looked at, and so many stand for the others.
_EXACT_BYTES = 2 << 20
_SAMPLE_BYTES = 1 << 20
_CHARACTERS_SHOWN = 10
# Marks follow letters, so many words begin with one only if the pre-tokenizer cuts before them.
_MOST_WORDS_WITH_MARK_FIRST = 0.05


def count_tokens(job: ResizeJob, tokenizer: OpenedTokenizer) -> int:
    """How many tokens the tokenizer makes of the job's words."""
    word_tokens = WordTokens(tokenizer)
    parts = in_slices(job.words.words, job.words.weighted.astype(np.float64))
    with Workers(job.plan.counting.num_threads) as workers:
        return round(math.fsum(workers.map(lambda part: word_tokens.uses(*part).sum(), parts)))


def sample_of(words: Tally) -> tuple[list[str], Floats]:
    """Some words, and for how many occurrences each stands."""
    ranking = words.ranking()
    bytes_so_far = np.cumsum(np.diff(words.words.offsets)[ranking])
    exact_count = int(np.searchsorted(bytes_so_far, _EXACT_BYTES, side="right"))
    step = max(math.ceil((bytes_so_far[-1] - _EXACT_BYTES) / _SAMPLE_BYTES), 1)

    sample = words.subset(np.concatenate([ranking[:exact_count], ranking[exact_count::step]]))
    weights = sample.weighted.astype(np.float64)
    weights[exact_count:] *= step
    return sample.words.strings(), weights


def warn_of_limits(job: ResizeJob, grown: Description) -> None:
    """Say what a grown vocabulary still cannot do for the corpus."""
    _warn_of_lost_characters(job, grown)
    _warn_of_cuts_at_marks(job)


def _warn_of_lost_characters(job: ResizeJob, grown: Description) -> None:
    if job.model.get("byte_fallback") or job.plan.spelling.is_byte_level:
        return
    points = code_points("".join(sorted(job.characters)))
    tokens = set(map(Affixes.of(job.model).removed_from, token_ids(grown)))
    wanted = map(chr, points[job.plan.rules.admits(points)])
    lost = [character for character in wanted if character not in tokens and character != "\0"]
    if lost:
        warn(
            f"{len(lost):,} of the corpus's characters save too little for a place, and stay "
            f"unknown, such as {''.join(lost[:_CHARACTERS_SHOWN])!r}. Raise vocab_size, or name "
            "those that you need (keep=, --keep)."
        )


def _warn_of_cuts_at_marks(job: ResizeJob) -> None:
    sample, weights = sample_of(job.words)
    texts = [job.plan.spelling.to_text(word) or " " for word in sample]
    begins_with_mark = [unicodedata.category(text[0]).startswith("M") for text in texts]
    share = weights[begins_with_mark].sum() / weights.sum()
    if share > _MOST_WORDS_WITH_MARK_FIRST:
        warn(
            "The tokenizer's pattern cuts the corpus's words at their combining marks, such as "
            "vowel signs, and no piece can cross a cut. So no vocabulary gets below "
            f"{weights.sum():,.0f} tokens. For fewer, train a new tokenizer."
        )
