"""Which characters a BPE vocabulary has, in SentencePiece's order."""

from collections.abc import Collection, Mapping, Sequence
from itertools import islice

import numpy as np

from .training import Merge


def by_coverage(counts: Mapping[str, int], coverage: float, required: Collection[str]) -> list[str]:
    """The required characters, and the most frequent others up to the share `coverage` of the text.

    >>> by_coverage({"a": 1, "b": 8, "c": 1}, 0.9, ["z"])
    ['b', 'a', 'z']
    """
    ranked = sorted(
        {*counts, *required}, key=lambda one: (one not in required, -counts.get(one, 0), one)
    )
    if coverage < 1:  # SentencePiece compares the shares in float32.
        sums = np.cumsum([0.0, *(counts.get(one, 0) for one in ranked)])
        short = (sums[:-1] / sums[-1]).astype(np.float32) < np.float32(coverage)
        ranked = ranked[: max(int(short.sum()), len(required))]
    return sorted(ranked, key=lambda one: (-counts.get(one, 0), one))


def by_gain(merges: Sequence[Merge], gains: Mapping[str, int], room: int) -> tuple[int, list[str]]:
    """How many of `merges`, and which characters, save the most tokens in `room` places.

    `gains` has what each optional character saves, the best first. A merge needs its characters,
    and the places that are left go to the best of the others.

    >>> merges = [Merge("a", "b", 9, "ab"), Merge("ab", "c", 2, "abc")]
    >>> by_gain(merges, {"語": 4, "a": 0, "b": 0, "c": 0}, 5)
    (1, ['a', 'b', '語'])
    """
    worthy = [one for one in gains if gains[one]]
    needed, free = dict[str, int](), dict.fromkeys(worthy[:room])  # `free` loses its worst first.
    totals = [total := sum(map(gains.__getitem__, free))]
    for number, (left, right, uses, _) in enumerate(merges, 1):
        total += uses
        for one in (left, right):
            if one in gains and one not in needed:
                needed[one] = number
                total += 0 if one in free else gains[one]
                free.pop(one, None)
        if number + len(needed) > room:
            break
        while number + len(needed) + len(free) > room:
            total -= gains[free.popitem()[0]]
        totals.append(total)
    taken = len(totals) - 1 - totals[::-1].index(max(totals))
    used = {one for one in needed if needed[one] <= taken}
    others = (one for one in worthy if one not in used)
    return taken, [*sorted(used), *islice(others, room - taken - len(used))]


def gains_of(counts: Mapping[str, int]) -> dict[str, int]:
    """The tokens that each character saves over its bytes, the best first."""
    gains = {one: count * (len(one.encode()) - 1) for one, count in counts.items()}
    return {
        one: gains[one] for one in sorted(gains, key=lambda one: (-gains[one], -counts[one], one))
    }
