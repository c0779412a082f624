"""Counting the *runs* of a corpus: two or more words, each after a single space."""

from collections.abc import Iterable
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from ..corpus.gather import gather_unweighed
from ..corpus.options import MEGABYTE, Counting
from ..corpus.sampling import draw_from_sources
from ..corpus.tally import Tally, add_up
from ..hf.description import split
from ..hf.phrases import WORD
from ..hf.pipeline import Pipeline
from ..kernels.arrays import Floats, without_last_bits
from ..read.texts import Corpus

_BYTES_PER_PIECE = 1000  # The sample of the runs grows with the vocabulary.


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


def count_runs(
    pipeline: Pipeline, sources: Iterable[tuple[Corpus, float]], counting: Counting, vocab_size: int
) -> Runs:
    """A sample of the runs in the normalized text. Each source comes with its factor."""
    spelling = pipeline.spelling
    space = spelling.to_piece(" ") if spelling.letters_are_characters else " "
    only_runs = split(f"(?:{space}{WORD}){{2,}}", "Removed") | {"invert": True}
    pipeline = Pipeline(pipeline.description | {"pre_tokenizer": only_runs})

    most_megabytes = (_BYTES_PER_PIECE * vocab_size + 1) / MEGABYTE  # The 1 outweighs rounding.
    megabytes = min(most_megabytes, counting.sample_mb or most_megabytes)
    counting = replace(counting, min_count=1, max_words=None, sample_mb=megabytes)

    samples: list[Tally] = []
    factors = np.empty(0)
    for corpus, factor in sources:
        samples.append(gather_unweighed(pipeline, corpus, counting, cut=None))
        factors = np.append(factors, factor)
        samples = draw_from_sources(samples, factors, int(megabytes * MEGABYTE))
    return Runs(samples, factors, space)


def _damped(sample: Tally) -> Tally:
    """The runs with weights at which repeating one adds little.

    A phrase that is worth a piece occurs in many different runs, and boilerplate repeats the same.
    """
    counts = sample.counts.astype(np.float64)
    # This is one over the chance that the run was kept.
    stands_for = np.maximum(without_last_bits(sample.omitted.threshold) / counts, 1.0)
    return Tally(sample.words, sample.counts, weights=np.sqrt(counts) * stands_for)
