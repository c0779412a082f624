"""Which pairs a SentencePiece BPE model merges, and in which order, as tables for `bpe/`."""

import numpy as np

from ..bpe.merging import MergeTable, character_map, pair_map
from ..kernels.arrays import Ints
from ..kernels.lookup import build_trie
from .model import Kind, Model


def score_ranks(model: Model) -> Ints:
    """0 for the best score. SentencePiece compares the bits, so -0.0 is below 0.0."""
    bits = np.array(model.scores, np.float32).view(np.int32).astype(np.int64)
    return np.unique(np.where(bits < 0, (bits & 0x7FFFFFFF) + 1, -bits), return_inverse=True)[1]


def build_merge_table(model: Model) -> tuple[MergeTable, list[str]]:
    """The rules of SentencePiece, and the text of each symbol."""
    mergeable = model.of_kind(Kind.NORMAL, Kind.UNUSED)
    texts = [*model.pieces, *sorted(set("".join(mergeable)) - model.ids.keys())]
    user_defined = model.of_kind(Kind.USER_DEFINED)
    singles = {
        text: i for i, text in enumerate(texts) if len(text) == 1 and text not in user_defined
    }
    parts = mergeable | singles
    triples = [
        (left, right, merged)
        for piece, merged in mergeable.items()
        for cut in range(1, len(piece))
        if (left := parts.get(piece[:cut])) is not None
        and (right := parts.get(piece[cut:])) is not None
    ]
    lefts, rights, results = np.array(triples, np.int64).reshape(-1, 3).T
    pairs = pair_map(lefts, rights, results, score_ranks(model)[results])
    return MergeTable(build_trie(user_defined), character_map(singles), pairs), texts
