"""From a BPE model to a merge list, and to the pieces that a regex must match instead."""

import heapq
from collections import Counter, defaultdict
from collections.abc import Hashable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import groupby, pairwise
from typing import TypeVar

import numpy as np

from ..bpe.proof import counter_examples
from ..bpe.spines import grow
from .merge_table import build_merge_table, score_ranks
from .model import Kind, Model

T = TypeVar("T", bound=Hashable)

Edge = tuple[int, int]  # The merge of the first piece must go before that of the second.

# The search for an order gives up after about a second, or a few checks of a large model.
_MOST_EFFORT, _EFFORT_PER_STEP, _EFFORT_PER_EXAMPLE = 600_000, 1000, 100


@dataclass(frozen=True)
class MergePlan:
    merges: list[tuple[str, str]]
    # Pieces that SentencePiece builds before anything else, which comes to longest match from the
    # left. They are not in `merges`.
    greedy: list[str]
    tokens: list[str]  # The normal pieces that can come out.
    tied: int  # How many merges share their score with another.
    obstacle: str | None  # Why the plan is not exact.
    counter_example: str | None = None  # A shortest normalized text on which it is not.


def _topological(items: Sequence[T], edges: Iterable[tuple[T, T]]) -> list[T]:
    """`items`, moved as little as the edges demand. A cycle is broken at its earliest item."""
    place = {item: number for number, item in enumerate(items)}
    later, waiting = defaultdict(list), [0] * len(items)
    for tail, head in edges:
        later[place[tail]].append(place[head])
        waiting[place[head]] += 1
    ready = [number for number in range(len(items)) if not waiting[number]]
    done: dict[int, T] = {}
    stuck = iter(range(len(items)))
    while len(done) < len(items):
        number = heapq.heappop(ready) if ready else next(stuck)
        if number not in done:
            done[number] = items[number]
            for second in later[number]:
                waiting[second] -= 1
                if not waiting[second]:
                    heapq.heappush(ready, second)
    return list(done.values())


