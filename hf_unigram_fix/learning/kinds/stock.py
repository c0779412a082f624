"""The kinds of model that are learned as the stock trainers learn them.

These are WordPiece, WordLevel, and BPE for retraining a tokenizer that `tokenizers` trained. Each
takes its affixes, its unknown token and its decoder from a template of the same kind.
"""

from __future__ import annotations

from typing import TYPE_CHECKING

from ...hf.description import Description
from ...hf.models import BPE, WORD_LEVEL, WORD_PIECE
from ..stock.options import MergeTraining, WordLevelTraining
from .base import ModelKind, Options

if TYPE_CHECKING:
    from ..jobs import TrainingJob
    from ..template import Template


class _StockKind(ModelKind[Options]):
    needs_own_template = True

    def warn_of_template(self, template: Template) -> None:
        """The template is of this kind, so its decoder suits the new pieces."""


class StockBpeKind(_StockKind[MergeTraining]):
    model_type = BPE
    options = MergeTraining

    def train(self, job: TrainingJob[MergeTraining], untrained: Description) -> Description:
        from .stock_training import train_by_merging

        return train_by_merging(job, untrained)


class WordPieceKind(StockBpeKind):
    model_type = WORD_PIECE
    lacks = ("byte_fallback",)


class WordLevelKind(_StockKind[WordLevelTraining]):
    model_type = WORD_LEVEL
    options = WordLevelTraining
    lacks = (
        "byte_fallback",
        "character_coverage",
        "initial_alphabet",
        "max_piece_length",
        "split_by_unicode_script",
        "split_digits",
    )

    def train(self, job: TrainingJob[WordLevelTraining], untrained: Description) -> Description:
        from .stock_training import train_word_level

        return train_word_level(job, untrained)
