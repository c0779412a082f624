"""Going through a zip archive, in the order in which its members are stored."""

import os
import posixpath
import stat
import zipfile
from collections.abc import Iterator
from functools import partial

from ..seeking import open_seekable
from ..streams import Reader
from .entries import Entry

_LONGEST_LINK = 4096
_MADE_ON_WINDOWS = 0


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
