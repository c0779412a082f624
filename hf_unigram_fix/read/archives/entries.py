"""What the reader of each kind of archive gives."""

from collections.abc import Callable
from typing import Any, NamedTuple


class Entry(NamedTuple):
    """A file or a link in an archive."""

    path: str
    # Opens the content of a file, which can be read until the next entry is taken.
    open: Callable[[], Any] | None = None
    target: str | None = None  # Where a link leads, as a path from the archive's root.
