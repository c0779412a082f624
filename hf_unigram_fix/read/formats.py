"""The table of file formats.

To add a format, write a module with its reader, and add a row to `FILE_FORMATS`. The `--format`
flag, the check of `file_format=`, the suffixes, reading and the cutting into ranges all follow
from that row. `csv_texts.csv_blocks` is a reader of lines, and `columnar.parquet.parquet_blocks`
is one of binary data.

`--help` imports this module, and must load neither NumPy nor Numba, which the readers need. So the
table holds the names of functions, as "module.function" within this package.
"""

import os
import re
from collections.abc import Callable
from importlib import import_module
from typing import Any, NamedTuple

from .compression import COMPRESSIONS

PLAIN_TEXT = "text"  # The format of a file whose suffix is not in the table.

ZIP = "zip"
TAR = "tar"
# An archive has no format of its own: each of its members has one.
_ARCHIVE_SUFFIXES = {
    ".zip": ZIP,
    **dict.fromkeys((".tar", ".tgz", ".txz", ".tbz", ".tbz2", ".tzst"), TAR),
}
_SHARD_NUMBER = re.compile(r"-\d+-of-\d+$")


class FileFormat(NamedTuple):
    """How the files of one format are recognized, read, and cut into ranges."""

    # In lower case. A compression's suffix, such as ".gz", may follow in a file's name.
    suffixes: tuple[str, ...]
    # Names a function `(reader: Reader) -> Iterator[Bytes]`, which gives the blocks of a source.
    reader: str
    # Names a function `(source: Source, reading: Reading) -> bool`, which says whether this file
    # can be cut into ranges. Without one, every file of the format is read whole.
    range_check: str | None = None
    # Whether starting on a range takes so much work that only large ranges pay.
    has_costly_ranges: bool = False


FILE_FORMATS = {
    PLAIN_TEXT: FileFormat(
        suffixes=(),
        reader="plain_text.plain_text_blocks",
        range_check="plain_text.can_cut_into_ranges",
    ),
    "jsonl": FileFormat(
        suffixes=(".jsonl", ".json", ".ndjson", ".jl", ".jsonlines", ".ldjson"),
        reader="json_records.json_blocks",
        range_check="json_records.can_cut_into_ranges",
    ),
    "csv": FileFormat(suffixes=(".csv",), reader="csv_texts.csv_blocks"),
    "tsv": FileFormat(suffixes=(".tsv", ".tab"), reader="csv_texts.tsv_blocks"),
    "parquet": FileFormat(
        suffixes=(".parquet", ".pq"),
        reader="columnar.parquet.parquet_blocks",
        range_check="columnar.parquet.can_cut_into_ranges",
        has_costly_ranges=True,  # Each range reads the file's footer.
    ),
    "arrow": FileFormat(
        suffixes=(".arrow", ".arrows", ".feather"), reader="columnar.arrow.arrow_blocks"
    ),
}


def format_for_path(path: str) -> str:
    """The format that a file's suffix names.

    >>> [format_for_path(path) for path in ("a.CSV.gz", "a.jsonl-00001-of-00002", "a.md")]
    ['csv', 'jsonl', 'text']
    """
    suffix = main_suffix(path)
    for name, file_format in FILE_FORMATS.items():
        if suffix in file_format.suffixes:
            return name
    return PLAIN_TEXT


def archive_kind_for_path(path: str) -> str | None:
    """ZIP or TAR, if a file's suffix says that it is such an archive.

    >>> [archive_kind_for_path(path) for path in ("a.tar.gz", "a.ZIP", "a.gz")]
    ['tar', 'zip', None]
    """
    return _ARCHIVE_SUFFIXES.get(main_suffix(path))


def main_suffix(path: str) -> str:
    """The suffix in lower case, without that of a compression, and without a shard's number."""
    stem, suffix = os.path.splitext(path.lower())
    if suffix in COMPRESSIONS:
        _, suffix = os.path.splitext(stem)
    return _SHARD_NUMBER.sub("", suffix)


def load_function(name: str) -> Callable[..., Any]:
    """Import a function that the table names."""
    module_name, function_name = name.rsplit(".", 1)
    module = import_module(f".{module_name}", __package__)
    function: Callable[..., Any] = getattr(module, function_name)
    return function
