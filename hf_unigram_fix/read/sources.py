"""From the paths that a user gives to the stretches of files that one thread reads."""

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
from .options import FORMATS
from .remote import RemoteFile, is_url, remote_files

Files = PathLike | Iterable[PathLike]

IsOutput = Callable[[str], bool]

STDIN = "-"
COUNTS = "counts"  # The format of a source that is read for counts, not for texts.
_BY_SUFFIX = dict.fromkeys((".json", ".ndjson", ".jl", ".jsonlines", ".ldjson"), "jsonl")
_BY_SUFFIX |= {".pq": "parquet", ".tab": "tsv"}
_BY_SUFFIX |= {f".{name}": name for name in FORMATS}
COMPRESSIONS = {".gz": "gzip", ".xz": "xz", ".bz2": "bzip2", ".zst": "zstd", ".zstd": "zstd"}
COMPRESSIONS |= {".gzip": "gzip", ".bzip2": "bzip2"}


@dataclass(frozen=True)
class Source:
    """A file, or a range of one: the lines, or in Parquet the row groups, that begin there."""

    path: str
    format: str
    size: int | None  # In bytes as it is stored. Unknown for a pipe.
    start: int = 0
    remote: RemoteFile | None = None

    @property
    def name(self) -> str:
        return "standard input" if self.path == STDIN else self.path

    @property
    def local_path(self) -> str:
        """What to hold an output against. A URL may name a file of this machine."""
        return self.path.removeprefix("file://")

    @property
    def seekable(self) -> bool:
        return self.remote.seekable if self.remote else self.size is not None

    def open(self) -> AbstractContextManager[Any]:
        """The whole file, as it is stored."""
        if self.remote:
            return self.remote.open()
        return nullcontext(sys.stdin.buffer) if self.path == STDIN else open(self.path, "rb")


def _format_of(path: str) -> str:
    stem, suffix = os.path.splitext(path.lower())
    if suffix in COMPRESSIONS:
        suffix = os.path.splitext(stem)[1]
    return _BY_SUFFIX.get(re.sub(r"-\d+-of-\d+$", "", suffix), "text")


def _in_folder(folder: str) -> Iterator[str]:
    def fail(error: OSError) -> None:
        raise error

    visited = set()  # Links may lead in a circle.
    for place, folders, names in os.walk(folder, onerror=fail, followlinks=True):
        if (real := os.path.realpath(place)) in visited:
            folders.clear()
            continue
        visited.add(real)
        folders[:] = sorted(name for name in folders if not name.startswith("."))
        yield from (os.path.join(place, name) for name in sorted(names) if not name.startswith("."))


def _expand(name: str, is_output: IsOutput) -> list[str]:
    if name == STDIN:
        return [name]
    path = name if os.path.exists(name) else os.path.expanduser(name)
    matches = [path] if os.path.exists(path) else sorted(glob.glob(path, recursive=True))
    if not matches:
        raise FileNotFoundError(f"{name} does not exist, and matches no file. Check the path.")
    found = (file for one in matches for file in (_in_folder(one) if os.path.isdir(one) else [one]))
    files = [file for file in dict.fromkeys(found) if file == path or not is_output(file)]
    if not files:
        raise InputError(f"{name} holds no files. Name the folder that has the corpus.")
    return files


def _size_of(path: str) -> int | None:
    if path == STDIN or (Path(path).exists() and not Path(path).is_file()):
        return None
    with open(path, "rb") as stream:
        return os.fstat(stream.fileno()).st_size


def _sources_of(name: str, is_output: IsOutput) -> list[Source]:
    if is_url(name) and not os.path.exists(name):
        found = (
            Source(file.name, _format_of(file.path.partition("?")[0]), file.size, remote=file)
            for file in remote_files(name)
        )
        return [one for one in found if one.path == name or not is_output(one.local_path)]
    return [Source(path, _format_of(path), _size_of(path)) for path in _expand(name, is_output)]


def as_given(files: Files | None) -> list[Files | None]:
    """Each file, folder or glob on its own. What is no list of those stays whole."""
    if files is None or isinstance(files, str | os.PathLike):
        return [files]
    return list[Files | None](files) or [[]]


def no_output(path: str) -> bool:
    return False


def find_sources(
    files: Files, file_format: str | None = None, is_output: IsOutput = no_output
) -> list[Source]:
    """Open folders and globs, and check that every file can be read.

    A folder or a glob leaves out the files that an earlier run wrote, which `is_output` tells.
    """
    sources = []
    for given in [files] if isinstance(files, str | os.PathLike) else files:
        if not isinstance(given, str | os.PathLike):
            raise TypeError(f"files must hold paths, not {type(given).__name__}.")
        found = _sources_of(name := os.fspath(given), is_output)
        texts = [source.name for source in found if source.format == "text"]
        if file_format is None and 0 < len(texts) < len(found):
            warnings.warn(
                f"{name} has plain files among its records, such as {texts[0]}. They are read as "
                "text. To leave them out, use a glob like '*.jsonl'.",
                stacklevel=2,
            )
        sources += [replace(source, format=file_format or source.format) for source in found]
    if not sources:
        raise InputError("The list of files is empty. Name at least one file, folder or glob.")
    return sources
