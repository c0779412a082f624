"""Making the `Encoding` objects of tokenizers 0.23 from arrays.

An `Encoding` has no constructor, but takes its pickled state, which is JSON.
"""

import json
from collections.abc import Mapping
from functools import partial
from typing import Any, NamedTuple

import numpy as np
import tokenizers

from ..kernels.arrays import Bytes, Ints, Packed, end_to_end, pack, pack_strings
from ..kernels.strings import take

_STATE = (
    b'{"ids":[%b],"tokens":[%b],"words":[%b],"offsets":[%b],"type_ids":[%b],'
    b'"special_tokens_mask":[%b],"attention_mask":[%b],"overflowing":[],"sequence_ranges":{}}'
)
_quoted = json.encoder.encode_basestring


class Columns(NamedTuple):
    """One entry for each token of a batch."""

    ids: Ints
    spellings: Ints  # The key of the token's text among the names.
    words: Ints
    starts: Ints
    stops: Ints


def _digits(numbers: Ints) -> Bytes:
    """A row for each number. JSON allows the spaces that give all rows one width.

    >>> _digits(np.array([0, 120, 7])).tobytes()
    b'  0120  7'
    """
    rows = np.empty((len(numbers), len(str(numbers.max(initial=0)))), np.uint8)
    rest, rows[:, -1] = numbers.astype(np.uint32) // 10, numbers % 10 + 0x30
    for place in range(2, rows.shape[1] + 1):
        rest, rows[:, -place] = rest // 10, np.where(rest, rest - rest // 10 * 10 + 0x30, 0x20)
    return rows


def _lists(firsts: Ints, *parts: Ints | str) -> Packed:
    """For each text, an item and a comma for each token. An item is `parts`, end to end."""
    blocks = [
        np.full((firsts[-1], 1), ord(part), np.uint8) if isinstance(part, str) else _digits(part)
        for part in (*parts, ",")
    ]
    rows = np.hstack(blocks)
    return Packed(rows.ravel(), firsts * rows.shape[1])


def _states(lists: list[Packed]) -> list[bytes]:
    """For each text, `_STATE` with that text's lists in its gaps."""
    for data, offsets in lists:
        data[offsets[1:][np.diff(offsets) > 0] - 1] = 0x20  # In place of the last comma.
    size, frame = lists[0].size, pack(_STATE.split(b"%b"))
    chosen = np.empty((size, len(lists) + frame.size), np.int64)
    chosen[:, 0::2] = np.arange(frame.size)
    chosen[:, 1::2] = frame.size + np.arange(size * len(lists)).reshape(-1, size).T
    data, offsets = take(end_to_end([frame, *lists]), chosen.ravel())
    return Packed(data, offsets[:: chosen.shape[1]]).split()


def encodings_of(
    columns: Columns, names: Mapping[int, str], firsts: Ints, type_id: int
) -> list[Any]:
    """An `Encoding` for each text, as the model would give it. `firsts` has their first tokens."""
    used, numbers = np.unique(columns.spellings, return_inverse=True)
    tokens = take(pack_strings(f"{_quoted(names[key])}," for key in used.tolist()), numbers)
    lists = [
        _lists(firsts, columns.ids),
        Packed(tokens.data, tokens.offsets[firsts]),
        _lists(firsts, columns.words),
        _lists(firsts, "[", columns.starts, ",", columns.stops, "]"),
        *(_lists(firsts, str(value)) for value in (type_id, 0, 1)),
    ]
    encodings = []
    for state in _states(lists):
        encodings.append(encoding := tokenizers.Encoding())
        encoding.__setstate__(state)
    return encodings


def finished(tokenizer: Any, sides: list[list[Any]], add_special_tokens: bool) -> list[Any]:
    """What `encode_batch` does after the model: truncation, special tokens and padding.

    `sides` has the encodings of the texts, or those of the first and the second texts of pairs.
    """
    finish = partial(tokenizer.post_process, add_special_tokens=add_special_tokens)
    encodings = list(map(finish, *sides))
    if (padding := tokenizer.padding) and padding["length"] is None:
        longest = max(map(len, encodings))
        options = {key: padding[key] for key in ("direction", "pad_id", "pad_type_id", "pad_token")}
        for encoding in encodings:
            encoding.pad(longest, **options)
    return encodings
