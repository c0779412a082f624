"""In which order to list a BPE model's merges, so that `tokenizers` encodes as SentencePiece does.

Each reachable piece has one merge (see `bpe/spines.py`), so an *order* is a sequence of piece ids.
The scores settle most of it. Merges whose pieces have equal scores are *tied*: SentencePiece takes
the leftmost in the text, but a merge list must rank them once for all texts. `search_order` looks
for a ranking against which `bpe/proof.py` finds no counter-example.
"""

import heapq
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from itertools import groupby, pairwise
from typing import NamedTuple

import numpy as np

from ..bpe.merging import MergeTable
from ..bpe.proof import counter_examples
from ..bpe.spines import grow_spines
from .merge_table import build_merge_table, score_ranks
from .model import Model, PieceType

Edge = tuple[int, int]  # The first of the two must go before the second.

# The search for an order gives up after about a second, or a few checks of a large model. One unit
# of effort is the work for one merge in one step.
_MOST_EFFORT = 600_000
_EFFORT_PER_STEP = 1000
_EFFORT_PER_EXAMPLE = 100


class ModelMerges(NamedTuple):
    """The merges of a model, before they are put in an order."""

    table: MergeTable  # How SentencePiece merges.
    texts: list[str]  # Per symbol: its text.
    ids: dict[str, int]  # Per piece: its id.
    ranks: list[int]  # Per id: the rank of its score.
    parts: dict[int, tuple[int, int]]  # Per id of a reachable piece: the two symbols of its merge.


def find_merges(model: Model) -> ModelMerges:
    """Find the one merge of each reachable piece, by encoding the piece alone."""
    table, texts = build_merge_table(model)
    mergeable = model.pieces_of_type(PieceType.NORMAL, PieceType.UNUSED)
    spines = grow_spines(table, list(mergeable))
    rows = zip(mergeable.values(), spines.whole.tolist(), spines.parts.tolist(), strict=True)
    parts = {}
    for id_, is_reachable, (left, right) in rows:
        if is_reachable and left >= 0:  # A single character has no merge.
            parts[id_] = (left, right)
    ranks = score_ranks(model).tolist()
    return ModelMerges(table=table, texts=texts, ids=model.ids, ranks=ranks, parts=parts)


def first_order(merges: ModelMerges, pieces: Iterable[int]) -> list[int]:
    """`pieces` by score, with a first guess at the order of tied ones."""
    rank_of = merges.ranks.__getitem__
    order = []
    for _, group in groupby(sorted(pieces, key=rank_of), key=rank_of):
        same_score = list(group)
        if len(same_score) > 1:
            same_score = _sort_tied(merges, same_score)
        order += same_score
    return order


def _sort_tied(merges: ModelMerges, tied: list[int]) -> list[int]:
    """Put the merge (a, b) before (b, b), and that before (b, c).

    Where such merges compete for a `b`, this lets the left one win, as it does in SentencePiece.
    """
    pairs = [merges.parts[piece] for piece in tied]
    symbols = list(dict.fromkeys(symbol for pair in pairs for symbol in pair))
    edges = [(left, right) for left, right in pairs if left != right]
    places = _number_items(_sort_topologically(symbols, edges))

    def places_of_parts(piece: int) -> tuple[int, int]:
        left, right = merges.parts[piece]
        return places[left], places[right]

    return sorted(tied, key=places_of_parts)


