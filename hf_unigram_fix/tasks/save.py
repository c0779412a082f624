"""Saving a tokenizer in format 1.0, which `tokenizers` 0.23, 1.x and transformers all read."""

import os
from pathlib import Path
from typing import Any

from ..errors import check_type
from ..files import PathLike
from ..hf.description import to_json
from ..interop.format1 import check_format1_holds
from ..interop.llama_cpp.converter import with_model_for_llama_cpp
from ..interop.opener import View, open_tokenizer
from ..outputs.file import FileOutput
from ..outputs.folder import FolderOutput
from ..outputs.formats import TOKENIZER_JSON


def save_tokenizer(tokenizer: Any, path: PathLike) -> None:
    """Save a tokenizer so that it loads on every version. What would not survive that is refused.

    Args:
        tokenizer: A `Tokenizer`, an adapter, or a tokenizer of transformers.
        path: A name that ends in ".json" gets the one file. Any other gets a folder, which also
            has the config that `AutoTokenizer` needs.
    """
    check_type("path", path, str | os.PathLike, "a path")
    if isinstance(tokenizer, str | os.PathLike):
        raise TypeError("save_tokenizer takes an object. Get one from a path with load_tokenizer.")
    opened = open_tokenizer(tokenizer, view=View.FILES_AND_CLASS)
    check_format1_holds(tokenizer, opened)

    target = Path(path)
    if target.suffix.lower() == ".json" or (target.exists() and not target.is_dir()):
        FileOutput({target: TOKENIZER_JSON}).write(to_json(opened.description))
    else:
        FolderOutput(target).write(with_model_for_llama_cpp(opened.folder))
