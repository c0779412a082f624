"""Finding the files of a published tokenizer, whose *location* is a file, a folder or a Hub name.

A file counts as absent only if the disk, the Hub or the Hub's cache says so. Any other failure is
an error, because going on without a file would silently give another tokenizer.
"""

import json
import os
import re
from dataclasses import dataclass
from itertools import compress
from pathlib import Path, PurePosixPath
from typing import Any, TypedDict

from ..errors import InputError
from ..files import PathLike
from ..keywords import split_keywords
from ..redaction import without_credentials

# The choices for the option `ids`, which says whose ids the pieces of a published model get.
IDS = ("model", "folder")

_HUB_NAME = re.compile(r"\w[\w.-]*(/[\w.-]+)?")
_FILE_SUFFIXES = (".json", ".model")  # A name that ends like this is never taken for a Hub name.
_HTTP_NOT_FOUND = 404
_SURROGATE = re.compile(rb"\\u[dD][89a-fA-F]|\xed[\xa0-\xbf]")  # As a JSON escape, or in UTF-8.


class HubKeywords(TypedDict, total=False):
    """The fields of `Hub`, as keywords of a public function."""

    revision: str | None
    subfolder: str | None
    token: str | bool | None


@dataclass(frozen=True)
class Hub:
    """Where to look in a Hub repository, and with which access token."""

    revision: str | None = None
    subfolder: str | None = None  # It holds for a folder on the disk too.
    token: str | bool | None = None

    @classmethod
    def of(cls, function: str, keywords: HubKeywords) -> "Hub":
        """From the keywords of a public function that takes no others."""
        (given,) = split_keywords(function, keywords, HubKeywords)
        return cls(**given)

    @property
    def options(self) -> dict[str, Any]:
        """Those that are set, as `from_pretrained` takes them."""
        return {key: value for key, value in vars(self).items() if value is not None}


