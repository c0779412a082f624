"""The files and folders of any file system of fsspec, such as the Hub or S3."""

import re
from contextlib import closing
from functools import partial
from posixpath import basename
from typing import Any

import fsspec

from ...redaction import without_credentials
from .files import RemoteFile, explain_errors
from .web import BLOCK_BYTES, Headers, WebClient, open_web_file, probe

_WILDCARD = re.compile(r"[*?\[]")


class Storage:
    """A `listing.Place`, whose paths are those of one file system."""

    def __init__(self, url: str) -> None:
        self._url = url
        self._system, self._root = fsspec.url_to_fs(url)
        self._infos: dict[str, dict[str, Any]] = {}  # What fsspec knows of each path.

    def close(self) -> None:
        """fsspec keeps its file systems open, to use them again."""

    def split_glob(self, url: str) -> tuple[str, str]:
        path = self._root
        wildcard = _WILDCARD.search(path)
        if wildcard is None or self._system.isfile(path):
            return path, ""
        folder, _, _ = path[: wildcard.start()].rpartition("/")
        return folder or self._system.root_marker, path.removeprefix(folder)

    def is_folder(self, path: str) -> bool:
        info = self._info(path)
        if info.get("islink") or info["type"] == "link":
            return bool(self._system.isdir(path))
        return bool(info["type"] == "directory")

    def children(self, path: str) -> list[tuple[str, str]]:
        paths = []
        for info in self._system.ls(path, detail=True):
            child = info["name"].rstrip("/")
            if child != path.rstrip("/"):  # S3 may list a folder within itself.
                self._infos[child] = info
                paths.append((basename(child), child))
        return paths

    def files(self, paths: list[str]) -> list[RemoteFile]:
        if paths and "hf" in self._system.protocol and hasattr(self._system, "resolve_path"):
            return self._hub_files(paths)
        return [
            RemoteFile(
                name=self._name(path),
                size=self._size(path),
                seekable=self._size(path) is not None,
                opener=partial(self._system.open, path, "rb", block_size=BLOCK_BYTES),
            )
            for path in paths
        ]

    def _hub_files(self, paths: list[str]) -> list[RemoteFile]:
        """The Hub's file system takes any answer for the range that it asked for.

        A mirror may send the whole file instead. So we fetch these as from any web server.
        """
        largest = max(paths, key=lambda path: self._size(path) or 0)
        # A file of several blocks takes several requests, which must all get one version.
        probed = {largest, *(path for path in paths if (self._size(path) or 0) > BLOCK_BYTES)}
        probes = {}
        with closing(WebClient(_hub_headers(self._system))) as client:
            for path in sorted(probed):
                with explain_errors(self._name(path)):
                    probes[path] = probe(client, self._system.url(path))

        seekable = probes[largest].serves_ranges
        etags = {path: found.headers.get("ETag") for path, found in probes.items()}
        return [
            RemoteFile(
                name=self._name(path),
                size=self._size(path),
                seekable=seekable and bool(self._size(path)),
                opener=partial(
                    _open_hub_file, self._system, path, self._size(path), seekable, etags.get(path)
                ),
            )
            for path in paths
        ]

    def _info(self, path: str) -> dict[str, Any]:
        if path not in self._infos:
            self._infos[path] = self._system.info(path)
        return self._infos[path]

    def _size(self, path: str) -> int | None:
        size: int | None = self._info(path).get("size")
        return size

    def _name(self, path: str) -> str:
        url = self._url if path == self._root else self._system.unstrip_protocol(path)
        return without_credentials(url)


def _hub_headers(system: Any) -> Headers:
    """They hold the login of the machine that this runs on, which may be a Dask worker."""
    from huggingface_hub.utils import build_hf_headers  # type: ignore[attr-defined]

    return build_hf_headers(token=system.token)


def _open_hub_file(
    system: Any, path: str, size: int | None, seekable: bool, etag: str | None
) -> object:
    return open_web_file(system.url(path), _hub_headers(system), size, seekable, etag)
