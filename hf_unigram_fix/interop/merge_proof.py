"""Deciding whether a merge list does what a runtime does with the same pieces, on all strings.

tiktoken, and llama.cpp with a vocabulary of type `llama`, have no merge list. They merge the two
neighbours whose joined piece ranks best, and the leftmost among equals. That is SentencePiece's
rule, so `bpe/proof.py` applies.
"""

from collections.abc import Iterable, Mapping, Sequence

import numpy as np

from ..bpe.merging import MergeTable
from ..bpe.proof import counter_examples
from ..bpe.resizing import table_of_merge_list
from ..bpe.spines import grow_spines
from ..hf.models import merges_within, numbered
from ..spm.merge_table import build_merge_table
from ..spm.model import BPE, Model, PieceType

Merges = Sequence[Sequence[str]]


def scored_model(scores: Mapping[str, float]) -> Model:
    """A model in which each of these pieces may be merged, the highest score first."""
    return Model(BPE, list(scores), list(scores.values()), [PieceType.NORMAL] * len(scores))


def differences_from_scores(merges: Merges, scores: Mapping[str, float]) -> list[str]:
    """Strings that `merges` merge otherwise than `scores` do, if any, a shortest one first.

    >>> scores = {"a": 0.0, "b": 0.0, "c": 0.0, "ab": -1.0, "bc": -2.0}
    >>> differences_from_scores([("a", "b"), ("b", "c")], scores)
    []
    >>> differences_from_scores([("b", "c"), ("a", "b")], scores)
    ['abc']
    """
    table, _ = build_merge_table(scored_model(scores))
    return _differences(merges, table, _numbered(scores))


def differences_from_merges(merges: Merges, other: Merges, pieces: Iterable[str]) -> list[str]:
    """Strings that two merge lists merge differently, if any, a shortest one first."""
    ids = _numbered(pieces)
    return _differences(merges, _table(ids, other), ids)


def unbuilt_pieces(merges: Merges, pieces: Iterable[str]) -> list[str]:
    """The pieces that `merges` do not make of their own text."""
    ids = _numbered(pieces)
    built = _last_merges(_table(ids, merges), ids)
    return [piece for piece in ids if piece not in built]


def _numbered(pieces: Iterable[str]) -> dict[str, int]:
    return numbered(dict.fromkeys(pieces))


def _table(ids: Mapping[str, int], merges: Merges) -> MergeTable:
    return table_of_merge_list(ids, merges_within(ids, map(list, merges)))


def _differences(merges: Merges, reference: MergeTable, ids: Mapping[str, int]) -> list[str]:
    """The proof compares pairs of tokens, and needs both sides to build each token alike."""
    last_merges = _last_merges(_table(ids, merges), ids)
    their_last_merges = _last_merges(reference, ids)
    built_otherwise = [
        piece for piece in ids if last_merges.get(piece) != their_last_merges.get(piece)
    ]
    if built_otherwise:
        return sorted(built_otherwise, key=lambda piece: (len(piece), piece))

    # A list may have every way to cut a piece in two. Only its last merge is ever taken.
    rank_of_row = {}
    for rank, (left, right) in enumerate(merges_within(ids, map(list, merges))):
        if last_merges.get(left + right) == [ids[left], ids[right]]:
            rank_of_row[ids[left], ids[right], ids[left + right]] = rank
    rows = np.array(sorted(rank_of_row, key=rank_of_row.__getitem__), np.int64).reshape(-1, 3)
    return counter_examples(reference, list(last_merges), rows)


def _last_merges(table: MergeTable, ids: Mapping[str, int]) -> dict[str, list[int]]:
    """For each piece that is made of its own text, the ids of the two parts of its last merge."""
    spines = grow_spines(table, list(ids))
    parts = spines.parts.tolist()
    return {piece: parts[id_] for piece, id_ in ids.items() if spines.whole[id_]}
