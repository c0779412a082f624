"""Every name, keyword and flag that release 0.2.0 added. Add to this file; never take away."""

import io
import json
import pickle
from pathlib import Path

import pytest
import sentencepiece

import hf_unigram_fix as huf
import hf_unigram_fix.sentencepiece as spm

from ..support import W, contents, encode, make, needs_transformers, real, tokens, write_model

TEXTS = [f"{word} café 42" for word in W] * 2
BARE_BPE = {"type": "BPE", "vocab": {}, "merges": []}
READING = {"text_field": "2", "header": False, "text_unit": "sentence", "file_format": "csv"}
READING_FLAGS = "--text-field 2 --no-header --text-unit sentence --format csv"
HUB = {"revision": None, "subfolder": "inner", "token": None}
HUB_FLAGS = "--revision main --subfolder inner --token none"
PIECE_RULES = {"split_by_unicode_script": True, "split_digits": True}
TRAINER = {
    "vocab_size": 320,
    "show_progress": False,
    "special_tokens": ["<s>", "</s>"],
    "initial_alphabet": ["ж"],
    "unk_token": "[UNK]",
    "max_piece_length": 5,
    "byte_fallback": True,
    "character_coverage": "auto",
    "num_threads": 1,
    **PIECE_RULES,
}
UNIGRAM_DEFAULTS = {
    "recipe": "likelihood",
    "shrinking_factor": 0.75,
    "n_sub_iterations": 2,
    "seed_size": None,
}
SETTINGS = {
    "preset": "plain",
    "normalize": "nfkc",
    "prefix_space": True,
    "spaces": "runs",
    "add_bos": True,
    "add_eos": True,
    "user_symbols": ["<sep>"],
    "reserved": 2,
    "chat_template": "chat.jinja",
    "weights": [1, 3],
    "temperature": 2,
}
SETTINGS_FLAGS = (
    "--preset plain --normalize nfkc --prefix-space --spaces runs --add-bos --add-eos "
    "--user-symbol <sep> --reserved 2 --chat-template chat.jinja --weights 1,3 --temperature 2"
)
TRAINER_FLAGS = (
    "--vocab-size 320 --no-progress --special-token <s> --special-token </s> --initial-alphabet ж "
    "--unk-token [UNK] --max-piece-length 5 --byte-fallback --character-coverage auto --threads 1 "
    "--split-scripts --split-digits"
)
REPORT = {"name", "vocab_size", "unreachable", "hardly_seen", "sources"}
FIGURES = {
    "name",
    "texts",
    "bytes",
    "words",
    "tokens",
    "bytes_per_token",
    "tokens_per_word",
    "unknown_rate",
    "byte_fallback_rate",
    "lossy_share",
    "vocabulary_used",
    "renyi_efficiency",
}


@pytest.fixture(autouse=True)
def files(tmp_path, monkeypatch):
    """`table` is readable only with the reading options, and `published` with its subfolder."""
    monkeypatch.chdir(tmp_path)
    Path("table").write_text("".join(f"7,{text}\n" for text in TEXTS), "utf-8")
    Path("lines.txt").write_text("\n".join(TEXTS), "utf-8")
    Path("chat.jinja").write_text("{{ messages[0].content }}")
    Path("published/inner").mkdir(parents=True)
    scores = {"▁": -9, "a": -9, "b": -9, "ab": -2}
    write_model("published/inner/tokenizer.model", scores, add_dummy_prefix=True)


@pytest.mark.parametrize("model", ["unigram", "bpe"])
def test_train_writes_what_the_command_writes(model, run):
    keywords = TRAINER | SETTINGS | READING | {"scheduler": None, "client": None}
    report = huf.train(files=["table"] * 2, output="a", model=model, counts=False, **keywords)
    assert report.vocab_size == 320
    shares = [(share.name, share.before, round(share.after, 2)) for share in report.shares]
    assert shares == [("table", 0.5, 0.25), ("table", 0.5, 0.75)]

    flags = f"--model {model} {TRAINER_FLAGS} {SETTINGS_FLAGS} {READING_FLAGS}"
    assert run(*f"train table table -o b {flags}".split()).status == 0
    assert contents(Path("a")) == contents(Path("b"))
    assert tokens(huf.load_tokenizer("a"), "café<sep>", specials=True) == [
        "<s>",
        "▁café",
        "<sep>",
        "</s>",
    ]


