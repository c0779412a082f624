import csv
import io
import json
import random
import sys
from collections import Counter
from itertools import permutations

import pytest

from hf_unigram_fix import InputError, WordCounts, count_words
from hf_unigram_fix.read import json_records

from ..support import make
from .test_readers import LINES, clean, counts_of, parquet, table  # noqa: F401

# ruff: noqa: F811

CHAT = [{"role": "user", "content": "a"}, {"role": "tool"}, {"role": "bot", "content": "b"}]


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("a.jsonl", lambda: json.dumps({"messages": CHAT}).encode()),
        ("a.json", lambda: json.dumps([{"Messages": CHAT}], indent=2).encode()),
        ("a.parquet", lambda: parquet([CHAT, None], "messages")),
    ],
)
def test_a_path_through_a_list_gives_a_text_for_each_member(name, content, counts_of):
    assert counts_of(name, content(), text_field="messages.content") == {"a": 1, "b": 1}
    with pytest.raises(InputError, match=r"holds objects.*'messages\.content'"):
        counts_of(name, content(), text_field="messages")
    with pytest.raises(InputError, match="no field 'contents'"):
        counts_of(name, content(), text_field="messages.contents")


def test_a_field_with_exactly_the_name_wins(counts_of):
    assert counts_of("a.jl", b'{"a": {"b": "x"}, "a.b": "y"}', text_field="a.b") == {"y": 1}
    assert counts_of("a.csv", b"2,1\nx,y\n", text_field="1") == {"y": 1}
    assert counts_of("a.csv", b"id,body\nx,y\n", text_field=2) == {"y": 1}


@pytest.mark.parametrize(("name", "mark"), [("a.tsv", "\t"), ("a.csv", ","), ("a.csv", ";")])
def test_a_table_without_a_header(name, mark, counts_of):
    content = table(mark).split("\r\n", 1)[1].encode()
    assert counts_of(name, content, header=False, text_field="2") == clean()
    with pytest.raises(InputError, match="--no-header"):
        counts_of(name, content)
    with pytest.raises(InputError, match="from 1 to 2"):
        counts_of(name, content, header=False)


def test_the_flags_for_a_table_without_a_header(run, tmp_path):
    (tmp_path / "a.tsv").write_text("a,b\tc\na,b\td\n")
    run("count", tmp_path / "a.tsv", "-o", tmp_path / "out", "--no-header", "--text-field", 1)
    assert [(word.strip("▁"), n) for word, n in WordCounts.load(tmp_path / "out").items()] == [
        ("a,b", 2)
    ]


def test_a_space_after_each_delimiter_is_no_text(counts_of):
    assert counts_of("a.csv", b'id, text\n1, "a, b"\n2, c\n') == {"a, b": 1, "c": 1}


def test_two_delimiters_that_both_fit_are_not_guessed(counts_of):
    content = b"1,5;a\n2,5;b\n"
    with pytest.raises(InputError, match="both fit"):
        counts_of("a.csv", content, header=False, text_field=2)
    assert counts_of("a.csv", b"sep=;\n" + content, header=False, text_field=2) == {"a": 1, "b": 1}


@pytest.mark.parametrize("rows", sorted(set(permutations(['"Yes"', '"No," she said', '"Yes"']))))
def test_a_tsv_has_one_dialect_whatever_the_order(rows, counts_of, monkeypatch):
    content, expected = "\n".join(["text", *rows]).encode(), {'"Yes"': 2, '"No," she said': 1}
    assert counts_of("a.tsv", content) == expected
    monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(content)))
    assert count_words(make(None), "-", file_format="tsv") == expected


def test_the_limit_of_pythons_csv_module_stays(counts_of):
    assert counts_of("a.csv", b"text\n" + b"a" * 200_000)
    assert csv.field_size_limit() == 131_072


def test_a_word_list_from_a_spreadsheet(tmp_path):
    (path := tmp_path / "a.tsv").write_text('the\t1200.0\t\r\n"a""b"\t"7"\r\n\t\t\r\n')
    assert WordCounts.load(path, make()) == {"▁the": 1200, '▁a"b': 7}
    path.write_text('"Yes"\t3\n"No\t2\n')
    assert WordCounts.load(path, make()) == {'▁"Yes"': 3, '▁"No': 2}


@pytest.mark.parametrize("row", ["the\t5000\t7", "the\t1.000", "the\t1.5", "the 5", "\t5"])
def test_a_doubtful_row_of_a_word_list_is_refused(row, tmp_path):
    (path := tmp_path / "a.tsv").write_text(f"a\t1\n{row}\n")
    with pytest.raises(InputError, match="line 2: expected a word"):
        WordCounts.load(path, make())


@pytest.mark.parametrize(
    "content", [b"a\n\n b\n", b"\xef\xbb\xbfa\r\n\r\n b", "a\r\r b\r".encode("utf-16")]
)
def test_each_text_unit(content, counts_of):
    assert counts_of("a.txt", content, text_unit="line") == {"a\n": 1, " b\n": 1}
    assert counts_of("a.txt", content, text_unit="sentence") == {"a": 1, " b": 1}
    assert counts_of("a.txt", content, text_unit="file") == {"a\n\n b\n": 1}


