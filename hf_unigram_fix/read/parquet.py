"""The reader of Parquet files.

pyarrow is optional and slow to import, so it is imported when a file is read, and passed on to the
functions here as `arrow`.
"""

import os
import shutil
import tempfile
from collections.abc import Iterator
from contextlib import ExitStack
from typing import Any, NamedTuple

import numpy as np

from ..errors import InputError, require
from ..kernels.arrays import Bytes, padded
from .fields import find_column, missing_field_message, split_path, texts_at
from .heads import read_head
from .joining import TEXT_START, blocks_of
from .options import Reading
from .sources import Source
from .streams import Reader

_PARQUET_MAGIC = b"PAR1"
_READ_BUFFER_BYTES = 1 << 20
_BATCH_BYTES = 1 << 19  # A batch of rows should take about this much,
_MOST_BATCH_ROWS = 1 << 13  # but has no more rows than this.
# The words in the names of Arrow's types for text, such as "large_string" and "binary_view".
_TEXT_TYPE_WORDS = {"string", "binary", "null"}


class _TextColumn(NamedTuple):
    """Where the texts are in a table."""

    name: str
    inner_path: str | None  # The path inside a column of lists or objects. None for a flat column.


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
    with ExitStack() as stack:
        stream, is_copy = _open_seekable(reader, stack)
        file_size = stream.seek(0, os.SEEK_END)
        stop = file_size if is_copy else source.start + (source.size or file_size)

        rows_done = 0
        try:
            file = parquet.ParquetFile(
                stream, buffer_size=_READ_BUFFER_BYTES, page_checksum_verification=True
            )
            column = _find_text_column(reader, arrow, file.schema_arrow)
            for group in _row_groups_in_range(file.metadata, source.start, stop, file_size):
                rows_done = group.rows_before
                batches = file.iter_batches(
                    batch_size=group.batch_rows,
                    row_groups=[group.number],
                    columns=[column.name],
                    use_threads=False,
                )
                for batch in batches:
                    yield from _batch_blocks(reader, arrow, batch, column, rows_done)
                    rows_done += batch.num_rows
        except (arrow.ArrowException, OSError, UnicodeDecodeError) as error:
            raise InputError(
                f"{source.name}: the Parquet data is cut off or damaged after row {rows_done:,} "
                f"({str(error).strip()}). Fetch or write the file again."
            ) from error

        # Making a copy has reported its bytes already.
        reader.advance(0 if is_copy else stop - source.start)


def can_cut_into_ranges(source: Source, reading: Reading) -> bool:
    """Whether the file is Parquet as it is stored, and not compressed as a whole."""
    return read_head(source).startswith(_PARQUET_MAGIC)


def _open_seekable(reader: Reader, stack: ExitStack) -> tuple[Any, bool]:
    """The open file, and whether it is a temporary copy.

    Parquet is read from its end, so a pipe or an archive is unpacked to such a copy.
    """
    if reader.source.seekable:
        file = stack.enter_context(reader.source.open())
        if file.read(len(_PARQUET_MAGIC)) == _PARQUET_MAGIC:
            return file, False
    copy = stack.enter_context(tempfile.TemporaryFile())  # noqa: SIM115
    shutil.copyfileobj(reader.binary(), copy)
    return copy, True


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
            rows_that_fit = group.num_rows * _BATCH_BYTES // max(group.total_byte_size, 1)
            batch_rows = min(max(rows_that_fit, 1), _MOST_BATCH_ROWS)
            yield _RowGroup(number, rows_before, batch_rows)
        rows_before += group.num_rows


def _find_text_column(reader: Reader, arrow: Any, schema: Any) -> _TextColumn:
    """The column that the option `text_field` names. Refuses a column that can hold no text."""
    name, inner_path = _split_field(reader, schema.names)
    column_type = schema.field(schema.names.index(name)).type
    if arrow.types.is_nested(column_type):
        return _TextColumn(name, inner_path)

    if inner_path:
        expected = f"an object with {inner_path!r}"
    elif not _is_text_type(arrow, column_type):
        expected = "text"
    else:
        return _TextColumn(name, inner_path=None)
    raise InputError(
        f"{reader.source.name}: the field {name!r} holds {column_type}, not {expected}. "
        "Name another."
    )


def _split_field(reader: Reader, names: list[str]) -> tuple[str, str]:
    """The option `text_field` as the name of a column, and the path inside that column."""
    field = reader.reading.field
    column = find_column(field, names)
    if column is not None:
        return names[column], ""
    name_and_path = split_path(field, names)
    if name_and_path is None:
        raise InputError(f"{reader.source.name}: {missing_field_message(field, names)}.")
    return name_and_path


def _is_text_type(arrow: Any, column_type: Any) -> bool:
    if arrow.types.is_dictionary(column_type):
        column_type = column_type.value_type
    return any(word in _TEXT_TYPE_WORDS for word in str(column_type).split("_"))


def _batch_blocks(
    reader: Reader, arrow: Any, batch: Any, column: _TextColumn, rows_before: int
) -> Iterator[Bytes]:
    """The blocks of one batch of rows. Only nested or damaged values go through Python."""
    values = batch.column(0)
    if column.inner_path is None:
        values = values.cast(arrow.large_binary())
        if _is_all_utf8(arrow, values):
            yield _join_with_arrow(arrow, values)
            return
    yield from blocks_of(_row_texts(reader, values, column.inner_path, rows_before))


def _is_all_utf8(arrow: Any, values: Any) -> bool:
    try:
        values.view(arrow.large_string()).validate(full=True)
    except arrow.ArrowInvalid:
        return False
    return True


def _join_with_arrow(arrow: Any, values: Any) -> Bytes:
    """The block of an array of the type `large_binary`, made without a Python object for a row."""
    compute = require("pyarrow.compute", "parquet")
    has_text = compute.binary_length(values).cast(arrow.bool_())
    texts = values.filter(has_text)  # This drops the nulls too.
    if len(texts) == 0:
        return padded(b"")

    # Each text is joined to an empty one before it, with TEXT_START between the two. Arrow stores
    # the results end to end, which makes a block.
    empty = arrow.scalar(b"", texts.type)
    text_start = arrow.scalar(TEXT_START, texts.type)
    _, offsets, data = compute.binary_join_element_wise(empty, texts, text_start).buffers()
    size = np.frombuffer(offsets, np.int64)[len(texts)]
    return padded(data[:size])


def _row_texts(
    reader: Reader, values: Any, inner_path: str | None, rows_before: int
) -> Iterator[bytes]:
    """The texts of the rows, one by one, so that a bad record can be named by its row."""
    for row, value in enumerate(values.to_pylist(), rows_before + 1):
        try:
            if inner_path is not None:
                yield from texts_at(value, inner_path, reader.reading.field)
            elif value:
                value.decode()  # Raises unless the value is UTF-8.
                yield value
        except UnicodeDecodeError:
            reader.bad_record(row, "the text is not UTF-8. Mend the record", unit="row")
        except ValueError as problem:
            reader.bad_record(row, str(problem), unit="row")
