"""The options for reading files. docs/corpora.md explains each."""

from dataclasses import dataclass
from typing import TypedDict

from ..errors import InputError, check_choice

FORMATS = ("text", "jsonl", "csv", "tsv", "parquet")


TEXT_UNITS = ("line", "sentence", "file")


class ReadingKeywords(TypedDict, total=False):
    text_field: str | int
    header: bool
    text_unit: str | None
    encoding: str | None
    verbatim: bool
    skip_bad_records: bool
    file_format: str | None


@dataclass(frozen=True)
class Reading:
    text_field: str | int = "text"
    header: bool = True
    text_unit: str | None = None  # A line, unless a preset says otherwise.
    encoding: str | None = None
    verbatim: bool = False
    skip_bad_records: bool = False
    file_format: str | None = None

    @property
    def field(self) -> str:
        return str(self.text_field)

    def __post_init__(self) -> None:
        check_choice("file_format", self.file_format, FORMATS)
        check_choice("text_unit", self.text_unit, TEXT_UNITS)
        try:
            "a".encode("utf-8" if self.encoding is None else self.encoding)
        except (LookupError, ValueError):
            raise InputError(
                f"{self.encoding!r} is no text encoding. Use a name like utf-8, cp1252 or gbk."
            ) from None
