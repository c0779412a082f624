"""The training options that only Unigram has. docs/training.md explains each."""

from collections.abc import Callable
from dataclasses import dataclass
from numbers import Real
from typing import Any

from ...errors import InputError, check_choice, check_count, check_type
from ..options import Training

STOCK_RECIPE = "tokenizers"
RECIPES = ("likelihood", "compression", STOCK_RECIPE)


@dataclass(kw_only=True, eq=False)
class UnigramTraining(Training):
    recipe: str | Callable[..., Any] = "likelihood"  # Or a subclass of `unigram.engine.Recipe`.
    shrinking_factor: float = 0.75
    n_sub_iterations: int = 2
    seed_size: int | None = None

    @property
    def imitates_stock(self) -> bool:
        return self.recipe == STOCK_RECIPE

    def check(self) -> None:
        super().check()
        check_count("n_sub_iterations", self.n_sub_iterations)
        check_count("seed_size", self.seed_size, optional=True)
        check_type("shrinking_factor", self.shrinking_factor, Real, "a number")
        if not 0 < self.shrinking_factor < 1:
            raise InputError(
                f"shrinking_factor must be above 0 and below 1, not {self.shrinking_factor}."
            )
        if not callable(self.recipe):
            check_choice("recipe", self.recipe, RECIPES)
