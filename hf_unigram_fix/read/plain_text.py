"""The reader of plain text. By the option `text_unit`, one text is a line or a whole file."""

import codecs
import re
from collections.abc import Iterator

import numpy as np

from ..kernels.arrays import SLACK, Bytes, padded
from ..kernels.intrinsics import VECTOR_BYTES, equal_bits, index, load8, store8, trailing_zeros
from ..kernels.jit import kernel
from .heads import is_stored_as_utf8, read_head
from .joining import START_BYTE, TEXT_START, block_of_one_text
from .options import FILE, SENTENCE, Reading
from .sources import Source
from .streams import Reader

FILE_TEXT_BYTES = 1 << 22  # A file that is one text is cut after about this many bytes.
_BEFORE_UNINDENTED_LINE = re.compile(rb"\n\S")

_LF = ord("\n")
_CR = ord("\r")
_SPACE = ord(" ")
_TAB = ord("\t")
_BOM = int.from_bytes(codecs.BOM_UTF8, "little")
_BOM_SIZE = len(codecs.BOM_UTF8)
_BOM_MASK = (1 << 8 * _BOM_SIZE) - 1


def plain_text_blocks(reader: Reader) -> Iterator[Bytes]:
    """The blocks of a plain text file, or of a range of one."""
    reading = reader.reading
    if reading.text_unit == FILE:
        yield from map(block_of_one_text, _whole_file_texts(reader))
        return
    for lines in reader.lines():
        yield block_of_lines(lines.data, reading)


def block_of_lines(data: bytes, reading: Reading) -> Bytes:
    """The block with a text for each of these whole lines."""
    line_end = b"" if reading.text_unit == SENTENCE else b"\n"
    if reading.verbatim:
        return _verbatim_block(data, line_end)
    return _cleaned_block(data, line_end)


def can_cut_into_ranges(source: Source, reading: Reading) -> bool:
    """Whether each line is a text, and a reader can start at any line."""
    if reading.text_unit == FILE:
        return False
    return is_stored_as_utf8(read_head(source), reading)


def _verbatim_block(data: bytes, line_end: bytes) -> Bytes:
    r"""The block with a text for each line as it stands, with `line_end` in place of its "\n".

    >>> _verbatim_block(b"a\r\n\nb", b"\n")[:-SLACK].tobytes()
    b'\xffa\r\n\xff\n\xffb'
    """
    if not line_end:
        # An empty line would be an empty text.
        data = re.sub(b"\n\n+", b"\n", data).lstrip(b"\n")
    data = TEXT_START + data.replace(b"\n", line_end + TEXT_START)
    data = data.rstrip(TEXT_START)  # No text follows the last line end.
    return padded(data)


def _cleaned_block(data: bytes, line_end: bytes) -> Bytes:
    r"""The block with a text for each line that is not blank. `line_end` is "\n" or nothing.

    >>> _cleaned_block(b"a\r\n \nb", b"\n")[:-SLACK].tobytes()
    b'\xffa\n\xffb\n'
    """
    # At worst each byte is a line, and gets a start byte. The last line may need its end too.
    block = np.empty(2 * len(data) + 2 + SLACK, np.uint8)
    size = _copy_lines(padded(data), len(data), len(line_end), block)
    return block[: size + SLACK]


@kernel
def _copy_lines(data: Bytes, size: int, line_end_size: int, block: Bytes) -> int:
    r"""Write the lines of `data[:size]` to `block` as texts, and return how many bytes they take.

    Each line loses its byte order mark, and ends in "\n" if `line_end_size` is 1 and not 0. Blank
    lines are left out. CR and LF each end a line, so CRLF is a line end and then a blank line.
    """
    at = 0
    written = 0
    while at < size:
        if load8(data, at) & _BOM_MASK == _BOM:
            at += _BOM_SIZE
        block[index(written)] = START_BYTE
        end = written + 1

        # Copy a window at a time, and keep its bytes up to the line's end. Each mask has a bit for
        # each byte of the window. This is up to 4 times as fast as a loop over single bytes.
        is_blank = True
        length = VECTOR_BYTES
        while length == VECTOR_BYTES:
            line_ends = equal_bits(data, at, _LF) | equal_bits(data, at, _CR)
            length = min(trailing_zeros(line_ends), VECTOR_BYTES, size - at)
            in_line = (1 << length) - 1
            spaces = equal_bits(data, at, _SPACE) | equal_bits(data, at, _TAB)
            if in_line & ~spaces:
                is_blank = False
            store8(block, end, load8(data, at))
            store8(block, end + 8, load8(data, at + 8))
            at += length
            end += length

        block[index(end)] = _LF
        at += 1
        if not is_blank:  # Otherwise the next line overwrites this one.
            written = end + line_end_size
    return written


def _whole_file_texts(reader: Reader) -> Iterator[list[bytes]]:
    """The file as one text, with its blank lines. A long file is cut at the starts of lines.

    Each text comes in parts, which are joined only once, when they become a block.
    """
    verbatim = reader.reading.verbatim
    parts: list[bytes] = []
    size = 0
    for lines in reader.lines():
        data = lines.data if verbatim else _clean_lines(lines.data)
        while (cut := _find_cut(data, size)) is not None:
            yield [*parts, data[:cut]]
            parts, size, data = [], 0, data[cut:]
        if data:
            parts.append(data)
            size += len(data)

    if verbatim:
        if parts:
            yield parts
    elif not all(part.isspace() for part in parts):
        yield parts if parts[-1].endswith(b"\n") else [*parts, b"\n"]


def _find_cut(lines: bytes, size: int) -> int | None:
    """The start of the line before which a text ends, if it has `size` bytes before `lines`.

    A line without indentation is best, as no token spans its start.
    """
    earliest = FILE_TEXT_BYTES + 1 - size
    if len(lines) < earliest:
        return None
    latest = max(earliest + FILE_TEXT_BYTES, 0)
    shifted = b"\n" + lines  # It has a line end at each place where `lines` has a line's start.
    if match := _BEFORE_UNINDENTED_LINE.search(shifted, max(earliest, 0), latest):
        return match.start()
    cut = shifted.find(b"\n", latest)
    return cut if cut >= 0 else None


def _clean_lines(data: bytes) -> bytes:
    r"""The lines with "\n" for every line end, and without a byte order mark at their starts."""
    # Looking for one byte is many times as fast as a replacement that finds nothing.
    if b"\r" in data:
        data = data.replace(b"\r\n", b"\n").replace(b"\r", b"\n")
    if codecs.BOM_UTF8[:1] in data:
        data = data.removeprefix(codecs.BOM_UTF8).replace(b"\n" + codecs.BOM_UTF8, b"\n")
    return data