def test_a_record_is_one_text_under_any_unit_and_verbatim_keeps_all(counts_of):
    for unit in ("sentence", "file"):
        assert counts_of("a.jl", b'"a\\n"\n"b"', text_unit=unit) == {"a\n": 1, "b": 1}
    assert counts_of("a.txt", b"a\r\n\nb", text_unit="file", verbatim=True) == {"a\r\n\nb": 1}
    assert counts_of("a.txt", b"\na\r\n\nb", text_unit="sentence", verbatim=True) == {
        "a\r": 1,
        "b": 1,
    }


def test_a_long_file_is_cut_at_the_same_places_however_it_is_saved(counts_of, monkeypatch):
    monkeypatch.setattr("hf_unigram_fix.read.plain_text.FILE_TEXT_BYTES", 3000)
    whole = counts_of("a.txt", "".join(LINES).encode(), text_unit="file")
    assert len(whole) > 3 and sum(map(len, whole)) == len("".join(LINES))
    monkeypatch.setattr("hf_unigram_fix.read.streams.BLOCK_SIZE", 61)
    assert (
        counts_of("a.txt", "".join(LINES).replace("\n", "\r\n").encode("utf-16"), text_unit="file")
        == whole
    )


def two_columns_in_parquet():
    pyarrow, writer = map(pytest.importorskip, ("pyarrow", "pyarrow.parquet"))
    writer.write_table(pyarrow.table({"q": ["a", "c"], "r": ["b", None]}), buffer := io.BytesIO())
    return buffer.getvalue()


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("a.jsonl", lambda: b'{"q": "a", "r": "b"}\n{"r": null, "q": "c"}'),
        ("a.jsonl", lambda: b'{"q": "a", "r": ["b"]}\n"c"'),
        ("a.json", lambda: b'[{"q": "a", "r": "b"}, {"q": "c", "r": ""}]'),
        ("a.csv", lambda: b"q,id,r\na,1,b\nc,2,\n"),
        ("a.parquet", two_columns_in_parquet),
    ],
)
def test_each_of_several_fields_gives_its_texts(name, content, counts_of):
    assert counts_of(name, content(), text_field=["q", "r", "q"]) == {"a": 1, "b": 1, "c": 1}
    with pytest.raises(InputError, match="no field 'typo'"):
        counts_of(name, content(), text_field=["q", "typo"])


def test_the_flag_for_the_field_can_be_repeated(run, tmp_path):
    (tmp_path / "a.jsonl").write_text('{"q": "a", "r": "b"}')
    fields = ["--text-field", "q", "--text-field", "r"]
    run("count", tmp_path / "a.jsonl", "-o", tmp_path / "out", *fields)
    assert WordCounts.load(tmp_path / "out") == {"a": 1, "b": 1}


@pytest.mark.parametrize("length", [1, 4050, 5000, 300_000])
@pytest.mark.parametrize("encoding", ["utf-8", "utf-16"])
def test_lines_of_lists_are_read_alike_however_long_the_first_is(length, encoding, counts_of):
    records = [[{"content": "a" * length}, {"role": "tool"}], CHAT]
    content = "\n".join(map(json.dumps, records)).encode(encoding)
    expected = Counter(["a" * length, "a", "b"])
    assert counts_of("a.jsonl", content, text_field="content") == expected


def test_half_a_surrogate_pair_in_an_array_is_a_bad_record(counts_of):
    content = rb'[{"text": "a\ud83dbc"}, {"text": "\ud83d\ude00"}]'
    with pytest.raises(InputError, match=r"record 1: .*half of a surrogate pair"):
        counts_of("a.json", content)
    with pytest.warns(UserWarning, match="Skipped 1"):
        assert counts_of("a.json", content, skip_bad_records=True) == {"😀": 1}


def test_a_deeply_nested_array_is_refused(counts_of):
    with pytest.raises(InputError, match="nested too deeply"):
        counts_of("a.json", b"[" * 40_000 + b"]" * 40_000)


def test_an_array_is_parsed_as_python_does_wherever_the_window_ends(monkeypatch):
    generator = random.Random(0)
    values = [-1.5e-30, 10**40, "é\n😀" * 9, None, False, [], "\\", "}, {"]
    values += [{"a": [{"b": 1}, {"b": "}, {"}]}, {"c": 1}] * 4
    for _ in range(1500):
        monkeypatch.setattr(json_records, "BLOCK_SIZE", generator.randint(1, 200))
        records = generator.choices(values, k=generator.randint(0, 6))
        text = json.dumps(records, indent=generator.choice([None, 1]))
        place = generator.randrange(1, len(text))
        text = text[:place] + generator.choice(["", "", ",", '"', "x", " "]) + text[place:]
        try:
            expected = json.loads(text)
        except ValueError:
            with pytest.raises(json_records.BrokenJson):
                list(json_records.json_records(io.StringIO(text)))
        else:
            assert list(json_records.json_records(io.StringIO(text))) == expected


def test_a_title_above_the_header_is_left_out_unless_it_could_be_the_header(counts_of):
    with pytest.warns(UserWarning, match="header in line 4"):
        assert counts_of("a.csv", b"Reviews;\n\nMay\nid;text\n1;a\n") == {"a": 1}
    with pytest.raises(InputError, match="if line 2 is the header"):
        counts_of("a.csv", b"body,type\nhello,text\nbye,text\n")
    with pytest.raises(InputError, match="no field 'text'"):
        counts_of("a.csv", b"sentence\nhello\none, text, two\nthree, four, five\n")
