"""Cutting normalized text into words, and the cache of their tokens.

No token crosses between two characters that no piece holds side by side. What lies between two such
places is a *word* here. Most words recur, so a segmenter keeps their tokens in a cache.
"""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import NamedTuple

import numpy as np

from ..kernels.arrays import Bytes, Ids, Ints, pack_strings
from ..kernels.hashing import first_slot, long_hash, low_bytes
from ..kernels.intrinsics import index, load8, wide
from ..kernels.jit import helper
from ..kernels.strings import byte_pair
from ..kernels.workers import usable_cores
from .model import Model, PieceType
from .tokens import SPARE_TOKENS, Tokens

# What lies between two bytes. "▁" begins with the same byte as quotes and dashes do, so there the
# answer may depend on the whole character.
_NO_EDGE, _EDGE, _EDGE_IF_MARK = range(3)
_MARK = "▁".encode()
_MARK_AS_INTEGER = int.from_bytes(_MARK, "little")
_MARK_BYTES = len(_MARK)

ABSENT = 0  # In place of an entry. No entry begins at this place.

# An entry is a row of integers: a header, the word in chunks of eight bytes, and then each token as
# `id << 32 | length`. The header is `limit << 32 | token count << 16 | word length`.
_HEADER = 1
_LOW_QUARTER = (1 << 16) - 1
_LOW_HALF = (1 << 32) - 1
_LEAST_CHUNKS = 2  # Nearly all words fit into so many, which are compared without a loop.
# By a number of bytes, the mask that keeps so many. Looking it up takes no branch.
_MASKS = np.array([(1 << 8 * count) - 1 for count in range(9)], np.uint64).view(np.int64)
_ODD = 0x2545F4914F6CDD1D  # Any large odd number mixes two chunks.

# These two sizes bound a cache to 3.5 MB. An entry has at least four integers, so a quarter of the
# slots stay empty at the worst.
_ENTRY_ROOM = 3 << 17
_SLOTS = 1 << 17


def build_edge_table(model: Model) -> Bytes:
    """By `byte_pair`: whether a word ends between the two bytes."""
    data, offsets = pack_strings(
        model.pieces_of_type(PieceType.NORMAL, PieceType.UNUSED, PieceType.USER_DEFINED)
    )
    is_inside_a_piece = np.ones(offsets[-1], np.bool_)
    is_inside_a_piece[offsets[:-1]] = False
    places = np.flatnonzero(is_inside_a_piece)
    is_mark = np.all([data[places + step] == byte for step, byte in enumerate(_MARK)], axis=0)

    table = np.full((256, 256), _EDGE, np.uint8)
    table[data[places], data[places - 1]] = _NO_EDGE
    table[_MARK[0], table[_MARK[0]] == _NO_EDGE] = _EDGE_IF_MARK
    table[_MARK[0], data[places[is_mark] - 1]] = _NO_EDGE
    table[0x80:0xC0] = _NO_EDGE  # In UTF-8, these bytes continue a character.
    np.fill_diagonal(table, _NO_EDGE)  # A ruled line is quicker as one word than as many.
    return table.ravel()


@helper
def cut_into_words(edge_table: Bytes, data: Bytes, start: int, stop: int, edges: Ids) -> int:
    """Cut one text, and return the number of its words. Word `i` spans `edges[i : i + 2]`."""
    edges[0] = start
    count = 0
    for at in range(start + 1, stop):
        edge = wide(edge_table[byte_pair(data, at - 1)])
        if edge == _EDGE_IF_MARK:
            edge = wide(low_bytes(load8(data, at), _MARK_BYTES) == _MARK_AS_INTEGER)
        # Every place is written down, and only an edge is kept. That takes no branch.
        edges[index(count + 1)] = at
        count += edge
    edges[count + 1] = stop
    return count + (start < stop)


class WordCache(NamedTuple):
    """A hash table from words to their tokens. Once it is full, it starts over."""

    slots: Ids  # Where an entry begins in `entries`, or ABSENT.
    entries: Ints  # End to end. The first item is the last place that is in use.


