"""Opening whatever a user gives as a tokenizer: an object, a file, a folder or a Hub name."""

import base64
import os
import re
from pathlib import Path
from typing import Any

from ...bridge.adapter import describe_any, is_adapter, normalize_description
from ...bridge.published import model_files
from ...errors import InputError
from ...hf.compat import custom_parts, unwrapped
from ...hf.config import MODEL_CONFIG_FILE, read_config, transformers_config
from ...hf.description import Description
from ...hf.folder import TOKENIZER_FILE, Folder
from ...hf.location import Hub, Location, read_json
from ...hf.models import is_unigram
from ...spm.charsmap import replacements_of
from .forms import ConversionOptions, convert_in_memory

AnyTokenizer = Any  # A path, a Hub name, or a tokenizer of `tokenizers` or of transformers.

_JSON_STARTS = (b'{"', b"{\n", b"{\r")
_MODEL_FILE_NAME = re.compile(r"\.model|\.spm|^[^.]*$")  # A name with no suffix passes too.


def open_folder(
    tokenizer: AnyTokenizer, hub: Hub | None = None, *, standard: bool = False
) -> Folder:
    """The description and the config of any tokenizer.

    A SentencePiece model without a `tokenizer.json` is converted. With `standard` the result is
    then a standard file, even if only an adapter would be exact.
    """
    if isinstance(tokenizer, Folder):  # It has been opened already.
        return tokenizer
    if not isinstance(tokenizer, str | os.PathLike):
        return _folder_of_object(tokenizer)

    source = Location(tokenizer, hub)
    path = source.path if source.path.is_file() else source.find(TOKENIZER_FILE)
    if path is not None and _is_json(path):
        return _read_folder(source, path)
    _check_is_model(source, path)
    return convert_in_memory(source, ConversionOptions(standard=standard))


def _folder_of_object(tokenizer: Any) -> Folder:
    backend = unwrapped(getattr(tokenizer, "backend_tokenizer", tokenizer))
    description = describe_any(backend)
    parts_in_python = list(custom_parts(backend))
    if parts_in_python and not is_adapter(description):
        raise InputError(
            f"The tokenizer's {parts_in_python[0]} is Python code. Use one that can be saved."
        )
    return Folder(description, transformers_config(tokenizer))


def _is_json(path: Path) -> bool:
    with path.open("rb") as stream:
        head = stream.read(64)
    return path.suffix == ".json" or head.lstrip().startswith(_JSON_STARTS)


def _check_is_model(source: Location, path: Path | None) -> None:
    """Refuse a source that has no `tokenizer.json`, and is no SentencePiece model either."""
    if path is not None:
        if path.suffix == ".tiktoken":
            raise InputError(f"{path} holds tiktoken ranks. Run `convert` on it first.")
        if not _MODEL_FILE_NAME.search(path.name):
            raise InputError(
                f"{path} is no {TOKENIZER_FILE} and no .model file. Check which argument goes "
                "where."
            )
        return
    if model_files(source):
        return
    if source.is_local:
        raise InputError(
            f"{source.name} has no {TOKENIZER_FILE} and no .model file. Name a tokenizer's folder."
        )
    raise InputError(
        f"{source.name} is no file, no folder, and no Hub name of a tokenizer. Check the name."
    )


def _read_folder(source: Location, tokenizer_file: Path) -> Folder:
    description = _read_description(tokenizer_file)
    config = read_config(source)
    if "added_tokens_decoder" not in config:  # A config that has this key names all its roles.
        config = _roles_in_model_config(source, description) | config
    return Folder(description, config, tuple(source.found))


def _read_description(path: Path) -> Description:
    saved = read_json(path)
    if not isinstance(saved.get("model"), dict):
        raise InputError(f"{path} has no model, so it is no {TOKENIZER_FILE}. Name that file.")
    try:
        _check_charsmaps(saved.get("normalizer"))
        description = normalize_description(saved)
    except InputError as error:
        raise InputError(f"{path}: {error}") from error
    if is_unigram(description["model"]):
        # The library's parser can move the last digit of a score, so we take the file's own.
        description["model"]["vocab"] = saved["model"]["vocab"]
    return description


def _check_charsmaps(node: Any) -> None:
    """Refuse a missing or damaged charsmap anywhere in this JSON. `tokenizers` would panic."""
    if isinstance(node, list):
        for member in node:
            _check_charsmaps(member)
    elif isinstance(node, dict):
        if "Precompiled" in node.values():
            _check_charsmap(node)
        _check_charsmaps(list(node.values()))


def _check_charsmap(step: dict[str, Any]) -> None:
    try:
        charsmap = base64.b64decode(step["precompiled_charsmap"].encode(), validate=True)
    except (KeyError, AttributeError, ValueError):
        charsmap = b""
    if not charsmap:
        raise InputError("Its precompiled_charsmap is empty or damaged. Fetch the file again.")
    replacements_of(charsmap)  # Reading all of it raises if it is damaged.


def _roles_in_model_config(source: Location, description: Description) -> dict[str, str]:
    """The start and end tokens whose ids stand in the model's `config.json`.

    A class such as GPT-2's knows these roles itself, so its tokenizer's files leave them out.
    """
    specials = {
        token["id"]: token["content"] for token in description["added_tokens"] if token["special"]
    }
    model_config = source.read_json(MODEL_CONFIG_FILE)
    roles = {}
    for role in ("bos_token", "eos_token"):
        id_ = model_config.get(f"{role}_id")
        if type(id_) is int and id_ in specials:  # It may also be a list, or null.
            roles[role] = specials[id_]
    return roles
