import json
import shutil

import pytest
from tokenizers import Tokenizer

from benchmarks.parity_texts import awkward_strings

from ..support import (
    FIXTURES,
    IS_VERSION_1,
    encode,
    encode_all,
    hub_file,
    make,
    pieces,
    prose,
    runnable,
    tokens,
    train,
)


def load(folder):
    return Tokenizer.from_file(str(folder / "tokenizer.json"))


def test_the_default_pipeline_is_lossless(trained_folder):
    texts = [
        text
        for text in ["", " ", "<0x41>", *awkward_strings(3000), *prose()[:500]]
        if "▁" not in text
    ]
    tokenizer = load(trained_folder)
    decode = runnable(tokenizer).decode
    assert list(map(decode, encode_all(tokenizer, texts, split=True))) == texts
    texts = [text for text in texts if not any(name in text for name in ("<s>", "</s>", "<unk>"))]
    assert list(map(decode, encode_all(tokenizer, texts, specials=True))) == texts


def test_the_folder_has_format_1_and_the_usual_special_tokens(trained_folder):
    assert json.loads((trained_folder / "tokenizer.json").read_bytes())["version"] == "1.0"
    config = json.loads((trained_folder / "tokenizer_config.json").read_bytes())
    assert [config[f"{role}_token"] for role in ("unk", "bos", "eos", "pad")] == pieces(
        load(trained_folder)
    )[:4]
    assert len(pieces(load(trained_folder))) == 1500


def test_a_folder_of_the_first_release_opens():
    assert tokens(load(FIXTURES / "trained-1"), "the cat</s>") == ["▁the", "▁cat", "</s>"]


def test_counts_of_shards_give_the_same_bytes(run, tmp_path):
    for shard in range(2):
        part = tmp_path / f"{shard}.txt"
        part.write_text("\n".join(prose()[shard::2]), encoding="utf-8")
        assert run("count", part, "-o", tmp_path / f"{shard}.tsv").status == 0
    size = ("--vocab-size", 1500)
    run("train", tmp_path / "*.txt", "-o", tmp_path / "whole", *size)
    run("train", "--counts", tmp_path / "*.tsv", "-o", tmp_path / "out", *size, "--threads", 1)
    for name in ("tokenizer.json", "tokenizer_config.json"):
        assert (tmp_path / "out" / name).read_bytes() == (tmp_path / "whole" / name).read_bytes()


def test_a_trained_folder_as_a_template_gives_itself(run, trained_folder, prose_file, tmp_path):
    run("train", prose_file, "-o", tmp_path, "--vocab-size", 1500, "--template", trained_folder)
    assert load(tmp_path).to_str() == load(trained_folder).to_str()


@pytest.mark.compiled
def test_options_reach_the_trainer(run, prose_file, tmp_path):
    options = ["--special-token", "[PAD]", "--special-token", "[UNK]", "--unk-token", "[UNK]"]
    options += [
        "--no-byte-fallback",
        "--max-piece-length",
        3,
        "--initial-alphabet",
        "жз",
        "--recipe",
        "compression",
    ]
    assert run("train", prose_file, "-o", tmp_path, "--vocab-size", 300, *options).status == 0
    learned = pieces(load(tmp_path))
    assert learned[:3] == ["[PAD]", "[UNK]", "</s>"]
    assert {"ж", "з"} < set(learned)
    assert max(map(len, learned[3:])) == 3


@pytest.mark.compiled
def test_a_template_from_the_hub_keeps_its_ids(run, prose_file, tmp_path):
    hub_file("google-t5/t5-small", "tokenizer.json")
    run(
        "train", prose_file, "-o", tmp_path, "--vocab-size", 900, "--template", "google-t5/t5-small"
    )
    assert encode(load(tmp_path), "<pad><unk><extra_id_0>", specials=True) == [0, 2, 899, 1]
    assert tokens(load(tmp_path), "ｔｈｅ  the") == ["▁the", "▁the"]


@pytest.mark.compiled
def test_unigram_behind_byte_level_is_lossless_and_warns_of_version_1(run, prose_file, tmp_path):
    template = hub_file("openai-community/gpt2", "tokenizer.json")
    options = ("--vocab-size", 900, "--template", template, "--model", "unigram")
    result = run("train", prose_file, "-o", tmp_path / "out", *options)
    assert "1.x cannot load" in result.err
    if not IS_VERSION_1:
        tokenizer = load(tmp_path / "out")
        assert tokenizer.decode(encode(tokenizer, "語 \0😀")) == "語 \0😀"


