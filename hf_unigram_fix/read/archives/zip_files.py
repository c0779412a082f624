"""Going through a zip archive, in the order in which its members are stored."""

import os
import posixpath
import stat
import zipfile
from collections.abc import Iterator

from ..seeking import open_seekable
from ..streams import Reader
from .entries import Entry

_LONGEST_LINK = 4096


def zip_entries(reader: Reader) -> Iterator[Entry]:
    with open_seekable(reader) as (file, is_copy), zipfile.ZipFile(file) as archive:
        # Unpacking leaves only the last of the members that have one name.
        members = {member.filename: member for member in archive.infolist()}
        for member in sorted(members.values(), key=lambda member: member.header_offset):
            if member.is_dir():
                continue
            with archive.open(member) as stream:
                unix_mode = member.external_attr >> 16
                if stat.S_ISLNK(unix_mode):  # The content of a link is the path that it leads to.
                    link = os.fsdecode(stream.read(_LONGEST_LINK))
                    folder = posixpath.dirname(member.filename)
                    yield Entry(member.filename, target=posixpath.join(folder, link))
                else:
                    yield Entry(member.filename, stream=stream)
            if not is_copy:  # Making a copy has reported its bytes already.
                reader.advance(member.compress_size)
