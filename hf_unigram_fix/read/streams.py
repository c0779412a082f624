"""From a source to blocks of whole lines in valid UTF-8, whatever its compression and encoding."""

import codecs
import io
import re
import sys
from collections.abc import Callable, Iterator
from contextlib import nullcontext
from dataclasses import dataclass, field
from itertools import chain
from typing import Any, BinaryIO, NamedTuple, cast

import numpy as np

from ..errors import InputError
from .archives import compression_of, unpacked
from .sources import COUNTS, STDIN, Reading, Source

MAX_LINE_BYTES = 1 << 30
BLOCK_BYTES = 1 << 17  # With larger blocks the heap fragments, and memory creeps up with the file.
COUNTS_MARK = b"#hf-unigram-fix-counts"

_BOMS = (  # UTF-32's little-endian mark begins like UTF-16's.
    (codecs.BOM_UTF32_LE, "utf-32"),
    (codecs.BOM_UTF32_BE, "utf-32"),
    (codecs.BOM_UTF16_LE, "utf-16"),
    (codecs.BOM_UTF16_BE, "utf-16"),
    (codecs.BOM_UTF8, "utf-8"),
    (COUNTS_MARK, "utf-8"),
)
_NOT_TEXT = {
    rb"PK\x03\x04": "a zip archive. Unpack it first",
    rb"(?s).{257}ustar(\x0000|  \x00)": "a tar archive. Unpack it first",
    rb"PAR1\x15": "a Parquet file. Pass file_format='parquet' (--format parquet)",
    rb"version https://git-lfs": "a Git LFS pointer. Run `git lfs pull` first",
}
_NAME_THE_ENCODING = "Name the file's encoding (encoding=, --encoding)"

# Damage in any encoding becomes a lone surrogate, which the check of the UTF-8 then finds.
_MARK_DAMAGE = "hf_unigram_fix.mark_damage"
codecs.register_error(_MARK_DAMAGE, lambda error: ("\udcff", cast(Any, error).end))


def is_plain(source: Source, reading: Reading) -> bool:
    """Whether a reader can start at any line of the file."""
    if source.size is None or source.format not in ("text", "jsonl"):
        return False
    with open(source.path, "rb") as stream:
        head = stream.read(64)
    return not compression_of(head) and _codec_of(head, reading) == "utf-8"


def _codec_of(head: bytes, reading: Reading) -> str:
    codec = next((name for mark, name in _BOMS if head.startswith(mark)), reading.codec)
    return "utf-8" if codec == "utf-8-sig" else codec


class _Metered(io.RawIOBase):
    """Reads `limit` bytes at most, fills each request even from a pipe, and reports progress."""

    def __init__(self, stream: BinaryIO, limit: int | None, advance: Callable[[int], None]) -> None:
        self._stream, self._left, self._advance = stream, limit, advance

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        data = self._stream.read(
            len(buffer) if self._left is None else min(len(buffer), self._left)
        )
        buffer[: len(data)] = data
        if self._left is not None:
            self._left -= len(data)
        self._advance(len(data))
        return len(data)


class Lines(NamedTuple):
    data: bytes
    first: int  # The number of the first line, counted from the start of the source.


def _line_ends(data: bytes) -> int:
    returns = data.count(b"\r") - data.count(b"\r\n") if b"\r" in data else 0
    return int(np.count_nonzero(np.frombuffer(data, np.uint8) == 0x0A)) + returns  # Beats count().


