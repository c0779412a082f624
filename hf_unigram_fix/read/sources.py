"""From the paths, folders, globs and URLs that a user gives to sources.

A *source* is what one thread reads in one pass: a file, a range of one, or a whole archive.
"""

import glob
import os
import re
import stat
import sys
from collections.abc import Callable, Iterable, Iterator
from contextlib import AbstractContextManager, nullcontext
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

from ..errors import InputError, warn
from ..files import PathLike
from ..redaction import without_credentials
from .formats import PLAIN_TEXT, archive_kind_for_path, format_for_path
from .remote.files import RemoteFile
from .selection import cards, is_binary, is_hidden, side_files

Files = PathLike | Iterable[PathLike]
IsOutput = Callable[[str], bool]  # Tells whether an earlier run wrote the file at this path.

STDIN = "-"
# These two stand as the format of a source that gives no texts itself, and so they have no row in
# the table of formats.
COUNTS = "counts"
ARCHIVE = "archive"

_URL = re.compile(r"(\w+::)*[A-Za-z][\w+.-]+://")  # Or one of fsspec's chains of URLs.
_INSIDE_ARCHIVE = re.compile(
    r"(\w+cache::)*(?P<kind>zip|tar)(://(?P<pattern>.*?))?::(?P<archive>.+)", re.DOTALL
)
_TAR_WITHIN_CHAIN = re.compile(r"::tar(://|::)")
_TAR_HEADER_BYTES = 512


class Archive(NamedTuple):
    """How the *members* of an archive, which are the files in it, are found and read."""

    kind: str  # ZIP or TAR.
    pattern: str = ""  # A glob that selects members. Without one, the archive is like a folder.
    member_format: str | None = None  # By default, each member's suffix decides.
    nested: "Archive | None" = None  # Set if the user has said that each member is an archive.


@dataclass(frozen=True)
class Source:
    """A file, or a range of one: the lines, or in Parquet the row groups, that begin there."""

    path: str  # A URL here has no credentials.
    file_format: str  # A name in `FILE_FORMATS`, or `COUNTS`, or `ARCHIVE`.
    # In bytes as it is stored. It is None if the file can be read only once, as a pipe, and 0 if a
    # server does not say.
    size: int | None
    start: int = 0  # Where the range begins in the file.
    remote: RemoteFile | None = None
    archive: Archive | None = None  # Set if the file is an archive.
    member: Any = None  # Set if the file is in an archive: its open stream.
    entry: str = ""  # The file, folder or glob by which the user has named it.

    @property
    def name(self) -> str:
        """What messages call the source."""
        return "standard input" if self.path == STDIN else self.path

    @property
    def local_path(self) -> str:
        """The path to compare with an output's path. A URL may name a file of this machine."""
        return "/dev/stdin" if self.path == STDIN else self.path.removeprefix("file://")

    @property
    def is_plain_text(self) -> bool:
        """Whether the source is running text, and not records with fields, or an archive."""
        return self.file_format == PLAIN_TEXT

    @property
    def seekable(self) -> bool:
        if self.remote:
            return self.remote.seekable
        return self.size is not None

    def open(self) -> AbstractContextManager[Any]:
        """Open the whole file, as it is stored."""
        if self.remote:
            return self.remote.open()
        if self.member is not None:
            return nullcontext(self.member)
        if self.path == STDIN:
            return nullcontext(sys.stdin.buffer)
        return open(self.path, "rb")


def with_format(source: Source, file_format: str | None, archive: Archive | None) -> Source:
    """The source with what the user has said of it. What is left open, its suffix decides."""
    archive = archive or _archive_by_suffix(source)
    if archive is not None:
        archive = archive._replace(member_format=file_format)
        return replace(source, file_format=ARCHIVE, archive=archive)
    return replace(source, file_format=file_format or format_for_path(_telling_name(source)))


def _telling_name(source: Source) -> str:
    """The source's path, or what a server calls the file if the path shows no format."""
    if source.remote and source.remote.served_name and not _shows_format(source.path):
        return source.remote.served_name
    return source.path


def _shows_format(path: str) -> bool:
    return format_for_path(path) != PLAIN_TEXT or archive_kind_for_path(path) is not None


def _archive_by_suffix(source: Source) -> Archive | None:
    kind = archive_kind_for_path(_telling_name(source))
    if kind is None:
        return None
    if source.size and source.path.endswith(".tar"):
        # This is also the code of a language, in parallel corpora. A tar header always has a NUL.
        with source.open() as file:
            if b"\0" not in file.read(_TAR_HEADER_BYTES):
                return None
    return Archive(kind)


def no_output(path: str) -> bool:
    """The `IsOutput` of a task that writes nothing."""
    return False


def separate_entries(files: Files | None) -> list[Files | None]:
    """Each file, folder or glob on its own, for a task that treats each as a corpus.

    None and an empty list become one entry too, so that opening that corpus checks them.

    >>> [separate_entries(files) for files in (["a", "b"], "a", None, [])]
    [['a', 'b'], ['a'], [None], [[]]]
    """
    if files is None or isinstance(files, str | os.PathLike):
        return [files]
    entries: list[Files | None] = list(files)
    if not entries:
        return [[]]
    return entries


