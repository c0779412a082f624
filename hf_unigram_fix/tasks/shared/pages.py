"""Where the HTML page of `evaluate`, `compare` or `sweep` may be written."""

import os
from collections.abc import Iterable
from pathlib import Path

from ...files import PathLike, check_output
from ...read.sources import Files, find_sources


def check_page_path(page: PathLike, tokenizers: Iterable[str], files: Files) -> None:
    """Refuse a page that would take the place of a corpus file, or of a tokenizer's file."""
    inputs: list[PathLike] = [source.local_path for source in find_sources(files, "text")]
    for tokenizer in tokenizers:
        inputs.append(tokenizer)
        if os.path.isdir(tokenizer):  # An earlier page in a tokenizer's folder may be replaced.
            inputs += [path for path in Path(tokenizer).glob("*") if path.suffix != ".html"]
    check_output(page, folder=False, inputs=inputs)
