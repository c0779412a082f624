"""The one way to open what a user gives as a tokenizer: an object, a path or a Hub name."""

import base64
import os
import re
from dataclasses import replace
from enum import Enum
from pathlib import Path
from typing import Any

from ..errors import InputError, warn
from ..hf.compat import custom_parts, describe, transformers_major, unwrapped
from ..hf.config import (
    CONFIG_FILE,
    MODEL_CONFIG_FILE,
    ROLES,
    added_tokens_in,
    read_config,
    transformers_config,
)
from ..hf.description import Description, Step, token_ids, with_loaded_ids
from ..hf.folder import FAITHFUL_CLASSES, TOKENIZER_FILE, Folder, TokenizerClass
from ..hf.location import Hub, Location, read_json
from ..hf.models import is_unigram
from ..hf.pipeline import Pipeline
from ..outputs import signature
from ..spm.charsmap import replacements_of
from .adapter.tokenizer import build_any, describe_any
from .in_transformers import load_with_transformers
from .opened import OpenedTokenizer
from .overruled import warn_if_overruled
from .sentencepiece.convert import ConversionOptions, convert_in_memory
from .sentencepiece.published import model_files

AnyTokenizer = Any  # A path, a Hub name, or a tokenizer of `tokenizers` or of transformers.

_NO_LIMIT = 10**20  # transformers gives a larger `model_max_length` to a tokenizer that has none.
_OLDER_FILES = ("vocab.json", "vocab.txt")
_JSON_STARTS = (b'{"', b"{\n", b"{\r")
_MODEL_FILE_NAME = re.compile(r"\.model|\.spm|^[^.]*$")  # A name with no suffix passes too.


class View(Enum):
    """Whose tokenizer it is to be, where the files and their class in transformers disagree."""

    FILES = "as `tokenizers` runs the files"
    FILES_AND_CONFIG = "the files, with the added tokens that only the config lists"
    FILES_AND_CLASS = "the files' pipeline, with the settings and added tokens that the class adds"
    CLASS = "as `AutoTokenizer` builds it"


def open_tokenizer(
    tokenizer: AnyTokenizer,
    hub: Hub | None = None,
    *,
    view: View = View.FILES,
    standard: bool = False,
    label: str = "tokenizer",
) -> OpenedTokenizer:
    """Open any tokenizer. An object is never changed.

    Args:
        standard: A SentencePiece model without a `tokenizer.json` is converted. With this, the
            result is a standard file even if only an adapter would be exact.
        label: What reports call an object. Anything else is called by its path or Hub name.
    """
    if not isinstance(tokenizer, str | os.PathLike):
        return _open_object(tokenizer, view, label)

    source = Location(tokenizer, hub)
    warn_if_overruled(Location(tokenizer, hub))
    if _only_a_class_reads(source) or (view == View.CLASS and _class_may_rebuild(source)):
        opened = _open_object(_load_with_backend(source), view, source.name)
        return replace(opened, source=source)

    opened = OpenedTokenizer(_read_files(source, standard), source.name, source)
    if not opened.is_standard:
        return opened
    if view == View.FILES_AND_CONFIG:
        return _with_tokens_of_config(opened, source)
    if view == View.FILES_AND_CLASS and _class_may_add(source, opened.folder):
        return _with_class(opened, source)
    return opened


def _read_files(source: Location, standard: bool) -> Folder:
    path = source.path if source.path.is_file() else source.find(TOKENIZER_FILE)
    if path is not None and _is_json(path):
        return _read_folder(source, path)
    _check_is_model(source, path)
    return convert_in_memory(source, ConversionOptions(standard=standard))


def _open_object(tokenizer: Any, view: View, name: str) -> OpenedTokenizer:
    is_of_transformers = hasattr(tokenizer, "backend_tokenizer")
    backend = unwrapped(tokenizer.backend_tokenizer if is_of_transformers else tokenizer)
    folder = Folder(describe_any(backend), transformers_config(tokenizer))
    if is_of_transformers and view == View.FILES_AND_CLASS:
        folder = _with_settings_of_class(folder, tokenizer)

    opened = OpenedTokenizer(folder, name, loaded=tokenizer if is_of_transformers else None)
    parts_in_python = list(custom_parts(backend))
    if parts_in_python and opened.is_standard:
        raise InputError(
            f"The tokenizer's {parts_in_python[0]} is Python code. Use one that can be saved."
        )
    return opened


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
    older_file = source.find(*_OLDER_FILES)
    if older_file is not None:
        raise InputError(
            f"{source.name} has only {older_file.name}, which does not say how text is cut. A "
            f"class of transformers knows that. So install transformers, and keep the model's "
            f"{CONFIG_FILE} or {MODEL_CONFIG_FILE} in the folder."
        )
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
        # `tokenizers` checks the file on the way, and fills in what old files leave out.
        description = describe_any(build_any(saved))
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


# What a class of transformers adds


def _only_a_class_reads(source: Location) -> bool:
    """Whether a folder has only the older files, such as `vocab.json` and `merges.txt`."""
    if transformers_major() is None or source.find(TOKENIZER_FILE) or model_files(source):
        return False
    return source.find(CONFIG_FILE) is not None or bool(
        source.find(*_OLDER_FILES) and source.find(MODEL_CONFIG_FILE)
    )


