"""Cutting large files into ranges, which threads or workers read side by side."""

from collections.abc import Iterable
from dataclasses import replace

from .heads import can_start_anywhere
from .options import Reading
from .sources import Source

# Each range of a remote file opens a connection, and each range of Parquet reads its footer.
LEAST_COSTLY_RANGE = 32 << 20


def _ranges(source: Source, reading: Reading, size: int) -> list[Source]:
    if source.remote or source.format == "parquet":
        size = max(size, LEAST_COSTLY_RANGE)
    if (total := source.size or 0) <= size or not can_start_anywhere(source, reading):
        return [source]
    starts = range(0, total, size)
    return [replace(source, start=start, size=min(size, total - start)) for start in starts]


def in_ranges(sources: Iterable[Source], reading: Reading, size: int) -> list[Source]:
    """The sources, cut into ranges of about `size` bytes where their format allows it."""
    return [part for source in sources for part in _ranges(source, reading, size)]
