"""From a source of any format, or from texts in Python, to blocks, which `joining` defines."""

from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import replace
from itertools import chain
from typing import Any

from ..errors import InputError
from ..kernels.arrays import Bytes
from .archives.members import file_readers
from .formats import FILE_FORMATS, load_function
from .joining import blocks_of, merge_small_blocks
from .streams import BLOCK_SIZE, BadContent, Reader

Texts = Iterable[str | Iterable[str]]  # Each item is a text, or a batch of texts.

_ITEMS_PER_ADVANCE = 256  # Progress is reported once for this many items.
_MOST_KEYS_SHOWN = 9
_MOST_BYTES_READ_AGAIN = 32 << 20  # A fault further on is named by its byte, and not by its line.

# All readers are imported here, so that no thread has to import one while it counts.
_FORMAT_READERS: dict[str, Callable[[Reader], Iterator[Bytes]]] = {
    name: load_function(file_format.reader) for name, file_format in FILE_FORMATS.items()
}


def file_blocks(reader: Reader) -> Iterator[Bytes]:
    """The blocks of the reader's source, which may be an archive."""
    if reader.source.archive is None:
        return _blocks_of_one_file(reader)
    members = (_blocks_of_one_file(member) for member in file_readers(reader))
    return merge_small_blocks(chain.from_iterable(members))


def streams_of_files(readers: Iterable[Reader]) -> list[Iterator[Bytes]]:
    """The blocks of local files, as streams that threads can read side by side.

    The small files are one stream. Their cost is Python's work on each file, in which several
    threads would only get in each other's way.
    """
    small: list[Iterator[Bytes]] = []
    large: list[Iterator[Bytes]] = []
    for reader in readers:
        is_small = (reader.source.size or 0) < BLOCK_SIZE
        (small if is_small else large).append(file_blocks(reader))
    return [merge_small_blocks(chain.from_iterable(small)), *large]


def _blocks_of_one_file(reader: Reader) -> Iterator[Bytes]:
    source = reader.source
    read_format = _FORMAT_READERS[source.file_format]
    try:
        yield from read_format(reader)
    except BadContent:
        if not source.remote and 0 < source.start < _MOST_BYTES_READ_AGAIN:
            # A range knows neither its line numbers, nor whether its fault is the file's first.
            # Reading from the start of the file to the end of the range raises that error.
            stop = source.start + (source.size or 0)
            from_the_start = replace(source, start=0, size=stop)
            for _ in read_format(Reader(from_the_start, reader.reading)):
                pass
        raise
    reader.forget_lines()


def iterator_blocks(texts: Texts, advance: Callable[[int], None]) -> Iterator[Bytes]:
    r"""The blocks of texts in Python. `advance` is told how many more items were taken.

    >>> (block,) = iterator_blocks(["a b", ["", "c"]], lambda done: None)
    >>> block[:6].tobytes()
    b'\xffa b\xffc'
    """
    # These are iterable too, but would give their characters, their keys or their column names.
    if isinstance(texts, str | bytes | Mapping) or hasattr(texts, "columns"):
        raise _wrong_type(texts, "What was given as the texts")
    return blocks_of(_encode_texts(texts, advance))


def _encode_texts(texts: Texts, advance: Callable[[int], None]) -> Iterator[bytes]:
    """Each text as UTF-8, whether it is an item or a member of a batch."""
    number = 0
    for number, item in enumerate(texts, 1):
        try:
            if isinstance(item, str):
                yield item.encode()
            elif isinstance(item, Mapping | bytes | bytearray) or not isinstance(item, Iterable):
                raise _wrong_type(item, f"Item {number} of the texts")
            else:
                for text in item:
                    if not isinstance(text, str):
                        raise _wrong_type(text, f"A member of batch {number}")
                    yield text.encode()
        except UnicodeEncodeError as error:
            raise InputError(
                f"Item {number} of the texts holds a lone surrogate at index {error.start}. Decode "
                "it with the right encoding, or with errors='replace'."
            ) from error
        if number % _ITEMS_PER_ADVANCE == 0:
            advance(_ITEMS_PER_ADVANCE)
    advance(number % _ITEMS_PER_ADVANCE)


def _wrong_type(value: Any, subject: str) -> TypeError:
    """The error for a `value` that does not belong where it is. `subject` begins the message."""
    if isinstance(value, str):
        advice = "Wrap it in a list, or give a path as `files`."
    elif isinstance(value, Mapping):
        keys = list(value)[:_MOST_KEYS_SHOWN]
        advice = f"Pass the text itself, like (row['text'] for row in rows). Keys: {keys}."
    else:
        advice = "Pass an iterable of strings, or of lists of strings."
    return TypeError(f"{subject} is {type(value).__name__}. {advice}")
