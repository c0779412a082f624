"""Searching the weights under which all languages take the same number of tokens.

A *boost* is the logarithm of a language's weight, over the weight that gives all languages the same
amount of content. A *cost* is the logarithm of the tokens that its translation takes. Both are
judged against the middle language, which a few languages that cannot come level do not move.
"""

import math

import numpy as np

from ..kernels.arrays import Flags, Floats, Ints

_MOST_ROUNDS = 7
_LEVEL = 0.015  # Costs that are this near are level. Other text differs by more in any case.
_STEP = 5.0  # A cost falls by about a fifth of the rise in its boost.
# Real languages come level with half of this. Beyond it, one takes the pieces of all the others.
_MOST_BOOST = math.log(8)
_OUT_OF_REACH = 0.04  # A language that is still so much dearer with the most boost is *stuck*.


class WeightSearch:
    """Train with `boosts`, and tell `record` the tokens, until the search `is_over`.

    >>> search = WeightSearch(3)
    >>> while not search.is_over:
    ...     tokens = np.array([900, 1000, 1100]) / np.exp(search.boosts) ** 0.2
    ...     is_best = search.record(tokens + [0, 0, 900])
    >>> np.exp(search.boosts).round(1).tolist(), search.is_stuck.tolist()
    ([1.0, 1.7, 1.0], [False, False, True])
    """

    def __init__(self, languages: int) -> None:
        self.boosts: Floats = np.zeros(languages)
        self.is_stuck: Flags = np.zeros(languages, np.bool_)
        self.rounds = 0
        self.is_over = False
        self._lowest_top_cost = math.inf

    def record(self, tokens: Ints) -> bool:
        """Take the result of a round, and choose the next. Returns whether it is the best yet."""
        self.rounds += 1
        costs = np.log(tokens)
        gaps = costs - self._middle(costs)
        has_most_boost = self.boosts > 0.99 * _MOST_BOOST
        newly_stuck = has_most_boost & (gaps > _OUT_OF_REACH)
        if newly_stuck.any():
            self.is_stuck |= newly_stuck
            self._lowest_top_cost = math.inf  # So far, pieces were spent on those in vain.
            self._move(gaps)
            return False

        free_costs = costs[~self.is_stuck]
        is_best = bool(free_costs.max() < self._lowest_top_cost)
        self._lowest_top_cost = min(free_costs.max(), self._lowest_top_cost)
        self.is_over = np.ptp(free_costs) <= _LEVEL or self.rounds >= _MOST_ROUNDS
        if not self.is_over:
            self._move(gaps)
        return is_best

    def stay_dear(self, tokens: Ints) -> Flags:
        """Which languages have not come level, in the round that gave these tokens."""
        costs = np.log(tokens)
        return self.is_stuck | (costs - self._middle(costs) > _OUT_OF_REACH)

    def _move(self, gaps: Floats) -> None:
        """A stuck language goes back to the middle one's boost, so that it drains no other."""
        boosts = self.boosts + _STEP * gaps
        boosts = np.clip(boosts - self._middle(boosts), -_MOST_BOOST, _MOST_BOOST)
        self.boosts = np.where(self.is_stuck, 0.0, boosts)

    def _middle(self, values: Floats) -> float:
        """Of the languages that are not stuck. Among two or three, it is the lowest."""
        ranked = np.sort(values[~self.is_stuck])
        return float(ranked[max(len(ranked) - 2, 0) // 2])
