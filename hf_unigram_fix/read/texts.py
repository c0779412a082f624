"""A corpus as a user gives it: files, or texts in Python."""

import warnings
from collections.abc import Callable, Iterable, Iterator, Mapping
from typing import NamedTuple

from ..errors import options_from
from ..kernels.arrays import SLACK, Bytes
from .blocks import Texts, file_blocks, iterator_blocks
from .joining import TEXT_START
from .options import DEFAULT_FIELD, Reading
from .sources import COUNTS, Files, IsOutput, Source, find_sources, no_output
from .streams import Reader


class FileCorpus(NamedTuple):
    """Files, and how to read them."""

    sources: list[Source]
    reading: Reading


class TextCorpus(NamedTuple):
    """Texts in Python. They may be an iterator, which can be read only once."""

    texts: Texts
    length: int | None  # How many items there are, for the progress bar.


Corpus = FileCorpus | TextCorpus


def open_corpus(
    files: Files | None,
    texts: Texts | None,
    keywords: Mapping[str, object],
    length: int | None = None,
    is_output: IsOutput = no_output,
    counts: bool = False,
) -> Corpus:
    """The corpus of either `files` or `texts`. Nothing is read yet.

    This checks the paths, and the reading options among `keywords`. With `counts`, the files hold
    word counts and not texts.
    """
    reading = options_from(Reading, keywords)
    if files is not None and texts is None:
        file_format = COUNTS if counts else reading.file_format
        sources = find_sources(files, file_format, is_output)
        named_fields = [field for field in reading.fields if field != DEFAULT_FIELD]
        if named_fields and all(source.is_plain_text for source in sources):
            warnings.warn(
                f"The field {named_fields[0]!r} has no effect, since {sources[0].name} is read as "
                "plain text. Name its format (file_format=, --format).",
                stacklevel=3,
            )
        return FileCorpus(sources, reading)
    if texts is not None and files is None:
        return TextCorpus(texts, length)
    raise TypeError("Give the corpus as either `files` or `texts`.")


def input_paths(corpus: Corpus) -> list[str]:
    """The paths of the corpus's files, which an output must not overwrite."""
    if isinstance(corpus, FileCorpus):
        return [source.local_path for source in corpus.sources]
    return []


def read_blocks(
    corpus: FileCorpus, advance: Callable[[int], None] = lambda size: None
) -> Iterator[Bytes]:
    """The blocks of all files, in order. Skipped records are reported also after an early stop."""
    readers = [Reader(source, corpus.reading, advance) for source in corpus.sources]
    try:
        for reader in readers:
            yield from file_blocks(reader)
    finally:
        warn_of_skipped(sum(reader.skipped for reader in readers))


def read_texts(corpus: Corpus) -> Iterator[list[str]]:
    """The texts of the corpus, in batches."""
    if isinstance(corpus, TextCorpus):
        yield from _decode_blocks(iterator_blocks(corpus.texts, lambda done: None))
    else:
        yield from _decode_blocks(read_blocks(corpus))


def _decode_blocks(blocks: Iterable[Bytes]) -> Iterator[list[str]]:
    for block in blocks:
        yield [text.decode() for text in _split_block(block)]


def _split_block(block: Bytes) -> list[bytes]:
    parts = block[:-SLACK].tobytes().split(TEXT_START)
    return parts[1:]  # Nothing stands before the first TEXT_START.


def warn_of_skipped(count: int) -> None:
    """Tell the user how many bad records were skipped, if any were."""
    if count:
        records = "records" if count > 1 else "record"
        warnings.warn(f"Skipped {count:,} bad {records}.", stacklevel=3)
