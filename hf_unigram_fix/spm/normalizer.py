"""SentencePiece's normalizer: the charsmap's replacements by longest match, and its spaces.

The *dummy* prefix is the space that `add_dummy_prefix` puts before a text. A model that treats
whitespace as a suffix puts it after the text. To *squeeze* is what `remove_extra_whitespaces`
does: drop the spaces at both ends of a text, and keep only one of each run.
"""

from typing import NamedTuple

import numpy as np

from ..kernels.arrays import SLACK, Bytes, Flags, Ints, Packed, padded
from ..kernels.intrinsics import index
from ..kernels.jit import helper, kernel
from ..kernels.lookup import Trie, build_trie, longest_match
from ..kernels.strings import character_length
from .charsmap import HAS_VALUE, LABEL, VALUE, Charsmap
from .model import Model, PieceType

_SPACE = 0x20
_MARK_BYTES = 3  # The size of "▁", which is the most that one byte becomes without a replacement.
_MOST_MATCHES = 32  # SentencePiece looks at no more keys of the charsmap at one place.
_NO_REPLACEMENT = -1


class Normalizer(NamedTuple):
    """A model's normalization, in a form that a kernel can take."""

    units: Ints  # These three are the arrays of `Charsmap`.
    bases: Ints
    pool: Bytes
    user_defined: Trie  # The charsmap leaves these pieces as they are.
    is_plain: Flags  # Per byte: no key, user-defined piece or space begins with it.
    space: Bytes  # What is written for a space.
    adds_prefix: bool
    adds_suffix: bool
    squeezes: bool


class Origins(NamedTuple):
    """Where normalized text came from, as places in the data of the raw texts."""

    of_bytes: Ints  # Per normalized byte: where it came from. Empty unless it was tracked.
    ends: Ints  # Per text: where it ends, without the spaces that were dropped there.


def build_normalizer(model: Model) -> Normalizer:
    charsmap = Charsmap(model.charsmap)
    user_defined = model.pieces_of_type(PieceType.USER_DEFINED)

    every_byte = np.arange(256)
    children_of_root = charsmap.units[charsmap.bases[0] ^ every_byte]
    is_plain = children_of_root & LABEL != every_byte
    is_plain[_SPACE] = False
    for piece in user_defined:
        is_plain[piece.encode()[0]] = False

    return Normalizer(
        units=charsmap.units,
        bases=charsmap.bases,
        pool=charsmap.pool,
        user_defined=build_trie(user_defined),
        is_plain=is_plain,
        space=padded(model.space.encode())[:-SLACK],
        adds_prefix=model.add_dummy_prefix and not model.whitespace_as_suffix,
        adds_suffix=model.add_dummy_prefix and model.whitespace_as_suffix,
        squeezes=model.remove_extra_whitespaces,
    )


def normalize(
    normalizer: Normalizer, texts: Packed, prefixed: Flags | None = None, *, track: bool = False
) -> tuple[Packed, Origins]:
    """The normalized texts, and their origins, which mean something only with `track`.

    `prefixed` says for each text whether it gets the dummy prefix. By default the model decides.
    """
    if prefixed is None:
        prefixed = np.full(texts.size, normalizer.adds_prefix)

    # This is enough unless replacements make the text much longer. If they do, it starts over.
    room = _MARK_BYTES * (len(texts.data) + texts.size) + 8 * SLACK
    while True:
        normalized = Packed(np.empty(room, np.uint8), np.zeros(len(texts.offsets), np.int64))
        tracked_bytes = room if track else 0
        origins = Origins(np.empty(tracked_bytes, np.int64), np.empty(texts.size, np.int64))
        if _normalize(normalizer, texts, prefixed, normalized, origins):
            return normalized, origins
        room *= 4


