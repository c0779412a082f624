"""Where the links in an archive lead."""

import posixpath
from bisect import bisect_left
from collections.abc import Iterator, Mapping

from ..selection import folders_above

_LONGEST_CHAIN = 40


class Links:
    """All paths are from the archive's root, which is "" itself."""

    def __init__(self, targets: Mapping[str, str], files: set[str]) -> None:
        self._targets = targets
        self._sorted_files = sorted(files)
        self._folders = folders_above(files)

    def resolve(self, path: str) -> str:
        """The path without any link in it. A folder on the way may be a link too.

        >>> Links({"latest": "v2", "a.txt": "latest/b.txt"}, {"v2/b.txt"}).resolve("a.txt")
        'v2/b.txt'
        """
        for _ in range(_LONGEST_CHAIN):
            followed = self._follow_first_link(path)
            if followed == path:
                break
            path = followed
        return "" if path == "." else path

    def _follow_first_link(self, path: str) -> str:
        names = path.split("/")
        for count in range(1, len(names) + 1):
            target = self._targets.get("/".join(names[:count]))
            if target is not None:
                return posixpath.normpath(posixpath.join(target, *names[count:]))
        return path

    def is_folder(self, link: str) -> bool:
        return self.resolve(link) in self._folders

    def files_through(self, link: str) -> Iterator[tuple[str, str]]:
        """For a link to a folder: each file's path through the link, and its own path."""
        prefix = posixpath.join(self.resolve(link), "")
        for place in range(bisect_left(self._sorted_files, prefix), len(self._sorted_files)):
            file = self._sorted_files[place]
            if not file.startswith(prefix):
                return
            yield f"{link}/{file.removeprefix(prefix)}", file
