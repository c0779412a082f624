"""The places outside the model that hold a token's id: the post-processor and the padding."""

import copy
from collections.abc import Callable, Iterator, Sequence

from .description import Description, Step, numbered, steps, token_ids, token_names
from .format2 import NAMELESS


def _references(description: Description) -> Iterator[tuple[str, list[int] | Step, int | str]]:
    """Each place outside the model that holds an id: (the token, its container, its key)."""
    for step in steps(description, "post_processor"):
        for entry in step.get("special_tokens", {}).values():
            for index, token in enumerate(entry["tokens"]):
                if not token.startswith(NAMELESS):
                    yield token, entry["ids"], index
        for role in ("cls", "sep"):
            if role in step:
                yield step[role][0], step[role], 1
    if padding := description["padding"]:
        yield padding["pad_token"], padding, "pad_id"


def referenced_tokens(description: Description) -> list[str]:
    return [token for token, _, _ in _references(description)]


def frame_tokens(description: Description) -> tuple[list[str], list[str]]:
    """The tokens that the post-processor puts before a single text, and those after it."""
    before, after = list[str](), list[str]()
    for step in steps(description, "post_processor"):
        if "cls" in step:
            before, after = [step["cls"][0], *before], [*after, step["sep"][0]]
        side = before
        for item in step.get("single", ()):
            if "Sequence" in item:
                side = after
            else:
                side += step["special_tokens"].get(item["SpecialToken"]["id"], {}).get("tokens", ())
    return before, after


def with_model(description: Description, model: Step, added: Sequence[Step]) -> Description:
    """A copy with another model and added tokens, and every id rebound to its token."""
    parts = {part: copy.deepcopy(description[part]) for part in ("post_processor", "padding")}
    new = description | parts | {"added_tokens": numbered(added, model), "model": model}
    ids = token_ids(new)
    for token, container, key in _references(new):
        container[key] = ids.get(token, container[key])  # type: ignore[index]
    return new


def named_by_id(description: Description) -> Description:
    """A copy in which a reference to a token that does not exist names the token at its id."""
    ids, names = token_ids(description), token_names(description)
    new_names = {
        token: names.get(container[key], token)  # type: ignore[index]
        for token, container, key in _references(description)
        if token not in ids
    }
    return (
        renamed(description, lambda name: new_names.get(name, name)) if new_names else description
    )


def renamed(description: Description, rename: Callable[[str], str]) -> Description:
    """A copy in which the special tokens have other names."""
    new: Description = copy.deepcopy(description | {"model": None})
    for token in new["added_tokens"]:
        token["content"] = rename(token["content"])
    for step in steps(new, "post_processor"):
        for entry in step.get("special_tokens", {}).values():
            entry["tokens"] = list(map(rename, entry["tokens"]))
        for role in {"cls", "sep"} & step.keys():
            step[role][0] = rename(step[role][0])
    if new["padding"]:
        new["padding"]["pad_token"] = rename(new["padding"]["pad_token"])
    if isinstance(vocab := description["model"]["vocab"], dict):
        vocab = {rename(piece): id_ for piece, id_ in vocab.items()}
    else:
        vocab = [[rename(piece), score] for piece, score in vocab]
    return new | {"model": description["model"] | {"vocab": vocab}}
