"""The reader of JSON: one record on each line, one array of records, or indented records.

JSON Lines goes through the kernel in `json_lines`, and through Python's parser where the kernel
declines. The other two layouts go through `json_stream`.
"""

import codecs
import io
import json
import re
from collections.abc import Iterator
from functools import partial
from itertools import chain
from typing import Any, BinaryIO, NamedTuple

from ..kernels.arrays import Bytes
from .fields import texts_at
from .heads import HEAD_BYTES, NAME_THE_ENCODING, is_stored_as_utf8, read_head
from .joining import blocks_of
from .json_lines import extract_block
from .json_stream import BrokenJson, json_records
from .options import Reading
from .sources import Source
from .streams import BLOCK_SIZE, Lines, Reader, as_file

_TOO_DEEP = "the JSON is nested too deeply. Flatten the record"
_RECORD_TYPES = (dict, list, str, type(None))
_LONGEST_REASON = 80  # A message quotes this many characters of the parser's error.
# An array whose first line is longer than this is taken for a whole file's array of records.
_LONGEST_FIRST_LINE = 16 << 20

_FIRST_LINE_AND_MORE = re.compile(r"(?P<line>[^\r\n]*+)\s+(?P<next>\S)")


class _Beginning(NamedTuple):
    data: bytes  # What had to be read of the file to know its layout.
    has_record_lines: bool


def json_blocks(reader: Reader) -> Iterator[Bytes]:
    """The blocks of a JSON file in any of the three layouts, or of a range of JSON Lines."""
    stream, encoding = reader.open_text()
    if reader.source.start == 0:
        beginning = _read_beginning(stream, encoding)
        rest = iter(partial(stream.read, BLOCK_SIZE), b"")
        stream = as_file(chain([beginning.data], rest))
        if not beginning.has_record_lines:
            yield from blocks_of(_stream_texts(reader, stream, encoding))
            return

    for lines in reader.lines_from(stream, encoding):
        blocks = [extract_block(lines.data, field) for field in reader.reading.fields]
        extracted = [block for block in blocks if block is not None]
        if len(extracted) == len(blocks):
            yield from extracted
        else:
            yield from blocks_of(_line_texts(reader, lines))


def can_cut_into_ranges(source: Source, reading: Reading) -> bool:
    """Whether each line is a record, and a reader can start at any line."""
    if not is_stored_as_utf8(read_head(source), reading):
        return False
    with source.open() as file:
        return _read_beginning(file, "utf-8-sig").has_record_lines


def _read_beginning(stream: BinaryIO, encoding: str) -> _Beginning:
    """Read until the layout shows. For an array, that takes its first line and a little more."""
    data = stream.read(HEAD_BYTES)
    while True:
        text = data.decode(encoding, "ignore")
        has_record_lines = _has_record_lines(text)
        if has_record_lines is not None:
            return _Beginning(data, has_record_lines)
        more = stream.read(len(data)) if len(data) < _LONGEST_FIRST_LINE else b""
        if not more:
            return _Beginning(data, has_record_lines=not text.lstrip().startswith("["))
        data += more


def _has_record_lines(beginning: str) -> bool | None:
    r"""Whether JSON that begins like this has a record on each line. None if that is still open.

    >>> [_has_record_lines(text) for text in ['[1,\n2', '{\n "a"', '{"a": 1', '[1]\n[', '[1]']]
    [False, False, True, True, None]
    """
    beginning = beginning.lstrip()
    if beginning.startswith("["):
        match = _FIRST_LINE_AND_MORE.match(beginning)
        if match is None:
            return None
        return match["line"].rstrip().endswith("]") and match["next"] in '[{"'
    if not beginning:
        return None
    is_indented_object = re.match(r"\{[ \t]*[\r\n]", beginning) is not None
    return not is_indented_object


def _record_texts(record: Any, fields: list[str]) -> list[bytes]:
    """The texts of a parsed record. Raises ValueError with the problem and the remedy."""
    if not isinstance(record, _RECORD_TYPES):
        raise ValueError("the record is no JSON object. Put the text in an object")
    if isinstance(record, str):  # A bare string is its own text.
        return texts_at(record, "", fields[0])
    texts = []
    try:
        for field in fields:
            texts += texts_at(record, field, field)
    except RecursionError:
        raise ValueError(_TOO_DEEP) from None
    return texts


def _line_texts(reader: Reader, lines: Lines) -> Iterator[bytes]:
    """The texts of JSON Lines by Python's parser, which can name a fault."""
    fields = reader.reading.fields
    for number, line in enumerate(lines.data.splitlines(), lines.first_line):
        if not line.strip():
            continue
        try:
            yield from _record_texts(_parse_line(line), fields)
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


def _stream_texts(reader: Reader, stream: BinaryIO, encoding: str) -> Iterator[bytes]:
    """The texts of an array of records, or of indented records.

    The parser cannot find the next record after damage to the syntax, so that is never skipped.
    """
    fields = reader.reading.fields
    records = json_records(io.TextIOWrapper(stream, encoding, newline=""))
    number = 0
    try:
        for number, record in enumerate(records, 1):
            try:
                yield from _record_texts(record, fields)
            except ValueError as problem:
                reader.bad_record(number, str(problem), unit="record")
    except RecursionError:
        raise reader.error(number + 1, _TOO_DEEP, unit="record") from None
    except BrokenJson as error:
        message = f"broken JSON ({error!s:.{_LONGEST_REASON}}). Mend the file"
        raise reader.error(number + 1, message, unit="record") from None
    except UnicodeError as error:
        message = f"an undecodable byte, here or soon after. {NAME_THE_ENCODING}"
        raise reader.error(number + 1, message, unit="record") from error
