"""A corpus as a user gives it: files, or texts in Python."""

from collections.abc import Callable, Collection, Iterator
from contextlib import contextmanager
from dataclasses import replace
from itertools import chain, compress
from typing import NamedTuple

from ..errors import warn
from ..kernels.arrays import SLACK, Bytes
from .archives.members import file_readers
from .blocks import Texts, file_blocks, iterator_blocks
from .formats import PLAIN_TEXT
from .joining import TEXT_START
from .options import DEFAULT_FIELD, FILE, Reading
from .plain_text import block_of_lines
from .ranges import RANGE_BYTES, cut_into_ranges
from .sources import COUNTS, Files, IsOutput, Source, find_sources, listed, no_output
from .streams import Reader


class FileCorpus(NamedTuple):
    """Files, and how to read them."""

    sources: list[Source]
    reading: Reading
    holds_counts: bool = False

    def for_second_pass(self) -> "FileCorpus":
        return self._replace(reading=replace(self.reading, is_second_pass=True))


class TextCorpus(NamedTuple):
    """Texts in Python. They may be an iterator, which can be read only once."""

    texts: Texts
    length: int | None  # How many items there are, for the progress bar.


Corpus = FileCorpus | TextCorpus
UnitStream = Iterator[dict[str, Bytes]]  # Each item has the same text as a block of each unit.


def open_corpus(
    files: Files | None,
    texts: Texts | None,
    reading: Reading,
    length: int | None = None,
    is_output: IsOutput = no_output,
    counts: bool = False,
) -> Corpus:
    """The corpus of either `files` or `texts`. Nothing is read yet.

    This checks the paths. With `counts`, the files hold word counts and not texts.
    """
    if files is not None and texts is None:
        file_format = COUNTS if counts else reading.file_format
        sources = find_sources(files, file_format, is_output)
        named_fields = [field for field in reading.fields if field != DEFAULT_FIELD]
        if named_fields and all(source.is_plain_text for source in sources):
            warn(
                f"The field {named_fields[0]!r} has no effect, since {sources[0].name} is read as "
                "plain text. Name its format (file_format=, --format)."
            )
        return FileCorpus(sources, reading, holds_counts=counts)
    if texts is not None and files is None:
        return TextCorpus(texts, length)
    raise TypeError("Give the corpus as either `files` or `texts`.")


def with_default_unit(corpus: Corpus, text_unit: str | None) -> Corpus:
    """The corpus with its plain files read in this unit, unless the user has named one."""
    if isinstance(corpus, TextCorpus) or corpus.reading.text_unit is not None:
        return corpus
    return corpus._replace(reading=replace(corpus.reading, text_unit=text_unit))


def input_paths(corpus: Corpus) -> list[str]:
    """The paths of the corpus's files, which an output must not overwrite."""
    if isinstance(corpus, FileCorpus):
        return [source.local_path for source in corpus.sources]
    return []


def named_paths(files: Files) -> list[str]:
    """The paths of the files that are named outright, and not found in a folder or by a glob."""
    return [Source(str(entry), PLAIN_TEXT, size=None).local_path for entry in listed(files)]


def read_blocks(
    corpus: FileCorpus, advance: Callable[[int], None] = lambda size: None
) -> Iterator[Bytes]:
    """The blocks of all files, in order. Skipped records are reported also after an early stop."""
    readers = [Reader(source, corpus.reading, advance) for source in corpus.sources]
    try:
        for reader in readers:
            yield from file_blocks(reader)
    finally:
        warn_of_skipped(sum(reader.skipped for reader in readers), corpus.reading)


def read_texts(corpus: Corpus) -> Iterator[list[str]]:
    """The texts of the corpus, in batches."""
    if isinstance(corpus, TextCorpus):
        yield from map(_texts_of, iterator_blocks(corpus.texts, lambda done: None))
    else:
        yield from map(_texts_of, read_blocks(corpus))


def read_in_units(corpus: Corpus, units: Collection[str]) -> Iterator[dict[str, list[str]]]:
    """Batches of the corpus, each divided into texts in all of these units. It takes one pass."""
    with streams_in_units(corpus, units) as (files, blocking):
        for blocks in chain(*files, *blocking):
            yield {unit: _texts_of(block) for unit, block in blocks.items()}


@contextmanager
def streams_in_units(
    corpus: Corpus, units: Collection[str]
) -> Iterator[tuple[list[UnitStream], list[UnitStream]]]:
    """The corpus as streams that threads can read side by side, and those that may block.

    Each item of a stream has a block for each unit. One that the user has named stands for all.
    """
    if isinstance(corpus, TextCorpus):
        blocks = iterator_blocks(corpus.texts, lambda done: None)
        yield [], [(dict.fromkeys(units, block) for block in blocks)]
        return

    unit = corpus.reading.text_unit or (FILE if len(units) > 1 else next(iter(units)))
    reading = replace(corpus.reading, text_unit=unit)
    readers = [
        Reader(one, reading) for one in cut_into_ranges(corpus.sources, reading, RANGE_BYTES)
    ]
    needs_lines = corpus.reading.text_unit is None and len(units) > 1

    def stream(reader: Reader) -> UnitStream:
        if not needs_lines:
            return (dict.fromkeys(units, block) for block in file_blocks(reader))
        return (
            {unit: _in_unit(block, unit, member) for unit in units}
            for member in file_readers(reader)
            for block in file_blocks(member)
        )

    may_block = [bool(one.source.remote) or one.source.size is None for one in readers]
    yield (
        [stream(one) for one, blocks in zip(readers, may_block, strict=True) if not blocks],
        [stream(one) for one in compress(readers, may_block)],
    )
    warn_of_skipped(sum(reader.skipped for reader in readers), corpus.reading)


def _in_unit(block: Bytes, unit: str, reader: Reader) -> Bytes:
    """A block of a reader that takes whole files, as it would give it in another unit."""
    if unit == FILE or not reader.source.is_plain_text:
        return block
    return block_of_lines(b"".join(_split_block(block)), replace(reader.reading, text_unit=unit))


def _texts_of(block: Bytes) -> list[str]:
    return [text.decode() for text in _split_block(block)]


def _split_block(block: Bytes) -> list[bytes]:
    parts = block[:-SLACK].tobytes().split(TEXT_START)
    return parts[1:]  # Nothing stands before the first TEXT_START.


def warn_of_skipped(count: int, reading: Reading) -> None:
    """Tell the user how many bad records were skipped, if any were."""
    if count:
        records = "records" if count > 1 else "record"
        reading.warn(f"Skipped {count:,} bad {records}.")
