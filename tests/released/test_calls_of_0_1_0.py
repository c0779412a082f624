"""Every name, keyword and flag that release 0.1.0 documented. Add to this file; never take away."""

import json
from collections.abc import Mapping

import pytest
from tokenizers import Tokenizer

import hf_unigram_fix as huf

from ..support import (
    W,
    encode,
    hub_file,
    make,
    needs_transformers,
    pieces,
    python,
    real,
    write_model,
)

READING = {
    "text_field": "body",
    "file_format": "jsonl",
    "encoding": "latin-1",
    "verbatim": True,
    "skip_bad_records": True,
}
RUNNING = {
    "client": None,
    "min_count": 2,
    "max_words": 9999,
    "num_threads": 1,
    "show_progress": False,
}
TRAINER = {
    "vocab_size": 320,
    "show_progress": False,
    "special_tokens": ["<s>"],
    "initial_alphabet": ["ж"],
    "shrinking_factor": 0.5,
    "unk_token": "[UNK]",
    "max_piece_length": 4,
    "n_sub_iterations": 1,
    "seed_size": 2000,
    "recipe": "compression",
    "byte_fallback": True,
    "character_coverage": 0.9999,
    "num_threads": 1,
}
READING_FLAGS = "--text-field body --format jsonl --encoding latin-1 --verbatim --skip-bad-records"
COUNTING_FLAGS = f"{READING_FLAGS} --min-count 2 --max-words 9999 --threads 1 --no-progress"
TEXTS = [f"{word} café" for word in W] * 2
AUDIT = {"texts", "differing", "share", "loaded_as", "groups", "examples"}
DIFFERENCE = {"text", "expected_ids", "expected_pieces", "actual_ids", "actual_pieces"}
COMPARISON = {"texts", "bytes", "shared", "overlap", "a", "b", "samples"}
SIDE = {"name", "vocab_size", "tokens", "tokens_per_byte", "unknown_rate", "byte_fallback_rate"}
SIDE |= {"exclusive", "most_used_exclusive", "unused", "some_unused"}


@pytest.fixture(autouse=True)
def files(tmp_path, monkeypatch):
    """`corpus` is readable only with all of the reading options."""
    monkeypatch.chdir(tmp_path)
    records = (json.dumps({"body": text}, ensure_ascii=False) for text in TEXTS)
    (tmp_path / "corpus").write_text("\n".join([*records, "{broken"]), "latin-1")
    write_model("a.model", {"▁": -9, "a": -9, "b": -9, "ab": -2}, add_dummy_prefix=True)


pytestmark = pytest.mark.filterwarnings("ignore:Skipped 1 bad record")


def test_the_trainer():
    trainer, trained = huf.FixedUnigramTrainer(**TRAINER), set()
    assert huf.FixedUnigramTrainer().vocab_size == 8000
    for name, value in TRAINER.items():
        assert name == "special_tokens" or getattr(trainer, name) == value
        setattr(trainer, name, value)
    counts = huf.count_words(make(), texts=TEXTS)
    for call in (
        lambda t: trainer.train(tokenizer=t, files="corpus", **READING, **RUNNING),
        lambda t: trainer.train_from_iterator(tokenizer=t, texts=TEXTS, length=9, **RUNNING),
        lambda t: trainer.train_from_iterator(t, TEXTS, 9, **READING),
        lambda t: trainer.train_from_counts(tokenizer=t, counts=counts),
    ):
        tokenizer = make()
        assert call(tokenizer) is None
        trained.add(tokenizer.to_str())
    assert len(trained) == 1
    assert {"[UNK]", "<s>", "ж", "<0x00>", "café"} < set(pieces(tokenizer))


def test_word_counts():
    counts = huf.count_words(tokenizer=make(), files=["corpus"], **READING, **RUNNING)
    assert counts == huf.count_words(make(), None, texts=TEXTS, **READING, **RUNNING)
    assert isinstance(counts, huf.WordCounts) and isinstance(counts, Mapping)
    assert ((counts + counts)["▁café"], counts.left_out) == (1200, 0)
    counts.save(path="a.tsv")
    assert huf.WordCounts.load(path="a.tsv", tokenizer=make()) == counts
    assert huf.WordCounts.load("a.tsv").pipeline == counts.pipeline


def test_the_encoder():
    encoder, expected = huf.SentencePieceEncoder(path="a.model"), real("a.model").encode("ab a")
    assert encoder.encode(text="ab a") == expected
    assert encoder.encode_batch(texts=["ab a"], num_threads=1) == [expected]


