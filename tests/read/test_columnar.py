"""Parquet and Arrow files, in the folders that their writers make."""

import json
import shutil

import pytest

from hf_unigram_fix import InputError, count_words
from hf_unigram_fix.read.columnar import batches

from ..support import count, make, prose

pyarrow = pytest.importorskip("pyarrow")
parquet = pytest.importorskip("pyarrow.parquet")
pytestmark = pytest.mark.filterwarnings("error::UserWarning")

TEXTS = prose()[:500]
TABLE = pyarrow.table({"id": range(len(TEXTS)), "text": TEXTS})


def check_folder_and_its_archives(folder, expected):
    assert count(folder) == count(f"{folder}/*") == count(folder.as_uri()) == expected
    for kind in ("zip", "gztar"):
        assert count(shutil.make_archive(folder, kind, folder)) == expected


def test_a_folder_that_datasets_saved(tmp_path):
    datasets = pytest.importorskip("datasets")
    split = datasets.Dataset.from_dict({"text": TEXTS})
    datasets.DatasetDict(train=split, test=split).save_to_disk(tmp_path / "saved")
    datasets.load_from_disk(tmp_path / "saved").map(dict)  # This leaves copies in the folder.
    assert list(tmp_path.rglob("cache-*.arrow"))
    check_folder_and_its_archives(tmp_path / "saved", count(texts=TEXTS * 2))


def test_a_folder_that_spark_wrote(tmp_path):
    folder = tmp_path / "table"
    (folder / "part=1").mkdir(parents=True)
    parquet.write_table(TABLE, folder / "part=1" / "a.parquet")
    parquet.write_metadata(TABLE.schema, folder / "_common_metadata")
    (folder / "_SUCCESS").touch()
    check_folder_and_its_archives(folder, count(texts=TEXTS))


def test_files_with_such_names_are_corpus_anywhere_else(tmp_path):
    (tmp_path / "mine").mkdir()
    for name in ("state.json", "other.json"):
        (tmp_path / "mine" / name).write_text('{"text": "a"}')
    check_folder_and_its_archives(tmp_path / "mine", {"▁a": 2})


def test_a_column_with_a_dot_beside_a_struct(tmp_path):
    table = pyarrow.table({"m": [{"c": "inner", "d": "other"}], "m.c": ["flat"]})
    parquet.write_table(table, tmp_path / "a.parquet")
    assert count(tmp_path / "a.parquet", text_field="m.c") == {"▁flat": 1}
    assert count(tmp_path / "a.parquet", text_field=["m.d", "m.c"]) == {"▁flat": 1, "▁other": 1}


@pytest.mark.parametrize("layout", ["new_file", "new_stream"])
def test_an_arrow_file_is_read_whole_or_not_at_all(tmp_path, layout):
    path = tmp_path / "a.arrow"
    with getattr(pyarrow.ipc, layout)(str(path), TABLE.schema) as writer:
        writer.write_table(TABLE, max_chunksize=100)
    assert count(path) == count(texts=TEXTS)
    with pytest.raises(InputError, match=r"is an Arrow file.*--format arrow"):
        count(path, file_format="text", skip_bad_records=True)

    data = path.read_bytes()
    for size in (0, 3, len(data) // 2, len(data) - 8):
        path.write_bytes(data[:size])
        with pytest.raises(InputError, match="Arrow data is cut off"):
            count(path, skip_bad_records=True)


def test_chats_give_the_same_words_through_arrow_as_through_python(tmp_path, monkeypatch):
    chats = [
        [{"role": "user", "Content": "one two"}, None, {"role": "tool", "Content": None}],
        None,
        [],
        [{"role": "user", "Content": "two"}, {"role": "bot", "Content": ""}],
    ]
    parquet.write_table(pyarrow.table({"messages": chats * 3}), tmp_path / "a.parquet")
    monkeypatch.delattr(batches, "_row_texts")
    counts = count_words(make(), tmp_path / "a.parquet", text_field="messages.content")
    assert counts == {"▁one": 3, "▁two": 6}


CHATS = [[{"role": "user", "content": "a question"}, {"content": "an answer", "id": 1}], []]


@pytest.mark.skipif(not hasattr(pyarrow, "json_"), reason="needs a pyarrow with the JSON type")
@pytest.mark.parametrize("layout", ["whole chats", "messages", "contents"])
def test_json_in_a_column_is_read_as_in_json_lines(layout, tmp_path):
    def as_json(values):
        return pyarrow.array(list(map(json.dumps, values)), pyarrow.json_())

    if layout == "whole chats":
        column = as_json(CHATS)
    else:
        contents = as_json(message["content"] for message in CHATS[0])
        messages = pyarrow.StructArray.from_arrays([contents], ["content"])
        messages = as_json(CHATS[0]) if layout == "messages" else messages
        column = pyarrow.ListArray.from_arrays([0, 2, 2], messages)
    parquet.write_table(pyarrow.table({"messages": column}), tmp_path / "a.parquet")
    (tmp_path / "a.jsonl").write_text("\n".join(json.dumps({"messages": one}) for one in CHATS))
    found, expected = (
        count(tmp_path / name, text_field="messages.content") for name in ("a.parquet", "a.jsonl")
    )
    assert found == expected != {}
