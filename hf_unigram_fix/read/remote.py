"""Files behind a URL, through fsspec."""

import re
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any, NamedTuple

from ..errors import InputError, require

_BLOCK_BYTES = 4 << 20  # One request fetches this much.


def is_url(name: str) -> bool:
    r"""
    >>> list(map(is_url, ["s3://a/b", "simplecache::hf://a", "a/b", r"C:\a"]))
    [True, True, False, False]
    """
    return re.match(r"(\w+::)*[A-Za-z][\w+.-]+://", name) is not None


@contextmanager
def _explained(name: str) -> Iterator[None]:
    try:
        yield
    except InputError:
        raise
    except ImportError as error:
        raise InputError(
            f"{name} needs a package that is not installed ({error}). For http, the extra has it: "
            'pip install ".[remote]" in the checkout of hf-unigram-fix.'
        ) from error
    except Exception as error:  # Each kind of storage has errors of its own.
        cause = error.__cause__ or error
        kind = FileNotFoundError if isinstance(error, FileNotFoundError) else InputError
        said = " ".join(str(cause).split())[:200]
        remedy = "Check the address, the connection and your credentials"
        if "range requests" in said:  # An archive is read from its end.
            remedy = "Put simplecache:: before the web address, so that it is fetched whole"
        raise kind(f"{name} cannot be read ({type(cause).__name__}: {said}). {remedy}.") from error


class RemoteFile(NamedTuple):
    """A file and its file system, which pickles with its settings for a Dask worker."""

    system: Any
    path: str  # Within `system`.
    name: str
    size: int  # 0 if the server does not say.
    seekable: bool

    @contextmanager
    def open(self) -> Iterator["_Stream"]:
        with _explained(self.name):
            file = self.system.open(self.path, "rb", block_size=_BLOCK_BYTES * self.seekable)
        with file:
            yield _Stream(file, self.name)


class _Stream:
    """A remote file whose errors name it."""

    closed = False

    def __init__(self, file: Any, name: str) -> None:
        self._file, self._name = file, name
        self.seek, self.tell = file.seek, file.tell

    def read(self, size: int = -1) -> bytes:
        with _explained(self._name):
            return bytes(self._file.read(size))


def _is_web(system: Any) -> bool:
    return "http" in system.protocol


def _serves_ranges(system: Any, path: str, size: int) -> bool:
    """A simple web server sends only whole files. fsspec finds that out when it is too late."""
    if not _is_web(system):
        return True
    try:
        with system.open(path, "rb", size=size or None, cache_type="none") as file:
            file.seek(1)
            return size > 2 and len(file.read(1)) == 1
    except ValueError:
        return False


def _entries(system: Any, path: str) -> Iterator[tuple[str, dict[str, Any]]]:
    """The files at a path or a glob. A folder is read with its subfolders, but no hidden files."""
    # In a web address, "?" begins the query.
    is_glob = "*" in path.partition("?")[0] if _is_web(system) else re.search(r"[*?[]", path)
    for match in sorted(system.glob(path)) if is_glob and not system.isfile(path) else [path]:
        facts = system.info(match)
        if facts["type"] != "directory" and not facts.get("url", match).endswith("/"):
            yield match, facts
            continue
        folder = facts.get("url", match)
        for name, inner in sorted(system.find(folder, detail=True).items()):
            is_link = _is_web(system) and "?" in name  # Such as one that sorts the listing.
            if not is_link and "/." not in "/" + name.removeprefix(folder):
                yield name, inner if inner.get("size") is not None else system.info(name)


def remote_files(url: str) -> list[RemoteFile]:
    fsspec, files = require("fsspec", "remote"), dict[str, RemoteFile]()
    with _explained(url):
        system, root = fsspec.url_to_fs(url)
        for path, facts in _entries(system, root):
            name = url if path == root else system.unstrip_protocol(path)
            size = facts.get("size") or 0
            files[path] = RemoteFile(system, path, name, size, _serves_ranges(system, path, size))
    if not files:
        raise FileNotFoundError(f"{url} holds or matches no file. Check the address.")
    return list(files.values())
