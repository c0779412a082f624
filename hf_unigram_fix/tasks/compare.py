"""What would change between two tokenizers, measured on a corpus."""

import heapq
import os
import zlib
from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass
from itertools import chain
from pathlib import Path
from typing import Unpack

import numpy as np

from ..bridge.adapter import build_any
from ..errors import InputError, check_keywords
from ..files import PathLike, check_output
from ..hf.compat import batch_encoder
from ..hf.description import BYTE_PIECES, token_names, unknown_token
from ..read.blocks import Texts
from ..read.options import ReadingKeywords
from ..read.sources import Files, find_sources
from ..read.texts import open_corpus, read_texts
from .load import AnyTokenizer, open_folder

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


class _Usage:
    """How often one tokenizer has used each of its tokens."""

    def __init__(self, tokenizer: AnyTokenizer, label: str) -> None:
        self.name = str(tokenizer) if isinstance(tokenizer, str | os.PathLike) else label
        self.description = open_folder(tokenizer).description
        self.names = token_names(self.description)
        self.encode = batch_encoder(build_any(self.description))
        self.counts = np.zeros(max(self.names, default=0) + 1, np.int64)

    def add(self, texts: list[str]) -> None:
        ids = np.fromiter(chain.from_iterable(self.encode(texts)), np.int64)
        self.counts += np.bincount(ids, minlength=len(self.counts))

    def pieces(self, text: str) -> list[str]:
        return [self.names[id_] for id_ in self.encode([text])[0]]

    def side(self, other: "_Usage", size: int) -> Side:
        model, theirs = self.description["model"], set(other.names.values())
        used = Counter[str]()  # A vocabulary may list a piece twice.
        for id_, name in sorted(self.names.items()):
            used[name] += int(self.counts[id_])
        tokens, unknown = sum(used.values()), unknown_token(model)
        fallback = BYTE_PIECES if model.get("byte_fallback") else ()
        specials = (t["content"] for t in self.description["added_tokens"] if t["special"])
        aside = {unknown, *fallback, *specials}
        exclusive = [(name, count) for name, count in used.items() if name not in theirs]
        unused = [name for name, count in used.items() if not count and name not in aside]
        return Side(
            name=self.name,
            vocab_size=len(self.names),
            tokens=tokens,
            tokens_per_byte=tokens / size,
            unknown_rate=used.get(unknown or "", 0) / max(tokens, 1),
            byte_fallback_rate=sum(used.get(piece, 0) for piece in fallback) / max(tokens, 1),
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
    inputs = [source.path for source in find_sources(files, "text")]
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
    first, second = _Usage(a, "A"), _Usage(b, "B")
    count = size = 0
    drawn: list[str] = []
    for batch in batches:
        first.add(batch)
        second.add(batch)
        count, size = count + len(batch), size + len("".join(batch).encode())
        drawn = _drawn([*drawn, *(text[:_SAMPLE_LENGTH].rstrip() for text in batch)])
    if not size:
        raise InputError("The corpus is empty: it has no text. Check the files.")
    samples = [Sample(text, first.pieces(text), second.pieces(text)) for text in drawn]
    samples.sort(key=lambda sample: sample.a == sample.b)
    ours, theirs = set(first.names.values()), set(second.names.values())
    return Comparison(
        texts=count,
        bytes=size,
        shared=len(ours & theirs),
        overlap=len(ours & theirs) / max(len(ours | theirs), 1),
        a=first.side(second, size),
        b=second.side(first, size),
        samples=samples[:_SAMPLES],
    )
