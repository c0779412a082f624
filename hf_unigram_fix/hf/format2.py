"""From format "2.0", which `tokenizers` 1.x writes, back to "1.0", which both versions read.

Format 2.0 takes two pre-tokenizers apart, and this module puts them together again:

- Metaspace becomes a *piece normalizer*, which is a new part under the key "piece_normalizer", and
  a Split before each mark.
- ByteLevel becomes the flag "byte_level" of the model, a Split by GPT-2's pattern, and a piece
  normalizer if it adds a prefix space.

Format 2.0 also gives the tokens of a post-processor by id alone.
"""

from typing import Any

from .byte_level import BYTE_LEVEL_STEP, GPT2_WORDS
from .description import (
    FORMAT_1,
    PARTS,
    Description,
    Step,
    added_token,
    metaspace,
    sequence,
    split,
    steps,
    template_item,
    template_processor,
    token_ids,
    with_loaded_ids,
)
from .models import BPE, UNIGRAM, ModelJson

# Before training, an id in a post-processor may have no token. Format 1.0 needs a name for it, so
# the name is this prefix and the id.
NAMELESS_PREFIX = "\0id "

# 0.23 fills in these fields of a model where an old file has none, and 1.x does not.
_MODEL_DEFAULTS: dict[str, ModelJson] = {
    BPE: {
        "dropout": None,
        "unk_token": None,
        "continuing_subword_prefix": None,
        "end_of_word_suffix": None,
        "fuse_unk": False,
        "byte_fallback": False,
        "ignore_merges": False,
    },
    UNIGRAM: {"unk_id": None, "byte_fallback": False},
}


def to_format1(saved: dict[str, Any]) -> Description:
    """The description of a tokenizer that was saved in format 2.0.

    If format 1.0 cannot say what the piece normalizer does, the key "piece_normalizer" stays.
    """
    model = dict(saved["model"])
    defaults = _MODEL_DEFAULTS.get(model.get("type", ""), {})
    for key, default in defaults.items():
        model.setdefault(key, default)
    byte_level = bool(model.pop("byte_level", False))

    added_tokens = (_convert_added_token(token) for token in saved.get("added_tokens") or ())
    description: Description = {
        "version": FORMAT_1,
        "truncation": saved.get("truncation"),
        "padding": saved.get("padding"),
        "added_tokens": with_loaded_ids(added_tokens, model),
    }
    for part in PARTS:
        description[part] = _convert_steps(saved.get(part))
    description["model"] = model

    pre_tokenizers = _join_pre_tokenizers(
        steps(description, "pre_tokenizer"), saved.get("piece_normalizer"), byte_level
    )
    if pre_tokenizers is None:
        description["piece_normalizer"] = saved["piece_normalizer"]
    else:
        description["pre_tokenizer"] = sequence("pre_tokenizer", pre_tokenizers)

    processor = description["post_processor"]
    if processor and processor["type"] == "TemplateProcessing":
        description["post_processor"] = _convert_processor(processor, _names_by_id(description))
    return description


def _convert_added_token(token: Step) -> Step:
    entry = added_token(**token)
    entry.pop("control", None)  # Format 1.0 has no such flag.
    return entry


def _convert_steps(node: Any) -> Any:
    """A copy of a part, or of any JSON value inside one, with the fields of format 1.0."""
    if isinstance(node, list):
        return [_convert_steps(item) for item in node]
    if not isinstance(node, dict):
        return node
    if isinstance(node.get("Regex"), dict):
        return {"Regex": node["Regex"]["pattern"]}
    if node.get("type") == "Metaspace":
        return metaspace(node["prepend_scheme"], node["replacement"], cut=node.get("split", True))
    if node.get("type") == "Split":
        node = {"behavior": "Isolated", "invert": False, **node}
    return {key: _convert_steps(value) for key, value in node.items()}


def _join_pre_tokenizers(
    pre_tokenizers: list[Step], piece_normalizer: Step | None, byte_level: bool
) -> list[Step] | None:
    """The pre-tokenizers of format 1.0 that 1.x took apart into these three arguments.

    Returns None if no steps of format 1.0 do the same.
    """
    prefix_space = False
    if piece_normalizer is not None:
        if piece_normalizer["type"] == "Metaspace":
            joined = _join_metaspace(pre_tokenizers, piece_normalizer)
            if joined is None:
                return None
            pre_tokenizers = joined
        elif piece_normalizer["type"] == "PrefixSpace" and byte_level:
            prefix_space = True
        else:
            return None
    if byte_level:
        return _join_byte_level(pre_tokenizers, prefix_space)
    return pre_tokenizers


def _join_metaspace(pre_tokenizers: list[Step], piece_normalizer: Step) -> list[Step] | None:
    """The steps with Metaspace at their start, or None if that would not do the same."""
    mark = piece_normalizer["replacement"]
    prepend_scheme = piece_normalizer["prepend"]
    split_before_marks = split(mark, "MergedWithNext", pattern_type="String")
    cuts = bool(pre_tokenizers) and pre_tokenizers[0] == split_before_marks
    if cuts:
        pre_tokenizers = pre_tokenizers[1:]
    joined = [metaspace(prepend_scheme, mark, cut=cuts), *pre_tokenizers]

    if piece_normalizer["whitespace_match"] != "any_unicode":
        return joined
    # Metaspace replaces plain spaces only. WhitespaceSplit can deal with the other whitespace,
    # provided that the text is cut there anyway and that every word gets a mark.
    if cuts and prepend_scheme == "always":
        return [{"type": "WhitespaceSplit"}, *joined]
    return None


def _join_byte_level(pre_tokenizers: list[Step], prefix_space: bool) -> list[Step] | None:
    """The steps with ByteLevel at their end, or None if that would not do the same."""
    use_regex = bool(pre_tokenizers) and pre_tokenizers[-1] == split(GPT2_WORDS, "Isolated")
    if use_regex:
        pre_tokenizers = pre_tokenizers[:-1]
    if prefix_space and pre_tokenizers:
        return None  # ByteLevel would add a space to each word that the earlier steps give.
    byte_level_step = BYTE_LEVEL_STEP | {"add_prefix_space": prefix_space, "use_regex": use_regex}
    return [*pre_tokenizers, byte_level_step]


def _names_by_id(description: Description) -> dict[int, str]:
    """The token of each id. If the model is not trained yet, only the added tokens count."""
    is_untrained = len(description["model"]["vocab"]) <= 1
    if is_untrained:
        description = description | {"model": {"vocab": {}}}
    return {id_: token for token, id_ in token_ids(description).items()}


def _convert_processor(processor: Step, names: dict[int, str]) -> Step:
    """A TemplateProcessing step of format 2.0 as one of format 1.0, which names its tokens."""
    added_ids = {}

    def convert_items(saved_items: list[Step]) -> list[Step]:
        items = []
        for saved_item in saved_items:
            type_id = saved_item.get("type_id", 0)
            if "seq" in saved_item:
                items.append(template_item("Sequence", saved_item["seq"], type_id))
            for id_ in saved_item.get("ids", ()):
                token = names.get(id_, f"{NAMELESS_PREFIX}{id_}")
                added_ids[token] = id_
                items.append(template_item("SpecialToken", token, type_id))
        return items

    single = convert_items(processor["single"])
    pair = convert_items(processor.get("pair") or [])
    return template_processor(single, pair, added_ids)
