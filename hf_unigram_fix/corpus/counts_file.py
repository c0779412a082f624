"""Writing and reading the counts file, whose format docs/corpora.md defines.

The first line is the *header*: a magic word, the format's version and a JSON object, with tabs
between them. Each further line has a word, its count and, in version 2, its weight. The header
holds the sums of those lines, so that a file that was cut off is never taken for whole.
"""

import json
import math
import re
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from itertools import chain
from pathlib import Path
from typing import IO, Any, NamedTuple

import numpy as np

from ..errors import InputError
from ..files import PathLike
from ..hf.pipeline import Pipeline
from ..kernels.arrays import pack
from ..outputs import formats
from ..outputs.file import FileOutput
from ..read.archives.members import file_readers
from ..read.compression import COMPRESSIONS, compressing
from ..read.heads import COUNTS_MAGIC
from ..read.joining import TEXT_START
from ..read.options import FILE, TEXT_UNITS, Reading
from ..read.sources import Source
from ..read.streams import Lines, Reader
from .counts_compat import as_words_of
from .limits import Limits
from .piece_rules import EarlyCut
from .tally import COUNT_LIMIT, Omitted, Tally, add_up
from .text_units import in_lines
from .word_list import load_word_list

# The versions of the format. Only weighted counts need the second.
_PLAIN_VERSION = 1
_WEIGHTED_VERSION = 2

# The backslash comes first, so that those of the other escapes are not doubled.
_ESCAPES = {b"\\": rb"\\", b"\t": rb"\t", b"\n": rb"\n", b"\r": rb"\r"}
_UNESCAPES = {escaped: raw for raw, escaped in _ESCAPES.items()}
_ESCAPE_PATTERN = re.compile(rb"\\.?")
_WEIGHT_PATTERN = re.compile(rb"\d+\.?\d*(e[-+]\d+)?")
_MOST_COUNT_DIGITS = 19
_WORDS_PER_WRITE = 1 << 16
_ADVICE = "Copy the file again, or count again"


class Header(NamedTuple):
    version: int
    pipeline: str | None  # The name of the pipeline that made the words, if it was known.
    words: int  # The number of lines that follow.
    total: int  # The sum of their counts.
    left_out_bytes: int  # How much of the text `min_count` and `max_words` left out.
    weight: float | None  # The sum of the weights, which only version 2 has.
    omitted: Omitted  # Only a sample has this. A release that does not know it takes the weights.
    text_unit: str | None  # The unit that the text was read in, if the user chose it.


def save_counts(counts: Tally, path: PathLike, text_unit: str | None = None) -> None:
    """Write a counts file, which is compressed if its name says so."""
    header = _format_header(counts, text_unit)
    order = counts.ranking()
    with _open_for_writing(path) as file:
        file.write(header)
        for start in range(0, len(order), _WORDS_PER_WRITE):
            batch = counts.subset(order[start : start + _WORDS_PER_WRITE])
            file.write(_format_lines(batch))


@contextmanager
def _open_for_writing(path: PathLike) -> Iterator[IO[bytes]]:
    compression = COMPRESSIONS.get(Path(path).suffix.lower())
    with FileOutput({path: formats.COUNTS}).streams() as (file,):
        if compression is None:
            yield file
            return
        with compressing(file, compression) as compressed_file:
            yield compressed_file


def _format_header(tally: Tally, text_unit: str | None) -> bytes:
    version = _PLAIN_VERSION
    fields: dict[str, Any] = {
        "pipeline": tally.pipeline,
        "words": len(tally),
        "total": _total_count(tally),
        "left_out_bytes": tally.left_out_bytes,
    }
    if text_unit is not None:
        fields["text_unit"] = text_unit
    if tally.weights is not None:
        version = _WEIGHTED_VERSION
        fields["weight"] = math.fsum(tally.weights)
    if tally.omitted:
        fields["omitted_bytes"] = tally.omitted.word_bytes
        fields["omitted_characters"] = dict(sorted(tally.omitted.characters.items()))
    return b"%b\t%d\t%b\n" % (COUNTS_MAGIC, version, json.dumps(fields).encode())


def _format_lines(tally: Tally) -> bytes:
    # All words are escaped at once, joined by a byte that UTF-8 never has.
    joined = TEXT_START.join(tally.words.split())
    for raw, escaped in _ESCAPES.items():
        joined = joined.replace(raw, escaped)
    words = joined.split(TEXT_START)

    columns = [words, tally.counts.tolist()]
    line_format = b"%b\t%d\n"
    if tally.weights is not None:
        columns.append(tally.weights.tolist())
        line_format = b"%b\t%d\t%r\n"
    return b"".join(line_format % row for row in zip(*columns, strict=True))


def _total_count(tally: Tally) -> int:
    """The sum of the counts. Python adds them up, because the sum may not fit in 64 bits."""
    return sum(tally.counts.tolist())


def headers_in(source: Source, reading: Reading) -> Iterator[Header]:
    """The header of a counts file, or of each in an archive.

    A word list has none, and a pipe cannot be looked into.
    """
    if source.size is None:
        return
    for reader in file_readers(Reader(source, reading)):
        first_block = next(reader.lines(), None)
        if first_block is not None and first_block.data.startswith(COUNTS_MAGIC):
            yield _parse_header(reader, first_block)


