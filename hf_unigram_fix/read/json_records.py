"""The texts of JSON: one record on each line, one array of records, or indented records."""

import codecs
import io
import json
from collections.abc import Iterator
from typing import Any

from ..kernels.arrays import Bytes
from .fields import texts_at
from .joining import blocks_of
from .json_lines import usual_block
from .streams import Lines, Reader

_TOO_DEEP = "the JSON is nested too deeply. Flatten the record"


def _texts_of(record: Any, field: str) -> list[bytes]:
    """Raises ValueError with the problem and the remedy. A bare string is its own text."""
    if not isinstance(record, dict | list | str | None):
        raise ValueError("the record is no JSON object. Put the text in an object")
    try:
        return texts_at(record, "" if isinstance(record, str) else field, field)
    except RecursionError:
        raise ValueError(_TOO_DEEP) from None


def _parsed(line: bytes) -> Any:
    try:
        return json.loads(line.removeprefix(codecs.BOM_UTF8).decode())
    except RecursionError:
        raise ValueError(_TOO_DEEP) from None
    except json.JSONDecodeError as error:
        reason = f"{error.msg}: column {error.colno}"
        raise ValueError(f"broken JSON ({reason}). Put one whole object on each line") from None


def _line_texts(reader: Reader, lines: Lines) -> Iterator[bytes]:
    field = reader.reading.field
    for number, line in enumerate(lines.data.splitlines(), lines.first):
        try:
            if line.strip():
                yield from _texts_of(_parsed(line), field)
        except ValueError as problem:
            reader.bad_record(number, str(problem))


def _stream_texts(reader: Reader, stream: io.BufferedReader) -> Iterator[bytes]:
    import ijson

    number, is_array = 0, stream.peek().lstrip().startswith(b"[")

    def arrays() -> Iterator[Any]:
        """Several arrays may follow each other. Anything else there would be passed over."""
        for event in ijson.parse(stream, multiple_values=True):
            if not event[0] and not event[1].endswith("_array"):
                raise ijson.JSONError("an array is followed by something else")
            yield event

    records = (
        ijson.items(arrays(), "item") if is_array else ijson.items(stream, "", multiple_values=True)
    )
    try:
        for number, record in enumerate(records, 1):
            try:
                yield from _texts_of(record, reader.reading.field)
            except ValueError as problem:
                reader.bad_record(number, str(problem), "record")
    except (ijson.JSONError, UnicodeError, ArithmeticError) as error:
        # The parser cannot find the next record after damage, so this is never skipped.
        reason = " ".join(str(error).partition("\n")[0].split())[:80]
        message = (
            f"broken JSON ({reason}). Mend the file, or name its encoding (encoding=, --encoding)"
        )
        raise reader.error(number + 1, message, "record") from error


def json_blocks(reader: Reader) -> Iterator[Bytes]:
    content = reader.json()
    if isinstance(content, io.BufferedReader):
        yield from blocks_of(_stream_texts(reader, content))
        return
    for lines in content:
        block = usual_block(lines.data, reader.reading.field)
        yield from blocks_of(_line_texts(reader, lines)) if block is None else [block]
