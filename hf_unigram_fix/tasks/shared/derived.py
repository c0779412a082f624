"""Saving a tokenizer that was made from an original, so that transformers loads it alike."""

import os
import re
import tempfile
import warnings
from collections.abc import Collection, Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any

from ...bridge.auto_tokenizer import load_with_transformers
from ...errors import InputError
from ...files import PathLike, write_folder
from ...hf.compat import build, custom_parts, describe, has_transformers_5
from ...hf.config import MODEL_CONFIG_FILE
from ...hf.description import PARTS_AROUND_THE_MODEL, Description, steps, token_ids
from ...hf.folder import FAITHFUL_CLASSES, PLAIN_CLASS, Folder, TokenizerClass
from ...hf.location import Location
from ...hf.models import unknown_token
from ...hf.references import frame_tokens
from ...runtimes.llama_cpp.converter import with_companion
from .derived_check import differences
from .original import Original

# The arguments of a class that are about the original's own files and tokens, or about how it was
# fetched. Among them is "token", the credential for the Hub.
_STALE_ARGUMENT = re.compile(
    r"(.*_)?(file|token|id|path|dir)"
    r"|tokenizer_class|vocab_size|backend|is_local"
    r"|revision|subfolder|local_files_only|trust_remote_code"
)
_VOCABULARY_FILES = ("vocab_file", "merges_file", "tokenizer_file")


def save_derived(
    folder: Folder,
    original: Original,
    output: PathLike,
    *,
    more_files: Mapping[str, bytes] | None = None,
    given_options: Collection[str] = (),
) -> None:
    """Write the folder, with the original's class if that suits it, and warn of each difference.

    A difference that one of the user's `given_options` asks for, such as "bos_token", is left out.
    """
    if original.loaded is None:
        with_companion(folder).save(output, more_files)
        return

    folder, loaded = _with_best_class(folder, original.loaded)
    with_companion(folder).save(output, more_files)
    if loaded is None:
        warnings.warn("transformers cannot load the result, so it was not checked.", stacklevel=3)
        return
    for difference in differences(original.loaded, loaded, given_options):
        warnings.warn(f"In transformers, {difference}.", stacklevel=3)
    if folder.tokenizer_class is None and original.model_config is not None:
        _warn_if_model_config_overrides(folder, original.model_config)


def _with_best_class(folder: Folder, original: Any) -> tuple[Folder, Any]:
    """The folder to write, and what `AutoTokenizer` makes of it.

    It gets the original's class if that class builds exactly the tokenizer that the folder has.
    """
    if _may_keep_class(folder.description, original):
        with_class = replace(folder, tokenizer_class=class_of(original))
        loaded = _load_copy(with_class)
        if _builds(loaded, folder.description):
            return with_class, loaded
    return folder, _load_copy(folder)


def _may_keep_class(description: Description, original: Any) -> bool:
    if type(original).__name__ in FAITHFUL_CLASSES:
        return False
    if has_transformers_5():
        return True
    # In transformers 4 any class takes the file as it is, so trying shows nothing. The folder may
    # be loaded with 5 later, and so only its vocabulary may differ from the original's.
    if not hasattr(original, "backend_tokenizer"):
        return False
    before = behaviour(describe(original.backend_tokenizer))
    after = behaviour(description)
    return all(before[key] == after[key] for key in ("steps", "frame", "model", "unknown"))


def class_of(tokenizer: Any) -> TokenizerClass:
    """The class of a tokenizer of transformers, with the settings that it was made with."""
    settings = {}
    for name, value in tokenizer.init_kwargs.items():
        if isinstance(value, str | bool | int) and not _STALE_ARGUMENT.fullmatch(name):
            current = getattr(tokenizer, name, value)  # The user may have set it since.
            settings[name] = current if type(current) is type(value) else value

    files = {}  # Such as Whisper's table of English spellings.
    for argument, name in tokenizer.vocab_files_names.items():
        path = tokenizer.init_kwargs.get(argument)
        if (
            argument not in _VOCABULARY_FILES
            and name.endswith(".json")
            and os.path.isfile(path or "")
        ):
            files[name] = Path(path).read_bytes()

    # Without this suffix, transformers 4 and 5 both know the name.
    return TokenizerClass(type(tokenizer).__name__.removesuffix("Fast"), settings, files)


def _warn_if_model_config_overrides(folder: Folder, model_config: bytes) -> None:
    beside_model = _load_copy(folder, {MODEL_CONFIG_FILE: model_config})
    if not _builds(beside_model, folder.description):
        warnings.warn(
            f"Beside the model's {MODEL_CONFIG_FILE}, AutoTokenizer would build another tokenizer "
            f"from this folder. Load it with {PLAIN_CLASS} there.",
            stacklevel=4,
        )


def _load_copy(folder: Folder, more_files: Mapping[str, bytes] | None = None) -> Any:
    """What `AutoTokenizer` makes of the folder, or None if it fails."""
    with tempfile.TemporaryDirectory() as path:
        with_companion(folder).save(path)
        write_folder(path, more_files or {})
        try:
            return load_with_transformers(Location(path))
        except InputError:
            return None


def _builds(loaded: Any, description: Description) -> bool:
    backend = getattr(loaded, "backend_tokenizer", None)
    if backend is None or custom_parts(backend):
        return False
    return behaviour(describe(backend)) == behaviour(describe(build(description)))


def behaviour(description: Description) -> dict[str, Any]:
    """What a class may change when it loads a folder, and what would then change ids or text."""
    model = description["model"]
    settings = ("byte_fallback", "ignore_merges", "continuing_subword_prefix", "end_of_word_suffix")
    return {
        "steps": [steps(description, part) for part in PARTS_AROUND_THE_MODEL],
        "frame": frame_tokens(description),
        "ids": token_ids(description),
        "added": sorted(description["added_tokens"], key=lambda token: token["id"]),
        "model": [model["type"], *(model.get(name) or None for name in settings)],
        "unknown": unknown_token(model),
        "merges": model.get("merges"),
    }
