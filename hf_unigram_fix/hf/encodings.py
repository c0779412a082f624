"""Making the `Encoding` objects of tokenizers 0.23 from arrays.

An `Encoding` has no constructor that takes tokens, but it does take its pickled *state*, which is
JSON. NumPy writes that JSON for a whole batch at once, so no Python code runs for each token.

The tokens of all texts lie end to end. `firsts` has the place of each text's first token, and ends
with the number of tokens.
"""

import json
from collections.abc import Mapping
from functools import partial
from typing import Any, NamedTuple

import numpy as np
import tokenizers

from ..kernels.arrays import Bytes, Ints, Packed, end_to_end, pack, pack_strings
from ..kernels.strings import take

# The state of one `Encoding`. Each "%b" is a gap for the items of a list, one for each token.
_STATE = (
    b'{"ids":[%b],"tokens":[%b],"words":[%b],"offsets":[%b],"type_ids":[%b],'
    b'"special_tokens_mask":[%b],"attention_mask":[%b],"overflowing":[],"sequence_ranges":{}}'
)
_ZERO = ord("0")
_SPACE = ord(" ")
_json_string = json.encoder.encode_basestring


class Columns(NamedTuple):
    """Each array has one entry for each token of a batch."""

    ids: Ints
    spellings: Ints  # The key under which the `names` of `encodings_of` have the token's text.
    words: Ints  # The number of the token's word within its text.
    starts: Ints  # Where the token starts in its text, in characters.
    stops: Ints  # And where it stops.


def encodings_of(
    columns: Columns, names: Mapping[int, str], firsts: Ints, type_id: int
) -> list[Any]:
    """An `Encoding` for each text, as the model would give it before any post-processing."""
    lists = [  # In the order of the gaps in `_STATE`.
        _number_lists(firsts, columns.ids),
        _string_lists(firsts, columns.spellings, names),
        _number_lists(firsts, columns.words),
        _number_lists(firsts, "[", columns.starts, ",", columns.stops, "]"),
        _number_lists(firsts, str(type_id)),
        _number_lists(firsts, "0"),  # No token is masked as special.
        _number_lists(firsts, "1"),  # Every token gets attention.
    ]
    for lists_for_gap in lists:
        _blank_last_commas(lists_for_gap)

    encodings = []
    for state in _fill_states(lists):
        encoding = tokenizers.Encoding()
        encoding.__setstate__(state)
        encodings.append(encoding)
    return encodings


def _digits(numbers: Ints) -> Bytes:
    """A row of ASCII digits for each number. JSON allows the spaces that give all rows one width.

    >>> _digits(np.array([0, 120, 7])).tobytes()
    b'  0120  7'
    """
    width = len(str(numbers.max(initial=0)))
    rows = np.empty((len(numbers), width), np.uint8)
    rows[:, -1] = numbers % 10 + _ZERO
    rest = numbers.astype(np.uint32) // 10
    for column in reversed(range(width - 1)):
        higher = rest // 10
        digit = rest - higher * 10  # NumPy computes `rest % 10` several times more slowly.
        rows[:, column] = np.where(rest, digit + _ZERO, _SPACE)
        rest = higher
    return rows


def _number_lists(firsts: Ints, *fields: Ints | str) -> Packed:
    """For each text, an item and a comma for each of its tokens.

    An item is `fields`, end to end. A field has a number for each token, or is one fixed character.

    >>> _number_lists(np.array([0, 2, 3]), "[", np.array([5, 12, 7]), "]").strings()
    ['[ 5],[12],', '[ 7],']
    """
    token_count = firsts[-1]
    blocks = []
    for field in (*fields, ","):
        if isinstance(field, str):
            blocks.append(np.full((token_count, 1), ord(field), np.uint8))
        else:
            blocks.append(_digits(field))
    rows = np.hstack(blocks)
    row_width = rows.shape[1]
    return Packed(rows.ravel(), firsts * row_width)


def _string_lists(firsts: Ints, keys: Ints, names: Mapping[int, str]) -> Packed:
    """For each text, a JSON string and a comma for each of its tokens."""
    distinct_keys, places = np.unique(keys, return_inverse=True)
    distinct_items = pack_strings(f"{_json_string(names[key])}," for key in distinct_keys.tolist())
    items = take(distinct_items, places)
    return Packed(items.data, items.offsets[firsts])


def _blank_last_commas(lists: Packed) -> None:
    """Overwrite the comma after the last item of each list, which JSON does not allow."""
    has_items = np.diff(lists.offsets) > 0
    stops = lists.offsets[1:][has_items]
    lists.data[stops - 1] = _SPACE


def _fill_states(lists: list[Packed]) -> list[bytes]:
    """For each text, `_STATE` with that text's lists in its gaps."""
    text_count = lists[0].size
    gap_count = len(lists)
    fixed_parts = pack(_STATE.split(b"%b"))

    # The strings to choose from are the fixed parts, then every text's list for the first gap,
    # then those for the second gap, and so on. A text's row takes fixed parts and lists in turn.
    strings_per_state = fixed_parts.size + gap_count
    chosen = np.empty((text_count, strings_per_state), np.int64)
    chosen[:, 0::2] = np.arange(fixed_parts.size)
    chosen[:, 1::2] = fixed_parts.size + np.arange(gap_count * text_count).reshape(-1, text_count).T

    data, offsets = take(end_to_end([fixed_parts, *lists]), chosen.ravel())
    return Packed(data, offsets[::strings_per_state]).split()


def finish_encodings(tokenizer: Any, sides: list[list[Any]], add_special_tokens: bool) -> list[Any]:
    """Do what `encode_batch` does after the model: truncate, post-process, and pad.

    `sides` has one list with the encodings of the texts. For pairs it has two lists, with the
    encodings of the first texts and of the second texts.
    """
    post_process = partial(tokenizer.post_process, add_special_tokens=add_special_tokens)
    encodings = list(map(post_process, *sides))

    # `post_process` sees one text or pair at a time, so it cannot pad to the longest of the batch.
    padding = tokenizer.padding
    if padding and padding["length"] is None:
        longest = max(map(len, encodings))
        options = {key: padding[key] for key in ("direction", "pad_id", "pad_type_id", "pad_token")}
        for encoding in encodings:
            encoding.pad(longest, **options)
    return encodings
