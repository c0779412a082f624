"""A tokenizer folder in memory: which config and which files go with a description."""

import re
from collections.abc import Container, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, NamedTuple, Self

from .config import (
    CHAT_TEMPLATE_FILE,
    CHAT_TEMPLATE_FOLDER,
    CONFIG_FILE,
    EXTRA_TOKENS,
    INHERITED_KEYS,
    ROLES,
    chat_templates,
    content_of,
)
from .description import Description, Step, is_adapter, new_description, to_json
from .models import unknown_token
from .references import referenced_tokens, tokens_around_text

TOKENIZER_FILE = "tokenizer.json"
ID_MAP_FILE = "id_map.json"
PLAIN_CLASS = "PreTrainedTokenizerFast"
ADAPTER_CLASS = "SentencePieceAdapterTokenizer"
# These classes of transformers run the pipeline that `tokenizer.json` describes.
PLAIN_CLASSES = (PLAIN_CLASS, "TokenizersBackend")
FAITHFUL_CLASSES = (*PLAIN_CLASSES, ADAPTER_CLASS)
# The names under which a SentencePiece model is published.
MODEL_FILES = (
    "tokenizer.model",
    "spiece.model",
    "sentencepiece.bpe.model",
    "sentencepiece.model",
    "spm.model",
    "source.spm",
)
# We write a SentencePiece model of this name beside some `tokenizer.json` files, for llama.cpp's
# converter.
SENTENCEPIECE_FILE = "tokenizer.model"


# The arguments of a class that are about the original's own files and tokens, or about how it was
# fetched. Among them is "token", the credential for the Hub.
_STALE_ARGUMENT = re.compile(
    r"(.*_)?(file|token|id|path|dir)"
    r"|tokenizer_class|vocab_size|backend|is_local|written_by"
    r"|revision|subfolder|local_files_only|trust_remote_code"
)


class TokenizerClass(NamedTuple):
    """A class of transformers that is to load a folder, and what the class needs there."""

    name: str
    settings: dict[str, Any]  # For the config.
    files: dict[str, bytes]  # By name.

    @classmethod
    def of(cls, name: str, arguments: Mapping[str, Any], files: dict[str, bytes]) -> Self:
        """The class, with those of its arguments that still hold for another vocabulary."""
        settings = {
            key: value
            for key, value in arguments.items()
            if isinstance(value, str | bool | int) and not _STALE_ARGUMENT.fullmatch(key)
        }
        # Without this suffix, transformers 4 and 5 both know the name.
        return cls(name.removesuffix("Fast"), settings, files)


