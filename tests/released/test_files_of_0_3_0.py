"""What users stored with release 0.3.0 opens whole. That release wrote the fixtures.

Its commands all read `corpus.txt`, which lies among them.
"""

import json
import pickle

import pytest

import hf_unigram_fix as huf
from hf_unigram_fix import trainers

from ..support import FIXTURES, encode, needs_transformers, real, runnable
from .test_files_of_0_2_0 import BARE_BPE, PICKLED_OPTIONS, trained_by

STORED = FIXTURES / "release-0.3.0"
CORPUS = STORED / "corpus.txt"
TEXT = "the cat of the кот 7\n"
IDS = {
    "unigram": [267, 270, 262, 260, 276, 284, 285, 286, 276, 59, 277],
    "bpe": [262, 279, 267, 263, 307, 212, 190, 212, 194, 213, 134, 307, 59, 291],
    "byte-level": [260, 277, 265, 261, 34, 210, 188, 210, 192, 211, 132, 34, 57, 12],
    "phrases": [259, 276, 283, 33, 209, 187, 209, 191, 210, 131, 33, 56, 11],
    "sampled": [267, 270, 262, 260, 277, 212, 190, 212, 194, 213, 134, 277, 59, 278],
    "resized": [260, 277, 265, 261, 34, 210, 188, 210, 192, 211, 132, 34, 57, 12],
}


def unpickled(name):
    return pickle.loads((STORED / "pickles" / f"{name}.pickle").read_bytes())


def model_in(folder):
    return json.loads((folder / "tokenizer.json").read_bytes())["model"]


def rules_in(folder):
    rules = json.loads((folder / "tokenizer_config.json").read_bytes())["piece_rules"]
    return {name: value for name, value in rules.items() if name != "format"}


@pytest.mark.parametrize("name", IDS)
def test_a_folder_gives_its_ids(name):
    assert encode(huf.load_tokenizer(STORED / name), TEXT) == IDS[name]


@pytest.mark.parametrize("name", IDS)
def test_a_folder_passes_its_rules_on_as_a_template_and_through_resize(name, tmp_path):
    options = {"vocab_size": 285, "show_progress": False}
    huf.train(CORPUS, tmp_path / "trained", template=STORED / name, **options)
    huf.resize(STORED / name, CORPUS, tmp_path / "resized", **options)
    assert rules_in(tmp_path / "trained") == rules_in(STORED / name)
    assert rules_in(tmp_path / "resized") == rules_in(STORED / name)


@pytest.mark.parametrize(
    ("name", "folder", "size"), [("llm", "unigram", 300), ("byte-level", "byte-level", 290)]
)
def test_counts_train_what_their_text_did(name, folder, size, tmp_path):
    specials = ["<|endoftext|>", "<|im_end|>"] if name == "byte-level" else []
    huf.train(STORED / f"{name}.tsv", tmp_path, size, counts=True, special_tokens=specials)
    assert model_in(tmp_path) == model_in(STORED / folder)


@pytest.mark.parametrize("preset", ["llm", "byte-level"])
def test_counts_train_together_with_new_ones(preset, run, tmp_path):
    (tmp_path / "new.txt").write_text("zebra zebra zebra\n\n" * 50)
    counted = run("count", tmp_path / "new.txt", "-o", tmp_path / "new.tsv", "--preset", preset)
    files = [STORED / f"{preset}.tsv", tmp_path / "new.tsv"]
    trained = run("train", "--counts", *files, "-o", tmp_path / "out", "--vocab-size", 300)
    assert (counted.status, trained.status, "Warning" in trained.err) == (0, 0, False)
    assert len(encode(huf.load_tokenizer(tmp_path / "out"), " the zebra")) == 2


def test_sampled_counts_keep_what_they_omit_in_a_pickle_and_in_a_file(tmp_path):
    for counts in (unpickled("counts"), huf.WordCounts.load(STORED / "sampled.tsv")):
        counts.save(tmp_path / "again.tsv")
        assert (tmp_path / "again.tsv").read_bytes() == (STORED / "sampled.tsv").read_bytes()


def test_ranks_and_their_settings_convert(tmp_path):
    assert huf.convert(STORED / "ranks.tiktoken", tmp_path).exact
    assert encode(huf.load_tokenizer(tmp_path), TEXT + "<|im_end|>") == [*IDS["byte-level"], 1]


