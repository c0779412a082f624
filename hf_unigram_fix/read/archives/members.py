"""From an archive to a reader for each member that the unpacked folder would give.

Nearly every member is read as it passes by. A second pass is made only for the *late* ones: links,
whose target may have passed already, and files that may turn out to be side files.
"""

import io
import posixpath
import shutil
from collections import defaultdict
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from ...errors import InputError
from ...files import temporary_file
from ..formats import PLAIN_TEXT, TAR, ZIP
from ..selection import Glob, cards, is_binary, may_be_card, may_be_side_file, side_files
from ..sources import (
    Archive,
    Source,
    note_on_left_out,
    warn_of_plain_files_among_records,
    with_format,
)
from ..streams import Reader
from .entries import Entry, tar_entries, zip_entries
from .links import Links

_ENTRIES_OF_KIND = {TAR: tar_entries, ZIP: zip_entries}
_DEEPEST_NESTING = 8  # A zip archive can hold itself.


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
    if not reader.reading.is_second_pass:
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
        binaries = []
        formats = {}  # Of the members that were read, and of the possible cards.
        possible_cards = {}  # They are small, and wait until all the other members are known.
        for entry in self._entries(self._reader):
            if self._is_repeated_link(entry):
                continue
            is_selected = self._glob.selects(entry.path)
            if is_selected and (entry.path in self._files or entry.path in self._links):
                raise InputError(
                    f"{self._name} holds {entry.path} twice, and only the later one should count. "
                    "Unpack it first."
                )
            if entry.target is not None:
                self._links[entry.path] = entry.target
                continue
            self._files.add(entry.path)
            if is_selected and is_binary(entry.path):
                binaries.append(entry.path)
            elif is_selected:
                selected.append(entry.path)
                if may_be_side_file(entry.path):
                    continue
                member = self._member(entry.path, self._open(entry))
                formats[entry.path] = member.file_format
                if may_be_card(entry.path):
                    possible_cards[entry.path] = member.member.read()
                else:
                    yield member

        left_out = cards(formats) + binaries
        if left_out:
            self._reader.reading.warn(
                note_on_left_out([f"{self._name}/{path}" for path in left_out])
            )
        for path, content in possible_cards.items():
            if path not in left_out:
                yield self._member(path, io.BytesIO(content))
        yield from self._late_members(self._find_late_members(selected))

    def _is_repeated_link(self, entry: Entry) -> bool:
        """For a file that it is given twice, tar writes a link to itself, or one link twice."""
        if entry.target is None:
            return False
        return entry.target in (entry.path, self._links.get(entry.path))

    def _find_late_members(self, selected: list[str]) -> dict[str, list[str]]:
        """For each file that must be read now: the paths under which it counts."""
        paths_by_file = defaultdict(list)
        left_out = side_files(selected)
        for path in selected:
            if may_be_side_file(path) and path not in left_out:
                paths_by_file[path].append(path)

        links = Links(self._links, self._files)
        seen = set(selected)
        dangling = []
        for link in self._links:
            target = links.resolve(link)
            if links.is_folder(link):
                # As on the disk, a folder is read once, however many ways lead to it.
                for path, file in links.files_through(link):
                    if file not in seen and self._glob.selects(path):
                        seen.add(file)
                        paths_by_file[file].append(path)
            elif not self._glob.selects(link) or is_binary(link):
                continue
            elif target in self._files:
                paths_by_file[target].append(link)
            else:
                dangling.append(link)

        if dangling:
            self._reader.reading.warn(
                f"{self._name} has {len(dangling):,} links to files that it does not hold, such "
                f"as {dangling[0]}. They are left out."
            )
        return paths_by_file

    def _late_members(self, paths_by_file: dict[str, list[str]]) -> Iterator[Source]:
        if not paths_by_file:
            return
        if self._reader.source.size is None:
            first_path, *_ = next(iter(paths_by_file.values()))
            raise InputError(
                f"{self._name} can be read only once, and its {first_path} needs a second pass. "
                "Save the archive as a file, or unpack it."
            )
        silent_reader = Reader(self._reader.source, self._reader.reading)
        for entry in self._entries(silent_reader):
            if entry.open is None or entry.path not in paths_by_file:
                continue
            with temporary_file() as copy:  # Several links may lead to one file.
                shutil.copyfileobj(self._open(entry), copy)
                for path in paths_by_file.pop(entry.path):
                    copy.seek(0)
                    yield self._member(path, copy)
            if not paths_by_file:
                return

    def _entries(self, reader: Reader) -> Iterator[Entry]:
        """The entries with their paths in one spelling, since tar often writes "./a" for "a"."""
        with _explain_damage(self._name):
            for entry in _ENTRIES_OF_KIND[self._archive.kind](reader):
                target = entry.target and posixpath.normpath(entry.target)
                yield Entry(_normalize(entry.path), entry.open, target)

    def _open(self, entry: Entry) -> "_MemberStream":
        name = f"{self._name}/{entry.path}"
        assert entry.open is not None  # Only a link has no content.
        with _explain_damage(name):
            return _MemberStream(entry.open(), name)

    def _member(self, path: str, stream: Any) -> Source:
        source = Source(f"{self._name}/{path}", PLAIN_TEXT, size=None, member=stream)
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
