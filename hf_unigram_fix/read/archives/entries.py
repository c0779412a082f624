"""What the reader of each kind of archive gives."""

from typing import Any, NamedTuple


class Entry(NamedTuple):
    """A file or a link in an archive."""

    path: str
    stream: Any = None  # The content of a file. It can be read until the next entry is taken.
    target: str | None = None  # Where a link leads, as a path from the archive's root.
