"""`--balance`: weights under which each language takes the same number of tokens."""

import json
import random
import re
import tarfile
from pathlib import Path

import numpy as np
import pytest

import hf_unigram_fix as huf
from hf_unigram_fix.read.streams import Reader
from hf_unigram_fix.training.weight_search import WeightSearch

from ..support import FIXTURES, contents, encode_all, prose, shared

pytestmark = pytest.mark.compiled

# Made-up languages: for each, its letters, the length of its words, and the lines of its corpus.
LANGUAGES = {
    "a": ("abcdefghijklmn", 5, 6000),
    "b": ("бвгдежзиклмноп", 6, 900),
    "c": ("βγδεζηθικλμνξπ", 4, 600),
}
FILES = [f"{name}.txt" for name in LANGUAGES]
BALANCE = {f"{name}.txt": f"{name}.dev" for name in LANGUAGES}
FLAGS = [part for pair in BALANCE.items() for part in ("--balance", *pair)]
SIZE = 1200
QUIET = {"show_progress": False}


def say(name, seed, lines):
    """With one seed, the text says the same in every language."""
    letters, length, _ = LANGUAGES[name]
    spelling, meaning = random.Random(name), random.Random(seed)
    words = ["".join(spelling.choices(letters, k=length)) for _ in range(900)]
    said = meaning.choices(words, [1 / rank for rank in range(1, 901)], k=8 * lines)
    return "".join(" ".join(said[8 * line :][:8]) + "\n" for line in range(lines))


