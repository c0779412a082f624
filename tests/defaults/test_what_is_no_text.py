"""What would pass for text, and must not be trained on."""

import io
import json
import sys
import tarfile
from pathlib import Path

import pytest

import hf_unigram_fix as huf

from ..support import count

RECORDS = [{"id": 1, "text": "a b"}, {"id": 2, "text": "b"}]
JSON_LINES = "".join(json.dumps(record) + "\n" for record in RECORDS)
WORDS = {"▁a": 1, "▁b": 2}
RUSSIAN = "Все счастливые семьи похожи друг на друга.\nКаждая несчастлива по-своему.\n"


def folder_of(files):
    for name, content in files.items():
        Path("data", name).parent.mkdir(parents=True, exist_ok=True)
        Path("data", name).write_text(content)
    return "data"


def archive_of(files):
    with tarfile.open("data.tar.gz", "w:gz") as archive:
        archive.add(folder_of(files))
    return "data.tar.gz"


def pipe(content, monkeypatch):
    monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(content)))
    return "-"


@pytest.mark.parametrize("pack", [folder_of, archive_of])
@pytest.mark.parametrize(
    ("files", "words"),
    [
        ({"train/a.jsonl": JSON_LINES}, WORDS),
        ({"a.csv": "text\na b\nb\n", "LICENSE": "Terms"}, WORDS),
        ({"a.txt": "a b b"}, {"▁a": 1, "▁b": 1, "▁b\n": 1}),
    ],
)
def test_a_datasets_card_is_left_out_with_a_note(pack, files, words):
    with pytest.warns(UserWarning, match="Left out .*(README.md|LICENSE)") as caught:
        assert count(pack({"README.md": "A card"} | files)) == words
    assert len(caught) == 1


@pytest.mark.parametrize("pack", [folder_of, archive_of])
def test_compiled_code_and_media_are_left_out_with_a_note(pack):
    files = {"a.py": "pass", "__pycache__/a.pyc": "\0" * 99, "logo.PNG": "PNG", "b.so": "haa"}
    with pytest.warns(UserWarning, match="Left out .* and 1 more"):
        assert count(pack(files)) == {"▁pass\n": 1, "▁haa\n": 1}
    assert count("data/logo.PNG") == {"▁PNG\n": 1}


def test_the_advice_for_other_files_among_source_code_works():
    folder_of({"a.py": "pass", "package.json": '{"name":1}'})
    with pytest.warns(UserWarning, match="--format text"), pytest.raises(huf.InputError):
        count("data")
    assert count("data", file_format="text") == {"▁pass\n": 1, '▁{"name":1}\n': 1}

    folder_of({"a.dat": "\0" * 99})
    with pytest.raises(huf.InputError, match=r"FOLDER/.*py"):
        count("data", file_format="text")
    assert count("data/**/*.py") == {"▁pass\n": 1}


@pytest.mark.filterwarnings("error")
def test_a_readme_is_text_among_source_files_and_where_it_is_named(monkeypatch):
    archive = archive_of({"README.md": "About", "a.py": "pass"})
    pipe(Path(archive).read_bytes(), monkeypatch)
    for source in ("data", archive, "tar://**::-"):
        assert count(source) == {"▁About\n": 1, "▁pass\n": 1}
    Path("data/a.jsonl").write_text(JSON_LINES)
    assert count(["data/README.md", "data/a.jsonl"]) == {"▁About\n": 1, **WORDS}


