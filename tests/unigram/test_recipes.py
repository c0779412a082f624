from functools import partial
from statistics import geometric_mean

import numpy as np
import pytest
import tokenizers

from benchmarks import jobs
from hf_unigram_fix.unigram.loss import prune_loss
from hf_unigram_fix.unigram.recipes import Likelihood
from hf_unigram_fix.unigram.stock import Stock

from ..support import (
    METASPACE,
    NO_UNKNOWN,
    W,
    corpus,
    encode_all,
    make,
    needs_023,
    pieces,
    prose,
    real,
    tokens,
    train,
    trainer,
    vocab,
)

both_recipes = pytest.mark.parametrize("recipe", ["likelihood", "compression"])


def stock_loss(found):
    return prune_loss(
        found._replace(alternatives=np.full(len(found.frequency), found.vocabulary_size))
    )


def stock(texts, size, tokenizer):
    options = {"vocab_size": size, "unk_token": "<unk>", "show_progress": False}
    tokenizer.train_from_iterator(texts, tokenizers.trainers.UnigramTrainer(**options))
    return tokenizer


def from_counts(counts, size, **options):
    tokenizer = make(None, model=NO_UNKNOWN)
    trainer(size, **options).train_from_counts(tokenizer, counts)
    return pieces(tokenizer)


def held_out_tokens(tokenizer, name):
    return sum(map(len, encode_all(tokenizer, corpus(f"{name}.test"))))


@needs_023
@pytest.mark.parametrize("size", [1000, 4000])
@pytest.mark.parametrize(
    "pre_tokenizer", [METASPACE, {"type": "WhitespaceSplit"}], ids=["metaspace", "words"]
)
@pytest.mark.slow
def test_the_fix_is_the_only_difference_from_stock(size, pre_tokenizer):
    texts = corpus("pride.train")
    theirs = dict(vocab(stock(texts, size, make(pre_tokenizer))))
    ported = dict(
        vocab(train(texts, size, make(pre_tokenizer), recipe=partial(Stock, loss=stock_loss)))
    )
    fixed = set(
        pieces(train(texts, size, make(pre_tokenizer), recipe="tokenizers", unk_token="<unk>"))
    )
    assert len(theirs.keys() & ported.keys()) >= 0.995 * size
    assert len(theirs.keys() & fixed) < len(theirs.keys() & ported.keys())
    assert max(abs(theirs[piece] - ported[piece]) for piece in theirs.keys() & ported.keys()) < 0.01


@pytest.mark.filterwarnings("ignore:The vocabulary has")
def test_the_fix_keeps_bb_where_stock_keeps_cbb():
    counts = {"ca": 10, "bcccbba": 2, "bbbcbc": 5, "bcc": 10, "bbbcbbb": 5, "cca": 10, "cbbcc": 20}
    assert set(from_counts(counts, 7, recipe="tokenizers")) == {"a", "b", "c", "bb", "bcc", "bbbcb"}
    assert "cbb" in from_counts(counts, 7, recipe=partial(Stock, loss=stock_loss))


def test_a_long_piece_beats_a_more_frequent_short_one():
    learned = from_counts({"abcdef": 50, "xyz": 110}, 10)
    assert [piece for piece in learned if len(piece) > 1] == ["abcdef"]


@pytest.mark.compiled
def test_the_default_recipe_prunes_by_the_corrected_loss():
    buggy = train(prose(), 500, recipe=partial(Likelihood, loss=stock_loss))
    assert set(pieces(buggy)) != set(pieces(train(prose(), 500)))


@both_recipes
def test_frequent_words_become_pieces(recipe):
    tokenizer = train(["the cat"] * 1000, 8, make(model=NO_UNKNOWN), recipe=recipe)
    assert tokens(tokenizer, "the cat") == ["▁the", "▁cat"]


@both_recipes
def test_a_shared_ending_becomes_pieces(recipe):
    tokenizer = train([word + "XYZ" for word in W], 100, recipe=recipe)
    assert all(tokens(tokenizer, word + "XYZ")[-1].endswith("XYZ") for word in W[:30])


@both_recipes
@pytest.mark.parametrize("size", [12, 13, 100, 1000, 3000])
def test_the_size_is_exact_and_every_piece_can_be_produced(recipe, size):
    learned = vocab(train(W, size, recipe=recipe))
    assert len(learned) == size
    bare = make(None, model={"vocab": learned})
    assert encode_all(bare, [piece for piece, _ in learned[1:]]) == [[i] for i in range(1, size)]


