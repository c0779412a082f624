"""Opening any tokenizer: an object, a file, a folder or a Hub name."""

import base64
import os
import re
from pathlib import Path
from typing import Any, Unpack

from tokenizers import Tokenizer

from ..bridge.adapter import KEY, build_any, checked, describe_any
from ..bridge.published import model_files
from ..errors import InputError, check_keywords
from ..files import PathLike
from ..hf.compat import custom_parts, unwrapped
from ..hf.config import read_config, transformers_config
from ..hf.description import Description
from ..hf.folder import TOKENIZER_FILE, Folder
from ..hf.location import Hub, HubKeywords, Location, read_json
from ..spm.charsmap import replacements_of
from .convert import Converting, converted_folder

AnyTokenizer = Any  # A path, a Hub name, or a tokenizer of `tokenizers` or of transformers.


def _is_json(path: Path) -> bool:
    with path.open("rb") as stream:
        return path.suffix == ".json" or stream.read(64).lstrip().startswith(
            (b'{"', b"{\n", b"{\r")
        )


def _check_rules(node: Any) -> None:
    """`tokenizers` panics on normalization rules that are missing or damaged."""
    if isinstance(node, dict) and "Precompiled" in node.values():
        try:
            blob = base64.b64decode(node["precompiled_charsmap"].encode(), validate=True)
        except (KeyError, AttributeError, ValueError):
            blob = b""
        if not blob:
            raise InputError("Its precompiled_charsmap is empty or damaged. Fetch the file again.")
        replacements_of(blob)
    for member in (
        node.values() if isinstance(node, dict) else node if isinstance(node, list) else ()
    ):
        _check_rules(member)


def _read(path: Path) -> Description:
    saved = read_json(path)
    if not isinstance(saved.get("model"), dict):
        raise InputError(f"{path} has no model, so it is no {TOKENIZER_FILE}. Name that file.")
    try:
        _check_rules(saved.get("normalizer"))
        description = checked(saved)
    except InputError as error:
        raise InputError(f"{path}: {error}") from error
    if description["model"].get("type") == "Unigram":  # Its parser can move a score's last digit.
        description["model"]["vocab"] = saved["model"]["vocab"]
    return description


def _roles_of_the_model(source: Location, description: Description) -> dict[str, str]:
    """A class such as GPT-2's knows roles that its tokenizer's files leave out. The model's
    config has their ids."""
    specials = {one["id"]: one["content"] for one in description["added_tokens"] if one["special"]}
    config = source.read_json("config.json")
    ids = {role: config.get(f"{role}_id") for role in ("bos_token", "eos_token")}
    return {
        role: specials[id_] for role, id_ in ids.items() if type(id_) is int and id_ in specials
    }


def open_folder(
    tokenizer: AnyTokenizer, hub: Hub | None = None, *, standard: bool = False
) -> Folder:
    """A SentencePiece model without a `tokenizer.json` is converted, as `standard` says."""
    if not isinstance(tokenizer, str | os.PathLike):
        backend = unwrapped(getattr(tokenizer, "backend_tokenizer", tokenizer))
        description = describe_any(backend)
        if KEY not in description and (custom := custom_parts(backend)):
            raise InputError(
                f"The tokenizer's {next(iter(custom))} is Python code. Use one that can be saved."
            )
        return Folder(description, transformers_config(tokenizer))
    source = Location(tokenizer, hub)
    path = source.path if source.path.is_file() else source.find(TOKENIZER_FILE)
    if path is not None and _is_json(path):
        description, config = _read(path), read_config(source)
        if "added_tokens_decoder" not in config:  # Newer configs name all their roles.
            config = _roles_of_the_model(source, description) | config
        return Folder(description, config, tuple(source.found))
    if path is not None and not re.search(r"\.model|\.spm|^[^.]*$", path.name):
        raise InputError(
            f"{path} is no {TOKENIZER_FILE} and no .model file. Check which argument goes where."
        )
    if path is None and not source.is_local and not model_files(source):
        raise InputError(
            f"{source.name} is no file, no folder, and no Hub name of a tokenizer. Check the name."
        )
    if path is None and not model_files(source):
        raise InputError(
            f"{source.name} has no {TOKENIZER_FILE} and no .model file. Name a tokenizer's folder."
        )
    return converted_folder(source, Converting(standard=standard))


def load_tokenizer(path: PathLike, **hub: Unpack[HubKeywords]) -> Tokenizer:
    """Load a `tokenizer.json` from a file, a folder or a Hub name. It may be a saved adapter."""
    check_keywords("load_tokenizer", hub, HubKeywords)
    return build_any(open_folder(path, Hub(**hub)).description)
