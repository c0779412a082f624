"""Deciding whether a merge list is *exact*: whether it gives SentencePiece's result on all strings.

In either library, tokens are the encoding of their text exactly when each token, and each adjacent
pair, encodes to itself. So a list is exact if and only if it builds every reachable token, and
keeps apart every pair that SentencePiece keeps apart. A merge that joins the edges of two adjacent
tokens *crosses* them.

Each merge has two ranks here: its *score* rank in SentencePiece, where merges can tie, and its
*list* rank. docs/architecture.md derives `_crosses`, and traces this example:

>>> from ..kernels.lookup import build_map
>>> from ..kernels.trie import build_trie
>>> tokens = ["a", "b", "c", "ab", "bc"]
>>> a, b, c, ab, bc = range(5)
>>> characters = build_map(np.array([*b"abc"]), np.array([a, b, c]))
>>> left, right, merged = np.array([[a, b, ab], [b, c, bc]]).T
>>> tied = pair_map(left, right, merged, ranks=np.array([0, 0]))
>>> table = MergeTable(build_trie({}), characters, tied)
>>> counter_examples(table, tokens, np.array([[b, c, bc], [a, b, ab]]))
['abc']
>>> counter_examples(table, tokens, np.array([[a, b, ab], [b, c, bc]]))
[]
"""

from typing import NamedTuple

import numpy as np

from ..kernels.arrays import Ints, offsets_of
from ..kernels.jit import helper, kernel
from ..kernels.lookup import look_up
from ..kernels.workers import Workers, slices
from .merging import MergeTable, pair_map
from .spines import BIRTH, LEFT, RIGHT, SYMBOL, WORST, Spines, grow_spines

# The columns of a `_SpineIndex`: a token, its length in characters, and the BIRTH and WORST of the
# symbol in that token, by either rank.
_TOKEN, _LENGTH, _SCORE_BIRTH, _SCORE_WORST, _LIST_BIRTH, _LIST_WORST = range(6)

_LONGER_THAN_ANY = 1 << 30
_TOKEN_PAIRS_PER_TASK = 1 << 24


class _SpineIndex(NamedTuple):
    """For each symbol, the tokens that have it on their spine of one side."""

    offsets: Ints  # Per symbol: its first row.
    rows: Ints  # The rows of one symbol are sorted by falling _LIST_WORST.


@helper
def _crosses(
    rank: int, left_birth: int, left_worst: int, right_birth: int, right_worst: int
) -> bool:
    """Whether a merge crosses two tokens, provided that no other merge has crossed them before.

    Its two symbols must stand at the edges at the same time, and then it must beat what each token
    would do next. Among equal ranks the left token goes first, and the right one last.
    """
    left_is_in_time = left_birth <= max(right_birth, right_worst)
    right_is_in_time = right_birth < max(left_birth, left_worst)
    beats_both_tokens = rank < left_worst and rank <= right_worst
    return left_is_in_time and right_is_in_time and beats_both_tokens


@helper
def _kept_apart(pairs: Ints, spines: Spines, left_token: int, right_token: int) -> bool:
    """Whether SentencePiece encodes the two tokens, side by side, as those two tokens."""
    rows = spines.rows
    for left_row in range(spines.offsets[left_token], spines.offsets[left_token + 1]):
        for right_row in range(spines.offsets[right_token], spines.offsets[right_token + 1]):
            # The left token's right spine faces the right token's left spine.
            left = rows[RIGHT, left_row, SYMBOL]
            right = rows[LEFT, right_row, SYMBOL]
            if left < 0 or right < 0:
                break
            offer = look_up(pairs, left << 32 | right)
            if offer >= 0 and _crosses(
                rank=offer >> 32,
                left_birth=rows[RIGHT, left_row, BIRTH],
                left_worst=rows[RIGHT, left_row, WORST],
                right_birth=rows[LEFT, right_row, BIRTH],
                right_worst=rows[LEFT, right_row, WORST],
            ):
                return False
    return True


