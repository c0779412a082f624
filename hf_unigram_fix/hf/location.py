"""Where a tokenizer is published: a file, a folder or a Hub name."""

import json
import os
import re
from dataclasses import dataclass
from pathlib import Path, PurePosixPath
from typing import Any, TypedDict

from ..errors import InputError
from ..files import PathLike

IDS = ("model", "folder")  # Whose ids the pieces of a published model can get.
_HUB_NAME = re.compile(r"\w[\w.-]*(/[\w.-]+)?")


class HubKeywords(TypedDict, total=False):
    revision: str | None
    subfolder: str | None
    token: str | bool | None


@dataclass(frozen=True)
class Hub:
    revision: str | None = None
    subfolder: str | None = None  # It holds for a folder on the disk too.
    token: str | bool | None = None


def _says_not_found(error: BaseException | None) -> bool:
    """A mirror's bare 404 reaches us as the cause of another error."""
    while error is not None:
        if getattr(getattr(error, "response", None), "status_code", None) == 404:
            return True
        error = error.__cause__
    return False


class Location:
    """A file counts as absent only if the disk, the Hub or the Hub's cache says so."""

    def __init__(self, name: PathLike, hub: Hub | None = None) -> None:
        self.name, self.hub, path = str(name), hub or Hub(), Path(name)
        self.is_local, self._found = path.exists(), dict[str, Path | None]()
        self.path = path / (self.hub.subfolder or "") if path.is_dir() else path
        may_be_remote = isinstance(name, str) and _HUB_NAME.fullmatch(name) and not self.is_local
        if not self.path.exists() and (not may_be_remote or path.suffix in (".json", ".model")):
            shown = self.path if self.is_local else self.name
            raise FileNotFoundError(f"{shown} does not exist. Give a file, a folder or a Hub name.")

    def find(self, *names: str) -> Path | None:
        """The first of `names` that the folder or the Hub repository has."""
        for name in () if self.path.is_file() else names:
            if name not in self._found:
                self._found[name] = self._on_disk(name) if self.is_local else self._download(name)
            if self._found[name]:
                return self._found[name]
        return None

    @property
    def found(self) -> list[Path]:
        """The files that have been found so far."""
        return [self.path] if self.path.is_file() else list(filter(None, self._found.values()))

    def _on_disk(self, name: str) -> Path | None:
        """A broken link is found too, so that reading it fails."""
        return self.path / name if os.path.lexists(self.path / name) else None

    def _remote(self, name: str) -> str:
        return str(PurePosixPath(self.hub.subfolder or "", name))

    def _cached(self, name: str) -> object:
        """A path, another object if the cache knows that the file is absent, or None."""
        from huggingface_hub import try_to_load_from_cache

        return try_to_load_from_cache(self.name, self._remote(name), revision=self.hub.revision)

    def _download(self, name: str) -> Path | None:
        from huggingface_hub import errors, hf_hub_download

        options: dict[str, Any] = {"revision": self.hub.revision, "token": self.hub.token}
        try:
            return Path(hf_hub_download(self.name, self._remote(name), **options))
        except (errors.RepositoryNotFoundError, errors.RevisionNotFoundError) as error:
            raise self._failure(name, error) from error
        except Exception as error:  # Each version of the client has other errors for an outage.
            if _says_not_found(error) or not isinstance(self._cached(name), str | None):
                return None
            raise self._failure(name, error) from error

    def _failure(self, name: str, error: BaseException) -> InputError:
        reason = (str(error.__cause__ or error).strip() or type(error).__name__).splitlines()[0]
        return InputError(
            f"{self.name} is no file or folder, and the Hub did not serve its {name} ({reason}). "
            "Check the name, log in, or try again when the Hub can be reached."
        )

    def find_all(self, folder: str, suffix: str, fetched_after: str) -> list[Path]:
        """The files in a subfolder.

        The cache keeps no listings. But the file `fetched_after` is always asked for after
        these, so if the cache knows of that one, it has all of these.
        """
        if self.is_local:
            return sorted((self.path / folder).glob(f"*{suffix}"))
        from huggingface_hub import list_repo_tree

        options: dict[str, Any] = {"revision": self.hub.revision, "token": self.hub.token}
        try:
            paths = [one.path for one in list_repo_tree(self.name, self._remote(folder), **options)]
        except Exception as error:
            if _says_not_found(error):
                return []
            if self._cached(fetched_after) is None:
                raise self._failure(f"list of {folder}", error) from error
            known = {path.parent for path in self.found}
            paths = [path.name for place in known for path in (place / folder).glob("*")]
        names = sorted({PurePosixPath(path).name for path in paths if path.endswith(suffix)})
        return [path for name in names if (path := self.find(f"{folder}/{name}"))]

    def read_json(self, name: str) -> dict[str, Any]:
        path = self.find(name)
        return read_json(path) if path else {}


def read_json(path: Path) -> dict[str, Any]:
    try:
        content = json.loads(data := path.read_bytes())
        if re.search(rb"\\u[dD][89a-fA-F]|\xed[\xa0-\xbf]", data):
            json.dumps(content, ensure_ascii=False).encode()  # Fails on half a surrogate pair.
    except (ValueError, RecursionError) as error:
        raise InputError(f"{path} is not valid JSON ({error}). Fetch or save it again.") from error
    if not isinstance(content, dict):
        raise InputError(f"{path} holds no JSON object, so it is not a tokenizer's file.")
    return content
