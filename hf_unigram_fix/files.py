"""Whole files. A failed write leaves neither a partial file nor a damaged earlier one."""

import itertools
import os
import secrets
import shutil
from collections.abc import Iterable, Iterator, Mapping
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import BinaryIO

from .errors import InputError

PathLike = str | os.PathLike[str]


def read_utf8(path: PathLike) -> str:
    try:
        return Path(path).read_text("utf-8-sig")
    except UnicodeDecodeError as error:
        raise InputError(f"{path} is not UTF-8. Save it as UTF-8.") from error


def check_output(path: PathLike, *, folder: bool, inputs: Iterable[PathLike] = ()) -> None:
    """Refuse, before any work is done, a place that cannot take the output."""
    target = Path(path)
    if target.exists() and target.is_dir() != folder:
        found, wanted = ("file", "folder") if folder else ("folder", "file")
        raise InputError(f"{target} is a {found}. Name a {wanted} for the output.")
    if folder and target.suffix == ".json" and not target.exists():
        raise InputError(f"{target} would be a folder, with tokenizer.json inside. Name a folder.")
    if target.is_file() and any(os.path.isfile(one) and target.samefile(one) for one in inputs):
        raise InputError(f"{target} is one of the inputs. Name another output.")
    places = target.resolve().parents
    nearest = target if target.is_dir() else next(place for place in places if place.exists())
    if not nearest.is_dir() or not os.access(nearest, os.W_OK):
        raise InputError(f"Cannot write {target}: {nearest} is no writable folder. Name another.")


def set_aside(path: Path) -> Path:
    """Rename a file to the first free name of `name.old`, `name.old2` and so on."""
    names = (path.with_name(f"{path.name}.old{n if n > 1 else ''}") for n in itertools.count(1))
    return path.rename(next(name for name in names if not os.path.lexists(name)))


def _beside(target: Path) -> Path:
    target.parent.mkdir(parents=True, exist_ok=True)
    return target.with_name(f".{target.name[:100]}.{secrets.token_hex(4)}.tmp")


def _flush(stream: BinaryIO) -> None:
    stream.flush()
    os.fsync(stream.fileno())


@contextmanager
def replacing(path: PathLike, *, follow_link: bool = True) -> Iterator[BinaryIO]:
    """A stream whose content takes the place of `path` once it is complete."""
    target = Path(path)
    if target.exists() and not target.is_file():  # A device or a pipe must stay what it is.
        with target.open("wb") as stream:
            yield stream
        return
    target = target.resolve() if follow_link else target
    draft = _beside(target)
    try:
        with draft.open("xb") as stream:
            if target.exists() and not target.is_symlink():
                shutil.copymode(target, draft)
            yield stream
            _flush(stream)
        os.replace(draft, target)
    except OSError as error:
        error.filename = error.filename or str(path)
        raise
    finally:
        draft.unlink(missing_ok=True)


def write_file(path: PathLike, content: bytes) -> None:
    with replacing(path) as stream:
        stream.write(content)


def write_folder(path: PathLike, files: Mapping[str, bytes]) -> None:
    """Write all of `files` or none. Other files in the folder stay."""
    check_output(path, folder=True)
    target = Path(path).resolve()
    place = target if target.exists() else _beside(target)
    try:
        with ExitStack() as drafts:  # Nothing is renamed until everything is on the disk.
            for name, content in files.items():
                # A link is replaced, not followed: in a Hub snapshot it leads to a shared file.
                stream = drafts.enter_context(replacing(place / name, follow_link=False))
                stream.write(content)
                _flush(stream)
        if place != target:
            place.rename(target)
    finally:
        if place != target:
            shutil.rmtree(place, ignore_errors=True)
