"""A plain file is read as the text that it is, and every command reads it as training did."""

import gzip
import json
from pathlib import Path

import pytest

import hf_unigram_fix as huf
from hf_unigram_fix import trainers
from hf_unigram_fix.read import plain_text

from ..support import W, contents, encode, hub_file, make, prose, vocab
from .support import config, saved, source_files, trained, true_count

pytestmark = pytest.mark.compiled
lm_presets = pytest.mark.parametrize("preset", ["llm", "byte-level"])
SMOLLM = "HuggingFaceTB/SmolLM2-135M-Instruct"


def paragraphs():
    lines = [line.strip() for line in prose()[:3000] if line.strip()[-1].isalpha()]
    Path("prose.txt").write_text("\n\n".join(lines) + "\n", "utf-8")
    return ["prose.txt"]


@lm_presets
@pytest.mark.parametrize("files", [paragraphs, lambda: source_files(12)], ids=["prose", "code"])
def test_a_language_model_learns_what_lies_between_lines(preset, files):
    files = files()
    assert len(encode(trained(files=files, preset=preset), "\n\n")) == 1
    texts = [Path(file).read_text("utf-8") for file in files]
    huf.train(None, "from-texts", 900, texts=texts, preset=preset)
    assert contents(Path("out")) == contents(Path("from-texts"))


@pytest.mark.parametrize(("preset", "end"), [("plain", "\n"), ("sentencepiece", "")])
def test_the_other_presets_go_by_lines(preset, end):
    trained(files=paragraphs(), preset=preset)
    lines = [line + end for line in Path("prose.txt").read_text("utf-8").split("\n") if line]
    huf.train(None, "from-texts", 900, texts=lines, preset=preset)
    assert contents(Path("out")) == contents(Path("from-texts"))
    (report,) = huf.evaluate("out", "prose.txt").tokenizers
    assert report.sources[0].texts == len(lines)


@pytest.mark.parametrize("trainer", [huf.SentencePieceBpeTrainer, trainers.BpeTrainer])
def test_a_trainer_class_goes_by_lines(trainer):
    tokenizer = make(model={"type": "BPE", "vocab": {}, "merges": []})
    tokenizer.train(paragraphs(), trainer(vocab_size=400, show_progress=False))
    assert not [piece for piece in vocab(tokenizer) if "\n" in piece[:-1]]


@lm_presets
@pytest.mark.parametrize("longest_text", [1 << 22, 5000])
def test_line_ends_marks_and_compression_change_nothing(preset, longest_text, monkeypatch):
    monkeypatch.setattr(plain_text, "FILE_TEXT_BYTES", longest_text)
    text = source_files(9)[-1].read_text("utf-8") + source_files(3)[-1].read_text("utf-8")
    variants = [
        text.encode(),
        text.replace("\n", "\r\n").encode("utf-8-sig"),
        text.replace("\n", "\r").encode("utf-16"),
        gzip.compress(text.removesuffix("\n").encode()),
    ]
    for number, content in enumerate(variants):
        Path(f"{number}.txt").write_bytes(content)
        trained(f"out{number}", 700, f"{number}.txt", preset=preset)
        assert contents(Path(f"out{number}")) == contents(Path("out0"))


@pytest.mark.parametrize(
    ("name", "clean", "with_empty_rows"),
    [
        ("a.csv", "id,text\n1,{0}\n2,{1}\n", "id,text\r\n\r\n1,{0}\r\n,\r\n3,\r\n2,{1}\r\n\r\n"),
        (
            "a.jsonl",
            '{{"text":"{0}"}}\n{{"text":"{1}"}}',
            '\n{{"text":"{0}"}}\n\n{{"text":"{1}"}}\n\n',
        ),
    ],
)
def test_the_empty_rows_of_records_change_nothing(name, clean, with_empty_rows):
    for output, form in (("clean", clean), ("other", with_empty_rows)):
        Path(name).write_bytes(form.format(" ".join(W[:150]), " ".join(W[150:])).encode())
        trained(output, 400, name)
    assert contents(Path("clean")) == contents(Path("other"))


def test_a_file_that_is_all_indented_is_cut_too(monkeypatch):
    monkeypatch.setattr(plain_text, "FILE_TEXT_BYTES", 500)
    Path("a.txt").write_text("".join(f"  {word}\n" for word in W * 2))
    trained(size=300, files="a.txt")
    (source,) = huf.evaluate("out", "a.txt").tokenizers[0].sources
    assert (source.texts, source.bytes) == (6, Path("a.txt").stat().st_size)


@pytest.mark.filterwarnings("error", "ignore:min_count")
@pytest.mark.parametrize(("repeats", "flags"), [(50, ""), (2, "--min-count 2")])
def test_a_file_without_spaces_is_not_one_word(repeats, flags, run):
    Path("names.txt").write_text("".join(f"{word}\n" for word in sorted(set(W))) * repeats)
    assert run(*f"count names.txt -o a.tsv {flags}".split()).status == 0
    assert huf.WordCounts.load("a.tsv") == {f"{word}\n": repeats for word in W}


