"""What would change between two tokenizers, measured on a corpus."""

import heapq
import os
import zlib
from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass
from itertools import chain
from typing import Any

import numpy as np

from ..bridge.adapter import build_any
from ..errors import InputError
from ..hf.compat import batch_encoder
from ..hf.description import BYTE_PIECES, token_names, unknown_token
from ..read.blocks import Texts, batches_of, iterator_blocks, read_texts
from ..read.sources import Files, Reading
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


class _Tally:
    def __init__(self, tokenizer: AnyTokenizer, label: str) -> None:
        self.name = str(tokenizer) if isinstance(tokenizer, str | os.PathLike) else label
        self.description = open_folder(tokenizer).description
        self.names, self.encode = (
            token_names(self.description),
            batch_encoder(build_any(self.description)),
        )
        self.counts = np.zeros(max(self.names, default=0) + 1, np.int64)

    def add(self, texts: list[str]) -> None:
        ids = np.fromiter(chain.from_iterable(self.encode(texts)), np.int64)
        self.counts += np.bincount(ids, minlength=len(self.counts))

    def pieces(self, text: str) -> list[str]:
        return [self.names[id_] for id_ in self.encode([text])[0]]

    def side(self, other: "_Tally", size: int) -> Side:
        model, theirs = self.description["model"], set(other.names.values())
        used = Counter[str]()  # A vocabulary may list a piece twice.
        for id_, name in sorted(self.names.items()):
            used[name] += int(self.counts[id_])
        tokens, unknown = sum(used.values()), unknown_token(model)
        fallback = BYTE_PIECES if model.get("byte_fallback") else ()
        aside = {
            unknown,
            *fallback,
            *(t["content"] for t in self.description["added_tokens"] if t["special"]),
        }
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
    """A draw that does not depend on the order of the corpus. Full lines make the best samples."""
    return heapq.nsmallest(
        10 * _SAMPLES,
        set(texts),
        key=lambda text: (len(text) < 40, zlib.crc32(text.encode()), text),
    )


def compare(
    a: AnyTokenizer,
    b: AnyTokenizer,
    files: Files | None = None,
    *,
    texts: Texts | None = None,
    **reading: Any,
) -> Comparison:
    """Compare any two tokenizers on `files` or `texts`. `reading` is as for `count_words`."""
    if files is not None and texts is None:
        batches = read_texts(files, Reading(**reading))
    elif texts is not None and files is None:
        batches = batches_of(iterator_blocks(texts, lambda done: None))
    else:
        raise TypeError("Give the corpus as either `files` or `texts`.")
    first, second = _Tally(a, "A"), _Tally(b, "B")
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
