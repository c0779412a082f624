"""Moving the weights of a model of transformers from one vocabulary to another."""

import copy
import re
from collections.abc import Iterator, Mapping
from typing import Any

import torch

from ..errors import InputError
from ..hf.description import token_ids, token_names
from ..learning.piece_encoding import spelled_by
from .load import AnyTokenizer, open_folder

_SIZES = ("vocab_size", "decoder_vocab_size")
_ID_SETTING = re.compile(
    r".*_token_(ids?|index)|(bos|eos|pad|unk|mask)_index|force_words_ids|.*_to_id"
)
# A token that goes needs no ban.
_BANS = ("suppress_tokens", "begin_suppress_tokens", "bad_words_ids")


def _refusal(model: Any, problem: str) -> InputError:
    return InputError(
        f"This {type(model).__name__} cannot be resized, and is unchanged: {problem}."
    )


def _configs(config: Any) -> Iterator[Any]:
    yield config
    for name in getattr(config, "sub_configs", {}):
        if (inner := getattr(config, name, None)) is not None:
            yield from _configs(inner)


def _set_size(config: Any, rows: int, size: int) -> None:
    for one in _configs(config):
        for name in _SIZES:
            if getattr(one, name, None) == rows:
                setattr(one, name, size)


def _tensors(model: Any) -> dict[str, Any]:
    every = (
        *model.named_parameters(remove_duplicate=False),
        *model.named_buffers(remove_duplicate=False),
    )
    return dict(every)


def _vocabulary_tensors(model: Any, rows: int) -> list[tuple[Any, int]]:
    """Each tensor with an entry for every token, and the axis of those. They are found by building
    the model's class with two sizes, without memory, so no architecture needs to be known."""
    shapes = []
    for size in (rows, rows + 1):
        _set_size(config := copy.deepcopy(model.config), rows, size)
        try:
            with torch.device("meta"):
                shapes.append(
                    {name: one.shape for name, one in _tensors(type(model)(config)).items()}
                )
        except Exception as error:  # A class can raise anything.
            raise _refusal(
                model, f"it cannot be built from its config ({error!s:.80}). Pass the plain model"
            ) from error
    found, own = {}, _tensors(model)
    for name, shape in shapes[0].items():
        if shape != (larger := shapes[1][name]):
            axes = [axis for axis in range(len(shape)) if shape[axis] != larger[axis]]
            one = own.get(name)
            is_plain = (
                one is not None
                and one.shape == shape
                and one.is_floating_point()
                and not one.is_meta
            )
            if not is_plain or len(axes) != 1 or shape[axes[0]] != rows:
                raise _refusal(
                    model,
                    f"{name} is no plain matrix of tokens. Load it without quantization, adapters "
                    "or offloading",
                )
            found[id(one)] = (one, axes[0])  # Tied weights are one tensor.
    ends = (model.get_input_embeddings(), model.get_output_embeddings())
    if any(end is not None and id(getattr(end, "weight", None)) not in found for end in ends):
        raise _refusal(model, "its input and output do not share the config's vocab_size")
    return list(found.values())


def _new_settings(
    model: Any, old_size: int, moved: Mapping[int, int]
) -> list[tuple[Any, str, Any]]:
    """(config, name, value) for each setting that holds token ids."""

    def mapped(value: Any) -> Any:
        if isinstance(value, list | tuple):
            return list(map(mapped, value))
        if isinstance(value, dict):
            return {key: mapped(member) for key, member in value.items()}
        return moved[value] if type(value) is int and 0 <= value < old_size else value

    def stays(ban: Any) -> bool:
        return all(id_ in moved for id_ in (ban if isinstance(ban, list) else [ban]))

    changes = []
    for config in filter(
        None, (*_configs(model.config), getattr(model, "generation_config", None))
    ):
        for name, value in vars(config).items():
            if value and name in _BANS:
                changes.append((config, name, mapped(list(filter(stays, value))) or None))
            elif value and name in ("forced_decoder_ids", "sequence_bias"):
                raise _refusal(model, f"its {name} is not moved. Set it to None first")
            elif _ID_SETTING.fullmatch(name):
                try:
                    changes.append((config, name, mapped(value)))
                except KeyError:
                    raise _refusal(
                        model, f"the new tokenizer lacks the token of its {name}"
                    ) from None
    return changes


def _moved(tensor: Any, axis: int, sources: list[list[int]], old_size: int) -> Any:
    """Each new row is the mean of its old `sources`. Without any, it is the mean of all tokens."""
    old = tensor.detach().movedim(axis, 0)
    new = old[[some[0] if some else 0 for some in sources]]
    average = old[:old_size].mean(0, dtype=torch.float32)
    for id_, some in enumerate(sources):
        if len(some) != 1:
            new[id_] = old[some].mean(0, dtype=torch.float32) if some else average
    return new.movedim(0, axis).contiguous()


def resize_model(model: Any, old_tokenizer: AnyTokenizer, new_tokenizer: AnyTokenizer) -> None:
    if not hasattr(model, "get_input_embeddings"):
        raise TypeError(f"Expected a model of transformers, not {type(model).__name__}.")
    old, new = (open_folder(one).description for one in (old_tokenizer, new_tokenizer))
    old_ids, new_ids, names = token_ids(old), token_ids(new), token_names(new)
    old_size, size = max(old_ids.values()) + 1, max(names) + 1
    try:
        rows = model.get_input_embeddings().num_embeddings
    except (AttributeError, NotImplementedError):
        raise _refusal(model, "it has no embedding of tokens") from None
    if rows < old_size:
        raise _refusal(
            model,
            f"it has {rows:,} tokens, and the old tokenizer {old_size:,}. Pass the model's own",
        )
    moved = {id_: new_ids[name] for id_, name in token_names(old).items() if name in new_ids}
    tensors, settings = _vocabulary_tensors(model, rows), _new_settings(model, old_size, moved)
    ours = {id(tensor) for tensor, _ in tensors}
    for module in model.modules():
        pad = module.padding_idx if isinstance(module, torch.nn.Embedding) else None
        if pad is not None and id(module.weight) not in ours and moved.get(pad) != pad:
            raise _refusal(model, "it counts positions from its padding id. Keep that id as it is")
    fresh = [name for name in names.values() if name not in old_ids]
    spelled = dict(zip(fresh, spelled_by(old, new, fresh), strict=True))
    sources = [
        [old_ids[name]] if (name := names.get(id_, "")) in old_ids else spelled.get(name, [])
        for id_ in range(size)
    ]
    values = [_moved(tensor, axis, sources, old_size) for tensor, axis in tensors]

    # Nothing below can fail. The tensors stay the same objects, so whatever was tied stays tied.
    for (tensor, _), value in zip(tensors, values, strict=True):
        tensor.grad, tensor.data = None, value
    for module in model.modules():
        holds = id(getattr(module, "weight", None)) in ours
        for name in ("vocab_size", *(("num_embeddings", "out_features") if holds else ())):
            if vars(module).get(name) == rows:
                setattr(module, name, size)
        if vars(module).get("padding_idx") is not None and (holds or not hasattr(module, "weight")):
            module.padding_idx = moved.get(module.padding_idx)
    for config, name, value in settings:
        setattr(config, name, value)
    _set_size(model.config, rows, size)