@helper
def _match(normalizer: Normalizer, data: Bytes, start: int, stop: int) -> tuple[int, int]:
    """How many bytes to take at `start`, and where their replacement begins in the pool.

    It takes a user-defined piece, or else the longest key of the charsmap, or else one character.
    Only a key has a replacement.
    """
    _, length = longest_match(normalizer.user_defined, data, start, stop)
    if length > 0:
        return length, _NO_REPLACEMENT

    node = 0
    matches = 0
    replacement = _NO_REPLACEMENT
    for at in range(start, stop):
        node = normalizer.bases[node] ^ data[at]
        if normalizer.units[node] & LABEL != data[at] or matches == _MOST_MATCHES:
            break
        if normalizer.units[node] & HAS_VALUE:
            length = at + 1 - start
            replacement = normalizer.units[normalizer.bases[node]] & VALUE
            matches += 1
    if length == 0:
        length = min(character_length(data[start]), stop - start)
    return length, replacement


@helper
def _find_nul(pool: Bytes, at: int) -> int:
    while pool[at] != 0:
        at += 1
    return at


@helper
def _write_space(space: Bytes, out: Bytes, written: int) -> int:
    """Append `space` to the `written` bytes in `out`, and return their new number."""
    for at in range(len(space)):
        out[written + at] = space[at]
    return written + len(space)


@helper
def _ends_with_space(space: Bytes, out: Bytes, start: int, stop: int) -> bool:
    """Whether `out[start:stop]` ends with `space`."""
    space_start = stop - len(space)
    if space_start < start:
        return False
    matched = 0
    while matched < len(space) and out[space_start + matched] == space[matched]:
        matched += 1
    return matched == len(space)


@helper
def _record_origin(origins: Origins, start: int, stop: int, origin: int) -> None:
    """Note that the normalized bytes from `start` to `stop` came from `origin`, if tracking."""
    if len(origins.of_bytes) > 0:
        for place in range(start, stop):
            origins.of_bytes[place] = origin


@kernel
def _normalize(
    normalizer: Normalizer, texts: Packed, prefixed: Flags, normalized: Packed, origins: Origins
) -> bool:
    """Fill `normalized` and `origins`. Returns False if `normalized` is too small."""
    data = texts.data
    out = normalized.data
    space = normalizer.space
    squeezes = normalizer.squeezes
    is_tracking = len(origins.of_bytes) > 0
    written = 0
    for text in range(len(texts.offsets) - 1):
        at, stop = texts.offsets[text], texts.offsets[text + 1]
        text_start = written
        has_begun = False  # Whether anything but squeezed spaces has been read.
        skips_spaces = squeezes  # Whether a space here would be an extra one.
        while at < stop:
            # The fast path copies a byte that nothing can change.
            byte = data[index(at)]
            if has_begun and normalizer.is_plain[byte] and written + 2 * SLACK < len(out):
                out[index(written)] = byte
                if is_tracking:
                    origins.of_bytes[written] = at
                skips_spaces = False
                at += 1
                written += 1
                continue

            # The next `length` bytes become `source[first:last]`.
            length, replacement = _match(normalizer, data, at, stop)
            if replacement == _NO_REPLACEMENT:
                source = data
                first, last = at, at + length
            else:
                source = normalizer.pool
                first, last = replacement, _find_nul(source, replacement)
            # The margin leaves room for a dummy prefix or suffix, and for the buffer's slack.
            if written + _MARK_BYTES * (last - first) + 3 * SLACK > len(out):
                return False

            match_start = written
            if not has_begun:
                if squeezes and last == first + 1 and source[first] == _SPACE:
                    at += length
                    continue
                has_begun = True
                if prefixed[text]:
                    written = _write_space(space, out, written)

            while skips_spaces and first < last and source[first] == _SPACE:
                first += 1
            for place in range(first, last):
                if source[place] == _SPACE:
                    written = _write_space(space, out, written)
                    skips_spaces = squeezes
                else:
                    out[written] = source[place]
                    written += 1
                    skips_spaces = False
            _record_origin(origins, match_start, written, at)
            at += length

        raw_end = at
        while squeezes and _ends_with_space(space, out, text_start, written):
            written -= len(space)
            if is_tracking:
                raw_end = origins.of_bytes[written]
        if has_begun and normalizer.adds_suffix:
            _record_origin(origins, written, written + len(space), raw_end)
            written = _write_space(space, out, written)
        normalized.offsets[text + 1] = written
        origins.ends[text] = raw_end
    return True
