"""The texts of Parquet files."""

import os
import shutil
import tempfile
from collections.abc import Iterator
from contextlib import ExitStack
from typing import Any

import numpy as np

from ..errors import InputError, require
from ..kernels.arrays import Bytes, padded
from .fields import find_column, first_step, no_field, texts_at
from .heads import PARQUET_MARK
from .joining import TEXT_START, block_of, blocks_of
from .streams import Reader

_BATCH_BYTES, _MOST_ROWS = 1 << 19, 1 << 13


def _seekable(reader: Reader, stack: ExitStack) -> tuple[Any, bool]:
    """Parquet is read from its end, so a pipe or an archive is unpacked to a temporary file.

    Also returns whether the file is such a copy.
    """
    if reader.source.seekable:
        file = stack.enter_context(reader.source.open())
        if file.read(len(PARQUET_MARK)) == PARQUET_MARK:
            return file, False
    copy = stack.enter_context(tempfile.TemporaryFile())  # noqa: SIM115
    shutil.copyfileobj(reader.binary(), copy)
    return copy, True


def _row_groups(metadata: Any, start: int, stop: int, size: int) -> Iterator[tuple[int, int, int]]:
    """The groups of the range from `start` to `stop`, where a group's place in the `size` bytes
    goes by its first row. With each, the rows before it, and how many make a batch."""
    groups = list(map(metadata.row_group, range(metadata.num_row_groups)))
    before, total = 0, sum(group.num_rows for group in groups)
    for number, group in enumerate(groups):
        if group.num_rows and start <= before * size // total < stop:
            rows = group.num_rows * _BATCH_BYTES // max(group.total_byte_size, 1)
            yield number, before, min(max(rows, 1), _MOST_ROWS)
        before += group.num_rows


def _column(reader: Reader, arrow: Any, schema: Any) -> tuple[str, str | None]:
    """The column with the text, and the path inside it, which is None for a flat one."""
    name, wanted = reader.source.name, reader.reading.field
    column = find_column(wanted, schema.names)
    step = first_step(wanted, schema.names) if column is None else (schema.names[column], "")
    if step is None:
        raise InputError(f"{name}: {no_field(wanted, schema.names)}.")
    kind = schema.field(schema.names.index(step[0])).type
    if arrow.types.is_nested(kind):
        return step
    plain = kind.value_type if arrow.types.is_dictionary(kind) else kind
    if step[1] or not {"string", "binary", "null"} & set(str(plain).split("_")):
        expected = f"an object with {step[1]!r}" if step[1] else "text"
        raise InputError(
            f"{name}: the field {step[0]!r} holds {kind}, not {expected}. Name another."
        )
    return step[0], None


def _flat_block(values: Any, arrow: Any) -> Bytes | None:
    """The block of a column of strings, made by Arrow alone. None if one is not UTF-8."""
    compute = require("pyarrow.compute", "parquet")
    try:
        values.view(arrow.large_string()).validate(full=True)
    except arrow.ArrowInvalid:
        return None
    if not len(texts := values.filter(compute.binary_length(values).cast(arrow.bool_()))):
        return block_of([])
    nothing, mark = (arrow.scalar(one, texts.type) for one in (b"", TEXT_START))
    _, offsets, data = compute.binary_join_element_wise(nothing, texts, mark).buffers()
    return padded(data[: np.frombuffer(offsets, np.int64)[len(texts)]])


def _texts(reader: Reader, values: Any, path: str | None, before: int) -> Iterator[bytes]:
    for row, value in enumerate(values.to_pylist(), before + 1):
        try:
            if path is not None:
                yield from texts_at(value, path, reader.reading.field)
            elif value and value.decode():
                yield value
        except UnicodeDecodeError:
            reader.bad_record(row, "the text is not UTF-8. Mend the record", "row")
        except ValueError as problem:
            reader.bad_record(row, str(problem), "row")


def parquet_blocks(reader: Reader) -> Iterator[Bytes]:
    arrow, parquet = require("pyarrow", "parquet"), require("pyarrow.parquet", "parquet")
    source, done = reader.source, 0
    with ExitStack() as stack:
        stream, is_copy = _seekable(reader, stack)
        size = stream.seek(0, os.SEEK_END)
        stop = size if is_copy else source.start + (source.size or size)
        try:
            file = parquet.ParquetFile(stream, buffer_size=1 << 20, page_checksum_verification=True)
            field, path = _column(reader, arrow, file.schema_arrow)
            for group, done, rows in _row_groups(file.metadata, source.start, stop, size):
                for batch in file.iter_batches(rows, [group], [field], use_threads=False):
                    values, block = batch.column(0), None
                    if path is None:
                        block = _flat_block(values := values.cast(arrow.large_binary()), arrow)
                    yield from (
                        blocks_of(_texts(reader, values, path, done)) if block is None else [block]
                    )
                    done += len(values)
        except (arrow.ArrowException, OSError, UnicodeDecodeError) as error:
            raise InputError(
                f"{source.name}: the Parquet data is cut off or damaged after row {done:,} "
                f"({str(error).strip()}). Fetch or write the file again."
            ) from error
        reader.advance(0 if is_copy else stop - source.start)
