"""A tokenizer folder: which config goes with a description, and how the files are written."""

import hashlib
import os
import warnings
from collections.abc import Callable, Collection, Container, Iterable, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, NamedTuple

from ..errors import InputError
from ..files import PathLike, set_aside, write_folder
from .config import (
    CHAT_TEMPLATE_FILE,
    CHAT_TEMPLATE_FOLDER,
    CONFIG_FILE,
    EXTRA_TOKENS,
    INHERITED_KEYS,
    MODEL_CONFIG_FILE,
    ROLES,
    chat_templates,
    content_of,
)
from .description import FORMAT_1, Description, to_json
from .models import unknown_token
from .references import frame_tokens, referenced_tokens

TOKENIZER_FILE = "tokenizer.json"
ID_MAP_FILE = "id_map.json"
PLAIN_CLASS = "PreTrainedTokenizerFast"
ADAPTER_CLASS = "SentencePieceAdapterTokenizer"
# These classes of transformers run the pipeline that `tokenizer.json` describes.
FAITHFUL_CLASSES = (PLAIN_CLASS, "TokenizersBackend", ADAPTER_CLASS)
# The names under which a SentencePiece model is published.
MODEL_FILES = (
    "tokenizer.model",
    "spiece.model",
    "sentencepiece.bpe.model",
    "sentencepiece.model",
    "spm.model",
    "source.spm",
)
# A *companion* is a SentencePiece model that we write beside a `tokenizer.json`, for llama.cpp's
# converter. It ends with a mark, in a protobuf field with the number 200, which SentencePiece
# leaves to others. The mark has the format, and a digest that shows any change by a user.
COMPANION_FILE = "tokenizer.model"
_START_OF_MARK = b"\xc2\x0c\x21hf-unigram-fix 1 "  # The third byte is the length of the field.
_DIGEST_LENGTH = 16
# Glob patterns for the files that we write for some tokenizers only, and for all that we write.
_OPTIONAL_FILES = (CHAT_TEMPLATE_FILE, f"{CHAT_TEMPLATE_FOLDER}/*.jinja", ID_MAP_FILE)
_OUTPUT_FILES = (TOKENIZER_FILE, CONFIG_FILE, *_OPTIONAL_FILES)
# Some loaders take their tokens from these, whatever `tokenizer.json` says.
_RIVAL_FILES = (*MODEL_FILES, "tekken.json", "special_tokens_map.json", "added_tokens.json")


def earlier_output_test(folder: PathLike) -> Callable[[str], bool]:
    """A function that tells whether a path is a file that an earlier run wrote to `folder`.

    The files that a run has set aside count too.
    """
    outputs = set()
    for pattern in _OUTPUT_FILES:
        for suffix in ("", ".old*"):
            for path in Path(folder).glob(pattern + suffix):
                outputs.add(os.path.realpath(path))
    for path in Path(folder).glob(f"{COMPANION_FILE}*"):
        if _is_companion(path):
            outputs.add(os.path.realpath(path))

    def is_output(path: str) -> bool:
        # The first test saves resolving every path of a corpus when the folder is new.
        return bool(outputs) and os.path.realpath(path) in outputs

    return is_output


def _is_companion(path: Path) -> bool:
    if not path.is_file():
        return False
    content = path.read_bytes()
    model, _, _ = content.rpartition(_START_OF_MARK)
    return content == _with_mark(model)


def _with_mark(model: bytes) -> bytes:
    digest = hashlib.sha256(model).hexdigest()[:_DIGEST_LENGTH]
    return model + _START_OF_MARK + digest.encode()


def check_folder(folder: PathLike, corpus_files: Iterable[str]) -> None:
    """Refuse to write a folder in which a file of the corpus would be replaced."""
    is_output = earlier_output_test(folder)
    for path in corpus_files:
        if is_output(path):
            raise InputError(
                f"{path} is one of the inputs, and would be replaced. Name another output."
            )


class TokenizerClass(NamedTuple):
    """A class of transformers that is to load a folder, and what the class needs there."""

    name: str
    settings: dict[str, Any]  # For the config.
    files: dict[str, bytes]  # By name.


