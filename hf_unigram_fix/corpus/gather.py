"""From a corpus to its tally, on local threads or on a cluster."""

import warnings
from collections.abc import Sized
from typing import Any

from ..hf.pipeline import Pipeline
from ..progress import progress_bar
from ..read.blocks import iterator_blocks
from ..read.ranges import in_ranges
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
    """The words may come back `cut`. With limits they do not, as those apply to whole words."""
    limits = Limits(options.min_count, options.max_words)
    plan = Plan(pipeline, limits, None if limits else cut)
    with cluster.connected(options, pipeline) as client:
        if isinstance(corpus, FileCorpus):
            tally = _from_files(plan, corpus, options, client)
        else:
            tally = _from_texts(plan, corpus, options, client)
    warn_of_left_out(tally)
    return tally


def _from_files(plan: Plan, corpus: FileCorpus, options: Counting, client: Any) -> Tally:
    sizes = [source.size for source in corpus.sources]
    total = None if None in sizes else sum(filter(None, sizes))
    with progress_bar(options.show_progress, "Counting", total, unit="B") as advance:
        if client is None:
            parts = corpus._replace(sources=in_ranges(*corpus, _RANGE_BYTES))
            tally, skipped = count_sources(plan, parts, options.num_threads, advance)
        else:
            tally, skipped = cluster.count_sources_on(client, plan, corpus, advance)
    warn_of_skipped(skipped)
    return tally


def _from_texts(plan: Plan, corpus: TextCorpus, options: Counting, client: Any) -> Tally:
    total = corpus.length or (len(corpus.texts) if isinstance(corpus.texts, Sized) else None)
    with progress_bar(options.show_progress, "Counting", total) as advance:
        blocks = iterator_blocks(corpus.texts, advance)
        if client is None:
            return count_blocks(plan, options.num_threads, pipes=[blocks])
        return cluster.count_blocks_on(client, plan, blocks)


def warn_of_left_out(tally: Tally) -> None:
    if tally.left_out_bytes:
        warnings.warn(
            f"min_count and max_words kept {len(tally):,} words, and left out "
            f"{100 * tally.left_out:.3g}% of the text.",
            stacklevel=3,
        )
