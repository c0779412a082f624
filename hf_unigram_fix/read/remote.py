"""Finding and opening the files behind a URL, through fsspec."""

import re
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any, NamedTuple

from ..errors import InputError, require

_BLOCK_BYTES = 4 << 20  # One request fetches this much.
_ONE_STREAM = 0  # The block size at which fsspec reads a file in a single request.
_LONGEST_REASON = 200  # A message quotes this many characters of a library's error.

_FileInfo = dict[str, Any]  # What fsspec knows of a file, such as its "type" and "size".


def is_url(name: str) -> bool:
    r"""Whether `name` is a URL, or one of fsspec's chains of URLs.

    >>> [is_url(name) for name in ["s3://a/b", "simplecache::hf://a", "a/b", r"C:\a"]]
    [True, True, False, False]
    """
    return re.match(r"(\w+::)*[A-Za-z][\w+.-]+://", name) is not None


class RemoteFile(NamedTuple):
    """A file and its file system, which pickles with its settings for a Dask worker."""

    system: Any
    path: str  # Within `system`.
    name: str  # The file's URL.
    size: int  # 0 if the server does not say.
    seekable: bool

    @contextmanager
    def open(self) -> Iterator["_Stream"]:
        block_size = _BLOCK_BYTES if self.seekable else _ONE_STREAM
        with _explain_errors(self.name):
            file = self.system.open(self.path, "rb", block_size=block_size)
        with file:
            yield _Stream(file, self.name)


class _Stream:
    """An open remote file whose errors name it."""

    closed = False  # Arrow asks a file for this.

    def __init__(self, file: Any, name: str) -> None:
        self._file = file
        self._name = name
        self.seek = file.seek
        self.tell = file.tell

    def read(self, size: int = -1) -> bytes:
        with _explain_errors(self._name):
            return bytes(self._file.read(size))


def remote_files(url: str) -> list[RemoteFile]:
    """The files that a URL names, each once. The URL may be a file, a folder or a glob."""
    fsspec = require("fsspec", "remote")
    files: dict[str, RemoteFile] = {}
    with _explain_errors(url):
        system, root = fsspec.url_to_fs(url)
        for path, info in _list_files(system, root):
            size = info.get("size") or 0
            files[path] = RemoteFile(
                system=system,
                path=path,
                name=url if path == root else system.unstrip_protocol(path),
                size=size,
                seekable=_serves_ranges(system, path, size),
            )
    if not files:
        raise FileNotFoundError(f"{url} holds or matches no file. Check the address.")
    return list(files.values())


def _list_files(system: Any, path: str) -> Iterator[tuple[str, _FileInfo]]:
    """The path and the info of each file at a path or a glob."""
    if _looks_like_glob(system, path) and not system.isfile(path):
        matches = sorted(system.glob(path))
    else:
        matches = [path]

    for match in matches:
        info = system.info(match)
        # A web server shows a folder as a page, at an address that ends in a slash.
        address = info.get("url", match)
        if info["type"] == "directory" or address.endswith("/"):
            yield from _list_folder(system, address)
        else:
            yield match, info


def _list_folder(system: Any, folder: str) -> Iterator[tuple[str, _FileInfo]]:
    """The path and the info of each file in a folder and its subfolders, unless it is hidden."""
    for path, info in sorted(system.find(folder, detail=True).items()):
        is_query_link = _is_web(system) and "?" in path  # Such as a link that sorts the listing.
        names = path.removeprefix(folder).split("/")
        is_hidden = any(name.startswith(".") for name in names)
        if is_query_link or is_hidden:
            continue
        if info.get("size") is None:
            info = system.info(path)
        yield path, info


def _looks_like_glob(system: Any, path: str) -> bool:
    if _is_web(system):
        path_without_query, _, _ = path.partition("?")
        return "*" in path_without_query
    return any(wildcard in path for wildcard in "*?[")


def _is_web(system: Any) -> bool:
    return "http" in system.protocol


def _serves_ranges(system: Any, path: str, size: int) -> bool:
    """Whether a part of the file can be fetched on its own.

    A simple web server sends only whole files. fsspec finds that out when it is too late, so this
    tries to fetch the second byte.
    """
    if not _is_web(system):
        return True
    try:
        with system.open(path, "rb", size=size or None, cache_type="none") as file:
            file.seek(1)
            return size > 2 and len(file.read(1)) == 1
    except ValueError:
        return False


@contextmanager
def _explain_errors(name: str) -> Iterator[None]:
    """Turn any error of fsspec or a storage into one that names the file and a remedy."""
    try:
        yield
    except InputError:
        raise
    except ImportError as error:
        raise InputError(
            f"{name} needs a package that is not installed ({error}). For http, the extra has it: "
            'pip install ".[remote]" in the checkout of hf-unigram-fix.'
        ) from error
    except Exception as error:  # Each storage has errors of its own.
        cause = error.__cause__ or error
        reason = " ".join(str(cause).split())[:_LONGEST_REASON]
        if "range requests" in reason:  # An archive is read from its end.
            remedy = "Put simplecache:: before the web address, so that it is fetched whole"
        else:
            remedy = "Check the address, the connection and your credentials"
        message = f"{name} cannot be read ({type(cause).__name__}: {reason}). {remedy}."
        if isinstance(error, FileNotFoundError):
            raise FileNotFoundError(message) from error
        raise InputError(message) from error
