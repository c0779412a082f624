"""What transformers makes of a tokenizer's files. Its classes may build another pipeline."""

import os
import tempfile
from collections.abc import Mapping
from importlib import import_module
from pathlib import Path
from typing import Any

from ..errors import InputError, first_line
from ..files import write_new_folder
from ..hf.compat import has_transformers_5
from ..hf.description import PARTS_AROUND_THE_MODEL, Description, steps, token_ids
from ..hf.folder import Folder, TokenizerClass
from ..hf.location import Location
from ..hf.models import unknown_token
from ..hf.references import tokens_around_text

_VOCABULARY_FILES = ("vocab_file", "merges_file", "tokenizer_file")


def load_with_transformers(source: Location) -> Any:
    """The tokenizer that `AutoTokenizer` makes of `source`. No code from `source` is run."""
    from transformers import AutoTokenizer

    if has_transformers_5():
        import_module(".adapter.for_transformers", __package__)  # So that adapters load too.
    try:
        return AutoTokenizer.from_pretrained(
            source.name, trust_remote_code=False, **source.hub.options
        )
    except Exception as error:  # Each tokenizer class has its own errors.
        raise InputError(
            f"transformers cannot load {source.name} ({first_line(error)})."
        ) from error


def load_copy(folder: Folder, more_files: Mapping[str, bytes] | None = None) -> Any:
    """What `AutoTokenizer` would make of a folder that is not written yet."""
    with tempfile.TemporaryDirectory() as path:
        write_new_folder(Path(path), {**folder.files(), **(more_files or {})})
        return load_with_transformers(Location(path))


def class_of(tokenizer: Any) -> TokenizerClass:
    """The class of a tokenizer of transformers, with the settings that it was made with."""
    arguments = {}
    for name, value in tokenizer.init_kwargs.items():
        if isinstance(value, str | bool | int):
            current = getattr(tokenizer, name, value)  # The user may have set it since.
            arguments[name] = current if type(current) is type(value) else value
    files = {}  # Such as Whisper's table of English spellings.
    for argument, name in tokenizer.vocab_files_names.items():
        path = tokenizer.init_kwargs.get(argument)
        if (
            argument not in _VOCABULARY_FILES
            and name.endswith(".json")
            and os.path.isfile(path or "")
        ):
            files[name] = Path(path).read_bytes()

    return TokenizerClass.of(type(tokenizer).__name__, arguments, files)


def behaviour(description: Description) -> dict[str, Any]:
    """What a class may change when it loads a folder, and what would then change ids or text."""
    model = description["model"]
    settings = ("byte_fallback", "ignore_merges", "continuing_subword_prefix", "end_of_word_suffix")
    return {
        **{part: steps(description, part) for part in PARTS_AROUND_THE_MODEL},
        "tokens around a text": tokens_around_text(description),
        "ids": token_ids(description),
        "added": sorted(description["added_tokens"], key=lambda token: token["id"]),
        "model": [model["type"], *(model.get(name) or None for name in settings)],
        "unknown": unknown_token(model),
        "merges": model.get("merges"),
    }
