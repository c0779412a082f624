import bz2
import csv
import gzip
import io
import json
import lzma
import random
import sys
import warnings
import zipfile

import pytest

from hf_unigram_fix import InputError, count_words
from hf_unigram_fix.corpus import gather
from hf_unigram_fix.read import streams

from ..support import make, prose, trainer

if sys.version_info >= (3, 14):
    from compression import zstd
else:
    from backports import zstd

LINES = [line + "\n" for line in [*prose()[:400], 'é, "quoted"; 語\ttab', "a\u2028b\x85c\x0cd"]]
TEXT = "".join(LINES)
RECORDS = [{"id": 1.5, "text": line} for line in [*LINES, None]]
PACKERS = {"gz": gzip.compress, "xz": lzma.compress, "bz2": bz2.compress, "zst": zstd.compress}


def table(delimiter=",", header=("id", "text"), **options):
    rows = [(number, line)[-len(header) :] for number, line in enumerate([*LINES, ""])]
    csv.writer(out := io.StringIO(), delimiter=delimiter, **options).writerows([header, *rows])
    return out.getvalue()


def jsonl(field="text", **options):
    return "".join(
        json.dumps({"id": 1, field: line}, **options) + "\n" for line in [*LINES, "", None]
    )


def parquet(texts=(*LINES, None, ""), field="Text"):
    arrow, writer = pytest.importorskip("pyarrow"), pytest.importorskip("pyarrow.parquet")
    writer.write_table(
        arrow.table({"id": range(len(texts)), field: list(texts)}),
        out := io.BytesIO(),
        row_group_size=99,
    )
    return out.getvalue()


FORMS = {
    "clean.txt": lambda: TEXT.encode(),
    "crlf.txt": lambda: TEXT.replace("\n", "\r\n").encode(),
    "cr.txt": lambda: TEXT.replace("\n", "\r").encode(),
    "bom.txt": lambda: TEXT.encode("utf-8-sig"),
    "joined-boms.txt": lambda: b"".join(line.encode("utf-8-sig") for line in LINES),
    "utf16.txt": lambda: TEXT.replace("\n", "\r\n").encode("utf-16"),
    "utf16be.txt": lambda: ("\ufeff" + TEXT).encode("utf-16-be"),
    "utf32.txt": lambda: TEXT.encode("utf-32"),
    "blank-lines.txt": lambda: ("\n" + TEXT.replace("\n", "\n\n \t\n")).encode(),
    "no-last-newline": lambda: TEXT[:-1].encode(),
    "members.txt.gz": lambda: (
        gzip.compress(TEXT.encode()[:999]) + gzip.compress(TEXT.encode()[999:])
    ),
    "frames.zst": lambda: zstd.compress(TEXT.encode()[:999]) + zstd.compress(TEXT.encode()[999:]),
    "gzip-without-its-suffix.txt": lambda: gzip.compress(TEXT.encode()),
    **{
        f"a.txt.{suffix}": lambda pack=pack: pack(TEXT.encode()) for suffix, pack in PACKERS.items()
    },
    "a.jsonl": lambda: jsonl().encode(),
    "windows.JSONL": lambda: (
        jsonl("TEXT", ensure_ascii=False).replace("\n", "\r\n\r\n").encode("utf-8-sig")
    ),
    "a.json.zst": lambda: zstd.compress(jsonl().encode("utf-16")),
    "a.jl": lambda: jsonl().encode(),
    "a.jsonlines": lambda: jsonl().encode(),
    "array.json": lambda: json.dumps(RECORDS).encode(),
    "indented-array.jsonl.gz": lambda: gzip.compress(
        json.dumps(RECORDS, indent=1).encode("utf-16")
    ),
    "strings.json": lambda: json.dumps(LINES, indent=0, ensure_ascii=False).encode("utf-8-sig"),
    "indented.json": lambda: "\r\n".join(json.dumps(one, indent=2) for one in RECORDS).encode(),
    "a.csv": lambda: table().encode(),
    "semicolons.csv": lambda: table(";", ("Id", " Text ")).encode("utf-8-sig"),
    "excel.csv": lambda: ("sep=;\r\n" + table(";") + ";\r\n\r\n").encode("utf-16"),
    "converted.csv": lambda: table(lineterminator="\n").replace("\n", "\r\n").encode(),
    "one-column.csv.bz2": lambda: bz2.compress(table(";", ("text",)).encode()),
    "doubled.csv": lambda: table().replace("\n", "\r\n").encode(),
    "a.tsv": lambda: table("\t").encode(),
    "a.parquet": parquet,
    "a.parquet.gz": lambda: gzip.compress(parquet()),
}


