"""Training BPE as `tokenizers` does. It differs from SentencePiece in three ways.

- Between pairs of equal count, the one with the lower ids is merged first.
- No pair is refused. If its piece is a token already, such as a special one, that keeps its id.
- Training ends when the corpus has no pair left.
"""

from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np

from .pairs import PairCounts
from .tables import BY_SYMBOLS, Doubts, Text

_MERGES_PER_BATCH = 1024


class StockBpe(NamedTuple):
    tokens: list[str]  # In the order of their ids.
    merges: list[tuple[str, str]]


class Goal(NamedTuple):
    """When training stops."""

    vocab_size: int  # It stops at this many tokens.
    least_uses: float = 1  # It also stops when the best pair has a lower count than this.


def stock_merges(
    text: Text,
    first_tokens: Sequence[str],
    goal: Goal,
    join: Callable[[str, str], str],
    report: Callable[[int], None] = lambda token_count: None,
) -> StockBpe:
    """Merge the pairs of `text`, whose symbols are ids among `first_tokens`.

    `join` makes a piece of its two parts. `report` is told now and then how many tokens there are.

    >>> from ..kernels.arrays import code_points
    >>> symbols, lengths, reach = np.array([[1, 2, 1, 2], [1, 1, 1, 1], [1, 2, 3, 4]], np.int32)
    >>> text = Text(code_points("abab"), symbols, lengths, reach, weights=np.full(4, 5))
    >>> stock_merges(text, ["ab", "a", "b"], Goal(vocab_size=9), join=str.__add__)
    StockBpe(tokens=['ab', 'a', 'b', 'abab'], merges=[('a', 'b'), ('ab', 'ab')])
    """
    pieces = list(first_tokens)  # Per symbol. With affixes, two symbols can have one piece.
    # These two dicts serve as ordered sets.
    tokens = dict.fromkeys(pieces)
    merges: dict[tuple[str, str], None] = {}

    absent = _tokens_absent_from(text, first_tokens)
    pair_counts = PairCounts(text, len(pieces), Doubts(pieces=list(absent)), BY_SYMBOLS)
    while len(tokens) < goal.vocab_size:
        batch = pair_counts.merge_best(min(goal.vocab_size - len(tokens), _MERGES_PER_BATCH))
        for left, right, uses, symbol in batch:
            if uses < goal.least_uses:
                return StockBpe(list(tokens), list(merges))
            piece = join(pieces[left], pieces[right])
            if symbol == len(pieces):
                pieces.append(piece)
            tokens[piece] = None
            merges[pieces[left], pieces[right]] = None
        report(len(tokens))

        doubted = pair_counts.doubted
        if doubted is not None:
            left, right = doubted
            piece = join(pieces[left], pieces[right])
            if piece in absent:  # Its low id decides later ties.
                pair_counts.merge_into(absent.pop(piece))
        elif not batch:
            break
    return StockBpe(list(tokens), list(merges))


def _tokens_absent_from(text: Text, tokens: Sequence[str]) -> dict[str, int]:
    """The id of each token that is no symbol of the text, and that a merge could make."""
    is_present = np.zeros(len(tokens), np.bool_)
    is_present[text.symbols] = True
    return {
        token: id_ for id_, token in enumerate(tokens) if len(token) > 1 and not is_present[id_]
    }
