"""Cutting texts into *parts*, each an added token or a stretch, and finding the tokens of those.

The cuts are those of `tokenizers` 0.23. They are made here on either version, because 1.x gives no
offsets, and cuts otherwise where a token that takes the spaces after it meets one that begins with
a space.
"""

import re
from collections.abc import Iterator, Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np
import regex

from ...hf.regexes import longest_of
from ...kernels.arrays import Ints, offsets_of
from ...kernels.workers import slices

STRETCH = -1  # In place of an id, for a part that is no added token.

_SLICE_CHARACTERS = 1 << 18  # About how much text is encoded in one call.

# Python's own `re` has other ideas than `tokenizers` of what a word and a space are.
_WORD_CHARACTER = regex.compile(r"\w")
_SPACES = regex.compile(r"\p{White_Space}*")
_SPACES_BACKWARDS = regex.compile(r"\p{White_Space}*", regex.REVERSE)

_Span = tuple[int, int, int]  # The id of a part, its start and its stop.


class Parts(NamedTuple):
    """The added tokens in some texts, and the stretches between them, in the order of the text."""

    texts: list[str]  # An added token's text includes the spaces that the token took along.
    ids: Ints  # The id of an added token, or STRETCH.
    starts: Ints  # In characters of the text that holds the part.
    first_parts: Ints  # Per text: its first part. The last entry is the number of parts.

    @property
    def added(self) -> Ints:
        """The numbers of the parts that are added tokens."""
        return np.flatnonzero(self.ids != STRETCH)

    def stretches(self) -> tuple[list[str], list[bool]]:
        """The text of each stretch, and whether it begins its text."""
        numbers = np.flatnonzero(self.ids == STRETCH)
        texts = [self.texts[number] for number in numbers.tolist()]
        return texts, np.isin(numbers, self.first_parts).tolist()

    def lay_out(self, first_tokens: Ints) -> tuple[Ints, Ints]:
        """Put the added tokens among those of the stretches, which begin at `first_tokens`.

        Returns the offsets of the tokens of all parts, and for each added token its place among
        the tokens of the stretches, as `np.insert` counts.
        """
        token_counts = np.ones(len(self.ids), np.int64)
        token_counts[self.ids == STRETCH] = np.diff(first_tokens)
        offsets = offsets_of(token_counts)
        added = self.added
        return offsets, offsets[added] - np.arange(len(added))


class Cutter:
    """`added_tokens` has each `AddedToken` by its id."""

    def __init__(self, added_tokens: Mapping[int, Any]) -> None:
        self.added_tokens = added_tokens
        self._ids = {token.content: id_ for id_, token in added_tokens.items()}
        # The tokens that would be normalized are looked for only in what the others leave.
        self._patterns = []
        for normalized in (False, True):
            group = [one.content for one in added_tokens.values() if one.normalized == normalized]
            if group:
                self._patterns.append(re.compile(longest_of(group)))

    def cut(self, texts: Sequence[str], encode_special_tokens: bool) -> Iterator[Parts]:
        """The parts of `texts`, slice by slice. `encode_special_tokens` makes those plain text."""
        text_offsets = offsets_of([len(text) + 1 for text in texts])
        for first, last in slices(text_offsets, _SLICE_CHARACTERS):
            part_texts = []
            spans: list[_Span] = []
            first_parts = [0]
            for text in texts[first:last]:
                own_spans = self._cut_text(text, encode_special_tokens)
                part_texts += [text[start:stop] for _, start, stop in own_spans]
                spans += own_spans
                first_parts.append(len(spans))
            ids, starts, _ = np.array(spans, np.int64).reshape(-1, 3).T
            yield Parts(part_texts, ids, starts, np.array(first_parts, np.int64))

    def _cut_text(self, text: str, encode_special_tokens: bool) -> list[_Span]:
        spans = [(STRETCH, 0, len(text))] if text else []
        for pattern in self._patterns:
            if not pattern.search(text):
                continue  # Most texts spell no added token.
            finer_spans = []
            for id_, start, stop in spans:
                if id_ != STRETCH:
                    finer_spans.append((id_, start, stop))
                    continue
                inner = self._cut_stretch(text[start:stop], pattern, encode_special_tokens)
                finer_spans += [(one, start + left, start + right) for one, left, right in inner]
            spans = [(id_, start, stop) for id_, start, stop in finer_spans if start < stop]
        return spans

    def _cut_stretch(
        self, text: str, pattern: re.Pattern[str], encode_special_tokens: bool
    ) -> Iterator[_Span]:
        """The spans of the tokens that `pattern` finds, and those between, which may be empty."""
        done = 0
        for match in pattern.finditer(text):
            id_ = self._ids[match[0]]
            token = self.added_tokens[id_]
            start, stop = match.span()
            if encode_special_tokens and token.special:
                continue
            if token.single_word and _touches_a_word(text, start, stop):
                continue
            if token.lstrip:
                start = max(_SPACES_BACKWARDS.match(text, 0, start).start(), done)
            if token.rstrip:
                stop = _SPACES.match(text, stop).end()
            yield STRETCH, done, start
            yield id_, start, stop
            done = stop
        yield STRETCH, done, len(text)


def _touches_a_word(text: str, start: int, stop: int) -> bool:
    neighbours = text[max(start - 1, 0) : start] + text[stop : stop + 1]
    return _WORD_CHARACTER.search(neighbours) is not None