@dataclass
class Reader:
    """One pass over one source. It knows where damage is, and counts what it skips."""

    source: Source
    reading: Reading = field(default_factory=Reading)
    advance: Callable[[int], None] = lambda size: None
    skipped: int = 0

    def error(self, line: int, problem: str, unit: str = "line") -> InputError:
        if self.source.start:
            before = Source(self.source.path, "text", self.source.start)
            line += sum(map(_line_ends, Reader(before)._whole_lines()))
        return InputError(f"{self.source.name}, {unit} {line}: {problem}.")

    def bad_record(self, line: int, problem: str, unit: str = "line") -> None:
        if not self.reading.skip_bad_records:
            remedy = "or skip such records (skip_bad_records=True, --skip-bad-records)"
            raise self.error(line, f"{problem}, {remedy}", unit)
        self.skipped += 1

    def blocks(self) -> Iterator[bytes]:
        """The source's bytes, unpacked. Only the last block is short."""
        path = self.source.path
        with nullcontext(sys.stdin.buffer) if path == STDIN else open(path, "rb") as file:
            if self.source.start:
                file.seek(self.source.start)
            # A file in /proc has more than its size says.
            raw = io.BufferedReader(_Metered(file, self.source.size or None, self.advance))
            if self.source.start or not (compression := compression_of(raw.peek(16))):
                yield from iter(lambda: raw.read(BLOCK_BYTES), b"")
                return
            waiting, done = b"", 0
            try:
                for block in unpacked(raw, compression, BLOCK_BYTES):
                    waiting, done = waiting + block, done + len(block)
                    if len(waiting) >= BLOCK_BYTES:
                        yield waiting
                        waiting = b""
            except Exception as error:  # Each library has its own error for damage.
                raise InputError(
                    f"{self.source.name}: the {compression} data is cut off or damaged after "
                    f"byte {done:,} of its content ({error}). Fetch or pack the file again."
                ) from error
            yield waiting

    def _utf8(self) -> Iterator[bytes]:
        blocks, codec = self.blocks(), "utf-8"
        head = next(blocks, b"")
        if not self.source.start:
            codec = _codec_of(head, self.reading)
            self._check_head(head, codec)
            if not (self.reading.verbatim and self.source.format == "text"):
                head = head.removeprefix(codecs.BOM_UTF8)
        blocks = chain([head], blocks)
        if codec == "utf-8":
            return blocks
        texts = codecs.iterdecode(blocks, codec, _MARK_DAMAGE)
        return (text.encode(errors="surrogatepass") for text in texts)

    def _check_head(self, head: bytes, codec: str) -> None:
        if head.startswith(COUNTS_MARK) and self.source.format != COUNTS:
            raise InputError(f"{self.source.name} is a counts file. Give it to `train --counts`.")
        for magic, what in _NOT_TEXT.items():
            if re.match(magic, head):
                raise InputError(f"{self.source.name} is {what}.")
        start = head[:4096]
        unnamed = self.reading.encoding is None and not self.reading.verbatim
        if unnamed and codec == "utf-8" and start.count(0) > max(len(start) // 4, 3):
            raise InputError(
                f"{self.source.name} is full of NUL bytes, like UTF-16 without a byte order mark. "
                f"{_NAME_THE_ENCODING}, such as utf-16-le."
            )
        if codec in ("utf-16", "utf-32") and head and not head.startswith(tuple(dict(_BOMS))):
            raise InputError(
                f"{self.source.name} has no byte order mark. {_NAME_THE_ENCODING} with its byte "
                f"order: {codec}-le or {codec}-be."
            )

    def _whole_lines(self) -> Iterator[bytes]:
        waiting: list[bytes] = []
        size = 0
        for block in self._utf8():
            # A last "\r" may be half of a "\r\n".
            cut = block.rfind(b"\n") + 1
            if not cut and not self.reading.verbatim:
                cut = block.rfind(b"\r", 0, -1) + 1
            if size + (cut or len(block)) > MAX_LINE_BYTES:
                raise _LongLine
            if cut:
                yield b"".join([*waiting, memoryview(block)[:cut]])
                waiting, size = [], 0
            waiting.append(block[cut:])
            size += len(block) - cut
        if size:
            yield b"".join(waiting)

    def lines(self) -> Iterator[Lines]:
        first = 1
        try:
            for data in self._whole_lines():
                yield Lines(self._checked(data, first), first)
                first += _line_ends(data)
        except _LongLine:
            problem = f"the line is longer than the limit of {MAX_LINE_BYTES:,} bytes. Break it up"
            raise self.error(first, problem) from None

    def _checked(self, data: bytes, first: int) -> bytes:
        """`data`, with an empty line in place of each skipped one, so that numbers stay right."""
        if data.isascii() or _damage(data) is None:
            return data
        lines = data.splitlines(keepends=True)
        for number, line in enumerate(lines):
            if (at := _damage(line)) is not None:
                column = len(line[:at].decode()) + 1
                what = "" if line.startswith(b"\xed\xb3\xbf", at) else f" (0x{line[at]:02X})"
                problem = f"an undecodable byte{what} in column {column}. {_NAME_THE_ENCODING}"
                self.bad_record(first + number, problem)
                lines[number] = b"" if self.reading.verbatim else b"\n"
        return b"".join(lines)


class _LongLine(Exception):
    pass


def _damage(data: bytes) -> int | None:
    try:
        data.decode()
    except UnicodeDecodeError as error:
        return error.start
    return None
