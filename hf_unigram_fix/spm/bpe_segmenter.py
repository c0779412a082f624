"""From normalized text to BPE pieces.

A word gives the same pieces wherever it stands, so a word that recurs takes them from the cache.

Merging leaves *symbols*, as `MergeTable` numbers them. Most symbols are one token. An unused piece
is taken apart again into several, and a character that is no piece becomes UNKNOWN.
"""

from typing import NamedTuple

import numpy as np

from ..bpe.merging import MergeTable, Work, merge_all, new_work, start_symbols
from ..bpe.spines import grow_spines
from ..kernels.arrays import Bytes, Ids, Ints, Packed, offsets_of
from ..kernels.intrinsics import index, wide
from ..kernels.jit import helper, kernel
from .merge_table import build_merge_table, list_merges
from .model import Model, PieceType
from .tokens import UNKNOWN, Tokens, new_tokens
from .words import (
    ABSENT,
    WordCache,
    WordCaches,
    build_edge_table,
    copy_tokens,
    cut_into_words,
    find_word,
    keep_word,
)

_MOST_CACHED_BYTES = 1024
_MAX_UNUSED_DEPTH = 100  # SentencePiece stops taking unused pieces apart here.

_ID, _LENGTH = 0, 1  # The columns of `_Tables.outputs`.
_WHOLE_SYMBOL = 0  # As a length: the token is as long as its symbol is in the text.


class _Tables(NamedTuple):
    merge_table: MergeTable
    edge_table: Bytes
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
            edge_table=build_edge_table(model),
            outputs=np.array(rows, np.int32),
            output_offsets=offsets_of([len(outputs) for outputs in outputs_by_symbol]),
        )
        self._caches = WordCaches()

    def __call__(self, texts: Packed) -> Tokens:
        return self.sample(texts, alpha=0.0, seeds=np.zeros(texts.size, np.int64))

    def sample(self, texts: Packed, alpha: float, seeds: Ints) -> Tokens:
        """BPE dropout: each merge is skipped with the chance `alpha`. Each text has a seed."""
        longest = texts.longest
        work = new_work(longest)
        word_edges = np.empty(longest + 2, np.int32)
        tokens = new_tokens(texts)
        with self._caches.borrow() as cache:
            _encode(self._tables, texts, alpha, seeds, work, word_edges, cache, tokens)
        return tokens


def _list_outputs(
    model: Model, merge_table: MergeTable, symbol_texts: list[str]
) -> list[list[tuple[int, int]]]:
    """For each symbol from -1 up: the id and length of each token that it turns into."""
    emitted_ids = set(model.pieces_of_type(PieceType.NORMAL, PieceType.USER_DEFINED).values())
    unused_parts = _find_parts_of_unused(model, merge_table, symbol_texts)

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


def _find_parts_of_unused(
    model: Model, merge_table: MergeTable, symbol_texts: list[str]
) -> dict[int, list[int]]:
    """For each unused piece that is longer than a character: the two symbols that merge into it."""
    unused = {
        piece: id_
        for piece, id_ in model.pieces_of_type(PieceType.UNUSED).items()
        if len(piece) > 1
    }
    if not unused:
        return {}  # Most models have none, and need not load the kernel of `grow_spines`.

    # Some come about only through dropout. For those, any two parts will do.
    symbols = {text: symbol for symbol, text in enumerate(symbol_texts)}
    parts = {id_: [left, right] for left, right, id_ in list_merges(unused, symbols).tolist()}
    spines = grow_spines(merge_table, list(unused))
    for id_, is_whole, last_parts in zip(unused.values(), spines.whole, spines.parts, strict=True):
        if is_whole:
            parts[id_] = last_parts.tolist()
    return parts


@helper
def _encode_word(
    tables: _Tables,
    data: Bytes,
    start: int,
    stop: int,
    dropout: float,
    work: Work,
    tokens: Tokens,
    written: int,
) -> int:
    """Merge one word, append its tokens to the `written` ones, and return their new number."""
    count = start_symbols(tables.merge_table, data, start, stop, work)
    merge_all(tables.merge_table.pairs, work, count, dropout)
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
def _encode(
    tables: _Tables,
    texts: Packed,
    dropout: float,
    seeds: Ints,
    work: Work,
    edges: Ids,
    cache: WordCache,
    tokens: Tokens,
) -> None:
    data = texts.data
    written = 0
    for text in range(len(texts.offsets) - 1):
        text_start, text_stop = texts.offsets[text], texts.offsets[text + 1]
        work.random_state[0] = seeds[text]
        for word in range(cut_into_words(tables.edge_table, data, text_start, text_stop, edges)):
            start, stop = wide(edges[index(word)]), wide(edges[index(word + 1)])
            uses_cache = dropout == 0 and stop - start <= _MOST_CACHED_BYTES
            entry = find_word(cache, data, start, stop) if uses_cache else ABSENT
            if entry != ABSENT:
                written = copy_tokens(cache, entry, tokens, written)
                continue

            first = written
            written = _encode_word(tables, data, start, stop, dropout, work, tokens, first)
            if uses_cache:
                keep_word(cache, data, start, stop, tokens, first, written)
        tokens.offsets[text + 1] = written
