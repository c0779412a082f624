"""What the rest of the package asks of a kind of model, such as Unigram or BPE.

The command imports every kind for `--help`. So the module of a kind loads neither NumPy nor Numba,
and imports the code that needs them inside its methods.
"""

from __future__ import annotations

import warnings
from abc import ABC, abstractmethod
from typing import TYPE_CHECKING, Generic, TypeVar

from ...hf.description import Description, steps
from ...hf.models import ModelJson
from ..options import Training

if TYPE_CHECKING:
    from ...hf.spelling import Spelling
    from ..jobs import Resized, ResizeJob, TrainingJob
    from ..template import Template

Options = TypeVar("Options", bound=Training)

# These decoders restore words from affixes of the pieces, such as "##" and "</w>".
_AFFIX_DECODERS = ("WordPiece", "BPEDecoder")


class ModelKind(ABC, Generic[Options]):
    """A kind of model that can be trained. Only `train` has no default."""

    model_type: str  # Its "type" in a `tokenizer.json`.
    options: type[Options]  # `Training`, or a subclass with the options that only this kind has.

    # The options of `Training` that mean nothing to it. A preset's values for them are left out.
    lacks: tuple[str, ...] = ()

    # Whether it can only be trained from a template of its own kind, and not from a preset.
    needs_own_template = False

    # Whether a stretch of a word between two token edges is encoded as it would be alone. If so,
    # `evaluate` knows that a piece is unreachable if its own text is encoded otherwise.
    encodes_stretches_alike = False

    has_byte_level_rules = False  # Whether it can follow the piece rules of that preset.

    @abstractmethod
    def train(self, job: TrainingJob[Options], untrained: Description) -> Description:
        """Learn a model from the job's words, and return a copy of `untrained` that has it.

        `job.layout.tokens_around` puts the learned pieces among the other tokens, and `with_model`
        makes the copy. `untrained` suits Unigram. So a kind may drop its guard, and must give it
        another decoder if the pieces have affixes such as "##".
        """

    def check_model(self, model: ModelJson) -> None:
        """Refuse a model of this kind whose settings training or resizing would not honour."""

    def warn_of_template(self, template: Template) -> None:
        """Warn if a model of this kind does not go well with the template's pipeline.

        This default is for kinds whose pieces have no affixes.
        """
        decoders = steps(template.folder.description, "decoder")
        if any(step["type"] in _AFFIX_DECODERS for step in decoders):
            warnings.warn(
                "The template marks words in a way that the new pieces do not, so decoding will "
                "not restore them. Train without the template if you need to decode.",
                stacklevel=4,
            )

    def can_cut_words(self, spelling: Spelling) -> bool:
        """Whether `train` may be given words that are cut wherever the piece rules allow."""
        return False

    def for_any_text(self, model: ModelJson) -> ModelJson:
        """A copy of the model that encodes any text, and always in the same way."""
        return model


class ResizableKind(ModelKind[Options]):
    """A kind of model that can also grow and shrink."""

    may_repeat_pieces = False  # Whether a sound vocabulary can give one piece several ids.

    @abstractmethod
    def resize(self, job: ResizeJob[Options]) -> Resized:
        """The job's tokenizer with a model of the new size."""

    @abstractmethod
    def fixed_pieces(self, description: Description) -> set[str]:
        """The pieces that were placed by hand, such as user symbols. Resizing keeps them."""

    @abstractmethod
    def pipeline_for_resizing(self, description: Description) -> Description:
        """The tokenizer whose normalizer and pre-tokenizer make the words that `resize` gets."""
