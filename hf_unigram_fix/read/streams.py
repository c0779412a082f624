"""From a source to whole lines in valid UTF-8, whatever its compression and encoding.

The reader of each format gets a `Reader`. It takes `Reader.lines` if the format is text, or
`Reader.binary` if it is not, and reports damage with `Reader.bad_record` or `Reader.error`.
"""

import codecs
import io
import re
import sys
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from functools import partial
from typing import Any, BinaryIO, NamedTuple

import numpy as np

from ..errors import InputError
from .compression import compression_of, unpack
from .heads import (
    HEAD_BYTES,
    NAME_THE_ENCODING,
    assumes_utf8,
    check_head,
    encoding_of,
    find_wide_text,
)
from .options import Reading
from .sources import Source

MAX_LINE_LENGTH = 1 << 30
BLOCK_SIZE = 1 << 17  # With larger blocks the heap fragments, and memory creeps up with the file.

_NARROW_WORDS = re.compile(rb" (?:[A-Za-z,.]+ ){4}")
_ONE_ENCODING = "Save all of the file in one encoding"

_MARK_DAMAGE = __name__  # The name under which `_mark_damage` is a codec error handler.
_DAMAGE_BASE = 0xDC00  # An undecodable byte becomes the lone surrogate this far above its value.


def _mark_damage(error: Any) -> tuple[str, int]:
    """Decode damage as a lone surrogate, so that it can be reported later with its line.

    "surrogateescape" does the same, but refuses the bytes under 0x80 that can be damage in UTF-16.
    """
    first_bad_byte = error.object[error.start]
    return chr(_DAMAGE_BASE + first_bad_byte), error.end


codecs.register_error(_MARK_DAMAGE, _mark_damage)


class BadContent(InputError):
    """A fault at some place in a file."""


class Lines(NamedTuple):
    """Some whole lines in valid UTF-8, with their line ends."""

    data: bytes
    first_line: int  # The number of the first line. In a later range of a file, it is always 1.