@pytest.mark.parametrize("name", ["trained-1", "saved-by-1.x.json"])
@pytest.mark.compiled
def test_a_template_in_either_format_gives_format_1(name, run, prose_file, tmp_path):
    assert (
        run(
            "train", prose_file, "-o", tmp_path, "--vocab-size", 700, "--template", FIXTURES / name
        ).status
        == 0
    )
    assert json.loads((tmp_path / "tokenizer.json").read_bytes())["version"] == "1.0"
    assert (
        tokens(load(tmp_path), "the", specials=True)
        == ["▁the", "</s>"][: 1 + name.endswith("json")]
    )


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("absent.txt", "absent.txt does not exist"),
        ("empty.txt", "corpus is empty"),
        ("latin.txt", "latin.txt, line 1"),
        ("a.txt --vocab-size 9", "smallest size that fits is 261"),
        ("a.txt --vocab-size many", "--vocab-size"),
        ("a.txt --recipe best", "--recipe"),
        ("a.txt --shrinking-factor 1", "shrinking_factor"),
        ("a.txt --encoding klingon", "no text encoding"),
        ("a.txt --template a.txt", "a.txt is no tokenizer.json"),
        ("a.txt --template ./absent", "absent does not exist"),
        ("a.txt --template cut.json", "cut.json is not valid JSON"),
        ("a.txt --counts", "a.txt, line 1: expected a word, a tab and a count"),
        ("counts-1.tsv", "is a counts file"),
        ("a.txt -o tokenizer.json", "would be a folder"),
        ("counts-1.tsv --counts", "one --template"),
        ("a.txt -o a.txt", "a.txt is a file"),
        ("a.txt -o a.txt/out", "no writable folder"),
        ("a.txt --special-token a\udcff", "not UTF-8"),
        ("a.txt --unk-token a\udcff", "not UTF-8"),
        ("a.txt --initial-alphabet \udcff", "not UTF-8"),
        ("a.txt --frobnicate", "--frobnicate"),
    ],
)
def test_a_mistake_gets_one_line(arguments, message, run, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    cut = train(["a"], 3, make()).to_str()[:50].encode()
    for name, content in {
        "a.txt": b"a b\n",
        "empty.txt": b"\n",
        "latin.txt": b"\xe9",
        "cut.json": cut,
    }.items():
        (tmp_path / name).write_bytes(content)
    shutil.copy(FIXTURES / "counts-1.tsv", tmp_path)
    result = run("train", "-o", "out", "--vocab-size", 300, "--no-progress", *arguments.split())
    assert result.status == 2
    assert message in result.err
    assert result.err.count("\n") == 1
    assert not (tmp_path / "out").exists()


@pytest.mark.compiled
def test_pieces_that_look_like_bytes_decode_as_typed(run, tmp_path):
    (tmp_path / "a.txt").write_text(
        "\n".join(line.replace(", ", "<0xa0>") for line in prose()), "utf-8"
    )
    run("train", tmp_path / "a.txt", "-o", tmp_path, "--vocab-size", 900)
    assert runnable(load(tmp_path)).decode(encode(load(tmp_path), "a<0xa0>b")) == "a<0xa0>b"


@pytest.mark.compiled
def test_a_template_learns_to_decode_bytes(run, prose_file, tmp_path):
    template = FIXTURES / "saved-by-1.x.json"
    run(
        "train",
        prose_file,
        "-o",
        tmp_path,
        "--vocab-size",
        700,
        "--template",
        template,
        "--byte-fallback",
    )
    assert runnable(load(tmp_path)).decode(encode(load(tmp_path), "the 日本")) == "the 日本"


def test_count_harms_neither_its_input_nor_an_earlier_output(run, tmp_path):
    (path := tmp_path / "a.jsonl").write_text('{"body": "a"}')
    assert run("count", path, "-o", path, "--text-field", "body").status == 2
    assert run("count", path, "-o", tmp_path / "a.tsv", "--skip-bad-records").status == 2
    assert [file.read_text() for file in tmp_path.iterdir()] == ['{"body": "a"}']


def test_counts_files_keep_their_encoding_and_take_limits(run, tmp_path):
    (tmp_path / "a.txt").write_text(" café café rare x", encoding="latin-1")
    run("count", tmp_path / "a.txt", "-o", tmp_path / "a.tsv", "--encoding", "latin-1")
    options = ("--vocab-size", 266, "--encoding", "latin-1", "--max-words", 1)
    assert "left out" in run("train", "--counts", tmp_path / "a.tsv", "-o", tmp_path, *options).err
    assert tokens(load(tmp_path), " café") == ["▁café"]
