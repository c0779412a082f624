"""Training BPE as SentencePiece does: merge the most frequent valid pair, again and again."""

from collections.abc import Callable, Iterator
from typing import NamedTuple

from .pairs import PairCounts, Text


class Merge(NamedTuple):
    left: str
    right: str
    uses: int  # In the corpus, when it was made.

    @property
    def piece(self) -> str:
        return self.left + self.right


def best_merges(text: Text, names: list[str], allowed: Callable[[str], bool]) -> Iterator[Merge]:
    """The merges in their order. `names` spells the symbols of `text`.

    When no pair is left in the corpus, those follow that were there at some time, with no uses.

    >>> import numpy as np
    >>> from ..kernels.arrays import code_points
    >>> symbols, lengths, reach = np.array([[0, 1, 0, 1], [1, 1, 1, 1], [1, 2, 3, 4]], np.int32)
    >>> text = Text(code_points("abab"), symbols, lengths, reach, np.full(4, 5))
    >>> [tuple(merge) for merge in best_merges(text, ["a", "b"], bool)]
    [('a', 'b', 10), ('ab', 'ab', 5), ('b', 'a', 0), ('ab', 'a', 0)]
    """
    counts, names, known = PairCounts(text), list(names), set(names)
    while pair := counts.take_best():
        merge = Merge(names[pair.left], names[pair.right], pair.uses)
        if merge.piece not in known and allowed(merge.piece):
            yield merge
            counts.merge(pair, len(names))
            names.append(merge.piece)
            known.add(merge.piece)
