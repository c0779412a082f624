"""The pieces of a batch of texts, and what becomes of unknown characters."""

from typing import NamedTuple

import numpy as np

from ..kernels.arrays import Ids, Ints, Packed
from ..kernels.intrinsics import index
from ..kernels.jit import kernel

UNKNOWN = -1


class Tokens(NamedTuple):
    ids: Ids
    lengths: Ids  # In bytes of the normalized text.
    offsets: Ints  # Per text: its first token.


def new_tokens(texts: Packed) -> Tokens:
    ids, lengths = np.empty((2, texts.offsets[-1]), np.int32)
    return Tokens(ids, lengths, np.zeros(len(texts.offsets), np.int64))


@kernel
def resolve_unknowns(
    texts: Packed, tokens: Tokens, unk_id: int, byte_ids: Ids, resolved: Tokens
) -> None:
    """An unknown character becomes its bytes, or without `byte_ids`, a run becomes one token."""
    at = done = 0
    for text in range(len(texts.offsets) - 1):
        after_unknown = False
        for token in range(tokens.offsets[text], tokens.offsets[text + 1]):
            id_, length = tokens.ids[index(token)], tokens.lengths[index(token)]
            if id_ == UNKNOWN and len(byte_ids):
                for place in range(at, at + length):
                    resolved.ids[done], resolved.lengths[done] = byte_ids[texts.data[place]], 1
                    done += 1
            elif id_ == UNKNOWN and after_unknown:
                resolved.lengths[done - 1] += length
            else:
                resolved.ids[index(done)] = unk_id if id_ == UNKNOWN else id_
                resolved.lengths[index(done)] = length
                done += 1
            at, after_unknown = at + length, id_ == UNKNOWN
        resolved.offsets[text + 1] = done
