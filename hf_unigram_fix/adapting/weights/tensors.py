"""The tensors of a model that have a row for each token, and their rows for a new vocabulary."""

import copy
from typing import Any, NamedTuple

import torch

from .configs import plan_sizes, with_nested
from .skeleton import build_skeleton, refusal

_ROWS_PER_SUM = 4096


class TokenTensor(NamedTuple):
    tensor: Any
    axis: int  # The axis that token ids index.


def find_token_tensors(model: Any, rows: int) -> list[TokenTensor]:
    """Every tensor with an entry for each of the model's `rows` tokens. Tied ones come once.

    They are the tensors whose shape changes when the model's class is built with one more token.
    So no architecture needs to be known.
    """
    shapes = _shapes_with_size(model, rows, rows)
    larger_shapes = _shapes_with_size(model, rows, rows + 1)
    tensors = _named_tensors(model)

    by_identity = {}
    for name, shape in shapes.items():
        if shape == larger_shapes[name]:
            continue
        axes = [axis for axis in range(len(shape)) if shape[axis] != larger_shapes[name][axis]]
        tensor = tensors.get(name)
        has_one_token_axis = len(axes) == 1 and shape[axes[0]] == rows
        if not (has_one_token_axis and _is_plain(tensor, shape)):
            raise refusal(
                model,
                f"{name} is no plain matrix of tokens. Load it without quantization, PEFT adapters "
                "or offloading",
            )
        by_identity[id(tensor)] = TokenTensor(tensor, axes[0])

    for embedding in (model.get_input_embeddings(), model.get_output_embeddings()):
        if embedding is not None and id(getattr(embedding, "weight", None)) not in by_identity:
            raise refusal(model, "its input and output do not share the config's vocab_size")
    return list(by_identity.values())


def rows_for_new_tokens(old: TokenTensor, origins: list[list[int]], old_size: int) -> Any:
    """A new tensor, in which each row is the mean of the old rows that `origins` lists for it.

    A row without any origins is the mean of all `old_size` tokens.
    """
    old_rows = old.tensor.detach().movedim(old.axis, 0)
    # Most rows have one origin, and are all copied in this one step.
    first_origins = [ids[0] if ids else 0 for ids in origins]
    new_rows = old_rows[first_origins]

    # In parts, since a mean in 32 bits would first copy a whole tensor of 16.
    parts = old_rows[:old_size].split(_ROWS_PER_SUM)
    mean_of_all = sum(part.float().sum(0) for part in parts) / len(old_rows[:old_size])
    for new_id, old_ids in enumerate(origins):
        if not old_ids:
            new_rows[new_id] = mean_of_all
        elif len(old_ids) > 1:
            new_rows[new_id] = old_rows[old_ids].mean(0, dtype=torch.float32)
    return new_rows.movedim(0, old.axis).contiguous()


def _named_tensors(model: Any) -> dict[str, Any]:
    parameters = dict(model.named_parameters(remove_duplicate=False))
    buffers = dict(model.named_buffers(remove_duplicate=False))
    return parameters | buffers


def _shapes_with_size(model: Any, rows: int, vocab_size: int) -> dict[str, Any]:
    """The shapes that the tensors would have with `vocab_size` tokens in place of `rows`."""
    config = copy.deepcopy(model.config)
    for owner, name, value in plan_sizes(list(with_nested(config)), rows, vocab_size):
        setattr(owner, name, value)
    skeleton = build_skeleton(model, config)
    return {name: tensor.shape for name, tensor in _named_tensors(skeleton).items()}


def _is_plain(tensor: Any, shape: Any) -> bool:
    """Whether the tensor is there, in memory, and neither packed nor quantized."""
    if tensor is None or tensor.is_meta:
        return False
    return bool(tensor.shape == shape and tensor.is_floating_point())
