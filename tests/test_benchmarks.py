import tarfile

import pytest

from benchmarks.large_text import write_prefixes, write_records
from benchmarks.measure import Cost
from benchmarks.threads import Timing, terabyte_columns
from hf_unigram_fix import count_words

from .support import make, prose, python

pytestmark = pytest.mark.slow


def test_the_benchmark_runs_on_any_files(tmp_path):
    texts = [" ".join(line.split()) for line in prose()[:1600]]
    for name, part in (("own.txt", texts[::2]), ("test.txt", texts[1::2])):
        (tmp_path / name).write_text("\n".join(part), encoding="utf-8")
    corpus = ("--corpus", tmp_path / "own.txt", tmp_path / "test.txt", 600)
    options = ("--repeats", 1, "--chart", tmp_path / "chart.svg", "--model-vocab-size", 500)
    result = python("-m", "benchmarks", *corpus, *options, "peers", "spm-train", "model")
    assert result.returncode == 0, result.stderr
    rows = [line.removesuffix(" |").split(" | ") for line in result.stdout.splitlines()[2:14]]
    tokens = {row[1]: int(row[5].replace(",", "")) for row in rows if row[5]}
    assert len(tokens) == 9
    assert tokens["`SentencePieceBpeTrainer`"] == tokens["SentencePiece BPE"]
    assert tokens["`compression`"] < tokens["`likelihood`"] < tokens["SentencePiece Unigram"]
    assert "600 pieces" in (tmp_path / "chart.svg").read_text("utf-8")

    theirs, ours = result.stdout.split("| own, 600 |")[2].split(" | ")[3:5]
    assert int(ours.replace(",", "")) < int(theirs.replace(",", ""))

    bits = [float(line.split(" | ")[2]) for line in result.stdout.strip().splitlines()[-5:]]
    assert all(2 < one < 5.5 for one in bits)


def test_the_byte_level_benchmark_gives_the_stock_trainer_the_same_job(tmp_path):
    lines = [" ".join(line.split()) for line in prose()[:3000]]
    (tmp_path / "own.txt").write_text("\n".join(lines[::2]), encoding="utf-8")
    (tmp_path / "test.txt").write_text("\n".join(lines[1::2]), encoding="utf-8")
    corpus = ("--corpus", tmp_path / "own.txt", tmp_path / "test.txt", 600)

    result = python("-m", "benchmarks", *corpus, "byte-level")

    assert result.returncode == 0, result.stderr
    row = result.stdout.strip().splitlines()[-1]
    stock, ours = (int(cell.replace(",", "")) for cell in row.split(" | ")[1:3])
    assert ours == pytest.approx(stock, rel=0.01)  # In English, the two differ only in their ties.


def test_the_serial_seconds_follow_amdahl_and_bound_the_estimate():
    def timing(gigabytes, serial, parallel):
        on_one, on_four = (Cost(1 + serial + parallel / threads, 0) for threads in (1, 4))
        return Timing(gigabytes * 10**9, 4, 1, on_one, on_four)

    small, large = timing(1, serial=2, parallel=8), timing(2, serial=5.6, parallel=238.4)
    assert (small.serial_seconds, small.speed_up) == (2, 2.5)
    assert terabyte_columns([small, large]) == {
        "Serial hours": "1.0",
        "Hours on 4 cores": "17.0",
        "Hours on 64 cores": "2.0",
    }


def test_large_text_is_the_text_files_in_order_and_its_records_hold_the_same(tmp_path):
    files = {
        "a.c": b"int a;\r\n" * 50,
        "b.o": b"\0\1",
        "c.bin": b"\xff",
        "d.c": "é\n".encode() * 200,
    }
    with tarfile.open(tmp_path / "source.tar.gz", "w:gz") as archive:
        for name, data in files.items():
            (tmp_path / name).write_bytes(data)
            archive.add(tmp_path / name, name)
    small, large = write_prefixes(tmp_path / "source.tar.gz", [0.0001, 0.0005], tmp_path)
    assert (small.read_bytes(), large.read_bytes()) == (files["a.c"], files["a.c"] + files["d.c"])
    for records in write_records(large, 1):
        assert count_words(make(), records) == count_words(make(), large, verbatim=True)
