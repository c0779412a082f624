"""Lets `Tokenizer.train` and `Tokenizer.train_from_iterator` take a trainer written in Python.

`tokenizers` accepts no Python object as a trainer and allows no subclass. But the methods of
`Tokenizer` can be assigned, so the *hook* replaces these two. Version 1.x has no such methods at
all, and there the hook adds them.
"""

import functools
from collections.abc import Callable
from typing import Any

from tokenizers import Tokenizer


class PythonTrainer:
    """The trainers to which the hook hands a call. All others go to `tokenizers` as before."""

    train: Callable[..., None]
    train_from_iterator: Callable[..., None]


def install() -> None:
    """Replace the two methods of `Tokenizer`. Importing the package calls this."""
    stock_train = getattr(Tokenizer, "train", _missing_method)
    stock_train_from_iterator = getattr(Tokenizer, "train_from_iterator", _missing_method)

    @functools.wraps(stock_train, assigned=("__doc__",))
    def train(self: Tokenizer, files: Any, trainer: Any = None, **keywords: Any) -> Any:
        if isinstance(trainer, PythonTrainer):
            return trainer.train(self, files, **keywords)
        return stock_train(self, files, trainer, **keywords)

    @functools.wraps(stock_train_from_iterator, assigned=("__doc__",))
    def train_from_iterator(
        self: Tokenizer,
        iterator: Any,
        trainer: Any = None,
        length: int | None = None,
        **keywords: Any,
    ) -> Any:
        if isinstance(trainer, PythonTrainer):
            return trainer.train_from_iterator(self, iterator, length=length, **keywords)
        return stock_train_from_iterator(self, iterator, trainer, length, **keywords)

    Tokenizer.train = train
    Tokenizer.train_from_iterator = train_from_iterator


# This stands in for the stock methods on 1.x, so its docstring is what `help` shows for both.
def _missing_method(*arguments: Any, **keywords: Any) -> None:
    """Train the tokenizer in place with a trainer of hf_unigram_fix."""
    raise TypeError(
        "tokenizers 1.x has no trainers of its own. Pass one of hf_unigram_fix.trainers, "
        "such as BpeTrainer, or a FixedUnigramTrainer."
    )
