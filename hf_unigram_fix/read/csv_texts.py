"""The reader of CSV and TSV files. It finds a table's delimiter, and the column with the texts."""

from collections import Counter
from collections.abc import Iterator
from itertools import chain, islice
from typing import NamedTuple

from ..kernels.arrays import Bytes
from .csv_rows import NO_DELIMITER, Shape, decode_lines, is_blank, parse_rows, private_csv
from .fields import find_column, missing_field_message
from .joining import blocks_of
from .options import DEFAULT_FIELD
from .streams import Reader, line_end_of

_DELIMITERS = ",;\t|"  # The usual ones, in order of preference.
_DELIMITER_HINT = "sep="  # Excel names the delimiter in a first line like "sep=;".
_SAMPLE_LINES = 200  # Without a header, these show the delimiter of a CSV.
_MOST_TITLE_LINES = 20
_NEARLY_ALL = 0.9  # The share of the sample's rows that must agree on the number of fields.


class _TableStart(NamedTuple):
    """The first line of a table that has content: its header, or else its first record."""

    line: str
    number: int
    delimiters: str  # The characters that may be the delimiter, in order of preference.


def csv_blocks(reader: Reader) -> Iterator[Bytes]:
    return blocks_of(_table_texts(reader, tsv=False))


def tsv_blocks(reader: Reader) -> Iterator[Bytes]:
    return blocks_of(_table_texts(reader, tsv=True))


def _table_texts(reader: Reader, tsv: bool) -> Iterator[bytes]:
    """The texts of each record, from the columns that the option `text_field` names."""
    reading = reader.reading
    lines = decode_lines(reader.lines())
    start = _find_table_start(lines, tsv)
    if start is None:
        return

    if reading.header:
        top = list(islice(lines, _MOST_TITLE_LINES))
        shape, columns = _find_header(reader, start, top)
        lines = chain(top[shape.lines_above - start.number :], lines)
    else:
        sample = [start.line, *islice(lines, _SAMPLE_LINES)]
        shape = _guess_shape(reader, start, sample, tsv)
        columns = [_find_numbered_column(reader, start, shape, field) for field in reading.fields]
        lines = chain(sample, lines)
    if shape.columns == 1 and (reading.header or not tsv):
        # One column shows no delimiter, and its texts may hold any of them unquoted.
        shape = shape._replace(delimiter=NO_DELIMITER)

    # A file that was converted to another line end has it inside its quoted fields too.
    line_end = line_end_of(start.line)
    restores_line_ends = "\r" in line_end and not reading.verbatim
    for number, fields, problem in parse_rows(reader, lines, shape, tsv):
        if problem:
            reader.bad_record(number, f"{problem}. Mend its quotes and delimiters")
            continue
        for column in columns:
            text = fields[column]
            if restores_line_ends:
                text = text.replace("\r\n", "\n").replace(line_end, "\n")
            yield text.encode()


def _find_table_start(lines: Iterator[str], tsv: bool) -> _TableStart | None:
    """Take lines up to the first with content, and heed a hint on the way. None if all is blank."""
    delimiters = "\t" + _DELIMITERS if tsv else _DELIMITERS
    for number, line in enumerate(lines, 1):
        content = line.rstrip("\r\n")
        has_hint_length = len(content) == len(_DELIMITER_HINT) + 1
        if has_hint_length and content.lower().startswith(_DELIMITER_HINT):
            delimiters = content[-1].replace('"', ",")  # A quote cannot be the delimiter.
        elif line.strip(_DELIMITERS + " \r\n"):
            return _TableStart(line, number, delimiters)
    return None


class _Header(NamedTuple):
    shape: Shape
    text_columns: list[int]


def _find_header(reader: Reader, start: _TableStart, next_lines: list[str]) -> _Header:
    """The header is the first line or one of the next. A spreadsheet may have a title above it.

    Where the lines above are no clear title, the first of them could also be the real header,
    with a record that happens to hold the field's name.
    """
    first = _as_header(reader, start)
    if first is not None and not _may_be_title(reader, start, first):
        return first

    lines_above = [start.line]
    for number, line in enumerate(next_lines, start.number + 1):
        header = _as_header(reader, start._replace(line=line, number=number))
        if header is not None and header.shape.columns > 1:
            if first is not None and _value_count(line, header.shape.delimiter) == 1:
                break
            if _is_title(lines_above, header.shape.delimiter):
                reader.reading.warn(
                    f"{reader.source.name} has its header in line {number}. The lines above it "
                    "are taken for a title, and left out."
                )
                return header
            if first is None or len(lines_above) == 1:
                remedy = f"if line {number} is the header, delete the lines above it"
                raise reader.error(start.number, f"{_problem_of(reader, start)}, or {remedy}")
            break
        lines_above.append(line)

    if first is not None:
        return first
    remedy = "say that the table has no header (header=False, --no-header)"
    raise reader.error(start.number, f"{_problem_of(reader, start)}, or {remedy}")


