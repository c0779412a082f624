"""Moving the weights of a transformers model from one vocabulary to another."""

import copy
from collections.abc import Iterable, Mapping
from typing import Any, NamedTuple

import torch

from ..adapting.matching import match_tokens
from ..adapting.weights.configs import IdMove, configs_of, plan_ids, plan_sizes
from ..adapting.weights.mark import mark_of
from ..adapting.weights.probe import Probe
from ..adapting.weights.skeleton import NewAttribute, build_skeleton, changed_attributes, refusal
from ..adapting.weights.snapshot import Snapshot
from ..adapting.weights.tensors import find_token_tensors, rows_for_new_tokens
from ..errors import warn
from ..hf.config import RESIZED_KEY
from ..interop.opened import OpenedTokenizer
from ..interop.opener import AnyTokenizer, View, open_tokenizer


class Moved(NamedTuple):
    old_rows: int
    untrained_tokens: int  # So many new tokens had no row of their own.


def resize_model(model: Any, old_tokenizer: AnyTokenizer, new_tokenizer: AnyTokenizer) -> None:
    """See `hf_unigram_fix.transformers.resize_model`."""
    if not hasattr(model, "get_input_embeddings"):
        raise TypeError(f"Expected a model of transformers, not {type(model).__name__}.")
    old = open_tokenizer(old_tokenizer, view=View.FILES_AND_CLASS)
    new = open_tokenizer(new_tokenizer, view=View.FILES_AND_CLASS)
    move_weights(model, old, new)


def move_weights(model: Any, old: OpenedTokenizer, new: OpenedTokenizer) -> Moved:
    mark = mark_of(new)
    if getattr(model.config, RESIZED_KEY, None) == mark != mark_of(old):
        raise refusal(model, "it has the new vocabulary already. Resize a model only once")
    added_ids = {token["id"] for token in old.description["added_tokens"]}
    rows = _embedding_rows(model, old, added_ids)
    old_size = max(old.tokens) + 1
    new_size = max(new.tokens) + 1
    matches = match_tokens(old, new)
    move = IdMove.of(matches, rows, added_ids)

    token_tensors = find_token_tensors(model, rows)
    tensors = [token_tensor.tensor for token_tensor in token_tensors]
    configs = configs_of(model)
    id_settings = plan_ids(model, configs, move)
    _check_position_embeddings(model, {id(tensor) for tensor in tensors}, move.new_ids)
    origins = [[id_ for id_ in matches.origins(new_id) if id_ < rows] for new_id in range(new_size)]
    new_values = [rows_for_new_tokens(tensor, origins, old_size) for tensor in token_tensors]

    probe = Probe(model, move, _single_ids(id_settings))
    if not probe.can_run:
        warn(
            f"This {type(model).__name__} cannot be run on token ids alone, so the resized model "
            "was not checked. Compare its answers with the original's."
        )

    snapshot = Snapshot([*model.modules(), *configs], tensors)
    try:
        _change_settings(model, [*id_settings, *plan_sizes(configs, rows, new_size)])
        setattr(model.config, RESIZED_KEY, mark)
        for tensor, value in zip(tensors, new_values, strict=True):
            tensor.grad = None
            tensor.data = value  # The tensors stay the same objects, so what was tied stays tied.
        problem = probe.find_problem(token_tensors, new_size) if probe.can_run else None
        if problem:
            raise refusal(model, f"{problem}. It depends on token ids in a way that is not known")
    except BaseException:
        snapshot.restore()
        raise
    return Moved(old_rows=rows, untrained_tokens=len(matches.spelled))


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


def _embedding_rows(model: Any, old: OpenedTokenizer, added_ids: set[int]) -> int:
    """The rows of the input embedding.

    A model may have spare rows beyond its tokenizer's ids. It may also lack the rows of the last
    added tokens, as a text model that shares its tokenizer with one for pictures does.
    """
    try:
        rows: int = model.get_input_embeddings().num_embeddings
    except (AttributeError, NotImplementedError):
        raise refusal(model, "it has no embedding of tokens") from None
    if max(old.tokens.keys() - added_ids, default=0) >= rows:
        sizes = f"it has {rows:,} tokens, and the old tokenizer {len(old.tokens):,}"
        raise refusal(model, f"{sizes}. Pass the model's own")
    return rows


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
