"""Opening any tokenizer: an object, a file, a folder or a Hub name."""

import os
import re
from pathlib import Path
from typing import Any

from tokenizers import Tokenizer

from ..bridge.adapter import KEY, build_any, describe_any
from ..bridge.published import model_files
from ..errors import InputError
from ..files import PathLike
from ..hf.compat import build, custom_parts, describe
from ..hf.description import Description
from ..hf.folder import TOKENIZER_FILE, Folder, Location, read_json, transformers_config
from .convert import converted_folder

AnyTokenizer = Any  # A path, a Hub name, or a tokenizer of `tokenizers` or of transformers.


def _is_json(path: Path) -> bool:
    with path.open("rb") as stream:
        return path.suffix == ".json" or stream.read(64).lstrip().startswith(
            (b'{"', b"{\n", b"{\r")
        )


def _read(path: Path) -> Description:
    saved = read_json(path)
    if KEY in saved:
        return saved
    if not isinstance(saved.get("model"), dict):
        raise InputError(f"{path} has no model, so it is no {TOKENIZER_FILE}. Name that file.")
    try:
        description = describe(build(saved))  # The library fills in what old files leave out.
    except InputError as error:
        raise InputError(f"{path}: {error}") from error
    if description["model"]["type"] == "Unigram":  # Its parser can move a score's last digit.
        description["model"]["vocab"] = saved["model"]["vocab"]
    return description


def open_folder(tokenizer: AnyTokenizer, *, standard: bool = False) -> Folder:
    """A SentencePiece model without a `tokenizer.json` is converted, as `standard` says."""
    if not isinstance(tokenizer, str | os.PathLike):
        backend = getattr(tokenizer, "backend_tokenizer", tokenizer)
        description = describe_any(backend)
        if KEY not in description and (custom := custom_parts(backend)):
            raise InputError(
                f"The tokenizer's {next(iter(custom))} is Python code. Use one that can be saved."
            )
        return Folder(description, transformers_config(tokenizer))
    source = Location(tokenizer)
    path = source.path if source.path.is_file() else source.find(TOKENIZER_FILE)
    if path is not None and _is_json(path):
        return Folder(_read(path), source.config())
    if path is not None and not re.search(r"\.model|\.spm|^[^.]*$", path.name):
        raise InputError(
            f"{path} is no {TOKENIZER_FILE} and no .model file. Tokenizers go before the corpus."
        )
    if path is None and not source.path.exists() and not model_files(source):
        raise InputError(
            f"{source.name} is no file, no folder, and no Hub name of a tokenizer. Check the name."
        )
    if path is None and not model_files(source):
        raise InputError(
            f"{source.name} has no {TOKENIZER_FILE} and no .model file. Name a tokenizer's folder."
        )
    return converted_folder(tokenizer, standard=standard)


def load_tokenizer(path: PathLike) -> Tokenizer:
    """Load a `tokenizer.json` from a file, a folder or a Hub name. It may be a saved adapter."""
    return build_any(open_folder(path).description)