def test_conversion_and_back():
    options, ids = {"add_bos": False, "add_eos": True, "standard": True}, [3, 6]
    report = huf.convert(model="a.model", output="out", **options)
    assert (report.form, report.exact, report.obstacles, report.notes) == ("merges", True, [], [])
    assert (report.counter_example, report.audit.differing) == (None, 0)
    assert "all strings" in report.proof
    for one in (huf.from_sentencepiece(path="a.model", **options), huf.load_tokenizer(path="out")):
        assert isinstance(one, Tokenizer)
        assert encode(one, "ab", specials=True) == [*ids, 2]
    assert encode(huf.from_sentencepiece("a.model"), "ab", specials=True) == [1, *ids]
    assert huf.export(tokenizer="out", output="b.model").differing == 0
    assert real("b.model").encode("ab") == ids


def test_the_reports(cyclic_model):
    huf.convert(cyclic_model, "out", standard=True)
    audit = huf.verify(model=cyclic_model, tokenizer="out", files="corpus", **READING)
    assert set(dir(audit)) >= AUDIT and set(dir(audit.examples[0])) >= DIFFERENCE
    assert audit.groups["texts of the files"]["texts"] == 600
    result = huf.compare(a="out", b="a.model", files="corpus", **READING)
    assert result == huf.compare("out", "a.model", texts=TEXTS, **READING)
    assert set(vars(result)) >= COMPARISON and set(vars(result.a)) >= SIDE


def test_resize():
    huf.FixedUnigramTrainer(**TRAINER).train_from_iterator(old := make(), TEXTS)
    grown = huf.resize(tokenizer=old, files="corpus", output="a", vocab_size=330, **READING)
    assert grown == huf.resize(old, None, "b", vocab_size=330, texts=TEXTS, **RUNNING)
    assert (grown.old_size, grown.new_size, grown.old_to_new[319]) == (320, 330, 319)


@pytest.mark.filterwarnings("ignore:.*begins like JSON Lines")
def test_the_errors():
    assert issubclass(huf.InputError, ValueError)
    for files, error in (("corpus", huf.InputError), ("absent", FileNotFoundError), (1, TypeError)):
        with pytest.raises(error):
            huf.count_words(make(), [files])


@needs_transformers
def test_the_transformers_module(cyclic_model):
    from transformers import AutoTokenizer

    import hf_unigram_fix.transformers as hft

    hub_file("google-t5/t5-small", "tokenizer.json")
    new = hft.train_new_from_iterator(
        old=AutoTokenizer.from_pretrained("google-t5/t5-small"),
        texts=TEXTS,
        length=9,
        new_special_tokens=["<new>"],
        special_tokens_map={"</s>": "<end>"},
        **TRAINER | {"vocab_size": 420},
    )
    assert (len(new), new.eos_token) == (420, "<end>")
    assert {"<new>", "<s>", "[UNK]", "ж"} < new.get_vocab().keys()
    one = hft.SentencePieceAdapterTokenizer(tokenizer_object=huf.from_sentencepiece(cyclic_model))
    assert one.encode("aba") == [1, *real(cyclic_model).encode("aba")]


def test_the_commands(run, cyclic_model):
    training = (
        "--vocab-size 320 --recipe compression --special-token <s> --unk-token [UNK] --seed-size "
        "2000 --initial-alphabet ж --character-coverage 0.9999 --max-piece-length 4 "
        "--shrinking-factor 0.5 --n-sub-iterations 1"
    )
    for line in (
        f"train corpus -o a {training} --byte-fallback {COUNTING_FLAGS}",
        f"count corpus --output a.tsv --template a {COUNTING_FLAGS}",
        f"train a.tsv --output b --counts --template a {training} --no-byte-fallback --progress",
        f"resize a corpus --output c --vocab-size 330 {COUNTING_FLAGS}",
        f"compare a c corpus --html a.html {READING_FLAGS}",
        "export a --output b.model",
        "convert a.model --output d --add-bos --no-add-eos",
        f"convert {cyclic_model} -o e --standard --no-add-bos --add-eos",
        f"verify a.model d corpus {READING_FLAGS}",
        "--version",
        "train -h",
    ):
        assert run(*line.split()).status == 0, line
    assert [len(pieces(huf.load_tokenizer(name))) for name in "abc"] == [320, 320, 330]

    audit = run("verify", cyclic_model, "e", "--json")
    assert audit.status == 1
    assert set(report := json.loads(audit.out)) >= AUDIT
    assert set(report["examples"][0]) >= DIFFERENCE
    report = json.loads(run(*f"compare a c corpus --json {READING_FLAGS}".split()).out)
    assert set(report) >= COMPARISON and set(report["b"]) >= SIDE
    assert set(report["samples"][0]) >= {"text", "a", "b"}
    for command in ("train", "count", "resize"):  # The tests of the cluster use this flag.
        assert "--scheduler ADDRESS" in run(command, "--help").out
    assert huf.__version__ in python("-m", "hf_unigram_fix", "--version").stdout
