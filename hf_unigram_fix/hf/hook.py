"""Lets `Tokenizer.train` and `Tokenizer.train_from_iterator` take a trainer written in Python.

`tokenizers` accepts no Python object as a trainer and allows no subclass, but its methods can be
assigned. Version 1.x has no such methods at all.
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
    stock_train = getattr(Tokenizer, "train", _missing)
    stock_from_iterator = getattr(Tokenizer, "train_from_iterator", _missing)

    def train(self: Tokenizer, files: Any, trainer: Any = None, **keywords: Any) -> Any:
        if isinstance(trainer, PythonTrainer):
            return trainer.train(self, files, **keywords)
        return stock_train(self, files, trainer, **keywords)

    def train_from_iterator(
        self: Tokenizer,
        iterator: Any,
        trainer: Any = None,
        length: int | None = None,
        **keywords: Any,
    ) -> Any:
        if isinstance(trainer, PythonTrainer):
            return trainer.train_from_iterator(self, iterator, length=length, **keywords)
        return stock_from_iterator(self, iterator, trainer, length, **keywords)

    for ours, stock in ((train, stock_train), (train_from_iterator, stock_from_iterator)):
        setattr(Tokenizer, ours.__name__, functools.wraps(stock, ("__doc__",))(ours))


def _missing(*arguments: Any, **keywords: Any) -> None:
    """Train the tokenizer in place with a trainer of hf_unigram_fix."""
    raise TypeError(
        "tokenizers 1.x has no trainers of its own. Pass a FixedUnigramTrainer or a "
        "SentencePieceBpeTrainer."
    )
