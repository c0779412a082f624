"""The corpus as BPE is trained on it: the distinct words, end to end.

Each letter has a *place*, and each place a *cell*. A symbol keeps the place of its first letter.
Training works on these very cells, so that no copy of the corpus is made.
"""

from typing import NamedTuple

import numpy as np

from ..kernels.arrays import Ids, Ints, code_points
from ..kernels.intrinsics import index
from ..kernels.jit import kernel

BLOCKED = -1  # A symbol of one letter that merges with nothing.
INSIDE = -2  # What stands at the other places of a symbol, before training begins.

# The columns of `cells`. A merge reads all of them, so they share a cache line.
SYMBOL = 0  # The symbol that begins here. In training, it stands in its last cell too.
PAIR = 1  # In training: the pair that begins here.
LENGTH_LIMIT = 2  # The longest piece that may end here. It also keeps pieces inside their words.
WEIGHT = 3  # Where the count of the word stands in `weights`.
_COLUMNS = 4


class Text(NamedTuple):
    """A blocked cell stands before the words and another after them.

    So letter `i` has place `i + 1`. The properties are views without those two.
    """

    points: Ids  # Per place: the code point of its letter.
    cells: Ids  # Per place: a row with the columns above.
    weights: Ints  # The distinct counts of the words.

    @property
    def letters(self) -> Ids:
        return self.points[1:-1]

    @property
    def symbols(self) -> Ids:
        return self.cells[1:-1, SYMBOL]

    @property
    def length_limits(self) -> Ids:
        return self.cells[1:-1, LENGTH_LIMIT]

    @property
    def weight_numbers(self) -> Ids:
        return self.cells[1:-1, WEIGHT]


def blank_text(letter_count: int, weights: Ints) -> Text:
    """Room for so many letters. The caller fills in each of the four properties."""
    points = np.zeros(letter_count + 2, np.int32)
    cells = np.zeros((letter_count + 2, _COLUMNS), np.int32)
    cells[[0, -1], SYMBOL] = BLOCKED
    return Text(points, cells, weights)


def text_of_one_word(word: str, symbols: list[int], count: int) -> Text:
    """A small text for examples, in which any neighbours may merge."""
    text = blank_text(len(word), np.array([count]))
    text.letters[:] = code_points(word)
    text.symbols[:] = symbols
    text.length_limits[:] = np.arange(1, len(word) + 1)
    return text


@kernel
def _add_weights(text: Text, totals: Ints) -> None:
    for place in range(1, len(text.points) - 1):
        weight = text.weights[index(text.cells[index(place), WEIGHT])]
        totals[index(text.points[index(place)])] += weight


def letter_counts(text: Text) -> dict[str, int]:
    """The total weight of each letter, in the order of the code points.

    >>> letter_counts(text_of_one_word("bab", [1, 0, 1], count=5))
    {'a': 5, 'b': 10}
    """
    totals = np.zeros(text.points.max() + 1, np.int64)
    _add_weights(text, totals)
    return {chr(point): int(totals[point]) for point in np.flatnonzero(totals)}


@kernel
def _look_up_symbols(text: Text, symbol_of_point: Ids) -> None:
    for place in range(1, len(text.points) - 1):
        text.cells[index(place), SYMBOL] = symbol_of_point[index(text.points[index(place)])]


def number_letters(text: Text, ids: dict[str, int]) -> None:
    """Make each letter the symbol that `ids` has for it, or else BLOCKED."""
    points = code_points("".join(ids))
    highest = max(text.points.max(), points.max(initial=0))
    symbol_of_point = np.full(highest + 1, BLOCKED, np.int32)
    symbol_of_point[points] = list(ids.values())
    _look_up_symbols(text, symbol_of_point)
