"""A tokenizer as plain data, and small functions that read and build that data.

A *description* is the content of a `tokenizer.json` in format "1.0". Its *parts* are the
normalizer, the pre-tokenizer, the post-processor and the decoder. Each part is None, one *step*,
or a "Sequence" of steps.

The order of the keys in these dicts is their order in the files that we write.
"""

import json
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

from .models import ModelJson, model_ids

Description = dict[str, Any]
Step = dict[str, Any]  # Also any other object inside a description, such as an added token.

ADAPTER_KEY = "sentencepiece_adapter"  # An adapter's description has its model under this key.
FORMAT_1 = "1.0"  # What tokenizers 0.23 writes, and both versions read.
FORMAT_2 = "2.0"  # What tokenizers 1.x writes.

PARTS_AROUND_THE_MODEL = ("normalizer", "pre_tokenizer", "decoder")
SPACE_MARK = "▁"
TOKEN_FLAGS = ("single_word", "lstrip", "rstrip", "normalized", "special")  # Of an added token.

# The parts, each with the key under which its "Sequence" lists its steps.
PARTS = {
    "normalizer": "normalizers",
    "pre_tokenizer": "pretokenizers",
    "post_processor": "processors",
    "decoder": "decoders",
}


def new_description(model: ModelJson, **parts: Any) -> Description:
    """A description with `model` and `parts`. What is not given is empty."""
    empty = dict.fromkeys(("truncation", "padding", *PARTS))
    return {"version": FORMAT_1, "added_tokens": [], **empty, **parts, "model": model}


def to_json(content: Any) -> bytes:
    """JSON with one line for each top-level key. `indent=` would take ten times as long."""
    encode = json.JSONEncoder(ensure_ascii=False, check_circular=False).encode
    lines = (f'  "{key}": {encode(content[key])}' for key in content)
    return ("{\n" + ",\n".join(lines) + "\n}\n").encode()


# Steps


def steps(description: Description, part: str) -> list[Step]:
    """The steps of one part, such as "normalizer", as a flat list without any "Sequence".

    >>> inner = sequence("normalizer", [{"type": "NFC"}, {"type": "Lowercase"}])
    >>> steps({"normalizer": inner}, "normalizer"), steps({}, "decoder")
    ([{'type': 'NFC'}, {'type': 'Lowercase'}], [])
    """
    return _flatten(description.get(part), part)


def _flatten(step: Step | None, part: str) -> list[Step]:
    if step is None:
        return []
    if step.get("type") != "Sequence":
        return [step]
    flat_steps = []
    for member in step.get(PARTS[part], ()):  # 1.x loads a Sequence that lacks its list.
        flat_steps += _flatten(member, part)
    return flat_steps


def sequence(part: str, members: list[Step]) -> Step | None:
    """The value of a part that runs `members` in order. This is the inverse of `steps`."""
    if not members:
        return None
    if len(members) == 1:
        return members[0]
    return {"type": "Sequence", PARTS[part]: members}


def replace(pattern: str, content: str, pattern_type: str = "String") -> Step:
    """A Replace step, for a normalizer or a decoder. `pattern_type` is "String" or "Regex"."""
    return {"type": "Replace", "pattern": {pattern_type: pattern}, "content": content}


def split(pattern: str, behavior: str, pattern_type: str = "Regex") -> Step:
    """A Split step, for a pre-tokenizer. `pattern_type` is "String" or "Regex"."""
    return {
        "type": "Split",
        "pattern": {pattern_type: pattern},
        "behavior": behavior,
        "invert": False,
    }


def metaspace(prepend_scheme: str, replacement: str = SPACE_MARK, *, cut: bool = True) -> Step:
    """A Metaspace step. With `cut`, it begins a new word at each space."""
    return {
        "type": "Metaspace",
        "replacement": replacement,
        "prepend_scheme": prepend_scheme,
        "split": cut,
    }


# Post-processors.


def template_processor(single: list[Step], pair: list[Step], ids: dict[str, int]) -> Step:
    """A TemplateProcessing step, from its items for one text and for a pair of texts.

    `ids` has the id of each token that the items name.
    """
    special_tokens = {
        token: {"id": token, "ids": [id_], "tokens": [token]} for token, id_ in ids.items()
    }
    return {
        "type": "TemplateProcessing",
        "single": single,
        "pair": pair,
        "special_tokens": special_tokens,
    }


def template_item(item_type: str, name: str, type_id: int) -> Step:
    """An item of a TemplateProcessing step: a "SpecialToken", or the "Sequence" "A" or "B"."""
    return {item_type: {"id": name, "type_id": type_id}}


def processor_that_adds(
    before: Sequence[str], after: Sequence[str], ids: Mapping[str, int]
) -> Step:
    """A post-processor that puts the same tokens around a single text and each text of a pair."""

    def with_tokens(text_name: str, type_id: int) -> list[Step]:
        return [
            *(template_item("SpecialToken", token, type_id) for token in before),
            template_item("Sequence", text_name, type_id),
            *(template_item("SpecialToken", token, type_id) for token in after),
        ]

    added_ids = {token: ids[token] for token in (*before, *after)}
    return template_processor(
        single=with_tokens("A", type_id=0),
        pair=with_tokens("A", type_id=0) + with_tokens("B", type_id=1),
        ids=added_ids,
    )


# Tokens and their ids


def added_token(content: str, **fields: Any) -> Step:
    """An entry of "added_tokens". It is a special token, unless `fields` say otherwise."""
    return {
        "id": 0,
        "content": content,
        "single_word": False,
        "lstrip": False,
        "rstrip": False,
        "normalized": False,
        "special": True,
        **fields,
    }


def with_loaded_ids(tokens: Iterable[Step], model: ModelJson) -> list[Step]:
    """Copies of added tokens with the ids that loading gives them, in the order of those ids.

    A token that is a piece of `model` gets the id of that piece. Any other gets the next free id.

    >>> tokens = with_loaded_ids(map(added_token, ["<new>", "b"]), {"vocab": {"a": 0, "b": 1}})
    >>> [(token["content"], token["id"]) for token in tokens]
    [('b', 1), ('<new>', 2)]
    """
    ids = dict(model_ids(model))
    next_free_id = len(model["vocab"])
    numbered_tokens = []
    for token in tokens:
        content = token["content"]
        if content not in ids:
            ids[content] = next_free_id
            next_free_id += 1
        numbered_tokens.append(token | {"id": ids[content]})
    return sorted(numbered_tokens, key=lambda token: token["id"])


def token_ids(description: Description) -> dict[str, int]:
    """The id of every piece and added token."""
    added_ids = {token["content"]: token["id"] for token in description["added_tokens"]}
    return model_ids(description["model"]) | added_ids


def token_names(description: Description) -> dict[int, str]:
    """The token of every id."""
    vocab = description["model"]["vocab"]
    names: dict[int, str] = {}
    if not isinstance(vocab, dict):
        # A Unigram model may list one piece twice, and `token_ids` has only one of its ids.
        names = {id_: entry[0] for id_, entry in enumerate(vocab)}
    return names | {id_: token for token, id_ in token_ids(description).items()}


def is_adapter(description: Description) -> bool:
    """Whether the description is an adapter's, and not a standard one."""
    return ADAPTER_KEY in description
