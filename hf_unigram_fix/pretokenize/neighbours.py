"""Finds the strings in which two neighbours could be normalized together.

Most combining marks are normalized on their own, unless they stand after one of a few characters.
So each character gets two sets of *ties*, as bits: those that it has to its left, and those that it
has to its right. Two neighbours may affect each other only if they have a tie in common.
`context.py` says what the ties are.
"""

from collections.abc import Callable, Iterable
from typing import NamedTuple

import numpy as np

from ..kernels.arrays import CODE_POINT_COUNT, Flags, Ints, Packed
from ..kernels.intrinsics import index
from ..kernels.jit import kernel
from ..kernels.strings import code_point_at
from ..read.joining import START_BYTE


class Ties(NamedTuple):
    left: int = 0
    right: int = 0


_LEFT, _RIGHT = range(2)  # The columns of the table.


@kernel
def _find_tied(strings: Packed, ties: Ints, is_tied: Flags) -> None:
    for string in range(len(is_tied)):
        at, stop = strings.offsets[index(string)], strings.offsets[index(string + 1)]
        if strings.data[index(at)] == START_BYTE:
            at += 1
        open_ties = 0
        common_ties = 0
        while at < stop:
            point, length = code_point_at(strings.data, at)
            common_ties |= open_ties & ties[index(point), _LEFT]
            open_ties = ties[index(point), _RIGHT]
            at += length
        is_tied[index(string)] = common_ties != 0


class TieFinder:
    """The ties of the characters that it has learned.

    >>> from ..kernels.arrays import pack_strings
    >>> finder = TieFinder(lambda letter: Ties(left=letter == "u", right=letter == "q"))
    >>> finder.learn("aqu")
    >>> finder.are_tied(pack_strings(["aqua", "uq"])).tolist()
    [True, False]
    """

    def __init__(self, ties_of: Callable[[str], Ties]) -> None:
        self._ties_of = ties_of
        self._table = np.zeros((CODE_POINT_COUNT, 2), np.int64)
        self._has_left_ties = False

    def learn(self, characters: Iterable[str]) -> None:
        for character in characters:
            ties = self._ties_of(character)
            if any(ties):
                self._table[ord(character)] = ties
            if ties.left:
                self._has_left_ties = True

    def are_tied(self, strings: Packed) -> Flags:
        """Per string: whether two neighbours in it have a tie in common."""
        is_tied = np.zeros(strings.size, np.bool_)
        if self._has_left_ties:
            _find_tied(strings, self._table, is_tied)
        return is_tied