@pytest.fixture(autouse=True)
def place(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for name, (_, _, lines) in LANGUAGES.items():
        Path(f"{name}.txt").write_text(say(name, name, lines // 2), "utf-8")
        Path(f"{name}.dev").write_text(say(name, 0, 200), "utf-8")


def costs(folder, paths=("a.dev", "b.dev", "c.dev")):
    texts = [Path(path).read_text("utf-8") for path in paths]
    return list(map(len, encode_all(huf.load_tokenizer(folder), texts)))


def spread(tokens):
    return max(tokens) / min(tokens)


@pytest.mark.parametrize(
    "options",
    [
        "",
        "--preset byte-level",
        "--model bpe --phrases",
        "--preset sentencepiece",
        "--preset byte-level --sample-mb 0.02",
    ],
)
def test_the_languages_come_level_and_the_printed_weights_repeat_it(options, run):
    train = ["train", *FILES, "--vocab-size", SIZE, "--no-progress", *options.split()]
    result = run(*train, "-o", "fair", *FLAGS, "--threads", 2)
    assert result.err.count("Warning") == ("--sample-mb" in options)
    shown = result.out
    run(*train, "-o", "plain")
    assert spread(costs("fair")) < 1.05 < 1.3 < spread(costs("plain"))
    counted = huf.evaluate("fair", list(BALANCE.values())).tokenizers[0].sources
    cheapest = min(source.tokens for source in counted)
    for name, source in zip(FILES, counted, strict=True):
        assert re.search(
            rf"{name} +\S+ +{source.tokens:,} +{source.tokens / cheapest:.2f}\n", shown
        )

    (weights,) = re.findall(r"--weights (\S+)", shown)
    run(*train, "-o", "again", "--weights", weights, "--threads", 1)
    assert contents(Path("again"))["tokenizer.json"] == contents(Path("fair"))["tokenizer.json"]
    record = json.loads(Path("fair/tokenizer_config.json").read_bytes())["balanced_weights"]
    assert record == {"format": 1, "weights": list(map(float, weights.split(",")))}


def test_the_corpus_is_read_once_and_counts_threads_and_a_sweep_give_the_same(run, monkeypatch):
    opened = []
    stored_bytes = Reader._stored_bytes
    monkeypatch.setattr(
        Reader,
        "_stored_bytes",
        lambda self: (opened.append(self.source.name), stored_bytes(self))[1],
    )
    options = {"preset": "byte-level", "balance": BALANCE, **QUIET}
    result = huf.train(FILES, "fair", SIZE, **options)
    assert result.balance.rounds > 1 and [opened.count(name) for name in FILES] == [1, 1, 1]

    huf.train(FILES, "one", SIZE, num_threads=1, **options)
    swept = huf.sweep(FILES, "sizes", [900, SIZE], held_out="a.dev", **options)
    assert swept.balance[1] == result.balance
    for name in FILES:
        run("count", name, "-o", f"{name}.tsv", "--preset", "byte-level")
    options["balance"] = {f"{name}.tsv": file for name, file in BALANCE.items()}
    huf.train(list(options["balance"]), "counted", SIZE, counts=True, **options)
    for folder in ("one", f"sizes/{SIZE}", "counted"):
        assert contents(Path(folder)) == contents(Path("fair")), folder
    command = ["sweep", *FILES, "-o", "sizes", "--vocab-sizes", 900, "--held-out", "a.dev", *FLAGS]
    assert "The balance at 900" in run(*command).out


@pytest.mark.parametrize("mixing", [{}, {"weights": [1, 1, 1, 3]}, {"temperature": 2}])
def test_a_source_without_a_translation_keeps_its_share(mixing):
    Path("code.txt").write_text("\n".join(prose()[:900]), "utf-8")
    options = {"preset": "byte-level", "weights": [1] * 4, **mixing, **QUIET}
    unbalanced = huf.train([*FILES, "code.txt"], "plain", SIZE, **options)
    balanced = huf.train([*FILES, "code.txt"], "fair", SIZE, balance=BALANCE, **options)
    assert balanced.shares[3].after == pytest.approx(unbalanced.shares[3].after, rel=1e-3)
    assert spread(costs("fair")) < 1.05


def test_sources_with_one_translation_are_one_language():
    Path("more.txt").write_text(say("b", "more", 100), "utf-8")
    balance = BALANCE | {"more.txt": "./b.dev"}
    result = huf.train([*FILES, "more.txt"], "fair", SIZE, balance=balance, **QUIET).balance
    assert [language.name for language in result.languages] == ["a.txt", "b.txt, more.txt", "c.txt"]
    assert result.weights[1] == result.weights[3]


@pytest.mark.parametrize("fault", ["little text", "noise"])
def test_a_language_that_cannot_come_level_is_named_and_drains_no_other(fault, run):
    options = {"preset": "byte-level", "balance": BALANCE, **QUIET}
    huf.train(FILES, "clean", SIZE, **options)
    if fault == "little text":
        Path("b.txt").write_text(say("b", 1, 2), "utf-8")
    else:
        lines = say("b", 0, 200).splitlines()
        noise = random.Random(0)
        noisy = [f"{line} {noise.randrange(10**14, 10**15)}\n" for line in lines]
        Path("b.dev").write_text("".join(noisy), "utf-8")
    with pytest.warns(UserWarning, match=r"^b\.txt cannot come level"):
        result = huf.train(FILES, "fair", SIZE, **options)
    assert [language.is_stuck for language in result.balance.languages] == [False, True, False]
    others, clean = costs("fair")[::2], costs("clean")[::2]
    assert spread(others) < 1.03 and max(others) < 1.03 * max(clean)


@pytest.mark.parametrize("languages", [2, 10, 100])
def test_the_rounds_do_not_grow_with_the_languages(languages):
    """A model of training, in which a language's tokens fall with its share of the weight."""
    generator = np.random.default_rng(languages)
    sizes, slopes = (
        generator.uniform(9000, 11_000, languages),
        generator.uniform(0.13, 0.25, languages),
    )
    search = WeightSearch(languages)
    while not search.is_over:
        shares = np.exp(search.boosts) / np.exp(search.boosts).mean()
        search.record(tokens := sizes / shares**slopes)
    assert search.rounds <= 5 and spread(tokens) < 1.02 and not search.is_stuck.any()


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        ("--balance a.txt a.dev", "at least two languages"),
        ("--balance a.txt a.dev --balance b.txt a.dev", "at least two languages"),
        ("--balance a.txt a.dev --balance d.txt b.dev", "d.txt, which is not among the files"),
        ("--balance a.txt a.dev --balance ./a.txt b.dev", "twice"),
        ("--balance a.txt a.dev --balance a.txt b.dev", "twice"),
        ("--balance a.txt a.dev --balance b.txt gone.dev", "gone.dev"),
        ("--balance a.txt a.dev --balance b.txt empty.dev", "empty.dev is empty"),
        (
            "--balance a.txt short.dev --balance b.txt b.dev --balance c.txt c.dev",
            "short.dev has 199 lines, and b.dev has 200",
        ),
    ],
)
def test_wrong_translations_are_refused(flags, message, run):
    Path("short.dev").write_text(say("a", 0, 199))
    Path("empty.dev").write_text("\n")
    result = run("train", *FILES, "-o", "out", *flags.split())
    assert (result.status, message in result.err) == (2, True), result.err
    assert "Counting" not in result.err and not Path("out").exists()


def test_translations_as_people_save_them_give_the_same_weights():
    options = {"preset": "byte-level", "balance": BALANCE, **QUIET}
    clean = huf.train(FILES, "clean", SIZE, **options)
    Path("a.dev").write_bytes(say("a", 0, 200).strip().replace("\n", "\r\n").encode("utf-8-sig"))
    Path("b.dev").write_bytes(say("b", 0, 200).encode("utf-16"))
    assert huf.train(FILES, "saved", SIZE, **options) == clean


def test_the_stock_trainers_name_points_here():
    with pytest.raises(ImportError, match="train --balance"):
        from hf_unigram_fix.trainers import ParityBpeTrainer  # noqa: F401


def test_the_first_format_of_the_record_opens_and_does_not_outlast_new_training():
    assert huf.resize(FIXTURES / "balanced-1", "a.txt", "grown", add=5, **QUIET).old_size == 300
    assert "balanced_weights" in Path("grown/tokenizer_config.json").read_text()
    huf.train("a.txt", "new", 300, template=FIXTURES / "balanced-1", **QUIET)
    assert "balanced_weights" not in Path("new/tokenizer_config.json").read_text()


@pytest.mark.slow
@pytest.mark.parametrize(("preset", "gain"), [("byte-level", 0.02), ("llm", 0.06)])
def test_ten_real_languages_are_cheaper_than_with_the_stock_parity_trainer(preset, gain):
    with tarfile.open(shared("corpora/parallel.tar.xz")) as archive:
        for member in filter(tarfile.TarInfo.isfile, archive):
            Path(Path(member.name).name).write_bytes(archive.extractfile(member).read())
    sources = sorted(map(str, Path().glob("*.train.txt")))
    balance = {source: source.replace("train", "dev") for source in sources}
    huf.train(sources, "fair", 16_000, preset=preset, balance=balance, **QUIET)
    tokens = costs("fair", sorted(Path().glob("*.test.txt")))
    assert len(tokens) == 10 and spread(tokens) <= 1.05
    # The stock trainer's figures are those of `python -m benchmarks balance`.
    assert max(tokens) <= (1 - gain) * 11_432 and np.mean(tokens) <= (1 - gain) * 11_309
