"""What users stored with release 0.1.0 opens whole. That release wrote the fixtures."""

import pickle

import pytest
from tokenizers import AddedToken

from hf_unigram_fix import InputError, count_words, load_tokenizer

from ..support import FIXTURES, W, make, needs_transformers, pieces, real, tokens, trainer

TEXT = "aba bab cé"


def unpickled(name):
    return pickle.loads((FIXTURES / "pickles-1" / f"{name}.pickle").read_bytes())


def test_a_pickled_trainer_trains_as_a_new_one_with_its_options():
    new = trainer(
        40,
        special_tokens=["<s>", AddedToken("<m>", lstrip=True, normalized=False)],
        initial_alphabet=["q"],
        unk_token="[UNK]",
        max_piece_length=3,
        recipe="compression",
        seed_size=500,
        num_threads=1,
    )
    old, tokenizers = unpickled("trainer"), (make(), make())
    for one, tokenizer in zip((old, new), tokenizers, strict=True):
        tokenizer.train_from_iterator(W, one)
    assert tokenizers[0].to_str() == tokenizers[1].to_str()
    assert pieces(tokenizers[0])[:3] == ["[UNK]", "<s>", "<m>"]
    assert (old.vocab_size, old.initial_alphabet, old.special_tokens[1].lstrip) == (40, ["q"], True)


def test_pickled_counts_add_up_and_train():
    counts = unpickled("counts")
    assert (counts, counts.left_out) == ({"▁the": 3, "▁cat": 2}, pytest.approx(1 / 6))
    assert counts + count_words(make(), texts=["the"]) == {"▁the": 4, "▁cat": 2}
    trainer(9).train_from_counts(tokenizer := make(), counts)
    assert "▁the" in pieces(tokenizer)


def test_a_pickled_encoder_gives_sentencepieces_ids(cyclic_model):
    assert unpickled("encoder").encode(TEXT) == real(cyclic_model).encode(TEXT)


@needs_transformers
def test_pickled_adapters_give_sentencepieces_ids(cyclic_model):
    expected = [1, *real(cyclic_model).encode(TEXT)]
    assert unpickled("adapter").encode(TEXT + "<pad>").ids == [*expected, 12]
    assert unpickled("transformers-adapter").encode(TEXT) == expected


def test_pickled_reports_keep_their_fields():
    reports = unpickled("reports")
    assert (reports["convert"].form, reports["convert"].exact) == ("merges", False)
    assert reports["convert"].audit.differing > 0
    assert reports["verify"].examples[0].expected_ids != reports["verify"].examples[0].actual_ids
    assert reports["export"].differing == 0 < reports["export"].texts
    assert (reports["compare"].a.vocab_size, reports["compare"].samples[0].text) == (12, "aba bab")
    assert reports["resize"].old_to_new == {0: 0, 1: 1, 2: 2}
    assert isinstance(reports["error"], InputError)
    assert all(map(repr, reports.values()))


@pytest.mark.parametrize("name", ["symbols", "rules", "unigram"])
def test_counts_made_with_a_model_as_the_template_train(name, run, tmp_path):
    counts, model = (FIXTURES / "template-counts-1" / f"{name}.{end}" for end in ("tsv", "model"))
    options = ("--template", model, "--vocab-size", 36)
    assert run("train", "--counts", counts, "-o", tmp_path, *options).status == 0
    tokenizer = load_tokenizer(tmp_path)
    assert "".join(tokens(tokenizer, "the cat sat")) == "▁the▁cat▁sat"
    assert len(tokens(tokenizer, "the cat sat")) < 8