@pytest.fixture
def counts_of(tmp_path):
    def counts(name, content, **options):
        (tmp_path / name).write_bytes(content)
        return dict(count_words(make(None), [tmp_path / name], **options))

    return counts


def clean():
    return dict(count_words(make(None), texts=LINES))


@pytest.mark.parametrize("block", [1 << 17, 61])
@pytest.mark.parametrize("name", FORMS)
def test_every_form_gives_the_same_texts(name, block, counts_of, monkeypatch):
    monkeypatch.setattr(streams, "BLOCK_SIZE", block)
    monkeypatch.setattr(gather, "RANGE_BYTES", 50 * block)
    assert counts_of(name, FORMS[name]()) == clean()


@pytest.mark.compiled
def test_a_messy_file_gives_the_same_tokenizer(tmp_path):
    results = set()
    for name in ("clean.txt", "utf16.txt", "semicolons.csv", "a.json.zst"):
        (tmp_path / name).write_bytes(FORMS[name]())
        trainer(300).train(tokenizer := make(), [tmp_path / name])
        results.add(tokenizer.to_str())
    assert len(results) == 1


def test_folders_globs_and_standard_input(tmp_path, monkeypatch):
    (tmp_path / "deep").mkdir()
    (tmp_path / "deep" / "a[1].txt").write_text("".join(LINES[:99]), encoding="utf-8")
    (tmp_path / "b.txt.gz").write_bytes(gzip.compress("".join(LINES[99:]).encode()))
    (tmp_path / ".DS_Store").write_bytes(b"\xff\0")
    monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(gzip.compress(jsonl().encode()))))
    for files in (
        tmp_path,
        f"{tmp_path}/**/*.txt*",
        f"{tmp_path}/**",
        [tmp_path / "deep" / "a[1].txt", f"{tmp_path}/b*"],
    ):
        assert dict(count_words(make(None), files)) == clean()
    assert dict(count_words(make(None), "-", file_format="jsonl")) == clean()


def test_options_change_what_is_read(counts_of):
    assert counts_of("a.txt", b"\xef\xbb\xbfa\r\n\nb\rc", verbatim=True) == {
        "\ufeffa\r\n": 1,
        "\n": 1,
        "b\rc": 1,
    }
    assert counts_of("a.txt", "é€".encode("cp1252"), encoding="cp1252") == {"é€\n": 1}
    assert counts_of("a.jsonl", b'{"body": "a\\r\\n\\n", "text": "b"}', text_field="Body") == {
        "a\r\n\n": 1
    }


def test_quotes_in_a_tsv_without_quoting_are_text(counts_of):
    content = b'id\ttext\n1\t"No," she said\n2\t"And so\n3\tit ends."\n'
    assert counts_of("a.tsv", content) == {'"No," she said': 1, '"And so': 1, 'it ends."': 1}


def test_a_long_field_is_read(counts_of):
    assert counts_of("a.csv", b"text\n" + b"a" * 300_000) == {"a" * 300_000: 1}


def zipped():
    with zipfile.ZipFile(out := io.BytesIO(), "w") as archive:
        archive.writestr("a.txt", TEXT)
    return out.getvalue()


