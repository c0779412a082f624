"""An output that is one file, or a few that belong together."""

import filecmp
import glob
import os
from collections.abc import Iterable, Iterator, Mapping
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import BinaryIO

from ..errors import InputError, warn
from ..files import PathLike, draft_beside, is_device, new_file, signals_held
from .formats import REPORT, Format
from .places import KEPT_PATTERN, check_writable, free_old_name, holds_weights, refuse_inputs
from .signature import is_signed, signed

_LARGEST_SIGNED_FILE = 1 << 28  # A larger file holds weights, and is not read to look for one.


class FileOutput:
    """`formats` has the format of each file. The first file of a tokenizer has its signature."""

    def __init__(self, formats: Mapping[PathLike, Format]) -> None:
        for path in formats:
            if os.path.basename(path) in ("", ".", "..") or os.path.isdir(path):
                raise InputError(f"{path} is a folder. Name a file for the output.")
        self._formats = {Path(path): file_format for path, file_format in formats.items()}
        self._is_tokenizer = any(file_format.is_tokenizer for file_format in formats.values())
        self._is_signed = self._is_tokenizer and all(
            file_format.has_room_for_signature for file_format in formats.values()
        )
        self._check()

        earlier = list(self._formats)
        for path in self._formats if self._is_tokenizer else ():
            earlier += path.parent.glob(glob.escape(path.name) + KEPT_PATTERN)
        self._earlier = {os.path.realpath(path) for path in earlier if path.is_file()}

    def is_earlier_result(self, path: str) -> bool:
        """Whether a file that lies among those of the corpus is no part of it."""
        return bool(self._earlier) and os.path.realpath(path) in self._earlier

    def protect(self, inputs: Iterable[PathLike]) -> None:
        """Refuse to go on if one of these inputs would be replaced."""
        refuse_inputs(self._existing(), inputs)

    def write(self, *contents: bytes) -> None:
        """Write a content to each file, or none at all."""
        first, *others = contents
        if self._is_signed:
            first = signed(first, others)
        with self.streams() as streams:
            for stream, content in zip(streams, [first, *others], strict=True):
                stream.write(content)

    @contextmanager
    def streams(self) -> Iterator[list[BinaryIO]]:
        """A stream for each file. They take their places once the block ends without an error."""
        self._check()  # Much time may have passed since the first check.
        to_keep = [] if self._is_our_own() else self._existing()
        drafts = {}
        with ExitStack() as until_renamed:
            with ExitStack() as until_written:
                streams: list[BinaryIO] = []
                for path in self._formats:
                    if is_device(path):
                        streams.append(until_written.enter_context(path.open("wb")))
                        continue
                    # A link to a file that is kept is not followed. It may be the Hub's cache.
                    target = path if path in to_keep else path.resolve()
                    drafts[target] = until_renamed.enter_context(draft_beside(target))
                    streams.append(until_written.enter_context(new_file(drafts[target], target)))
                yield streams

            if all(filecmp.cmp(path, drafts[path], shallow=False) for path in to_keep):
                to_keep = []
            old_paths = {path: free_old_name(path) for path in to_keep}
            with signals_held():
                for path, old_path in old_paths.items():
                    os.replace(path, old_path)
                for target, draft in drafts.items():
                    os.replace(draft, target)
        for path, old_path in old_paths.items():
            warn(f"The earlier {path} is now {old_path.name}.")

    def _check(self) -> None:
        existing = self._existing()
        for path, file_format in self._formats.items():
            if path in existing and not file_format.matches(path):
                raise InputError(
                    f"{path} is no {file_format.name}, and would be lost. {file_format.remedy}"
                )
            file_format.check_name(path)
            if not is_device(path):
                check_writable(path)

    def _existing(self) -> list[Path]:
        """The files that have something to lose."""
        return [path for path in self._formats if path.is_file() and path.stat().st_size > 0]

    def _is_our_own(self) -> bool:
        """Whether the existing files are an earlier result on which nothing else depends."""
        if not self._is_tokenizer:
            return True
        paths = list(self._formats)
        if self._existing() != paths or holds_weights(paths[0].parent):
            return False
        if not self._is_signed:  # Saving again must work, so only a link to a file is spared.
            return not paths[0].is_symlink()
        if paths[0].stat().st_size > _LARGEST_SIGNED_FILE:
            return False
        first, *others = (path.read_bytes() for path in paths)
        return is_signed(first, others)


def report_output(page: PathLike | None) -> FileOutput:
    """The output for `--html`. If no page is named, it has no file."""
    return FileOutput({page: REPORT} if page else {})
