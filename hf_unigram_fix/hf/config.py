"""Reading and checking the *config*: the settings that transformers keeps beside a tokenizer.

A *role* is a setting that names one token, such as "bos_token". `folder.py` writes a config.
"""

from collections.abc import Callable, Mapping
from typing import Any, NamedTuple

from ..errors import InputError
from ..files import read_utf8
from .description import TOKEN_FLAGS, Step, added_token
from .location import Location

CONFIG_FILE = "tokenizer_config.json"
MODEL_CONFIG_FILE = "config.json"
GENERATION_CONFIG_FILE = "generation_config.json"
CHAT_TEMPLATE_FILE = "chat_template.jinja"  # Holds the chat template named "default".
CHAT_TEMPLATE_FOLDER = "additional_chat_templates"  # Holds a file for each other chat template.

# The standard roles, in the order in which transformers adds their tokens. Each comes with the
# usual names of its token, the likeliest first.
ROLES = {
    "bos_token": (
        "<s>",
        "<bos>",
        "[BOS]",
        "<|begin_of_text|>",
        "<|bos|>",
        "<|startoftext|>",
        "<｜begin▁of▁sentence｜>",
    ),
    "eos_token": (
        "</s>",
        "<eos>",
        "[EOS]",
        "<|endoftext|>",
        "<|end_of_text|>",
        "<|eos|>",
        "<｜end▁of▁sentence｜>",
        # These end a turn of a chat, and so a text only where there is no other end token.
        "<|im_end|>",
        "<|eot_id|>",
        "<end_of_turn>",
        "<|assistant_end|>",
    ),
    "unk_token": (),
    "sep_token": ("<sep>", "[SEP]"),
    "pad_token": (
        "<pad>",
        "[PAD]",
        "<|pad|>",
        "<|padding|>",
        "<|finetune_right_pad_id|>",
        "<｜▁pad▁｜>",
    ),
    "cls_token": ("<cls>", "[CLS]"),
    "mask_token": ("<mask>", "[MASK]"),
}
# The keys for further special tokens. Each holds a list of tokens, or a dict of tokens by role.
EXTRA_TOKENS = ("additional_special_tokens", "extra_special_tokens")

# An entry of our own, with all `Settings` that a folder records, and not only the piece rules.
SETTINGS_KEY = "piece_rules"
SAMPLE_KEY = "training_sample"  # It is there only if the vocabulary was learned from a sample.
SAMPLE_FORMAT = 1
BALANCE_KEY = "balanced_weights"  # It is there only if training has searched the weights.
BALANCE_FORMAT = 1
RESIZED_KEY = "resized_vocabulary"  # In a model's config, once `resize_model` has moved it.

# The settings that a new config takes over from the old one. The others are left out, because they
# tell a class such as LlamaTokenizer how to build a pipeline of its own.
INHERITED_KEYS = (
    "add_prefix_space",
    BALANCE_KEY,
    "chat_template",
    "clean_up_tokenization_spaces",
    "legacy",
    "model_max_length",
    "model_input_names",
    "padding_side",
    SETTINGS_KEY,
    "split_special_tokens",
    SAMPLE_KEY,
    "truncation_side",
)

# The transformers classes whose names begin like this pad on the left by default. The class that
# our folders name does not, so their configs must say so.
_LEFT_PADDING_CLASSES = ("Llama", "CodeLlama", "Gemma", "Cohere", "XLNet")
_EXTRA_IDS_LIMIT = 1 << 20


def content_of(token: Any) -> Any:
    """The text of a token, which a config gives as a string, a dict or an `AddedToken`.

    >>> content_of("<s>"), content_of({"content": "<s>", "lstrip": True})
    ('<s>', '<s>')
    """
    if isinstance(token, dict):
        return token.get("content")
    return getattr(token, "content", token)


def _is_token(value: Any) -> bool:
    return isinstance(content_of(value), str)


def _is_token_dict(value: Any) -> bool:
    return isinstance(value, dict) and all(_is_token(token) for token in value.values())


def _is_token_list_or_dict(value: Any) -> bool:
    if isinstance(value, list):
        return all(_is_token(token) for token in value)
    return _is_token_dict(value)


def _is_flag(value: Any) -> bool:
    return value in (False, True)  # So 0 and 1 pass too.


def _is_count(value: Any) -> bool:
    return type(value) is int and 0 <= value < _EXTRA_IDS_LIMIT


def _is_string(value: Any) -> bool:
    return isinstance(value, str)


def _is_named_chat_template(entry: Any) -> bool:
    return (
        isinstance(entry, dict)
        and isinstance(entry.get("name"), str)
        and isinstance(entry.get("template"), str)
        and entry["name"].isprintable()  # It becomes the name of a file.
    )


