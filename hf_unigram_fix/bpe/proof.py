"""Deciding whether a merge list gives SentencePiece's result on *all* strings.

In either library, tokens are the encoding of their text exactly when each token, and each adjacent
pair, encodes to itself. So a list is exact if and only if it builds every reachable token, and
keeps apart every pair that SentencePiece keeps apart. docs/architecture.md derives `_fires`,
and traces this example:

>>> from ..kernels.lookup import build_map, build_trie
>>> a, b, c, ab, bc = range(5)
>>> characters = build_map(np.array([*b"abc"]), np.array([a, b, c]))
>>> tied = pair_map(*np.array([[a, b, ab, 0], [b, c, bc, 0]]).T)  # Both merges have rank 0.
>>> rules, tokens = MergeTable(build_trie({}), characters, tied), ["a", "b", "c", "ab", "bc"]
>>> counter_examples(rules, tokens, np.array([[b, c, bc], [a, b, ab]]))
['abc']
>>> counter_examples(rules, tokens, np.array([[a, b, ab], [b, c, bc]]))
[]
"""

from typing import NamedTuple

import numpy as np

from ..kernels.arrays import Ints, offsets_of
from ..kernels.jit import helper, kernel
from ..kernels.lookup import look_up
from ..kernels.workers import Workers, slices
from .merging import MergeTable, pair_map
from .spines import BIRTH, LEFT, RIGHT, SYMBOL, WORST, Spines, grow

# The columns of a `_Side`. "Their" ranks are SentencePiece's, and "list" ranks the merge list's.
_TOKEN, _LENGTH, _THEIR_BIRTH, _THEIR_WORST, _LIST_BIRTH, _LIST_WORST = range(6)


class _Side(NamedTuple):
    """The tokens that have each symbol on one of their spines, by falling _LIST_WORST."""

    offsets: Ints  # Per symbol: its first row.
    rows: Ints


@helper
def _fires(rank: int, left_birth: int, left_worst: int, right_birth: int, right_worst: int) -> bool:
    """Whether a merge across two tokens happens, unless another across them came first.

    Its two symbols must stand at the same time, and then it must beat what each token would do
    next. Among equal ranks the left token goes first, and the right one last.
    """
    return (
        (left_birth <= max(right_birth, right_worst))
        & (right_birth < max(left_birth, left_worst))
        & (rank < left_worst)
        & (rank <= right_worst)
    )


@helper
def _kept_apart(pairs: Ints, spines: Spines, left: int, right: int) -> bool:
    """Whether SentencePiece encodes the two tokens, side by side, as those two tokens."""
    rows = spines.rows
    for one in range(spines.offsets[left], spines.offsets[left + 1]):
        for other in range(spines.offsets[right], spines.offsets[right + 1]):
            if min(rows[RIGHT, one, SYMBOL], rows[LEFT, other, SYMBOL]) < 0:
                break
            offer = look_up(pairs, rows[RIGHT, one, SYMBOL] << 32 | rows[LEFT, other, SYMBOL])
            if offer >= 0 and _fires(
                offer >> 32,
                rows[RIGHT, one, BIRTH],
                rows[RIGHT, one, WORST],
                rows[LEFT, other, BIRTH],
                rows[LEFT, other, WORST],
            ):
                return False
    return True


@kernel
def _search(
    pairs: Ints,
    spines: Spines,
    lefts: _Side,
    rights: _Side,
    merges: Ints,
    found: Ints,
    first: int,
    last: int,
) -> None:
    """Per merge: the shortest pair of tokens that it joins and SentencePiece keeps apart."""
    a, b = lefts.rows, rights.rows
    for rank in range(first, last):
        left, right = merges[rank, 0], merges[rank, 1]
        their_rank, shortest = look_up(pairs, left << 32 | right) >> 32, 1 << 30
        for i in range(lefts.offsets[left], lefts.offsets[left + 1]):
            if a[i, _LIST_WORST] <= rank:
                break
            for j in range(rights.offsets[right], rights.offsets[right + 1]):
                if b[j, _LIST_WORST] < rank:
                    break
                ours = _fires(
                    rank, a[i, _LIST_BIRTH], a[i, _LIST_WORST], b[j, _LIST_BIRTH], b[j, _LIST_WORST]
                )
                theirs = _fires(
                    their_rank,
                    a[i, _THEIR_BIRTH],
                    a[i, _THEIR_WORST],
                    b[j, _THEIR_BIRTH],
                    b[j, _THEIR_WORST],
                )
                if (
                    ours & (not theirs) & (a[i, _LENGTH] + b[j, _LENGTH] < shortest)
                ) and _kept_apart(pairs, spines, a[i, _TOKEN], b[j, _TOKEN]):
                    shortest = a[i, _LENGTH] + b[j, _LENGTH]
                    found[rank, 0], found[rank, 1] = a[i, _TOKEN], b[j, _TOKEN]


def _side(theirs: Spines, ours: Spines, side: int, symbols: int) -> _Side:
    lengths = np.diff(ours.offsets)
    tokens = np.repeat(np.arange(len(lengths)), lengths)
    symbol = ours.rows[side, :, SYMBOL]
    order = np.lexsort((-ours.rows[side, :, WORST], symbol))
    order = order[symbol[order] >= 0]
    columns = (tokens, lengths[tokens], theirs.rows[side, :, BIRTH:], ours.rows[side, :, BIRTH:])
    offsets = offsets_of(np.bincount(symbol[order], minlength=symbols))
    return _Side(offsets, np.column_stack(columns)[order])


def counter_examples(rules: MergeTable, tokens: list[str], merges: Ints) -> list[str]:
    """Texts that the two encode differently, a shortest one first; none if the list is exact.

    `tokens` are the reachable pieces, and `merges` has a row of (left, right, merged) for each
    that is longer than a character, in the order of the list.
    """
    left, right, merged = merges.T
    listed = rules._replace(pairs=pair_map(left, right, merged, np.arange(len(merges))))
    theirs, ours = grow(rules, tokens), grow(listed, tokens)
    examples = {tokens[token] for token in np.flatnonzero(~ours.whole)}

    symbols = int(merges.max(initial=0)) + 1
    lefts, rights = _side(theirs, ours, RIGHT, symbols), _side(theirs, ours, LEFT, symbols)
    found = np.full((len(merges), 2), -1, np.int64)
    work = np.diff(lefts.offsets)[merges[:, 0]] * np.diff(rights.offsets)[merges[:, 1]] + 1
    with Workers() as workers:
        workers.map(
            lambda span: _search(rules.pairs, theirs, lefts, rights, merges, found, *span),
            slices(offsets_of(work), 1 << 24),
        )
    examples |= {tokens[one] + tokens[other] for one, other in found[found[:, 0] >= 0].tolist()}
    return sorted(examples, key=lambda text: (len(text), text))
