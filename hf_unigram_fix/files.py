"""Reading and writing whole files.

A file is written as a draft under a hidden name, and renamed when it is complete. So a failed
write leaves neither a partial file nor a damaged earlier one.
"""

import errno
import os
import secrets
import shutil
import tempfile
from collections.abc import Iterable, Iterator, Mapping
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import BinaryIO

from .errors import InputError

PathLike = str | os.PathLike[str]

_NO_ROOM = (errno.ENOSPC, errno.EDQUOT, errno.EFBIG)


def read_utf8(path: PathLike) -> str:
    try:
        return Path(path).read_text("utf-8-sig")
    except UnicodeDecodeError as error:
        raise InputError(f"{path} is not UTF-8. Save it as UTF-8.") from error


def check_output(path: PathLike, *, folder: bool, inputs: Iterable[PathLike] = ()) -> None:
    """Refuse, before any work is done, a place that cannot take the output.

    Args:
        folder: Whether the output is a folder, and not a file.
        inputs: The files that the output must not replace.
    """
    target = Path(path)
    if target.exists() and target.is_dir() != folder:
        found, wanted = ("file", "folder") if folder else ("folder", "file")
        raise InputError(f"{target} is a {found}. Name a {wanted} for the output.")
    if folder and target.suffix == ".json" and not target.exists():
        raise InputError(f"{target} would be a folder, with tokenizer.json inside. Name a folder.")
    if target.is_file():
        for input_path in inputs:
            if os.path.isfile(input_path) and target.samefile(input_path):
                raise InputError(f"{target} is one of the inputs. Name another output.")

    nearest = target if target.is_dir() else _nearest_existing_parent(target)
    if not nearest.is_dir() or not os.access(nearest, os.W_OK):
        raise InputError(f"Cannot write {target}: {nearest} is no writable folder. Name another.")


def _nearest_existing_parent(path: Path) -> Path:
    parent = path.resolve().parent
    while not parent.exists():
        parent = parent.parent
    return parent


def set_aside(path: Path) -> Path:
    """Rename a file to the first free name of `NAME.old`, `NAME.old2` and so on."""
    new_path = path.with_name(f"{path.name}.old")
    number = 1
    while os.path.lexists(new_path):
        number += 1
        new_path = path.with_name(f"{path.name}.old{number}")
    return path.rename(new_path)


@contextmanager
def replacing(path: PathLike, *, follow_link: bool = True) -> Iterator[BinaryIO]:
    """A stream whose content takes the place of `path` once the block ends without an error."""
    target = Path(path)
    if target.exists() and not target.is_file():  # A device or a pipe must stay what it is.
        with target.open("wb") as stream:
            yield stream
        return

    if follow_link:
        target = target.resolve()
    draft = _draft_beside(target)
    try:
        with draft.open("xb") as stream:
            if target.exists() and not target.is_symlink():
                shutil.copymode(target, draft)
            yield stream
            _flush_to_disk(stream)
        os.replace(draft, target)
    except OSError as error:
        error.filename = error.filename or str(path)  # A full disk names no file by itself.
        raise
    finally:
        draft.unlink(missing_ok=True)


@contextmanager
def temporary_file() -> Iterator[BinaryIO]:
    """A file without a name, which is gone after the block. If it finds no room, that is said."""
    try:
        with tempfile.TemporaryFile() as file:
            yield file
    except OSError as error:
        if error.errno not in _NO_ROOM or error.filename:
            raise
        problem = (
            f"{error.strerror}, for a temporary file. Free some space in this folder, or set "
            "TMPDIR to another"
        )
        raise OSError(error.errno, problem, tempfile.gettempdir()) from error


def write_file(path: PathLike, content: bytes) -> None:
    with replacing(path) as stream:
        stream.write(content)


def write_files(files: Mapping[Path, bytes], *, follow_links: bool = True) -> None:
    """Write the files so that none is renamed until all are on the disk."""
    with ExitStack() as drafts:
        for path, content in files.items():
            stream = drafts.enter_context(replacing(path, follow_link=follow_links))
            stream.write(content)
            _flush_to_disk(stream)


def write_folder(path: PathLike, files: Mapping[str, bytes]) -> None:
    """Write all of `files` or none. Other files in the folder stay."""
    check_output(path, folder=True)
    target = Path(path).resolve()
    if target.exists():
        _write_together(target, files)
        return
    draft = _draft_beside(target)
    try:
        _write_together(draft, files)
        draft.rename(target)
    finally:
        shutil.rmtree(draft, ignore_errors=True)


def _write_together(folder: Path, files: Mapping[str, bytes]) -> None:
    # A link is replaced, not followed: in a Hub snapshot it leads to a shared file.
    write_files({folder / name: content for name, content in files.items()}, follow_links=False)


def _draft_beside(target: Path) -> Path:
    """A free, hidden name in the target's folder. That folder is made if it is missing."""
    target.parent.mkdir(parents=True, exist_ok=True)
    short_name = target.name[:100]  # The whole name must stay within the file system's limit.
    return target.with_name(f".{short_name}.{secrets.token_hex(4)}.tmp")


def _flush_to_disk(stream: BinaryIO) -> None:
    stream.flush()
    os.fsync(stream.fileno())
