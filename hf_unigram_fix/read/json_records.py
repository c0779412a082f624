"""The reader of JSON: one record on each line, one array of records, or indented records.

JSON Lines goes through the kernel in `json_lines`, and through Python's parser where the kernel
declines.

A file in the other two layouts may be one endless line. So Python's parser is given a window of the
text, and takes the records from it. A record therefore means exactly what it does in JSON Lines.
"""

import codecs
import io
import json
import re
from collections.abc import Iterator
from contextlib import suppress
from functools import partial
from itertools import chain
from typing import Any, BinaryIO, NamedTuple, TextIO

from ..kernels.arrays import Bytes
from .fields import texts_at
from .heads import HEAD_BYTES, NAME_THE_ENCODING, is_stored_as_utf8, read_head
from .joining import blocks_of
from .json_lines import extract_block
from .options import Reading
from .sources import Source
from .streams import BLOCK_SIZE, MAX_LINE_LENGTH, Lines, Reader, as_file

_TOO_DEEP = "the JSON is nested too deeply. Flatten the record"
_RECORD_TYPES = (dict, list, str, type(None))
_LONGEST_REASON = 80  # A message quotes this many characters of the parser's error.
# An array whose first line is longer than this is taken for a whole file's array of records.
_LONGEST_FIRST_LINE = 16 << 20

_FIRST_LINE_AND_MORE = re.compile(r"(?P<line>[^\r\n]*+)\s+(?P<next>\S)")

_WHITESPACE = re.compile(r"[ \t\r\n]*")
# A number, a literal or an escape that the window cuts in two begins within this many characters
# of the window's end.
_MARGIN = 32
# The text up to the last place that looks as if one object of an array ends and another begins.
_UP_TO_LAST_JOINT = re.compile(r'.*\}(?=\s*,\s*\{\s*")', re.DOTALL)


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


class BrokenJson(Exception):
    """No further record can be found. The message says why."""


def json_records(file: TextIO) -> Iterator[Any]:
    """The members of one array or of several, or else the values that follow each other.

    >>> import io
    >>> list(json_records(io.StringIO('[{"a": 1}, "b"] []')))
    [{'a': 1}, 'b']
    """
    window = _Window(file)
    if window.peek() != "[":
        while window.peek():
            yield window.take_value()
        return

    while window.peek():
        if not window.skip("["):
            raise BrokenJson("an array is followed by something else")
        if window.skip("]"):
            continue
        yield from window.take_members()
        while window.skip(","):
            yield from window.take_members()
        if not window.skip("]"):
            raise BrokenJson("a record is followed by neither a comma nor the end of the array")


class _Window:
    """The part of a file that has been read, and not parsed yet."""

    def __init__(self, file: TextIO) -> None:
        self._file = file
        self._text = ""
        self._at = 0
        self._decode = json.JSONDecoder().raw_decode
        self._is_fresh = False  # Whether `take_members` has not yet tried this text as a whole.

    def peek(self) -> str:
        """The next character after any whitespace, or "" at the end of the file."""
        while True:
            self._at = _WHITESPACE.match(self._text, self._at).end()  # type: ignore[union-attr]
            if self._at < len(self._text):
                return self._text[self._at]
            if not self._read_more():
                return ""

    def skip(self, sign: str) -> bool:
        """Move past `sign` if it comes next, and return whether it did."""
        if self.peek() != sign:
            return False
        self._at += 1
        return True

    def take_members(self) -> list[Any]:
        """The next members of an array, at least one.

        Parsing a whole window in one call is twice as fast. The end of its last member is only a
        guess, but what is cut anywhere else does not parse.
        """
        if self._is_fresh:
            self._is_fresh = False
            members = _UP_TO_LAST_JOINT.match(self._text, self._at)
            if members:
                with suppress(ValueError, RecursionError):
                    values: list[Any] = json.loads(f"[{members[0]}]")
                    self._at = members.end()
                    return values
        return [self.take_value()]

    def take_value(self) -> Any:
        self.peek()
        while True:
            try:
                value, end = self._decode(self._text, self._at)
            except json.JSONDecodeError as error:
                may_be_cut = self._is_near_end(error.pos) or error.msg.startswith("Unterminated")
                if not (may_be_cut and self._read_more()):
                    raise BrokenJson(error.msg.removesuffix(" at")) from None
            except ValueError as error:  # Python refuses an integer of very many digits.
                raise BrokenJson(str(error)) from None
            else:
                if not (self._is_near_end(end) and self._read_more()):
                    self._at = end
                    return value

    def _is_near_end(self, place: int) -> bool:
        return place > len(self._text) - _MARGIN

    def _read_more(self) -> bool:
        """Read on, and return whether there was more. The window doubles for a long record."""
        unparsed = len(self._text) - self._at
        if unparsed > MAX_LINE_LENGTH:
            raise BrokenJson(f"a record is longer than {MAX_LINE_LENGTH:,} characters")
        more = self._file.read(max(unparsed, BLOCK_SIZE))
        if more:
            self._text = self._text[self._at :] + more
            self._at = 0
            self._is_fresh = True
        return bool(more)
