"""Keeping the post-processor and the padding right when tokens get other ids or names.

Both hold *references*: a token's name together with its id, outside the model and the added tokens.
"""

import copy
from collections.abc import Callable, Iterator, Sequence
from typing import Any, NamedTuple

from .description import Description, Step, steps, token_ids, token_names, with_loaded_ids
from .format2 import NAMELESS_PREFIX
from .models import ModelJson

# BertProcessing and RobertaProcessing hold a list [token, id] under each of these keys.
_CLS_AND_SEP = ("cls", "sep")


class _Reference(NamedTuple):
    """The id that a description holds for `token` is `container[key]`."""

    token: str
    container: Any  # A list or a dict inside the description.
    key: int | str


def _references(description: Description) -> Iterator[_Reference]:
    """The references of the post-processor and the padding. An id without a name is not one."""
    for step in steps(description, "post_processor"):
        for entry in step.get("special_tokens", {}).values():
            for index, token in enumerate(entry["tokens"]):
                if not token.startswith(NAMELESS_PREFIX):
                    yield _Reference(token, container=entry["ids"], key=index)
        for role in _CLS_AND_SEP:
            if role in step:
                token_and_id = step[role]
                yield _Reference(token_and_id[0], container=token_and_id, key=1)
    padding = description["padding"]
    if padding:
        yield _Reference(padding["pad_token"], container=padding, key="pad_id")


def referenced_tokens(description: Description) -> list[str]:
    """The tokens that the post-processor and the padding use."""
    return [reference.token for reference in _references(description)]


def tokens_around_text(description: Description) -> tuple[list[str], list[str]]:
    """The tokens that the post-processor puts before a single text, and those after it.

    >>> tokens_around_text({"post_processor": {"cls": ["[CLS]", 101], "sep": ["[SEP]", 102]}})
    (['[CLS]'], ['[SEP]'])
    """
    before: list[str] = []
    after: list[str] = []
    for step in steps(description, "post_processor"):
        if "cls" in step:
            before.insert(0, step["cls"][0])
            after.append(step["sep"][0])
        side = before
        for item in step.get("single", ()):
            if "Sequence" in item:  # This item is the text itself.
                side = after
            else:
                entry = step["special_tokens"].get(item["SpecialToken"]["id"], {})
                side.extend(entry.get("tokens", ()))
    return before, after


def with_model(description: Description, model: ModelJson, added: Sequence[Step]) -> Description:
    """A copy with another model and other added tokens, whose references have the new ids.

    A reference to a token that the copy lacks keeps its id.
    """
    updated = description | {
        "post_processor": copy.deepcopy(description["post_processor"]),
        "padding": copy.deepcopy(description["padding"]),
        "added_tokens": with_loaded_ids(added, model),
        "model": model,
    }
    ids = token_ids(updated)
    for token, container, key in _references(updated):
        old_id = container[key]
        container[key] = ids.get(token, old_id)
    return updated


def with_references_by_id(description: Description) -> Description:
    """`description`, where a reference to a token that does not exist names the token at its id."""
    ids = token_ids(description)
    names = token_names(description)
    new_names = {}
    for token, container, key in _references(description):
        if token not in ids:
            id_ = container[key]
            new_names[token] = names.get(id_, token)
    if not new_names:
        return description
    return rename_tokens(description, lambda token: new_names.get(token, token))


def rename_tokens(description: Description, rename: Callable[[str], str]) -> Description:
    """A copy in which `rename` has named every added token, reference and piece anew."""
    updated: Description = copy.deepcopy(description | {"model": None})  # The model is large.
    for token in updated["added_tokens"]:
        token["content"] = rename(token["content"])
    for step in steps(updated, "post_processor"):
        if "special_tokens" in step:
            _rename_in_template(step, rename)
        for role in _CLS_AND_SEP:
            if role in step:
                step[role][0] = rename(step[role][0])
    padding = updated["padding"]
    if padding:
        padding["pad_token"] = rename(padding["pad_token"])
    updated["model"] = _rename_pieces(description["model"], rename)
    return updated


def _rename_in_template(step: Step, rename: Callable[[str], str]) -> None:
    """Change a TemplateProcessing step in place. Its entries are usually named by their token."""
    for entry in step["special_tokens"].values():
        entry["id"] = rename(entry["id"])
        entry["tokens"] = [rename(token) for token in entry["tokens"]]
    step["special_tokens"] = {rename(name): entry for name, entry in step["special_tokens"].items()}
    for item in [*step["single"], *step["pair"]]:
        if "SpecialToken" in item:
            item["SpecialToken"]["id"] = rename(item["SpecialToken"]["id"])


def _rename_pieces(model: ModelJson, rename: Callable[[str], str]) -> ModelJson:
    vocab = model["vocab"]
    if isinstance(vocab, dict):
        unknown = model.get("unk_token")
        return model | {
            "vocab": {rename(piece): id_ for piece, id_ in vocab.items()},
            "unk_token": unknown and rename(unknown),
        }
    return model | {"vocab": [[rename(piece), score] for piece, score in vocab]}
