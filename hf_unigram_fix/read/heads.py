"""What the first bytes of a file say of it."""

import codecs
import re
import warnings

from ..errors import InputError
from .archives import compression_of
from .options import Reading
from .sources import COUNTS, Source

HEAD_BYTES = 4096
COUNTS_MARK, PARQUET_MARK = b"#hf-unigram-fix-counts", b"PAR1"
_MARKS = {  # How a file names its own encoding. UTF-32's first mark begins like UTF-16's.
    (codecs.BOM_UTF32_LE, codecs.BOM_UTF32_BE): "utf-32",
    (codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE): "utf-16",
    (codecs.BOM_UTF8, COUNTS_MARK): "utf-8",
}
_READ_AS = "Pass file_format='{0}' (--format {0}), or save its texts as lines"
_JSON_LINE = rb'(\xef\xbb\xbf)?\{ ?"[^"\r\n]*": ?[^\r\n]*(\}[\r\n]|\Z)'
_NOT_TEXT = {
    rb"PK\x03\x04": "a zip archive. Unpack it first, or give it as zip://**::PATH",
    rb"(?s).{257}ustar(\x0000|  \x00)": "a tar archive. Unpack it first, or give it as tar://**::PATH",
    rb"PAR1\x15": f"a Parquet file. {_READ_AS.format('parquet')}",
    rb"version https://git-lfs": "a Git LFS pointer. Run `git lfs pull` first",
}
NAME_THE_ENCODING = "Name the file's encoding (encoding=, --encoding)"


def spans_lines(head: str) -> bool:
    """Whether JSON is one array, or indented objects, and so not one record on each line.

    >>> list(map(spans_lines, ['[{"a": 1}]', '{\\n  "a": 1', '{"a": 1}\\n', '[1]\\n[2]']))
    [True, True, False, False]
    """
    array_on_a_line = r"\[[^\r\n]*\][ \t]*[\r\n]\s*[\[{\"]"
    return re.match(rf"\s*(?!{array_on_a_line})(\[|\{{[ \t]*[\r\n])", head) is not None


def encoding_of(head: bytes, reading: Reading) -> str:
    named = codecs.lookup(reading.encoding or "utf-8").name.removesuffix("-sig")
    return next((name for marks, name in _MARKS.items() if head.startswith(marks)), named)


def check_head(head: bytes, encoding: str, source: Source, reading: Reading) -> None:
    """Refuse the files that would pass for text, and train a senseless vocabulary."""
    if head.startswith(COUNTS_MARK) and source.format != COUNTS:
        raise InputError(f"{source.name} is a counts file. Give it to `train --counts`.")
    for magic, what in _NOT_TEXT.items():
        if re.match(magic, head):
            raise InputError(f"{source.name} is {what}.")
    if source.format == "text" and reading.file_format is None and re.match(_JSON_LINE, head):
        problem = f"{source.name} begins like JSON Lines, and is read as plain text"
        warnings.warn(f"{problem}. {_READ_AS.format('jsonl')}.", stacklevel=2)
    unnamed = reading.encoding is None and not reading.verbatim
    if unnamed and encoding == "utf-8" and head.count(0) > max(len(head) // 4, 3):
        raise InputError(
            f"{source.name} is full of NUL bytes, like UTF-16 without a byte order mark. "
            f"{NAME_THE_ENCODING}, such as utf-16-le."
        )
    if encoding in ("utf-16", "utf-32") and head and not any(map(head.startswith, _MARKS)):
        raise InputError(
            f"{source.name} has no byte order mark. {NAME_THE_ENCODING} with its byte "
            f"order: {encoding}-le or {encoding}-be."
        )


def can_start_anywhere(source: Source, reading: Reading) -> bool:
    """Whether a reader can start at any line of the file, or at any row group."""
    by_lines = source.format == "jsonl" or (source.format == "text" and reading.text_unit != "file")
    if not (source.seekable and (by_lines or source.format == "parquet")):
        return False
    with source.open() as stream:
        head: bytes = stream.read(HEAD_BYTES)
    if source.format == "parquet":
        return head.startswith(PARQUET_MARK)
    if source.format == "jsonl" and spans_lines(head.decode("utf-8-sig", "ignore")):
        return False
    return not compression_of(head) and encoding_of(head, reading) == "utf-8"
