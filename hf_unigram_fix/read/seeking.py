"""Opening a source whose format is read from its end, as Parquet and zip are."""

import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any, NamedTuple

from ..files import temporary_file
from .compression import compression_of
from .streams import Reader

_MAGIC_BYTES = 16  # Enough to recognize any compression.


class SeekableFile(NamedTuple):
    file: Any
    is_copy: bool


@contextmanager
def open_seekable(reader: Reader) -> Iterator[SeekableFile]:
    """The source's whole file. What cannot seek, or is compressed, is copied to the disk first."""
    if reader.source.seekable:
        with reader.source.open() as file:
            if compression_of(file.read(_MAGIC_BYTES)) is None:
                file.seek(0)
                yield SeekableFile(file, is_copy=False)
                return
    with temporary_file() as copy:
        shutil.copyfileobj(reader.binary(), copy)
        copy.seek(0)
        yield SeekableFile(copy, is_copy=True)