@dataclass
class Reader:
    """One pass over one source. It says where damage is, and counts the records that it skips."""

    source: Source
    reading: Reading
    advance: Callable[[int], None] = lambda size: None  # Is told the bytes read from the disk.
    skipped: int = 0
    # For a range, which knows no line numbers: the latest lines as they are stored, and where in
    # the file they begin.
    _latest_lines: Lines = field(default=Lines(b"", 1), init=False)
    _latest_offset: int = field(default=0, init=False)

    def error(self, line: int, problem: str, unit: str = "line") -> InputError:
        """The error for a fault at a line, or at another `unit` such as a row.

        In a range, `line` counts from the latest lines, so the error gives its byte instead.
        """
        place = f"{unit} {line}"
        if unit == "line" and self.source.start > 0:
            place = f"the line at byte {self._offset_of_line(line):,}"
        return BadContent(f"{self.source.name}, {place}: {problem}.")

    def _offset_of_line(self, line: int) -> int:
        data, first_line = self._latest_lines
        earlier_lines = data.splitlines(keepends=True)[: line - first_line]
        return self._latest_offset + sum(map(len, earlier_lines))

    def forget_lines(self) -> None:
        """Free the lines that are kept for errors, since a reader outlives its pass."""
        self._remember(Lines(b"", 1))

    def bad_record(self, line: int, problem: str, unit: str = "line") -> None:
        """Count a damaged record as skipped if the options allow that, and otherwise raise."""
        if not self.reading.skip_bad_records:
            remedy = "or skip such records (skip_bad_records=True, --skip-bad-records)"
            raise self.error(line, f"{problem}, {remedy}", unit)
        self.skipped += 1

    def binary(self) -> io.BufferedReader:
        """The source's bytes, unpacked, as a stream that cannot seek.

        A range is made to begin and end with whole lines. So a binary format that is cut into
        ranges must use `source.open` instead, as Parquet does.
        """
        file = as_file(self._stored_bytes())
        if self.source.start > 0:
            return file  # A compressed file is never cut into ranges.
        compression = compression_of(file.peek())
        if compression is None:
            return file
        return as_file(self._unpack(file, compression))

    def open_text(self) -> tuple[io.BufferedReader, str]:
        """The unpacked bytes and their encoding. Refuses a file that does not begin like text."""
        stream = self.binary()
        if self.source.start > 0:
            return stream, "utf-8"  # No other encoding is cut into ranges.

        head = stream.peek()[:HEAD_BYTES]
        encoding = encoding_of(head, self.reading)
        check_head(head, encoding, self.source, self.reading)
        keeps_bom = self.reading.verbatim and self.source.is_plain_text
        if head.startswith(codecs.BOM_UTF8) and not keeps_bom:
            stream.read(len(codecs.BOM_UTF8))
        return stream, encoding

    def lines(self) -> Iterator[Lines]:
        """The source's lines, about `BLOCK_SIZE` characters at a time."""
        stream, encoding = self.open_text()
        yield from self.lines_from(stream, encoding)

    def lines_from(self, stream: io.BufferedReader, encoding: str) -> Iterator[Lines]:
        """The same as `lines`, for a caller that has called `open_text` itself."""
        if encoding == "utf-8":
            read_lines = partial(self._read_utf8, stream)
        else:
            # Neither value changes a line end. With "", a lone CR ends a line too.
            newline = "\n" if self.reading.verbatim else ""
            file = io.TextIOWrapper(stream, encoding, _MARK_DAMAGE, newline)
            read_lines = partial(self._read_other_encoding, file)

        first_line = 1
        while (data := read_lines(first_line)) is not None:
            yield Lines(data, first_line)
            if self.source.start == 0:  # A later range names its faults by their bytes.
                first_line += _count_line_ends(data)

    def _stored_bytes(self) -> Iterator[bytes]:
        r"""The stored bytes of the lines that begin in the source's range.

        A line begins after a "\n". So the range's bytes start after the first "\n" from
        `start - 1` on, and end with the first "\n" from `stop - 1` on.
        """
        start = self.source.start
        stop = start + (self.source.size or sys.maxsize)  # The files of /proc have the size 0.
        at = max(start - 1, 0)  # Where `data` begins in the file.
        has_begun = start == 0
        with self.source.open() as file:
            if start > 0:
                file.seek(at)
            while has_begun or at < stop:
                data = file.read(BLOCK_SIZE)
                if not data:
                    return
                bytes_in_range = min(at + len(data), stop) - max(at, start)
                self.advance(max(bytes_in_range, 0))

                skip = 0
                if not has_begun and b"\n" in data:
                    skip = data.index(b"\n") + 1
                    has_begun = True
                    self._latest_offset = at + skip
                last_line_end = data.find(b"\n", max(stop - 1 - at, 0))
                if last_line_end >= 0:
                    yield data[skip : last_line_end + 1]
                    return
                if has_begun:
                    yield data[skip:]
                at += len(data)

    def _unpack(self, file: BinaryIO, compression: str) -> Iterator[bytes]:
        """The content of a compressed file. Damage raises an error that says how far it got."""
        bytes_done = 0
        try:
            for content in unpack(file, compression, BLOCK_SIZE):
                bytes_done += len(content)
                yield content
        except InputError:
            raise
        except Exception as error:  # Each library has its own error for damage.
            raise InputError(
                f"{self.source.name}: the {compression} data is cut off or damaged after "
                f"byte {bytes_done:,} of its content ({error}). Fetch or pack the file again."
            ) from error

    def _read_utf8(self, stream: io.BufferedReader, first_line: int) -> bytes | None:
        """The next `BLOCK_SIZE` bytes and the rest of their last line, or None at the end."""
        start = stream.read(BLOCK_SIZE)
        if not start:
            return None
        rest = stream.readline(MAX_LINE_LENGTH) if self.reading.verbatim else _read_line(stream)
        if len(rest) >= MAX_LINE_LENGTH:
            raise self._long_line_error(Lines(start, first_line))
        data = self._check_utf8(Lines(start + rest, first_line))
        if b"\0" in data and assumes_utf8("utf-8", self.reading):
            return self._without_wide_text(Lines(data, first_line))
        return data

    def _read_other_encoding(self, file: io.TextIOWrapper, first_line: int) -> bytes | None:
        """The same for a file that has to be decoded. The result is in UTF-8."""
        start = file.read(BLOCK_SIZE)
        if not start:
            return None
        rest = file.readline(MAX_LINE_LENGTH)
        if len(rest) >= MAX_LINE_LENGTH:
            raise self._long_line_error(Lines(start.encode(errors="replace"), first_line))
        text = start + rest
        if file.encoding.startswith("utf-16"):
            self._check_no_narrow_text(text, first_line)
        return self._encode_text(text, first_line)

    def _long_line_error(self, lines: Lines) -> InputError:
        """The error for the last of these lines, of which only the start is given."""
        self._remember(lines)
        number = lines.first_line + _count_line_ends(lines.data)
        return self.error(number, f"the line is longer than {MAX_LINE_LENGTH:,} bytes. Break it up")

    def _remember(self, lines: Lines) -> None:
        self._latest_offset += len(self._latest_lines.data)
        self._latest_lines = lines

    def _check_utf8(self, lines: Lines) -> bytes:
        """The file's own bytes. Only if they hold damage are the lines looked at one by one."""
        self._remember(lines)
        if lines.data.isascii():
            return lines.data
        try:
            lines.data.decode()
        except UnicodeDecodeError:
            return self._encode_each_line(lines.data.decode(errors=_MARK_DAMAGE), lines.first_line)
        return lines.data

    def _without_wide_text(self, lines: Lines) -> bytes:
        """Report each line of UTF-16 that was appended to UTF-8, as by PowerShell's `>>`."""
        if find_wide_text(lines.data) is None:
            return lines.data
        kept = []
        for number, line in enumerate(lines.data.splitlines(keepends=True), lines.first_line):
            if b"\0" in line or find_wide_text(line) is not None:
                self.bad_record(number, f"UTF-16 or UTF-32 in a file of UTF-8. {_ONE_ENCODING}")
                line = b"\n"  # A blank line keeps the later numbers right.
            kept.append(line)
        return b"".join(kept)

    def _check_no_narrow_text(self, text: str, first_line: int) -> None:
        """Refuse UTF-8 that was appended to UTF-16. It would pass for Chinese."""
        stored = text.encode("utf-16-le", "surrogatepass")
        match = _NARROW_WORDS.search(stored)
        if match:
            line = first_line + text.count("\n", 0, match.start() // 2)
            raise self.error(line, f"UTF-8 in a file of UTF-16. {_ONE_ENCODING}")

    def _encode_text(self, text: str, first_line: int) -> bytes:
        """The lines of a file in another encoding, as UTF-8."""
        try:
            return text.encode()
        except UnicodeEncodeError:
            return self._encode_each_line(text, first_line)

    def _encode_each_line(self, text: str, first_line: int) -> bytes:
        """Encode lines whose damage is marked, and report each damaged line as a bad record."""
        lines = enumerate(io.StringIO(text, newline=""), first_line)
        return b"".join(self._encode_line(line, number) for number, line in lines)

    def _encode_line(self, line: str, number: int) -> bytes:
        try:
            return line.encode()
        except UnicodeEncodeError as error:
            damage_at = error.start
        byte = ord(line[damage_at]) & 0xFF
        problem = f"an undecodable byte (0x{byte:02X}) in column {damage_at + 1}"
        self.bad_record(number, f"{problem}. {NAME_THE_ENCODING}")
        if self.reading.verbatim:
            return b""  # A blank line would be a text.
        return line_end_of(line).encode()  # A blank line keeps the later numbers right.


def line_end_of(line: str) -> str:
    r"""The CR and LF characters with which `line` ends.

    >>> line_end_of("a\r\n"), line_end_of("a")
    ('\r\n', '')
    """
    content = line.rstrip("\r\n")
    return line[len(content) :]


def _read_line(stream: io.BufferedReader) -> bytes:
    r"""As `stream.readline(MAX_LINE_LENGTH)`, but a lone CR ends a line too.

    >>> stream = as_file(iter([b"a\rb\r\nc"]))
    >>> [_read_line(stream) for _ in range(4)]
    [b'a\r', b'b\r\n', b'c', b'']
    """
    line = bytearray()
    while len(line) < MAX_LINE_LENGTH and (ahead := stream.peek()):
        before_cr, cr, _ = ahead.partition(b"\r")
        line += stream.readline(len(before_cr + cr))
        if line.endswith(b"\r") and stream.peek().startswith(b"\n"):
            line += stream.read(1)
        if line.endswith((b"\r", b"\n")):
            break
    return bytes(line)


def _count_line_ends(data: bytes) -> int:
    """How many LF, CRLF and lone CR there are."""
    # NumPy counts one byte value several times as fast as `bytes.count`.
    count = int(np.count_nonzero(np.frombuffer(data, np.uint8) == ord("\n")))
    if b"\r" in data:
        count += data.count(b"\r") - data.count(b"\r\n")
    return count


def as_file(parts: Iterator[bytes]) -> io.BufferedReader:
    """A file whose content is `parts`, end to end."""
    return io.BufferedReader(_JoinedParts(parts))


class _JoinedParts(io.RawIOBase):
    """The raw stream under `as_file`. It fills every request, so `peek` sees a whole buffer."""

    def __init__(self, parts: Iterator[bytes]) -> None:
        self._parts = parts
        self._current = io.BytesIO()

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        filled = self._current.readinto(buffer)
        while filled < len(buffer):
            part = next(self._parts, None)
            if part is None:
                break
            self._current = io.BytesIO(part)
            filled += self._current.readinto(memoryview(buffer)[filled:])
        return filled
