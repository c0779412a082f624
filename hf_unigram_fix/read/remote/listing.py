"""From a URL to its files. The URL may name a file, a folder or a glob."""

import re
from collections.abc import Iterator
from contextlib import closing
from typing import Protocol

from ...errors import InputError
from ...redaction import without_credentials
from ..selection import Glob
from .files import RemoteFile, explain_errors
from .storages import Storage
from .web_folders import WebServer

# A prefix like `simplecache::` asks fsspec for a copy on the disk. We make one where it is needed.
_WEB_ADDRESS = re.compile(r"(?:\w+cache::)*(?P<url>https?://.*)", re.IGNORECASE | re.DOTALL)
_DEEPEST_FOLDER = 64


class Place(Protocol):
    """Where files are. Each kind of place has its own form of path."""

    def split_glob(self, url: str) -> tuple[str, str]:
        """The path of the folder before the first wildcard, and the rest, which may be empty."""

    def is_folder(self, path: str) -> bool: ...

    def children(self, path: str) -> list[tuple[str, str]]:
        """The name and the path of each file and subfolder. Two files may show one name."""

    def files(self, paths: list[str]) -> list[RemoteFile]: ...

    def close(self) -> None: ...


def remote_files(url: str) -> list[RemoteFile]:
    """The files that a URL names, each once. A folder that cannot be listed is an error."""
    web_address = _WEB_ADDRESS.fullmatch(url)
    if web_address:
        url = web_address["url"]
    with explain_errors(url):
        place: Place = WebServer() if web_address else Storage(url)
        with closing(place):
            root, pattern = place.split_glob(url)
            paths = _selected_paths(place, root, Glob.parse(pattern), depth=0)
            files = place.files(list(dict.fromkeys(paths)))
    if not files:
        raise FileNotFoundError(
            f"{without_credentials(url)} holds or matches no file. Check the address."
        )
    return files


def _selected_paths(place: Place, path: str, glob: Glob, depth: int) -> Iterator[str]:
    """The paths of the files at or below `path`. `glob` is what is left to match from there."""
    if not place.is_folder(path):
        if glob.is_matched:
            yield path
        return
    if depth == _DEEPEST_FOLDER:
        raise InputError(
            f"{without_credentials(path)} is {depth} folders deep, so a link leads in a circle. "
            "Name the files with a glob."
        )
    for name, child in sorted(place.children(path)):
        child_glob = glob.after_path(name)
        if child_glob.can_match:
            yield from _selected_paths(place, child, child_glob, depth + 1)
