"""Which files of a folder belong to a corpus, on the disk, behind a URL and in an archive alike."""

import re
from collections.abc import Iterable, Mapping
from fnmatch import fnmatchcase
from os.path import basename, dirname

from .formats import PLAIN_TEXT, format_for_path, main_suffix

_ANY_FOLDERS = "**"

# By format: the names of the files that its writers put beside the data. These hold no texts of
# their own. Spark writes the first kind, and the library `datasets` the second.
_SIDE_FILES = {
    "parquet": re.compile(r"_(SUCCESS|metadata|common_metadata|(started|committed)_\w+)"),
    "arrow": re.compile(r"state\.json|dataset_(info|infos|dict)\.json|cache-\w+\.arrow"),
}

_CARD = re.compile(r"(?i)(README|LICEN[CS]E|CITATION)(\.(md|txt|rst|cff))?")
# Compiled code and media. The suffix .so is missing, since it also names a corpus in Somali.
_BINARY_SUFFIXES = (
    *(".pyc", ".pyd", ".class", ".jar", ".dll", ".exe", ".dylib", ".wasm"),
    *(".png", ".jpg", ".jpeg", ".gif", ".ico", ".webp", ".pdf", ".mp3", ".mp4", ".wav"),
    *(".woff", ".woff2", ".ttf"),
)


def is_hidden(name: str) -> bool:
    return name.startswith(".")


def is_binary(path: str) -> bool:
    return path.lower().endswith(_BINARY_SUFFIXES)


def split_names(path: str) -> tuple[str, ...]:
    """The names in a path with slashes.

    >>> split_names("./a//b.txt")
    ('a', 'b.txt')
    """
    return tuple(name for name in path.split("/") if name not in ("", "."))


class Glob:
    """A glob that is matched one name at a time, so that a listing can pass over whole folders.

    It means what it does on the disk. A wildcard matches no hidden name, and a folder that matches
    stands for all of its files that are not hidden.

    >>> texts = Glob.parse("**/*.txt")
    >>> [texts.selects(path) for path in ("a.txt", "b/c/a.txt", "b/.a.txt", "b.txt/c", "a.md")]
    [True, True, False, True, False]
    """

    def __init__(self, rests: Iterable[tuple[str, ...]]) -> None:
        # Each rest is a way to go on: the parts of the glob that are still to be matched.
        self._rests = set()
        for rest in rests:
            self._rests.add(rest)
            while rest and rest[0] == _ANY_FOLDERS:  # It may also stand for no folder.
                rest = rest[1:]
                self._rests.add(rest)

    @classmethod
    def parse(cls, pattern: str) -> "Glob":
        return cls([split_names(pattern)])

    @property
    def is_matched(self) -> bool:
        """Whether a file is selected whose path ends here."""
        return () in self._rests

    @property
    def can_match(self) -> bool:
        """Whether any file from here on can be selected."""
        return bool(self._rests)

    def selects(self, path: str) -> bool:
        return self.after_path(path).is_matched

    def after_path(self, path: str) -> "Glob":
        """What is left of the glob after the file or folder at this path."""
        glob = self
        for name in split_names(path):
            glob = glob._after_name(name)
        return glob

    def _after_name(self, name: str) -> "Glob":
        rests = []
        for rest in self._rests:
            if not rest or rest[0] == _ANY_FOLDERS:
                if not is_hidden(name):
                    rests.append(rest)
            elif _matches_name(rest[0], name):
                rests.append(rest[1:])
        return Glob(rests)


def _matches_name(pattern: str, name: str) -> bool:
    if is_hidden(name) and not is_hidden(pattern):
        return False
    return name == pattern or fnmatchcase(name, pattern)


def may_be_side_file(path: str) -> bool:
    """Whether it depends on the other files if this one belongs to the corpus."""
    name = basename(path)
    return any(pattern.fullmatch(name) for pattern in _SIDE_FILES.values())


def side_files(paths: list[str]) -> set[str]:
    """Those of a folder's files that only describe the Parquet or Arrow files beside or below.

    >>> side_files(["_SUCCESS", "part=1/a.parquet", "notes/_SUCCESS", "state.json"])
    {'_SUCCESS'}
    """
    doubtful = {path for path in paths if may_be_side_file(path)}
    if not doubtful:
        return set()
    left_out = set()
    for file_format, pattern in _SIDE_FILES.items():
        data = [path for path in paths if format_for_path(path) == file_format]
        folders = folders_above(path for path in data if path not in doubtful)
        for path in doubtful:
            if pattern.fullmatch(basename(path)) and dirname(path) in folders:
                left_out.add(path)
    return left_out


def may_be_card(path: str) -> bool:
    """Whether the file has a name like README.md. In a dataset, that is a *card* about the data."""
    return _CARD.fullmatch(basename(path)) is not None


def cards(formats: Mapping[str, str]) -> list[str]:
    """The cards among a folder's files, which are given by path, each with its format.

    A folder is a dataset if it has records, or if all its other files are `.txt`. In any other
    folder, such as one of source code, a README is a text like the rest.

    >>> [cards({"README.md": "text", path: "text"}) for path in ("data/a.txt.gz", "a.py")]
    [['README.md'], []]
    """
    candidates = [path for path in formats if may_be_card(path)]
    if not candidates:
        return []
    others = [path for path in formats if not may_be_card(path)]
    data = [path for path in others if formats[path] != PLAIN_TEXT]
    if all(main_suffix(path) == ".txt" for path in others):
        data = others
    folders = folders_above(data)
    return [path for path in candidates if dirname(path) in folders]


def folders_above(paths: Iterable[str]) -> set[str]:
    """The folders that hold these files, at any depth.

    >>> sorted(folders_above(["a/b/c.txt"]))
    ['', 'a', 'a/b']
    """
    folders: set[str] = set()
    for path in paths:
        while dirname(path) not in folders:
            path = dirname(path)
            folders.add(path)
    return folders
