"""Parsing the lines of a CSV or TSV file into rows, once the shape of the table is known.

`csv_texts` finds that shape for a corpus. A word list has a fixed one.
"""

import io
from collections.abc import Iterable, Iterator
from dataclasses import replace
from importlib.util import find_spec, module_from_spec
from itertools import islice
from typing import Any, NamedTuple

from ..files import temporary_file
from .streams import MAX_LINE_LENGTH, Lines, Reader

NO_DELIMITER = "\udcff"  # It never splits a line, since no decoded text holds a surrogate.


def _load_private_csv() -> Any:
    """Our own instance of Python's CSV parser, which takes fields as long as a line may be.

    The limit on a field's size belongs to the instance, so raising it changes nothing for the rest
    of the program.
    """
    spec: Any = find_spec("_csv")
    module = module_from_spec(spec)
    spec.loader.exec_module(module)
    module.field_size_limit(MAX_LINE_LENGTH)
    return module


private_csv = _load_private_csv()


class Shape(NamedTuple):
    """How a table is laid out."""

    delimiter: str
    columns: int  # How many fields a record has. Any further ones must be empty.
    lines_above: int  # The number of lines before the first record.
    padded: bool = False  # Whether a space follows each delimiter, as the header shows.


# One record, which a quoted field may spread over several lines: the number of its first line, its
# fields (none if it could not be parsed), and what is wrong with it, if anything. This is a plain
# tuple because a NamedTuple for each record makes reading a CSV over 20% slower.
Row = tuple[int, list[str], str | None]


class _RewindableLines:
    """Lines that can be put back, after a stray quote took them into one record."""

    def __init__(self, lines: Iterator[str]) -> None:
        self._lines = lines
        self._put_back: list[str] = []  # A stack, with the next line on top.
        self.taken: list[str] = []  # The lines of the current record.

    def __iter__(self) -> "_RewindableLines":
        return self

    def __next__(self) -> str:
        line = self._put_back.pop() if self._put_back else next(self._lines)
        self.taken.append(line)
        return line

    def put_back_all_but_first(self) -> None:
        while len(self.taken) > 1:
            self._put_back.append(self.taken.pop())


def decode_lines(blocks: Iterable[Lines]) -> Iterator[str]:
    """Each line as a string, with its line end."""
    for lines in blocks:
        # Bytes split only at CR and LF. A string would also split at U+2028 and its like.
        for line in lines.data.splitlines(keepends=True):
            yield line.decode()


def parse_rows(reader: Reader, lines: Iterator[str], shape: Shape, tsv: bool) -> Iterator[Row]:
    """The records in `lines`, which are the reader's lines after the first `shape.lines_above`.

    A blank line with too few fields is left out. A TSV may or may not quote its fields. It is read
    twice, so that one dialect holds for all its rows, whatever their order.
    """
    if not tsv:
        return _numbered_rows(lines, shape, quoted=True)
    if reader.reading.verbatim:
        return _numbered_rows(lines, shape, quoted=False)
    return _rows_in_detected_dialect(reader, lines, shape)


def _rows_in_detected_dialect(reader: Reader, lines: Iterator[str], shape: Shape) -> Iterator[Row]:
    if reader.source.size is not None:
        quoted = _uses_quotes(_read_again(reader, shape), shape)
        yield from _numbered_rows(lines, shape, quoted)
        return

    # A pipe can be read only once, so both passes read a copy.
    with temporary_file() as file, io.TextIOWrapper(file, "utf-8", newline="") as copy:
        copy.writelines(lines)
        copy.seek(0)
        quoted = _uses_quotes(copy, shape)
        copy.seek(0)
        yield from _numbered_rows(copy, shape, quoted)


def _read_again(reader: Reader, shape: Shape) -> Iterator[str]:
    """The lines of the records, from a pass that adds to neither progress nor skipped records."""
    silent_reader = Reader(reader.source, replace(reader.reading, is_second_pass=True))
    return islice(decode_lines(silent_reader.lines()), shape.lines_above, None)


def _uses_quotes(lines: Iterator[str], shape: Shape) -> bool:
    """Whether the quotes in a TSV enclose fields, and are not just text.

    They are text if anywhere they break a record, or join several lines into one record, while
    each of those lines would be a good record without quoting.
    """
    rewindable = _RewindableLines(lines)
    for _, problem in _parse_records(rewindable, shape, quoted=True):
        # With one column every line looks like a record, so joined lines show nothing.
        joins_lines = len(rewindable.taken) > 1 and shape.columns > 1
        if not problem and not joins_lines:
            continue
        if all(_fits_without_quoting(line, shape) for line in rewindable.taken):
            return False
    return True


def _fits_without_quoting(line: str, shape: Shape) -> bool:
    if not line.strip():
        return True
    fields = line.rstrip("\r\n").split(shape.delimiter)
    return _fills_columns(fields, shape.columns)


def _fills_columns(fields: list[str], columns: int) -> bool:
    """Whether there is a field for each column, and no text beyond them."""
    return len(fields) >= columns and not any(fields[columns:])


def _numbered_rows(lines: Iterator[str], shape: Shape, quoted: bool) -> Iterator[Row]:
    rewindable = _RewindableLines(lines)
    number = shape.lines_above + 1
    for fields, problem in _parse_records(rewindable, shape, quoted):
        if problem or len(fields) >= shape.columns:
            yield number, fields, problem
        number += len(rewindable.taken)


def _parse_records(
    lines: _RewindableLines, shape: Shape, quoted: bool
) -> Iterator[tuple[list[str], str | None]]:
    """Each record's fields and its problem, if any. Meanwhile `lines.taken` holds its lines.

    A record that cannot be parsed takes only one line, and parsing goes on with the next.
    """
    parser = private_csv.reader(
        lines,
        delimiter=shape.delimiter,
        strict=True,
        quoting=private_csv.QUOTE_MINIMAL if quoted else private_csv.QUOTE_NONE,
        skipinitialspace=shape.padded,
    )
    columns = shape.columns
    while True:
        lines.taken.clear()
        try:
            fields = next(parser)
        except StopIteration:
            return
        except private_csv.Error as error:
            lines.put_back_all_but_first()
            fields = []
            # The parser may say that it expected the delimiter. Without one, that is a line end.
            problem: str | None = f"a broken record ({error})".replace(NO_DELIMITER, "\\n")
        else:
            problem = None if len(fields) == columns else _width_problem(fields, shape)
        yield fields, problem


def _width_problem(fields: list[str], shape: Shape) -> str | None:
    """What is wrong with the number of fields, if anything. A blank record may have any number."""
    if _fills_columns(fields, shape.columns) or is_blank(fields):
        return None
    standard = "the header has" if shape.lines_above else "a row must have"
    return f"{len(fields)} fields, but {standard} {shape.columns}"


def is_blank(fields: list[str]) -> bool:
    """Whether a record holds nothing but whitespace."""
    return not "".join(fields).strip()
