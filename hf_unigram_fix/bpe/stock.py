"""Training BPE as `tokenizers` does. It differs from SentencePiece in three ways.

- Between pairs of equal count, the one with the lower ids is merged first.
- No pair is refused. If its piece is a token already, such as a special one, that keeps its id.
- Training ends when the corpus has no pair left.
"""

from collections.abc import Callable, Sequence
from typing import NamedTuple, Protocol

from .pairs import PairCounts
from .tables import BY_SYMBOLS, PiecesToCheck
from .text import Text
from .training import MERGES_PER_BATCH


class StockBpe(NamedTuple):
    tokens: list[str]  # In the order of their ids.
    merges: list[tuple[str, str]]


class Goal(NamedTuple):
    """When training stops."""

    vocab_size: int  # It stops at this many tokens.
    least_uses: float = 1  # It also stops when the best pair has a lower count than this.


class Affixing(Protocol):
    """How the text of a piece differs from its letters, as "##ing" does."""

    def join(self, left: str, right: str) -> str: ...

    def removed_from(self, piece: str) -> str: ...


def stock_merges(
    text: Text,
    first_tokens: Sequence[str],
    goal: Goal,
    affixes: Affixing,
    report: Callable[[int], None] = lambda token_count: None,
) -> StockBpe:
    """Merge the pairs of `text`, whose symbols are ids among `first_tokens`.

    `report` is told now and then how many tokens there are.

    >>> from .text import text_of_one_word
    >>> text = text_of_one_word("abab", [1, 2, 1, 2], count=5)
    >>> from ..hf.affixes import Affixes
    >>> stock_merges(text, ["ab", "a", "b"], Goal(vocab_size=9), Affixes())
    StockBpe(tokens=['ab', 'a', 'b', 'abab'], merges=[('a', 'b'), ('ab', 'ab')])
    """
    pieces = list(first_tokens)  # Per symbol. With affixes, two symbols can have one piece.
    # These two dicts serve as ordered sets.
    tokens = dict.fromkeys(pieces)
    merges: dict[tuple[str, str], None] = {}

    # A merge may make one of these again.
    long_tokens = {token: id_ for id_, token in enumerate(first_tokens) if len(token) > 1}
    to_check = PiecesToCheck(pieces=[affixes.removed_from(token) for token in long_tokens])
    pair_counts = PairCounts(text, len(pieces), to_check, BY_SYMBOLS)
    while len(tokens) < goal.vocab_size:
        batch = pair_counts.merge_best(min(goal.vocab_size - len(tokens), MERGES_PER_BATCH))
        for left, right, uses, symbol, _ in batch.tolist():
            if uses < goal.least_uses:
                return StockBpe(list(tokens), list(merges))
            piece = affixes.join(pieces[left], pieces[right])
            if symbol == len(pieces):
                pieces.append(piece)
            tokens[piece] = None
            merges[pieces[left], pieces[right]] = None
        report(len(tokens))

        pair = pair_counts.pair_to_check
        if pair is not None:
            left, right = pair
            piece = affixes.join(pieces[left], pieces[right])
            if piece in long_tokens:  # Its low id decides later ties.
                pair_counts.merge_into(long_tokens[piece])
        elif len(batch) == 0:
            break
    return StockBpe(list(tokens), list(merges))
