"""Moving the weights of a transformers model from one vocabulary to another."""

from collections.abc import Mapping
from typing import Any

import torch

from ..hf.description import Description, token_ids, token_names
from ..learning.piece_encoding import encode_new_tokens
from .shared.opening import AnyTokenizer, open_folder
from .weights.configs import plan_id_settings, set_vocab_size
from .weights.refusal import refusal
from .weights.tensors import find_token_tensors, rows_for_new_tokens


def resize_model(model: Any, old_tokenizer: AnyTokenizer, new_tokenizer: AnyTokenizer) -> None:
    """See `hf_unigram_fix.transformers.resize_model`. All is computed before anything changes."""
    if not hasattr(model, "get_input_embeddings"):
        raise TypeError(f"Expected a model of transformers, not {type(model).__name__}.")
    old = open_folder(old_tokenizer).description
    new = open_folder(new_tokenizer).description
    old_size = max(token_ids(old).values()) + 1
    new_size = max(token_names(new)) + 1
    rows = _embedding_rows(model, old_size)

    new_ids = _new_id_by_old_id(old, new)
    token_tensors = find_token_tensors(model, rows)
    settings = plan_id_settings(model, old_size, new_ids)
    resized_weights = {id(token_tensor.tensor) for token_tensor in token_tensors}
    _check_position_embeddings(model, resized_weights, new_ids)
    origins = _origins_of_rows(old, new, new_size)
    new_values = [rows_for_new_tokens(tensor, origins, old_size) for tensor in token_tensors]

    # Nothing below can fail. The tensors stay the same objects, so whatever was tied stays tied.
    for (tensor, _), value in zip(token_tensors, new_values, strict=True):
        tensor.grad = None
        tensor.data = value
    for module in model.modules():
        is_resized = id(getattr(module, "weight", None)) in resized_weights
        _update_sizes(module, is_resized, rows, new_size)
        _update_padding_id(module, is_resized, new_ids)
    for config, name, value in settings:
        setattr(config, name, value)
    set_vocab_size(model.config, rows, new_size)


def _embedding_rows(model: Any, old_size: int) -> int:
    """The rows of the input embedding. A model may have spare rows beyond its tokenizer's ids."""
    try:
        rows: int = model.get_input_embeddings().num_embeddings
    except (AttributeError, NotImplementedError):
        raise refusal(model, "it has no embedding of tokens") from None
    if rows < old_size:
        raise refusal(
            model,
            f"it has {rows:,} tokens, and the old tokenizer {old_size:,}. Pass the model's own",
        )
    return rows


def _new_id_by_old_id(old: Description, new: Description) -> dict[int, int]:
    """The new id of each token that both tokenizers have."""
    ids = token_ids(new)
    return {old_id: ids[token] for old_id, token in token_names(old).items() if token in ids}


def _check_position_embeddings(
    model: Any, resized_weights: set[int], new_ids: Mapping[int, int]
) -> None:
    """Models like RoBERTa count positions from the padding id, so that id must not move."""
    for module in model.modules():
        if not isinstance(module, torch.nn.Embedding) or id(module.weight) in resized_weights:
            continue
        padding_id = module.padding_idx
        if padding_id is not None and new_ids.get(padding_id) != padding_id:
            raise refusal(model, "it counts positions from its padding id. Keep that id as it is")


def _origins_of_rows(old: Description, new: Description, new_size: int) -> list[list[int]]:
    """For each new id, the old ids whose rows make its row.

    A token that stays has its own old id. A new token has the ids that the old tokenizer encodes
    it in. An id that no token has gets none.
    """
    old_ids = token_ids(old)
    token_at = token_names(new)
    new_tokens = [token for token in token_at.values() if token not in old_ids]
    encodings = encode_new_tokens(old, new, new_tokens)

    origins = []
    for new_id in range(new_size):
        token = token_at.get(new_id, "")
        if token in old_ids:
            origins.append([old_ids[token]])
        else:
            origins.append(encodings.get(token, []))
    return origins


def _update_sizes(module: Any, is_resized: bool, rows: int, new_size: int) -> None:
    """Change the copies of the vocabulary's size that a module keeps."""
    names = ["vocab_size"]
    if is_resized:  # In any other module, these two may equal `rows` by chance.
        names += ["num_embeddings", "out_features"]
    for name in names:
        if vars(module).get(name) == rows:
            setattr(module, name, new_size)


def _update_padding_id(module: Any, is_resized: bool, new_ids: Mapping[int, int]) -> None:
    if vars(module).get("padding_idx") is None:
        return
    # In a module with other weights, such as a position embedding, it is no token's id.
    if is_resized or not hasattr(module, "weight"):
        module.padding_idx = new_ids.get(module.padding_idx)
