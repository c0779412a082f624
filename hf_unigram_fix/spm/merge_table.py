"""Which pairs a SentencePiece BPE model merges, and in which order, as tables for `bpe/`.

Such a model lists no merges. Any two adjacent symbols merge if their joined text is a piece, and
the piece with the best score goes first.
"""

from collections.abc import Mapping

import numpy as np

from ..bpe.merging import MergeTable, character_map, pair_map
from ..kernels.arrays import Ints
from ..kernels.trie import build_trie
from .model import Model, PieceType

_ALL_BUT_THE_SIGN = 0x7FFFFFFF  # Of the bits of a float32.


def score_ranks(model: Model) -> Ints:
    """Per piece: the rank of its score, from 0 for the best. Equal scores have one rank.

    SentencePiece compares the bits of the scores, so -0.0 is below 0.0.

    >>> from .model import BPE
    >>> model = Model(BPE, list("abcd"), [-1.0, -0.0, 0.0, -1.0], [PieceType.NORMAL] * 4)
    >>> score_ranks(model).tolist()
    [2, 1, 0, 2]
    """
    bits = np.array(model.scores, np.float32).view(np.int32).astype(np.int64)
    magnitudes = bits & _ALL_BUT_THE_SIGN  # These sort as the absolute values of the scores do.
    sort_keys = np.where(bits < 0, magnitudes + 1, -magnitudes)
    _, ranks = np.unique(sort_keys, return_inverse=True)
    return ranks


def build_merge_table(model: Model) -> tuple[MergeTable, list[str]]:
    """The merge table with which SentencePiece encodes, and the text of each symbol.

    The symbols are the pieces, followed by the characters that occur only inside pieces.
    """
    mergeable = model.pieces_of_type(PieceType.NORMAL, PieceType.UNUSED)
    user_defined = model.pieces_of_type(PieceType.USER_DEFINED)
    inner_characters = set("".join(mergeable)) - model.ids.keys()
    symbol_texts = [*model.pieces, *sorted(inner_characters)]
    characters = {
        text: symbol
        for symbol, text in enumerate(symbol_texts)
        if len(text) == 1 and text not in user_defined  # A user-defined piece never merges.
    }

    lefts, rights, merged = list_merges(mergeable, parts=mergeable | characters).T
    pairs = pair_map(lefts, rights, merged, score_ranks(model)[merged])
    return MergeTable(build_trie(user_defined), character_map(characters), pairs), symbol_texts


def list_merges(pieces: Mapping[str, int], parts: Mapping[str, int]) -> Ints:
    """A row of (left, right, merged) for each way to cut one of `pieces` into two `parts`."""
    rows = []
    for piece, merged in pieces.items():
        for cut in range(1, len(piece)):
            left = parts.get(piece[:cut])
            if left is None:
                continue
            right = parts.get(piece[cut:])
            if right is not None:
                rows.append((left, right, merged))
    return np.array(rows, np.int64).reshape(-1, 3)
