"""Counting on the threads of this process.

Counting has two stages, because turning a chunk into words costs more than counting it. Each thread
first counts chunks in a counter of its own. When that counter is full, the thread turns each
distinct chunk into words once, and adds the words to a counter that all threads use.
"""

import threading
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import ExitStack
from typing import NamedTuple

from ..hf.pipeline import Pipeline
from ..kernels.arrays import Bytes, Counted
from ..kernels.background import in_background
from ..kernels.counter import StringCounter
from ..kernels.workers import Workers
from ..pretokenize.chunks import Chunker
from ..read.blocks import file_blocks, streams_of_files
from ..read.streams import Reader
from ..read.texts import FileCorpus
from .limits import Limits
from .partitions import Spill
from .piece_rules import EarlyCut
from .tally import Tally
from .text_units import cut_into_lines

# A counter with more strings or more bytes than this is full. Its chunks are then turned into
# words. A full counter of words is moved to the disk if the limits may leave some out.
FULL_ENTRIES = 750_000
FULL_BYTES = 48 << 20
THREAD_SHARE = 0.24  # A thread's own counter is full at this share of those sizes.


class CountingPlan(NamedTuple):
    """How words are made, and which are kept. It pickles, so a Dask worker can follow it."""

    pipeline: Pipeline
    limits: Limits = Limits()
    early_cut: EarlyCut | None = None  # Applied to each word before it is counted.
    longest_uncut_word: int | None = None  # A longer word is cut into its lines before that.


def count_sources(
    plan: CountingPlan,
    corpus: FileCorpus,
    threads: int | None,
    advance: Callable[[int], None] = lambda size: None,
) -> tuple[Tally, int]:
    """The tally of some files, and the number of bad records that were skipped.

    `advance` is told how many more bytes have been read.
    """
    readers = [Reader(source, corpus.reading, advance) for source in corpus.sources]
    files = []
    pipes = []
    downloads = []
    for reader in readers:
        if reader.source.remote:
            downloads.append(file_blocks(reader))
        elif reader.source.size is None:
            pipes.append(file_blocks(reader))
        else:
            files.append(reader)
    tally = count_blocks(plan, threads, streams_of_files(files), pipes, downloads)
    skipped = sum(reader.skipped for reader in readers)
    return tally, skipped


def count_blocks(
    plan: CountingPlan,
    threads: int | None,
    files: Sequence[Iterable[Bytes]] = (),
    pipes: Sequence[Iterable[Bytes]] = (),
    downloads: Sequence[Iterable[Bytes]] = (),
) -> Tally:
    """The tally of some streams of blocks of text. All threads count.

    Any thread may read one of `files`. Reading one of `pipes` can block, so that is left to the
    calling thread, which Ctrl-C wakes. `downloads` can block too, but are read side by side.
    """
    with ExitStack() as stack, Workers(threads) as workers:
        collector = _WordCollector(plan, stack, workers.stopping)
        stoppable = [in_background(download, workers.stopping) for download in downloads]
        workers.spread(collector.count, [*files, *stoppable], pipes)
        return collector.finish()


class _WordCollector:
    """What the threads of one count have in common. Each calls `count`, and then one `finish`."""

    def __init__(self, plan: CountingPlan, stack: ExitStack, stopping: threading.Event) -> None:
        self._chunker = Chunker(plan.pipeline)
        self._pipeline_name = plan.pipeline.name
        self._limits = plan.limits
        self._early_cut = plan.early_cut
        self._longest_uncut_word = plan.longest_uncut_word
        self._stack = stack  # It owns the file of the spill.
        self._stopping = stopping  # It is set when a thread fails or is interrupted.

        self._lock = threading.Lock()  # It guards the three attributes below.
        self._words = StringCounter()
        # The chunks that need the pipeline. It is slow, so equal ones are collected first.
        self._waiting_chunks = StringCounter()
        self._spill: Spill | None = None

    def count(self, blocks: Iterator[Bytes]) -> None:
        """Count the blocks that fall to one thread."""
        chunk_counter = StringCounter()
        for chunks in self._chunker.chunks(blocks):
            chunk_counter.add(chunks)
            if is_full(chunk_counter, THREAD_SHARE):
                self._turn_into_words(chunk_counter)
                chunk_counter.clear()
        if not self._stopping.is_set():
            self._turn_into_words(chunk_counter)

    def finish(self) -> Tally:
        """The words of all threads, within the limits."""
        self._run_pipeline()
        tally = self._words_in_memory()
        if self._spill is None:
            return self._limits.apply(tally)
        self._spill.add(tally)
        self._words = StringCounter()
        return self._limits.apply_to_partitions(self._spill.partitions())

    def _turn_into_words(self, chunk_counter: StringCounter) -> None:
        """Count the words that the shortcut gives, and leave the other chunks to the pipeline."""
        chunks, counts = chunk_counter.contents()
        words, declined_chunks = self._chunker.words_by_shortcut(chunks, counts, self._cut_early)
        with self._lock:
            self._add_words(words)
            self._waiting_chunks.add(*declined_chunks)
            if is_full(self._waiting_chunks):
                self._run_pipeline()

    def _run_pipeline(self) -> None:
        """Turn the waiting chunks into words, with the tokenizer's own pipeline."""
        for words in self._chunker.words_by_pipeline(*self._waiting_chunks.contents()):
            if self._stopping.is_set():
                break
            self._add_words(self._cut_early(words))
        self._waiting_chunks = StringCounter()

    def _cut_early(self, words: Counted) -> Counted:
        if self._longest_uncut_word is not None:
            whole_words, counts = words
            parts, parts_per_word = cut_into_lines(whole_words, self._longest_uncut_word)
            words = parts, (counts if parts is whole_words else counts.repeat(parts_per_word))
        if self._early_cut is None:
            return words
        return self._early_cut(*words)

    def _add_words(self, words: Counted) -> None:
        self._words.add(*words)
        has_spare_words = self._limits.may_leave_out(self._words.string_bytes)
        if is_full(self._words) and (has_spare_words or self._spill is not None):
            self._spill_words()

    def _spill_words(self) -> None:
        """Move the words from memory to the disk."""
        if self._spill is None:
            self._spill = Spill(self._stack)
        self._spill.add(self._words_in_memory())
        self._words = StringCounter()

    def _words_in_memory(self) -> Tally:
        words, counts = self._words.contents()
        return Tally(words, counts, pipeline=self._pipeline_name)


def is_full(counter: StringCounter, share: float = 1.0) -> bool:
    return len(counter) > share * FULL_ENTRIES or counter.string_bytes > share * FULL_BYTES