def find_sources(
    files: Files, file_format: str | None = None, is_output: IsOutput = no_output
) -> list[Source]:
    """One source for each file, with folders and globs expanded. Checks that all can be read.

    A folder or a glob leaves out the files that an earlier run wrote, which `is_output` tells.
    Without a `file_format`, each file's suffix decides its format.
    """
    sources = []
    for entry in listed(files):
        if not isinstance(entry, str | os.PathLike):
            raise TypeError(f"files must hold paths, not {type(entry).__name__}.")
        name = os.fspath(entry)
        for source in _sources_of_entry(name, file_format, is_output):
            sources.append(replace(source, entry=without_credentials(name)))

    if not sources:
        raise InputError("The list of files is empty. Name at least one file, folder or glob.")
    return sources


def _sources_of_entry(name: str, file_format: str | None, is_output: IsOutput) -> list[Source]:
    path, archive = _split_off_archives(name)
    if _URL.match(path) and not os.path.exists(path):
        found = _remote_sources(path, is_output)
    else:
        found = [Source(file, PLAIN_TEXT, _stored_size(file)) for file in _expand(path, is_output)]

    left_out = side_files([source.path for source in found])
    sources = [
        with_format(source, file_format, archive) for source in found if source.path not in left_out
    ]
    formats = {source.path: source.file_format for source in sources if not is_binary(source.path)}
    binaries = {source.path for source in sources} - set(formats)
    left_out = binaries.union(cards(formats))
    if formats and left_out:
        warn(note_on_left_out(sorted(left_out)))
        sources = [source for source in sources if source.path not in left_out]
    if file_format is None:
        warn_of_plain_files_among_records(without_credentials(name), sources)
    return sources


def _split_off_archives(name: str) -> tuple[str, Archive | None]:
    """The path or URL in a name like `zip://*.txt::all.zip`, and what the name says of its file.

    >>> path, archive = _split_off_archives("zip://*.txt::tar://a.zip::all.tar")
    >>> path, archive.kind, archive.pattern, archive.nested.kind, archive.nested.pattern
    ('all.tar', 'tar', 'a.zip', 'zip', '*.txt')
    """
    archive = None
    while (match := _INSIDE_ARCHIVE.fullmatch(name)) and not os.path.exists(name):
        archive = Archive(match["kind"], pattern=match["pattern"] or "", nested=archive)
        name = match["archive"]
    return name, archive


def note_on_left_out(paths: list[str]) -> str:
    more = f" and {len(paths) - 1:,} more like it" if len(paths) > 1 else ""
    return f"Left out {paths[0]}{more}, as no part of the data. To read such a file, name it."


def warn_of_plain_files_among_records(name: str, sources: Iterable[Source]) -> None:
    files = [source for source in sources if source.archive is None]
    plain_files = [source.name for source in files if source.is_plain_text]
    if 0 < len(plain_files) < len(files):
        warn(
            f"{name} has plain files among its records, such as {plain_files[0]}. They are read as "
            "text. To leave them out, use a glob like '*.jsonl'. To read every file as text, as "
            "for source code, pass --format text."
        )


def _remote_sources(url: str, is_output: IsOutput) -> list[Source]:
    if _TAR_WITHIN_CHAIN.search(url):  # The members would share one position in the archive.
        raise InputError(f"{without_credentials(url)} cannot be read. Begin the chain with tar://.")
    from .remote.listing import remote_files  # Its libraries are slow to import.

    sources = []
    for file in remote_files(url):
        source = Source(file.name, PLAIN_TEXT, size=file.size or 0, remote=file)
        is_named_outright = source.path == url
        if is_named_outright or not is_output(source.local_path):
            sources.append(source)
    return sources


def _expand(name: str, is_output: IsOutput) -> list[str]:
    """The paths of the files that `name` stands for, each once.

    A name that exists is taken literally, even if it has a "~" or the characters of a glob.
    """
    if name == STDIN:
        return [name]
    path = name if os.path.exists(name) else os.path.expanduser(name)
    matches = [path] if os.path.exists(path) else sorted(glob.glob(path, recursive=True))
    if not matches:
        raise FileNotFoundError(f"{name} does not exist, and matches no file. Check the path.")

    candidates: list[str] = []
    for match in matches:
        if os.path.isdir(match):
            candidates.extend(_files_in_folder(match))
        else:
            candidates.append(match)

    files = []
    for file in dict.fromkeys(candidates):  # "**" matches both a folder and the files in it.
        is_named_outright = file == path
        if is_named_outright or not is_output(file):
            files.append(file)
    if not files:
        raise InputError(f"{name} holds no files. Name the folder that has the corpus.")
    return files


def _files_in_folder(root: str) -> Iterator[str]:
    """The files in a folder and its subfolders, in a fixed order, without the hidden ones."""

    def fail(error: OSError) -> None:
        raise error

    visited = set()  # Links may lead in a circle.
    for folder, subfolders, names in os.walk(root, onerror=fail, followlinks=True):
        real_path = os.path.realpath(folder)
        if real_path in visited:
            subfolders.clear()
            continue
        visited.add(real_path)
        subfolders[:] = _sorted_visible(subfolders)  # `os.walk` enters what is left in this list.
        for name in _sorted_visible(names):
            yield os.path.join(folder, name)


def _sorted_visible(names: list[str]) -> list[str]:
    return sorted(name for name in names if not is_hidden(name))


def _stored_size(path: str) -> int | None:
    """The size of a file, or None for a pipe. Opens the file, to fail early if it is unreadable."""
    if path == STDIN:
        return None
    status = os.stat(path)
    if not stat.S_ISREG(status.st_mode):
        return None
    os.close(os.open(path, os.O_RDONLY))
    return status.st_size


def listed(files: Files) -> list[PathLike]:
    """The entries in a list, since an iterator gives them only once."""
    return [files] if isinstance(files, str | os.PathLike) else list(files)
