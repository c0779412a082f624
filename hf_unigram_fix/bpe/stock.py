"""Training BPE as `tokenizers` does. It differs from SentencePiece in three ways.

- Between pairs of equal count, the one with the lower ids is merged first.
- No pair is refused. If its piece is a token already, such as a special one, that keeps its id.
- Training ends when the corpus has no pair left.
"""

from collections.abc import Callable, Sequence
from typing import NamedTuple

from .pairs import PairCounts
from .tables import BY_SYMBOLS, Doubts
from .text import Text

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

    >>> from .text import text_of_one_word
    >>> text = text_of_one_word("abab", [1, 2, 1, 2], count=5)
    >>> stock_merges(text, ["ab", "a", "b"], Goal(vocab_size=9), join=str.__add__)
    StockBpe(tokens=['ab', 'a', 'b', 'abab'], merges=[('a', 'b'), ('ab', 'ab')])
    """
    pieces = list(first_tokens)  # Per symbol. With affixes, two symbols can have one piece.
    # These two dicts serve as ordered sets.
    tokens = dict.fromkeys(pieces)
    merges: dict[tuple[str, str], None] = {}

    # A merge may make one of these again.
    long_tokens = {token: id_ for id_, token in enumerate(first_tokens) if len(token) > 1}
    pair_counts = PairCounts(text, len(pieces), Doubts(pieces=list(long_tokens)), BY_SYMBOLS)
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
            if piece in long_tokens:  # Its low id decides later ties.
                pair_counts.merge_into(long_tokens[piece])
        elif not batch:
            break
    return StockBpe(list(tokens), list(merges))
