"""The counts file, whose format docs/corpora.md defines."""

import json
import os
import re
from collections.abc import Iterator
from contextlib import nullcontext
from itertools import chain
from pathlib import Path
from typing import Any

import numpy as np

from ..errors import InputError
from ..files import PathLike, check_output, replacing
from ..hf.pipeline import Pipeline
from ..kernels.arrays import Ints, pack
from ..kernels.counter import StringCounter
from ..read.archives import compression_module
from ..read.blocks import TEXT_START
from ..read.options import Reading
from ..read.sources import COMPRESSIONS, COUNTS, Source
from ..read.streams import COUNTS_MARK, Lines, Reader
from .limits import Limits
from .recut import as_words_of
from .tally import Tally
from .word_list import load_word_list

VERSION = 1
_ESCAPES = {b"\\": rb"\\", b"\t": rb"\t", b"\n": rb"\n", b"\r": rb"\r"}
_UNESCAPES = {escaped: raw for raw, escaped in _ESCAPES.items()}
_BATCH = 1 << 16
_AGAIN = "Copy the file again, or count again"


def save_counts(counts: Tally, path: PathLike) -> None:
    check_output(path, folder=False)
    facts = {
        "pipeline": counts.pipeline,
        "words": len(counts),
        "total": sum(counts.counts.tolist()),
        "left_out_bytes": counts.left_out_bytes,
    }
    order, compression = counts.ranking(), COMPRESSIONS.get(Path(path).suffix.lower())
    opener = (
        compression_module(compression).open
        if compression
        else lambda file, mode: nullcontext(file)
    )
    with replacing(path) as file, opener(file, "wb") as out:
        out.write(b"%b\t%d\t%b\n" % (COUNTS_MARK, VERSION, json.dumps(facts).encode()))
        for start in range(0, len(order), _BATCH):
            batch = counts.subset(order[start : start + _BATCH])
            words = TEXT_START.join(batch.words.split())
            for raw, escaped in _ESCAPES.items():
                words = words.replace(raw, escaped)
            rows = zip(words.split(TEXT_START), batch.counts.tolist(), strict=True)
            out.write(b"".join(b"%b\t%d\n" % row for row in rows))


def _facts(reader: Reader, line: bytes) -> dict[str, Any]:
    _, version, text = (*line.split(b"\t", 2), b"", b"")[:3]
    if version != b"%d" % VERSION:
        problem = f"counts format {version.decode()[:20]!r}, and this release reads {VERSION}"
        raise reader.error(1, f"{problem}. Upgrade hf-unigram-fix")
    try:
        facts: dict[str, Any] = json.loads(text)
        numbers = [facts[key] for key in ("words", "total", "left_out_bytes")]
        if isinstance(facts["pipeline"], str | None) and all(
            type(n) is int and n >= 0 for n in numbers
        ):
            return facts
    except (ValueError, KeyError, TypeError, RecursionError):
        pass
    raise reader.error(1, f"the header is damaged. {_AGAIN}")


def _rows(reader: Reader, blocks: Iterator[Lines]) -> Iterator[tuple[list[bytes], Ints]]:
    for data, first in blocks:
        words, counts = [], []
        for number, line in enumerate(data.splitlines(), first):
            if not line.strip() or number == 1:
                continue
            word, _, count = line.rpartition(b"\t")
            count = count.strip()
            if not (word and count.isdigit() and len(count) < 20 and int(count) < 1 << 63):
                problem = f"expected a word, a tab and a count, and found {line.decode()[:40]!r}"
                raise reader.error(number, f"{problem}. {_AGAIN}")
            if b"\\" in word:
                try:
                    word = re.sub(rb"\\.?", lambda match: _UNESCAPES[match[0]], word)
                except KeyError:
                    raise reader.error(number, f"an unknown escape. {_AGAIN}") from None
            if int(count):
                words.append(word)
                counts.append(int(count))
        yield words, np.array(counts, np.int64)


def is_counts_file(path: str) -> bool:
    reader = Reader(Source(path, COUNTS, os.path.getsize(path)), Reading())
    return reader.binary().read(len(COUNTS_MARK)) == COUNTS_MARK


def _load(source: Source, pipeline: Pipeline | None, reading: Reading) -> Tally:
    reader, table = Reader(source, reading), StringCounter()
    blocks = reader.lines()
    head = next(blocks, Lines(b"", 1))
    if not head.data.startswith(COUNTS_MARK):
        if pipeline is None:
            raise InputError(
                f"{source.name} has no counts header. If it is a plain list of raw words, give "
                "the tokenizer too: WordCounts.load(path, tokenizer)."
            )
        return load_word_list(reader, chain([head], blocks), pipeline)

    facts = _facts(reader, head.data.splitlines()[0])
    for words, weights in _rows(reader, chain([head], blocks)):
        table.add(pack(words), weights)
    counts = Tally(*table.contents(), facts["pipeline"], facts["left_out_bytes"])
    if (len(counts), total := sum(counts.counts.tolist())) != (facts["words"], facts["total"]):
        raise InputError(
            f"{source.name} is cut off or was edited: it has {len(counts):,} words that occur "
            f"{total:,} times, and its header says {facts['words']:,} and {facts['total']:,}. "
            f"{_AGAIN}."
        )
    return as_words_of(pipeline, counts, f"The counts in {source.name}") if pipeline else counts


def load_counts(
    sources: list[Source], pipeline: Pipeline | None, reading: Reading, limits: Limits
) -> Tally:
    """The sum of counts files, and of plain lists of raw words."""
    return limits.apply_to_sum(_load(source, pipeline, reading) for source in sources)