def search_order(
    merges: ModelMerges, initial_order: list[int], tokens: list[str]
) -> tuple[list[int], list[str]]:
    """The order with the fewest counter-examples that a search finds, and those examples.

    The search is depth-first. Each of its states is a set of edges, which `initial_order` is
    changed to obey. `tokens` are the pieces that can come out.
    """
    stack: list[frozenset[Edge]] = [frozenset()]
    examples_by_order: dict[tuple[int, ...], list[str]] = {}
    effort = 0
    while stack and effort < _MOST_EFFORT:
        edges = stack.pop()
        order = _sort_topologically(initial_order, edges)
        order.sort(key=merges.ranks.__getitem__)  # The sort is stable, so only ties have moved.
        places = _number_items(order)
        effort += len(order) + _EFFORT_PER_STEP
        if any(places[earlier] > places[later] for earlier, later in edges):
            continue  # The edges form a cycle.

        rows = np.array([(*merges.parts[piece], piece) for piece in order], np.int64)
        examples = counter_examples(merges.table, tokens, rows.reshape(-1, 3))
        examples_by_order[tuple(order)] = examples
        effort += _EFFORT_PER_EXAMPLE * len(examples)
        if not examples or effort > _MOST_EFFORT:
            break
        repairs_by_example = [_find_repairs(merges, places, text) for text in examples]
        stack += reversed(_next_states(edges, repairs_by_example))

    best = min(examples_by_order, key=lambda order: len(examples_by_order[order]))
    return list(best), examples_by_order[best]


def _next_states(
    edges: frozenset[Edge], repairs_by_example: list[list[Edge]]
) -> list[frozenset[Edge]]:
    """The sets of edges to try after `edges`, the most promising first.

    The first adds the likeliest repair of every example at once. In case that leads nowhere, the
    others add the repairs of the shortest example, which is the first example, one by one.
    """
    states = []
    if len(repairs_by_example) > 1 and all(repairs_by_example):
        likeliest_repairs = {repairs[0] for repairs in repairs_by_example}
        states.append(edges | likeliest_repairs)
    for earlier, later in repairs_by_example[0]:
        if (later, earlier) not in edges:
            states.append(edges | {(earlier, later)})
    return states


def _find_repairs(merges: ModelMerges, places: Mapping[int, int], text: str) -> list[Edge]:
    """The edges that could change how an order encodes `text`, the likeliest first.

    `places` has the place of each piece in that order. Each edge is a merge that lost, and a tied
    merge that won over it. Only by turning such a pair around can another order encode `text`
    differently. A loser that stood to the left is likelier, because SentencePiece would take it.
    """
    lost_on_the_left: list[Edge] = []
    lost_on_the_right: list[Edge] = []
    symbols = list(text)
    while True:
        candidates = {}  # The pieces that a merge could make, by their position among the symbols.
        for at, (left, right) in enumerate(pairwise(symbols)):
            piece = merges.ids.get(left + right, -1)
            if piece in places:
                candidates[at] = piece
        if not candidates:
            return list(dict.fromkeys(lost_on_the_left + lost_on_the_right))

        winner_at, winner = min(candidates.items(), key=lambda candidate: places[candidate[1]])
        for at, piece in candidates.items():
            if piece == winner or merges.ranks[piece] != merges.ranks[winner]:
                continue
            if at < winner_at:
                lost_on_the_left.append((piece, winner))
            else:
                lost_on_the_right.append((piece, winner))
        symbols[winner_at : winner_at + 2] = [merges.texts[winner]]


def _sort_topologically(items: Sequence[int], edges: Iterable[Edge]) -> list[int]:
    """`items`, moved as little as the edges demand, by Kahn's algorithm.

    When cycles leave no item ready, the earliest one that remains goes next.

    >>> _sort_topologically([1, 2, 3], [(3, 2)])
    [1, 3, 2]
    """
    places = _number_items(items)
    successors = defaultdict(list)
    waits_for = [0] * len(items)  # Per place: how many of its predecessors are still to come.
    for earlier, later in edges:
        successors[places[earlier]].append(places[later])
        waits_for[places[later]] += 1

    ready = [place for place in range(len(items)) if waits_for[place] == 0]  # Sorted, so a heap.
    cycle_breakers = iter(range(len(items)))
    is_done = [False] * len(items)
    result: list[int] = []
    while len(result) < len(items):
        place = heapq.heappop(ready) if ready else next(cycle_breakers)
        if is_done[place]:
            continue
        is_done[place] = True
        result.append(items[place])
        for successor in successors[place]:
            waits_for[successor] -= 1
            if waits_for[successor] == 0:
                heapq.heappush(ready, successor)
    return result


def _number_items(items: Iterable[int]) -> dict[int, int]:
    """The place of each item."""
    return {item: place for place, item in enumerate(items)}
