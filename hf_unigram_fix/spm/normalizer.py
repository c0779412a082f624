"""SentencePiece's normalizer: rules by longest match, then the whitespace flags."""

from typing import NamedTuple

import numpy as np

from ..kernels.arrays import SLACK, Bytes, Flags, Ints, Packed, padded
from ..kernels.intrinsics import index
from ..kernels.jit import helper, kernel
from ..kernels.lookup import Trie, build_trie, longest_match
from ..kernels.strings import character_length
from .charsmap import HAS_VALUE, LABEL, VALUE, Charsmap
from .model import Kind, Model

_SPACE = 0x20
_MOST_RULES = 32  # SentencePiece looks at no more rules at one place.


class Normalizer(NamedTuple):
    units: Ints
    bases: Ints
    pool: Bytes
    user_defined: Trie  # These pass through as they are.
    plain: Flags  # Per byte: no rule, user-defined piece or space begins with it.
    space: Bytes
    prefix: bool
    suffix: bool
    squeeze: bool


def build_normalizer(model: Model) -> Normalizer:
    charsmap, user_defined = Charsmap(model.charsmap), model.of_kind(Kind.USER_DEFINED)
    every_byte = np.arange(256)
    plain = charsmap.units[charsmap.bases[0] ^ every_byte] & LABEL != every_byte
    plain[[_SPACE, *(piece.encode()[0] for piece in user_defined)]] = False
    return Normalizer(
        charsmap.units,
        charsmap.bases,
        charsmap.pool,
        build_trie(user_defined),
        plain,
        space=padded(model.space.encode())[:-SLACK],
        prefix=model.add_dummy_prefix and not model.whitespace_as_suffix,
        suffix=model.add_dummy_prefix and model.whitespace_as_suffix,
        squeeze=model.remove_extra_whitespaces,
    )


@helper
def _match(rules: Normalizer, data: Bytes, start: int, stop: int) -> tuple[int, int, int]:
    """How many bytes to take at `start`, and the range of the pool that replaces them, if any."""
    _, length = longest_match(rules.user_defined, data, start, stop)
    if length:
        return length, -1, -1
    node, first, matches = 0, -1, 0
    for at in range(start, stop):
        node = rules.bases[node] ^ data[at]
        if rules.units[node] & LABEL != data[at] or matches == _MOST_RULES:
            break
        if rules.units[node] & HAS_VALUE:
            length, first = at + 1 - start, rules.units[rules.bases[node]] & VALUE
            matches += 1
    last = first
    while last >= 0 and rules.pool[last] != 0:
        last += 1
    return length if length else min(character_length(data[start]), stop - start), first, last


@helper
def _put_space(space: Bytes, out: Bytes, written: int) -> int:
    for at in range(len(space)):
        out[written + at] = space[at]
    return written + len(space)


class Origins(NamedTuple):
    """Places in the raw texts."""

    of_bytes: Ints  # Per normalized byte: where it came from.
    ends: Ints  # Per text: where it ends, without the spaces that were dropped there.


@kernel
def _normalize(
    rules: Normalizer, texts: Packed, prefixed: Flags, normalized: Packed, found: Origins
) -> bool:
    """False if `normalized` is too small. Origins are written if there is room for any."""
    data, out, space, origins = texts.data, normalized.data, rules.space, found.of_bytes
    written = 0
    for text in range(len(texts.offsets) - 1):
        at, stop, start = texts.offsets[text], texts.offsets[text + 1], written
        begun, after_space = False, rules.squeeze
        while at < stop:
            if begun and rules.plain[data[index(at)]] and written + 2 * SLACK < len(out):
                out[index(written)], after_space = data[index(at)], False
                if len(origins):
                    origins[written] = at
                at, written = at + 1, written + 1
                continue
            length, first, last = _match(rules, data, at, stop)
            source = rules.pool
            if first < 0:
                source, first, last = data, at, at + length
            before = written
            if written + 3 * (last - first) + 3 * SLACK > len(out):
                return False
            if begun or not (rules.squeeze and last == first + 1 and source[first] == _SPACE):
                if not begun and prefixed[text]:
                    written = _put_space(space, out, written)
                begun = True
                while after_space and first < last and source[first] == _SPACE:
                    first += 1
                for place in range(first, last):
                    if source[place] == _SPACE:
                        written = _put_space(space, out, written)
                    else:
                        out[written] = source[place]
                        written += 1
                    after_space = rules.squeeze and source[place] == _SPACE
            for place in range(before, written if len(origins) else 0):
                origins[place] = at
            at += length

        while rules.squeeze and written - len(space) >= start:
            same = True
            for place in range(len(space)):
                same &= out[written - len(space) + place] == space[place]
            if not same:
                break
            written -= len(space)
            at = origins[written] if len(origins) else at
        before = written
        if begun and rules.suffix:
            written = _put_space(space, out, written)
        for place in range(before, written if len(origins) else 0):
            origins[place] = at
        normalized.offsets[text + 1], found.ends[text] = written, at
    return True


def normalize(
    rules: Normalizer, texts: Packed, prefixed: Flags | None = None, *, track: bool = False
) -> tuple[Packed, Origins]:
    """`prefixed` can say for each text whether it gets the dummy prefix. Origins need `track`."""
    room = 3 * (len(texts.data) + texts.size) + 8 * SLACK
    prefixed = np.full(texts.size, rules.prefix) if prefixed is None else prefixed
    while True:
        normalized = Packed(np.empty(room, np.uint8), np.zeros(len(texts.offsets), np.int64))
        origins = Origins(np.empty(room * track, np.int64), np.empty(texts.size, np.int64))
        if _normalize(rules, texts, prefixed, normalized, origins):
            return normalized, origins
        room *= 4
