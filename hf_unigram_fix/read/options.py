"""The options for reading files. docs/corpora.md explains each."""

from dataclasses import dataclass
from typing import TypedDict

from ..errors import InputError

FORMATS = ("text", "jsonl", "csv", "tsv", "parquet")


class ReadingKeywords(TypedDict, total=False):
    text_field: str | int
    header: bool
    encoding: str | None
    verbatim: bool
    skip_bad_records: bool
    file_format: str | None


@dataclass(frozen=True)
class Reading:
    text_field: str | int = "text"
    header: bool = True
    encoding: str | None = None
    verbatim: bool = False
    skip_bad_records: bool = False
    file_format: str | None = None

    @property
    def field(self) -> str:
        return str(self.text_field)

    def __post_init__(self) -> None:
        if self.file_format not in (None, *FORMATS):
            known = ", ".join(FORMATS)
            raise InputError(f"file_format is {self.file_format!r}. Use one of {known}.")
        try:
            "a".encode("utf-8" if self.encoding is None else self.encoding)
        except (LookupError, ValueError):
            raise InputError(
                f"{self.encoding!r} is no text encoding. Use a name like utf-8, cp1252 or gbk."
            ) from None
