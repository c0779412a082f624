"""The trainers of `hf_unigram_fix.trainers`, on both versions of `tokenizers`."""

import copy
import json
import pickle
import random
from collections import Counter

import pytest
from tokenizers import AddedToken, Tokenizer, models, pre_tokenizers

import hf_unigram_fix as huf
from hf_unigram_fix import InputError, WordCounts, count_words, trainers
from hf_unigram_fix.hf.byte_level import BYTE_LEVEL_ALPHABET, BYTE_LEVEL_STEP

from ..naive.bpe import train_as_tokenizers
from ..support import FIXTURES, W, encode, make, needs_1x, prose, python, tokens, vocab

MODELS = {"BpeTrainer": "BPE", "WordPieceTrainer": "WordPiece", "WordLevelTrainer": "WordLevel"}
each_trainer = pytest.mark.parametrize("name", MODELS)


def untrained(name):
    tokenizer = Tokenizer(getattr(models, MODELS[name])(unk_token="[UNK]"))
    tokenizer.pre_tokenizer = pre_tokenizers.WhitespaceSplit()
    return tokenizer


def new_trainer(name, **options):
    defaults = {"vocab_size": 300, "special_tokens": ["[UNK]"], "show_progress": False}
    return getattr(trainers, name)(**defaults | options)


def trained(name, texts, **options):
    tokenizer = untrained(name)
    tokenizer.train_from_iterator(texts, new_trainer(name, **options))
    return tokenizer


@pytest.mark.parametrize("seed", range(10))
def test_bpe_equals_a_naive_twin(seed):
    rng = random.Random(seed)
    words = ["".join(rng.choices("abc", k=rng.randint(1, 9))) for _ in range(40)]
    specials = ["[UNK]", "ca", "abc"]
    tokenizer = trained("BpeTrainer", words, special_tokens=specials, vocab_size=40)

    expected_tokens, expected_merges = train_as_tokenizers(Counter(words), specials, 40)
    model = json.loads(tokenizer.to_str())["model"]
    assert sorted(model["vocab"], key=model["vocab"].get) == expected_tokens
    assert model["merges"] == expected_merges


def test_each_kind_encodes_with_what_it_learned():
    texts = ["play played playing"] * 3 + ["sing"]
    assert tokens(trained("BpeTrainer", texts, min_frequency=4), "singplay") == ["s", "ing", "play"]
    assert tokens(trained("WordPieceTrainer", texts, min_frequency=4), "playing x") == [
        "play",
        "##ing",
        "[UNK]",
    ]
    assert encode(trained("WordLevelTrainer", texts, min_frequency=2), "played sing") == [2, 0]
    assert trainers.UnigramTrainer is huf.FixedUnigramTrainer


@each_trainer
def test_files_texts_and_saved_counts_give_one_result_in_any_order(name, tmp_path):
    texts = [" ".join(line.split()) for line in prose()[:600]] + ["#### ## ##a a##"] * 30
    expected = trained(name, texts, num_threads=1).to_str()
    assert trained(name, reversed(texts), num_threads=3).to_str() == expected

    (tmp_path / "a.txt").write_text("\n".join(texts), "utf-8")
    from_file = untrained(name)
    from_file.train(files=[str(tmp_path / "a.txt")], trainer=new_trainer(name))
    assert from_file.to_str() == expected

    from_counts = untrained(name)
    count_words(from_counts, texts=texts).save(tmp_path / "counts.tsv")
    new_trainer(name).train_from_counts(from_counts, WordCounts.load(tmp_path / "counts.tsv"))
    assert from_counts.to_str() == expected


@each_trainer
def test_a_weight_counts_towards_min_frequency(name):
    counts = WordCounts.of({"abc": 1, "xyz": 2, "klm": 3})
    weighed, repeated = untrained(name), untrained(name)
    trainer = new_trainer(name, min_frequency=6)
    trainer.train_from_counts(weighed, counts * 3)
    trainer.train_from_counts(repeated, counts + counts + counts)
    assert vocab(weighed) == vocab(repeated)
    assert "xyz" in vocab(weighed) and "abc" not in vocab(weighed)


def test_a_pair_may_occur_more_often_than_32_bits_can_count():
    tokenizer = untrained("BpeTrainer")
    new_trainer("BpeTrainer", vocab_size=6).train_from_counts(tokenizer, {"ab": 9, "yz": 3 << 30})
    assert "yz" in vocab(tokenizer)


def test_a_token_that_was_added_before_is_a_word_and_gets_an_id_of_its_own():
    tokenizer = untrained("WordLevelTrainer")
    tokenizer.add_tokens(["<a>", "<b>"])
    tokenizer.train_from_iterator(["x<a>x<a>x"], new_trainer("WordLevelTrainer"))
    assert encode(tokenizer, "? x <a> <b>") == [0, 1, 2, 3]


