"""The Unigram kind of model: each piece has a score, and a word gets its best-scoring pieces."""

from __future__ import annotations

import warnings
from typing import TYPE_CHECKING

from ...errors import InputError
from ...hf.description import Description
from ...hf.lossless import unguarded
from ...hf.models import UNIGRAM, ModelJson
from .base import ResizableKind
from .unigram_options import UnigramTraining

if TYPE_CHECKING:
    from ...hf.spelling import Spelling
    from ..jobs import Resized, ResizeJob, TrainingJob
    from ..template import Template

_MAX_ABSOLUTE_SCORE = 1e6


class UnigramKind(ResizableKind[UnigramTraining]):
    model_type = UNIGRAM
    options = UnigramTraining
    encodes_stretches_alike = True
    may_repeat_pieces = True

    def train(self, job: TrainingJob[UnigramTraining], untrained: Description) -> Description:
        from .unigram_training import learn_unigram, unigram_tokenizer

        return unigram_tokenizer(job, untrained, learn_unigram(job))

    def resize(self, job: ResizeJob[UnigramTraining]) -> Resized:
        from .unigram_resizing import resize_unigram

        return resize_unigram(job)

    def warn_of_template(self, template: Template) -> None:
        if not template.pipeline.spelling.letters_are_characters:
            warnings.warn(
                "tokenizers 1.x cannot load a Unigram model behind the template's ByteLevel step. "
                "Use the result with 0.23, or train without the template.",
                stacklevel=4,
            )
        super().warn_of_template(template)

    def can_cut_words(self, spelling: Spelling) -> bool:
        return True

    def for_any_text(self, model: ModelJson) -> ModelJson:
        # Without an unknown id, the model raises on a character that it lacks.
        return model | {"unk_id": model.get("unk_id") or 0}

    def pipeline_for_resizing(self, description: Description) -> Description:
        # The guard would keep counting off its fast path, and the same tokens are cut out anyway.
        return unguarded(description)

    def fixed_pieces(self, description: Description) -> set[str]:
        """The pieces with a score of 0 or more, unless no piece has a negative score.

        Such a score is no log probability, so it was set by hand, as that of a user symbol is.
        """
        vocab = description["model"]["vocab"]
        if not all(abs(score) < _MAX_ABSOLUTE_SCORE for _, score in vocab):
            raise InputError(
                f"A score is beyond {_MAX_ABSOLUTE_SCORE:g}, so it is no log probability. Mend it."
            )
        has_log_probabilities = any(score < 0 for _, score in vocab)
        if not has_log_probabilities:
            return set()
        return {piece for piece, score in vocab if score >= 0}