def load_counts(
    sources: list[Source],
    pipeline: Pipeline | None,
    reading: Reading,
    limits: Limits,
    cut: EarlyCut | None = None,
) -> Tally:
    """The sum of counts files, and of plain lists of raw words. `cut` comes before the limits."""
    readers = chain.from_iterable(file_readers(Reader(source, reading)) for source in sources)
    tallies = (_load_file(reader, pipeline) for reader in readers)
    if reading.text_unit == FILE and limits.need_whole_words:
        tallies = (in_lines(tally) for tally in tallies)
    return limits.apply_to_sum(tallies if cut is None else map(cut.of_tally, tallies))


def _load_file(reader: Reader, pipeline: Pipeline | None) -> Tally:
    source = reader.source
    later_blocks = reader.lines()
    first_block = next(later_blocks, Lines(b"", 1))
    blocks = chain([first_block], later_blocks)

    if not first_block.data.startswith(COUNTS_MAGIC):
        if pipeline is None:
            raise InputError(
                f"{source.name} has no counts header. If it is a plain list of raw words, give "
                "the tokenizer too: WordCounts.load(path, tokenizer)."
            )
        return load_word_list(reader, blocks, pipeline)

    header = _parse_header(reader, first_block)
    has_weights = header.version == _WEIGHTED_VERSION
    tally = add_up(_parse_lines(reader, block, has_weights) for block in blocks)
    tally.pipeline = header.pipeline
    tally.left_out_bytes = header.left_out_bytes
    tally.omitted = header.omitted
    _check_sums(tally, header, source.name)
    if pipeline is None:
        return tally
    return as_words_of(pipeline, tally, f"The counts in {source.name}")


def _parse_header(reader: Reader, first_block: Lines) -> Header:
    line = first_block.data.splitlines()[0]
    _, _, after_magic = line.partition(b"\t")
    version, _, json_text = after_magic.partition(b"\t")
    if version not in (b"%d" % _PLAIN_VERSION, b"%d" % _WEIGHTED_VERSION):
        raise reader.error(
            1,
            f"counts format {version.decode()[:20]!r}, and this release reads up to "
            f"{_WEIGHTED_VERSION}. Upgrade hf-unigram-fix",
        )
    with suppress(ValueError, KeyError, TypeError, RecursionError):
        fields: dict[str, Any] = json.loads(json_text)
        header = Header(
            version=int(version),
            pipeline=fields["pipeline"],
            words=fields["words"],
            total=fields["total"],
            left_out_bytes=fields["left_out_bytes"],
            weight=fields.get("weight"),
            omitted=Omitted(
                fields.get("omitted_bytes", 0), dict(fields.get("omitted_characters", {}))
            ),
            text_unit=fields.get("text_unit"),
        )
        if _is_well_formed(header):
            return header
    raise reader.error(1, f"the header is damaged. {_ADVICE}")


def _is_well_formed(header: Header) -> bool:
    for number in (header.words, header.total, header.left_out_bytes, header.omitted.word_bytes):
        if type(number) is not int or number < 0:
            return False
    for character, lack in header.omitted.characters.items():
        if len(character) != 1 or type(lack) is not float or not math.isfinite(lack):
            return False
    return isinstance(header.pipeline, str | None) and header.text_unit in (None, *TEXT_UNITS)


def _parse_lines(reader: Reader, block: Lines, has_weights: bool) -> Tally:
    """The words of one block. The header, blank lines and counts of 0 are passed over."""
    data, first_line_number = block
    words = []
    counts = []
    weights = []
    for line_number, line in enumerate(data.splitlines(), first_line_number):
        if line_number == 1 or not line.strip():
            continue

        word_and_count = line
        if has_weights:
            word_and_count, _, weight_field = line.rpartition(b"\t")
            weight = _parse_weight(weight_field)
            if weight is None:
                raise reader.error(line_number, f"the weight is damaged. {_ADVICE}")

        word, _, count_field = word_and_count.rpartition(b"\t")
        digits = count_field.strip()
        is_number = digits.isdigit() and len(digits) <= _MOST_COUNT_DIGITS
        if not (word and is_number and int(digits) < COUNT_LIMIT):
            problem = f"expected a word, a tab and a count, and found {line.decode()[:40]!r}"
            raise reader.error(line_number, f"{problem}. {_ADVICE}")

        if b"\\" in word:
            try:
                word = _ESCAPE_PATTERN.sub(lambda escape: _UNESCAPES[escape[0]], word)
            except KeyError:
                raise reader.error(line_number, f"an unknown escape. {_ADVICE}") from None

        count = int(digits)
        if count > 0:
            words.append(word)
            counts.append(count)
            if has_weights:
                weights.append(weight)

    return Tally(
        words=pack(words),
        counts=np.array(counts, np.int64),
        weights=np.array(weights) if has_weights else None,
    )


def _parse_weight(field: bytes) -> float | None:
    """The positive, finite number that the field holds, or None if it holds none.

    >>> _parse_weight(b"2.5e-03"), _parse_weight(b"0.0"), _parse_weight(b"inf")
    (0.0025, None, None)
    """
    if not _WEIGHT_PATTERN.fullmatch(field.strip()):
        return None
    weight = float(field)
    return weight if 0 < weight < math.inf else None


def _check_sums(tally: Tally, header: Header, file_name: str) -> None:
    """Raise InputError if the lines of a file do not add up to what its header says."""
    total = _total_count(tally)
    if len(tally) != header.words or total != header.total:
        raise InputError(
            f"{file_name} is cut off or was edited: it has {len(tally):,} words that occur "
            f"{total:,} times, and its header says {header.words:,} and {header.total:,}. "
            f"{_ADVICE}."
        )
    if tally.weights is not None and math.fsum(tally.weights) != header.weight:
        raise InputError(
            f"{file_name} is cut off or was edited: its weights have another sum. {_ADVICE}."
        )
