"""Blocks of texts, as the counter takes them: UTF-8, with the byte 0xFF before each text.

>>> [block[:-SLACK].tobytes() for block in iterator_blocks(["a b", ["", "c"]], lambda done: None)]
[b'\\xffa b\\xffc']
"""

import codecs
import re
from collections.abc import Callable, Iterable, Iterator, Mapping
from typing import Any

import numpy as np

from ..errors import InputError
from ..kernels.arrays import SLACK, Bytes, padded
from ..kernels.intrinsics import index, load8, trailing_zeros
from ..kernels.jit import kernel
from .json_records import json_texts
from .parquet import parquet_texts
from .streams import BLOCK_SIZE, Reader
from .tables import table_texts

Texts = Iterable[str | Iterable[str]]

TEXT_START = b"\xff"  # UTF-8 never has this byte.

_RECORDS = {"jsonl": json_texts, "csv": table_texts, "tsv": table_texts, "parquet": parquet_texts}
FILE_TEXT_BYTES = 1 << 22
_LINE_START = re.compile(rb"\n\S")
_LF, _CR = 0x0A, 0x0D
_EACH_BYTE = 0x0101010101010101


@kernel
def _mark_lines(data: Bytes, size: int, ends: int, marked: Bytes) -> int:
    """Copy the lines that are not blank, each without a BOM and with `ends` (0 or 1) "\\n"."""
    at = written = 0
    while at < size:
        if data[at] == 0xEF and data[at + 1] == 0xBB and data[at + 2] == 0xBF:
            at += 3
        start = at
        while at < size and data[index(at)] != _LF and data[index(at)] != _CR:
            # Eight bytes at a time, skip to the first byte below 0x0E, which may be a line end.
            word = load8(data, at)
            low = (word - _EACH_BYTE * 0x0E) & ~word & (_EACH_BYTE << 7)
            at += max(trailing_zeros(low) >> 3, 1)
        at, solid = min(at, size), start
        while solid < at and (data[solid] == 0x20 or data[solid] == 0x09):
            solid += 1
        if solid < at:
            marked[written] = 0xFF
            for step in range(at - start):
                marked[index(written + 1 + step)] = data[index(start + step)]
            marked[written + 1 + at - start] = _LF
            written += 1 + at - start + ends
        at += 1
    return written


def _whole_file(reader: Reader) -> Iterator[bytes]:
    """The file with its blank lines. A long one is cut where a line begins with no space."""
    text = bytearray()
    for data, _ in reader.lines():
        if not reader.reading.verbatim:
            data = (b"\n" + data).replace(b"\r\n", b"\n").replace(b"\r", b"\n")
            data = data.replace(b"\n" + codecs.BOM_UTF8, b"\n")[1:]
        searched = max(len(text) - 1, FILE_TEXT_BYTES)
        text += data
        while found := _LINE_START.search(text, searched):
            yield bytes(text[: found.start() + 1])
            text, searched = text[found.start() + 1 :], FILE_TEXT_BYTES
    lacks_end = text and not text.endswith(b"\n") and not reader.reading.verbatim
    yield bytes(text) + b"\n" * bool(lacks_end)


def _text_blocks(reader: Reader) -> Iterator[Bytes]:
    end = b"" if reader.reading.text_unit == "sentence" else b"\n"
    for data, _ in reader.lines():
        if reader.reading.verbatim:
            lines = data if end else re.sub(b"\n\n+", b"\n", data).lstrip(b"\n")
            yield padded((TEXT_START + lines.replace(b"\n", end + TEXT_START)).rstrip(TEXT_START))
        else:
            marked = np.empty(2 * len(data) + 2 + SLACK, np.uint8)
            yield marked[: _mark_lines(padded(data), len(data), len(end), marked) + SLACK]


def _joined(texts: Iterable[bytes]) -> Iterator[Bytes]:
    waiting, size = [b""], 0
    for text in texts:
        if text:
            waiting.append(text)
            size += len(text)
            if size >= BLOCK_SIZE:
                yield padded(TEXT_START.join(waiting))
                waiting, size = [b""], 0
    yield padded(TEXT_START.join(waiting))


def file_blocks(reader: Reader) -> Iterator[Bytes]:
    if reader.source.format == "text":
        whole = reader.reading.text_unit == "file"
        return _joined(_whole_file(reader)) if whole else _text_blocks(reader)
    return _joined(_RECORDS[reader.source.format](reader))


def _refusal(what: Any, where: str) -> TypeError:
    advice = "Pass an iterable of strings, or of lists of strings."
    if isinstance(what, str):
        advice = "Wrap it in a list, or give a path as `files`."
    elif isinstance(what, Mapping):
        advice = (
            f"Pass the text itself, like (row['text'] for row in rows). Keys: {list(what)[:9]}."
        )
    return TypeError(f"{where} is {type(what).__name__}. {advice}")


def _encoded(texts: Texts, advance: Callable[[int], None]) -> Iterator[bytes]:
    number = 0
    for number, item in enumerate(texts, 1):
        try:
            if isinstance(item, str):
                yield item.encode()
            elif isinstance(item, Mapping | bytes | bytearray) or not isinstance(item, Iterable):
                raise _refusal(item, f"Item {number} of the texts")
            else:
                for text in item:
                    if not isinstance(text, str):
                        raise _refusal(text, f"A member of batch {number}")
                    yield text.encode()
        except UnicodeEncodeError as error:
            raise InputError(
                f"Item {number} of the texts holds a lone surrogate at index {error.start}. Decode "
                "it with the right encoding, or with errors='replace'."
            ) from error
        if not number % 256:
            advance(256)
    advance(number % 256)


def iterator_blocks(texts: Texts, advance: Callable[[int], None]) -> Iterator[Bytes]:
    if isinstance(texts, str | bytes | Mapping) or hasattr(texts, "columns"):
        raise _refusal(texts, "What was given as the texts")
    return _joined(_encoded(texts, advance))
