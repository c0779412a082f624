"""What users stored with release 0.2.0 opens whole. That release wrote the fixtures."""

import json
import pickle

import pytest
from tokenizers import AddedToken

import hf_unigram_fix as huf

from ..support import FIXTURES, W, contents, encode, make, needs_transformers, real, runnable

STORED = FIXTURES / "release-0.2.0"
TEXT = "aba bab cé"
BARE_BPE = {"type": "BPE", "vocab": {}, "merges": []}
PICKLED_OPTIONS = {
    "vocab_size": 40,
    "special_tokens": ["<s>", AddedToken("<m>", lstrip=True, normalized=False)],
    "initial_alphabet": ["q"],
    "unk_token": "[UNK]",
    "max_piece_length": 3,
    "split_by_unicode_script": True,
    "split_digits": True,
    "character_coverage": "auto",
    "num_threads": 1,
    "show_progress": False,
}


def unpickled(name):
    return pickle.loads((STORED / "pickles" / f"{name}.pickle").read_bytes())


def trained_by(trainer, model=None):
    tokenizer = make(model=model)
    tokenizer.train_from_iterator([*W, "ab12 ab12 ab. ab."], trainer)
    return tokenizer.to_str()


def test_a_pickled_unigram_trainer_trains_as_a_new_one_with_its_options():
    new = huf.FixedUnigramTrainer(recipe="compression", seed_size=500, **PICKLED_OPTIONS)
    old = unpickled("unigram-trainer")
    assert trained_by(old) == trained_by(new)
    assert (old.recipe, old.split_digits, old.character_coverage) == ("compression", True, "auto")


def test_a_pickled_bpe_trainer_trains_as_a_new_one_with_its_options():
    new = huf.SentencePieceBpeTrainer(**PICKLED_OPTIONS)
    old = unpickled("bpe-trainer")
    assert trained_by(old, BARE_BPE) == trained_by(new, BARE_BPE)
    assert old.special_tokens[1].lstrip


def test_weighted_counts_keep_their_weights_in_a_pickle_and_in_a_file(tmp_path):
    for counts in (unpickled("counts"), huf.WordCounts.load(STORED / "weighted.tsv")):
        assert counts == {"▁the": 4, "▁cat": 1.5, "▁hat": 1}
        counts.save(tmp_path / "again.tsv")
        assert (tmp_path / "again.tsv").read_bytes() == (STORED / "weighted.tsv").read_bytes()


@pytest.mark.filterwarnings("ignore:The vocabulary has")
def test_counts_of_the_default_preset_train_as_their_text(tmp_path):
    lines = ["the cat sat\n", "the cat\n", "the hat 42\n"]
    huf.train(STORED / "llm.tsv", tmp_path / "a", 270, counts=True, show_progress=False)
    huf.train(None, tmp_path / "b", 270, texts=lines, show_progress=False)
    assert contents(tmp_path / "a") == contents(tmp_path / "b")


def test_a_pickled_encoder_gives_sentencepieces_ids(cyclic_model):
    assert unpickled("encoder").encode(TEXT) == real(cyclic_model).encode(TEXT)


def test_an_adapter_still_leaves_out_the_prefix_after_a_special_token(cyclic_model):
    model = real(cyclic_model)
    expected = [1, *model.encode(TEXT), 2, model.piece_to_id("ab")]
    for adapter in (unpickled("adapter"), huf.load_tokenizer(STORED / "adapter")):
        assert runnable(adapter).encode(f"{TEXT}</s>ab").ids == expected


@needs_transformers
def test_a_pickled_adapter_of_transformers_gives_sentencepieces_ids(cyclic_model):
    assert unpickled("transformers-adapter").encode(TEXT) == [1, *real(cyclic_model).encode(TEXT)]


@pytest.mark.parametrize(
    ("name", "ids"),
    [
        ("unigram", [1, 267, 262, 105, 264, 265, 5, 262, 214, 192, 214, 196, 215, 136, 262, 61]),
        ("bpe", [1, 264, 271, 5, 283, 270, 283, 61]),
    ],
)
def test_a_trained_folder_gives_its_ids_also_after_export(name, ids, tmp_path):
    text = "the cat<sep> кот 7"
    assert encode(huf.load_tokenizer(STORED / name), text, specials=True) == ids
    huf.export(STORED / name, tmp_path / "m.model")
    assert real(tmp_path / "m.model").encode(text, add_bos=True) == ids


@pytest.mark.filterwarnings("ignore:The vocabulary has")
@pytest.mark.parametrize("name", ["unigram", "bpe"])
def test_the_recorded_piece_rules_hold_for_a_template_and_for_resize(name, tmp_path):
    options = {"texts": ["dog. 77 dog. 77"] * 9, "vocab_size": 400, "show_progress": False}
    huf.train(output=tmp_path / "trained", template=STORED / name, model=name, **options)
    huf.resize(STORED / name, output=tmp_path / "grown", **options)
    for folder in ("trained", "grown"):
        model = json.loads((tmp_path / folder / "tokenizer.json").read_bytes())["model"]
        pieces = [piece for piece in dict(model["vocab"]) if not piece.startswith("<0x")]
        assert any("dog" in piece for piece in pieces)
        assert not any("g." in piece or "77" in piece for piece in pieces)


def test_an_id_map_is_written_as_it_was(tmp_path):
    huf.resize(STORED / "bpe", None, tmp_path, texts=["dog dog dog"], vocab_size=287)
    assert (tmp_path / "id_map.json").read_bytes() == (STORED / "id_map.json").read_bytes()


def test_pickled_reports_keep_their_fields():
    reports = unpickled("reports")
    assert all(map(repr, reports.values()))

    assert reports["train"].vocab_size == 272
    share = reports["train"].shares[1]
    assert (share.name, round(share.before, 3), round(share.after, 3)) == ("b.txt", 0.354, 0.523)

    (report,) = reports["evaluate"].tokenizers
    assert (report.name, report.vocab_size, report.unreachable) == ("bpe", 284, [])
    assert (report.sources[0].tokens, report.sources[0].byte_fallback_rate) == (16, 0.375)

    assert (reports["convert"].form, reports["convert"].exact) == ("merges", False)
    assert reports["convert"].audit.differing > 0
    assert reports["verify"].loaded_as == "tokenizer.json"
    assert reports["verify"].examples[0].expected_ids != reports["verify"].examples[0].actual_ids
    assert reports["export"].differing == 0 < reports["export"].texts
    assert (reports["compare"].b.tokens, len(reports["compare"].samples)) == (16, 3)
    assert (reports["resize"].old_size, reports["resize"].new_size) == (284, 287)


def test_pickled_errors_keep_their_class_and_message():
    errors = unpickled("errors")
    assert all(isinstance(error, huf.InputError) for error in errors.values())
    assert isinstance(errors["spm"], RuntimeError)
    assert "too small" in str(errors["size"])
    assert "line 2" in str(errors["record"])
