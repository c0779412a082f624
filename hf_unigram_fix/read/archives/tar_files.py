"""Going through a tar archive in one pass, whatever its compression."""

import posixpath
import tarfile
from collections.abc import Iterator
from functools import partial
from typing import Any, Self

from ..streams import BLOCK_SIZE, Reader
from .entries import Entry


class _StrictHeader(tarfile.TarInfo):
    """`tarfile` takes a damaged or missing header for the end of the archive. This does not."""

    @classmethod
    def fromtarfile(cls, archive: tarfile.TarFile) -> Self:
        try:
            return super().fromtarfile(archive)
        except tarfile.EOFHeaderError:  # type: ignore[attr-defined]
            raise  # This is the block of zeros that really ends an archive.
        except tarfile.HeaderError as error:
            raise tarfile.ReadError(str(error)) from None


class _ForwardFile:
    """A stream that seeks by reading on. `tarfile` is faster on this than in its stream mode."""

    def __init__(self, stream: Any) -> None:
        self._stream = stream
        self._position = 0

    def tell(self) -> int:
        return self._position

    def read(self, count: int) -> bytes:
        data: bytes = self._stream.read(count)
        self._position += len(data)
        return data

    def seek(self, position: int) -> None:
        if position < self._position:
            raise tarfile.ReadError("a header points backwards")
        while self._position < position:
            if not self.read(min(position - self._position, BLOCK_SIZE)):
                raise tarfile.ReadError("unexpected end of data")


def tar_entries(reader: Reader) -> Iterator[Entry]:
    stream = reader.binary()
    file: Any = _ForwardFile(stream)
    with tarfile.TarFile(fileobj=file, tarinfo=_StrictHeader) as archive:
        while header := archive.next():
            archive.members.clear()  # type: ignore[attr-defined] # It would keep every header.
            if header.isfile():
                yield Entry(header.name, open=partial(archive.extractfile, header))
            elif header.islnk():
                yield Entry(header.name, target=header.linkname.lstrip("/"))
            elif header.issym():
                folder = posixpath.dirname(header.name)
                yield Entry(header.name, target=posixpath.join(folder, header.linkname))

    # Reading on to the end also has the checksum of a compressed archive checked.
    while padding := stream.read(BLOCK_SIZE):
        if padding.strip(b"\0"):
            raise tarfile.ReadError("more data follows its end")
