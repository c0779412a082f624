"""The rows and the texts of CSV and TSV files."""

import tempfile
from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from importlib.util import find_spec, module_from_spec
from itertools import chain, islice
from typing import Any, NamedTuple

from .fields import find_column, no_field
from .options import Reading
from .streams import MAX_LINE_LENGTH, Lines, Reader

_DELIMITERS = ",;\t|"
_NO_DELIMITER = "\udcff"  # No decoded text holds a surrogate.
_SAY_NO_HEADER = "say that the table has no header (header=False, --no-header)"
_SAMPLE_LINES = 200  # Without a header, these show the delimiter of a CSV.


def _private_csv() -> Any:
    """Our own instance of Python's CSV parser. Its limit on a field's size belongs to the
    instance, so raising it changes nothing for the rest of the program."""
    spec: Any = find_spec("_csv")
    spec.loader.exec_module(parser := module_from_spec(spec))
    parser.field_size_limit(MAX_LINE_LENGTH)
    return parser


_csv = _private_csv()


class Shape(NamedTuple):
    delimiter: str
    columns: int
    above: int  # The number of lines before the first record.
    padded: bool = False  # Whether a space follows each delimiter, as the header shows.


class _Rewindable:
    """Lines that can be put back, after a stray quote took them into one record."""

    def __init__(self, lines: Iterator[str]) -> None:
        self._lines, self._back = lines, list[str]()
        self.taken: list[str] = []

    def __iter__(self) -> "_Rewindable":
        return self

    def __next__(self) -> str:
        self.taken.append(self._back.pop() if self._back else next(self._lines))
        return self.taken[-1]

    def keep(self, count: int) -> None:
        self._back += reversed(self.taken[count:])
        del self.taken[count:]


def decoded(blocks: Iterable[Lines]) -> Iterator[str]:
    return (line.decode() for data, _ in blocks for line in data.splitlines(keepends=True))


def _records(
    rest: Iterator[str], shape: Shape, quoted: bool
) -> Iterator[tuple[list[str], list[str], str | None]]:
    """Each record's lines, its fields, and its problem. A broken one takes only one line."""
    lines, quoting = _Rewindable(rest), _csv.QUOTE_MINIMAL if quoted else _csv.QUOTE_NONE
    rows = _csv.reader(
        lines,
        delimiter=shape.delimiter,
        strict=True,
        quoting=quoting,
        skipinitialspace=shape.padded,
    )
    while True:
        problem, lines.taken = None, []
        try:
            row = next(rows)
        except StopIteration:
            return
        except _csv.Error as error:
            row, problem = [], f"a broken record ({error})".replace(_NO_DELIMITER, "\\n")
            lines.keep(1)
        if "".join(row).strip() and (len(row) < shape.columns or any(row[shape.columns :])):
            whose = "the header has" if shape.above else "a row must have"
            problem = f"{len(row)} fields, but {whose} {shape.columns}"
        yield lines.taken, row, problem


def _uses_quotes(lines: Iterator[str], shape: Shape) -> bool:
    """TSV has a dialect without quoting. It shows where quotes fail, or join whole records."""

    def is_whole(line: str) -> bool:
        fields = line.rstrip("\r\n").split(shape.delimiter)
        return not line.strip() or (
            len(fields) >= shape.columns and not any(fields[shape.columns :])
        )

    return not any(
        (problem or (taken[1:] and shape.columns > 1)) and all(map(is_whole, taken))
        for taken, _, problem in _records(lines, shape, quoted=True)
    )


@contextmanager
def _twice(
    reader: Reader, lines: Iterator[str], above: int
) -> Iterator[Callable[[], Iterator[str]]]:
    """A function that gives `lines`, and gives them again when it is called a second time."""
    if reader.source.size is not None:
        silent = Reader(reader.source, reader.reading)
        passes = [lines, islice(decoded(silent.lines()), above, None)]
        yield passes.pop
        return
    with tempfile.TemporaryFile("w+", encoding="utf-8", newline="") as copy:  # Of a pipe.
        copy.writelines(lines)

        def again() -> Iterator[str]:
            copy.seek(0)
            return copy

        yield again