BAD_RECORDS = [
    (
        "a.txt",
        b"ok\r\nok\rb\xe9d\nok",
        r"line 3: an undecodable byte \(0xE9\) in column 2.*--encoding",
    ),
    ("a.txt", "ok\nb\ud800d\n".encode("utf-16", "surrogatepass"), "line 2: an undecodable byte"),
    ("a.jsonl", b'{"text": "ok"}\n\n{"text": "cut', "line 3: broken JSON"),
    (
        "a.jsonl",
        b'{"text": "ok"}\n{"id": 1, "body": "a"}',
        "line 2: there is no field 'text'.*'id', 'body'",
    ),
    ("a.jsonl", b'{"text": "ok"}\n{"text": [1]}', "line 2: .* holds int"),
    ("a.jsonl", b'{"text": "ok"}\n{"text": "\\ud800"}', "line 2: .*surrogate"),
    ("a.jsonl", b'{"text": "ok"}\n' + b"[" * 200_000, "line 2: .*nested too deeply"),
    ("a.csv", b"id,text\n1,ok\n2,a,b\n", "line 3: 3 fields, but the header has 2"),
    ("a.csv", b'id,text\n1,ok\n2,"open\n3,ok\n', "line 3: a broken record"),
]


@pytest.mark.parametrize(("name", "content", "message"), BAD_RECORDS, ids=range(len(BAD_RECORDS)))
def test_a_bad_record_is_named_or_skipped_on_request(name, content, message, counts_of):
    with pytest.raises(InputError, match=f"{name}, {message}.*--skip-bad-records"):
        counts_of(name, content)
    with pytest.warns(UserWarning, match="Skipped 1 bad record"):
        assert {word.strip() for word in counts_of(name, content, skip_bad_records=True)} == {"ok"}


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        *(
            (f"a.{suffix}", lambda pack=pack: pack(TEXT.encode())[:-9], "cut off or damaged")
            for suffix, pack in PACKERS.items()
        ),
        ("a.csv", lambda: b"id;body\n1;a\n", "no field 'text'. The fields are: 'id', 'body'"),
        ("a.parquet", lambda: parquet(field="body"), "The fields are: 'id', 'body'"),
        ("a.parquet", lambda: parquet([1, 2]), "holds int64"),
        ("a.parquet", lambda: parquet()[:-99], "cut off or damaged"),
        ("a.txt", lambda: TEXT.encode("utf-16-le"), "UTF-16 without a byte order mark"),
        ("a.json", lambda: json.dumps(RECORDS).encode()[:-9], "record 403: broken JSON"),
        ("a.docx", zipped, "zip archive"),
    ],
)
def test_a_damaged_file_is_never_skipped(name, content, message, counts_of):
    with pytest.raises(InputError, match=f"{name}.*{message}"):
        counts_of(name, content(), skip_bad_records=True)


def test_the_line_number_is_right_in_a_later_range(counts_of, monkeypatch):
    monkeypatch.setattr(gather, "RANGE_BYTES", 1000)
    with pytest.raises(InputError, match="line 5001:"):
        counts_of("a.txt", b"good\n" * 5000 + b"\xff\n")


def test_a_file_in_ranges_is_refused_for_its_first_fault(counts_of, monkeypatch):
    monkeypatch.setattr(gather, "RANGE_BYTES", 1000)
    for head, message in ((b"PK\x03\x04", "zip archive"), (b"good\n" * 199, "line 200:")):
        with pytest.raises(InputError, match=message):
            counts_of("a.txt", head + b"caf\xe9\n" * 5000, num_threads=8)


def test_records_may_be_long_arrays_on_lines(counts_of):
    line = json.dumps([{"text": "word " * 1000}]).encode() + b"\n"
    assert counts_of("a.jsonl", line * 2) == counts_of("b.jsonl", line[1:-2] + b"\n" + line[1:-2])


