import pytest

from .support import prose, python

pytestmark = pytest.mark.slow


def test_the_benchmark_runs_on_any_files(tmp_path):
    texts = [" ".join(line.split()) for line in prose()[:3000]]
    for name, part in (("own.txt", texts[::2]), ("test.txt", texts[1::2])):
        (tmp_path / name).write_text("\n".join(part), encoding="utf-8")
    corpus = ("--corpus", tmp_path / "own.txt", tmp_path / "test.txt", 600)
    options = ("--repeats", 1, "--chart", tmp_path / "chart.svg", "--model-vocab-size", 500)
    result = python("-m", "benchmarks", *corpus, *options, "peers", "spm-train", "model")
    assert result.returncode == 0, result.stderr
    rows = [line.removesuffix(" |").split(" | ") for line in result.stdout.splitlines()[2:12]]
    tokens = {row[1]: int(row[5].replace(",", "")) for row in rows if row[5]}
    assert len(tokens) == 9
    assert tokens["`SentencePieceBpeTrainer`"] == tokens["SentencePiece BPE"]
    assert tokens["`compression`"] < tokens["`likelihood`"] < tokens["SentencePiece Unigram"]
    assert "600 pieces" in (tmp_path / "chart.svg").read_text("utf-8")

    theirs, ours = result.stdout.split("| own, 600 |")[2].split(" | ")[3:5]
    assert int(ours.replace(",", "")) < int(theirs.replace(",", ""))

    bits = [float(line.split(" | ")[2]) for line in result.stdout.strip().splitlines()[-5:]]
    assert all(2 < one < 5.5 for one in bits)