def rows(
    reader: Reader, lines: Iterator[str], shape: Shape, tsv: bool
) -> Iterator[tuple[int, list[str], str | None]]:
    """The line number, fields and problem of each record that is not blank.

    A TSV is read twice, so that one dialect holds for all its rows, whatever their order.
    """

    def numbered(lines: Iterator[str], quoted: bool) -> Iterator[tuple[int, list[str], str | None]]:
        number = shape.above + 1
        for taken, row, problem in _records(lines, shape, quoted):
            if problem or len(row) >= shape.columns:
                yield number, row, problem
            number += len(taken)

    if not tsv or reader.reading.verbatim:
        yield from numbered(lines, quoted=not tsv)
        return
    with _twice(reader, lines, shape.above) as read:
        quoted = _uses_quotes(read(), shape)
        yield from numbered(read(), quoted)


def _fields(line: str, delimiter: str) -> list[str]:
    return list(next(_csv.reader([line], delimiter=delimiter)))


def _by_header(reader: Reader, line: str, number: int, delimiters: str) -> tuple[Shape, int]:
    wanted = reader.reading.field
    splits = sorted(((mark, _fields(line, mark)) for mark in delimiters), key=lambda s: -len(s[1]))
    for mark, names in splits:
        if (column := find_column(wanted, names)) is not None:
            padded = len(names) > 1 and all(name == f" {name.strip()}" for name in names[1:])
            return Shape(mark, len(names), number, padded and not reader.reading.verbatim), column
    raise reader.error(number, f"{no_field(wanted, splits[0][1])}, or {_SAY_NO_HEADER}")


def _common_width(sample: list[str], delimiter: str) -> int:
    """The number of fields that nearly all rows have, with quoting or without. Otherwise 1."""
    for quoting in (_csv.QUOTE_MINIMAL, _csv.QUOTE_NONE):
        found = _csv.reader(sample, delimiter=delimiter, quoting=quoting)
        widths = Counter(len(row) for row in found if "".join(row).strip())
        for width, count in widths.most_common(1):
            if count >= 0.9 * widths.total():
                return width
    return 1


def _by_rows(reader: Reader, sample: list[str], number: int, delimiters: str) -> tuple[Shape, int]:
    shapes = [Shape(mark, _common_width(sample, mark), number - 1) for mark in delimiters]
    if len(fitting := [shape for shape in shapes if shape.columns > 1]) > 1:
        marks = " and ".join(repr(shape.delimiter) for shape in fitting)
        problem = f"{marks} both fit as the delimiter. Name it in a first line, like sep=;"
        raise reader.error(number, problem)
    first_row = Shape(delimiters[0], len(_fields(sample[0], delimiters[0])), number - 1)
    shape = fitting[0] if fitting else first_row if len(delimiters) == 1 else shapes[0]
    wanted = reader.reading.field
    if shape.columns == 1 and wanted == Reading.text_field:
        return shape, 0
    if (column := find_column(wanted, [""] * shape.columns)) is None:
        problem = (
            f"there is no column {wanted!r}. Give the number of the one with the text, from 1 to "
            f"{shape.columns} (text_field=, --text-field)"
        )
        raise reader.error(number, problem)
    return shape, column


def table_texts(reader: Reader) -> Iterator[bytes]:
    tsv, lines = reader.source.format == "tsv", decoded(reader.lines())
    delimiters = "\t" + _DELIMITERS if tsv else _DELIMITERS
    for number, line in enumerate(lines, 1):  # noqa: B007
        if len(hint := line.rstrip("\r\n")) == 5 and hint.lower().startswith("sep="):
            delimiters = hint[4].replace('"', ",")  # Excel's way to name the delimiter.
        elif line.strip(_DELIMITERS + " \r\n"):
            break
    else:
        return
    if reader.reading.header:
        shape, column = _by_header(reader, line, number, delimiters)
    else:
        sample = [line, *islice(lines, _SAMPLE_LINES)]
        shape, column = _by_rows(reader, sample, number, delimiters[0] if tsv else delimiters)
        lines = chain(sample, lines)
    if shape.columns == 1 and (reader.reading.header or not tsv):
        # One column shows no delimiter, and its texts may hold any of them unquoted.
        shape = shape._replace(delimiter=_NO_DELIMITER)
    # A file that was converted to another line end has it inside its quoted fields too.
    line_end = "" if reader.reading.verbatim else line[len(line.rstrip("\r\n")) :]
    for number, row, problem in rows(reader, lines, shape, tsv):
        if problem:
            reader.bad_record(number, f"{problem}. Mend its quotes and delimiters")
        elif "\r" in line_end:
            yield row[column].replace("\r\n", "\n").replace(line_end, "\n").encode()
        else:
            yield row[column].encode()
