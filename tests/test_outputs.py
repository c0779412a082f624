"""What an output may replace: every command and every flag that writes, against every bystander."""

import json
import os
import shutil
import signal
import struct
import sys
from pathlib import Path

import pytest

import hf_unigram_fix as huf
from hf_unigram_fix import cli

from .support import FIXTURES, W, contents, encode, needs_transformers, real, write_model

pytestmark = [pytest.mark.compiled, pytest.mark.filterwarnings("ignore:The tokenizer that was in")]

STORED = FIXTURES / "release-0.3.0"
SIZE = "--vocab-size 300 --no-progress"
SWEEP = "sweep a.txt --held-out b.txt --vocab-sizes 300 --no-progress"
SAFETENSORS = struct.pack("<Q", 2) + b"{}" + bytes(range(256))
GGUF_WITH_WEIGHTS = b"GGUF" + struct.pack("<IQQ", 3, 1, 0) + bytes(99)

# Each command that writes a file, with the files that it writes, and a variant with another result.
FILE_COMMANDS = {
    "count a.txt -o out.tsv": (["out.tsv"], "--min-count 2"),
    "count a.txt -o out.tsv.gz": (["out.tsv.gz"], "--min-count 2"),
    "export bpe -o out.model": (["out.model"], "--subfolder ../unigram"),
    "export byte-level -o out.gguf": (["out.gguf"], "--subfolder ../phrases"),
    "export byte-level -o out.tiktoken": (
        ["out.tiktoken", "out.tiktoken.json"],
        "--subfolder ../phrases",
    ),
    "spm-train --input=a.txt --model_prefix=out --vocab_size=50": (
        ["out.model", "out.vocab"],
        "--vocab_size=60",
    ),
    "evaluate a.txt -t bpe --html out.html": (["out.html"], "b.txt"),
    "compare bpe unigram a.txt --html out.html": (["out.html"], "b.txt"),
    f"{SWEEP} -o sizes --html out.html": (["out.html"], "--model bpe"),
}
# The same for folders.
FOLDER_COMMANDS = {
    f"train a.txt -o out {SIZE}": ("out", "--model bpe"),
    f"train a.txt -o out --template byte-level {SIZE}": ("out", "--vocab-size 310"),
    f"resize bpe a.txt -o out {SIZE}": ("out", "--vocab-size 320"),
    "convert bpe -o out": ("out", "--add-eos"),
    "convert ranks.tiktoken -o out": ("out", "--add-eos"),
    f"{SWEEP} -o out": ("out/300", "--model bpe"),
}
# Somebody else's file of each format.
THEIRS = {
    ".model": (STORED / "spm.model").read_bytes(),
    ".vocab": (STORED / "spm.vocab").read_bytes(),
    ".tiktoken": (STORED / "ranks.tiktoken").read_bytes() + b"\n",
    ".json": b'{"special_tokens": {}}',
    ".gguf": b"GGUF" + struct.pack("<IQQ", 3, 0, 0),
}