@pytest.mark.filterwarnings("ignore:The vocabulary has")
@pytest.mark.parametrize("recipe", ["likelihood", "compression", "tokenizers"])
@pytest.mark.parametrize(("text", "size"), [("abcd", 4), ("a", 1), ("aaaa", 3), ("abab", 9)])
def test_tiny_corpora_end(recipe, text, size):
    assert set(text) <= set(pieces(train([text], size, make(None), recipe=recipe)))


@pytest.mark.parametrize("recipe", ["likelihood", "compression", "tokenizers"])
@pytest.mark.compiled
def test_order_and_threads_do_not_change_a_byte(recipe):
    texts = prose()
    first = train(texts, 1500, recipe=recipe, num_threads=1).to_str()
    assert train(texts[::-1], 1500, recipe=recipe, num_threads=3).to_str() == first


def test_equal_scores_get_one_order():
    assert len({train(["abcdefgh"], 15).to_str() for _ in range(10)}) == 1


@pytest.mark.parametrize("letters", ["a", "acgt"])
@pytest.mark.slow
def test_a_word_of_a_million_characters_trains(letters):
    word = "".join(np.random.default_rng(0).choice(list(letters), 1_000_000))
    size = 200 if len(letters) > 1 else 10
    tokenizer = train([word], size, make(None))
    assert len(pieces(tokenizer)) == size
    assert np.isfinite([score for _, score in vocab(tokenizer)]).all()
    assert len(encode_all(tokenizer, [word[:9600]])[0]) < 3600


def test_counts_are_64_bit():
    # In 32 bits the first count would be 1.
    assert "abc" in from_counts({"abc": 2**32 + 1, "xyz": 1000}, 7)
    assert "abc" in from_counts({"abc": 2**63 - 1, "xyz": 2**60}, 7)


def stock_bpe(texts, size):
    tokenizer = make()
    tokenizer.model = tokenizers.models.BPE(unk_token="<unk>", fuse_unk=True)
    options = {"vocab_size": size, "special_tokens": ["<unk>"], "show_progress": False}
    tokenizer.train_from_iterator(texts, tokenizers.trainers.BpeTrainer(**options))
    return tokenizer


@needs_023
@pytest.mark.slow
@pytest.mark.parametrize(
    ("name", "every", "size"), [("pride", 1, 1000), ("multi", 24, 6000), ("docs", 100, 3000)]
)
def test_held_out_text_needs_fewer_tokens_than_with_the_stock_trainers(name, every, size):
    texts = corpus(f"{name}.train")[::every]  # On all lines, the stock trainer takes minutes.
    default = train(texts, size)
    assert len(pieces(default)) == size

    likelihood = held_out_tokens(default, name)
    compression = held_out_tokens(train(texts, size, recipe="compression"), name)
    unigram = held_out_tokens(stock(texts, size, make()), name)
    bpe = held_out_tokens(stock_bpe(texts, size), name)
    assert likelihood < 0.985 * unigram
    assert compression < min(0.99 * unigram, 0.99 * bpe, likelihood)


def tokens_of_sentencepiece(name, size, folder):
    """Those of its BPE, which needs fewer than its Unigram on all but the smallest corpus."""
    text, model = folder / "train.txt", folder / "bpe.model"
    text.write_text("\n".join(corpus(f"{name}.train")), "utf-8")
    jobs.train_sentencepiece("bpe", str(text), size, str(model))
    return sum(map(len, real(model).encode(list(corpus(f"{name}.test")))))


@pytest.mark.slow
def test_under_production_rules_held_out_text_needs_fewer_tokens_than_with_sentencepiece(tmp_path):
    sizes = {"pride": 1000, "cjk": 8000, "multi": 16_000, "docs": 32_000}
    theirs = {name: tokens_of_sentencepiece(name, size, tmp_path) for name, size in sizes.items()}
    for recipe, mean, each in (("likelihood", 0.983, 1.003), ("compression", 0.971, 0.995)):
        ratios = []
        for name, size in sizes.items():
            ours = train(corpus(f"{name}.train"), size, recipe=recipe, **jobs.RULES)
            ratios.append(held_out_tokens(ours, name) / theirs[name])
        assert max(ratios) < each
        assert geometric_mean(ratios) < mean
