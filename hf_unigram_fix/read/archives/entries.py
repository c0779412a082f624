"""Going through the entries of a tar or zip archive in one pass, in the order of their storage."""

import os
import posixpath
import stat
import tarfile
import zipfile
from collections.abc import Callable, Iterator
from functools import partial
from typing import Any, NamedTuple, Self

from ..seeking import open_seekable
from ..streams import BLOCK_SIZE, Reader

_LONGEST_LINK = 4096
_MADE_ON_WINDOWS = 0


class Entry(NamedTuple):
    """A file or a link in an archive."""

    path: str
    # Opens the content of a file, which can be read until the next entry is taken.
    open: Callable[[], Any] | None = None
    target: str | None = None  # Where a link leads, as a path from the archive's root.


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


def zip_entries(reader: Reader) -> Iterator[Entry]:
    with open_seekable(reader) as (file, is_copy), zipfile.ZipFile(file) as archive:
        # Unpacking leaves only the last of the members that have one name.
        members = {member.filename: member for member in archive.infolist()}
        for member in sorted(members.values(), key=lambda member: member.header_offset):
            if member.is_dir():
                continue
            path = member.filename
            if member.create_system == _MADE_ON_WINDOWS:
                path = path.replace("\\", "/")
            unix_mode = member.external_attr >> 16
            if stat.S_ISLNK(unix_mode):  # The content of a link is the path that it leads to.
                with archive.open(member) as stream:
                    link = os.fsdecode(stream.read(_LONGEST_LINK))
                yield Entry(path, target=posixpath.join(posixpath.dirname(path), link))
            else:
                yield Entry(path, open=partial(archive.open, member))
            if not is_copy:  # Making a copy has reported its bytes already.
                reader.advance(member.compress_size)
