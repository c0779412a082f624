"""A tokenizer folder, and how it is written."""

import os
import warnings
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from ..errors import InputError
from ..files import PathLike, set_aside, write_folder
from .config import (
    CARRIED,
    CHAT_TEMPLATE_FILE,
    CHAT_TEMPLATE_FOLDER,
    CONFIG_FILE,
    EXTRA_TOKENS,
    ROLES,
    content_of,
)
from .description import Description, to_json
from .models import unknown_token
from .references import frame_tokens, referenced_tokens

TOKENIZER_FILE, ID_MAP_FILE = "tokenizer.json", "id_map.json"
ADAPTER_CLASS = "SentencePieceAdapterTokenizer"
MODEL_FILES = (
    "tokenizer.model",
    "spiece.model",
    "sentencepiece.bpe.model",
    "sentencepiece.model",
    "spm.model",
    "source.spm",
)
_OPTIONAL_FILES = (CHAT_TEMPLATE_FILE, f"{CHAT_TEMPLATE_FOLDER}/*.jinja", ID_MAP_FILE)
_OUR_FILES = (TOKENIZER_FILE, CONFIG_FILE, *_OPTIONAL_FILES)
# Some loaders take their tokens from these, whatever `tokenizer.json` says.
_RIVAL_FILES = (*MODEL_FILES, "tekken.json", "special_tokens_map.json", "added_tokens.json")


def files_in(folder: PathLike) -> list[Path]:
    """The files of the kinds that we write, with those that we have set aside."""
    return [
        path
        for name in _OUR_FILES
        for end in ("", ".old*")
        for path in Path(folder).glob(name + end)
    ]


def written_to(folder: PathLike) -> Callable[[str], bool]:
    """Tells whether a path is one of the files that an earlier run wrote to `folder`."""
    ours = set(map(os.path.realpath, files_in(folder)))
    return lambda path: bool(ours) and os.path.realpath(path) in ours


def check_folder(folder: PathLike, corpus_files: Iterable[str]) -> None:
    """Refuse to write a folder in which a file of the corpus would be replaced."""
    if clash := next(filter(written_to(folder), corpus_files), None):
        raise InputError(
            f"{clash} is one of the inputs, and would be replaced. Name another output."
        )


@dataclass(frozen=True)
class Folder:
    description: Description
    config: dict[str, Any] = field(default_factory=dict)  # Of the tokenizer that it came from.
    sources: tuple[Path, ...] = ()  # The files that describe this very tokenizer.

    def roles(self) -> dict[str, str]:
        """The token of each role. Where the config is silent, a token's usual name decides."""
        added = {token["content"]: token["special"] for token in self.description["added_tokens"]}
        given: dict[str, Any] = self.config | {
            "unk_token": unknown_token(self.description["model"])
        }
        roles = {}
        for role, usual in ROLES.items():
            if role not in given or given[role] is not None:
                named = [name for name in [content_of(given.get(role))] if name in added]
                if found := named or [name for name in usual if added.get(name)]:
                    roles[role] = found[0]
        frame = set(referenced_tokens(self.description | {"padding": None}))
        if "mask_token" in roles and frame == {roles.get("bos_token"), roles.get("eos_token")}:
            # As in XLM-R, whose class knows these roles and whose config does not name them.
            roles = {"cls_token": roles["bos_token"], "sep_token": roles["eos_token"]} | roles
        by_role = (given[key] for key in EXTRA_TOKENS if isinstance(given.get(key), dict))
        for role, token in (item for some in (given, *by_role) for item in some.items()):
            name = content_of(token) if role.endswith("_token") and role not in ROLES else None
            if isinstance(name, str) and name in added:
                roles[role] = name
        return roles

    def new_config(self) -> dict[str, Any]:
        added = {token["content"]: token for token in self.description["added_tokens"]}
        # Every other class of transformers rebuilds the pipeline when it loads the folder.
        config: dict[str, Any] = {"tokenizer_class": "PreTrainedTokenizerFast", **self.roles()}
        if self.description["version"] != "1.0":
            config["tokenizer_class"] = ADAPTER_CLASS
        before, after = frame_tokens(self.description)
        for role, tokens in (("bos_token", before), ("eos_token", after)):
            config[f"add_{role}"] = config.get(role) in tokens
        if lists := [
            some for key in EXTRA_TOKENS if isinstance(some := self.config.get(key), list)
        ]:
            names = dict.fromkeys(content_of(token) for some in lists for token in some)
            config["additional_special_tokens"] = [name for name in names if name in added]
        # With this key, transformers ignores stale lists of tokens in the same folder.
        config["added_tokens_decoder"] = {
            str(token["id"]): {key: value for key, value in token.items() if key != "id"}
            for token in added.values()
        }
        config["clean_up_tokenization_spaces"] = False
        # transformers 4 would add token_type_ids, which most models refuse.
        config["model_input_names"] = ["input_ids", "attention_mask"]
        return config | {
            key: self.config[key] for key in CARRIED if self.config.get(key) is not None
        }

    def save(self, path: PathLike, more_files: Mapping[str, bytes] | None = None) -> None:
        files = {TOKENIZER_FILE: to_json(self.description), CONFIG_FILE: to_json(self.new_config())}
        templates = self.config.get("chat_template") or []
        if isinstance(templates, str):
            templates = [{"name": "default", "template": templates}]
        for entry in templates:
            other = f"{CHAT_TEMPLATE_FOLDER}/{Path(entry['name']).name}.jinja"
            name = CHAT_TEMPLATE_FILE if entry["name"] == "default" else other
            files[name] = entry["template"].encode()
        write_folder(path, files := {**files, **(more_files or {})})
        for note in self._tidied(Path(path), files):
            warnings.warn(note, stacklevel=3)

    def _tidied(self, folder: Path, written: Iterable[str]) -> list[str]:
        """Keep the files of an earlier tokenizer from joining this one, and say what was found."""
        new = {folder / name for name in written}
        stale = [path for name in _OPTIONAL_FILES for path in folder.glob(name) if path not in new]
        notes = [
            f"{path} belongs to an earlier tokenizer, so it is now {set_aside(path).name}."
            for path in stale
        ]
        own = {path.resolve() for path in self.sources}
        rivals = [name for name in _RIVAL_FILES if (folder / name).is_file()]
        if rivals := [name for name in rivals if (folder / name).resolve() not in own]:
            notes.append(
                f"{folder} also has {' and '.join(rivals)} of another tokenizer, which some "
                f"loaders prefer to {TOKENIZER_FILE}. Remove what is out of date."
            )
        if (folder / "config.json").is_file():
            notes.append(
                f"{folder} has a model's config.json. For some model types, such as qwen2, that "
                "makes AutoTokenizer build a pipeline of its own: load those with "
                "PreTrainedTokenizerFast. Check too that its token ids and vocab_size still fit."
            )
        return notes
