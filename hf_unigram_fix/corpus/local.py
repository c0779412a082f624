"""Counting on the threads of this process."""

import threading
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import ExitStack

from ..arrays import Bytes
from ..hf.pipeline import Pipeline
from ..jit import Workers
from .blocks import file_blocks
from .chunks import Splitter
from .counts import WordCounts
from .limits import Limits, Spill
from .sources import Reading, Source, in_ranges
from .streams import Reader, is_plain
from .table import Table

# A table of chunks is emptied into the words at this size, and with limits the words go to disk.
FULL_ENTRIES, FULL_BYTES = 1 << 20, 48 << 20


def _is_full(table: Table) -> bool:
    return len(table) > FULL_ENTRIES or table.string_bytes > FULL_BYTES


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


def count_blocks(
    pipeline: Pipeline, streams: Sequence[Iterable[Bytes]], limits: Limits, threads: int | None
) -> WordCounts:
    """Each stream is read by one thread, and a single stream by the calling one."""
    splitter, lock = Splitter(pipeline), threading.Lock()
    words, spill = Table(), None

    def empty(chunks: Table) -> None:
        nonlocal words, spill
        with lock:
            words.reserve(len(chunks))
            splitter.add_words(*chunks.contents(), words)
            if limits and _is_full(words):
                spill = spill or Spill(stack)
                spill.add(WordCounts(*words.contents(), pipeline.name))
                words = Table()

    def work(mine: Iterator[Iterable[Bytes]]) -> Table:
        chunks = Table()
        for block in (block for stream in mine for block in stream):
            if workers.stopping.is_set():
                break
            chunks.add(splitter.chunks(block))
            if _is_full(chunks):
                empty(chunks)
                chunks = Table()
        return chunks

    with ExitStack() as stack, Workers(threads) as workers:
        tables = workers.share(work, streams)
        while len(tables) > 1:  # Together first, so that the pipeline sees each chunk once.
            tables[0].add(*tables.pop().contents())
            if _is_full(tables[0]):
                empty(tables[0])
                tables[0] = Table()
        empty(tables.pop())
        counts = WordCounts(*words.contents(), pipeline.name)
        if spill is None:
            return limits.apply(counts)
        spill.add(counts)
        return limits.apply_to_shares(spill.shares())


def count_sources(
    pipeline: Pipeline,
    sources: Sequence[Source],
    reading: Reading,
    limits: Limits,
    threads: int | None,
    advance: Callable[[int], None] = lambda size: None,
) -> tuple[WordCounts, int]:
    """The counts, and the number of bad records skipped."""
    readers = [Reader(source, reading, advance) for source in sources]
    counts = count_blocks(pipeline, list(map(file_blocks, readers)), limits, threads)
    return counts, sum(reader.skipped for reader in readers)
