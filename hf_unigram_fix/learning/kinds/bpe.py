"""The BPE kind of model: a word starts as its characters, and a list of merges joins them."""

from __future__ import annotations

from typing import TYPE_CHECKING

from ...errors import InputError
from ...hf.description import Description
from ...hf.models import BPE, ModelJson, has_affixes
from ...hf.splits import cut_between_words, user_symbols
from ..options import Training
from .base import ResizableKind

if TYPE_CHECKING:
    from ...hf.spelling import Spelling
    from ..jobs import Resized, ResizeJob, TrainingJob


class BpeKind(ResizableKind[Training]):
    model_type = BPE
    options = Training
    encodes_stretches_alike = True
    has_byte_level_rules = True

    def train(self, job: TrainingJob[Training], untrained: Description) -> Description:
        from .bpe_training import bpe_tokenizer, learn_bpe

        return bpe_tokenizer(job, untrained, learn_bpe(job))

    def resize(self, job: ResizeJob[Training]) -> Resized:
        from .bpe_resizing import resize_bpe

        return resize_bpe(job)

    def check_model(self, model: ModelJson) -> None:
        if has_affixes(model):
            raise InputError(
                "This BPE model marks the parts of words (continuing_subword_prefix, "
                "end_of_word_suffix), which SentencePiece's BPE does not. Use one without."
            )

    def can_cut_words(self, spelling: Spelling) -> bool:
        # A cut looks at single letters. Where the letters are bytes, BPE applies the piece rules
        # to the characters that they spell, and needs the whole words for that.
        return spelling.letters_are_characters

    def for_any_text(self, model: ModelJson) -> ModelJson:
        return model | {"dropout": None}

    def fixed_pieces(self, description: Description) -> set[str]:
        return set(user_symbols(description))

    def pipeline_for_resizing(self, description: Description) -> Description:
        # A converted model may see a whole line as one word. BPE is slow on those, and would
        # learn pieces across words.
        return cut_between_words(description)