def test_train_takes_texts_counts_a_template_and_positions():
    assert huf.train("lines.txt", "a", 300, show_progress=False).shares == ()
    template = huf.load_tokenizer("a")
    huf.count_words(template, texts=TEXTS, length=600).save("a.tsv")
    huf.train(None, "b", 300, texts=TEXTS, template="a")
    huf.train("a.tsv", "c", 300, counts=True, template="a")
    assert contents(Path("b")) == contents(Path("c"))
    assert huf.train("lines.txt", "d", 300, template=template).vocab_size == 300


def test_the_bpe_trainer():
    assert huf.SentencePieceBpeTrainer().vocab_size == 8000
    trainer = huf.SentencePieceBpeTrainer(**TRAINER)
    for name, value in TRAINER.items():
        assert name == "special_tokens" or getattr(trainer, name) == value
        setattr(trainer, name, value)
    counts = huf.count_words(make(), texts=TEXTS)
    trained = set()
    for call in (
        lambda t: trainer.train(tokenizer=t, files="table", **READING),
        lambda t: trainer.train_from_iterator(tokenizer=t, texts=TEXTS, length=9),
        lambda t: trainer.train_from_counts(tokenizer=t, counts=counts),
        lambda t: t.train(["table"], trainer, **READING),
        lambda t: t.train_from_iterator(TEXTS, pickle.loads(pickle.dumps(trainer))),
    ):
        tokenizer = make(model=BARE_BPE)
        assert call(tokenizer) is None
        trained.add(tokenizer.to_str())
    assert len(trained) == 1
    assert tokens(tokenizer, "café") == ["▁café"]


def test_bpe_takes_the_options_of_unigram_only_at_their_defaults():
    assert huf.SentencePieceBpeTrainer(vocab_size=9, **UNIGRAM_DEFAULTS).vocab_size == 9
    assert huf.train("lines.txt", "a", 300, model="bpe", **UNIGRAM_DEFAULTS).vocab_size == 300
    with pytest.raises(huf.InputError, match="seed_size"):
        huf.SentencePieceBpeTrainer(seed_size=5)
    with pytest.raises(huf.InputError, match="recipe"):
        huf.train("lines.txt", "a", 300, model="bpe", recipe="compression")


def test_the_unigram_trainers_new_options_and_weighted_counts():
    trainer = huf.FixedUnigramTrainer(**TRAINER, **UNIGRAM_DEFAULTS)
    assert (trainer.split_digits, trainer.character_coverage) == (True, "auto")
    counts = huf.count_words(make(), "table", scheduler=None, **READING)
    assert (counts * 2.5)["▁café"] == (2.5 * counts)["▁café"] == 1500
    tokenizer = make()
    trainer.train_from_counts(tokenizer, counts * 2.5)
    assert len(tokens(tokenizer, "42")) == 3


def test_the_options_for_the_hub_and_for_ids():
    report = huf.convert("published", "out/inner", ids="model", **HUB)
    assert report.exact
    assert encode(huf.from_sentencepiece("published", ids="model", **HUB), "ab") == [3, 6]
    assert encode(huf.load_tokenizer("out", **HUB), "ab") == [3, 6]
    assert huf.verify("published", "out/inner", "table", **READING, **HUB).differing == 0
    assert huf.export("out", "b.model", **HUB).differing == 0


def test_resize():
    huf.train("lines.txt", "old/inner", 300, model="bpe")
    options = {"only_script": "Cyrillic", "keep": "é", **PIECE_RULES, **HUB}
    grown = huf.resize("old", None, "a", vocab_size=304, texts=["кот cat"] * 9, length=9, **options)
    assert (grown.old_size, grown.new_size) == (300, 304)
    shrunk = huf.resize("a", "table", "b", vocab_size=290, only_script=["Latin"], **READING)
    assert (shrunk.new_size, len(shrunk.old_to_new)) == (290, 290)


