"""How a tokenizer uses its vocabulary on a corpus. `compare` and `evaluate` both build on it."""

from collections import Counter
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from ..conventions import BYTE_PIECES
from ..hf.models import unknown_token
from ..interop.counting.texts import TokenCounter, TokenCounts
from ..interop.opened import OpenedTokenizer
from ..kernels.arrays import Bytes, Ints
from ..kernels.workers import Workers
from ..read.texts import Corpus, streams_in_units
from .excerpts import Excerpts


class Counted(NamedTuple):
    counts: TokenCounts
    excerpts: Excerpts  # In the tokenizer's text unit.


def count_tokens(corpus: Corpus, counters: Sequence[TokenCounter]) -> list[Counted]:
    """One pass over the corpus serves all tokenizers, so it may be a pipe."""
    units = [counter.tokenizer.text_unit for counter in counters]
    excerpts = {unit: Excerpts() for unit in units}

    def count(items: Iterator[dict[str, Bytes]]) -> None:
        for blocks in items:
            for unit, block in blocks.items():
                excerpts[unit].add(block)
            for counter, unit in zip(counters, units, strict=True):
                counter.add([blocks[unit]])

    with Workers() as workers, streams_in_units(corpus, set(units)) as (files, blocking):
        workers.spread(count, files, blocking)
        return [
            Counted(counter.finish(workers), excerpts[unit])
            for counter, unit in zip(counters, units, strict=True)
        ]


class Usage:
    """How often a tokenizer has used each of its tokens."""

    def __init__(self, subject: OpenedTokenizer, uses: Ints) -> None:
        self.subject = subject
        self.by_id = Counter({id_: int(uses[id_]) for id_ in np.flatnonzero(uses).tolist()})

        model = subject.description["model"]
        self._unknown_token = unknown_token(model)
        uses_bytes = subject.spelling.uses_byte_pieces(model.get("byte_fallback"))
        self._byte_pieces = BYTE_PIECES if uses_bytes else ()
        added = subject.description["added_tokens"]
        specials = [token["content"] for token in added if token["special"]]
        # No corpus is expected to use these, so they are never called unused.
        self.reserved = {self._unknown_token, *self._byte_pieces, *specials}

    def by_token(self) -> Counter[str]:
        """The count of every token as it is shown, in the order of the ids. It may have several."""
        counts = Counter[str]()
        for id_, token in sorted(self.subject.shown.items()):
            counts[token] += self.by_id[id_]
        return counts

    def unknown_rate(self) -> float:
        """The share of the tokens that are the unknown token."""
        unknown = self._unknown_token
        # A converted model that has no unknown token names a byte piece in its place.
        if not unknown or unknown in self._byte_pieces:
            return 0.0
        return self._share_of({unknown})

    def byte_fallback_rate(self) -> float:
        """The share of the tokens that are byte pieces."""
        return self._share_of(set(self._byte_pieces))

    def phrase_rate(self) -> float:
        """The share of the tokens that are phrases."""
        return sum(self.by_id[id_] for id_ in self.subject.phrase_ids) / max(self.by_id.total(), 1)

    def phrases(self) -> list[tuple[str, int]]:
        """Every phrase as it is shown, with its count, the most used first."""
        ids = sorted(self.subject.phrase_ids, key=lambda id_: -self.by_id[id_])
        return [(self.subject.shown[id_], self.by_id[id_]) for id_ in ids]

    def _share_of(self, tokens: set[str]) -> float:
        uses = sum(self.by_id[id_] for id_, token in self.subject.tokens.items() if token in tokens)
        return uses / max(self.by_id.total(), 1)