def _may_be_title(reader: Reader, start: _TableStart, header: _Header) -> bool:
    """Whether a line that has the field's name holds nothing else, as the title "Text,," does."""
    is_by_number = reader.reading.fields[0].isdigit()  # Any line has that column.
    return not is_by_number and _value_count(start.line, header.shape.delimiter) == 1


def _problem_of(reader: Reader, start: _TableStart) -> str:
    """Why the first line is not taken for the header, and a first remedy."""
    names = max((_split_line(start.line, delimiter) for delimiter in start.delimiters), key=len)
    for field in reader.reading.fields:
        if find_column(field, names) is None:
            return missing_field_message(field, names)
    return "this may be a title or the header. If the next line is one text, put it in quotes"


def _value_count(line: str, delimiter: str) -> int:
    return sum(1 for cell in _split_line(line, delimiter) if cell.strip())


def _is_title(lines: list[str], delimiter: str) -> bool:
    """Whether each line has at most one value, and an empty line or cell sets them apart."""
    has_single_values = all(_value_count(line, delimiter) <= 1 for line in lines)
    return has_single_values and any(len(_split_line(line, delimiter)) != 1 for line in lines)


def _as_header(reader: Reader, header: _TableStart) -> _Header | None:
    """The table that this line heads, or None if it lacks a wanted field.

    Of the delimiters under which the line has the wanted fields, the one with most columns wins.
    """
    wanted = reader.reading.fields
    names_by_delimiter = {
        delimiter: _split_line(header.line, delimiter) for delimiter in header.delimiters
    }
    widest_first = sorted(
        names_by_delimiter, key=lambda delimiter: len(names_by_delimiter[delimiter]), reverse=True
    )
    for delimiter in widest_first:
        names = names_by_delimiter[delimiter]
        found = (find_column(field, names) for field in wanted)
        columns = [column for column in found if column is not None]
        if len(columns) == len(wanted):
            padded = _is_padded(names) and not reader.reading.verbatim
            shape = Shape(delimiter, columns=len(names), lines_above=header.number, padded=padded)
            return _Header(shape, columns)
    return None


def _is_padded(names: list[str]) -> bool:
    """Whether one space follows each delimiter of a header, as in "id, text"."""
    return len(names) > 1 and all(name == " " + name.strip() for name in names[1:])


def _guess_shape(reader: Reader, start: _TableStart, sample: list[str], tsv: bool) -> Shape:
    """The shape of a table without a header, by the delimiter that splits `sample` evenly."""
    delimiters = start.delimiters[0] if tsv else start.delimiters  # A TSV's is not guessed.
    lines_above = start.number - 1
    fitting = []
    for delimiter in delimiters:
        columns = _common_width(sample, delimiter)
        if columns > 1:
            fitting.append(Shape(delimiter, columns, lines_above))

    if len(fitting) > 1:
        rivals = " and ".join(repr(shape.delimiter) for shape in fitting)
        problem = f"{rivals} both fit as the delimiter. Name it in a first line, like sep=;"
        raise reader.error(start.number, problem)
    if fitting:
        return fitting[0]
    if len(delimiters) == 1:
        # The delimiter is certain though the rows disagree, so the first row sets the width.
        first_row = _split_line(start.line, delimiters[0])
        return Shape(delimiters[0], columns=len(first_row), lines_above=lines_above)
    return Shape(delimiters[0], columns=1, lines_above=lines_above)


def _common_width(sample: list[str], delimiter: str) -> int:
    """The number of fields that nearly all rows have, with quoting or without. Otherwise 1."""
    for quoting in (private_csv.QUOTE_MINIMAL, private_csv.QUOTE_NONE):
        records = private_csv.reader(sample, delimiter=delimiter, quoting=quoting)
        widths = Counter(len(fields) for fields in records if not is_blank(fields))
        for width, count in widths.items():
            if count >= _NEARLY_ALL * widths.total():
                return width
    return 1


def _find_numbered_column(reader: Reader, start: _TableStart, shape: Shape, field: str) -> int:
    """The index of a text column in a table without a header. A lone column needs no number."""
    if shape.columns == 1 and field == DEFAULT_FIELD:
        return 0
    no_names = [""] * shape.columns
    column = find_column(field, no_names)
    if column is None:
        problem = (
            f"there is no column {field!r}. Give the number of the one with the text, from 1 to "
            f"{shape.columns} (text_field=, --text-field)"
        )
        raise reader.error(start.number, problem)
    return column


def _split_line(line: str, delimiter: str) -> list[str]:
    parser = private_csv.reader([line], delimiter=delimiter)
    fields: list[str] = next(parser)
    return fields
