"""From an archive to a reader for each member that the unpacked folder would give.

Nearly every member is read as it passes by. A second pass is made only for the *late* ones: links,
whose target may have passed already, and files that may turn out to be side files.
"""

import posixpath
import shutil
import warnings
from collections import defaultdict
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from ...errors import InputError
from ...files import temporary_file
from ..formats import PLAIN_TEXT, TAR, ZIP
from ..selection import Glob, may_be_side_file, side_files
from ..sources import Archive, Source, warn_of_plain_files_among_records, with_format
from ..streams import Reader
from .entries import Entry
from .tar_files import tar_entries
from .zip_files import zip_entries

_ENTRIES_OF_KIND = {TAR: tar_entries, ZIP: zip_entries}
_DEEPEST_NESTING = 8  # A zip archive can hold itself.
_LONGEST_LINK_CHAIN = 40


def file_readers(reader: Reader, depth: int = 0) -> Iterator[Reader]:
    """The reader itself, or one for each member of its archive. Finish each before the next.

    The records that they skip are added to those of `reader`.
    """
    archive = reader.source.archive
    if archive is None:
        yield reader
        return
    if depth == _DEEPEST_NESTING:
        raise InputError(f"{reader.source.name} lies in {depth} other archives. Unpack it first.")

    first_of_format: dict[str, Source] = {}
    for member in _Unpacking(reader, archive).members():
        first_of_format.setdefault(member.file_format, member)
        member_reader = Reader(member, reader.reading)
        try:
            yield from file_readers(member_reader, depth + 1)
        finally:
            reader.skipped += member_reader.skipped

    if not first_of_format:
        wanted = f" like {archive.pattern}" if archive.pattern else ""
        raise InputError(f"{reader.source.name} holds no files{wanted}. Check what is in it.")
    warn_of_plain_files_among_records(reader.source.name, first_of_format.values())


class _Unpacking:
    """The passes over one archive."""

    def __init__(self, reader: Reader, archive: Archive) -> None:
        self._reader = reader
        self._archive = archive
        self._name = reader.source.name
        self._glob = Glob.parse(archive.pattern)
        self._files: set[str] = set()  # The paths of all files so far, selected or not.
        self._links: dict[str, str] = {}  # The target of each link so far.

    def members(self) -> Iterator[Source]:
        selected = []
        late = []
        for entry in self._entries(self._reader):
            is_repeated = entry.path in self._files or entry.path in self._links
            self._remember(entry)
            if not self._glob.selects(entry.path) or entry.target == entry.path:
                continue  # tar writes a link to itself for a file that it is given twice.
            if is_repeated:
                raise InputError(
                    f"{self._name} holds {entry.path} twice, and only the later one should count. "
                    "Unpack it first."
                )
            selected.append(entry.path)
            if entry.target is not None or may_be_side_file(entry.path):
                late.append(entry.path)
            else:
                yield self._member(entry.path, entry.stream)

        left_out = side_files(selected)
        yield from self._late_members([path for path in late if path not in left_out])

    def _remember(self, entry: Entry) -> None:
        if entry.target is None:
            self._files.add(entry.path)
        elif entry.target != entry.path:
            self._links[entry.path] = entry.target

    def _late_members(self, paths: list[str]) -> Iterator[Source]:
        paths_by_file = self._group_by_file(paths)
        if not paths_by_file:
            return
        if self._reader.source.size is None:
            raise InputError(
                f"{self._name} can be read only once, and its {paths[0]} needs a second pass. "
                "Save the archive as a file, or unpack it."
            )
        silent_reader = Reader(self._reader.source, self._reader.reading)
        for entry in self._entries(silent_reader):
            if entry.path not in paths_by_file:
                continue
            with temporary_file() as copy:  # Several links may lead to one file.
                shutil.copyfileobj(_MemberStream(entry.stream, self._name), copy)
                for path in paths_by_file.pop(entry.path):
                    copy.seek(0)
                    yield self._member(path, copy)
            if not paths_by_file:
                return

    def _group_by_file(self, paths: list[str]) -> dict[str, list[str]]:
        """The paths, by the file that each leads to. A link to a folder adds no file."""
        paths_by_file = defaultdict(list)
        dangling = []
        for path in paths:
            target = self._follow_links(path)
            if target in self._files:
                paths_by_file[target].append(path)
            elif target != "." and not any(file.startswith(f"{target}/") for file in self._files):
                dangling.append(path)
        if dangling:
            warnings.warn(
                f"{self._name} has {len(dangling):,} links to files that it does not hold, such "
                f"as {dangling[0]}. They are left out.",
                stacklevel=2,
            )
        return paths_by_file

    def _follow_links(self, path: str) -> str:
        for _ in range(_LONGEST_LINK_CHAIN):
            path = self._links.get(path, path)
        return path

    def _entries(self, reader: Reader) -> Iterator[Entry]:
        """The entries with their paths in one spelling, since tar often writes "./a" for "a"."""
        with _explain_damage(self._name):
            for entry in _ENTRIES_OF_KIND[self._archive.kind](reader):
                target = entry.target and posixpath.normpath(entry.target)
                yield Entry(_normalize(entry.path), entry.stream, target)

    def _member(self, path: str, stream: Any) -> Source:
        name = f"{self._name}/{path}"
        source = Source(name, PLAIN_TEXT, size=None, member=_MemberStream(stream, name))
        return with_format(source, self._archive.member_format, self._archive.nested)


def _normalize(path: str) -> str:
    """The path from the archive's root, where unpacking would put the member.

    >>> _normalize("./a/../b.txt"), _normalize("/a/b.txt"), _normalize("../b.txt")
    ('b.txt', 'a/b.txt', 'b.txt')
    """
    return posixpath.normpath(f"/{path}").lstrip("/")


class _MemberStream:
    """The content of a member, whose errors name it."""

    def __init__(self, stream: Any, name: str) -> None:
        self._stream = stream
        self._name = name

    def read(self, count: int = -1) -> bytes:
        with _explain_damage(self._name):
            data: bytes = self._stream.read(count)
        return data


@contextmanager
def _explain_damage(name: str) -> Iterator[None]:
    try:
        yield
    except (InputError, MemoryError):
        raise
    except Exception as error:  # Each library and each compression has errors of its own.
        if getattr(error, "filename", None):
            raise  # It is about the disk, and not about what the archive holds.
        raise InputError(
            f"{name}: the archive is cut off, damaged or locked ({error}). Fetch or pack it again, "
            "or unpack it first."
        ) from error