@pytest.fixture(autouse=True)
def place(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for name in ("unigram", "bpe", "byte-level", "phrases"):
        shutil.copytree(STORED / name, name)
    for name in ("ranks.tiktoken", "ranks.tiktoken.json"):
        shutil.copy(STORED / name, name)
    Path("a.txt").write_text(" ".join(W + W[:99]))
    Path("b.txt").write_text(" ".join(W[::2]))


def test_the_tables_have_every_command_and_flag_that_writes():
    lines = [line.split() for line in (*FILE_COMMANDS, *FOLDER_COMMANDS)]
    lines.append(["adapt", "-o"])  # It needs a model, so tasks/test_adapt.py has its test.
    for name, command in cli.commands.commands.items():
        for parameter in command.params:
            if parameter.name in ("output", "html"):
                assert any(line[0] == name and parameter.opts[0] in line for line in lines), name


@pytest.mark.parametrize("line", FILE_COMMANDS)
def test_a_file_replaces_only_our_own_earlier_result(line, run, tmp_path):
    names, variant = FILE_COMMANDS[line]
    start = contents(tmp_path)
    of_another_kind = [SAFETENSORS, GGUF_WITH_WEIGHTS, b"PK\3\4", b"<html>A page", b"Some prose.\n"]
    for name in names:
        for content in of_another_kind:
            Path(name).write_bytes(content)
            result = run(*line.split())
            assert (result.status, f"{name} is no " in result.err) == (2, True), result.err
            assert contents(tmp_path) == start | {name: content}
        Path(name).unlink()

    theirs = {name: THEIRS[Path(name).suffix] for name in names if Path(name).suffix in THEIRS}
    for name, content in theirs.items():
        Path(name).write_bytes(content)
    assert run(*line.split()).status == 0
    first = contents(tmp_path)
    assert {name: first[f"{name}.old"] for name in theirs} == theirs

    assert run(*line.split(), *variant.split()).status == 0
    assert contents(tmp_path)[names[0]] != first[names[0]]
    again = run(*line.split())
    assert (again.status, "Warning" in again.err, contents(tmp_path)) == (0, False, first)


@pytest.mark.parametrize("line", FOLDER_COMMANDS)
def test_a_folder_replaces_only_our_own_earlier_result(line, run, tmp_path):
    name, variant = FOLDER_COMMANDS[line]
    folder = Path(name)
    for content in (SAFETENSORS, b"Some prose.\n"):
        Path("out").write_bytes(content)
        assert (run(*line.split()).status, Path("out").read_bytes()) == (2, content)
    Path("out").unlink()

    assert run(*line.split()).status == 0
    ours = contents(folder)
    assert run(*line.split(), *variant.split()).status == 0
    assert contents(folder) != ours
    assert (run(*line.split()).status, contents(folder)) == (0, ours)

    shutil.rmtree(folder)
    shutil.copytree(STORED / "resized", folder)
    for rival in ("vocab.json", "merges.txt", "special_tokens_map.json", "spiece.model"):
        (folder / rival).write_text("{}")
    theirs = contents(folder)
    (folder / "notes.txt").write_text("mine")
    expected = ours | {"notes.txt": b"mine"}
    expected |= {f"tokenizer.old/{path}": content for path, content in theirs.items()}
    for _ in range(2):
        assert (run(*line.split()).status, contents(folder)) == (0, expected)


@pytest.mark.parametrize(
    "weights", ["model.safetensors", "adapter_model.bin", "checkpoint-500/model.safetensors"]
)
def test_our_own_tokenizer_is_kept_if_weights_lie_beside_it(weights):
    huf.train("a.txt", "M", 300, chat_template="{{ messages[0].content }}")
    fitting = contents(Path("M"))
    Path("M", weights).parent.mkdir(exist_ok=True)
    Path("M", weights).write_bytes(SAFETENSORS)
    for size in (310, 320):
        with pytest.warns(UserWarning, match="tokenizer.old"):
            huf.train("b.txt", "M", size)
        assert contents(Path("M/tokenizer.old")) == fitting
    assert Path("M", weights).read_bytes() == SAFETENSORS
    assert not Path("M/chat_template.jinja").exists()


@pytest.mark.parametrize("line", ["resize M a.txt", "train a.txt --template M"])
def test_our_own_tokenizer_is_kept_if_it_is_the_input(line, run):
    huf.train("b.txt", "M", 320)
    original = contents(Path("M"))
    for _ in range(2):
        assert run(*f"{line} -o M {SIZE}".split()).status == 0
        assert contents(Path("M/tokenizer.old")) == original
    assert len(json.loads(Path("M/tokenizer.json").read_bytes())["model"]["vocab"]) == 300


@pytest.mark.parametrize("name", ["tokenizer.json", "tokenizer_config.json", "chat_template.jinja"])
def test_our_own_tokenizer_is_kept_once_the_user_has_edited_it(name):
    huf.train("a.txt", "M", 300, chat_template="{{ messages[0].content }}</s>")
    Path("M", name).write_bytes(Path("M", name).read_bytes().replace(b"</s>", b"<end>"))
    edited = contents(Path("M"))
    huf.train("a.txt", "M", 310)
    assert contents(Path("M/tokenizer.old")) == edited


@needs_transformers
def test_a_kept_tokenizer_loads_as_it_did_with_the_class_of_its_model():
    from transformers import AutoTokenizer

    huf.load_tokenizer("byte-level").model.save("bpe")
    shutil.copytree("bpe", "M", ignore=shutil.ignore_patterns("tokenizer*"))
    Path("M/config.json").write_text('{"model_type": "gpt2"}')
    before = AutoTokenizer.from_pretrained("M")
    huf.train("a.txt", "M", 300)
    kept = AutoTokenizer.from_pretrained("M/tokenizer.old")
    assert (type(kept), kept("the cat")) == (type(before), before("the cat"))
    assert Path("M/config.json").exists()


@pytest.mark.parametrize(
    "line",
    [
        "export bpe -o bpe/tokenizer.model --subfolder ../unigram",
        "spm-train --input=a.txt --model_prefix=bpe/tokenizer --vocab_size=50",
    ],
)
def test_our_own_model_file_is_kept_if_weights_lie_beside_it(line, run):
    run("spm-train", "--input=b.txt", "--model_prefix=bpe/tokenizer", "--vocab_size=60")
    Path("bpe/model.safetensors").write_bytes(SAFETENSORS)
    assert run(*line.split()).status == 0
    assert len(real("bpe/tokenizer.model.old2")) == 60


@pytest.mark.parametrize(
    "line",
    [
        "export bpe -o newdir/",
        "export bpe -o fresh.json",
        "export bpe -o model.safetensors",
        "export bpe -o tokenizer.bin",
        "count a.txt -o newdir/",
        "count a.txt -o counts.json",
        "evaluate a.txt -t bpe --html report.json",
        f"{SWEEP} -o sizes --html sizes/300/tokenizer.json",
        f"{SWEEP} -o sizes --template bpe --html bpe/tokenizer.json",
        "export bpe/tokenizer.model -o bpe/tokenizer.model",
    ],
)
def test_a_name_that_promises_something_else_is_refused(line, run, tmp_path):
    before, result = contents(tmp_path), run(*line.split())
    assert (result.status, "Name a" in result.err, contents(tmp_path)) == (2, True, before)
    assert not Path("newdir").exists()


@pytest.mark.parametrize("line", ["count - -o a.txt", "evaluate - -t bpe --html a.txt"])
def test_the_file_on_standard_input_is_not_replaced(line, run, tmp_path, monkeypatch):
    before = contents(tmp_path)
    with open("a.txt") as file:
        monkeypatch.setattr(sys, "stdin", file)
        assert (run(*line.split()).status, contents(tmp_path)) == (2, before)


@pytest.mark.parametrize(
    "line",
    [
        "evaluate corpus -t bpe --html corpus/out.html",
        "compare bpe unigram corpus --html corpus/out.html",
        "sweep corpus --held-out b.txt --vocab-sizes 300 -o corpus/sizes --html corpus/out.html",
        "spm-train --input=corpus --model_prefix=corpus/m --vocab_size=50",
        f"train corpus -o corpus/theirs {SIZE}",
    ],
)
def test_a_second_run_reads_neither_our_result_nor_what_was_kept(line, run):
    Path("corpus").mkdir()
    shutil.copy("a.txt", "corpus")
    if "theirs" in line:
        shutil.copytree("bpe", "corpus/theirs")
    first, second = [(run(*line.split()).status, contents(Path("corpus"))) for _ in range(2)]
    assert (first[0], first) == (0, second)


def test_a_corpus_with_the_name_of_a_tokenizers_file_stays():
    Path("M").mkdir()
    shutil.copy("a.txt", "M/vocab.txt")
    huf.train("M", "M", 300)
    assert sorted(os.listdir("M")) == ["tokenizer.json", "tokenizer_config.json", "vocab.txt"]


def test_an_empty_file_and_a_device_take_any_output():
    Path("empty").touch()
    huf.export("bpe", "empty")
    assert len(real("empty")) == 310
    huf.count_words(huf.load_tokenizer("bpe"), "a.txt").save(os.devnull)
    assert not Path(os.devnull).is_file()


def test_a_link_is_followed_only_to_our_own_file():
    write_model("blob", {"▁": -1, "a": -1})
    blob = Path("blob").read_bytes()
    Path("M").mkdir()
    for link in ("M/tokenizer.model", "link.model"):
        Path(link).symlink_to(Path("blob").resolve())
    huf.train("a.txt", "M", 300, model="bpe")
    with pytest.warns(UserWarning, match="link.model.old"):
        huf.export("bpe", "link.model")
    assert Path("blob").read_bytes() == Path("link.model.old").read_bytes() == blob

    Path("ours.model").symlink_to("link.model")
    huf.export("unigram", "ours.model")
    assert (Path("ours.model").is_symlink(), len(real("link.model"))) == (True, 300)


@pytest.mark.parametrize("line", [f"train a.txt -o bpe {SIZE}", "export phrases -o ranks.tiktoken"])
@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
def test_a_signal_waits_for_the_last_rename(line, number, run, tmp_path, monkeypatch):
    shutil.copytree(".", "../calm", dirs_exist_ok=True)
    with monkeypatch.context() as patch:
        patch.chdir("../calm")
        run(*line.split())
        expected = contents(Path())
    shutil.rmtree("../calm")
    rename = os.replace

    def rename_and_signal(source, target):
        rename(source, target)
        os.kill(os.getpid(), number)

    monkeypatch.setattr(os, "replace", rename_and_signal)
    handler = signal.signal(number, signal.default_int_handler)
    try:
        assert run(*line.split()).status == 130
        assert signal.getsignal(number) is signal.default_int_handler
    finally:
        signal.signal(number, handler)
    assert contents(tmp_path) == expected
    assert encode(huf.load_tokenizer("bpe"), "a")


@pytest.mark.filterwarnings("error")
def test_a_stored_signature_and_text_unit_are_still_known():
    shutil.copytree(FIXTURES / "signed-2", "M")
    assert huf.evaluate("M", STORED / "corpus.txt").tokenizers[0].sources[0].texts == 25
    huf.train("a.txt", "M", 300)
    assert sorted(os.listdir("M")) == ["tokenizer.json", "tokenizer_config.json"]