@pytest.mark.parametrize(
    ("content", "file_format"),
    [
        (JSON_LINES.encode(), "jsonl"),
        (JSON_LINES.encode("utf-16"), "jsonl"),
        (json.dumps(RECORDS, indent=2).encode(), "jsonl"),
        (json.dumps(RECORDS).encode(), "jsonl"),
        (json.dumps(["a b", "b"], indent=1).encode(), "jsonl"),
        (b"id,text\n1,a b\n2,b\n", "csv"),
        (b"Text\tid\na b\t1\nb\t2\n", "tsv"),
    ],
)
def test_records_without_a_suffix_are_refused_with_advice_that_works(
    content, file_format, monkeypatch
):
    Path("a.txt").write_bytes(content)
    for source in (pipe(content, monkeypatch), "a.txt"):
        with pytest.raises(huf.InputError, match=f"--format {file_format}"):
            count(source)
    assert count(pipe(content, monkeypatch), file_format=file_format) == WORDS
    assert len(count("a.txt", file_format="text")) > len(WORDS)


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("a.txt", '[1] Smith\n{braces}: "a"\n'),
        ("a.txt", '["Hello," she said.]\n'),
        ("a.txt", "First, text\nis read.\n"),
        ("a.ipynb", '{\n "cells": []\n}\n'),
    ],
)
def test_text_that_only_begins_a_little_like_records_is_read(name, text):
    Path(name).write_text(text)
    assert count(name) == count(name, file_format="text")


@pytest.mark.parametrize("title", ["Text,,", ",,text", "Text\n", "TEXT,,\n,,\nMade in May,,"])
def test_a_title_with_the_name_of_the_column_is_no_header(title):
    Path("a.csv").write_text(f"{title}\nid,text,n\n1,a b,7\n2,b,8\n")
    with pytest.warns(UserWarning, match="taken for a title"):
        assert count("a.csv") == WORDS


def test_a_line_that_may_be_a_title_or_the_header_is_refused_with_advice_that_works():
    Path("a.csv").write_text("Text\nid,text\n1,a b\n")
    with pytest.raises(huf.InputError, match=r"put it in quotes.*delete the lines above"):
        count("a.csv")
    Path("a.csv").write_text('Text\n"id,text"\n1,a b\n')
    assert count("a.csv") == {"▁id,text": 1, "▁1,a": 1, "▁b": 1}


@pytest.mark.filterwarnings("error")
def test_a_header_with_an_unnamed_column_is_no_title():
    Path("a.csv").write_text(",text\n0,a b\n1,b\n2,text\n")
    assert count("a.csv") == WORDS | {"▁text": 1}


@pytest.mark.parametrize("encoding", ["utf-16-le", "utf-16-be", "utf-32-le"])
@pytest.mark.parametrize("text", [RUSSIAN, "Приветствие", "यह किताब हिंदी में है\n", "ภาษาไทยง่าย"])
def test_wide_text_without_a_mark_is_refused_with_advice_that_works(text, encoding):
    Path("a.txt").write_bytes(text.encode(encoding))
    with pytest.raises(huf.InputError, match="--encoding"):
        count("a.txt")
    Path("b.txt").write_bytes(text.encode())
    assert count("a.txt", encoding=encoding) == count("b.txt")


@pytest.mark.parametrize("lines_before", [1, 300_000])
@pytest.mark.parametrize("appended", [RUSSIAN, "More text\r\n", "ok\r\n"])
def test_utf16_that_was_appended_to_utf8_is_refused_or_skipped(appended, lines_before):
    line = b"One line of text that is long enough to outweigh the rest\n" * 4
    Path("a.txt").write_bytes(line * (lines_before // 4 + 1) + appended.encode("utf-16-le"))
    with pytest.raises(huf.InputError, match=r"line.*UTF-16.*one encoding"):
        count("a.txt")
    with pytest.warns(UserWarning, match="Skipped"):
        assert len(count("a.txt", skip_bad_records=True)) == 12


def test_utf8_that_was_appended_to_utf16_is_refused():
    Path("a.txt").write_bytes("你好\n".encode("utf-16") + b"One more line of some text.\n")
    with pytest.raises(huf.InputError, match="line 2: UTF-8 in a file of UTF-16"):
        count("a.txt")


@pytest.mark.parametrize("text", ["a\0b c\0\n", "1\t2\t3\t4\t5\t6\t7\t8\n\n\n", "_\bf_\bo_\bo_\bs"])
def test_a_few_control_characters_are_text(text):
    Path("a.txt").write_text(text)
    assert count("a.txt") == count("a.txt", encoding="utf-8")
