"""Tokenizer folders: finding them on the disk or the Hub, reading them, and writing them."""

import json
import re
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from ..errors import InputError
from ..files import PathLike, write_folder
from .description import Description, to_json, unknown_token
from .layout import referenced_tokens

TOKENIZER_FILE, CONFIG_FILE = "tokenizer.json", "tokenizer_config.json"
ADAPTER_CLASS = "SentencePieceAdapterTokenizer"
_CHAT_TEMPLATE_FILE = "chat_template.jinja"
_HUB_NAME = re.compile(r"\w[\w.-]*(/[\w.-]+)?")

_ROLES = {
    "bos_token": ("<s>", "<bos>", "[BOS]"),
    "eos_token": ("</s>", "<eos>", "[EOS]", "<|endoftext|>"),
    "pad_token": ("<pad>", "[PAD]"),
    "mask_token": ("<mask>", "[MASK]"),
    "cls_token": ("<cls>", "[CLS]"),
    "sep_token": ("<sep>", "[SEP]"),
    "unk_token": (),
}
# The settings that a new config takes over from the old one. The others are left out, because they
# tell a class such as LlamaTokenizer how to build a pipeline of its own.
_CARRIED = (
    "chat_template",
    "model_max_length",
    "model_input_names",
    "padding_side",
    "truncation_side",
)


def _listed(templates: Mapping[str, str]) -> list[dict[str, str]]:
    return [{"name": name, "template": text} for name, text in templates.items()]


class Location:
    """Where a tokenizer is published: a file, a folder or a Hub name."""

    def __init__(self, name: PathLike) -> None:
        self.name, self.path = str(name), Path(name)
        if not self.path.exists() and (
            not isinstance(name, str)
            or not _HUB_NAME.fullmatch(name)
            or self.path.suffix in (".json", ".model")
        ):
            raise FileNotFoundError(f"{name} does not exist. Give a file, a folder or a Hub name.")

    def find(self, *names: str) -> Path | None:
        """The first of `names` that the folder or the Hub repository has."""
        for name in () if self.path.is_file() else names:
            found = self.path / name if self.path.is_dir() else self._download(name)
            if found is not None and found.is_file():
                return found
        return None

    def _download(self, name: str) -> Path | None:
        from huggingface_hub import errors, hf_hub_download

        try:
            return Path(hf_hub_download(self.name, name))
        except Exception as error:  # Each version of the client has other errors for "no".
            if isinstance(error, errors.EntryNotFoundError):
                return None
            raise InputError(
                f"{self.name} is no file or folder, and the Hub did not serve it "
                f"({str(error).strip().splitlines()[0]}). Check the name, or log in."
            ) from error

    def read_json(self, name: str) -> dict[str, Any]:
        path = self.find(name)
        return read_json(path) if path else {}

    def config(self) -> dict[str, Any]:
        """The settings for transformers, from all the files that it takes them from."""
        config = self.read_json("special_tokens_map.json") | self.read_json(CONFIG_FILE)
        if template := self.find(_CHAT_TEMPLATE_FILE):
            config["chat_template"] = template.read_text(encoding="utf-8")
            others = sorted((self.path / "additional_chat_templates").glob("*.jinja"))
            if others:
                named = {"default": template} | {path.stem: path for path in others}
                config["chat_template"] = _listed(
                    {name: path.read_text("utf-8") for name, path in named.items()}
                )
        return config


def read_json(path: Path) -> dict[str, Any]:
    try:
        content = json.loads(path.read_bytes())
    except (ValueError, RecursionError) as error:
        raise InputError(f"{path} is not valid JSON ({error}). Fetch or save it again.") from error
    if not isinstance(content, dict):
        raise InputError(f"{path} holds no JSON object, so it is not a tokenizer's file.")
    return content


def content_of(token: Any) -> Any:
    """A config gives a token as a string, or with its flags."""
    return token.get("content") if isinstance(token, dict) else getattr(token, "content", token)


def transformers_config(tokenizer: Any) -> dict[str, Any]:
    """What a tokenizer object would save as its config. Empty for one of `tokenizers`."""
    keys = (*_ROLES, *_CARRIED, "extra_special_tokens")
    config = {key: value for key in keys if (value := getattr(tokenizer, key, None))}
    if isinstance(templates := config.get("chat_template"), dict):
        config["chat_template"] = _listed(templates)
    return config


@dataclass(frozen=True)
class Folder:
    """The content of a tokenizer folder."""

    description: Description
    config: dict[str, Any] = field(default_factory=dict)  # Of the tokenizer that it came from.

    def new_config(self) -> dict[str, Any]:
        added = {token["content"]: token for token in self.description["added_tokens"]}
        # Every other class of transformers rebuilds the pipeline when it loads the folder.
        config: dict[str, Any] = {"tokenizer_class": "PreTrainedTokenizerFast"}
        if self.description["version"] != "1.0":
            config["tokenizer_class"] = ADAPTER_CLASS
        given = self.config | {"unk_token": unknown_token(self.description["model"])}
        for role, usual in _ROLES.items():
            names = (content_of(given.get(role)), *usual)
            if name := next(
                (name for name in names if name in added and added[name]["special"]), None
            ):
                config[role] = name
        frame = referenced_tokens(self.description | {"padding": None})
        if "mask_token" in config and set(frame) == {
            config.get("bos_token"),
            config.get("eos_token"),
        }:
            # As in XLM-R, whose class knows these roles and whose config does not name them.
            config = {"cls_token": config["bos_token"], "sep_token": config["eos_token"]} | config
        extra = given.get("extra_special_tokens") or given.get("additional_special_tokens")
        for role, token in (given | extra if isinstance(extra, dict) else given).items():
            if (
                role.endswith("_token")
                and role not in _ROLES
                and isinstance(name := content_of(token), str)
                and name in added
            ):
                config[role] = name
        if isinstance(extra, list):
            config["additional_special_tokens"] = [n for n in map(content_of, extra) if n in added]
        # With this key, transformers ignores stale lists of tokens in the same folder.
        config["added_tokens_decoder"] = {
            str(token["id"]): {key: value for key, value in token.items() if key != "id"}
            for token in added.values()
        }
        config["clean_up_tokenization_spaces"] = False
        return config | {key: self.config[key] for key in _CARRIED if key in self.config}

    def save(self, path: PathLike, more_files: Mapping[str, bytes] | None = None) -> None:
        files = {TOKENIZER_FILE: to_json(self.description), CONFIG_FILE: to_json(self.new_config())}
        # transformers prefers this file, so an older one would win over the config.
        templates = self.config.get("chat_template") or []
        for entry in _listed({"default": templates}) if isinstance(templates, str) else templates:
            other = f"additional_chat_templates/{Path(entry['name']).name}.jinja"
            name = _CHAT_TEMPLATE_FILE if entry["name"] == "default" else other
            files[name] = entry["template"].encode()
        write_folder(path, {**files, **(more_files or {})})
