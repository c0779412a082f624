"""From a BPE model to a merge list, and to the pieces that a regex must match instead.

A plan is *exact* if `tokenizers` encodes every text with it as SentencePiece does. For some models
no order of the tied merges is exact. Then a regex may take over the *greedy* pieces: those that
SentencePiece builds before anything else, which comes to longest match from the left.
"""

from collections import Counter
from dataclasses import dataclass

from .merge_order import ModelMerges, find_merges, first_order, search_order
from .model import Model, PieceType


@dataclass(frozen=True)
class MergePlan:
    """How to write a BPE model for `tokenizers`, and whether that is exact."""

    merges: list[tuple[str, str]]
    greedy: list[str]  # The pieces that a regex matches. They are not built by `merges`.
    tokens: list[str]  # The normal pieces that can come out.
    tied: int  # How many merges have the same score as another.
    obstacle: str | None  # Why the plan is not exact, or None if it is.
    counter_example: str | None = None  # A shortest normalized text on which it is not.


def plan_merges(model: Model) -> MergePlan:
    """The first exact plan: merges alone, or merges and a regex. Failing that, merges alone."""
    merges = find_merges(model)
    normal_ids = set(model.pieces_of_type(PieceType.NORMAL).values())
    merges_alone = _make_plan(merges, normal_ids, greedy_ids=set())
    if not merges_alone.obstacle:
        return merges_alone

    greedy_ids = _find_greedy_pieces(merges)
    if greedy_ids and greedy_ids <= normal_ids:
        with_regex = _make_plan(merges, normal_ids, greedy_ids)
        if not with_regex.obstacle:
            return with_regex
    return merges_alone


def _make_plan(merges: ModelMerges, normal_ids: set[int], greedy_ids: set[int]) -> MergePlan:
    """The best plan that leaves `greedy_ids` to a regex, and builds the other pieces by merges."""
    texts = merges.texts
    to_build = {id_: parts for id_, parts in merges.parts.items() if id_ not in greedy_ids}
    # A merge list can only join normal pieces into a normal piece.
    unlistable = [id_ for id_, parts in to_build.items() if not {id_, *parts} <= normal_ids]
    # Tied merges start out in the order of this set, so the written list depends on that order.
    order = first_order(merges, to_build.keys() - unlistable)
    tokens = [texts[id_] for id_ in sorted(normal_ids) if len(texts[id_]) == 1 or id_ in to_build]
    tied = _count_tied(merges)

    obstacle = None
    example = None
    if unlistable:
        example = min((texts[id_] for id_ in unlistable), key=len)
        obstacle = f"{example!r} is built by way of an unused piece or an unknown character"
    elif tied:  # Without ties, ranks and scores give one order.
        order, examples = search_order(merges, order, tokens)
        if examples:
            example = examples[0]
            obstacle = f"no order that was found for its {tied:,} tied merges is exact"

    merge_list = []
    for id_ in order:
        left, right = to_build[id_]
        merge_list.append((texts[left], texts[right]))
    greedy = [texts[id_] for id_ in sorted(greedy_ids)]
    return MergePlan(
        merges=merge_list,
        greedy=greedy,
        tokens=tokens + greedy,
        tied=tied,
        obstacle=obstacle,
        counter_example=example,
    )


def _count_tied(merges: ModelMerges) -> int:
    merges_per_rank = Counter(merges.ranks[id_] for id_ in merges.parts)
    return sum(count for count in merges_per_rank.values() if count > 1)


def _find_greedy_pieces(merges: ModelMerges) -> set[int]:
    """The ids of the pieces that merges of the top score build alone.

    There are none if another merge takes one of these pieces further, because nothing can merge
    with what a regex has cut out.
    """
    top_rank = min((merges.ranks[id_] for id_ in merges.parts), default=0)
    shortest_first = sorted(merges.parts, key=lambda id_: len(merges.texts[id_]))
    greedy_ids: set[int] = set()
    for id_ in shortest_first:
        merged_parts = [part for part in merges.parts[id_] if part in merges.parts]
        if merges.ranks[id_] == top_rank and greedy_ids.issuperset(merged_parts):
            greedy_ids.add(id_)
        elif greedy_ids.intersection(merged_parts):
            return set()
    return greedy_ids