@pytest.mark.parametrize("name", ["bpe/tokenizer.model", "exported.model", "spm.model"])
def test_a_model_converts(name, tmp_path):
    assert huf.convert(STORED / name, tmp_path).exact
    assert encode(huf.load_tokenizer(tmp_path), TEXT) == real(STORED / name).encode(TEXT)


def test_an_id_map_is_written_as_it_was(tmp_path):
    huf.resize(STORED / "byte-level", CORPUS, tmp_path, vocab_size=280, text_unit="line")
    assert (tmp_path / "id_map.json").read_bytes() == (STORED / "resized/id_map.json").read_bytes()


def test_pickled_trainers_train_as_new_ones_with_their_options():
    stock = {"vocab_size": 60, "min_frequency": 2, "special_tokens": ["[UNK]"]}
    word_level = {"type": "WordLevel", "vocab": {"[UNK]": 0}, "unk_token": "[UNK]"}
    word_piece = word_level | {
        "type": "WordPiece",
        "continuing_subword_prefix": "##",
        "max_input_chars_per_word": 100,
    }
    unigram = huf.FixedUnigramTrainer(recipe="compression", seed_size=500, **PICKLED_OPTIONS)
    bpe = trainers.BpeTrainer(end_of_word_suffix="</w>", max_token_length=5, **stock)
    new = {
        "unigram": (unigram, None),
        "sentencepiece-bpe": (huf.SentencePieceBpeTrainer(**PICKLED_OPTIONS), BARE_BPE),
        "bpe": (bpe, BARE_BPE),
        "wordpiece": (trainers.WordPieceTrainer(limit_alphabet=9, **stock), word_piece),
        "wordlevel": (trainers.WordLevelTrainer(**stock), word_level),
    }
    old = unpickled("trainers")
    assert old.keys() == new.keys()
    for name, (trainer, model) in new.items():
        assert trained_by(old[name], model) == trained_by(trainer, model), name


def test_a_pickled_encoder_encodes_and_decodes(cyclic_model):
    encoder = unpickled("encoder")
    assert encoder.encode("aba bab cé") == real(cyclic_model).encode("aba bab cé")
    assert encoder.decode(encoder.encode("aba bab cé")) == "aba bab cé"


def test_a_pickled_encoder_keeps_its_denormalizer():
    encoder = unpickled("encoder-with-denormalizer")  # Its one rule turns "e" into "EE".
    assert encoder.decode(encoder.encode("the hat")) == "thEE hat"


def test_adapters_give_sentencepieces_ids(cyclic_model):
    model = real(cyclic_model)
    start = [1, *model.encode("aba bab"), 2]
    first = huf.load_tokenizer(STORED / "adapter-1")
    assert runnable(first).encode("aba bab</s>ab").ids == [*start, *model.encode("ab")]
    for second in (unpickled("adapter"), huf.load_tokenizer(STORED / "adapter-2")):
        assert runnable(second).encode("aba bab</s>ab").ids == [*start, model.piece_to_id("ab")]


@needs_transformers
def test_a_pickled_adapter_of_transformers_gives_sentencepieces_ids(cyclic_model):
    ids = unpickled("transformers-adapter").encode("aba bab")
    assert ids == [1, *real(cyclic_model).encode("aba bab")]


def test_pickled_reports_keep_their_fields():
    reports = unpickled("reports")
    assert all(map(repr, reports.values()))

    assert [share.after for share in reports["train"].shares] == [0.25, 0.75]
    assert (reports["resize"].old_size, reports["resize"].new_size) == (310, 300)
    assert 0 < reports["resize"].tokens_before <= reports["resize"].tokens_after
    (report,) = reports["evaluate"].tokenizers
    assert (report.gini, report.sources[1].tokens, report.sources[1].relative_tokens) == (0, 267, 1)
    assert (reports["compare"].shared, reports["compare"].a.tokens) == (178, 2)
    assert reports["inspect"].texts[0].ids == IDS["byte-level"][:2]
    assert reports["inspect"].runs_in["tiktoken"].exact
    assert (reports["convert"].counter_example, reports["convert"].exact) == ("bab", False)
    assert (reports["verify"].differing, reports["verify"].exact) == (314, False)
    assert (reports["export"].runtime, reports["export"].obstacles) == ("tiktoken", [])


def test_pickled_errors_keep_their_class_and_message():
    errors = unpickled("errors")
    assert all(isinstance(error, huf.InputError) for error in errors.values())
    assert isinstance(errors["spm"], RuntimeError)
    assert "too small" in str(errors["size"])
    assert "line 2" in str(errors["record"])