class WordCaches:
    """The caches of one segmenter. Each is lent to one thread at a time, so none needs a lock."""

    def __init__(self) -> None:
        self._idle: list[WordCache] = []
        self._most_idle = usable_cores()

    @contextmanager
    def borrow(self) -> Iterator[WordCache]:
        try:
            cache = self._idle.pop()
        except IndexError:
            cache = WordCache(np.zeros(_SLOTS, np.int32), np.zeros(_ENTRY_ROOM, np.int64))
        yield cache
        if len(self._idle) < self._most_idle:
            self._idle.append(cache)


@helper
def _chunk_count(length: int) -> int:
    return max((length + 7) >> 3, _LEAST_CHUNKS)


@helper
def _chunk(data: Bytes, start: int, length: int, number: int) -> int:
    """Eight bytes of the word at `start`, with zeros past its end."""
    bytes_left = min(max(length - 8 * number, 0), 8)
    return load8(data, start + 8 * number) & wide(_MASKS[index(bytes_left)])


@helper
def _find_slot(cache: WordCache, data: Bytes, start: int, length: int) -> int:
    """The slot that holds the word, or else the empty slot where it belongs."""
    first = _chunk(data, start, length, 0)
    second = _chunk(data, start, length, 1)
    key = wide(first * _ODD + second)
    if length > 8 * _LEAST_CHUNKS:
        key ^= long_hash(data, start, length)

    slot = first_slot(key, _SLOTS - 1)
    while cache.slots[index(slot)] != ABSENT:
        entry = cache.slots[index(slot)]
        differences = (cache.entries[index(entry)] & _LOW_QUARTER) ^ length
        differences |= cache.entries[index(entry + _HEADER)] ^ first
        differences |= cache.entries[index(entry + _HEADER + 1)] ^ second
        number = _LEAST_CHUNKS
        while differences == 0 and 8 * number < length:
            kept = cache.entries[index(entry + _HEADER + number)]
            differences = kept ^ _chunk(data, start, length, number)
            number += 1
        if differences == 0:
            break
        slot = (slot + 1) & (_SLOTS - 1)
    return slot


@helper
def find_word(cache: WordCache, data: Bytes, start: int, stop: int) -> int:
    """The entry of a word, or ABSENT."""
    return wide(cache.slots[index(_find_slot(cache, data, start, stop - start))])


@helper
def keep_word(
    cache: WordCache,
    data: Bytes,
    start: int,
    stop: int,
    tokens: Tokens,
    first: int,
    last: int,
    limit: int = 0,
) -> int:
    """Make and return the entry of an absent word, whose tokens are those from `first` to `last`.

    `limit` is the segmenter's own business. The cache only keeps it.
    """
    entries = cache.entries
    length = stop - start
    chunks = _chunk_count(length)
    size = _HEADER + chunks + last - first
    if entries[0] + size + SPARE_TOKENS >= _ENTRY_ROOM:
        for slot in range(_SLOTS):
            cache.slots[slot] = ABSENT
        entries[0] = 0

    entry = entries[0] + 1
    entries[0] += size
    entries[entry] = limit << 32 | (last - first) << 16 | length
    for number in range(chunks):
        entries[entry + _HEADER + number] = _chunk(data, start, length, number)
    for token in range(first, last):
        place = entry + _HEADER + chunks + token - first
        entries[place] = wide(tokens.ids[token]) << 32 | tokens.lengths[token]
    cache.slots[_find_slot(cache, data, start, length)] = entry
    return wide(entry)


@helper
def limit_of(cache: WordCache, entry: int) -> int:
    return wide(cache.entries[index(entry)] >> 32)


@helper
def _copy_token(token: int, tokens: Tokens, place: int) -> None:
    tokens.ids[index(place)] = token >> 32
    tokens.lengths[index(place)] = token & _LOW_HALF


@helper
def copy_tokens(cache: WordCache, entry: int, tokens: Tokens, written: int) -> int:
    """Append the tokens of an entry to the `written` ones, and return their new number."""
    entries = cache.entries
    header = entries[index(entry)]
    first = entry + _HEADER + _chunk_count(header & _LOW_QUARTER)
    count = header >> 16 & _LOW_QUARTER
    # A loop of a fixed length is not mispredicted. What it copies too much is overwritten later.
    for number in range(SPARE_TOKENS):
        _copy_token(entries[index(first + number)], tokens, written + number)
    if count > SPARE_TOKENS:
        for number in range(SPARE_TOKENS, count):
            _copy_token(entries[index(first + number)], tokens, written + number)
    return wide(written + count)
