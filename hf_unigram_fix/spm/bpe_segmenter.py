"""From normalized text to BPE pieces.

No merge crosses between two bytes that no piece holds side by side. What lies between two such
places is a *word* here. A word gives the same pieces wherever it stands, so a cache lets a word
that recurs copy its earlier tokens.

Merging leaves *symbols*, as `MergeTable` numbers them. Most symbols are one token. An unused piece
is taken apart again into several, and a character that is no piece becomes UNKNOWN.
"""

from typing import NamedTuple

import numpy as np

from ..bpe.merging import MergeTable, Work, merge_all, new_work, start_symbols
from ..bpe.spines import grow_spines
from ..kernels.arrays import Bytes, Flags, Ids, Ints, Packed, offsets_of, pack_strings
from ..kernels.hashing import fingerprint, first_slot, same_bytes
from ..kernels.intrinsics import index
from ..kernels.jit import helper, kernel
from .merge_table import build_merge_table
from .model import Model, PieceType
from .tokens import UNKNOWN, Tokens, new_tokens

_MAX_UNUSED_DEPTH = 100  # SentencePiece stops taking unused pieces apart here.

_ID, _LENGTH = 0, 1  # The columns of `_Tables.outputs`.
_WHOLE_SYMBOL = 0  # As a length: the token is as long as its symbol is in the text.

# A row of the cache points back at an earlier word. These are its columns.
_FINGERPRINT = 0
_WORD_START, _WORD_LENGTH = 1, 2  # The word's bytes in the texts.
_TOKENS_START, _TOKENS_STOP = 3, 4  # The word's tokens among those already written.
_CACHE_COLUMNS = 5
_MAX_CACHE_SLOTS = 1 << 16
_TEXT_BYTES_PER_SLOT = 8
_LEAST_HASHED_BYTES = 8  # The fingerprint of a shorter word holds the word, so it cannot collide.


class _Tables(NamedTuple):
    merge_table: MergeTable
    is_word_edge: Flags  # By two adjacent bytes: whether a word ends between them.
    outputs: Ids  # The tokens that the symbols turn into, each as its _ID and _LENGTH in bytes.
    # The rows of a symbol in `outputs` begin at `output_offsets[symbol + 1]`, because the first
    # symbol is -1: a character that no piece has.
    output_offsets: Ints


class BpeSegmenter:
    """Call it with normalized texts to get their tokens, among which some may be UNKNOWN."""

    def __init__(self, model: Model) -> None:
        merge_table, symbol_texts = build_merge_table(model)
        outputs_by_symbol = _list_outputs(model, merge_table, symbol_texts)
        rows = [row for outputs in outputs_by_symbol for row in outputs]
        self._tables = _Tables(
            merge_table=merge_table,
            is_word_edge=_find_word_edges(model),
            outputs=np.array(rows, np.int32),
            output_offsets=offsets_of([len(outputs) for outputs in outputs_by_symbol]),
        )

    def __call__(self, texts: Packed) -> Tokens:
        longest = texts.longest
        work = new_work(longest)
        tokens = new_tokens(texts)
        # The cache lives for one call, so threads have nothing in common that changes.
        _encode(self._tables, texts, work, _new_cache(texts), tokens)
        return tokens


def _new_cache(texts: Packed) -> Ints:
    """An empty direct-mapped cache, whose number of slots is a power of two."""
    wanted_slots = int(texts.offsets[-1]) // _TEXT_BYTES_PER_SLOT
    slots = min(1 << wanted_slots.bit_length(), _MAX_CACHE_SLOTS)
    return np.zeros((slots, _CACHE_COLUMNS), np.int64)


def _find_word_edges(model: Model) -> Flags:
    """For each two bytes: whether no piece and no character holds them side by side."""
    data, offsets = pack_strings(
        model.pieces_of_type(PieceType.NORMAL, PieceType.UNUSED, PieceType.USER_DEFINED)
    )
    piece_goes_on = np.ones(offsets[-1], np.bool_)
    piece_goes_on[offsets[1:] - 1] = False
    places = np.flatnonzero(piece_goes_on)

    is_word_edge = np.ones((256, 256), np.bool_)
    is_word_edge[data[places], data[places + 1]] = False
    is_word_edge[:, 0x80:0xC0] = False  # In UTF-8, these bytes continue a character.
    return is_word_edge


