"""A file behind a URL, which is read whole or not at all."""

import os
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager
from dataclasses import dataclass, field
from typing import Any

from ...errors import InputError
from ...redaction import message_without_credentials, without_credentials

_LONGEST_REASON = 400  # A message quotes this many characters of a library's error.


class RemoteFault(Exception):
    """A server did something that we cannot work with. The message ends with the remedy."""


class _Missing(FileNotFoundError):
    """A file is absent, and the message already names it and the remedy."""


@dataclass(frozen=True, kw_only=True)
class RemoteFile:
    """It pickles, so a Dask worker can read it."""

    name: str  # Its URL, without credentials.
    size: int | None  # As the server announced it.
    seekable: bool  # Whether a part of the file can be fetched on its own.
    # Gives an object with `read`, `close` and, if the file is seekable, `seek`.
    opener: Callable[[], Any] = field(repr=False)
    served_name: str = ""  # What the server calls the file, which a redirect may change.

    @contextmanager
    def open(self) -> Iterator["_CheckedStream"]:
        with explain_errors(self.name):
            file = self.opener()
        with closing(file):
            yield _CheckedStream(file, self)


class _CheckedStream:
    """An open remote file. It raises unless the file ends exactly at its announced size."""

    closed = False  # Arrow asks a file for this.

    def __init__(self, file: Any, remote: RemoteFile) -> None:
        self._file = file
        self._remote = remote
        self._position = 0

    def seekable(self) -> bool:
        return self._remote.seekable

    def tell(self) -> int:
        return self._position

    def seek(self, offset: int, whence: int = os.SEEK_SET) -> int:
        origins = {os.SEEK_SET: 0, os.SEEK_CUR: self._position, os.SEEK_END: self._remote.size or 0}
        position = origins[whence] + offset
        if position < 0:
            raise OSError("A file has no place before its start.")  # zipfile tries, and expects it.
        with explain_errors(self._remote.name):
            self._file.seek(position)
        self._position = position
        return position

    def read(self, count: int = -1) -> bytes:
        with explain_errors(self._remote.name):
            data = bytes(self._file.read(count))
            self._position += len(data)
            is_at_end = count < 0 or len(data) < count
            self._check_size(is_at_end)
        return data

    def _check_size(self, is_at_end: bool) -> None:
        size = self._remote.size
        if size is None:
            return
        if is_at_end and self._position < size:
            raise wrong_size(size, f"it ends after {self._position:,}")
        has_more = self._position > size
        if self._position == size:
            # A reader may stop at the announced size, so this looks beyond it without being asked.
            has_more = bool(self._file.read(1))
        if has_more:
            raise wrong_size(size, "it has more")


def wrong_size(size: int, finding: str) -> RemoteFault:
    return RemoteFault(
        f"Its size was announced as {size:,} bytes, and {finding}. Check the connection and that "
        "the file is not being changed, or download it first"
    )


@contextmanager
def explain_errors(url: str) -> Iterator[None]:
    """Turn any error of a library or a server into one that names the file and a remedy.

    The original error is dropped, because its message may hold a credential.
    """
    name = without_credentials(url)
    try:
        yield
    except (InputError, _Missing):
        raise
    except RemoteFault as fault:
        raise InputError(f"{name} cannot be read. {fault}.") from None
    except ImportError as error:
        raise InputError(
            f"{name} needs a package that is not installed ({error}). For a chain with a web "
            'address, the extra has it: pip install ".[remote]" in the checkout of hf-unigram-fix.'
        ) from None
    except Exception as error:  # Each storage has errors of its own.
        remedy = "Check the address, the connection and your credentials"
        message = f"{name} cannot be read ({_reason(error)}). {remedy}."
        if isinstance(error, FileNotFoundError):
            raise _Missing(message) from None
        raise InputError(message) from None


def _reason(error: Exception) -> str:
    cause = error.__cause__ or error
    # The Hub's client keeps the Hub's own explanation apart from its long message.
    explanation = getattr(cause, "server_message", None) or str(cause)
    explanation = message_without_credentials(" ".join(explanation.split()))
    return f"{type(cause).__name__}: {explanation[:_LONGEST_REASON]}"
