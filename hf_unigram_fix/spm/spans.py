"""The span of each token: which characters of the raw text it stands for.

The segmenters know only a token's length in normalized bytes. The normalizer's `Origins` lead
from there back to bytes of the raw text, and those are then counted as characters.
"""

from typing import NamedTuple

import numpy as np

from ..kernels.arrays import Flags, Ids, Ints, Packed, offsets_of
from .normalizer import Origins
from .tokens import Tokens


class SpannedTokens(NamedTuple):
    """The tokens of some texts, end to end, with their spans."""

    ids: Ids
    starts: Ints  # In characters of the raw text that the token belongs to.
    stops: Ints
    surfaces: Packed  # Per token: its normalized text, which for an unknown token is not its piece.
    firsts: Ints  # Per text: its first token.


def add_spans(
    tokens: Tokens,
    raw: Packed,
    normalized: Packed,
    origins: Origins,
    prefixed: Flags,
    prefix_bytes: int,
) -> SpannedTokens:
    """Find the spans of `tokens` in the `raw` texts.

    `prefixed` says for each text whether it got a dummy prefix, whose size is `prefix_bytes`.
    """
    firsts = tokens.offsets
    total = firsts[-1]
    token_counts = np.diff(firsts)
    token_edges = offsets_of(tokens.lengths[:total])
    begins_a_character = raw.data & 0xC0 != 0x80
    starts, stops = _find_byte_spans(
        token_edges, token_counts, normalized, origins, begins_a_character
    )

    # A token that is only the dummy prefix covers no text.
    holds_prefix = firsts[:-1][prefixed & (token_counts > 0)]
    only_prefix = holds_prefix[tokens.lengths[holds_prefix] <= prefix_bytes]
    stops[only_prefix] = starts[only_prefix]

    characters_before = offsets_of(begins_a_character)  # Per raw byte.
    text_starts = np.repeat(characters_before[raw.offsets[:-1]], token_counts)
    text_stops = np.repeat(characters_before[raw.offsets[1:]], token_counts)
    # A dummy suffix covers the last character: tokenizers mistakes an empty span at the end.
    starts = np.minimum(characters_before[starts], text_stops - 1)
    stops = characters_before[stops]
    return SpannedTokens(
        ids=tokens.ids[:total],
        starts=starts - text_starts,
        stops=stops - text_starts,
        surfaces=Packed(normalized.data, token_edges),
        firsts=firsts,
    )


def _find_byte_spans(
    token_edges: Ints,
    token_counts: Ints,
    normalized: Packed,
    origins: Origins,
    begins_a_character: Flags,
) -> tuple[Ints, Ints]:
    """Where each token starts and stops in the data of the raw texts.

    A token that holds a part of what one character or one key of the charsmap became spans all of
    that character or key. `token_edges` are places in `normalized`, `token_counts` has an entry
    for each text, and `begins_a_character` has one for each raw byte.
    """
    # An origin inside a character takes the one before it, which is where the character begins.
    byte_origins = origins.of_bytes[: normalized.offsets[-1]]
    byte_origins = np.where(begins_a_character[byte_origins], byte_origins, 0)
    np.maximum.accumulate(byte_origins, out=byte_origins)
    starts = byte_origins[token_edges[:-1]]

    # A token stops at the next origin after that of its last byte, or else at the end of its text.
    next_bytes = np.searchsorted(byte_origins, byte_origins[token_edges[1:] - 1], side="right")
    is_in_same_text = next_bytes < np.repeat(normalized.offsets[1:], token_counts)
    stops = np.repeat(origins.ends, token_counts)
    stops[is_in_same_text] = byte_origins[next_bytes[is_in_same_text]]
    return starts, stops
