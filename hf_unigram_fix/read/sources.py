"""From the paths, folders, globs and URLs that a user gives to sources.

A *source* is what one thread reads in one pass: a file, or a range of one.
"""

import glob
import os
import re
import sys
import warnings
from collections.abc import Callable, Iterable, Iterator
from contextlib import AbstractContextManager, nullcontext
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from ..errors import InputError
from ..files import PathLike
from .compression import COMPRESSIONS
from .formats import PLAIN_TEXT, format_for_suffix
from .remote import RemoteFile, is_url, remote_files

Files = PathLike | Iterable[PathLike]
IsOutput = Callable[[str], bool]  # Tells whether an earlier run wrote the file at this path.

STDIN = "-"
# Stands as the format of a source that is read for counts. It gives no texts, and so has no row in
# the table of formats.
COUNTS = "counts"
_SHARD_NUMBER = re.compile(r"-\d+-of-\d+$")


@dataclass(frozen=True)
class Source:
    """A file, or a range of one: the lines, or in Parquet the row groups, that begin there."""

    path: str
    file_format: str  # A name in `FILE_FORMATS`, or `COUNTS`.
    size: int | None  # In bytes as it is stored. Unknown for a pipe.
    start: int = 0  # Where the range begins in the file.
    remote: RemoteFile | None = None

    @property
    def name(self) -> str:
        """What messages call the source."""
        return "standard input" if self.path == STDIN else self.path

    @property
    def local_path(self) -> str:
        """The path to compare with an output's path. A URL may name a file of this machine."""
        return self.path.removeprefix("file://")

    @property
    def is_plain_text(self) -> bool:
        """Whether the source is running text. All other formats hold records with fields."""
        return self.file_format == PLAIN_TEXT

    @property
    def seekable(self) -> bool:
        if self.remote:
            return self.remote.seekable
        return self.size is not None

    def open(self) -> AbstractContextManager[Any]:
        """Open the whole file, as it is stored."""
        if self.remote:
            return self.remote.open()
        if self.path == STDIN:
            return nullcontext(sys.stdin.buffer)
        return open(self.path, "rb")


def no_output(path: str) -> bool:
    """The `IsOutput` of a task that writes nothing."""
    return False


def separate_entries(files: Files | None) -> list[Files | None]:
    """Each file, folder or glob on its own, for a task that treats each as a corpus.

    None and an empty list become one entry too, so that opening that corpus checks them.

    >>> [separate_entries(files) for files in (["a", "b"], "a", None, [])]
    [['a', 'b'], ['a'], [None], [[]]]
    """
    if files is None or isinstance(files, str | os.PathLike):
        return [files]
    entries: list[Files | None] = list(files)
    if not entries:
        return [[]]
    return entries


def find_sources(
    files: Files, file_format: str | None = None, is_output: IsOutput = no_output
) -> list[Source]:
    """One source for each file, with folders and globs expanded. Checks that all can be read.

    A folder or a glob leaves out the files that an earlier run wrote, which `is_output` tells.
    Without a `file_format`, each file's suffix decides its format.
    """
    if isinstance(files, str | os.PathLike):
        files = [files]

    sources = []
    for entry in files:
        if not isinstance(entry, str | os.PathLike):
            raise TypeError(f"files must hold paths, not {type(entry).__name__}.")
        name = os.fspath(entry)
        if is_url(name) and not os.path.exists(name):
            matches = _remote_sources(name, is_output)
        else:
            matches = _local_sources(name, is_output)

        if file_format is None:
            _warn_of_plain_files_among_records(name, matches)
        for source in matches:
            sources.append(replace(source, file_format=file_format or source.file_format))

    if not sources:
        raise InputError("The list of files is empty. Name at least one file, folder or glob.")
    return sources


def _warn_of_plain_files_among_records(name: str, sources: list[Source]) -> None:
    """A dataset's folder often has a README, which the user hardly means to train on."""
    plain_files = [source.name for source in sources if source.is_plain_text]
    if 0 < len(plain_files) < len(sources):
        warnings.warn(
            f"{name} has plain files among its records, such as {plain_files[0]}. They are read as "
            "text. To leave them out, use a glob like '*.jsonl'.",
            stacklevel=3,
        )


def _format_for_path(path: str) -> str:
    """The format that a file's suffix names. A compression or a shard's number is ignored.

    >>> _format_for_path("a.CSV.gz"), _format_for_path("a.jsonl-00001-of-00002")
    ('csv', 'jsonl')
    """
    stem, suffix = os.path.splitext(path.lower())
    if suffix in COMPRESSIONS:
        _, suffix = os.path.splitext(stem)
    return format_for_suffix(_SHARD_NUMBER.sub("", suffix))


def _remote_sources(url: str, is_output: IsOutput) -> list[Source]:
    sources = []
    for file in remote_files(url):
        path_without_query, _, _ = file.path.partition("?")
        file_format = _format_for_path(path_without_query)
        source = Source(path=file.name, file_format=file_format, size=file.size, remote=file)
        is_named_outright = source.path == url
        if is_named_outright or not is_output(source.local_path):
            sources.append(source)
    return sources


def _local_sources(name: str, is_output: IsOutput) -> list[Source]:
    return [
        Source(path=path, file_format=_format_for_path(path), size=_stored_size(path))
        for path in _expand(name, is_output)
    ]


def _expand(name: str, is_output: IsOutput) -> list[str]:
    """The paths of the files that `name` stands for, each once.

    A name that exists is taken literally, even if it has a "~" or the characters of a glob.
    """
    if name == STDIN:
        return [name]
    path = name if os.path.exists(name) else os.path.expanduser(name)
    matches = [path] if os.path.exists(path) else sorted(glob.glob(path, recursive=True))
    if not matches:
        raise FileNotFoundError(f"{name} does not exist, and matches no file. Check the path.")

    candidates: list[str] = []
    for match in matches:
        if os.path.isdir(match):
            candidates.extend(_files_in_folder(match))
        else:
            candidates.append(match)

    files = []
    for file in dict.fromkeys(candidates):  # "**" matches both a folder and the files in it.
        is_named_outright = file == path
        if is_named_outright or not is_output(file):
            files.append(file)
    if not files:
        raise InputError(f"{name} holds no files. Name the folder that has the corpus.")
    return files


def _files_in_folder(root: str) -> Iterator[str]:
    """The files in a folder and its subfolders, in a fixed order, without the hidden ones."""

    def fail(error: OSError) -> None:
        raise error

    visited = set()  # Links may lead in a circle.
    for folder, subfolders, names in os.walk(root, onerror=fail, followlinks=True):
        real_path = os.path.realpath(folder)
        if real_path in visited:
            subfolders.clear()
            continue
        visited.add(real_path)
        subfolders[:] = _sorted_visible(subfolders)  # `os.walk` enters what is left in this list.
        for name in _sorted_visible(names):
            yield os.path.join(folder, name)


def _sorted_visible(names: list[str]) -> list[str]:
    return sorted(name for name in names if not name.startswith("."))


def _stored_size(path: str) -> int | None:
    """The size of a file, or None for a pipe. Opens the file, to fail early if it is unreadable."""
    if path == STDIN:
        return None
    if Path(path).exists() and not Path(path).is_file():
        return None
    with open(path, "rb") as stream:
        return os.fstat(stream.fileno()).st_size
