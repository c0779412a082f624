"""The compiled edits that a shortcut is made of. Each takes a whole batch of chunks."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Literal

import numpy as np

from ..kernels.arrays import Flags, Ints, Packed, end_to_end, pack_strings
from ..kernels.search import Finder
from ..kernels.strings import take
from .matching import Matcher
from .rewriting import Rewriter

# Per behaviour of a Split: the neighbours that stay together, each as whether it is a match.
BEHAVIOURS: dict[str, Sequence[tuple[bool, bool]]] = {
    "Isolated": [],
    "Removed": [],
    "Contiguous": [(True, True)],
    "MergedWithPrevious": [(False, True)],
    "MergedWithNext": [(True, False)],
}


@dataclass
class Batch:
    """What has become of some chunks so far."""

    parts: Packed
    owners: Ints  # Per part: its chunk. Until the first split, the parts are the chunks.
    opening: Flags  # Per chunk: whether it begins a text.
    doubtful: Flags  # Per chunk: whether it needs the real pipeline after all.

    def keep(self, chosen: Flags) -> None:
        if not chosen.all():
            kept = np.flatnonzero(chosen)
            self.parts, self.owners = take(self.parts, kept), self.owners[kept]


class Edit:
    def learn(self, characters: list[str]) -> set[str]:
        """Prepare for these characters, and return those that the edit can make of them."""
        return set(characters)

    def apply(self, batch: Batch) -> None:
        raise NotImplementedError


class FindTokens(Edit):
    """Leaves the chunks that hold one of `tokens` to the real pipeline."""

    def __init__(self, tokens: Iterable[str]) -> None:
        self._finder = Finder(tokens)

    def apply(self, batch: Batch) -> None:
        batch.doubtful[batch.owners[self._finder.may_hold(batch.parts)]] = True


@dataclass
class Rewrite(Edit):
    rewriter: Rewriter
    prefixed: Literal["always", "first", "never"] = "never"

    def learn(self, characters: list[str]) -> set[str]:
        return self.rewriter.learn([*characters, *self.rewriter.prefix])

    def apply(self, batch: Batch) -> None:
        always = np.full(batch.parts.size, self.prefixed == "always")
        wanted = batch.opening if self.prefixed == "first" else always
        batch.parts, doubtful = self.rewriter.rewrite(batch.parts, wanted)
        batch.doubtful[batch.owners[doubtful]] = True


@dataclass
class Replace(Edit):
    matcher: Matcher
    content: str
    where: Literal["anywhere", "start", "end"] = "anywhere"  # Of a text.

    def learn(self, characters: list[str]) -> set[str]:
        self.matcher.learn(characters)
        return {*characters, *self.content}

    def apply(self, batch: Batch) -> None:
        offsets, matched, firsts = self.matcher.segments(batch.parts)
        if self.where != "anywhere":
            # Only a text's last chunk can end in whitespace, where a step like this is used.
            at_edge, filled = np.zeros_like(matched), np.diff(firsts) > 0
            if self.where == "start":
                at_edge[firsts[:-1][filled & batch.opening]] = True
            else:
                at_edge[firsts[1:][filled] - 1] = True
            matched &= at_edge
        choices = end_to_end([Packed(batch.parts.data, offsets), pack_strings([self.content])])
        replaced = take(choices, np.where(matched, len(matched), np.arange(len(matched))))
        batch.parts = Packed(replaced.data, replaced.offsets[firsts])


@dataclass
class Split(Edit):
    matcher: Matcher
    behaviour: str = "Isolated"
    invert: bool = False

    def learn(self, characters: list[str]) -> set[str]:
        self.matcher.learn(characters)
        return set(characters)

    def apply(self, batch: Batch) -> None:
        joined = BEHAVIOURS[self.behaviour]
        if self.invert and self.behaviour != "Contiguous":
            joined = [(right, left) for left, right in joined]
        offsets, matched, firsts = self.matcher.segments(batch.parts, joined)
        batch.parts = Packed(batch.parts.data, offsets)
        batch.owners = np.repeat(batch.owners, np.diff(firsts))
        if self.behaviour == "Removed":
            batch.keep(matched == self.invert)
