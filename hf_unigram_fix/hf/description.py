"""A tokenizer as plain data: the content of a `tokenizer.json` in format "1.0"."""

import json
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

from .models import model_ids

Description = dict[str, Any]
Step = dict[str, Any]

SPACE_MARK = "▁"

# The parts of a pipeline, each with the key under which its "Sequence" lists its members.
PARTS = {
    "normalizer": "normalizers",
    "pre_tokenizer": "pretokenizers",
    "post_processor": "processors",
    "decoder": "decoders",
}


def new_description(model: Step, **parts: Any) -> Description:
    empty = dict.fromkeys(("truncation", "padding", *PARTS))
    return {"version": "1.0", "added_tokens": [], **empty, **parts, "model": model}


def steps(description: Description, part: str) -> list[Step]:
    """The steps of one part of the pipeline, such as "normalizer", with sequences opened.

    >>> inner = sequence("normalizer", [{"type": "NFC"}, {"type": "Lowercase"}])
    >>> steps({"normalizer": inner}, "normalizer"), steps({}, "decoder")
    ([{'type': 'NFC'}, {'type': 'Lowercase'}], [])
    """

    def opened(step: Step | None) -> list[Step]:
        if step is None or step.get("type") != "Sequence":
            return [] if step is None else [step]
        return [inner for member in step[PARTS[part]] for inner in opened(member)]

    return opened(description.get(part))


def sequence(part: str, members: list[Step]) -> Step | None:
    if len(members) < 2:
        return members[0] if members else None
    return {"type": "Sequence", PARTS[part]: members}


def replace(pattern: str, content: str, kind: str = "String") -> Step:
    return {"type": "Replace", "pattern": {kind: pattern}, "content": content}


def split(pattern: str, behavior: str, kind: str = "Regex") -> Step:
    return {"type": "Split", "pattern": {kind: pattern}, "behavior": behavior, "invert": False}


def metaspace(prepend_scheme: str, replacement: str = SPACE_MARK, *, cut: bool = True) -> Step:
    return {
        "type": "Metaspace",
        "replacement": replacement,
        "prepend_scheme": prepend_scheme,
        "split": cut,
    }


def added_token(content: str, **fields: Any) -> Step:
    flags = dict.fromkeys(("single_word", "lstrip", "rstrip", "normalized"), False)
    return {"id": 0, "content": content, **flags, "special": True, **fields}


def template_processor(single: list[Step], pair: list[Step], ids: dict[str, int]) -> Step:
    specials = {name: {"id": name, "ids": [id_], "tokens": [name]} for name, id_ in ids.items()}
    return {
        "type": "TemplateProcessing",
        "single": single,
        "pair": pair,
        "special_tokens": specials,
    }


def template_item(kind: str, name: str, type_id: int) -> Step:
    return {kind: {"id": name, "type_id": type_id}}


def token_ids(description: Description) -> dict[str, int]:
    """The id of every piece and added token."""
    added = {token["content"]: token["id"] for token in description["added_tokens"]}
    return model_ids(description["model"]) | added


def numbered(tokens: Iterable[Step], model: Step) -> list[Step]:
    """Added tokens with the ids that loading gives them: a piece's own, or the next free one.

    >>> tokens = numbered(map(added_token, ["<new>", "b"]), {"vocab": {"a": 0, "b": 1}})
    >>> [(token["content"], token["id"]) for token in tokens]
    [('b', 1), ('<new>', 2)]
    """
    ids = dict(model_ids(model))
    free = len(model["vocab"])
    for token in (tokens := list(tokens)):
        if token["content"] not in ids:
            ids[token["content"]], free = free, free + 1
    tokens = [token | {"id": ids[token["content"]]} for token in tokens]
    return sorted(tokens, key=lambda token: token["id"])


def to_json(content: Any) -> bytes:
    """JSON with one line for each top-level key. `indent=` would take ten times as long."""
    encode = json.JSONEncoder(ensure_ascii=False, check_circular=False).encode
    lines = (f'  "{key}": {encode(content[key])}' for key in content)
    return ("{\n" + ",\n".join(lines) + "\n}\n").encode()


def token_names(description: Description) -> dict[int, str]:
    """The token of every id. A Unigram model may list one piece twice."""
    vocab = description["model"]["vocab"]
    listed = {} if isinstance(vocab, dict) else {id_: entry[0] for id_, entry in enumerate(vocab)}
    return listed | {id_: name for name, id_ in token_ids(description).items()}


def around(before: Sequence[str], after: Sequence[str], ids: Mapping[str, int]) -> Step:
    """A post-processor that puts the same tokens around each text of a pair."""

    def items(name: str, type_id: int) -> list[Step]:
        return [
            *(template_item("SpecialToken", token, type_id) for token in before),
            template_item("Sequence", name, type_id),
            *(template_item("SpecialToken", token, type_id) for token in after),
        ]

    used = {token: ids[token] for token in (*before, *after)}
    return template_processor(items("A", 0), items("A", 0) + items("B", 1), used)
