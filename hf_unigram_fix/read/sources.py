"""From the paths that a user gives to the stretches of files that one thread reads."""

import glob
import os
import re
import warnings
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, replace
from itertools import pairwise
from pathlib import Path

from ..errors import InputError
from ..files import PathLike
from .options import FORMATS

Files = PathLike | Iterable[PathLike]

IsOutput = Callable[[str], bool]

STDIN = "-"
COUNTS = "counts"  # The format of a source that is read for counts, not for texts.
_BY_SUFFIX = dict.fromkeys((".json", ".ndjson", ".jl", ".jsonlines", ".ldjson"), "jsonl")
_BY_SUFFIX |= {".pq": "parquet", ".tab": "tsv"}
_BY_SUFFIX |= {f".{name}": name for name in FORMATS}
COMPRESSIONS = {".gz": "gzip", ".xz": "xz", ".bz2": "bzip2", ".zst": "zstd", ".zstd": "zstd"}
COMPRESSIONS |= {".gzip": "gzip", ".bzip2": "bzip2"}
_LINE_SEARCH = 1 << 20  # How far `in_ranges` looks for a line end.


@dataclass(frozen=True)
class Source:
    """A file, or whole lines of one."""

    path: str
    format: str
    size: int | None  # In bytes on the disk. Unknown for a pipe.
    start: int = 0

    @property
    def name(self) -> str:
        return "standard input" if self.path == STDIN else self.path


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


def _expand(name: str, file_format: str | None, is_output: IsOutput) -> list[str]:
    if name == STDIN:
        return [name]
    path = name if os.path.exists(name) else os.path.expanduser(name)
    matches = [path] if os.path.exists(path) else sorted(glob.glob(path, recursive=True))
    if not matches:
        raise FileNotFoundError(f"{name} does not exist, and matches no file. Check the path.")
    found = (file for one in matches for file in (_in_folder(one) if os.path.isdir(one) else [one]))
    if not (
        files := [file for file in dict.fromkeys(found) if file == path or not is_output(file)]
    ):
        raise InputError(f"{name} holds no files. Name the folder that has the corpus.")
    texts = [file for file in files if _format_of(file) == "text"]
    if file_format is None and 0 < len(texts) < len(files):
        warnings.warn(
            f"{name} has plain files among its records, such as {texts[0]}. They are read as "
            "text. To leave them out, use a glob like '*.jsonl'.",
            stacklevel=2,
        )
    return files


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
        for path in _expand(os.fspath(given), file_format, is_output):
            size = None
            if path != STDIN and (Path(path).is_file() or not Path(path).exists()):
                with open(path, "rb") as stream:
                    size = os.fstat(stream.fileno()).st_size
            sources.append(Source(path, file_format or _format_of(path), size))
    if not sources:
        raise InputError("The list of files is empty. Name at least one file, folder or glob.")
    return sources


def in_ranges(source: Source, size: int) -> list[Source]:
    """Cut a plain UTF-8 file after a line end about every `size` bytes."""
    total, cuts = source.size or 0, {0}
    with open(source.path, "rb") as stream:
        for at in range(size, total, size):
            stream.seek(at)
            if (found := stream.read(_LINE_SEARCH).find(b"\n")) >= 0:
                cuts.add(at + found + 1)
    ranges = pairwise(sorted({*cuts, total}))
    return [replace(source, start=start, size=stop - start) for start, stop in ranges]
