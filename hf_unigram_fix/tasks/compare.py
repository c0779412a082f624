"""What would change between two tokenizers, measured on a corpus."""

import heapq
import os
import zlib
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path
from typing import Unpack

from ..errors import check_keywords, empty_corpus
from ..files import PathLike, check_output
from ..read.blocks import Texts
from ..read.options import ReadingKeywords
from ..read.sources import Files, find_sources
from ..read.texts import open_corpus, read_texts
from .load import AnyTokenizer
from .shared.usage import Subject, Usage

_LISTED = 20
_SAMPLES, _SAMPLE_LENGTH = 6, 160


@dataclass(frozen=True)
class Side:
    name: str
    vocab_size: int
    tokens: int
    tokens_per_byte: float
    unknown_rate: float  # Of its tokens.
    byte_fallback_rate: float
    exclusive: int  # Pieces that the other lacks.
    most_used_exclusive: list[tuple[str, int]]
    unused: int  # Pieces that the corpus never gives, special tokens and byte pieces aside.
    some_unused: list[str]


@dataclass(frozen=True)
class Sample:
    text: str
    a: list[str]
    b: list[str]


@dataclass(frozen=True)
class Comparison:
    texts: int
    bytes: int
    shared: int  # Pieces that both have.
    overlap: float  # Their share of the pieces that either has.
    a: Side
    b: Side
    samples: list[Sample]


def _side(usage: Usage, other: Subject, size: int) -> Side:
    subject, used, theirs = usage.subject, usage.by_name(), set(other.names.values())
    exclusive = [(name, count) for name, count in used.items() if name not in theirs]
    unused = [name for name, count in used.items() if not count and name not in subject.reserved]
    unknown_rate, byte_fallback_rate = usage.rates()
    return Side(
        name=subject.name,
        vocab_size=len(subject.names),
        tokens=used.total(),
        tokens_per_byte=used.total() / size,
        unknown_rate=unknown_rate,
        byte_fallback_rate=byte_fallback_rate,
        exclusive=len(exclusive),
        most_used_exclusive=heapq.nlargest(
            _LISTED, (e for e in exclusive if e[1]), key=lambda e: e[1]
        ),
        unused=len(unused),
        some_unused=unused[:_LISTED],
    )


def _drawn(texts: Iterable[str]) -> list[str]:
    """Texts drawn by their checksum, so that order does not matter. Short ones come last."""
    return heapq.nsmallest(
        10 * _SAMPLES,
        set(texts),
        key=lambda text: (len(text) < 40, zlib.crc32(text.encode()), text),
    )


def check_report(report: PathLike, tokenizers: Iterable[str], files: Files) -> None:
    """Refuse a page that would take the place of a corpus file, or of a tokenizer's."""
    inputs = [source.local_path for source in find_sources(files, "text")]
    for name in filter(os.path.exists, tokenizers):
        inputs += [name, *(str(path) for path in Path(name).glob("*") if path.suffix != ".html")]
    check_output(report, folder=False, inputs=inputs)


def compare(
    a: AnyTokenizer,
    b: AnyTokenizer,
    files: Files | None = None,
    *,
    texts: Texts | None = None,
    **reading: Unpack[ReadingKeywords],
) -> Comparison:
    """Compare any two tokenizers on `files` or `texts`. `reading` is as for `count_words`."""
    check_keywords("compare", reading, ReadingKeywords)
    batches = read_texts(open_corpus(files, texts, reading))
    first, second = Subject(a, "A"), Subject(b, "B")
    usages = Usage(first), Usage(second)
    count = size = 0
    drawn: list[str] = []
    for batch in batches:
        for usage in usages:
            usage.add(batch)
        count, size = count + len(batch), size + len("".join(batch).encode())
        drawn = _drawn([*drawn, *(text[:_SAMPLE_LENGTH].rstrip() for text in batch)])
    if not size:
        raise empty_corpus()
    samples = [Sample(text, first.pieces(text), second.pieces(text)) for text in drawn]
    samples.sort(key=lambda sample: sample.a == sample.b)
    ours, theirs = set(first.names.values()), set(second.names.values())
    return Comparison(
        texts=count,
        bytes=size,
        shared=len(ours & theirs),
        overlap=len(ours & theirs) / max(len(ours | theirs), 1),
        a=_side(usages[0], second, size),
        b=_side(usages[1], first, size),
        samples=samples[:_SAMPLES],
    )
