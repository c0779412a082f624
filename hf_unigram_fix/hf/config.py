"""The settings that transformers keeps beside a `tokenizer.json`: reading and checking them."""

from collections.abc import Callable, Mapping
from typing import Any

from ..errors import InputError
from ..files import read_utf8
from .location import Location

CONFIG_FILE = "tokenizer_config.json"
CHAT_TEMPLATE_FILE, CHAT_TEMPLATE_FOLDER = "chat_template.jinja", "additional_chat_templates"
ROLES = {  # With the usual names of their tokens, in the order in which transformers adds them.
    "bos_token": ("<s>", "<bos>", "[BOS]"),
    "eos_token": ("</s>", "<eos>", "[EOS]", "<|endoftext|>"),
    "unk_token": (),
    "sep_token": ("<sep>", "[SEP]"),
    "pad_token": ("<pad>", "[PAD]"),
    "cls_token": ("<cls>", "[CLS]"),
    "mask_token": ("<mask>", "[MASK]"),
}
SETTINGS, SETTINGS_FORMAT = "piece_rules", 1
# The classes that do so unless their config says otherwise. Ours is not one of them.
_PAD_ON_THE_LEFT = ("Llama", "CodeLlama", "Gemma", "Cohere", "XLNet")
EXTRA_TOKENS = ("additional_special_tokens", "extra_special_tokens")
# The settings that a new config takes over from the old one. The others are left out, because they
# tell a class such as LlamaTokenizer how to build a pipeline of its own.
CARRIED = (
    "add_prefix_space",
    "chat_template",
    "clean_up_tokenization_spaces",
    "legacy",
    "model_max_length",
    "model_input_names",
    "padding_side",
    SETTINGS,
    "split_special_tokens",
    "truncation_side",
)


def content_of(token: Any) -> Any:
    """A config gives a token as a string, or with its flags."""
    return token.get("content") if isinstance(token, dict) else getattr(token, "content", token)


def _is_token(value: Any) -> bool:
    return isinstance(content_of(value), str)


def _are_tokens(value: Any) -> bool:
    members = value.values() if isinstance(value, dict) else value
    return isinstance(value, dict | list) and all(map(_is_token, members))


def _are_templates(value: Any) -> bool:
    return isinstance(value, str) or (
        isinstance(value, list)
        and all(isinstance(entry, dict) for entry in value)
        and all(isinstance(entry.get(key), str) for entry in value for key in ("name", "template"))
        and all(entry["name"].isprintable() for entry in value)
    )


def _are_settings(value: Any) -> bool:
    return isinstance(value, dict) and all(
        isinstance(one, bool) or name in ("format", "character_coverage")
        for name, one in value.items()
    )


_FLAGS = ("add_bos_token", "add_eos_token", "add_prefix_space", "legacy")
_SHAPES: dict[str, tuple[Callable[[Any], bool], str]] = {
    **dict.fromkeys(ROLES, (_is_token, "one token")),
    **dict.fromkeys(EXTRA_TOKENS, (_are_tokens, "a list of tokens")),
    **dict.fromkeys(_FLAGS, (lambda value: value in (False, True), "true or false")),
    "added_tokens_decoder": (lambda v: isinstance(v, dict) and _are_tokens(v), "tokens by id"),
    "chat_template": (_are_templates, "a template, or templates by name"),
    SETTINGS: (_are_settings, "flags by name"),
    "extra_ids": (lambda value: type(value) is int and 0 <= value < 1 << 20, "a count"),
    "tokenizer_class": (lambda value: isinstance(value, str), "a name"),
}


def _with_listed_templates(config: dict[str, Any]) -> dict[str, Any]:
    if isinstance(templates := config.get("chat_template"), Mapping):
        listed = [{"name": name, "template": text} for name, text in templates.items()]
        return config | {"chat_template": listed}
    return config


def read_config(source: Location) -> dict[str, Any]:
    """The settings from all the files that transformers takes them from, in its order."""
    config = source.read_json(CONFIG_FILE)
    if "added_tokens_decoder" not in config:
        config |= source.read_json("special_tokens_map.json")
    others = source.find_all(CHAT_TEMPLATE_FOLDER, ".jinja", fetched_after=CHAT_TEMPLATE_FILE)
    paths = {"default": source.find(CHAT_TEMPLATE_FILE)} | {path.stem: path for path in others}
    if templates := {name: read_utf8(path) for name, path in paths.items() if path}:
        config["chat_template"] = templates if others else templates["default"]
    config = _with_listed_templates(config)
    for key, (fits, wanted) in _SHAPES.items():
        if config.get(key) is not None and not fits(config[key]):
            raise InputError(
                f"In the config of {source.name}, {key} must be {wanted}, and is "
                f"{config[key]!a:.60}. Mend it."
            )
    if (config.get("tokenizer_class") or "").startswith(_PAD_ON_THE_LEFT):
        config.setdefault("padding_side", "left")
    return config


def transformers_config(tokenizer: Any) -> dict[str, Any]:
    """What a tokenizer object would save as its config. Empty for one of `tokenizers`."""
    keys = (*ROLES, *CARRIED, "extra_special_tokens")
    config = {key: value for key in keys if (value := getattr(tokenizer, key, None))}
    config[SETTINGS] = getattr(tokenizer, "init_kwargs", {}).get(SETTINGS)
    return _with_listed_templates(config)


def settings_of(config: Mapping[str, Any]) -> dict[str, Any]:
    """The piece rules and the coverage that a folder was trained with, if it says so."""
    settings = dict(config.get(SETTINGS) or {"format": SETTINGS_FORMAT})
    if settings.pop("format", None) != SETTINGS_FORMAT:
        raise InputError(f"{SETTINGS} in the config is not in format 1. Upgrade hf-unigram-fix.")
    return settings


def recorded(settings: Mapping[str, Any]) -> dict[str, Any]:
    """The entry of a config that `settings_of` reads."""
    return {SETTINGS: {"format": SETTINGS_FORMAT, **settings} if settings else None}
