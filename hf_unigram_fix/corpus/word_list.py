"""Plain `word<TAB>count` lists of raw words, as scripts and spreadsheets write them."""

import re
from collections.abc import Iterator
from itertools import islice

import numpy as np

from ..hf.pipeline import Pipeline
from ..hf.word_readers import word_reader
from ..kernels.arrays import pack
from ..kernels.counter import StringCounter
from ..pretokenize.chunks import Chunker
from ..read.csv_files import Shape, decoded, rows
from ..read.joining import TEXT_START
from ..read.streams import Lines, Reader
from ..read.texts import warn_of_skipped
from .tally import Tally

# A spreadsheet may write 1200.0. With three zeros, the point may be a mark for thousands.
_COUNT = re.compile(r"\s*([0-9]{1,19})(?:[.,]00?)?\s*")
_BATCH = 1 << 16


def _entries(reader: Reader, blocks: Iterator[Lines]) -> Iterator[tuple[str, int]]:
    for number, row, problem in rows(reader, decoded(blocks), Shape("\t", 2, 0), tsv=True):
        match = None if problem or not row[0] else _COUNT.fullmatch(row[1])
        if match and int(match[1]) < 1 << 63:
            if count := int(match[1]):
                yield row[0].strip(" ") or row[0], count
        elif (shown := "\t".join(row)).strip() or problem:
            found = repr(shown[:40]) if row else problem
            problem = f"expected a word, a tab and a count, and found {found}"
            reader.bad_record(number, f"{problem}. Drop --counts for a corpus, mend the line")


def load_word_list(reader: Reader, blocks: Iterator[Lines], pipeline: Pipeline) -> Tally:
    raw, entries = StringCounter(), _entries(reader, blocks)
    # The words stand for words in running text, so they need a space unless a prefix gives one.
    start = TEXT_START + b" " * (len(word_reader(pipeline).count(["a a"])) == 2)
    while batch := list(islice(entries, _BATCH)):
        words, counts = zip(*batch, strict=True)
        raw.add(pack([start + word.encode() for word in words]), np.array(counts, np.int64))
    warn_of_skipped(reader.skipped)
    return Tally(*Chunker(pipeline).words_of(*raw.contents()), pipeline.name)
