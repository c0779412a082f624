"""Fitting a vocabulary to the embeddings of the model that it is to go into."""

import warnings
from dataclasses import replace

from ...errors import InputError
from ...spm.model import PieceType
from .export import padding_token
from .files import GgufFile
from .metadata import CHAT_TEMPLATE, GGML, MODEL_NAME
from .vocabulary import Vocabulary, is_same_token

_SCORE_OF_PADDING = -10_000.0  # So low that no Unigram path takes it.


def fitted_to(model: GgufFile, vocabulary: Vocabulary) -> Vocabulary:
    """The vocabulary with a token for each row of the embeddings.

    Many models have spare rows at the end. Those must be unused in the model's own vocabulary too,
    or else its weights are those of a larger tokenizer.
    """
    rows = model.embedding_rows()
    size = len(vocabulary.tokens)
    spare_types = model.value(f"{GGML}token_type", [])[size:]
    if size > rows or spare_types[: rows - size] != [PieceType.UNUSED] * (rows - size):
        raise InputError(
            f"The tokenizer has {size:,} tokens, and the embeddings of {model.path} are for "
            f"{rows:,}. Move the weights with resize_model first, and convert that model."
        )
    _warn_of_changes(model, vocabulary)

    spare_ids = range(size, rows)
    spare_scores = [_SCORE_OF_PADDING] * len(spare_ids) if vocabulary.scores else []
    return replace(
        vocabulary,
        tokens=vocabulary.tokens + [padding_token(id_) for id_ in spare_ids],
        token_types=vocabulary.token_types + [PieceType.UNUSED] * len(spare_ids),
        scores=vocabulary.scores + spare_scores,
        model_name=str(model.value(MODEL_NAME, "")),
    )


def _warn_of_changes(model: GgufFile, vocabulary: Vocabulary) -> None:
    old_tokens = model.value(f"{GGML}tokens", [])
    changed = 0
    for id_, (old, new) in enumerate(zip(old_tokens, vocabulary.tokens, strict=False)):
        if not is_same_token(old, new) and old != padding_token(id_):
            changed += 1
    if changed:
        warnings.warn(
            f"{changed:,} ids stand for other tokens than in {model.path}. That is right only if "
            "its weights were made for the new tokenizer.",
            stacklevel=4,
        )
    if model.value(CHAT_TEMPLATE, None) and not vocabulary.chat_templates:
        warnings.warn(
            f"{model.path} has a chat template, and the tokenizer has none, so the copy has none. "
            "To keep it, save it as chat_template.jinja in the tokenizer's folder.",
            stacklevel=4,
        )
