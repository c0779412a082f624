"""Reading and writing whole files. `outputs/` decides what a file may replace.

A file is written as a *draft* under a hidden name, and renamed when it is complete. So a failed
write leaves neither a partial file nor a damaged earlier one.
"""

import errno
import os
import secrets
import shutil
import signal
import tempfile
import threading
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import BinaryIO

from .errors import InputError

PathLike = str | os.PathLike[str]

_NO_ROOM = (errno.ENOSPC, errno.EDQUOT, errno.EFBIG)
_ENDING_SIGNALS = ("SIGINT", "SIGTERM", "SIGHUP")  # Windows lacks the last.


def read_utf8(path: PathLike) -> str:
    try:
        return Path(path).read_text("utf-8-sig")
    except UnicodeDecodeError as error:
        raise InputError(f"{path} is not UTF-8. Save it as UTF-8.") from error


@contextmanager
def draft_beside(target: Path) -> Iterator[Path]:
    """A free, hidden name beside the target. What still has it after the block is deleted."""
    target.parent.mkdir(parents=True, exist_ok=True)
    short_name = target.name[:100]  # The whole name must stay within the file system's limit.
    draft = target.with_name(f".{short_name}.{secrets.token_hex(4)}.tmp")
    try:
        yield draft
    except OSError as error:
        error.filename = error.filename or str(target)  # A full disk names no file by itself.
        raise
    finally:
        if draft.is_dir():
            shutil.rmtree(draft, ignore_errors=True)
        else:
            draft.unlink(missing_ok=True)


@contextmanager
def new_file(path: Path, mode_of: Path | None = None) -> Iterator[BinaryIO]:
    """A stream whose content is on the disk after the block. It gets the mode of another file."""
    path.parent.mkdir(parents=True, exist_ok=True)
    with path.open("xb") as stream:
        if mode_of is not None and mode_of.is_file() and not mode_of.is_symlink():
            shutil.copymode(mode_of, path)
        yield stream
        stream.flush()
        os.fsync(stream.fileno())


def write_new_folder(folder: Path, files: Mapping[str, bytes]) -> None:
    """Write files, by their paths in the folder, where none of them exists yet."""
    for name, content in files.items():
        with new_file(folder / name) as stream:
            stream.write(content)


def write_file(path: PathLike, content: bytes) -> None:
    """Replace whatever file is there, as the `save` methods of `tokenizers` do."""
    if is_device(Path(path)):
        Path(path).write_bytes(content)
        return
    target = Path(path).resolve()
    with draft_beside(target) as draft:
        with new_file(draft, mode_of=target) as stream:
            stream.write(content)
        os.replace(draft, target)


def is_device(path: Path) -> bool:
    """Whether this is a device or a pipe, which is written to and never replaced."""
    return path.exists() and not path.is_file() and not path.is_dir()


@contextmanager
def signals_held() -> Iterator[None]:
    """Make Ctrl-C and a request to terminate wait for the end of the block.

    Python runs signal handlers on the main thread alone, so no other thread is interrupted.
    """
    handlers = {}
    received = []
    if threading.current_thread() is threading.main_thread():
        for number in signal.Signals:
            # A handler that Python did not install is None, and could not be put back.
            if number.name in _ENDING_SIGNALS and signal.getsignal(number) is not None:
                handlers[number] = signal.signal(number, lambda number, _: received.append(number))
    try:
        yield
    finally:
        for number, handler in handlers.items():
            signal.signal(number, handler)
        for held in received:
            signal.raise_signal(held)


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
