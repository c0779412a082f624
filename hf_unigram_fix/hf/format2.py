"""From format "2.0", which `tokenizers` 1.x writes, back to "1.0", which both versions read."""

from typing import Any

from .byte_level import GPT2_WORDS
from .description import (
    PARTS,
    Description,
    Step,
    added_token,
    metaspace,
    numbered,
    sequence,
    split,
    steps,
    template_item,
    template_processor,
    token_ids,
)

# 0.23 fills in these fields where an old file has none, and 1.x does not.
_LEFT_OUT: dict[str, Step] = {
    "BPE": dict.fromkeys(
        ("dropout", "unk_token", "continuing_subword_prefix", "end_of_word_suffix")
    )
    | dict.fromkeys(("fuse_unk", "byte_fallback", "ignore_merges"), False),
    "Unigram": {"unk_id": None, "byte_fallback": False},
}


def _respelled(node: Any) -> Any:
    if isinstance(node, list):
        return [_respelled(item) for item in node]
    if not isinstance(node, dict):
        return node
    if isinstance(node.get("Regex"), dict):
        return {"Regex": node["Regex"]["pattern"]}
    if node.get("type") == "Split":
        node = {"behavior": "Isolated", "invert": False, **node}
    if node.get("type") == "Metaspace":
        return metaspace(node["prepend_scheme"], node["replacement"], cut=node.get("split", True))
    return {key: _respelled(value) for key, value in node.items()}


def _pre_tokenizers(
    members: list[Step], marker: Step | None, byte_level: bool
) -> list[Step] | None:
    """The steps that 1.x took apart into `members`, a piece normalizer and a flag of the model."""
    prefix_space = marker is not None and marker["type"] == "PrefixSpace"
    if marker is not None and marker["type"] == "Metaspace":
        mark, scheme = marker["replacement"], marker["prepend"]
        cut = members[:1] == [split(mark, "MergedWithNext", "String")]
        members = [metaspace(scheme, mark, cut=cut), *members[cut:]]
        if marker["whitespace_match"] == "any_unicode":
            if not cut or scheme != "always":
                return None
            members.insert(0, {"type": "WhitespaceSplit"})
    elif marker is not None and not (prefix_space and byte_level):
        return None
    if byte_level:
        cut = members[-1:] == [split(GPT2_WORDS, "Isolated")]
        members = members[: len(members) - cut]
        if prefix_space and members:
            return None
        flags = {"add_prefix_space": prefix_space, "trim_offsets": True, "use_regex": cut}
        members.append({"type": "ByteLevel", **flags})
    return members


def _template(processor: Step, names: dict[int, str]) -> Step:
    ids = {}

    def items(pieces: list[Step]) -> list[Step]:
        found = []
        for piece in pieces:
            type_id = piece.get("type_id", 0)
            if "seq" in piece:
                found.append(template_item("Sequence", piece["seq"], type_id))
            for id_ in piece.get("ids", ()):
                name = names.get(id_, f"{NAMELESS}{id_}")
                ids[name] = id_
                found.append(template_item("SpecialToken", name, type_id))
        return found

    return template_processor(items(processor["single"]), items(processor.get("pair") or []), ids)


# Format 2.0 gives a post-processor's tokens by id alone, and before training an id has no token.
NAMELESS = "\0id "


def to_format1(new: Description) -> Description:
    """If format 1.0 cannot say what the piece normalizer does, that key stays."""
    model = dict(new["model"])
    for key, default in _LEFT_OUT.get(model.get("type", ""), {}).items():
        model.setdefault(key, default)
    byte_level = bool(model.pop("byte_level", False))
    old: Description = {"version": "1.0"} | {key: new.get(key) for key in ("truncation", "padding")}
    tokens = (added_token(**token) for token in new.get("added_tokens") or ())
    old["added_tokens"] = numbered(
        ({key: value for key, value in token.items() if key != "control"} for token in tokens),
        model,
    )
    for part in PARTS:
        old[part] = _respelled(new.get(part))
    old["model"] = model

    members = _pre_tokenizers(steps(old, "pre_tokenizer"), new.get("piece_normalizer"), byte_level)
    if members is None:
        old["piece_normalizer"] = new["piece_normalizer"]
    else:
        old["pre_tokenizer"] = sequence("pre_tokenizer", members)
    if (processor := old["post_processor"]) and processor["type"] == "TemplateProcessing":
        untrained = len(model["vocab"]) <= 1
        ids = token_ids(old | {"model": {"vocab": {}}} if untrained else old)
        old["post_processor"] = _template(processor, {id_: name for name, id_ in ids.items()})
    return old
