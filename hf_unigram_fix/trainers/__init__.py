"""The trainer classes. For a program that uses those of `tokenizers`, it is one line to change:

    from hf_unigram_fix import trainers  # Was: from tokenizers import trainers

`own.py` has the two trainers that are ours, `stock.py` those that give the stock trainers' results,
and `base.py` the methods of all. docs/trainers.md says what the keywords mean.
"""

from typing import NoReturn

from .base import Trainer
from .own import FixedUnigramTrainer
from .stock import BpeTrainer, WordLevelTrainer, WordPieceTrainer

__all__ = ["BpeTrainer", "Trainer", "UnigramTrainer", "WordLevelTrainer", "WordPieceTrainer"]

UnigramTrainer = FixedUnigramTrainer


def __getattr__(name: str) -> NoReturn:
    if name == "ParityBpeTrainer":
        # `from ... import` would hide the message of an AttributeError.
        raise ImportError(
            "There is no ParityBpeTrainer here. For a vocabulary that is fair to every language, "
            "use hf_unigram_fix.train(..., balance={source: translation}), or `train --balance`."
        )
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
