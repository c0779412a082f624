"""Counting on the threads of this process."""

import threading
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import ExitStack
from typing import NamedTuple

from ..hf.pipeline import Pipeline
from ..kernels.arrays import Bytes
from ..kernels.counter import StringCounter
from ..kernels.workers import Workers
from ..pretokenize.chunks import Chunker
from ..read.blocks import file_blocks
from ..read.streams import Reader
from ..read.texts import FileCorpus
from .limits import Limits, Spill
from .piece_rules import EarlyCut
from .tally import Tally

# A counter of this size is full. Its chunks are then turned into words, and if there are limits,
# a full counter of words is moved to the disk.
FULL_ENTRIES, FULL_BYTES = 750_000, 48 << 20
_THREAD_SHARE = 0.45  # Every thread has a counter of its own, which is full at this share.


def _is_full(table: StringCounter, share: float = 1.0) -> bool:
    return len(table) > share * FULL_ENTRIES or table.string_bytes > share * FULL_BYTES


class Plan(NamedTuple):
    """How words are made, and which are kept. It pickles, so a Dask worker can follow it."""

    pipeline: Pipeline
    limits: Limits = Limits()
    cut: EarlyCut | None = None


class _Collector:
    """Takes the chunks that the threads have counted, and keeps their words."""

    def __init__(self, plan: Plan, stack: ExitStack, stopping: threading.Event) -> None:
        self.chunker, self._name = Chunker(plan.pipeline), plan.pipeline.name
        self._limits, self._cut = plan.limits, plan.cut
        self._stack, self._stopping, self._lock = stack, stopping, threading.Lock()
        self._words = StringCounter()
        # The chunks that need the pipeline. It is slow, so equal ones are collected first.
        self._waiting = StringCounter()
        self._spill: Spill | None = None

    def take(self, chunks: StringCounter) -> None:
        for words, others in self.chunker.by_shortcut(*chunks.contents()):
            words = self._cut(*words) if self._cut else words
            with self._lock:
                self._words.add(*words)
                self._waiting.add(*others)
                if _is_full(self._waiting):
                    self._run_pipeline()
                if self._limits and _is_full(self._words):
                    self._spill = self._spill or Spill(self._stack)
                    self._spill.add(Tally(*self._words.contents(), self._name))
                    self._words = StringCounter()

    def _run_pipeline(self) -> None:
        for words in self.chunker.by_pipeline(*self._waiting.contents()):
            if self._stopping.is_set():
                break
            self._words.add(*(self._cut(*words) if self._cut else words))
        self._waiting = StringCounter()

    def result(self) -> Tally:
        self._run_pipeline()
        counts = Tally(*self._words.contents(), self._name)
        if self._spill is None:
            return self._limits.apply(counts)
        self._spill.add(counts)
        return self._limits.apply_to_shares(self._spill.shares())


def count_blocks(
    plan: Plan,
    threads: int | None,
    files: Sequence[Iterable[Bytes]] = (),
    pipes: Sequence[Iterable[Bytes]] = (),
) -> Tally:
    """Any thread reads one of `files`. Only the calling one reads `pipes`. All threads count."""

    def work(blocks: Iterator[Bytes]) -> None:
        chunks = StringCounter()
        for found in collector.chunker.chunks(blocks):
            chunks.add(found)
            if _is_full(chunks, _THREAD_SHARE):
                collector.take(chunks)
                chunks.clear()
        if not workers.stopping.is_set():
            collector.take(chunks)

    with ExitStack() as stack, Workers(threads) as workers:
        collector = _Collector(plan, stack, workers.stopping)
        workers.spread(work, files, pipes)
        return collector.result()


def count_sources(
    plan: Plan,
    corpus: FileCorpus,
    threads: int | None,
    advance: Callable[[int], None] = lambda size: None,
) -> tuple[Tally, int]:
    """The counts, and the number of bad records skipped."""
    readers = [Reader(source, corpus.reading, advance) for source in corpus.sources]
    files = [file_blocks(reader) for reader in readers if reader.source.size is not None]
    pipes = [file_blocks(reader) for reader in readers if reader.source.size is None]
    return count_blocks(plan, threads, files, pipes), sum(reader.skipped for reader in readers)