def _are_chat_templates(value: Any) -> bool:
    if isinstance(value, list):
        return all(_is_named_chat_template(entry) for entry in value)
    return isinstance(value, str)


class _Check(NamedTuple):
    """What the value of one setting must look like."""

    accepts: Callable[[Any], bool]
    expected: str  # The same in words, for the error message.


_FLAG_KEYS = ("add_bos_token", "add_eos_token", "add_prefix_space", "legacy")
_CHECKS = {
    **dict.fromkeys(ROLES, _Check(_is_token, "one token")),
    **dict.fromkeys(EXTRA_TOKENS, _Check(_is_token_list_or_dict, "a list of tokens")),
    **dict.fromkeys(_FLAG_KEYS, _Check(_is_flag, "true or false")),
    "added_tokens_decoder": _Check(_is_token_dict, "tokens by id"),
    "chat_template": _Check(_are_chat_templates, "a template, or templates by name"),
    SETTINGS_KEY: _Check(lambda value: isinstance(value, dict), "settings by name"),
    "extra_ids": _Check(_is_count, "a count"),
    "tokenizer_class": _Check(_is_string, "a name"),
}


def check_config(config: dict[str, Any], source_name: str) -> None:
    for key, check in _CHECKS.items():
        value = config.get(key)
        if value is not None and not check.accepts(value):
            raise InputError(
                f"In the config of {source_name}, {key} must be {check.expected}, and is "
                f"{value!a:.60}. Mend it."
            )


def read_config(source: Location) -> dict[str, Any]:
    """The settings from all the files that transformers takes them from, in its order."""
    config = source.read_json(CONFIG_FILE)
    if "added_tokens_decoder" not in config:
        config |= source.read_json("special_tokens_map.json")
    chat_templates = _read_chat_templates(source)
    if chat_templates is not None:
        config["chat_template"] = chat_templates
    config = with_chat_templates_as_list(config)
    check_config(config, source.name)

    class_name = config.get("tokenizer_class") or ""
    if class_name.startswith(_LEFT_PADDING_CLASSES):
        config.setdefault("padding_side", "left")
    return config


def _read_chat_templates(source: Location) -> str | dict[str, str] | None:
    """The chat templates that have files of their own: the default alone, or all by name."""
    # `find_all` relies on the order of these two calls.
    named_paths = source.find_all(CHAT_TEMPLATE_FOLDER, ".jinja", fetched_after=CHAT_TEMPLATE_FILE)
    default_path = source.find(CHAT_TEMPLATE_FILE)
    if not named_paths:
        return read_utf8(default_path) if default_path else None
    paths = {"default": default_path} | {path.stem: path for path in named_paths}
    return {name: read_utf8(path) for name, path in paths.items() if path}


def with_chat_templates_as_list(config: dict[str, Any]) -> dict[str, Any]:
    """`config`, with a dict of chat templates turned into the list that a config file holds."""
    chat_templates = config.get("chat_template")
    if not isinstance(chat_templates, Mapping):
        return config
    entries = [{"name": name, "template": text} for name, text in chat_templates.items()]
    return config | {"chat_template": entries}


def transformers_config(tokenizer: Any) -> dict[str, Any]:
    """What a tokenizer object would save as its config. A plain `Tokenizer` has no settings."""
    config = {}
    for key in (*ROLES, *INHERITED_KEYS, "extra_special_tokens"):
        value = getattr(tokenizer, key, None)
        if value:
            config[key] = value
    # transformers makes no attribute for a key that it does not know.
    init_kwargs = getattr(tokenizer, "init_kwargs", {})
    config[SETTINGS_KEY] = init_kwargs.get(SETTINGS_KEY)
    return with_chat_templates_as_list(config)


def chat_templates(config: Mapping[str, Any]) -> dict[str, str]:
    """Each chat template of a config, by its name. The usual one is "default"."""
    entries = config.get("chat_template") or []
    if isinstance(entries, str):
        return {"default": entries}
    return {entry["name"]: entry["template"] for entry in entries}


def decoding_as_bpe(config: dict[str, Any]) -> dict[str, Any]:
    """The config of a BPE tokenizer, for a model of another kind that must decode as that did.

    Only for BPE does transformers ignore the setting that drops the space in "x != y".
    """
    return config | {"clean_up_tokenization_spaces": False}


def added_tokens_in(config: Mapping[str, Any]) -> list[Step]:
    """The entries for "added_tokens" that a config lists, in the order of their ids."""
    listed = config.get("added_tokens_decoder") or {}
    tokens = []
    for id_, entry in listed.items():
        if id_.isdecimal() and isinstance(entry, dict):
            flags = {name: bool(entry.get(name)) for name in TOKEN_FLAGS}
            tokens.append(added_token(entry["content"], id=int(id_), **flags))
    return sorted(tokens, key=lambda token: token["id"])
