"""The kinds of model that this package trains, and the one table that lists them.

To add a kind, write a module with a subclass of `base.ModelKind`, and add it to `KINDS`. `train`
and `--model` then take its name. `resize` takes its tokenizers if it is a `base.ResizableKind`.
"""

from collections.abc import Mapping
from dataclasses import fields
from typing import Any

from ...errors import InputError
from ...hf.models import ModelJson
from .base import ModelKind, ResizableKind
from .bpe import BpeKind
from .stock import WordLevelKind, WordPieceKind
from .unigram import UnigramKind

# The keys are the values of `--model`.
KINDS: dict[str, ModelKind[Any]] = {
    "unigram": UnigramKind(),
    "bpe": BpeKind(),
    "wordpiece": WordPieceKind(),
    "wordlevel": WordLevelKind(),
}
DEFAULT_KIND = "unigram"
BYTE_LEVEL_KIND = "bpe"  # The kind that the preset `byte-level` trains.


def kind_of(model: ModelJson) -> ModelKind[Any] | None:
    """The kind of a saved model, or None if this package trains no such model."""
    for kind in KINDS.values():
        if kind.model_type == model["type"]:
            return kind
    return None


def resizable_kind(model: ModelJson) -> ResizableKind[Any]:
    """The kind of a saved model that is to be resized."""
    kind = kind_of(model)
    if isinstance(kind, ResizableKind):
        return kind
    resizable = [kind.model_type for kind in KINDS.values() if isinstance(kind, ResizableKind)]
    raise InputError(
        f"resize takes a {' or '.join(resizable)} tokenizer, and this one has {model['type']}."
    )


def own_options(kind: ModelKind[Any], keywords: Mapping[str, Any]) -> dict[str, Any]:
    """Those of the keywords that are options of this kind. Those of another kind are refused."""
    foreign = foreign_options(kind, keywords)
    if foreign:
        name, owner = next(iter(foreign.items()))
        raise InputError(
            f"{name} is an option of {owner}, and means nothing to {kind.model_type}. Drop it."
        )
    own_names = {option.name for option in fields(kind.options)}
    return {name: value for name, value in keywords.items() if name in own_names}


def foreign_options(kind: ModelKind[Any], keywords: Mapping[str, Any]) -> dict[str, str]:
    """The keywords that only other kinds have, each with the model type of such a kind.

    One that has its default value does not count. The command passes every flag with its default,
    whichever kind is trained.
    """
    own_names = {option.name for option in fields(kind.options)}
    for name in kind.lacks:
        if keywords.get(name) and keywords[name] != getattr(kind.options, name):
            own_names.remove(name)
    owners: dict[str, str] = {}
    for other_kind in KINDS.values():
        for option in fields(other_kind.options):
            is_foreign = option.name in keywords and option.name not in own_names
            if is_foreign and keywords[option.name] != option.default:
                owners.setdefault(option.name, other_kind.model_type)
    return owners