def _list_outputs(
    model: Model, merge_table: MergeTable, symbol_texts: list[str]
) -> list[list[tuple[int, int]]]:
    """For each symbol from -1 up: the id and length of each token that it turns into."""
    emitted_ids = set(model.pieces_of_type(PieceType.NORMAL, PieceType.USER_DEFINED).values())
    unused_parts = _find_parts_of_unused(model, merge_table)

    def take_apart(symbol: int, depth: int) -> list[tuple[int, int]]:
        if symbol in emitted_ids or depth > _MAX_UNUSED_DEPTH:
            return [(symbol, len(symbol_texts[symbol].encode()))]
        if symbol in unused_parts:
            left, right = unused_parts[symbol]
            return take_apart(left, depth + 1) + take_apart(right, depth + 1)
        if depth == 0:
            return [(UNKNOWN, _WHOLE_SYMBOL)]
        return [(UNKNOWN, len(symbol_texts[symbol].encode()))]

    return [take_apart(symbol, depth=0) for symbol in range(-1, len(symbol_texts))]


def _find_parts_of_unused(model: Model, merge_table: MergeTable) -> dict[int, list[int]]:
    """For each unused piece that is longer than a character: the two symbols that merge into it."""
    unused = {
        piece: id_
        for piece, id_ in model.pieces_of_type(PieceType.UNUSED).items()
        if len(piece) > 1
    }
    if not unused:
        return {}  # Most models have none, and need not load the kernel of `grow_spines`.
    parts = grow_spines(merge_table, list(unused)).parts.tolist()
    return dict(zip(unused.values(), parts, strict=True))


@helper
def _find_word_stop(is_word_edge: Flags, data: Bytes, start: int, text_stop: int) -> int:
    stop = start + 1
    while stop < text_stop and not is_word_edge[data[index(stop - 1)], data[index(stop)]]:
        stop += 1
    return stop


@helper
def _is_cached(cache: Ints, slot: int, key: int, data: Bytes, start: int, length: int) -> bool:
    """Whether `slot` holds the word at `start`, whose fingerprint is `key`."""
    if cache[slot, _FINGERPRINT] != key:
        return False
    if length < _LEAST_HASHED_BYTES:
        return True
    if cache[slot, _WORD_LENGTH] != length:
        return False
    return same_bytes(data, cache[slot, _WORD_START], data, start, length)


@helper
def _encode_word(
    tables: _Tables, data: Bytes, start: int, stop: int, work: Work, tokens: Tokens, written: int
) -> int:
    """Merge one word, append its tokens to the `written` ones, and return their new number."""
    count = start_symbols(tables.merge_table, data, start, stop, work)
    merge_all(tables.merge_table.pairs, work, count)
    place = 0
    while place < count:
        entry = work.symbols[place] + 1
        for row in range(tables.output_offsets[entry], tables.output_offsets[entry + 1]):
            length = tables.outputs[row, _LENGTH]
            if length == _WHOLE_SYMBOL:
                length = work.lengths[place]
            tokens.ids[written] = tables.outputs[row, _ID]
            tokens.lengths[written] = length
            written += 1
        place = work.after[place]
    return written


@kernel
def _encode(tables: _Tables, texts: Packed, work: Work, cache: Ints, tokens: Tokens) -> None:
    data = texts.data
    written = 0
    for text in range(len(texts.offsets) - 1):
        start, text_stop = texts.offsets[text], texts.offsets[text + 1]
        while start < text_stop:
            stop = _find_word_stop(tables.is_word_edge, data, start, text_stop)
            length = stop - start
            key = fingerprint(data, start, length)
            slot = index(first_slot(key, len(cache) - 1))
            if _is_cached(cache, slot, key, data, start, length):
                for earlier in range(cache[slot, _TOKENS_START], cache[slot, _TOKENS_STOP]):
                    tokens.ids[index(written)] = tokens.ids[index(earlier)]
                    tokens.lengths[index(written)] = tokens.lengths[index(earlier)]
                    written += 1
            else:
                cache[slot, _FINGERPRINT] = key
                cache[slot, _WORD_START] = start
                cache[slot, _WORD_LENGTH] = length
                cache[slot, _TOKENS_START] = written
                written = _encode_word(tables, data, start, stop, work, tokens, written)
                cache[slot, _TOKENS_STOP] = written
            start = stop
        tokens.offsets[text + 1] = written