def test_the_post_processor_gets_the_ids_of_its_tokens():
    processor = {"type": "BertProcessing", "sep": ["[SEP]", 1], "cls": ["[CLS]", 2]}
    model = {"type": "BPE", "vocab": {}, "merges": []}
    added = [
        {
            "id": id_,
            "content": content,
            "special": True,
            "single_word": False,
            "lstrip": False,
            "rstrip": False,
            "normalized": False,
        }
        for id_, content in enumerate(["[UNK]", "[SEP]", "[CLS]"])
    ]
    tokenizer = make(model=model, post_processor=processor, added_tokens=added)
    trainer = new_trainer("BpeTrainer", special_tokens=["[CLS]", "[UNK]", "[SEP]"])
    tokenizer.train_from_iterator(W, trainer)
    assert encode(tokenizer, "", specials=True) == [0, 2]


def test_stock_oddities_come_with_a_warning():
    with pytest.warns(UserWarning, match="also a word of the corpus"):
        assert vocab(trained("WordLevelTrainer", ["a a [UNK]"])) == {"a": 1, "[UNK]": 2}
    with pytest.warns(UserWarning, match="is empty"):
        assert vocab(trained("BpeTrainer", [], initial_alphabet=["a"])) == {"[UNK]": 0, "a": 1}


@each_trainer
def test_a_trainer_pickles_and_copies_with_its_options(name):
    specials = ["[UNK]", AddedToken("<m>", lstrip=True, normalized=False)]
    trainer = new_trainer(name, min_frequency=2, special_tokens=specials, num_threads=1)
    stored = pickle.loads((FIXTURES / "stock-trainers-1.pickle").read_bytes())[name]
    for twin in (pickle.loads(pickle.dumps(trainer)), copy.deepcopy(trainer), stored):
        assert (repr(twin), twin.num_threads) == (repr(trainer), 1)
        assert twin.special_tokens[1].lstrip
        twin.train_from_iterator(untrained(name), W)


def test_progress_can_be_json_lines_or_silent(capsys):
    trainer = new_trainer("BpeTrainer", show_progress=True, progress_format="silent")
    untrained("BpeTrainer").train_from_iterator(W, trainer)
    assert "%" not in capsys.readouterr().err
    assert trainer.get_word_count() == len(set(W))

    trainer.progress_format = "json"
    untrained("BpeTrainer").train_from_iterator(W, trainer)
    lines = [json.loads(line) for line in capsys.readouterr().err.splitlines()]
    assert lines[-1] == {"stage": "Compute merges", "current": 300, "total": 300}


@each_trainer
def test_a_mistake_is_named_and_leaves_the_tokenizer_as_it_was(name):
    with pytest.raises(TypeError, match="vocabsize"):
        new_trainer(name, vocabsize=5)
    with pytest.raises(TypeError, match="must be a list"):
        new_trainer(name, special_tokens="[UNK]")
    with pytest.raises(InputError, match=f"{name} can only train a {MODELS[name]} model"):
        make().train([], new_trainer(name))

    tokenizer = trained(name, W)
    before = tokenizer.to_str()
    trainer = new_trainer(name)
    with pytest.raises(TypeError, match="Item 2"):
        tokenizer.train_from_iterator(["a", None], trainer)
    trainer.min_frequency = -1
    with pytest.raises(InputError, match="min_frequency must be at least 0"):
        tokenizer.train_from_iterator(W, trainer)
    assert tokenizer.to_str() == before


def test_the_import_loads_no_numba_and_training_leaves_the_collector_as_it_was():
    script = """
import gc, sys
from tokenizers import Tokenizer, models
from hf_unigram_fix import trainers
trainer = trainers.BpeTrainer(show_progress=False)
assert "numba" not in sys.modules
before = gc.get_threshold()
Tokenizer(models.BPE()).train_from_iterator(["abab"], trainer)
assert gc.get_threshold() == before
"""
    result = python("-c", script)
    assert result.returncode == 0, result.stderr


@needs_1x
def test_a_missing_unknown_token_is_named():
    with pytest.raises(InputError, match="Add it to special_tokens"):
        trained("BpeTrainer", W, special_tokens=[])


@pytest.mark.parametrize(("text", "left"), [("naïve", "nave"), ("vex", "ve")])
def test_bytes_that_stock_would_lose_too_are_named(text, left, recwarn):
    def trained_on_bytes(**options):
        model = {"type": "BPE", "vocab": {}, "merges": []}
        tokenizer = make(BYTE_LEVEL_STEP, model=model, decoder=BYTE_LEVEL_STEP)
        tokenizer.train_from_iterator(["a naive"], new_trainer("BpeTrainer", **options))
        return "".join(tokens(tokenizer, text))

    with pytest.warns(UserWarning, match="initial_alphabet"):
        assert trained_on_bytes() == left
    assert len(trained_on_bytes(initial_alphabet=BYTE_LEVEL_ALPHABET)) == len(text.encode())
    assert not recwarn
