"""From a source to blocks of whole lines in valid UTF-8, whatever its compression and encoding."""

import codecs
import io
import sys
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Any, BinaryIO, NamedTuple

import numpy as np

from ..errors import InputError
from .archives import compression_of, unpacked
from .heads import HEAD_BYTES, NAME_THE_ENCODING, check_head, encoding_of, spans_lines
from .options import Reading
from .sources import Source

MAX_LINE_LENGTH = 1 << 30
BLOCK_SIZE = 1 << 17  # With larger blocks the heap fragments, and memory creeps up with the file.


def _mark_damage(error: Any) -> tuple[str, int]:
    """Like "surrogateescape", which refuses the bytes under 0x80 that can be damage in UTF-16."""
    return chr(0xDC00 + error.object[error.start]), error.end


codecs.register_error(__name__, _mark_damage)


class _BlockFile(io.RawIOBase):
    """Blocks of bytes as a file. It fills every request, so `peek` sees a whole buffer."""

    def __init__(self, blocks: Iterator[bytes]) -> None:
        self._blocks, self._block = blocks, io.BytesIO()

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        done = self._block.readinto(buffer)
        while done < len(buffer) and (block := next(self._blocks, None)) is not None:
            self._block = io.BytesIO(block)
            done += self._block.readinto(memoryview(buffer)[done:])
        return done


class BadContent(InputError):
    """A fault at some place in a file."""


class Lines(NamedTuple):
    data: bytes
    first: int  # The number of the first line, counted from the start of the source.


def _line_ends(data: bytes) -> int:
    returns = data.count(b"\r") - data.count(b"\r\n") if b"\r" in data else 0
    # NumPy counts one byte value several times as fast as `bytes.count`.
    return int(np.count_nonzero(np.frombuffer(data, np.uint8) == 0x0A)) + returns


@dataclass
class Reader:
    """One pass over one source. It says where damage is, and counts the records that it skips."""

    source: Source
    reading: Reading
    advance: Callable[[int], None] = lambda size: None  # Is told the bytes read from the disk.
    skipped: int = 0

    def error(self, line: int, problem: str, unit: str = "line") -> InputError:
        """In a range, `line` counts from the range's start."""
        return BadContent(f"{self.source.name}, {unit} {line}: {problem}.")

    def bad_record(self, line: int, problem: str, unit: str = "line") -> None:
        if not self.reading.skip_bad_records:
            remedy = "or skip such records (skip_bad_records=True, --skip-bad-records)"
            raise self.error(line, f"{problem}, {remedy}", unit)
        self.skipped += 1

    def _stored(self) -> Iterator[bytes]:
        """The lines that begin in the source's range. Each begins after the end of another."""
        start, size = self.source.start, self.source.size or sys.maxsize  # /proc has the size 0.
        begun, at, stop = not start, max(start - 1, 0), start + size
        with self.source.open() as file:
            if start:
                file.seek(at)
            while (begun or at < stop) and (block := file.read(BLOCK_SIZE)):
                first = 0 if begun else block.find(b"\n") + 1
                last = block.find(b"\n", max(stop - 1 - at, 0)) + 1
                self.advance(max(min(at + len(block), stop) - max(at, start), 0))
                if begun := begun or first > 0:
                    yield block[first : last or None]
                if last:
                    return
                at += len(block)

    def _unpacked(self, file: BinaryIO, compression: str) -> Iterator[bytes]:
        done = 0
        try:
            for block in unpacked(file, compression, BLOCK_SIZE):
                done += len(block)
                yield block
        except InputError:
            raise
        except Exception as error:  # Each library has its own error for damage.
            raise InputError(
                f"{self.source.name}: the {compression} data is cut off or damaged after "
                f"byte {done:,} of its content ({error}). Fetch or pack the file again."
            ) from error

    def binary(self) -> io.BufferedReader:
        """The source's bytes, unpacked."""
        file: io.BufferedReader = io.BufferedReader(_BlockFile(self._stored()))
        if self.source.start or not (compression := compression_of(file.peek())):
            return file
        return io.BufferedReader(_BlockFile(self._unpacked(file, compression)))

    def _opened(self) -> tuple[io.BufferedReader, str]:
        """The source's bytes, and their encoding."""
        file, encoding = self.binary(), "utf-8"
        if not self.source.start:
            encoding = encoding_of(head := file.peek()[:HEAD_BYTES], self.reading)
            check_head(head, encoding, self.source, self.reading)
            keeps_bom = self.reading.verbatim and self.source.format == "text"
            if head.startswith(codecs.BOM_UTF8) and not keeps_bom:
                file.read(len(codecs.BOM_UTF8))
        return file, encoding

    def json(self) -> io.BufferedReader | Iterator[Lines]:
        """The lines of JSON Lines. Other JSON may be one endless line, so it is a UTF-8 stream."""
        stream, encoding = self._opened()
        head = stream.peek()[:HEAD_BYTES].decode(encoding, "ignore")
        if self.source.start or not spans_lines(head):
            return self._lines(stream, encoding)
        if encoding == "utf-8":
            return stream
        text = io.TextIOWrapper(stream, encoding)
        return io.BufferedReader(_BlockFile(iter(lambda: text.read(BLOCK_SIZE).encode(), b"")))

    def lines(self) -> Iterator[Lines]:
        yield from self._lines(*self._opened())

    def _lines(self, stream: io.BufferedReader, encoding: str) -> Iterator[Lines]:
        first = 1
        # Latin-1 maps each byte to itself, so UTF-8 passes through it without being encoded again.
        decode, encode = ("latin-1", "latin-1") if encoding == "utf-8" else (encoding, "utf-8")
        newline = "\n" if self.reading.verbatim else ""
        file = io.TextIOWrapper(stream, decode, errors=__name__, newline=newline)
        while text := file.read(BLOCK_SIZE):
            if len(rest := file.readline(MAX_LINE_LENGTH)) == MAX_LINE_LENGTH:
                problem = f"the line is longer than {MAX_LINE_LENGTH:,} bytes. Break it up"
                raise self.error(first + _line_ends(text.encode(errors="replace")), problem)
            try:
                (data := (text + rest).encode(encode)).decode()
            except UnicodeError:
                text = data.decode(errors=__name__) if encoding == "utf-8" else text + rest
                lines = enumerate(io.StringIO(text, newline=""), first)
                data = b"".join(self._checked(line, number) for number, line in lines)
            yield Lines(data, first)
            first += _line_ends(data)

    def _checked(self, line: str, number: int) -> bytes:
        """The line as UTF-8. A skipped one leaves a blank line, so that the numbers stay right."""
        try:
            return line.encode()
        except UnicodeEncodeError as error:
            byte, column = ord(line[error.start]) & 0xFF, error.start + 1
        problem = f"an undecodable byte (0x{byte:02X}) in column {column}. {NAME_THE_ENCODING}"
        self.bad_record(number, problem)
        return b"" if self.reading.verbatim else line[len(line.rstrip("\r\n")) :].encode()
