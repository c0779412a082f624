"""From a corpus to its tally. This is where counting starts.

It chooses between local threads and a cluster, shows the progress, and warns of what was lost.
"""

from collections.abc import Sized
from typing import Any

from ..garbage import return_freed_memory
from ..hf.pipeline import Pipeline
from ..progress import progress_bar
from ..read.blocks import iterator_blocks
from ..read.options import FILE
from ..read.ranges import RANGE_BYTES, cut_into_ranges
from ..read.texts import Corpus, FileCorpus, TextCorpus, warn_of_skipped
from . import cluster
from .left_out import losses_by_source, warn_of_left_out
from .limits import Limits
from .local import CountingPlan, count_blocks, count_sources
from .options import Counting
from .piece_rules import EarlyCut
from .sampling import draw_sample, warn_of_sample, weighed
from .tally import Tally
from .text_units import longest_uncut_word


def gather_words(
    pipeline: Pipeline, corpus: Corpus, options: Counting, cut: EarlyCut | None = None
) -> Tally:
    """Count the words that `pipeline` makes of a corpus, within the limits of `options`.

    `cut` saves memory by cutting the words while they are counted. The words may come back whole
    all the same, if `min_count` or `max_words` is set.
    """
    return finish_sample(gather_unweighed(pipeline, corpus, options, cut))


def gather_unweighed(
    pipeline: Pipeline, corpus: Corpus, options: Counting, cut: EarlyCut | None
) -> Tally:
    """As `gather_words`, but a sample is left for `finish_sample`, and can still be cut down."""
    limits = Limits.of(options)
    plan = CountingPlan(pipeline, limits, early_cut=None if limits.need_whole_words else cut)
    with cluster.connect(options, pipeline) as client:
        if isinstance(corpus, FileCorpus):
            if corpus.reading.text_unit == FILE:
                plan = plan._replace(longest_uncut_word=longest_uncut_word(limits))
            tally = _count_files(plan, corpus, options, client)
            warn_of_left_out(tally, losses_by_source(tally, plan, corpus.for_second_pass()))
        else:
            tally = _count_texts(plan, corpus, options, client)
            warn_of_left_out(tally)
    return_freed_memory()
    return within_budget(tally, options, cut)


def within_budget(tally: Tally, options: Counting, cut: EarlyCut | None) -> Tally:
    """The words, or if they exceed `sample_mb`, an unweighed sample of the parts of `cut`."""
    budget = options.sample_bytes
    if budget is None or tally.word_bytes <= budget:
        return tally
    return draw_sample(tally if cut is None else cut.of_tally(tally), budget)


def finish_sample(tally: Tally) -> Tally:
    """If the words are an unweighed sample: weigh them, and tell the user."""
    warn_of_sample(tally)
    return weighed(tally)


def _count_files(plan: CountingPlan, corpus: FileCorpus, options: Counting, client: Any) -> Tally:
    with progress_bar(options.show_progress, "Counting", _total_bytes(corpus), unit="B") as advance:
        if client is None:
            ranges = cut_into_ranges(corpus.sources, corpus.reading, RANGE_BYTES)
            corpus_in_ranges = FileCorpus(ranges, corpus.reading)
            tally, skipped = count_sources(plan, corpus_in_ranges, options.num_threads, advance)
        else:
            tally, skipped = cluster.count_sources_on(client, plan, corpus, advance)
    warn_of_skipped(skipped, corpus.reading)
    return tally


def _count_texts(plan: CountingPlan, corpus: TextCorpus, options: Counting, client: Any) -> Tally:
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
