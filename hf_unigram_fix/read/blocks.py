"""From a file of any format, or from texts in Python, to blocks of texts.

>>> [block[:-SLACK].tobytes() for block in iterator_blocks(["a b", ["", "c"]], lambda done: None)]
[b'\\xffa b\\xffc']
"""

import codecs
import re
from collections import deque
from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import replace
from typing import Any

import numpy as np

from ..errors import InputError
from ..kernels.arrays import SLACK, Bytes, padded
from ..kernels.intrinsics import equal_bits, index, load8, store8, trailing_zeros
from ..kernels.jit import kernel
from .csv_files import table_texts
from .joining import START_BYTE, TEXT_START, blocks_of
from .json_records import json_blocks
from .parquet import parquet_blocks
from .streams import BadContent, Reader

Texts = Iterable[str | Iterable[str]]

FILE_TEXT_BYTES = 1 << 22
_LINE_START = re.compile(rb"\n\S")
_LF, _CR, _BOM = 0x0A, 0x0D, int.from_bytes(codecs.BOM_UTF8, "little")


@kernel
def _mark_lines(data: Bytes, size: int, ends: int, marked: Bytes) -> int:
    """Copy the lines that are not blank, each without a BOM and with `ends` (0 or 1) "\\n"."""
    at = written = 0
    while at < size:
        if load8(data, at) & 0xFFFFFF == _BOM:
            at += 3
        marked[index(written)], end, solid, step = START_BYTE, written + 1, 0, 16
        while step == 16:
            stops = equal_bits(data, at, _LF) | equal_bits(data, at, _CR) | 1 << 16
            step = min(trailing_zeros(stops), size - at)
            solid |= ~(equal_bits(data, at, 0x20) | equal_bits(data, at, 0x09)) & (1 << step) - 1
            store8(marked, end, load8(data, at))
            store8(marked, end + 8, load8(data, at + 8))
            at, end = at + step, end + step
        marked[index(end)], at = _LF, at + 1
        written = end + ends if solid else written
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


def _blocks(reader: Reader) -> Iterator[Bytes]:
    if (kind := reader.source.format) == "text":
        whole = reader.reading.text_unit == "file"
        return blocks_of(_whole_file(reader)) if whole else _text_blocks(reader)
    if kind in ("csv", "tsv"):
        return blocks_of(table_texts(reader))
    return json_blocks(reader) if kind == "jsonl" else parquet_blocks(reader)


def file_blocks(reader: Reader) -> Iterator[Bytes]:
    try:
        yield from _blocks(reader)
    except BadContent:
        # A range knows neither its line numbers, nor whether its fault is the file's first.
        if start := reader.source.start:
            so_far = replace(reader.source, start=0, size=start + (reader.source.size or 0))
            deque(_blocks(Reader(so_far, reader.reading)), maxlen=0)
        raise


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
    return blocks_of(_encoded(texts, advance))
