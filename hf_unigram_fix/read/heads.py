"""What the *head* of a file, its first bytes, says of its encoding and its content."""

import codecs
import re

from ..errors import InputError
from .compression import compression_of
from .formats import main_suffix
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
    rb"(?s)PK\x03\x04.{26}(\[Content_Types\]|_rels/|docProps/|xl/|word/|mimetype.*opendocument)": (
        "a spreadsheet or an office document. Save it as CSV or as plain text"
    ),
    rb"PK\x03\x04": "a zip archive. Give it the suffix .zip, or name it as zip://**::PATH",
    rb"(?s).{257}ustar(\x0000|  \x00)": "a tar archive. Give it the suffix .tar, or name it as tar://**::PATH",
    rb"PAR1\x15": f"a Parquet file. {_READ_AS.format('parquet')}",
    rb"ARROW1\0\0|(?s:\xff{4}.{2}\0\0)": f"an Arrow file. {_READ_AS.format('arrow')}",
    rb"version https://git-lfs": "a Git LFS pointer. Run `git lfs pull` first",
}
_WIDE_TEXT = re.compile(rb"(?s)(?:[^\0][\0-\x1f]){6,}|(?:[^\0].\0\0){4,}|.\0\r\0\n")
_WIDE_HEAD_BYTES = 64
_RARE_CONTROL = re.compile(rb"[\0-\x07\x0e-\x1a]")
_JSON_KEY = r'"[^"\r\n]*"\s*:'
# An object with its first key, which closes at the end of the line or runs past the head.
_JSON_LINE = re.compile(rf"\s*\{{ ?{_JSON_KEY}[^\r\n]*(\}}\s*?[\r\n]|\Z)")
# An object, an array of objects or of chats, or an array of strings, indented in any way.
_JSON_VALUE = re.compile(rf'\s*((\[\s*){{0,2}}\{{\s*{_JSON_KEY}|\[\s*"([^"\\]|\\.)*"\s*,\s*")')
_COLUMN_NAME = re.compile(r'"?([\w.-]*)"?')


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


def assumes_utf8(encoding: str, reading: Reading) -> bool:
    """Whether a file is read as UTF-8 although the user has not vouched for its bytes."""
    return encoding == "utf-8" and reading.encoding is None and not reading.verbatim


def find_wide_text(data: bytes) -> int | None:
    """Where UTF-16 or UTF-32 begins in bytes that were to be UTF-8, to within a character.

    For many alphabets it is valid UTF-8, in which every second byte is a control character.

    >>> [find_wide_text(data) for data in (b"abc" + "Он сказал".encode("utf-16-le"), b"a\\0b")]
    [3, None]
    """
    for match in _WIDE_TEXT.finditer(data):
        if _RARE_CONTROL.search(match[0]):  # A table of single digits has tabs in those places.
            return match.start()
    return None


def check_head(head: bytes, encoding: str, source: Source, reading: Reading) -> None:
    """Refuse the files that would pass for text, and train a senseless vocabulary."""
    if head.startswith(COUNTS_MAGIC) and source.file_format != COUNTS:
        raise InputError(f"{source.name} is a counts file. Give it to `train --counts`.")
    for pattern, explanation in _NOT_TEXT.items():
        if re.match(pattern, head):
            raise InputError(f"{source.name} is {explanation}.")

    _check_byte_order(head, encoding, source, reading)
    if source.is_plain_text and reading.file_format is None:
        _check_no_records(head.decode(encoding, "ignore").removeprefix("\ufeff"), source, reading)


def _check_no_records(head: str, source: Source, reading: Reading) -> None:
    """Refuse records that no suffix announces, since their syntax would be trained on."""
    # Source code may begin like indented JSON or like a table, and its suffix says what it is.
    may_be_anything = main_suffix(source.path) in ("", ".txt")
    if _JSON_LINE.match(head) or (may_be_anything and _JSON_VALUE.match(head)):
        kind, file_format = "JSON", "jsonl"
    elif may_be_anything and _is_header(head, ",;", reading):
        kind, file_format = "a table", "csv"
    elif may_be_anything and _is_header(head, "\t", reading):
        kind, file_format = "a table", "tsv"
    else:
        return
    message = (
        f"{source.name} begins like {kind}, and its name does not say so. To read its records, "
        f"pass --format {file_format} (file_format='{file_format}'). To read it as it stands, pass "
        "--format text."
    )
    if not reading.verbatim:
        raise InputError(message)
    reading.warn(message)  # The stock trainers take any file for text.


def _is_header(head: str, delimiters: str, reading: Reading) -> bool:
    r"""Whether the first line is several names, among which is that of the field with the texts.

    >>> [_is_header(head, ",", Reading()) for head in ("id,Text\n1,a", "id, text", "text\na")]
    [True, False, False]
    """
    first_line, *_ = re.split(r"[\r\n]", head, maxsplit=1)
    cells = [_COLUMN_NAME.fullmatch(cell) for cell in re.split(f"[{delimiters}]", first_line)]
    names = [cell[1].lower() for cell in cells if cell]
    return 1 < len(cells) == len(names) and reading.fields[0].lower() in names


def _check_byte_order(head: bytes, encoding: str, source: Source, reading: Reading) -> None:
    """Refuse UTF-16 and UTF-32 if neither a mark nor the options give the byte order."""
    is_full_of_nul = head.count(0) > max(len(head) // 4, 3)  # Over a quarter, and not just a few.
    begins_wide = find_wide_text(head[:_WIDE_HEAD_BYTES]) in (0, 1)
    if assumes_utf8(encoding, reading) and (is_full_of_nul or begins_wide):
        raise InputError(
            f"{source.name} is full of NUL or control bytes, like UTF-16 without a byte order "
            f"mark. {NAME_THE_ENCODING}, such as utf-16-le. If it is no text, leave it out with a "
            "glob like 'FOLDER/**/*.py'."
        )
    has_mark = head.startswith(tuple(_ENCODING_OF_START))
    if encoding in ("utf-16", "utf-32") and head and not has_mark:
        raise InputError(
            f"{source.name} has no byte order mark. {NAME_THE_ENCODING} with its byte "
            f"order: {encoding}-le or {encoding}-be."
        )
