"""The reader of Arrow files, such as those that the library `datasets` saves.

Arrow has two layouts. The *file* layout has an index at its end, and the *stream* layout has none.
"""

import os
from collections.abc import Iterator
from typing import Any

from ...errors import require
from ...kernels.arrays import Bytes
from ..seeking import open_seekable
from ..streams import Reader
from .batches import batch_blocks, damage_error, find_text_columns, rows_per_batch

_FILE_MAGIC = b"ARROW1"
_END_OF_STREAM = b"\xff\xff\xff\xff\0\0\0\0"


def arrow_blocks(reader: Reader) -> Iterator[Bytes]:
    arrow = require("pyarrow", "parquet")
    rows_done = 0
    with open_seekable(reader) as (file, is_copy):
        try:
            for stored in _stored_batches(arrow, file):
                columns = find_text_columns(reader, arrow, stored.schema)
                for column in columns:
                    # Arrow trusts the offsets in a file, and would read beyond a damaged one.
                    column.values_in(stored).validate(full=True)
                step = rows_per_batch(stored.num_rows, stored.nbytes)
                for start in range(0, stored.num_rows, step):
                    batch = stored.slice(start, step)
                    yield from batch_blocks(reader, arrow, batch, columns, rows_done)
                    rows_done += batch.num_rows
        except (arrow.ArrowException, OSError, UnicodeDecodeError, EOFError) as error:
            raise damage_error(reader, "Arrow", rows_done, error) from error
        if not is_copy:  # Making a copy has reported its bytes already.
            reader.advance(reader.source.size or 0)


def _stored_batches(arrow: Any, file: Any) -> Iterator[Any]:
    has_file_layout = file.read(len(_FILE_MAGIC)) == _FILE_MAGIC
    size = file.seek(0, os.SEEK_END)
    file.seek(0)
    if has_file_layout:
        batches = arrow.ipc.open_file(file)
        for number in range(batches.num_record_batches):
            yield batches.get_batch(number)
        return

    while True:  # Streams may have been joined end to end.
        yield from arrow.ipc.open_stream(file)
        # Arrow takes a stream that is cut between two batches for a whole one.
        file.seek(-len(_END_OF_STREAM), os.SEEK_CUR)
        if file.read(len(_END_OF_STREAM)) != _END_OF_STREAM:
            raise EOFError("it has no end mark")
        if file.tell() == size:
            return