def test_a_record_after_an_array_is_not_passed_over(counts_of):
    with pytest.raises(InputError, match="an array is followed by something else"):
        counts_of("a.json", b'[\n{"text": "a"}\n]\n{"text": "b"}\n')


def test_limits_on_lines_and_words_are_named(counts_of, monkeypatch):
    monkeypatch.setattr("hf_unigram_fix.corpus.tally.MAX_WORD_BYTES", 100)
    with pytest.raises(InputError, match="A word has 201 bytes"):
        counts_of("a.txt", b"a" * 200)
    monkeypatch.setattr(streams, "MAX_LINE_LENGTH", 1 << 20)
    with pytest.raises(InputError, match="line 2: the line is longer"):
        counts_of("a.txt", b"ok\n" + b"a" * (2 << 20))


def test_paths_are_checked_before_anything_is_read(tmp_path):
    (tmp_path / "bad.txt").write_bytes(b"\xff")
    with pytest.raises(FileNotFoundError, match="absent"):
        count_words(make(), [tmp_path / "bad.txt", tmp_path / "absent.txt"])


def damaged(content, generator):
    data = bytearray(content)
    for _ in range(generator.randint(1, 4)):
        at = generator.randrange(len(data) + 1)
        data[at : at + generator.choice([0, 1, 1, 9, 9999])] = bytes(
            generator.choices(b'\0\t\n\r",;\\{}[]-9a\xc3\xff', k=generator.randint(0, 3))
        )
    return bytes(data)


@pytest.mark.parametrize("name", FORMS)
def test_random_damage_gives_a_result_or_our_error(name, counts_of):
    generator, content, refused = random.Random(name), FORMS[name](), 0
    for _ in range(40):
        start = content[: generator.choice([60, len(content)])]
        try:
            with warnings.catch_warnings(action="ignore"):
                counts_of(
                    name, damaged(start, generator), skip_bad_records=generator.random() < 0.3
                )
        except InputError as error:
            assert name in str(error)
            refused += 1
    assert refused


@pytest.mark.parametrize("suffix", PACKERS)
def test_a_damaged_later_stream_is_not_taken_for_the_end(suffix, counts_of):
    first, second = (PACKERS[suffix]("".join(part).encode()) for part in (LINES[:99], LINES[99:]))
    assert counts_of("a", first + bytes(4) + second) == clean()
    with pytest.raises(InputError, match="cut off or damaged"):
        counts_of("a", first + b"?" + second[1:])


def test_zstd_with_a_long_window(counts_of):
    packer = zstd.ZstdCompressor(options={zstd.CompressionParameter.window_log: 29})
    assert counts_of("a.zst", packer.compress(TEXT.encode()) + packer.flush()) == clean()


def test_a_stray_quote_costs_one_record_at_most(counts_of):
    with pytest.warns(UserWarning, match="Skipped 1 bad"):
        assert counts_of(
            "a.csv", b'id,text\n0,"oops\n' + b"1,ok\n" * 99, skip_bad_records=True
        ) == {"ok": 99}
    content = b'id\ttext\n0\t"oops\n' + b"1\tok\n" * 3000 + b'2\tend"\n'
    assert counts_of("a.tsv", content) == {'"oops': 1, "ok": 3000, 'end"': 1}


def test_linked_folders_are_read_once_and_stray_text_is_pointed_out(tmp_path):
    for name in ("corpus", "shards"):
        (tmp_path / name).mkdir()
    (tmp_path / "shards" / "a.jsonl-00001-of-00002").write_text('{"text": "a"}')
    (tmp_path / "corpus" / "notes.md").write_text("b")
    (tmp_path / "corpus" / "more").symlink_to(tmp_path / "shards")
    (tmp_path / "shards" / "back").symlink_to(tmp_path / "corpus")
    with pytest.warns(UserWarning, match="notes.md"):
        assert count_words(make(None), tmp_path / "corpus") == {"a": 1, "b\n": 1}