@kernel
def _search(
    pairs: Ints,
    spines: Spines,
    left_tokens: _SpineIndex,
    right_tokens: _SpineIndex,
    merges: Ints,
    wrongly_joined: Ints,
    first: int,
    last: int,
) -> None:
    """Look for counter-examples to the merges of the list from `first` up to `last`.

    A merge's row of `wrongly_joined` gets the shortest pair of tokens that the merge crosses and
    SentencePiece keeps apart, if there is such a pair. `pairs` and `spines` are SentencePiece's.
    """
    lefts, rights = left_tokens.rows, right_tokens.rows
    for list_rank in range(first, last):
        left, right = merges[list_rank, LEFT], merges[list_rank, RIGHT]
        score_rank = look_up(pairs, left << 32 | right) >> 32
        shortest = _LONGER_THAN_ANY
        for left_row in range(left_tokens.offsets[left], left_tokens.offsets[left + 1]):
            if lefts[left_row, _LIST_WORST] <= list_rank:
                break  # From this row on, the token takes the symbol before the merge can.
            for right_row in range(right_tokens.offsets[right], right_tokens.offsets[right + 1]):
                if rights[right_row, _LIST_WORST] < list_rank:
                    break
                crosses_by_list = _crosses(
                    rank=list_rank,
                    left_birth=lefts[left_row, _LIST_BIRTH],
                    left_worst=lefts[left_row, _LIST_WORST],
                    right_birth=rights[right_row, _LIST_BIRTH],
                    right_worst=rights[right_row, _LIST_WORST],
                )
                crosses_by_score = _crosses(
                    rank=score_rank,
                    left_birth=lefts[left_row, _SCORE_BIRTH],
                    left_worst=lefts[left_row, _SCORE_WORST],
                    right_birth=rights[right_row, _SCORE_BIRTH],
                    right_worst=rights[right_row, _SCORE_WORST],
                )
                if crosses_by_score or not crosses_by_list:
                    continue

                # SentencePiece does not make this merge here, but another one may still cross.
                left_token, right_token = lefts[left_row, _TOKEN], rights[right_row, _TOKEN]
                length = lefts[left_row, _LENGTH] + rights[right_row, _LENGTH]
                if length < shortest and _kept_apart(pairs, spines, left_token, right_token):
                    shortest = length
                    wrongly_joined[list_rank, LEFT] = left_token
                    wrongly_joined[list_rank, RIGHT] = right_token


def _index_spines(by_score: Spines, by_list: Spines, side: int, symbol_count: int) -> _SpineIndex:
    """Group the rows of one side's spines by their symbol."""
    lengths = np.diff(by_list.offsets)
    tokens = np.repeat(np.arange(len(lengths)), lengths)  # Per row.
    score_rows = by_score.rows[side]
    list_rows = by_list.rows[side]

    symbols = list_rows[:, SYMBOL]
    order = np.lexsort((-list_rows[:, WORST], symbols))
    order = order[symbols[order] >= 0]
    offsets = offsets_of(np.bincount(symbols[order], minlength=symbol_count))

    columns = (
        tokens,
        lengths[tokens],
        score_rows[:, BIRTH],
        score_rows[:, WORST],
        list_rows[:, BIRTH],
        list_rows[:, WORST],
    )
    return _SpineIndex(offsets, np.column_stack(columns)[order])


def _find_wrongly_joined(pairs: Ints, by_score: Spines, by_list: Spines, merges: Ints) -> Ints:
    """Rows of two tokens that the list crosses and SentencePiece keeps apart, one per bad merge."""
    symbol_count = int(merges.max(initial=0)) + 1
    left_tokens = _index_spines(by_score, by_list, RIGHT, symbol_count)
    right_tokens = _index_spines(by_score, by_list, LEFT, symbol_count)
    wrongly_joined = np.full((len(merges), 2), -1, np.int64)

    def search(span: tuple[int, int]) -> None:
        first, last = span
        _search(pairs, by_score, left_tokens, right_tokens, merges, wrongly_joined, first, last)

    # A merge costs at most one step for each pair of tokens with its symbols at their edges.
    left_counts = np.diff(left_tokens.offsets)[merges[:, LEFT]]
    right_counts = np.diff(right_tokens.offsets)[merges[:, RIGHT]]
    costs = left_counts * right_counts + 1
    with Workers() as workers:
        workers.map(search, slices(offsets_of(costs), _TOKEN_PAIRS_PER_TASK))
    return wrongly_joined[wrongly_joined[:, LEFT] >= 0]


def counter_examples(table: MergeTable, tokens: list[str], merges: Ints) -> list[str]:
    """Texts that the merge list encodes differently from SentencePiece, a shortest one first.

    There are none if the list is exact. `table` has SentencePiece's ranks, and `tokens` are the
    reachable pieces. `merges` has a row of (left, right, merged) for each of those pieces that is
    longer than a character, in the order of the list.
    """
    left, right, merged = merges.T
    list_pairs = pair_map(left, right, merged, ranks=np.arange(len(merges)))
    by_score = grow_spines(table, tokens)
    by_list = grow_spines(table._replace(pairs=list_pairs), tokens)

    not_built = np.flatnonzero(~by_list.whole)
    examples = {tokens[token] for token in not_built}
    wrongly_joined = _find_wrongly_joined(table.pairs, by_score, by_list, merges)
    for left_token, right_token in wrongly_joined.tolist():
        examples.add(tokens[left_token] + tokens[right_token])
    return sorted(examples, key=lambda text: (len(text), text))
