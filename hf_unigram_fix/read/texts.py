"""A corpus as a user gives it: files, or texts in Python."""

import warnings
from collections.abc import Callable, Iterable, Iterator, Mapping
from typing import NamedTuple

from ..errors import options_from
from ..kernels.arrays import SLACK, Bytes
from .blocks import Texts, file_blocks, iterator_blocks
from .joining import TEXT_START
from .options import Reading
from .sources import COUNTS, Files, IsOutput, Source, find_sources, no_output
from .streams import Reader


class FileCorpus(NamedTuple):
    sources: list[Source]
    reading: Reading


class TextCorpus(NamedTuple):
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
    """Check the paths and the reading options among `keywords`. Nothing is read yet."""
    reading = options_from(Reading, keywords)
    if files is not None and texts is None:
        file_format = COUNTS if counts else reading.file_format
        sources = find_sources(files, file_format, is_output)
        if reading.text_field != Reading.text_field and {one.format for one in sources} == {"text"}:
            warnings.warn(
                f"The field {reading.field!r} has no effect, since {sources[0].name} is read as "
                "plain text. Name its format (file_format=, --format).",
                stacklevel=3,
            )
        return FileCorpus(sources, reading)
    if texts is not None and files is None:
        return TextCorpus(texts, length)
    raise TypeError("Give the corpus as either `files` or `texts`.")


def paths_of(corpus: Corpus) -> list[str]:
    sources = corpus.sources if isinstance(corpus, FileCorpus) else []
    return [source.local_path for source in sources]


def _batches(blocks: Iterable[Bytes]) -> Iterator[list[str]]:
    for block in blocks:
        yield [text.decode() for text in block[:-SLACK].tobytes().split(TEXT_START)[1:]]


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
        yield from _batches(iterator_blocks(corpus.texts, lambda done: None))
        return
    yield from _batches(read_blocks(corpus))


def warn_of_skipped(count: int) -> None:
    if count:
        warnings.warn(f"Skipped {count:,} bad record{'s' * (count > 1)}.", stacklevel=3)
