"""From a batch of rows in Arrow's memory to blocks."""

import json
from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np

from ...errors import InputError, require
from ...kernels.arrays import Bytes, padded
from ..fields import find_column, missing_field_message, split_path, texts_at
from ..joining import TEXT_START, blocks_of
from ..streams import Reader

_BATCH_BYTES = 1 << 19  # A batch of rows should take about this much,
_MOST_BATCH_ROWS = 1 << 13  # but has no more rows than this.
# The words in the names of Arrow's types for text, such as "large_string" and "binary_view".
_TEXT_TYPE_WORDS = {"string", "binary", "null"}


class TextColumn(NamedTuple):
    """Where the texts of one field are in a table."""

    field: str
    name: str
    inner_path: str | None  # The path inside a column of lists or objects. None for a flat column.

    def values_in(self, batch: Any) -> Any:
        return batch.column(batch.schema.names.index(self.name))


def rows_per_batch(rows: int, size: int) -> int:
    """How many rows to take at a time, of so many `rows` that have `size` bytes in all."""
    rows_that_fit = rows * _BATCH_BYTES // max(size, 1)
    return min(max(rows_that_fit, 1), _MOST_BATCH_ROWS)


def find_text_columns(reader: Reader, arrow: Any, schema: Any) -> list[TextColumn]:
    """The columns that the option `text_field` names. Refuses a column that can hold no text."""
    return [_find_text_column(reader, arrow, schema, field) for field in reader.reading.fields]


def _find_text_column(reader: Reader, arrow: Any, schema: Any, field: str) -> TextColumn:
    name, inner_path = _split_field(reader, schema.names, field)
    column_type = schema.field(schema.names.index(name)).type
    if arrow.types.is_nested(column_type) or _is_json(column_type):
        return TextColumn(field, name, inner_path)

    if inner_path:
        expected = f"an object with {inner_path!r}"
    elif not _is_text_type(arrow, column_type):
        expected = "text"
    else:
        return TextColumn(field, name, inner_path=None)
    raise InputError(
        f"{reader.source.name}: the field {name!r} holds {column_type}, not {expected}. "
        "Name another."
    )


def _split_field(reader: Reader, names: list[str], field: str) -> tuple[str, str]:
    """A field as the name of a column, and the path inside that column."""
    column = find_column(field, names)
    if column is not None:
        return names[column], ""
    name_and_path = split_path(field, names)
    if name_and_path is None:
        raise InputError(f"{reader.source.name}: {missing_field_message(field, names)}.")
    return name_and_path


def _is_json(column_type: Any) -> bool:
    """Whether each value is a string of JSON. Chats with varying keys are stored like that."""
    return getattr(column_type, "extension_name", None) == "arrow.json"


def _with_json_parsed(value: Any, value_type: Any) -> Any:
    """A value as Python has it, with what each string of JSON in it stands for."""
    if value is None:
        return None
    if _is_json(value_type):
        try:
            return json.loads(value)
        except (json.JSONDecodeError, RecursionError) as error:
            raise ValueError(f"its JSON is damaged ({error}). Mend the record") from None
    if isinstance(value, list) and hasattr(value_type, "value_type"):
        return [_with_json_parsed(member, value_type.value_type) for member in value]
    if isinstance(value, dict):
        return {one.name: _with_json_parsed(value[one.name], one.type) for one in value_type}
    return value


def _is_text_type(arrow: Any, column_type: Any) -> bool:
    if arrow.types.is_dictionary(column_type):
        column_type = column_type.value_type
    return any(word in _TEXT_TYPE_WORDS for word in str(column_type).split("_"))


def batch_blocks(
    reader: Reader, arrow: Any, batch: Any, columns: list[TextColumn], rows_before: int
) -> Iterator[Bytes]:
    """The blocks of one batch of rows. Only odd layouts and damaged values go through Python."""
    arrays = []
    for column in columns:
        values = column.values_in(batch)
        if column.inner_path is None:
            values = values.cast(arrow.large_binary())
        arrays.append(values)

    texts = [
        values if column.inner_path is None else _flat_texts(arrow, values, column.inner_path)
        for column, values in zip(columns, arrays, strict=True)
    ]
    if all(values is not None and _is_all_utf8(arrow, values) for values in texts):
        for values in texts:
            yield _join_with_arrow(arrow, values)
    else:
        yield from blocks_of(_row_texts(reader, columns, arrays, rows_before))


def _flat_texts(arrow: Any, values: Any, path: str) -> Any:
    """The strings at `path` inside lists and structs, as `large_binary`. None for other layouts."""
    types = arrow.types
    if types.is_list(values.type) or types.is_large_list(values.type):
        return _flat_texts(arrow, values.flatten(), path)
    if not path:
        is_string = types.is_string(values.type) or types.is_large_string(values.type)
        return values.cast(arrow.large_binary()) if is_string else None
    if not types.is_struct(values.type):
        return None

    names = [member.name for member in values.type]
    name_and_rest = split_path(path, names)
    if name_and_rest is None:
        return None
    name, rest = name_and_rest
    return _flat_texts(arrow, values.flatten()[names.index(name)], rest)


def _is_all_utf8(arrow: Any, values: Any) -> bool:
    try:
        values.view(arrow.large_string()).validate(full=True)
    except arrow.ArrowInvalid:
        return False
    return True


def _join_with_arrow(arrow: Any, values: Any) -> Bytes:
    """The block of an array of the type `large_binary`, made without a Python object for a row."""
    compute = require("pyarrow.compute", "parquet")
    has_text = compute.binary_length(values).cast(arrow.bool_())
    texts = values.filter(has_text)  # This drops the nulls too.
    if len(texts) == 0:
        return padded(b"")

    # Each text is joined to an empty one before it, with TEXT_START between the two. Arrow stores
    # the results end to end, which makes a block.
    empty = arrow.scalar(b"", texts.type)
    text_start = arrow.scalar(TEXT_START, texts.type)
    _, offsets, data = compute.binary_join_element_wise(empty, texts, text_start).buffers()
    size = np.frombuffer(offsets, np.int64)[len(texts)]
    return padded(data[:size])


def _row_texts(
    reader: Reader, columns: list[TextColumn], arrays: list[Any], rows_before: int
) -> Iterator[bytes]:
    """The texts of the rows, one by one, so that a bad record can be named by its row."""
    rows = zip(*(values.to_pylist() for values in arrays), strict=True)
    for number, row in enumerate(rows, rows_before + 1):
        texts = []
        try:
            for column, values, value in zip(columns, arrays, row, strict=True):
                texts += _value_texts(column, _with_json_parsed(value, values.type))
        except UnicodeDecodeError:
            reader.bad_record(number, "the text is not UTF-8. Mend the record", unit="row")
        except ValueError as problem:
            reader.bad_record(number, str(problem), unit="row")
        else:
            yield from texts


def _value_texts(column: TextColumn, value: Any) -> list[bytes]:
    if column.inner_path is not None:
        return texts_at(value, column.inner_path, column.field)
    if value is None:
        return []
    value.decode()  # Raises unless the value is UTF-8.
    return [value]


def damage_error(reader: Reader, format_name: str, rows_done: int, reason: object) -> InputError:
    return InputError(
        f"{reader.source.name}: the {format_name} data is cut off or damaged after row "
        f"{rows_done:,} ({str(reason).strip()}). Fetch or write the file again."
    )
