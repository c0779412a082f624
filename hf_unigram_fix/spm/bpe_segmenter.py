"""From normalized text to BPE pieces."""

from typing import NamedTuple

import numpy as np

from ..bpe.merging import MergeTable, Work, merge_all, new_work, start_symbols
from ..bpe.spines import grow
from ..kernels.arrays import Flags, Ids, Ints, Packed, offsets_of, pack_strings
from ..kernels.hashing import fingerprint, first_slot, same_bytes
from ..kernels.intrinsics import index
from ..kernels.jit import helper, kernel
from .merge_table import build_merge_table
from .model import Kind, Model
from .tokens import UNKNOWN, Tokens, new_tokens

_MAX_CACHE_SLOTS = 1 << 16
_MAX_UNUSED_DEPTH = 100  # SentencePiece stops taking unused pieces apart here.


class _Tables(NamedTuple):
    rules: MergeTable
    # By two bytes: no piece holds them side by side, so no merge crosses between them. What lies
    # between two such places is a word, and gives the same pieces wherever it stands.
    apart: Flags
    offsets: Ints  # Per symbol plus one: its first row in `outputs`.
    outputs: Ids  # Rows of (id, bytes or 0 for the symbol's own). An unused piece has several.


@helper
def _encode_word(
    tables: _Tables, texts: Packed, start: int, stop: int, work: Work, tokens: Tokens, done: int
) -> int:
    count = start_symbols(tables.rules, texts.data, start, stop, work)
    merge_all(tables.rules.pairs, work, count)
    place = 0
    while place < count:
        symbol = work.symbols[place] + 1
        for row in range(tables.offsets[symbol], tables.offsets[symbol + 1]):
            tokens.ids[done] = tables.outputs[row, 0]
            tokens.lengths[done] = tables.outputs[row, 1] or work.lengths[place]
            done += 1
        place = work.after[place]
    return done


@kernel
def _encode(tables: _Tables, texts: Packed, work: Work, cache: Ints, tokens: Tokens) -> None:
    """A row of `cache` points back at an earlier word: its fingerprint, bytes and tokens."""
    data, done = texts.data, 0
    for text in range(len(texts.offsets) - 1):
        start, end = texts.offsets[text], texts.offsets[text + 1]
        while start < end:
            stop = start + 1
            while stop < end and not tables.apart[data[index(stop - 1)], data[index(stop)]]:
                stop += 1
            length = stop - start
            key = fingerprint(data, start, length)
            slot = index(first_slot(key, len(cache) - 1))
            if cache[slot, 0] == key and (
                length < 8
                or (
                    cache[slot, 1] & 0xFFFFFFFF == length
                    and same_bytes(data, cache[slot, 1] >> 32, data, start, length)
                )
            ):
                for earlier in range(cache[slot, 2], cache[slot, 3]):
                    tokens.ids[index(done)] = tokens.ids[index(earlier)]
                    tokens.lengths[index(done)] = tokens.lengths[index(earlier)]
                    done += 1
            else:
                cache[slot, 0], cache[slot, 1], cache[slot, 2] = key, start << 32 | length, done
                cache[slot, 3] = done = _encode_word(tables, texts, start, stop, work, tokens, done)
            start = stop
        tokens.offsets[text + 1] = done


def _apart(model: Model) -> Flags:
    data, offsets = pack_strings(model.of_kind(Kind.NORMAL, Kind.UNUSED, Kind.USER_DEFINED))
    inner = np.ones(offsets[-1], np.bool_)
    inner[offsets[1:] - 1] = False
    at = np.flatnonzero(inner)
    apart = np.ones((256, 256), np.bool_)
    apart[data[at], data[at + 1]] = False
    apart[:, 0x80:0xC0] = False  # Inside a character.
    return apart


def _outputs(model: Model, rules: MergeTable, texts: list[str]) -> list[list[tuple[int, int]]]:
    """What each symbol that is left after merging turns into, starting with the symbol -1."""
    real = set(model.of_kind(Kind.NORMAL, Kind.USER_DEFINED).values())
    unused = {piece: id_ for piece, id_ in model.of_kind(Kind.UNUSED).items() if len(piece) > 1}
    halves = grow(rules, list(unused)).parts.tolist() if unused else []
    parts = dict(zip(unused.values(), halves, strict=True))

    def taken_apart(symbol: int, depth: int) -> list[tuple[int, int]]:
        if symbol in real or depth > _MAX_UNUSED_DEPTH:
            return [(symbol, len(texts[symbol].encode()))]
        if symbol not in parts:
            return [(UNKNOWN, len(texts[symbol].encode()) if depth else 0)]
        return [row for part in parts[symbol] for row in taken_apart(part, depth + 1)]

    return [taken_apart(symbol, 0) for symbol in range(-1, len(texts))]


class BpeSegmenter:
    def __init__(self, model: Model) -> None:
        rules, texts = build_merge_table(model)
        outputs = _outputs(model, rules, texts)
        rows = np.array([row for some in outputs for row in some], np.int32)
        self._tables = _Tables(rules, _apart(model), offsets_of(list(map(len, outputs))), rows)

    def __call__(self, texts: Packed) -> Tokens:
        """The cache lives for one call, so threads share nothing that changes."""
        slots = min(1 << (int(texts.offsets[-1]) >> 3).bit_length(), _MAX_CACHE_SLOTS)
        work, tokens = new_work(int(np.diff(texts.offsets).max(initial=0))), new_tokens(texts)
        _encode(self._tables, texts, work, np.zeros((slots, 4), np.int64), tokens)
        return tokens
