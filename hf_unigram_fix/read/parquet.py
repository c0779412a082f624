"""The texts of Parquet files."""

import os
import shutil
import tempfile
from collections.abc import Iterator
from contextlib import ExitStack
from typing import Any

from ..errors import InputError, require
from .fields import find_column, first_step, no_field, texts_at
from .streams import Reader


def _seekable(reader: Reader, stack: ExitStack) -> Any:
    """Parquet is read from its end, so a pipe or an archive is unpacked to a temporary file."""
    if reader.source.size is not None:
        file = stack.enter_context(open(reader.source.path, "rb"))  # noqa: SIM115
        if file.read(4) == b"PAR1":
            reader.advance(os.fstat(file.fileno()).st_size)
            return file
    copy = stack.enter_context(tempfile.TemporaryFile())  # noqa: SIM115
    shutil.copyfileobj(reader.binary(), copy)
    return copy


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


def parquet_texts(reader: Reader) -> Iterator[bytes]:
    arrow, parquet = require("pyarrow", "parquet"), require("pyarrow.parquet", "parquet")
    row = 0
    with ExitStack() as stack:
        stream = _seekable(reader, stack)
        try:
            file = parquet.ParquetFile(stream, buffer_size=1 << 20, page_checksum_verification=True)
            field, path = _column(reader, arrow, file.schema_arrow)
            for batch in file.iter_batches(1024, columns=[field], use_threads=False):
                values = batch.column(0)
                for value in (
                    values.cast(arrow.large_binary()) if path is None else values
                ).to_pylist():
                    row += 1
                    try:
                        if path is not None:
                            yield from texts_at(value, path, reader.reading.field)
                        elif value and (value.isascii() or value.decode()):
                            yield value
                    except UnicodeDecodeError:
                        reader.bad_record(row, "the text is not UTF-8. Mend the record", "row")
                    except ValueError as problem:
                        reader.bad_record(row, str(problem), "row")
        except (arrow.ArrowException, OSError, UnicodeDecodeError) as error:
            raise InputError(
                f"{reader.source.name}: the Parquet data is cut off or damaged after row {row:,} "
                f"({str(error).strip()}). Fetch or write the file again."
            ) from error
