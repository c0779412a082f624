"""Saving a tokenizer that was made from an *original*, so that transformers loads both alike."""

from collections.abc import Collection, Mapping
from dataclasses import replace
from typing import Any

from ..errors import InputError, warn
from ..hf.compat import build, custom_parts, describe, has_transformers_5
from ..hf.config import MODEL_CONFIG_FILE
from ..hf.description import PARTS_AROUND_THE_MODEL, Description
from ..hf.folder import FAITHFUL_CLASSES, PLAIN_CLASS, Folder
from ..outputs.folder import FolderOutput
from .compare_settings import differences
from .in_transformers import behaviour, class_of, load_copy
from .llama_cpp.converter import with_model_for_llama_cpp
from .opened import OpenedTokenizer

_AROUND_THE_MODEL = (*PARTS_AROUND_THE_MODEL, "tokens around a text")  # Keys of `behaviour`.


def save_derived(
    folder: Folder,
    original: OpenedTokenizer,
    output: FolderOutput,
    changed_settings: Collection[str] = (),
    new_names: Mapping[str, str] | None = None,
) -> None:
    """Write the folder, with the original's class if that suits it, and warn of each difference.

    A difference that one of the `changed_settings` asks for, such as "bos_token", is left out. So
    is one that comes from the `new_names` of tokens.
    """
    flags = {**original.folder.tokens_in_transformers, **folder.tokens_in_transformers}
    folder = replace(folder, tokens_in_transformers=flags)
    if original.loaded is None:
        if _differs_only_in_vocabulary(folder.description, original.description):
            folder = replace(folder, tokenizer_class=original.named_class)
        output.write(with_model_for_llama_cpp(folder), made_from=original.folder.read_from)
        return

    folder, loaded = _with_best_class(folder, original)
    output.write(with_model_for_llama_cpp(folder), made_from=original.folder.read_from)
    if loaded is None:
        warn("transformers cannot load the result, so it was not checked.")
        return
    found = differences(original.loaded, loaded, "the original", changed_settings, new_names)
    for difference in found:
        warn(f"In transformers, {difference}.")
    class_name = type(original.loaded).__name__
    if class_name not in FAITHFUL_CLASSES and type(loaded) is not type(original.loaded):
        warn(
            f"In transformers, the result loads as {type(loaded).__name__}, since {class_name} "
            "would not build it as it is saved. The methods and options that only that class has "
            "are missing."
        )
    _warn_if_model_config_overrides(folder, original)


def _with_best_class(folder: Folder, original: OpenedTokenizer) -> tuple[Folder, Any]:
    """The folder to write, and what `AutoTokenizer` makes of it.

    It gets the original's class, unless that class would build it wrongly.
    """
    if _may_keep_class(folder.description, original):
        with_class = replace(folder, tokenizer_class=class_of(original.loaded))
        loaded = _load_copy(with_class)
        if _builds(loaded, folder, original):
            return with_class, loaded
    return folder, _load_copy(folder)


def _may_keep_class(description: Description, original: OpenedTokenizer) -> bool:
    if type(original.loaded).__name__ in FAITHFUL_CLASSES:
        return False
    if has_transformers_5():
        return True
    # In transformers 4 any class takes the file as it is, so trying shows nothing. The folder may
    # be loaded with 5 later.
    is_fast = hasattr(original.loaded, "backend_tokenizer")
    return is_fast and _differs_only_in_vocabulary(description, original.description)


def _differs_only_in_vocabulary(new: Description, old: Description) -> bool:
    before, after = behaviour(old), behaviour(new)
    return all(before[key] == after[key] for key in (*_AROUND_THE_MODEL, "model", "unknown"))


def _warn_if_model_config_overrides(folder: Folder, original: OpenedTokenizer) -> None:
    model_config = original.source.find(MODEL_CONFIG_FILE) if original.source else None
    if folder.tokenizer_class is not None or model_config is None:
        return
    beside_model = _load_copy(folder, {MODEL_CONFIG_FILE: model_config.read_bytes()})
    if not _builds(beside_model, folder, original):
        warn(
            f"Beside the model's {MODEL_CONFIG_FILE}, AutoTokenizer would build another tokenizer "
            f"from this folder. Load it with {PLAIN_CLASS} there."
        )


def _load_copy(folder: Folder, more_files: Mapping[str, bytes] | None = None) -> Any:
    """None if transformers cannot load it."""
    try:
        return load_copy(with_model_for_llama_cpp(folder), more_files)
    except InputError:
        return None


def _builds(loaded: Any, folder: Folder, original: OpenedTokenizer) -> bool:
    """Whether transformers has built the folder's tokenizer.

    A part that the folder has from the original's file may be built as it was for the original.
    """
    backend = getattr(loaded, "backend_tokenizer", None)
    if backend is None or custom_parts(backend):
        return False
    description = folder.description | {"added_tokens": folder.added_tokens_in_transformers()}
    expected = behaviour(describe(build(description)))
    if original.as_loaded is not None:
        old_file = behaviour(original.description)
        old_class = behaviour(original.as_loaded)
        expected |= {
            key: old_class[key] for key in _AROUND_THE_MODEL if expected[key] == old_file[key]
        }
    return behaviour(describe(backend)) == expected
