"""Plain `word<TAB>count` lists of raw words, as scripts and spreadsheets write them.

Unlike those of a counts file, these words have not been through a pipeline. So each is treated as
a chunk of text that occurs `count` times.
"""

import re
from collections.abc import Iterator
from itertools import islice

import numpy as np

from ..hf.pipeline import Pipeline
from ..hf.word_readers import word_reader
from ..kernels.arrays import pack
from ..kernels.counter import StringCounter
from ..pretokenize.chunks import Chunker
from ..read.csv_rows import Shape, decode_lines, parse_rows
from ..read.joining import TEXT_START
from ..read.streams import Lines, Reader
from ..read.texts import warn_of_skipped
from .tally import COUNT_LIMIT, Tally

# A spreadsheet may write 1200.0. With three zeros, the point may be a mark for thousands.
_COUNT_PATTERN = re.compile(r"\s*([0-9]{1,19})(?:[.,]00?)?\s*")
_TABLE_SHAPE = Shape(delimiter="\t", columns=2, lines_above=0)
_WORDS_PER_BATCH = 1 << 16


def load_word_list(reader: Reader, blocks: Iterator[Lines], pipeline: Pipeline) -> Tally:
    """The tally of the words that `pipeline` makes of the list, whose lines are in `blocks`."""
    # The raw words stand for words in running text, which have a space before them.
    prefix = TEXT_START + b" " if _needs_leading_space(pipeline) else TEXT_START
    chunk_counter = StringCounter()
    entries = _read_entries(reader, blocks)
    while batch := list(islice(entries, _WORDS_PER_BATCH)):
        chunks = pack([prefix + word.encode() for word, _ in batch])
        counts = np.array([count for _, count in batch], np.int64)
        chunk_counter.add(chunks, counts)
    warn_of_skipped(reader.skipped, reader.reading)

    words, counts = Chunker(pipeline).count_words(*chunk_counter.contents())
    return Tally(words, counts, pipeline=pipeline.name)


def _needs_leading_space(pipeline: Pipeline) -> bool:
    """Whether a word at the start of a text differs from the same word after a space.

    It does not if the pipeline gives each text a prefix, or drops the spaces.
    """
    distinct_words = word_reader(pipeline).count(["a a"])
    return len(distinct_words) == 2


def _read_entries(reader: Reader, blocks: Iterator[Lines]) -> Iterator[tuple[str, int]]:
    """Each word with its count, unless that is 0. A bad line is reported to the reader."""
    for line_number, row, problem in parse_rows(
        reader, decode_lines(blocks), _TABLE_SHAPE, tsv=True
    ):
        match = None
        if not problem and row[0]:
            match = _COUNT_PATTERN.fullmatch(row[1])
        if not match or int(match[1]) >= COUNT_LIMIT:
            _report_bad_line(reader, line_number, row, problem)
            continue
        count = int(match[1])
        if count > 0:
            word = row[0].strip(" ") or row[0]  # A word that has only spaces keeps them.
            yield word, count


def _report_bad_line(reader: Reader, line_number: int, row: list[str], problem: str | None) -> None:
    """Have the reader skip or refuse the line, unless it is only blank.

    `problem` is what kept the line from being read as a row, if anything did.
    """
    line = "\t".join(row)
    if not problem and not line.strip():
        return
    shown = repr(line[:40]) if row else problem
    reader.bad_record(
        line_number,
        f"expected a word, a tab and a count, and found {shown}. "
        "Drop --counts for a corpus, mend the line",
    )
