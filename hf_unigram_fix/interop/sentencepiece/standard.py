"""A SentencePiece model as a standard `tokenizer.json`, as near to exact as the format allows."""

from dataclasses import dataclass

from ...hf.description import Description, Step, sequence
from ...hf.splits import PREFIX_AT_START, word_split
from ...spm.encoder import Encoder
from ...spm.merge_list import MergePlan, plan_merges
from ...spm.model import Model, PieceType
from .charsmap_steps import convert_charsmap
from .form_parts import base_description
from .normalizer_steps import with_whitespace_steps
from .standard_bpe import convert_bpe
from .standard_unigram import convert_unigram

# The obstacle that every Unigram model has.
FLOAT32_TIES = "SentencePiece breaks Unigram ties in float32, and tokenizers in float64"


@dataclass(frozen=True)
class StandardForm:
    description: Description
    obstacles: list[str]  # Why the description is not exact. Empty if no reason is known.
    plan: MergePlan | None = None  # How the merge list came about. None for Unigram.


def standard_form(encoder: Encoder, prefix_once: bool = False) -> StandardForm:
    """The standard form of the encoder's model.

    With `prefix_once`, no dummy prefix follows an added token.
    """
    model = encoder.model
    charsmap_steps, normalizer_obstacle = convert_charsmap(model.normalization)
    if model.is_bpe:
        plan = plan_merges(model)
        parts = convert_bpe(encoder, plan)
        obstacles = [plan.obstacle] if plan.obstacle else []
    else:
        plan = None
        parts = convert_unigram(model)
        obstacles = [FLOAT32_TIES]
    if normalizer_obstacle:
        obstacles.append(normalizer_obstacle)
    if parts.exposed:
        obstacles.append(f"a typed {parts.exposed[0]!r} would become that piece")

    prefix_steps = PREFIX_AT_START if prefix_once else []
    pre_tokenizers = [*prefix_steps, *_splits_between_words(model), *parts.splits]
    normalizers = with_whitespace_steps(model.normalization, charsmap_steps, prefix_once)
    description = base_description(model) | {
        "normalizer": sequence("normalizer", normalizers),
        "pre_tokenizer": sequence("pre_tokenizer", pre_tokenizers),
        "model": parts.model_json,
    }
    return StandardForm(description, obstacles, plan)


def _splits_between_words(model: Model) -> list[Step]:
    """The Split that gives word ids, or none if that Split would change the ids of tokens."""
    space_is_a_piece = model.space in model.pieces_of_type(PieceType.NORMAL, PieceType.USER_DEFINED)
    if not space_is_a_piece and not model.byte_fallback:
        # An unknown space fuses with an unknown character before it, and a cut would part them.
        return []
    pieces = model.pieces_of_type(PieceType.NORMAL, PieceType.USER_DEFINED, PieceType.UNUSED)
    return [word_split(pieces, model.space, suffix=model.whitespace_as_suffix)]
