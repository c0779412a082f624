"""Training BPE as SentencePiece does: merge the most frequent valid pair, again and again."""

from collections.abc import Callable, Iterator
from typing import NamedTuple

from .pairs import PairCounts
from .tables import Doubts, Text

_BATCH = 1024


class Merge(NamedTuple):
    left: str
    right: str
    uses: int  # In the corpus, when it was made.
    piece: str


def best_merges(
    text: Text, names: list[str], count: int, doubts: Doubts, allowed: Callable[[str], bool]
) -> Iterator[list[Merge]]:
    """Up to `count` merges in their order, in batches. `names` spells the symbols of `text`.

    `allowed` must accept the pieces that `doubts` does not cover. When no pair is left in the
    corpus, those follow that were there at some time, with no uses.

    >>> import numpy as np
    >>> from ..kernels.arrays import code_points
    >>> symbols, lengths, reach = np.array([[0, 1, 0, 1], [1, 1, 1, 1], [1, 2, 3, 4]], np.int32)
    >>> text = Text(code_points("abab"), symbols, lengths, reach, np.full(4, 5))
    >>> [merge[:3] for some in best_merges(text, ["a", "b"], 9, Doubts(), bool) for merge in some]
    [('a', 'b', 10), ('ab', 'ab', 5), ('b', 'a', 0), ('ab', 'a', 0)]
    """
    counts = PairCounts(text, len(names), doubts._replace(pieces=[*names, *doubts.pieces]))
    names, known = list(names), set(names)
    while count > 0:
        merges = []
        for left, right, uses in counts.merge_best(min(count, _BATCH)):
            names.append(piece := names[left] + names[right])
            known.add(piece)
            merges.append(Merge(names[left], names[right], uses, piece))
        yield merges
        count -= len(merges)
        if pair := counts.doubted:
            if (piece := names[pair[0]] + names[pair[1]]) in known or not allowed(piece):
                counts.refuse()
        elif not merges:
            return
