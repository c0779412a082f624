"""The options for reading files. docs/corpora.md explains each.

`--help` imports this module, so it must load neither NumPy nor Numba.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import TypedDict

from ..errors import InputError, check_choice, warn
from .formats import FILE_FORMATS

FORMATS = tuple(FILE_FORMATS)
LINE, SENTENCE, FILE = TEXT_UNITS = ("line", "sentence", "file")
DEFAULT_FIELD = "text"

Field = str | int  # A name, a path like "a.b", or a column's number from 1.


class ReadingKeywords(TypedDict, total=False):
    """The fields of `Reading`, as the keywords of a public function."""

    text_field: Field | Sequence[Field]
    header: bool
    text_unit: str | None
    encoding: str | None
    verbatim: bool
    skip_bad_records: bool
    file_format: str | None


@dataclass(frozen=True)
class Reading:
    """How the files of a corpus are read."""

    text_field: Field | Sequence[Field] = DEFAULT_FIELD
    header: bool = True  # Whether the first line of a CSV or TSV names its columns.
    text_unit: str | None = None  # With None the task decides, or else it is a line.
    encoding: str | None = None  # For files without a byte order mark. By default UTF-8.
    verbatim: bool = False  # Whether to keep CR, byte order marks and blank lines.
    skip_bad_records: bool = False
    file_format: str | None = None  # By default, each file's suffix decides.
    is_second_pass: bool = False  # The first pass has given all warnings. Users cannot set it.

    @property
    def fields(self) -> list[str]:
        """Each field of `text_field` once, as a string even if it is a column's number."""
        if isinstance(self.text_field, str) or not isinstance(self.text_field, Sequence):
            return [str(self.text_field)]
        return list(dict.fromkeys(map(str, self.text_field)))

    def warn(self, message: str) -> None:
        if not self.is_second_pass:
            warn(message)

    def __post_init__(self) -> None:
        if not self.fields:
            raise InputError("text_field is an empty list. Name at least one field.")
        check_choice("file_format", self.file_format, FORMATS, optional=True)
        check_choice("text_unit", self.text_unit, TEXT_UNITS, optional=True)
        if self.encoding is not None:
            _check_encoding(self.encoding)


def _check_encoding(encoding: str) -> None:
    try:
        "a".encode(encoding)  # `codecs.lookup` would also accept codecs such as base64.
    except (LookupError, ValueError):
        raise InputError(
            f"{encoding!r} is no text encoding. Use a name like utf-8, cp1252 or gbk."
        ) from None
