"""The tokens of a batch of texts, and what becomes of unknown characters.

A *segmenter* cuts normalized text into pieces, and marks each character that no piece covers as
UNKNOWN. `resolve_unknowns` then gives those characters ids, in the same way for BPE and Unigram.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from ..kernels.arrays import Ids, Ints, Packed, offsets_of
from ..kernels.intrinsics import index
from ..kernels.jit import kernel

UNKNOWN = -1
SPARE_TOKENS = 2  # A kernel may write so many past the last token.


class Tokens(NamedTuple):
    """The tokens of some texts, end to end. Only the first `offsets[-1]` of them are filled."""

    ids: Ids
    lengths: Ids  # In bytes of the normalized text.
    offsets: Ints  # Per text: its first token.

    def filled(self) -> "Tokens":
        """A view without the room to spare."""
        count = self.offsets[-1]
        return Tokens(self.ids[:count], self.lengths[:count], self.offsets)

    def of_text(self, number: int) -> "Tokens":
        first, last = self.offsets[number : number + 2]
        return Tokens(self.ids[first:last], self.lengths[first:last], offsets_of([last - first]))


def joined_tokens(groups: Sequence[Tokens]) -> Tokens:
    """The tokens of all texts of one or more groups, in order."""
    filled = [group.filled() for group in groups]
    return Tokens(
        ids=np.concatenate([group.ids for group in filled]),
        lengths=np.concatenate([group.lengths for group in filled]),
        offsets=offsets_of(np.concatenate([np.diff(group.offsets) for group in filled])),
    )


def new_tokens(texts: Packed) -> Tokens:
    """Room for the tokens of `texts`, which have at most one for each byte."""
    ids, lengths = np.empty((2, texts.offsets[-1] + SPARE_TOKENS), np.int32)
    offsets = np.zeros(len(texts.offsets), np.int64)
    return Tokens(ids, lengths, offsets)


@kernel
def resolve_unknowns(
    texts: Packed, tokens: Tokens, unk_id: int, byte_ids: Ids, resolved: Tokens
) -> None:
    """Copy `tokens` to `resolved`, with real ids in the place of UNKNOWN.

    With byte fallback, an unknown character becomes its bytes. Without it, `byte_ids` is empty,
    and a run of unknown characters becomes one token with `unk_id`.
    """
    has_byte_fallback = len(byte_ids) > 0
    at = 0  # Where the current token begins in the data of `texts`.
    written = 0
    for text in range(len(texts.offsets) - 1):
        follows_unknown = False
        for token in range(tokens.offsets[text], tokens.offsets[text + 1]):
            id_ = tokens.ids[index(token)]
            length = tokens.lengths[index(token)]
            is_unknown = id_ == UNKNOWN
            if is_unknown and has_byte_fallback:
                for place in range(at, at + length):
                    resolved.ids[written] = byte_ids[texts.data[place]]
                    resolved.lengths[written] = 1
                    written += 1
            elif is_unknown and follows_unknown:
                resolved.lengths[written - 1] += length
            else:
                resolved.ids[index(written)] = unk_id if is_unknown else id_
                resolved.lengths[index(written)] = length
                written += 1
            at += length
            follows_unknown = is_unknown
        resolved.offsets[text + 1] = written