class _Planner:
    def __init__(self, model: Model) -> None:
        self.model, self.ranks = model, score_ranks(model).tolist()
        self.rules, self.texts = build_merge_table(model)
        mergeable = model.of_kind(Kind.NORMAL, Kind.UNUSED)
        spines = grow(self.rules, list(mergeable))
        rows = zip(mergeable.values(), spines.whole.tolist(), spines.parts.tolist(), strict=True)
        # Each reachable piece's one merge.
        self.parts = {
            id_: (left, right) for id_, whole, (left, right) in rows if whole and left >= 0
        }
        self.normal = set(model.of_kind(Kind.NORMAL).values())

    def first_order(self, pieces: Iterable[int]) -> list[int]:
        """By score. Within one score, (a, b) goes before (b, b), and that before (b, c)."""
        order = []
        for _, group in groupby(sorted(pieces, key=self.ranks.__getitem__), self.ranks.__getitem__):
            if len(tied := list(group)) > 1:
                pairs = [self.parts[piece] for piece in tied]
                symbols = list(dict.fromkeys(symbol for pair in pairs for symbol in pair))
                symbols = _topological(symbols, (pair for pair in pairs if pair[0] != pair[1]))
                place = {symbol: number for number, symbol in enumerate(symbols)}
                tied.sort(key=lambda piece: [place[symbol] for symbol in self.parts[piece]])
            order += tied
        return order

    def passed_over(self, text: str, place: dict[int, int]) -> Iterator[Edge]:
        """Encode `text` by the list, and yield each (merge that lost, tied merge that won).

        Only by turning such a pair around can another order encode `text` differently. The pairs
        whose loser stood to the left come first, because SentencePiece would have taken those.
        """
        symbols, others = list(text), []
        while True:
            joined = (self.model.ids.get(left + right, -1) for left, right in pairwise(symbols))
            offers = [(at, piece) for at, piece in enumerate(joined) if piece in place]
            if not offers:
                break
            taken_at, taken = min(offers, key=lambda offer: place[offer[1]])
            for at, piece in offers:
                if piece != taken and self.ranks[piece] == self.ranks[taken]:
                    if at < taken_at:
                        yield piece, taken
                    else:
                        others.append((piece, taken))
            symbols[taken_at : taken_at + 2] = [self.texts[taken]]
        yield from others

    def plan(self, greedy: set[int]) -> MergePlan:
        listed = {piece: pair for piece, pair in self.parts.items() if piece not in greedy}
        lacking = [piece for piece, pair in listed.items() if not {piece, *pair} <= self.normal]
        order = self.first_order(listed.keys() - lacking)
        tokens = [
            self.texts[id_]
            for id_ in sorted(self.normal)
            if len(self.texts[id_]) == 1 or id_ in listed
        ]
        sharing = Counter(self.ranks[piece] for piece in self.parts)
        tied = sum(count for count in sharing.values() if count > 1)

        obstacle = example = None
        if lacking:
            example = min((self.texts[piece] for piece in lacking), key=len)
            obstacle = f"{example!r} is built by way of an unused piece or an unknown character"
        elif tied:  # Without ties, ranks and scores give one order.
            order, examples = self.repaired(order, tokens)
            if examples:
                example = examples[0]
                obstacle = f"no order that was found for its {tied:,} tied merges is exact"
        merges = [(self.texts[listed[piece][0]], self.texts[listed[piece][1]]) for piece in order]
        matched = [self.texts[piece] for piece in sorted(greedy)]
        return MergePlan(merges, matched, tokens + matched, tied, obstacle, example)

    def repaired(self, first: list[int], tokens: list[str]) -> tuple[list[int], list[str]]:
        """The order with the fewest counter-examples that a search finds, and those examples.

        Each step turns around the likeliest pair of every example. If that leads nowhere, it tries
        the pairs of the shortest example one by one.
        """
        stack, tried, effort = [frozenset[Edge]()], dict[tuple[int, ...], list[str]](), 0
        while stack and effort < _MOST_EFFORT:
            edges = stack.pop()
            order = tuple(sorted(_topological(first, edges), key=self.ranks.__getitem__))
            place = {piece: number for number, piece in enumerate(order)}
            effort += len(order) + _EFFORT_PER_STEP
            if any(place[earlier] > place[later] for earlier, later in edges):
                continue
            merges = np.array([(*self.parts[piece], piece) for piece in order], np.int64)
            tried[order] = examples = counter_examples(self.rules, tokens, merges.reshape(-1, 3))
            effort += _EFFORT_PER_EXAMPLE * len(examples)
            if not examples or effort > _MOST_EFFORT:
                break
            choices = [list(dict.fromkeys(self.passed_over(text, place))) for text in examples]
            stack += [edges | {edge} for edge in reversed(choices[0]) if edge[::-1] not in edges]
            stack += [edges | {some[0] for some in choices}] if choices[1:] and all(choices) else []
        best = min(tried, key=lambda order: len(tried[order]))
        return list(best), tried[best]

    def greedy_pieces(self) -> set[int]:
        """The pieces built by top-score merges alone, if no other merge takes them further."""
        top = min((self.ranks[piece] for piece in self.parts), default=0)
        greedy: set[int] = set()
        for piece in sorted(self.parts, key=lambda piece: len(self.texts[piece])):
            inner = [part for part in self.parts[piece] if part in self.parts]
            if self.ranks[piece] == top and greedy.issuperset(inner):
                greedy.add(piece)
            elif greedy.intersection(inner):
                return set()
        return greedy if greedy <= self.normal else set()


def plan_merges(model: Model) -> MergePlan:
    """The first exact plan: merges alone, or merges and a regex. Failing that, merges alone."""
    planner = _Planner(model)
    plain = planner.plan(set())
    if plain.obstacle and (greedy := planner.greedy_pieces()):
        with_regex = planner.plan(greedy)
        if not with_regex.obstacle:
            return with_regex
    return plain
