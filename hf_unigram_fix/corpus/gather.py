"""From a corpus to its tally. This is where counting starts.

It chooses between local threads and a cluster, shows the progress, and warns of what was lost.
"""

import warnings
from collections.abc import Sized
from typing import Any

from ..hf.pipeline import Pipeline
from ..progress import progress_bar
from ..read.blocks import iterator_blocks
from ..read.ranges import cut_into_ranges
from ..read.texts import Corpus, FileCorpus, TextCorpus, warn_of_skipped
from . import cluster
from .limits import Limits
from .local import Plan, count_blocks, count_sources
from .options import Counting
from .piece_rules import EarlyCut
from .tally import Tally

_RANGE_BYTES = 2 << 20  # How much of a large plain file one thread takes at a time.


def gather_words(
    pipeline: Pipeline, corpus: Corpus, options: Counting, cut: EarlyCut | None = None
) -> Tally:
    """Count the words that `pipeline` makes of a corpus.

    `cut` saves memory by cutting the words while they are counted. Any limits in the options then
    hold for the parts.
    """
    plan = Plan(pipeline, Limits(options.min_count, options.max_words), early_cut=cut)
    with cluster.connect(options, pipeline) as client:
        if isinstance(corpus, FileCorpus):
            tally = _count_files(plan, corpus, options, client)
        else:
            tally = _count_texts(plan, corpus, options, client)
    warn_of_left_out(tally)
    return tally


def _count_files(plan: Plan, corpus: FileCorpus, options: Counting, client: Any) -> Tally:
    with progress_bar(options.show_progress, "Counting", _total_bytes(corpus), unit="B") as advance:
        if client is None:
            ranges = cut_into_ranges(corpus.sources, corpus.reading, _RANGE_BYTES)
            corpus_in_ranges = FileCorpus(ranges, corpus.reading)
            tally, skipped = count_sources(plan, corpus_in_ranges, options.num_threads, advance)
        else:
            tally, skipped = cluster.count_sources_on(client, plan, corpus, advance)
    warn_of_skipped(skipped)
    return tally


def _count_texts(plan: Plan, corpus: TextCorpus, options: Counting, client: Any) -> Tally:
    with progress_bar(options.show_progress, "Counting", _total_items(corpus)) as advance:
        blocks = iterator_blocks(corpus.texts, advance)
        if client is None:
            # As a pipe, the user's iterator is only ever run by the calling thread.
            return count_blocks(plan, options.num_threads, pipes=[blocks])
        return cluster.count_blocks_on(client, plan, blocks)


def _total_bytes(corpus: FileCorpus) -> int | None:
    """The size of all files, or None if one is a pipe."""
    total = 0
    for source in corpus.sources:
        if source.size is None:
            return None
        total += source.size
    return total


def _total_items(corpus: TextCorpus) -> int | None:
    """The number of texts or batches, or None if it is not known."""
    if corpus.length:
        return corpus.length
    if isinstance(corpus.texts, Sized):
        return len(corpus.texts)
    return None


def warn_of_left_out(tally: Tally) -> None:
    """Say how much of the text the limits left out, if any."""
    if tally.left_out_bytes:
        warnings.warn(
            f"min_count and max_words kept {len(tally):,} words, and left out "
            f"{100 * tally.left_out:.3g}% of the text.",
            stacklevel=3,
        )
