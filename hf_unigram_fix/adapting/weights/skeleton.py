"""A *skeleton* is a model that is built from a config alone, with tensors that take no memory.

Two skeletons show what a change of the config does to a model of any architecture.
"""

from collections.abc import Iterator
from typing import Any, NamedTuple

import torch

from ...errors import InputError


class NewAttribute(NamedTuple):
    owner: Any  # A module or a config.
    name: str
    value: Any


def build_skeleton(model: Any, config: Any) -> Any:
    """The model's class, built from `config`. The class may change that config."""
    try:
        with torch.device("meta"), torch.random.fork_rng(devices=[]):
            return type(model)(config)
    except Exception as error:  # A class can raise anything.
        problem = (
            f"it cannot be built from its config alone ({error!s:.80}). Pass the model of "
            "transformers that it wraps or holds"
        )
        raise refusal(model, problem) from error


def changed_attributes(model: Any, old_skeleton: Any, new_skeleton: Any) -> Iterator[NewAttribute]:
    """The copies of sizes and ids that the model's modules have taken from the config."""
    modules = dict(model.named_modules(remove_duplicate=False))
    new_modules = dict(new_skeleton.named_modules(remove_duplicate=False))
    for path, old_module in old_skeleton.named_modules(remove_duplicate=False):
        if path not in modules or path not in new_modules:
            continue
        for name, value in vars(new_modules[path]).items():
            old_value = vars(old_module).get(name)
            is_dropped_id = value is None and type(old_value) is int
            if is_dropped_id or (_holds_integers(value) and value != old_value):
                yield NewAttribute(modules[path], name, value)


def _holds_integers(value: Any) -> bool:
    if isinstance(value, list | tuple | set):
        return all(_holds_integers(member) for member in value)
    return type(value) is int


def refusal(model: Any, problem: str) -> InputError:
    """`problem` is a sentence without its first capital and its last full stop."""
    return InputError(
        f"This {type(model).__name__} cannot be resized, and is unchanged: {problem}."
    )
