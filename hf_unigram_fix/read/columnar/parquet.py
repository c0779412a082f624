"""The reader of Parquet files."""

import os
from collections.abc import Iterator
from typing import Any, NamedTuple

from ...errors import require
from ...kernels.arrays import Bytes
from ..heads import read_head
from ..options import Reading
from ..seeking import open_seekable
from ..sources import Source
from ..streams import Reader
from .batches import batch_blocks, damage_error, find_text_columns, rows_per_batch

_PARQUET_MAGIC = b"PAR1"
_READ_BUFFER_BYTES = 1 << 20


class _RowGroup(NamedTuple):
    """A row group, and how to read it."""

    number: int  # Its index in the file.
    rows_before: int  # How many rows the earlier groups have.
    batch_rows: int  # How many of its rows to read at a time.


def parquet_blocks(reader: Reader) -> Iterator[Bytes]:
    """The blocks of a Parquet file, or of the row groups in a range of one."""
    arrow = require("pyarrow", "parquet")
    parquet = require("pyarrow.parquet", "parquet")
    source = reader.source
    with open_seekable(reader) as (stream, is_copy):
        file_size = stream.seek(0, os.SEEK_END)
        stop = file_size if is_copy else source.start + (source.size or file_size)

        rows_done = 0
        try:
            file = parquet.ParquetFile(
                stream, buffer_size=_READ_BUFFER_BYTES, page_checksum_verification=True
            )
            columns = find_text_columns(reader, arrow, file.schema_arrow)
            for group in _row_groups_in_range(file.metadata, source.start, stop, file_size):
                rows_done = group.rows_before
                batches = file.iter_batches(
                    batch_size=group.batch_rows,
                    row_groups=[group.number],
                    columns=list({column.name for column in columns}),
                    use_threads=False,
                )
                for batch in batches:
                    yield from batch_blocks(reader, arrow, batch, columns, rows_done)
                    rows_done += batch.num_rows
        except (arrow.ArrowException, OSError, UnicodeDecodeError) as error:
            raise damage_error(reader, "Parquet", rows_done, error) from error

        # Making a copy has reported its bytes already.
        reader.advance(0 if is_copy else stop - source.start)


def can_cut_into_ranges(source: Source, reading: Reading) -> bool:
    """Whether the file is Parquet as it is stored, and not compressed as a whole."""
    return read_head(source).startswith(_PARQUET_MAGIC)


def _row_groups_in_range(
    metadata: Any, start: int, stop: int, file_size: int
) -> Iterator[_RowGroup]:
    """The row groups that belong to the bytes from `start` to `stop`.

    A group belongs where its first row would be, if all rows took an equal part of the file.
    """
    groups = [metadata.row_group(number) for number in range(metadata.num_row_groups)]
    total_rows = sum(group.num_rows for group in groups)
    rows_before = 0
    for number, group in enumerate(groups):
        if group.num_rows == 0:
            continue
        place = rows_before * file_size // total_rows
        if start <= place < stop:
            batch_rows = rows_per_batch(group.num_rows, group.total_byte_size)
            yield _RowGroup(number, rows_before, batch_rows)
        rows_before += group.num_rows
