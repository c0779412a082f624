"""The texts of files that have records: JSONL, CSV, TSV and Parquet."""

import codecs
import csv
import json
import os
import shutil
import tempfile
from collections.abc import Iterable, Iterator
from contextlib import ExitStack
from itertools import islice
from typing import Any

from ..errors import InputError, require
from .streams import MAX_LINE_LENGTH, Reader

_DELIMITERS = ",;\t|"
_NO_DELIMITER = "\udcff"  # No decoded text holds a surrogate.


def _find_field(wanted: str, names: Iterable[str]) -> str | None:
    names = list(names)
    if wanted in names:
        return wanted
    return next((name for name in names if name.strip().casefold() == wanted.casefold()), None)


def _no_field(wanted: str, names: Iterable[str]) -> str:
    shown = ", ".join(repr(name[:40]) for name in islice(names, 30)) or "none"
    return (
        f"there is no field {wanted!r}. The fields are: {shown}. "
        "Name the one with the text (text_field=, --text-field)"
    )


def _json_text(line: bytes, field: str) -> bytes:
    """Raises ValueError with the problem and the remedy."""
    try:
        record = json.loads(line.removeprefix(codecs.BOM_UTF8).decode())
    except RecursionError:
        raise ValueError("the JSON is nested too deeply. Flatten the record") from None
    except ValueError as error:
        reason = (
            f"{error.msg}: column {error.colno}"
            if isinstance(error, json.JSONDecodeError)
            else error
        )
        raise ValueError(f"broken JSON ({reason}). Put one whole object on each line") from None
    if isinstance(record, dict):
        if record and (name := field if field in record else _find_field(field, record)) is None:
            raise ValueError(_no_field(field, record))
        record = record[name] if record else None
        if not isinstance(record, str | None):
            kind = type(record).__name__
            raise ValueError(f"the field {field!r} holds {kind}, not text. Name another field")
    if not isinstance(record, str | None):
        raise ValueError("the record is no JSON object. Put one object on each line")
    try:
        return record.encode() if record else b""
    except UnicodeEncodeError:
        raise ValueError("the text holds half of a surrogate pair. Mend the record") from None


def jsonl_texts(reader: Reader) -> Iterator[bytes]:
    for data, first in reader.lines():
        for number, line in enumerate(data.splitlines(), first):
            try:
                if line.strip():
                    yield _json_text(line, reader.reading.text_field)
            except ValueError as problem:
                reader.bad_record(number, str(problem))


def _header(reader: Reader, line: str, number: int, delimiters: str) -> tuple[str, int, int]:
    """The delimiter, the number of columns, and the column with the text."""
    wanted = reader.reading.text_field
    splits = [(mark, next(csv.reader([line], delimiter=mark))) for mark in delimiters]
    splits.sort(key=lambda split: -len(split[1]))
    for mark, names in splits:
        if (name := _find_field(wanted, names)) is not None:
            # One column shows no delimiter, and its texts may hold any of them unquoted.
            return mark if len(names) > 1 else _NO_DELIMITER, len(names), names.index(name)
    raise reader.error(number, _no_field(wanted, splits[0][1]))


class _Rewindable:
    """Lines that can be put back, after a stray quote took them into one record."""

    def __init__(self, lines: Iterator[str]) -> None:
        self._lines, self._back = lines, list[str]()
        self.taken: list[str] = []

    def __iter__(self) -> "_Rewindable":
        return self

    def __next__(self) -> str:
        self.taken.append(self._back.pop() if self._back else next(self._lines))
        return self.taken[-1]

    def keep(self, count: int) -> None:
        self._back += reversed(self.taken[count:])
        del self.taken[count:]


