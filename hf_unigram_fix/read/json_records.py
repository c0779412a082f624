"""The reader of JSON: one record on each line, one array of records, or indented records.

JSON Lines goes through the kernel in `json_lines`, and through Python's parser where the kernel
declines. The other two layouts may be one endless line, so ijson parses them as a stream.
"""

import codecs
import io
import json
import re
from collections.abc import Iterator
from typing import Any

from ..kernels.arrays import Bytes
from .fields import texts_at
from .heads import HEAD_BYTES, is_stored_as_utf8, read_head
from .joining import blocks_of
from .json_lines import extract_block
from .options import Reading
from .sources import Source
from .streams import BLOCK_SIZE, Lines, Reader, as_file

_TOO_DEEP = "the JSON is nested too deeply. Flatten the record"
_LONGEST_REASON = 80  # A message quotes this many characters of ijson's error.

# An array that ends on its line, with another record after it. So this is JSON Lines.
_ARRAY_AS_FIRST_LINE = re.compile(r'\s*\[[^\r\n]*\][ \t]*[\r\n]\s*[\[{"]')
_ARRAY_OR_INDENTED_OBJECT = re.compile(r"\s*(\[|\{[ \t]*[\r\n])")


def json_blocks(reader: Reader) -> Iterator[Bytes]:
    """The blocks of a JSON file in any of the three layouts, or of a range of JSON Lines."""
    stream, encoding = reader.open_text()
    head = stream.peek()[:HEAD_BYTES].decode(encoding, "ignore")
    if reader.source.start == 0 and _spans_lines(head):
        yield from blocks_of(_stream_texts(reader, _as_utf8(stream, encoding)))
        return

    for lines in reader.lines_from(stream, encoding):
        block = extract_block(lines.data, reader.reading.field)
        if block is None:
            yield from blocks_of(_line_texts(reader, lines))
        else:
            yield block


def can_cut_into_ranges(source: Source, reading: Reading) -> bool:
    """Whether each line is a record, and a reader can start at any line."""
    head = read_head(source)
    if _spans_lines(head.decode("utf-8-sig", "ignore")):
        return False
    return is_stored_as_utf8(head, reading)


def _spans_lines(head: str) -> bool:
    r"""Whether JSON is one array, or indented objects, and so not one record on each line.

    >>> [_spans_lines(head) for head in ['[{"a": 1}]', '{\n  "a": 1', '{"a": 1}\n', '[1]\n[2]']]
    [True, True, False, False]
    """
    if _ARRAY_AS_FIRST_LINE.match(head):
        return False
    return _ARRAY_OR_INDENTED_OBJECT.match(head) is not None


def _record_texts(record: Any, field: str) -> list[bytes]:
    """The texts of a parsed record. Raises ValueError with the problem and the remedy."""
    if not isinstance(record, dict | list | str | None):
        raise ValueError("the record is no JSON object. Put the text in an object")
    path = "" if isinstance(record, str) else field  # A bare string is its own text.
    try:
        return texts_at(record, path, field)
    except RecursionError:
        raise ValueError(_TOO_DEEP) from None


def _line_texts(reader: Reader, lines: Lines) -> Iterator[bytes]:
    """The texts of JSON Lines by Python's parser, which can name a fault."""
    field = reader.reading.field
    for number, line in enumerate(lines.data.splitlines(), lines.first_line):
        if not line.strip():
            continue
        try:
            yield from _record_texts(_parse_line(line), field)
        except ValueError as problem:
            reader.bad_record(number, str(problem))


def _parse_line(line: bytes) -> Any:
    """The record on a line. Raises ValueError with the problem and the remedy."""
    try:
        return json.loads(line.removeprefix(codecs.BOM_UTF8).decode())
    except RecursionError:
        raise ValueError(_TOO_DEEP) from None
    except json.JSONDecodeError as error:
        reason = f"{error.msg}: column {error.colno}"
        raise ValueError(f"broken JSON ({reason}). Put one whole object on each line") from None


def _as_utf8(stream: io.BufferedReader, encoding: str) -> io.BufferedReader:
    """The stream in UTF-8, which is the only encoding that ijson reads."""
    if encoding == "utf-8":
        return stream
    file = io.TextIOWrapper(stream, encoding)

    def encode_parts() -> Iterator[bytes]:
        while text := file.read(BLOCK_SIZE):
            yield text.encode()

    return as_file(encode_parts())


def _stream_texts(reader: Reader, stream: io.BufferedReader) -> Iterator[bytes]:
    """The texts of an array of records, or of indented records."""
    import ijson

    is_array = stream.peek().lstrip().startswith(b"[")
    if is_array:
        records = ijson.items(_array_events(stream), "item")
    else:
        records = ijson.items(stream, "", multiple_values=True)

    field = reader.reading.field
    number = 0
    try:
        for number, record in enumerate(records, 1):
            try:
                yield from _record_texts(record, field)
            except ValueError as problem:
                reader.bad_record(number, str(problem), unit="record")
    except (ijson.JSONError, UnicodeError, ArithmeticError) as error:
        # The parser cannot find the next record after damage, so this is never skipped.
        first_line, _, _ = str(error).partition("\n")
        reason = " ".join(first_line.split())[:_LONGEST_REASON]
        remedy = "Mend the file, or name its encoding (encoding=, --encoding)"
        message = f"broken JSON ({reason}). {remedy}"
        raise reader.error(number + 1, message, unit="record") from error


def _array_events(stream: io.BufferedReader) -> Iterator[Any]:
    """The events of ijson for one array, or for several that follow each other.

    Any other value after an array is refused, because `ijson.items` would silently pass over it.
    """
    import ijson

    for event in ijson.parse(stream, multiple_values=True):
        path, event_type, _ = event
        if not path and event_type not in ("start_array", "end_array"):
            raise ijson.JSONError("an array is followed by something else")
        yield event
