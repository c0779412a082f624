"""Moving the weights of a transformers model from one vocabulary to another."""

import copy
import warnings
from collections.abc import Iterable, Mapping
from typing import Any

import torch

from ..hf.description import Description, token_ids, token_names
from ..learning.piece_encoding import encode_new_tokens
from .shared.opening import AnyTokenizer
from .shared.original import open_original
from .weights.configs import IdMove, configs_of, plan_ids, plan_sizes
from .weights.probe import Probe
from .weights.refusal import refusal
from .weights.skeleton import NewAttribute, build_skeleton, changed_attributes
from .weights.snapshot import Snapshot
from .weights.tensors import find_token_tensors, rows_for_new_tokens


def resize_model(model: Any, old_tokenizer: AnyTokenizer, new_tokenizer: AnyTokenizer) -> None:
    """See `hf_unigram_fix.transformers.resize_model`."""
    if not hasattr(model, "get_input_embeddings"):
        raise TypeError(f"Expected a model of transformers, not {type(model).__name__}.")
    old = open_original(old_tokenizer, standard=False).folder.description
    new = open_original(new_tokenizer, standard=False).folder.description
    old_size = max(token_ids(old).values()) + 1
    new_size = max(token_names(new)) + 1
    rows = _embedding_rows(model, old_size)
    move = IdMove(
        rows=rows,
        new_ids=_new_id_by_old_id(old, new),
        added_ids={token["id"] for token in old["added_tokens"]},
    )
    moves_ids = any(old_id != new_id for old_id, new_id in move.new_ids.items())
    if moves_ids and rows == new_size != old_size:
        raise refusal(model, "it has the new tokenizer's size already. Resize a model only once")

    token_tensors = find_token_tensors(model, rows)
    tensors = [token_tensor.tensor for token_tensor in token_tensors]
    configs = configs_of(model)
    id_settings = plan_ids(model, configs, move)
    _check_position_embeddings(model, {id(tensor) for tensor in tensors}, move.new_ids)
    origins = _origins_of_rows(old, new, new_size)
    new_values = [rows_for_new_tokens(tensor, origins, old_size) for tensor in token_tensors]

    probe = Probe(model, move, _single_ids(id_settings))
    if not probe.can_run:
        warnings.warn(
            f"This {type(model).__name__} cannot be run on token ids alone, so the resized model "
            "was not checked. Compare its answers with the original's.",
            stacklevel=3,
        )

    snapshot = Snapshot([*model.modules(), *configs], tensors)
    try:
        _change_settings(model, [*id_settings, *plan_sizes(configs, rows, new_size)])
        for tensor, value in zip(tensors, new_values, strict=True):
            tensor.grad = None
            tensor.data = value  # The tensors stay the same objects, so what was tied stays tied.
        problem = probe.find_problem(token_tensors, new_size) if probe.can_run else None
        if problem:
            raise refusal(model, f"{problem}. It depends on token ids in a way that is not known")
    except BaseException:
        snapshot.restore()
        raise


def _single_ids(id_settings: list[NewAttribute]) -> list[int]:
    """The present value of each setting that holds one id."""
    values = [getattr(owner, name) for owner, name, _ in id_settings]
    return [value for value in values if type(value) is int]


def _change_settings(model: Any, settings: list[NewAttribute]) -> None:
    """Change the configs, and then the copies that the modules have taken of them."""
    old_skeleton = build_skeleton(model, copy.deepcopy(model.config))
    _assign(settings)
    new_skeleton = build_skeleton(model, copy.deepcopy(model.config))
    _assign(changed_attributes(model, old_skeleton, new_skeleton))


def _assign(attributes: Iterable[NewAttribute]) -> None:
    for owner, name, value in attributes:
        setattr(owner, name, value)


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