@dataclass(frozen=True)
class Folder:
    """The content of a tokenizer folder, in memory."""

    description: Description
    # The config of the tokenizer that this one came from. `new_config` is what gets written.
    config: dict[str, Any] = field(default_factory=dict)
    # The files that describe this very tokenizer, and so may stay beside it.
    read_from: tuple[Path, ...] = ()
    # Most classes rebuild the pipeline when they load a folder. So a folder names one only if it
    # is known to rebuild the same.
    tokenizer_class: TokenizerClass | None = None
    # By their text: the added tokens that have other flags in transformers than in the file.
    tokens_in_transformers: Mapping[str, Step] = field(default_factory=dict)
    model_for_llama_cpp: bytes | None = None
    id_map: bytes | None = None  # Only a resized tokenizer has one.

    def roles(self) -> dict[str, str]:
        """The token of each role, such as {"bos_token": "<s>"}. Only added tokens get roles."""
        is_special = {
            token["content"]: token["special"] for token in self.description["added_tokens"]
        }
        # A byte-level model has no unknown token, and its config may still give one the role.
        unknown = unknown_token(self.description["model"]) or self.config.get("unk_token")
        config = self.config | {"unk_token": unknown}
        roles = _standard_roles(config, is_special)

        around_text = set(referenced_tokens(self.description | {"padding": None}))
        if "mask_token" in roles and around_text == {
            roles.get("bos_token"),
            roles.get("eos_token"),
        }:
            # As in XLM-R, whose class knows these roles and whose config does not name them.
            roles = {"cls_token": roles["bos_token"], "sep_token": roles["eos_token"]} | roles
        return roles | _model_specific_roles(config, is_special)

    def new_config(self) -> dict[str, Any]:
        """The content of the `tokenizer_config.json` that goes with the description."""
        added_tokens = {token["content"]: token for token in self.description["added_tokens"]}
        roles = self.roles()
        named_class = self._named_class()
        config: dict[str, Any] = {"tokenizer_class": named_class.name, **named_class.settings}
        config |= roles

        before, after = tokens_around_text(self.description)
        config["add_bos_token"] = roles.get("bos_token") in before
        config["add_eos_token"] = roles.get("eos_token") in after

        extra_tokens = _listed_extra_tokens(self.config)
        if extra_tokens is not None:
            config["additional_special_tokens"] = [
                token for token in extra_tokens if token in added_tokens
            ]

        # With this key, transformers ignores stale lists of tokens in the same folder.
        config["added_tokens_decoder"] = {}
        for entry in self.added_tokens_in_transformers():
            id_ = entry.pop("id")
            config["added_tokens_decoder"][str(id_)] = entry

        config["clean_up_tokenization_spaces"] = False
        # transformers 4 would add token_type_ids, which most models refuse.
        config["model_input_names"] = ["input_ids", "attention_mask"]
        for key in INHERITED_KEYS:
            if self.config.get(key) is not None:
                config[key] = self.config[key]
        return config

    def added_tokens_in_transformers(self) -> list[Step]:
        return [
            self.tokens_in_transformers.get(token["content"], token) | {"id": token["id"]}
            for token in self.description["added_tokens"]
        ]

    def _named_class(self) -> TokenizerClass:
        if self.tokenizer_class is not None:
            return self.tokenizer_class
        name = ADAPTER_CLASS if is_adapter(self.description) else PLAIN_CLASS
        return TokenizerClass(name, settings={}, files={})

    def files(self) -> dict[str, bytes]:
        """The content of each file, by its path in the folder."""
        optional = {SENTENCEPIECE_FILE: self.model_for_llama_cpp, ID_MAP_FILE: self.id_map}
        return {
            TOKENIZER_FILE: to_json(new_description({}) | self.description),  # In one order.
            CONFIG_FILE: to_json(self.new_config()),
            **_chat_template_files(self.config),
            **self._named_class().files,
            **{name: content for name, content in optional.items() if content is not None},
        }


def _standard_roles(config: dict[str, Any], is_special: dict[str, bool]) -> dict[str, str]:
    """The token of each role in `ROLES`. `is_special` has an entry for each added token.

    Where the config names no added token, a special token with a usual name takes the role. A role
    that the config sets to None stays empty.
    """
    roles = {}
    for role, usual_names in ROLES.items():
        if role in config and config[role] is None:
            continue
        named_token = content_of(config.get(role))
        if named_token in is_special:
            roles[role] = named_token
            continue
        for name in usual_names:
            if is_special.get(name):
                roles[role] = name
                break
    return roles


def _model_specific_roles(config: dict[str, Any], added_tokens: Container[str]) -> dict[str, str]:
    """The token of each role that is not in `ROLES`, such as "image_token".

    Such a role is a key of the config itself, or of a dict under one of `EXTRA_TOKENS`.
    """
    entries = list(config.items())
    for key in EXTRA_TOKENS:
        if isinstance(config.get(key), dict):
            entries += config[key].items()

    roles = {}
    for key, value in entries:
        if key.endswith("_token") and key not in ROLES:
            token = content_of(value)
            if isinstance(token, str) and token in added_tokens:
                roles[key] = token
    return roles


def _listed_extra_tokens(config: dict[str, Any]) -> list[str] | None:
    """The distinct tokens in the lists under `EXTRA_TOKENS`, or None if there is no such list."""
    token_lists = [config[key] for key in EXTRA_TOKENS if isinstance(config.get(key), list)]
    if not token_lists:
        return None
    tokens = [content_of(token) for token_list in token_lists for token in token_list]
    return list(dict.fromkeys(tokens))


def _chat_template_files(config: dict[str, Any]) -> dict[str, bytes]:
    """The content of a file for each chat template, by its path in the folder."""
    files = {}
    for name, template in chat_templates(config).items():
        if name == "default":
            path = CHAT_TEMPLATE_FILE
        else:
            stem = Path(name).name  # A name with slashes must not lead out of the folder.
            path = f"{CHAT_TEMPLATE_FOLDER}/{stem}.jinja"
        files[path] = template.encode()
    return files