def test_evaluate():
    huf.train("lines.txt", "a", 300)
    (report,) = huf.evaluate(tokenizers=["a"], files="table", **READING).tokenizers
    assert set(vars(report)) >= REPORT
    assert set(vars(report.sources[0])) >= FIGURES
    (from_texts,) = huf.evaluate("a", texts=TEXTS).tokenizers
    assert from_texts.sources[0].tokens == report.sources[0].tokens


def test_the_sentencepiece_module():
    flags = {"vocab_size": 60, "model_type": "bpe", "minloglevel": 2}
    assert spm.SentencePieceTrainer.train(input="lines.txt", model_prefix="a", **flags) is None
    spm.SentencePieceTrainer.Train("--input=lines.txt --model_prefix=b --vocab_size=60")
    assert real("a.model").get_piece_size() == real("b.model").get_piece_size() == 60
    assert len(Path("a.vocab").read_text("utf-8").splitlines()) == 60

    written = io.BytesIO()
    normalizer = sentencepiece.SentencePieceNormalizer(
        rule_name="nfkc_cf", add_dummy_prefix=True, escape_whitespaces=True
    )
    spm.SentencePieceTrainer.train(
        arg=None,
        logstream=io.StringIO(),
        sentence_iterator=iter(TEXTS),
        model_writer=written,
        normalizer=normalizer,
        **flags,
    )
    processor = spm.SentencePieceProcessor(model_proto=written.getvalue())
    assert processor.encode("CAFÉ", out_type=str) == ["▁café"]

    with pytest.raises(RuntimeError) as refusal:
        spm.SentencePieceTrainer.train(sentence_reader=iter(TEXTS), no_such_flag=1)
    assert isinstance(refusal.value, huf.InputError)


@needs_transformers
def test_resize_model():
    from transformers import GPT2Config, GPT2LMHeadModel

    from hf_unigram_fix.transformers import resize_model

    huf.train("lines.txt", "old", 300)
    huf.resize("old", "lines.txt", "new", vocab_size=310)
    sizes = {"vocab_size": 300, "n_embd": 8, "n_head": 1, "n_layer": 1}
    model = GPT2LMHeadModel(GPT2Config(bos_token_id=1, eos_token_id=2, **sizes))
    assert resize_model(model=model, old_tokenizer="old", new_tokenizer="new") is None
    assert model.get_input_embeddings().num_embeddings == 310


def test_the_commands(run):
    without = "--no-prefix-space --no-split-scripts --no-split-digits --no-add-bos --no-add-eos"
    pipeline = "--preset sentencepiece --normalize nmt_nfkc_cf --prefix-space --spaces squeeze"
    for line in (
        f"train lines.txt -o old/inner --vocab-size 300 --preset llm {without} --header",
        f"count table -o a.tsv {pipeline} {READING_FLAGS}",
        f"train a.tsv -o a --counts --vocab-size 60 {pipeline}",
        f"resize old lines.txt -o b --vocab-size 310 --only-script Latin --keep é {HUB_FLAGS}",
        f"resize a table -o c --vocab-size 50 --split-scripts --no-split-digits {READING_FLAGS}",
        f"evaluate table -t a --tokenizer b --html a.html {READING_FLAGS}",
        f"compare a b table {READING_FLAGS}",
        f"convert published -o d --ids model {HUB_FLAGS}",
        f"verify published d table {READING_FLAGS} {HUB_FLAGS}",
        f"export old -o a.model {HUB_FLAGS}",
        "spm-train --input=lines.txt --model_prefix m --vocab_size 300 --byte_fallback",
    ):
        result = run(*line.split())
        assert result.status == 0, (line, result.err)
    assert "<svg" in Path("a.html").read_text("utf-8")
    assert real("m.model").get_piece_size() == 300

    (report,) = json.loads(run("evaluate", "lines.txt", "-t", "a", "--json").out)["tokenizers"]
    assert set(report) >= REPORT
    assert set(report["sources"][0]) >= FIGURES
    assert "[model|folder]" in run("convert", "--help").out
