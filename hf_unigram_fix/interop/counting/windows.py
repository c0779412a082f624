"""Encoding texts of any length with the real tokenizer.

`tokenizers` needs 100 bytes for each byte of a text, so a very long one is encoded a *window* at a
time: a part of the text with some context before it, whose tokens are left out again. So a part is
encoded as it would be in the middle of the text, with no prefix. The parts are cut where the tokens
before a cut do not depend on the text after it.
"""

import re
from collections.abc import Iterator
from itertools import chain, islice
from typing import NamedTuple

from ...hf.compat import Encode

PART_CHARACTERS = 1 << 16
_WINDOWS_PER_BATCH = 32  # The threads of `tokenizers` share a batch.
_CONTEXT_CHARACTERS = 512
_CUTS_TRIED = 32  # Of each of two kinds: before a space, and anywhere.
_END_OF_WORD = re.compile(r"(?<=\S)\s")


class _Window(NamedTuple):
    context: str
    part: str


def encoded_in_parts(texts: list[str], encode: Encode) -> Iterator[list[int]]:
    """The ids of all the texts, in no order. A long text comes in several parts."""
    yield from encode([text for text in texts if len(text) <= 2 * PART_CHARACTERS])
    for text in texts:
        if len(text) <= 2 * PART_CHARACTERS:
            continue
        all_windows = _windows(text, encode)
        while batch := list(islice(all_windows, _WINDOWS_PER_BATCH)):
            of_contexts = encode([context for context, _ in batch])
            of_windows = encode([context + part for context, part in batch])
            for context_ids, ids in zip(of_contexts, of_windows, strict=True):
                yield ids[len(context_ids) :]


def _windows(text: str, encode: Encode) -> Iterator[_Window]:
    """Windows whose parts make up the text."""
    start = 0
    while start < len(text):
        stop = len(text)
        if stop - start > 2 * PART_CHARACTERS:
            stop = _find_cut(text, start + PART_CHARACTERS, encode)
        yield _Window(_context_before(text, start), text[start:stop])
        start = stop


def _context_before(text: str, place: int) -> str:
    return text[max(place - _CONTEXT_CHARACTERS, 0) : place]


def _find_cut(text: str, earliest: int, encode: Encode) -> int:
    """A place soon after `earliest` where a token ends. If none is found, `earliest` has to do."""
    word_ends = _END_OF_WORD.finditer(text, earliest, earliest + PART_CHARACTERS // 2)
    before_spaces = (match.start() for match in islice(word_ends, _CUTS_TRIED))
    for place in chain(before_spaces, range(earliest, earliest + _CUTS_TRIED)):
        context = _context_before(text, place)
        alone, continued = encode([context, context + text[place : place + _CONTEXT_CHARACTERS]])
        if continued[: len(alone)] == alone:
            return place
    return earliest
