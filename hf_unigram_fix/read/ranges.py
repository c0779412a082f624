"""Cutting large files into ranges, which threads or workers read side by side.

A *range* is a stretch of a file's bytes, cut without regard to their content. Its reader takes the
lines, or the row groups, that begin inside it. So the ranges of a file give each text once.
"""

from collections.abc import Iterable
from dataclasses import replace

from .formats import FILE_FORMATS, load_function
from .options import Reading
from .sources import Source

RANGE_BYTES = 2 << 20  # How much of a large plain file one thread takes at a time.
# The smallest range where starting on one is costly: each range of a remote file opens a
# connection, and some formats have a cost of their own.
MIN_COSTLY_RANGE_BYTES = 32 << 20


def cut_into_ranges(sources: Iterable[Source], reading: Reading, size: int) -> list[Source]:
    """The sources, cut into ranges of about `size` bytes where their format allows it."""
    ranges = []
    for source in sources:
        ranges += _cut_source(source, reading, size)
    return ranges


def _cut_source(source: Source, reading: Reading, range_size: int) -> list[Source]:
    if source.archive is not None or not source.seekable:
        return [source]
    file_format = FILE_FORMATS[source.file_format]
    if file_format.range_check is None:
        return [source]

    if source.remote or file_format.has_costly_ranges:
        range_size = max(range_size, MIN_COSTLY_RANGE_BYTES)
    file_size = source.size or 0
    if file_size <= range_size:
        return [source]

    can_cut_into_ranges = load_function(file_format.range_check)
    if not can_cut_into_ranges(source, reading):
        return [source]
    return [
        replace(source, start=start, size=min(range_size, file_size - start))
        for start in range(0, file_size, range_size)
    ]
