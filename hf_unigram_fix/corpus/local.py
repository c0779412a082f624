"""Counting on the threads of this process."""

import threading
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import ExitStack
from itertools import chain

from ..hf.pipeline import Pipeline
from ..kernels.arrays import Bytes
from ..kernels.counter import StringCounter
from ..kernels.workers import Workers
from ..read.blocks import file_blocks
from ..read.options import Reading
from ..read.sources import Source, in_ranges
from ..read.streams import Reader, is_plain
from ..read.texts import FileCorpus
from .chunks import Chunker
from .limits import Limits, Spill
from .tally import Tally

# A counter of this size is full. Its chunks are then turned into words, and if there are limits,
# a full counter of words is moved to the disk.
FULL_ENTRIES, FULL_BYTES = 750_000, 48 << 20
_THREAD_SHARE = 0.45  # Every thread has a counter of its own, which is full at this share.


def _is_full(table: StringCounter, share: float = 1.0) -> bool:
    return len(table) > share * FULL_ENTRIES or table.string_bytes > share * FULL_BYTES


def ranges_of(sources: Iterable[Source], reading: Reading, size: int) -> list[Source]:
    """The sources, with large plain files cut into ranges of about `size` bytes."""
    return [
        part
        for source in sources
        for part in (
            in_ranges(source, size)
            if (source.size or 0) > size and is_plain(source, reading)
            else [source]
        )
    ]


class _Collector:
    """Takes the chunks that the threads have counted, and keeps their words."""

    def __init__(self, pipeline: Pipeline, limits: Limits, stack: ExitStack) -> None:
        self.chunker, self._name = Chunker(pipeline), pipeline.name
        self._limits, self._stack, self._lock = limits, stack, threading.Lock()
        self._words = StringCounter()
        # The chunks that need the pipeline. It is slow, so equal ones are collected first.
        self._waiting = StringCounter()
        self._spill: Spill | None = None

    def take(self, chunks: StringCounter) -> None:
        plain, others = self.chunker.by_rule(*chunks.contents())
        with self._lock:
            self._words.add(*plain)
            self._waiting.add(*others)
            if _is_full(self._waiting):
                self._run_pipeline()
            if self._limits and _is_full(self._words):
                self._spill = self._spill or Spill(self._stack)
                self._spill.add(Tally(*self._words.contents(), self._name))
                self._words = StringCounter()

    def _run_pipeline(self) -> None:
        self.chunker.by_pipeline(*self._waiting.contents(), self._words)
        self._waiting = StringCounter()

    def result(self) -> Tally:
        self._run_pipeline()
        counts = Tally(*self._words.contents(), self._name)
        if self._spill is None:
            return self._limits.apply(counts)
        self._spill.add(counts)
        return self._limits.apply_to_shares(self._spill.shares())


def count_blocks(
    pipeline: Pipeline,
    streams: Sequence[Iterable[Bytes]],
    limits: Limits,
    threads: int | None,
    pipes: Sequence[Iterable[Bytes]] = (),
) -> Tally:
    """Each stream is read by one thread. The calling one reads a single stream, and `pipes`."""

    def work(mine: Iterator[Iterable[Bytes]]) -> None:
        chunks = StringCounter()
        for found in collector.chunker.chunks(chain.from_iterable(mine)):
            if workers.stopping.is_set():
                return
            chunks.add(found)
            if _is_full(chunks, _THREAD_SHARE):
                collector.take(chunks)
                chunks.clear()
        collector.take(chunks)

    with ExitStack() as stack, Workers(threads) as workers:
        collector = _Collector(pipeline, limits, stack)
        workers.share(work, streams, pipes)
        return collector.result()


def count_sources(
    pipeline: Pipeline,
    corpus: FileCorpus,
    limits: Limits,
    threads: int | None,
    advance: Callable[[int], None] = lambda size: None,
) -> tuple[Tally, int]:
    """The counts, and the number of bad records skipped."""
    readers = [Reader(source, corpus.reading, advance) for source in corpus.sources]
    files = [file_blocks(reader) for reader in readers if reader.source.size is not None]
    pipes = [file_blocks(reader) for reader in readers if reader.source.size is None]
    counts = count_blocks(pipeline, files, limits, threads, pipes)
    return counts, sum(reader.skipped for reader in readers)