def test_a_limit_on_saved_counts_keeps_the_line_ends_too(run):
    run("count", *paragraphs(), "-o", "a.tsv")
    for output, source in (("text", "prose.txt"), ("counts", "--counts a.tsv")):
        run(*f"train {source} -o {output} --vocab-size 600 --min-count 3".split())
    assert contents(Path("text")) == contents(Path("counts"))
    assert len(encode(huf.load_tokenizer("text"), "\n\n")) == 1


@pytest.mark.parametrize("flags", ["--preset llm", "--preset byte-level", "--text-unit line"])
def test_counts_train_what_their_text_does(flags, run):
    files = source_files(6)
    run("count", *files, "-o", "a.tsv", *flags.split())
    run("train", "--counts", "a.tsv", "-o", "counts", "--vocab-size", 700)
    run("train", *files, "-o", "text", "--vocab-size", 700, *flags.split())
    assert contents(Path("counts")) == contents(Path("text"))
    if "--preset" in flags:
        assert huf.count_words(huf.load_tokenizer("text"), files) == huf.WordCounts.load("a.tsv")


@pytest.mark.parametrize("options", [{}, {"model": "bpe"}, {"preset": "byte-level"}], ids=str)
@pytest.mark.filterwarnings("ignore:.*both trained on and held out")
def test_every_reported_count_is_the_true_one(options):
    files = source_files(12)
    swept = huf.sweep(files, "sizes", [900, 2000], held_out=files[-1:], **options)
    trimmed = huf.resize("sizes/2000", files, "trimmed", vocab_size=900)
    evaluated = huf.evaluate("trimmed", files).tokenizers[0].sources
    compared = huf.compare("sizes/2000", "trimmed", files)
    before, after = true_count("sizes/2000", files), true_count("trimmed", files)
    assert (trimmed.tokens_before, trimmed.tokens_after) == (before, after)
    assert (compared.a.tokens, compared.b.tokens) == (before, after)
    assert sum(source.tokens for source in evaluated) == after
    assert swept.tokenizers[0].sources[0].tokens == true_count("sizes/900", files[-1:])
    assert len(compared.samples) == 6


@pytest.mark.slow
def test_smollm_trimmed_on_source_code_keeps_its_line_end_with_indentation():
    hub_file(SMOLLM, "tokenizer.json")
    files = [file for file in source_files(100) if file.stat().st_size]
    result = huf.resize(SMOLLM, files, "out", vocab_size=12_000)
    assert "ĊĠĠĠĠĠĠĠ" in saved("out")["model"]["vocab"]
    assert result.tokens_before == true_count(SMOLLM, files)
    assert result.tokens_after == true_count("out", files) < 1.01 * result.tokens_before


@pytest.mark.parametrize(
    "flags", ["--preset sentencepiece --character-coverage 1", "--text-unit sentence"]
)
def test_sweep_reads_the_held_out_text_in_the_unit_of_training(flags, run):
    lines = [" ".join(W[start : start + 5]) for start in range(295)]
    Path("a.txt").write_text("\n".join(lines) + "\n")
    Path("held.txt").write_text("\n\n".join(lines[:40]) + "\n")
    command = f"sweep a.txt --held-out held.txt -o sizes --vocab-sizes 400 --json {flags}"
    (source,) = json.loads(run(*command.split()).out)["tokenizers"][0]["sources"]
    assert (source["texts"], source["lossy_share"]) == (40, 0)


def test_a_chosen_unit_is_recorded_and_holds_for_resize_and_a_template():
    trained("lines", files=paragraphs(), text_unit="line")
    assert config("lines")["piece_rules"]["text_unit"] == "line"
    huf.resize("lines", "prose.txt", "grown", vocab_size=1000)
    for tokenizer in (huf.load_tokenizer("grown"), trained(files="prose.txt", template="lines")):
        assert len(encode(tokenizer, "\n\n")) == 2


def test_a_tokenizers_figures_do_not_depend_on_the_others():
    files = paragraphs()
    for preset in ("llm", "plain", "sentencepiece"):
        trained(preset, files=files, preset=preset)
    together = huf.evaluate(["sentencepiece", "llm", "plain"], files).tokenizers
    assert together == [huf.evaluate(one.name, files).tokenizers[0] for one in together]
    compared = huf.compare("sentencepiece", "llm", files)
    assert [compared.a.tokens, compared.b.tokens] == [one.sources[0].tokens for one in together[:2]]


def test_verify_sees_the_blank_lines_of_a_file():
    trained(files=paragraphs(), model="bpe")
    groups = huf.verify("out/tokenizer.model", "out", "prose.txt").groups
    lines = groups["texts of the files"]["texts"]
    assert groups["blocks of 20 texts"]["texts"] == -(-(2 * lines - 2) // 20)
