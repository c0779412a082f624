"""The edits that a shortcut is made of. Each changes a whole batch of chunks with compiled code.

A *part* is what the edits so far have made of a chunk. Until the first `Split`, each chunk is one
part. After the last edit, the parts are the words.
"""

from abc import ABC, abstractmethod
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Literal

import numpy as np

from ..kernels.arrays import Flags, Ints, Packed, end_to_end, offsets_of, pack_strings
from ..kernels.search import Finder
from ..kernels.strings import take
from .matching import GAP, MATCH, Matcher, Segments
from .neighbours import TieFinder
from .rewriting import Rewriter

# For some behaviors of a Split in `tokenizers`: the two neighbours that stay together in one part.
_JOINED_BY_BEHAVIOR = {
    "Contiguous": (MATCH, MATCH),
    "MergedWithPrevious": (GAP, MATCH),
    "MergedWithNext": (MATCH, GAP),
}


@dataclass
class Batch:
    """Some chunks on their way through the edits."""

    parts: Packed
    firsts: Ints  # Per chunk: its first part. One more entry is the number of parts.
    begins_text: Flags  # Per chunk: whether it is the first of its text.
    declined: Flags  # Per chunk: whether it needs the real pipeline after all.

    def keep_parts(self, wanted: Flags) -> None:
        if wanted.all():
            return
        self.parts = take(self.parts, np.flatnonzero(wanted))
        self.firsts = offsets_of(wanted)[self.firsts]

    def decline_parts(self, unsure: Flags) -> None:
        """Leave each chunk that has one of these parts to the real pipeline."""
        chunks = np.searchsorted(self.firsts, np.flatnonzero(unsure), side="right") - 1
        self.declined[chunks] = True


class Edit(ABC):
    def learn(self, characters: list[str]) -> set[str]:
        """Prepare for these characters, and return those that the next edit must prepare for."""
        return set(characters)

    @abstractmethod
    def apply(self, batch: Batch) -> None:
        """Change `batch` in place. All characters in it must have been learned."""


class DeclineTokens(Edit):
    """Declines the chunks that may hold one of `tokens`."""

    def __init__(self, tokens: Iterable[str]) -> None:
        self._finder = Finder(tokens)

    def apply(self, batch: Batch) -> None:
        batch.decline_parts(self._finder.may_hold(batch.parts))


@dataclass
class DeclineTies(Edit):
    """Declines the chunks in which the next step may treat two neighbours together."""

    finder: TieFinder

    def learn(self, characters: list[str]) -> set[str]:
        self.finder.learn(characters)
        return set(characters)

    def apply(self, batch: Batch) -> None:
        batch.decline_parts(self.finder.are_tied(batch.parts))


@dataclass
class Rewrite(Edit):
    """Replaces characters one by one, after it has put the rewriter's prefix before some parts."""

    rewriter: Rewriter
    # Which parts get the prefix, in Metaspace's terms. "first" means the first chunk of each text,
    # and so works only before any `Split`.
    prepend_scheme: Literal["always", "first", "never"] = "never"

    def learn(self, characters: list[str]) -> set[str]:
        return self.rewriter.learn([*characters, *self.rewriter.prefix])

    def apply(self, batch: Batch) -> None:
        if self.prepend_scheme == "first":
            wants_prefix = batch.begins_text
        else:
            wants_prefix = np.full(batch.parts.size, self.prepend_scheme == "always")
        batch.parts, declined = self.rewriter.rewrite(batch.parts, wants_prefix)
        batch.decline_parts(declined)


class Respell(Rewrite):
    """A `Rewrite` that neither declines nor drops anything, and looks at nothing but the part.

    As the last edit, it can wait until equal words have been added up.
    """


@dataclass
class Replace(Edit):
    """Replaces the matches of a pattern with `content`. It comes before any `Split`."""

    matcher: Matcher
    content: str
    where: Literal["anywhere", "start", "end"] = "anywhere"  # Where in a text a match counts.

    def learn(self, characters: list[str]) -> set[str]:
        self.matcher.learn(characters)
        return {*characters, *self.content}

    def apply(self, batch: Batch) -> None:
        segments = self.matcher.segments(batch.parts)
        is_replaced = segments.is_match
        if self.where != "anywhere":
            is_replaced &= self._is_at_edge(segments, batch.begins_text)

        # With `content` as one more string after the segments, `take` can assemble the result.
        count = len(is_replaced)
        old_segments = Packed(batch.parts.data, segments.offsets)
        choices = end_to_end([old_segments, pack_strings([self.content])])
        new_segments = take(choices, np.where(is_replaced, count, np.arange(count)))
        batch.parts = Packed(new_segments.data, new_segments.offsets[segments.firsts])

    def _is_at_edge(self, segments: Segments, begins_text: Flags) -> Flags:
        """Per segment: whether it stands at the edge of a text that `where` names."""
        starts, stops = segments.firsts[:-1], segments.firsts[1:]
        has_segments = stops > starts
        is_at_edge = np.zeros_like(segments.is_match)
        if self.where == "start":
            is_at_edge[starts[has_segments & begins_text]] = True
        else:
            # Only whitespace is replaced at the end. In a pipeline with such a step, `cuts.py`
            # lets no chunk end in whitespace but the last of a text. So any chunk's end will do.
            is_at_edge[stops[has_segments] - 1] = True
        return is_at_edge


@dataclass
class Split(Edit):
    """Cuts parts at the matches of a pattern, like the Split of `tokenizers`."""

    matcher: Matcher
    behavior: str = "Isolated"
    invert: bool = False  # Whether matches and gaps change roles.

    def learn(self, characters: list[str]) -> set[str]:
        self.matcher.learn(characters)
        return set(characters)

    def apply(self, batch: Batch) -> None:
        segments = self.matcher.segments(batch.parts)
        if joined := _JOINED_BY_BEHAVIOR.get(self.behavior):
            segments = segments.joining(*(reversed(joined) if self.invert else joined))
        batch.parts = Packed(batch.parts.data, segments.offsets)
        batch.firsts = segments.firsts[batch.firsts]
        if self.behavior == "Removed":
            batch.keep_parts(segments.is_match if self.invert else ~segments.is_match)
