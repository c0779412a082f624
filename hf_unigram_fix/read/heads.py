"""What the *head* of a file, its first bytes, says of its encoding and its content."""

import codecs
import re
import warnings

from ..errors import InputError
from .compression import compression_of
from .options import Reading
from .sources import COUNTS, Source

HEAD_BYTES = 4096
COUNTS_MAGIC = b"#hf-unigram-fix-counts"
NAME_THE_ENCODING = "Name the file's encoding (encoding=, --encoding)"

# How a file names its own encoding. The order matters: UTF-32's first mark begins like UTF-16's.
_ENCODING_OF_START = {
    codecs.BOM_UTF32_LE: "utf-32",
    codecs.BOM_UTF32_BE: "utf-32",
    codecs.BOM_UTF16_LE: "utf-16",
    codecs.BOM_UTF16_BE: "utf-16",
    codecs.BOM_UTF8: "utf-8",
    COUNTS_MAGIC: "utf-8",
}

_READ_AS = "Pass file_format='{0}' (--format {0}), or save its texts as lines"
# The heads of files that hold no readable text, with what such a file is and the remedy.
_NOT_TEXT = {
    rb"PK\x03\x04": "a zip archive. Give it the suffix .zip, or name it as zip://**::PATH",
    rb"(?s).{257}ustar(\x0000|  \x00)": "a tar archive. Give it the suffix .tar, or name it as tar://**::PATH",
    rb"PAR1\x15": f"a Parquet file. {_READ_AS.format('parquet')}",
    rb"ARROW1\0\0|(?s:\xff{4}.{2}\0\0)": f"an Arrow file. {_READ_AS.format('arrow')}",
    rb"version https://git-lfs": "a Git LFS pointer. Run `git lfs pull` first",
}
_JSON_LINE = (
    rb"(\xef\xbb\xbf)?"  # Perhaps a byte order mark,
    rb'\{ ?"[^"\r\n]*": ?'  # then an object with its first key,
    rb"[^\r\n]*(\}[\r\n]|\Z)"  # which closes at the end of the line, or runs past the head.
)


def read_head(source: Source) -> bytes:
    """The head of the source's file as it is stored, so perhaps compressed."""
    with source.open() as stream:
        head: bytes = stream.read(HEAD_BYTES)
    return head


def encoding_of(head: bytes, reading: Reading) -> str:
    """The encoding of a file, by Python's standard name. A mark in the file beats the option.

    >>> encoding_of(b"abc", Reading(encoding="UTF8")), encoding_of(codecs.BOM_UTF16, Reading())
    ('utf-8', 'utf-16')
    """
    for mark, encoding in _ENCODING_OF_START.items():
        if head.startswith(mark):
            return encoding
    codec = codecs.lookup(reading.encoding or "utf-8")
    return codec.name.removesuffix("-sig")


def is_stored_as_utf8(head: bytes, reading: Reading) -> bool:
    """Whether the file is uncompressed UTF-8, so that a reader can start at any of its lines."""
    return compression_of(head) is None and encoding_of(head, reading) == "utf-8"


def check_head(head: bytes, encoding: str, source: Source, reading: Reading) -> None:
    """Refuse the files that would pass for text, and train a senseless vocabulary."""
    if head.startswith(COUNTS_MAGIC) and source.file_format != COUNTS:
        raise InputError(f"{source.name} is a counts file. Give it to `train --counts`.")
    for pattern, explanation in _NOT_TEXT.items():
        if re.match(pattern, head):
            raise InputError(f"{source.name} is {explanation}.")

    is_text_by_default = source.is_plain_text and reading.file_format is None
    if is_text_by_default and re.match(_JSON_LINE, head):
        problem = f"{source.name} begins like JSON Lines, and is read as plain text"
        warnings.warn(f"{problem}. {_READ_AS.format('jsonl')}.", stacklevel=2)

    _check_byte_order(head, encoding, source, reading)


def _check_byte_order(head: bytes, encoding: str, source: Source, reading: Reading) -> None:
    """Refuse UTF-16 and UTF-32 if neither a mark nor the options give the byte order."""
    is_utf8_by_default = encoding == "utf-8" and reading.encoding is None
    is_full_of_nul = head.count(0) > max(len(head) // 4, 3)  # Over a quarter, and not just a few.
    if is_utf8_by_default and is_full_of_nul and not reading.verbatim:
        raise InputError(
            f"{source.name} is full of NUL bytes, like UTF-16 without a byte order mark. "
            f"{NAME_THE_ENCODING}, such as utf-16-le."
        )

    has_mark = head.startswith(tuple(_ENCODING_OF_START))
    if encoding in ("utf-16", "utf-32") and head and not has_mark:
        raise InputError(
            f"{source.name} has no byte order mark. {NAME_THE_ENCODING} with its byte "
            f"order: {encoding}-le or {encoding}-be."
        )
