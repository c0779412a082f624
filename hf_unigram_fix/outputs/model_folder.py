"""An output that is the folder of a whole model. It is written anew, or not at all."""

import hashlib
import json
import os
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path

from ..errors import InputError
from ..files import PathLike, draft_beside, signals_held
from .folder import check_folder
from .places import refuse_inputs
from .signature import BLANK, JSON_KEY, is_signed, signed

RECORD_FILE = "adapted.json"  # It holds the signature of all the folder's files.
_RECORD_FORMAT = 1


class ModelOutput:
    def __init__(self, path: PathLike) -> None:
        check_folder(path)
        self.path = Path(path).resolve()
        self._name = path
        self._check_is_free()

    def is_earlier_result(self, path: str) -> bool:
        """Whether a file that lies among those of the corpus is no part of it."""
        return Path(path).resolve().is_relative_to(self.path)

    def protect(self, inputs: Iterable[PathLike]) -> None:
        """Refuse to go on if one of these files would be replaced."""
        refuse_inputs(_files_in(self.path), inputs)

    @contextmanager
    def writing(self) -> Iterator[Path]:
        """Yields an empty draft. If the block ends well, what it has put there is the result."""
        # A folder that exists is not renamed, since it may be mounted, or be the current one.
        exists = self.path.exists()
        with draft_beside(self.path / "model" if exists else self.path) as draft:
            draft.mkdir()
            yield draft
            record = json.dumps({"format": _RECORD_FORMAT, JSON_KEY: BLANK}).encode()
            (draft / RECORD_FILE).write_bytes(signed(record, _digests(draft, _files_in(draft))))
            self._check_is_free(beside=draft)  # Much time may have passed since the first check.
            with signals_held():
                if exists:
                    self._replace_content(draft)
                else:
                    draft.rename(self.path)

    def _replace_content(self, draft: Path) -> None:
        earlier = [entry for entry in self.path.iterdir() if entry != draft]
        with draft_beside(draft) as discarded:
            discarded.mkdir()
            for entry in earlier:
                entry.rename(discarded / entry.name)
            for entry in list(draft.iterdir()):
                entry.rename(self.path / entry.name)

    def _check_is_free(self, beside: Path | None = None) -> None:
        """The folder may hold nothing, or our own earlier result as we wrote it."""
        files = [file for file in _files_in(self.path) if beside not in file.parents]
        record = self.path / RECORD_FILE
        if not files:
            return
        if record in files:
            files.remove(record)
            if is_signed(record.read_bytes(), _digests(self.path, files)):
                return
        raise InputError(
            f"{self._name} has files that `adapt` did not write, or that were changed since. Name "
            "a new folder."
        )


def _files_in(folder: Path) -> list[Path]:
    """At any depth. A link is a file here, wherever it leads."""
    entries = (
        Path(parent, name) for parent, folders, files in os.walk(folder) for name in folders + files
    )
    return sorted(entry for entry in entries if entry.is_symlink() or not entry.is_dir())


def _digests(folder: Path, files: Iterable[Path]) -> Iterator[bytes]:
    for path in files:
        yield os.fsencode(path.relative_to(folder).as_posix())
        if path.is_file():
            with path.open("rb") as stream:
                yield hashlib.file_digest(stream, "sha256").digest()
