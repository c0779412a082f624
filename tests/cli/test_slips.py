"""What a newcomer may do, and what the command then says."""

import json
import zipfile
from pathlib import Path

import pytest

from hf_unigram_fix import WordCounts, count_words

from ..support import make, pieces, prose, real, train_sentencepiece, trainer

pytestmark = [pytest.mark.compiled, pytest.mark.filterwarnings("default")]


@pytest.fixture(autouse=True)
def place(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("a.txt").write_text("\n".join(prose()[:300]), "utf-8")
    Path("records.txt").write_text('{"body": "a"}\n{"body": "b"}\n')


@pytest.mark.parametrize(
    ("arguments", "warning"),
    [
        ("a.txt records.txt --verbatim", "records.txt begins like JSON"),
        ("a.txt --text-field body", "'body' has no effect"),
        ("a.txt --special-token <s>,</s>", "is one special token"),
        ("a.txt --special-token [UNK]", "--unk-token"),
        ("a.txt --special-token [UNK] --unk-token [UNK] --eos-token <a>", ""),
        ("a.txt records.txt --format text", ""),
    ],
)
def test_a_likely_slip_gets_a_warning(arguments, warning, run):
    result = run("train", *arguments.split(), "-o", "out", "--vocab-size", 400, "--no-progress")
    assert (result.status, warning in result.err, bool(result.err)) == (0, True, bool(warning))


def test_a_chat_template_may_come_from_a_config(run):
    Path("config.json").write_text(json.dumps({"chat_template": "{{ messages }}"}))
    Path("other.json").write_text("{}")
    flags = ("train", "a.txt", "-o", "out", "--vocab-size", 400, "--chat-template")
    assert "has no single template" in run(*flags, "other.json").err
    run(*flags, "config.json")
    assert Path("out/chat_template.jinja").read_text() == "{{ messages }}"


def test_one_path_reads_both_shapes_of_a_chat_and_reaches_the_hook():
    parts = [{"type": "text", "text": "y"}, {"type": "image", "url": "z"}]
    Path("chat.jsonl").write_text(json.dumps({"messages": [{"content": "x"}, {"content": parts}]}))
    field, tokenizer = {"text_field": "messages.content.text"}, make()
    assert count_words(make(), "chat.jsonl", **field) == {"▁x": 1, "▁y": 1}
    tokenizer.train(["chat.jsonl"], trainer(4), **field)
    assert sorted(pieces(tokenizer)) == ["<unk>", "x", "y", "▁"]


def test_the_advice_for_an_archive_works(run):
    with zipfile.ZipFile("all.bin", "w") as archive:
        archive.write("a.txt", "inner/a.txt")
    advice = run("count", "all.bin", "-o", "a.tsv").err.split()[-1].rstrip(".")
    run("count", advice.replace("PATH", "all.bin"), "-o", "a.tsv")
    run("count", "a.txt", "-o", "b.tsv")
    assert WordCounts.load("a.tsv") == WordCounts.load("b.tsv")


def test_a_unigram_model_is_evaluated_on_either_version(run):
    proto = train_sentencepiece(prose(), model_type="unigram", normalization_rule_name="identity")
    Path("m.model").write_bytes(proto.SerializeToString())
    Path("b.txt").write_text(text := "The value of an expression")
    result = run("evaluate", "b.txt", "-t", "m.model", "--text-unit", "sentence", "--json")
    (source,) = json.loads(result.out)["tokenizers"][0]["sources"]
    assert source["tokens"] == len(real("m.model").encode(text))
