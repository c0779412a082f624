"""The counts file, whose format docs/corpora.md defines."""

import json
import math
import os
import re
from collections.abc import Iterator
from contextlib import nullcontext
from itertools import chain
from pathlib import Path
from typing import Any, cast

import numpy as np

from ..errors import InputError
from ..files import PathLike, check_output, replacing
from ..hf.pipeline import Pipeline
from ..kernels.arrays import pack
from ..read.archives import compression_module
from ..read.heads import COUNTS_MARK
from ..read.joining import TEXT_START
from ..read.options import Reading
from ..read.sources import COMPRESSIONS, COUNTS, Source
from ..read.streams import Lines, Reader
from .counts_compat import as_words_of
from .limits import Limits
from .tally import Tally, add_up
from .word_list import load_word_list

PLAIN, WEIGHTED = 1, 2  # The versions of the format. Only weighted counts need the second.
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
    if counts.weights is not None:
        facts["weight"] = math.fsum(counts.weights)
    version = PLAIN if counts.weights is None else WEIGHTED
    order, compression = counts.ranking(), COMPRESSIONS.get(Path(path).suffix.lower())
    opener = (
        compression_module(compression).open
        if compression
        else lambda file, mode: nullcontext(file)
    )
    with replacing(path) as file, opener(file, "wb") as out:
        out.write(b"%b\t%d\t%b\n" % (COUNTS_MARK, version, json.dumps(facts).encode()))
        for start in range(0, len(order), _BATCH):
            batch = counts.subset(order[start : start + _BATCH])
            words = TEXT_START.join(batch.words.split())
            for raw, escaped in _ESCAPES.items():
                words = words.replace(raw, escaped)
            columns = [words.split(TEXT_START), batch.counts.tolist()]
            columns += [] if batch.weights is None else [batch.weights.tolist()]
            layout = b"%b\t%d\n" if batch.weights is None else b"%b\t%d\t%r\n"
            out.write(b"".join(layout % row for row in zip(*columns, strict=True)))


def _facts(reader: Reader, line: bytes) -> dict[str, Any]:
    _, version, text = (*line.split(b"\t", 2), b"", b"")[:3]
    if version not in (b"%d" % PLAIN, b"%d" % WEIGHTED):
        problem = (
            f"counts format {version.decode()[:20]!r}, and this release reads up to {WEIGHTED}"
        )
        raise reader.error(1, f"{problem}. Upgrade hf-unigram-fix")
    try:
        facts: dict[str, Any] = json.loads(text)
        numbers = [facts[key] for key in ("words", "total", "left_out_bytes")]
        if isinstance(facts["pipeline"], str | None) and all(
            type(n) is int and n >= 0 for n in numbers
        ):
            return facts | {"version": int(version)}
    except (ValueError, KeyError, TypeError, RecursionError):
        pass
    raise reader.error(1, f"the header is damaged. {_AGAIN}")


def _weight(text: bytes) -> float:
    """0 if the text is no weight."""
    weight = float(text) if re.fullmatch(rb"\d+\.?\d*(e[-+]\d+)?", text.strip()) else 0.0
    return weight if math.isfinite(weight) else 0.0


def _rows(reader: Reader, blocks: Iterator[Lines], weighted: bool) -> Iterator[Tally]:
    for data, first in blocks:
        words, counts, weights = [], [], []
        for number, line in enumerate(data.splitlines(), first):
            if not line.strip() or number == 1:
                continue
            word, _, count = line.rpartition(b"\t")
            if weighted:
                weight, (word, _, count) = _weight(count), word.rpartition(b"\t")
                if not weight:
                    raise reader.error(number, f"the weight is damaged. {_AGAIN}")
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
                weights += [weight] if weighted else []
        found = np.array(weights) if weighted else None
        yield Tally(pack(words), np.array(counts, np.int64), weights=found)


def is_counts_file(path: str) -> bool:
    reader = Reader(Source(path, COUNTS, os.path.getsize(path)), Reading())
    return reader.binary().read(len(COUNTS_MARK)) == COUNTS_MARK


def pipeline_named_in(source: Source, reading: Reading) -> str | None:
    """The pipeline of a counts file. A word list has none, and a pipe cannot be looked into."""
    reader = Reader(source, reading)
    head = next(reader.lines(), None) if source.size is not None else None
    if head is None or not head.data.startswith(COUNTS_MARK):
        return None
    return cast(str | None, _facts(reader, head.data.splitlines()[0])["pipeline"])


def _load(source: Source, pipeline: Pipeline | None, reading: Reading) -> Tally:
    reader = Reader(source, reading)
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
    counts = add_up(_rows(reader, chain([head], blocks), facts["version"] == WEIGHTED))
    counts.pipeline, counts.left_out_bytes = facts["pipeline"], facts["left_out_bytes"]
    if (len(counts), total := sum(counts.counts.tolist())) != (facts["words"], facts["total"]):
        raise InputError(
            f"{source.name} is cut off or was edited: it has {len(counts):,} words that occur "
            f"{total:,} times, and its header says {facts['words']:,} and {facts['total']:,}. "
            f"{_AGAIN}."
        )
    if counts.weights is not None and math.fsum(counts.weights) != facts.get("weight"):
        raise InputError(
            f"{source.name} is cut off or was edited: its weights have another sum. {_AGAIN}."
        )
    return as_words_of(pipeline, counts, f"The counts in {source.name}") if pipeline else counts


def load_counts(
    sources: list[Source], pipeline: Pipeline | None, reading: Reading, limits: Limits
) -> Tally:
    """The sum of counts files, and of plain lists of raw words."""
    return limits.apply_to_sum(_load(source, pipeline, reading) for source in sources)
