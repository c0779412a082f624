"""SentencePiece's normalizer: the charsmap's replacements by longest match, and its spaces.

The *dummy* prefix is the space that `add_dummy_prefix` puts before a text. A model that treats
whitespace as a suffix puts it after the text. To *squeeze* is what `remove_extra_whitespaces`
does: drop the spaces at both ends of a text, and keep only one of each run.
"""

from typing import NamedTuple

import numpy as np

from ..kernels.arrays import SLACK, Bytes, Flags, Ints, Packed, padded
from ..kernels.intrinsics import index, store8
from ..kernels.jit import helper, kernel
from ..kernels.strings import byte_pair, character_length
from ..kernels.trie import Trie, build_trie, longest_match
from .charsmap import HAS_VALUE, LABEL, VALUE, Charsmap
from .model import Normalization

_SPACE = 0x20
_MARK_BYTES = 3  # The size of "▁", which is the most that one byte becomes without a replacement.
_MOST_MATCHES = 32  # SentencePiece looks at no more keys of the charsmap at one place.
_NO_REPLACEMENT = -1
_SIZE_SHIFT = 56


class Normalizer(NamedTuple):
    """A model's normalization, in a form that a kernel can take."""

    units: Ints  # These three are the arrays of `Charsmap`.
    bases: Ints
    pool: Bytes
    user_defined: Trie  # The charsmap leaves these pieces as they are.
    is_plain: Flags  # By `byte_pair`: no key or user-defined piece matches at the first byte.
    plain_outputs: Ints  # By a plain byte, plus 256 after a space. See `_list_plain_outputs`.
    space: Bytes  # What is written for a space.
    adds_prefix: bool
    adds_suffix: bool
    squeezes: bool


class Origins(NamedTuple):
    """Where normalized text came from, as places in the data of the raw texts."""

    of_bytes: Ints  # Per normalized byte: where it came from. Empty unless it was tracked.
    ends: Ints  # Per text: where it ends, without the spaces that were dropped there.


def build_normalizer(settings: Normalization) -> Normalizer:
    charsmap = Charsmap(settings.charsmap)
    user_defined = {piece: number for number, piece in enumerate(settings.user_defined)}
    space = settings.space.encode()
    return Normalizer(
        units=charsmap.units,
        bases=charsmap.bases,
        pool=charsmap.pool,
        user_defined=build_trie(user_defined),
        is_plain=_find_plain_pairs(charsmap, settings.user_defined),
        space=padded(space)[: len(space)],
        plain_outputs=_list_plain_outputs(space, settings.remove_extra_whitespaces),
        adds_prefix=settings.add_dummy_prefix and not settings.whitespace_as_suffix,
        adds_suffix=settings.add_dummy_prefix and settings.whitespace_as_suffix,
        squeezes=settings.remove_extra_whitespaces,
    )


def _find_plain_pairs(charsmap: Charsmap, user_defined: tuple[str, ...]) -> Flags:
    """The first byte alone would not do: in NFKC, most letters begin a key with an accent."""
    every_byte = np.arange(256)
    is_plain = np.ones((256, 256), np.bool_)

    children = charsmap.bases[0] ^ every_byte
    for byte in np.flatnonzero(charsmap.units[children] & LABEL == every_byte).tolist():
        node = children[byte]
        labels = charsmap.units[charsmap.bases[node] ^ every_byte] & LABEL
        is_key = charsmap.units[node] & HAS_VALUE
        is_plain[byte] = False if is_key else labels != every_byte

    for piece in user_defined:
        is_plain[tuple(piece.encode()[:2])] = False  # A piece of one byte takes a whole row.
    return is_plain.T.ravel()


def _list_plain_outputs(space: bytes, squeezes: bool) -> Ints:
    """What each byte becomes, as `store8` takes it. The top byte is the number of bytes."""
    outputs = np.tile(1 << _SIZE_SHIFT | np.arange(256), 2)
    outputs[_SPACE] = len(space) << _SIZE_SHIFT | int.from_bytes(space, "little")
    outputs[256 + _SPACE] = 0 if squeezes else outputs[_SPACE]
    return outputs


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
        byte = data[index(at)]
        node = normalizer.bases[index(node)] ^ byte
        unit = normalizer.units[index(node)]
        if unit & LABEL != byte or matches == _MOST_MATCHES:
            break
        if unit & HAS_VALUE:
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


@helper
def _copy_plain(
    normalizer: Normalizer,
    data: Bytes,
    at: int,
    stop: int,
    out: Bytes,
    written: int,
    skips_spaces: bool,
    origins: Origins,
) -> tuple[int, int, bool]:
    """The fast path, for as long as nothing is replaced. Returns `at`, `written`, `skips_spaces`.

    A branch for the spaces would be mispredicted once in each word, so this uses a table.
    """
    after_space = 256 * skips_spaces
    while at < stop and normalizer.is_plain[byte_pair(data, at)]:
        byte = data[index(at)]
        output = normalizer.plain_outputs[index(after_space + byte)]
        size = output >> _SIZE_SHIFT
        store8(out, written, output)
        _record_origin(origins, written, written + size, at)
        after_space = 256 * (byte == _SPACE)
        written += size
        at += 1
    return at, written, normalizer.squeezes and after_space > 0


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
            # The next `length` bytes become `source[first:last]`.
            length, replacement = _match(normalizer, data, at, stop)
            if replacement == _NO_REPLACEMENT:
                source = data
                first, last = at, at + length
            else:
                source = normalizer.pool
                first, last = replacement, _find_nul(source, replacement)
            # There must be room for the rest of the text too, which the fast path may copy. The
            # margin is for a dummy prefix or suffix, and for the buffer's slack.
            if written + _MARK_BYTES * (last - first + stop - at) + 3 * SLACK > len(out):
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
                if source[index(place)] == _SPACE:
                    written = _write_space(space, out, written)
                    skips_spaces = squeezes
                else:
                    out[index(written)] = source[index(place)]
                    written += 1
                    skips_spaces = False
            _record_origin(origins, match_start, written, at)
            at, written, skips_spaces = _copy_plain(
                normalizer, data, at + length, stop, out, written, skips_spaces, origins
            )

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