def _class_may_rebuild(source: Location) -> bool:
    """Whether `AutoTokenizer` is at hand, and may build a pipeline of its own in place of the file.

    Classes like LlamaTokenizer do. A folder gets one if its config names it, or if a model's
    `config.json` implies it.
    """
    named_class = read_config(source).get("tokenizer_class")
    is_faithful = named_class is None or named_class in FAITHFUL_CLASSES
    if is_faithful and not source.find(MODEL_CONFIG_FILE):
        return False
    if transformers_major() is None:
        warn(
            f"transformers is not installed, so this checks the files in {source.name}, and not "
            "the pipeline that AutoTokenizer may build in their place."
        )
        return False
    return True


def _load_with_backend(source: Location) -> Any:
    try:
        loaded = load_with_transformers(source)
    except InputError as error:
        raise InputError(f"{error} Name its {TOKENIZER_FILE}.") from error
    if not hasattr(loaded, "backend_tokenizer"):
        raise InputError(
            f"{source.name} loads as {type(loaded).__name__}, which has no tokenizers backend. "
            f"Name a {TOKENIZER_FILE}."
        )
    return loaded


def _class_may_add(source: Location, folder: Folder) -> bool:
    """Whether a class could add anything. Importing transformers to ask it takes seconds.

    A lone file has no class, and a config that we would write in the same way has nothing to lose.
    """
    if source.find(MODEL_CONFIG_FILE):
        return True
    config = source.read_json(CONFIG_FILE)
    config.pop(signature.JSON_KEY, None)
    return bool(config) and config != folder.new_config()


def _with_class(opened: OpenedTokenizer, source: Location) -> OpenedTokenizer:
    if transformers_major() is None:
        return _with_class_by_config(opened, source, "transformers is not installed.")
    try:
        loaded = load_with_transformers(source)
    except InputError as error:
        return _with_class_by_config(opened, source, str(error))

    folder = _with_settings_of_class(opened.folder, loaded)
    # A converted model has SentencePiece's own ids, which no class improves on.
    as_loaded = _as_loaded(folder.description, loaded) if source.find(TOKENIZER_FILE) else None
    if as_loaded is not None:
        folder = _with_added_tokens(folder, as_loaded["added_tokens"])
    return replace(opened, folder=folder, loaded=loaded, as_loaded=as_loaded)


def _with_class_by_config(opened: OpenedTokenizer, source: Location, why: str) -> OpenedTokenizer:
    """The tokenizer as far as its config tells what transformers would make of it."""
    config = opened.folder.config
    has_own_file = source.find(TOKENIZER_FILE) is not None
    opened = _with_tokens_of_config(opened, source)
    class_name = config.get("tokenizer_class")
    if class_name in FAITHFUL_CLASSES:
        return opened
    if class_name and has_own_file and transformers_major() is None and "auto_map" not in config:
        return replace(opened, named_class=TokenizerClass.of(class_name, config, files={}))
    warn(
        f"{why} So the result has what the files of {source.name} say, but neither its class nor "
        "what that class adds. Check it before you use it with the model."
    )
    return opened


def _with_tokens_of_config(opened: OpenedTokenizer, source: Location) -> OpenedTokenizer:
    if source.find(TOKENIZER_FILE) is None:  # Converting a model has added them already.
        return opened
    tokens = added_tokens_in(opened.folder.config)
    return replace(opened, folder=_with_added_tokens(opened.folder, tokens))


def _with_settings_of_class(folder: Folder, loaded: Any) -> Folder:
    supplied = {key: value for key, value in transformers_config(loaded).items() if value}
    if loaded.model_max_length > _NO_LIMIT:
        del supplied["model_max_length"]
    # A token must not get a role by its usual name, where the original gives it none.
    unwanted_roles = [role for role in folder.roles() if role in ROLES and role not in supplied]
    return replace(folder, config=folder.config | supplied | dict.fromkeys(unwanted_roles))


def _as_loaded(saved: Description, loaded: Any) -> Description | None:
    """None if the class does not suit the files, so that it cannot spoil the new tokenizer."""
    backend = getattr(loaded, "backend_tokenizer", None)
    if backend is None or custom_parts(backend):
        return None
    built = describe(backend)
    return built if _is_same_vocabulary(saved, built) else None


def _with_added_tokens(folder: Folder, tokens: list[Step]) -> Folder:
    """The folder with the added tokens that transformers has, so that no new piece takes their ids.

    A token that the file has too keeps its flags there, and gets these in the config.
    """
    description = folder.description
    saved = {token["content"]: token for token in description["added_tokens"]}
    by_content = {token["content"]: token for token in tokens}
    added = with_loaded_ids((by_content | saved).values(), description["model"])
    description = description | {"added_tokens": added}
    return replace(folder, description=description, tokens_in_transformers=by_content)


def _is_same_vocabulary(saved: Description, built: Description) -> bool:
    """Whether `built` has every saved token at its id, and spells text in the same way."""
    saved_spelling = Pipeline.from_description(saved).spelling
    return (
        saved["model"]["type"] == built["model"]["type"]
        and saved_spelling == Pipeline.from_description(built).spelling
        and token_ids(saved).items() <= token_ids(built).items()
    )