class Location:
    """Looks up files by name in a folder or a Hub repository, and remembers each answer.

    If the location is a single file, then `path` is that file, and `find` finds no others.
    """

    def __init__(self, name: PathLike, hub: Hub | None = None) -> None:
        path = Path(name)
        self.name = str(name)
        self.hub = hub or Hub()
        self.is_local = path.exists()
        self.path = path
        if path.is_dir():
            self.path = path / (self.hub.subfolder or "")
        self._paths_by_name: dict[str, Path | None] = {}  # None for a file that is absent.

        is_remote = not self.is_local and _may_be_hub_name(name)
        if not is_remote and not self.path.exists():
            shown = self.path if self.is_local else without_credentials(self.name)
            raise FileNotFoundError(f"{shown} does not exist. Give a file, a folder or a Hub name.")

    @property
    def found(self) -> list[Path]:
        """The files that have been found so far."""
        if self.path.is_file():
            return [self.path]
        return [path for path in self._paths_by_name.values() if path is not None]

    def find(self, *names: str) -> Path | None:
        """The path on the disk of the first of `names` that the folder or the repository has."""
        if self.path.is_file():
            return None
        look_up = self._find_on_disk if self.is_local else self._download
        for name in names:
            if name not in self._paths_by_name:
                self._paths_by_name[name] = look_up(name)
            path = self._paths_by_name[name]
            if path is not None:
                return path
        return None

    def find_all(self, folder: str, suffix: str, fetched_after: str) -> list[Path]:
        """The files in a subfolder whose names end with `suffix`.

        `fetched_after` names a file that the caller always asks for after this call. The Hub's
        cache keeps no listings, but if it knows of that file, it has all of the subfolder's too.
        So the cache can answer when the Hub cannot be reached.
        """
        if self.is_local:
            return sorted((self.path / folder).glob(f"*{suffix}"))
        listing = self._list_remote_folder(folder, fetched_after)
        names = {PurePosixPath(entry).name for entry in listing if entry.endswith(suffix)}
        paths = [self.find(f"{folder}/{name}") for name in sorted(names)]
        return [path for path in paths if path is not None]

    def file_names(self) -> list[str]:
        """The paths of all files within the folder or the repository, apart from hidden ones."""
        if self.is_local:
            files = (path for path in self.path.rglob("*") if path.is_file())
            paths = [PurePosixPath(path.relative_to(self.path).as_posix()) for path in files]
        else:
            paths = self._remote_paths()
        is_shown = (not any(part.startswith(".") for part in path.parts) for path in paths)
        return sorted(map(str, compress(paths, is_shown)))

    def read_json(self, name: str) -> dict[str, Any]:
        """The JSON object in the file `name`, or an empty dict if that file is absent."""
        path = self.find(name)
        return read_json(path) if path else {}

    def _find_on_disk(self, name: str) -> Path | None:
        """A broken link is found too, so that reading it fails."""
        path = self.path / name
        return path if os.path.lexists(path) else None

    def _path_in_repository(self, name: str) -> str:
        return str(PurePosixPath(self.hub.subfolder or "", name))

    def _download(self, name: str) -> Path | None:
        """The path of a file of the repository in the Hub's cache, or None if it is absent."""
        from huggingface_hub import errors, hf_hub_download

        try:
            path = hf_hub_download(
                self.name,
                self._path_in_repository(name),
                revision=self.hub.revision,
                token=self.hub.token,
            )
            return Path(path)
        except (errors.RepositoryNotFoundError, errors.RevisionNotFoundError) as error:
            raise self._hub_error(name, error) from error
        except Exception as error:  # Each version of the client has other errors for an outage.
            if _hub_lacks_file(error) or self._is_cached_as_absent(name):
                return None
            raise self._hub_error(name, error) from error

    def _remote_paths(self) -> list[PurePosixPath]:
        from huggingface_hub import list_repo_files

        try:
            names = list_repo_files(self.name, revision=self.hub.revision, token=self.hub.token)
        except Exception as error:
            raise self._hub_error("list of files", error) from error
        top = PurePosixPath(self.hub.subfolder or "")
        paths = map(PurePosixPath, names)
        return [path.relative_to(top) for path in paths if path.is_relative_to(top)]

    def _list_remote_folder(self, folder: str, fetched_after: str) -> list[str]:
        """The paths or names of what a subfolder of the repository holds. See `find_all`."""
        from huggingface_hub import list_repo_tree

        try:
            entries = list_repo_tree(
                self.name,
                self._path_in_repository(folder),
                revision=self.hub.revision,
                token=self.hub.token,
            )
            return [entry.path for entry in entries]
        except Exception as error:
            if _not_found_request(error) is not None:
                return []
            if self._ask_cache(fetched_after) is None:
                raise self._hub_error(f"list of {folder}", error) from error
            return self._list_cached_folder(folder)

    def _list_cached_folder(self, folder: str) -> list[str]:
        """The names in a subfolder of the cache, which lies beside the files found so far."""
        snapshots = {path.parent for path in self.found}
        names = []
        for snapshot in snapshots:
            names += [path.name for path in (snapshot / folder).glob("*")]
        return names

    def _ask_cache(self, name: str) -> object:
        """The file's path as a string, a marker that it is absent, or None if that is unknown."""
        from huggingface_hub import try_to_load_from_cache

        return try_to_load_from_cache(
            self.name, self._path_in_repository(name), revision=self.hub.revision
        )

    def _is_cached_as_absent(self, name: str) -> bool:
        answer = self._ask_cache(name)
        return answer is not None and not isinstance(answer, str)

    def _hub_error(self, wanted: str, error: BaseException) -> InputError:
        message = str(error.__cause__ or error).strip() or type(error).__name__
        reason = message.splitlines()[0]
        return InputError(
            f"{self.name} is no file or folder, and the Hub did not serve its {wanted} ({reason}). "
            "Check the name, log in, or try again when the Hub can be reached."
        )


def _may_be_hub_name(name: PathLike) -> bool:
    return (
        isinstance(name, str)
        and _HUB_NAME.fullmatch(name) is not None
        and Path(name).suffix not in _FILE_SUFFIXES
    )


def _hub_lacks_file(error: BaseException) -> bool:
    """Whether the Hub itself denies having a file, and not just the storage that it points to.

    The client first asks the Hub about the file with HEAD, and then fetches it with GET.
    """
    request = _not_found_request(error)
    return request is not None and request.method == "HEAD" and "/resolve/" in str(request.url)


def _not_found_request(error: BaseException | None) -> Any:
    """The request, if `error` or any of its causes is an HTTP 404. Otherwise None.

    The bare 404 of a mirror reaches us only as the cause of another error.
    """
    while error is not None:
        response: Any = getattr(error, "response", None)
        if getattr(response, "status_code", None) == _HTTP_NOT_FOUND:
            return response.request
        error = error.__cause__
    return None


def read_json(path: Path) -> dict[str, Any]:
    """The JSON object in a file. Raises InputError if the file holds anything else."""
    try:
        data = path.read_bytes()
        content = json.loads(data)
        if _SURROGATE.search(data):
            # Python reads half a surrogate pair without complaint, but fails to encode it.
            json.dumps(content, ensure_ascii=False).encode()
    except (ValueError, RecursionError) as error:
        raise InputError(f"{path} is not valid JSON ({error}). Fetch or save it again.") from error
    if not isinstance(content, dict):
        raise InputError(f"{path} holds no JSON object, so it is not a tokenizer's file.")
    return content