@dataclass(frozen=True)
class Folder:
    """The content of a tokenizer folder, in memory."""

    description: Description
    # The config of the tokenizer that this one came from. `new_config` is what gets written.
    config: dict[str, Any] = field(default_factory=dict)
    # The files that describe this very tokenizer. `save` does not warn of them as rivals.
    sources: tuple[Path, ...] = ()
    # Most classes rebuild the pipeline when they load a folder. So a folder names one only if it
    # is known to rebuild the same.
    tokenizer_class: TokenizerClass | None = None
    companion: bytes | None = None  # Without its mark.

    def roles(self) -> dict[str, str]:
        """The token of each role, such as {"bos_token": "<s>"}. Only added tokens get roles."""
        is_special = {
            token["content"]: token["special"] for token in self.description["added_tokens"]
        }
        # A byte-level model has no unknown token, and its config may still give one the role.
        unknown = unknown_token(self.description["model"]) or self.config.get("unk_token")
        config = self.config | {"unk_token": unknown}
        roles = _standard_roles(config, is_special)

        frame = set(referenced_tokens(self.description | {"padding": None}))
        if "mask_token" in roles and frame == {roles.get("bos_token"), roles.get("eos_token")}:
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

        before, after = frame_tokens(self.description)
        config["add_bos_token"] = roles.get("bos_token") in before
        config["add_eos_token"] = roles.get("eos_token") in after

        extra_tokens = _listed_extra_tokens(self.config)
        if extra_tokens is not None:
            config["additional_special_tokens"] = [
                token for token in extra_tokens if token in added_tokens
            ]

        # With this key, transformers ignores stale lists of tokens in the same folder.
        config["added_tokens_decoder"] = {}
        for token in added_tokens.values():
            entry = dict(token)
            id_ = entry.pop("id")
            config["added_tokens_decoder"][str(id_)] = entry

        config["clean_up_tokenization_spaces"] = False
        # transformers 4 would add token_type_ids, which most models refuse.
        config["model_input_names"] = ["input_ids", "attention_mask"]
        for key in INHERITED_KEYS:
            if self.config.get(key) is not None:
                config[key] = self.config[key]
        return config

    def _named_class(self) -> TokenizerClass:
        if self.tokenizer_class is not None:
            return self.tokenizer_class
        is_standard = self.description["version"] == FORMAT_1
        return TokenizerClass(PLAIN_CLASS if is_standard else ADAPTER_CLASS, settings={}, files={})

    def save(self, path: PathLike, more_files: Mapping[str, bytes] | None = None) -> None:
        """Write the folder, and warn of other files in it that could change what gets loaded."""
        files = {
            TOKENIZER_FILE: to_json(self.description),
            CONFIG_FILE: to_json(self.new_config()),
            **_chat_template_files(self.config),
            **self._named_class().files,
            **(more_files or {}),
        }
        folder = Path(path)
        companion_path = folder / COMPANION_FILE
        is_free = not os.path.lexists(companion_path) or _is_companion(companion_path)
        if self.companion is not None and is_free:
            files[COMPANION_FILE] = _with_mark(self.companion)
        write_folder(path, files)

        notes = _set_aside_stale_files(folder, written=files)
        notes += _notes_on_rival_files(folder, self.sources)
        for note in notes:
            warnings.warn(note, stacklevel=3)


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


def _set_aside_stale_files(folder: Path, written: Collection[str]) -> list[str]:
    """Rename an earlier tokenizer's files that would join this one. Returns a note on each."""
    written_paths = {folder / name for name in written}
    stale_paths = []
    for pattern in _OPTIONAL_FILES:
        stale_paths += [path for path in folder.glob(pattern) if path not in written_paths]
    if COMPANION_FILE not in written and _is_companion(folder / COMPANION_FILE):
        stale_paths.append(folder / COMPANION_FILE)

    notes = []
    for path in stale_paths:
        new_path = set_aside(path)
        notes.append(f"{path} belongs to an earlier tokenizer, so it is now {new_path.name}.")
    return notes


def _notes_on_rival_files(folder: Path, sources: Iterable[Path]) -> list[str]:
    """Notes on the files that we leave in place, though they can make a loader ignore ours."""
    source_paths = {path.resolve() for path in sources}
    rivals = []
    for name in _RIVAL_FILES:
        path = folder / name
        if path.is_file() and path.resolve() not in source_paths and not _is_companion(path):
            rivals.append(name)

    notes = []
    if rivals:
        notes.append(
            f"{folder} also has {' and '.join(rivals)} of another tokenizer, which some "
            f"loaders prefer to {TOKENIZER_FILE}. Remove what is out of date."
        )
    if (folder / MODEL_CONFIG_FILE).is_file():
        notes.append(
            f"{folder} has a model's config.json. For some model types, such as qwen2, that "
            "makes AutoTokenizer build a pipeline of its own: load those with "
            "PreTrainedTokenizerFast. Check too that its token ids and vocab_size still fit."
        )
    return notes