def _rows(
    reader: Reader, rest: Iterator[str], number: int, delimiter: str, columns: int
) -> Iterator[list[str]]:
    """The sound records after the header, which is line `number`."""
    lines, tsv = _Rewindable(rest), reader.source.format == "tsv"
    quoted = csv.reader(lines, delimiter=delimiter, strict=True)
    unquoted = csv.reader(lines, delimiter=delimiter, quoting=csv.QUOTE_NONE)
    rows = unquoted if tsv and reader.reading.verbatim else quoted
    while True:
        number, problem = number + len(lines.taken), None
        lines.taken.clear()
        try:
            row = next(rows)
        except StopIteration:
            return
        except csv.Error as error:
            row, problem = [], f"a broken record ({error})".replace(_NO_DELIMITER, "\\n")
        if not problem and "".join(row).strip() and (len(row) < columns or any(row[columns:])):
            problem = f"{len(row)} fields, but the header has {columns}"
        # TSV has a dialect without quoting. It shows when quotes fail, or join whole records.
        suspect = tsv and rows is quoted and (problem or (lines.taken[1:] and columns > 1))
        if suspect and all(
            line.count(delimiter) == columns - 1 for line in lines.taken if line.strip()
        ):
            rows = unquoted
            lines.keep(0)
        elif problem:
            reader.bad_record(number + 1, f"{problem}. Mend its quotes and delimiters")
            lines.keep(len(lines.taken) if row else 1)
        elif len(row) >= columns:
            yield row


def csv_texts(reader: Reader) -> Iterator[bytes]:
    csv.field_size_limit(max(csv.field_size_limit(), MAX_LINE_LENGTH))
    tsv = reader.source.format == "tsv"
    lines = (line.decode() for data, _ in reader.lines() for line in data.splitlines(keepends=True))
    delimiters = "\t" + _DELIMITERS if tsv else _DELIMITERS
    for above, line in enumerate(lines, 1):
        if len(hint := line.rstrip("\r\n")) == 5 and hint.lower().startswith("sep="):
            delimiters = hint[4].replace('"', ",")  # Excel's way to name the delimiter.
        elif line.strip(_DELIMITERS + " \r\n"):
            delimiter, columns, column = _header(reader, line, above, delimiters)
            break
    else:
        return
    # A file that was converted to another line end has it inside its quoted fields too.
    line_end = "" if reader.reading.verbatim else line[len(line.rstrip("\r\n")) :]
    for row in _rows(reader, lines, above, delimiter, columns):
        text = row[column]
        if "\r" in line_end:
            text = text.replace("\r\n", "\n").replace(line_end, "\n")
        yield text.encode()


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


def parquet_texts(reader: Reader) -> Iterator[bytes]:
    arrow, parquet = require("pyarrow", "parquet"), require("pyarrow.parquet", "parquet")
    name, wanted, row = reader.source.name, reader.reading.text_field, 0
    with ExitStack() as stack:
        stream = _seekable(reader, stack)
        try:
            file = parquet.ParquetFile(stream, buffer_size=1 << 20, page_checksum_verification=True)
            if (field := _find_field(wanted, file.schema_arrow.names)) is None:
                raise InputError(f"{name}: {_no_field(wanted, file.schema_arrow.names)}.")
            kind = file.schema_arrow.field(field).type
            plain = kind.value_type if arrow.types.is_dictionary(kind) else kind
            if not any(word in str(plain).split("_") for word in ("string", "binary", "null")):
                raise InputError(
                    f"{name}: the field {field!r} holds {kind}, not text. Name another."
                )
            for batch in file.iter_batches(1024, columns=[field], use_threads=False):
                for text in batch.column(0).cast(arrow.large_binary()).to_pylist():
                    row += 1
                    try:
                        if text and (text.isascii() or text.decode()):
                            yield text
                    except UnicodeDecodeError:
                        reader.bad_record(row, "the text is not UTF-8. Mend the record", "row")
        except (arrow.ArrowException, OSError, UnicodeDecodeError) as error:
            raise InputError(
                f"{name}: the Parquet data is cut off or damaged after row {row:,} "
                f"({str(error).strip()}). Fetch or write the file again."
            ) from error
