"""Our trainers beside the stock ones, which only `tokenizers` 0.23 has."""

import json
import random

import pytest
import tokenizers
from tokenizers import AddedToken, Tokenizer, models, normalizers, pre_tokenizers

from hf_unigram_fix import trainers

from ..support import corpus, encode_all, needs_023, prose

pytestmark = needs_023

MODELS = {"BpeTrainer": "BPE", "WordPieceTrainer": "WordPiece", "WordLevelTrainer": "WordLevel"}
# The two large corpora stand here with their held-out parts. The benchmark compares whole ones.
SIZES = {
    "pride.train": 4000,
    "cjk.train": 8000,
    "indic.train": 8000,
    "multi.test": 8000,
    "docs.test": 16_000,
}


def new_tokenizer(name, pre_tokenizer="Whitespace", normalizer=None, added=()):
    tokenizer = Tokenizer(getattr(models, MODELS[name])(unk_token="[UNK]"))
    if pre_tokenizer:
        tokenizer.pre_tokenizer = getattr(pre_tokenizers, pre_tokenizer)()
    if normalizer:
        tokenizer.normalizer = getattr(normalizers, normalizer)()
    tokenizer.add_tokens(list(added))
    return tokenizer


def trained(library, name, texts, options, **steps):
    tokenizer = new_tokenizer(name, **steps)
    tokenizer.train_from_iterator(texts, getattr(library, name)(show_progress=False, **options))
    return tokenizer


@pytest.mark.slow
@pytest.mark.parametrize(
    ("part", "pre_tokenizer"),
    [(part, "ByteLevel") for part in SIZES]
    + [
        (part, name)
        for part in ("pride.train", "indic.train")
        for name in ("Whitespace", "Metaspace")
    ],
)
def test_real_corpora_give_the_same_json(part, pre_tokenizer):
    options = {"vocab_size": SIZES[part], "special_tokens": ["[UNK]"]}
    for name in ("BpeTrainer", "WordLevelTrainer"):
        ours, theirs = (
            trained(library, name, corpus(part), options, pre_tokenizer=pre_tokenizer).to_str()
            for library in (trainers, tokenizers.trainers)
        )
        assert json.loads(ours) == json.loads(theirs)


def random_options(rng, name):
    """Without a limit on the alphabet or an affix, with which stock leaves things to chance."""
    specials = ["<s>", "ab", "a", "aa", "ba", "▁a", "[UNK]", "Ġa", AddedToken("bb", lstrip=True)]
    choices = {"min_frequency": rng.randrange(5), "special_tokens": rng.choices(specials, k=3)}
    if name == "BpeTrainer":
        choices["initial_alphabet"] = rng.sample(["a", "zz", "é", "b"], 2)
        choices["max_token_length"] = rng.randrange(7)
        choices["end_of_word_suffix"] = ""
    options = {option: value for option, value in choices.items() if rng.random() < 0.4}
    return options | {"vocab_size": rng.choice([0, 3, 10, 20, 50, 500])}


@pytest.mark.filterwarnings("ignore:.*(is empty|also a word)")
@pytest.mark.parametrize("seed", range(4))
def test_small_corpora_full_of_ties_give_the_same_json(seed):
    rng = random.Random(seed)
    for _ in range(25):
        name = rng.choice(["BpeTrainer"] * 3 + ["WordLevelTrainer"])
        letters = rng.choice(["ab ", "abc ", "aé語 \n", "abcdefg., ", "aA <s>"])
        lengths = rng.choices(range(25), k=rng.choice([0, 1, 3, 10, 40]))
        texts = ["".join(rng.choices(letters, k=length)) for length in lengths]
        options = random_options(rng, name)
        steps = {
            "pre_tokenizer": rng.choice([None, "Whitespace", "Metaspace", "ByteLevel"]),
            "normalizer": rng.choice([None, "Lowercase", "Strip"]),
        }
        ours = trained(trainers, name, texts, options, **steps)
        theirs = trained(tokenizers.trainers, name, texts, options, **steps)
        assert ours.to_str() == theirs.to_str(), (texts, options, steps)


@pytest.mark.parametrize(
    ("name", "texts", "options"),
    [
        # The rare letters are dropped, so their neighbours merge.
        ("BpeTrainer", ["aaxab aayab aab"], {"limit_alphabet": 2}),
        ("BpeTrainer", ["aaxab aab"], {"limit_alphabet": 2, "special_tokens": ["x"]}),
        # With one word, stock has no order to leave to chance.
        ("BpeTrainer", ["cabbagecab"], {"continuing_subword_prefix": "##"}),
        ("BpeTrainer", ["cabbagecab"], {"end_of_word_suffix": "</w>", "vocab_size": 9}),
        ("WordPieceTrainer", ["cabbagecab"], {"special_tokens": ["[UNK]", "##ab"]}),
        ("WordPieceTrainer", ["xaabaabx"], {"limit_alphabet": 2, "initial_alphabet": ["b"]}),
    ],
)
def test_limits_and_affixes_give_the_same_json_where_stock_is_repeatable(name, texts, options):
    ours = trained(trainers, name, texts, options)
    assert ours.to_str() == trained(tokenizers.trainers, name, texts, options).to_str()


def test_a_file_is_read_as_stock_reads_it(tmp_path):
    path = tmp_path / "windows.txt"
    path.write_bytes("\ufeffone two\r\n\r\n \n\nthree\rtwo  one".encode())
    results = []
    for library in (trainers, tokenizers.trainers):
        tokenizer = new_tokenizer("BpeTrainer", "ByteLevel")
        tokenizer.train([str(path)], library.BpeTrainer(show_progress=False))
        results.append(tokenizer.to_str())
    assert results[0] == results[1]


@pytest.mark.parametrize("name", ["BpeTrainer", "WordLevelTrainer"])
def test_tokens_added_before_training_are_words_and_get_ids_of_their_own(name):
    steps = {"added": [AddedToken("the", lstrip=True), "<new>"], "pre_tokenizer": "Metaspace"}
    options = {"vocab_size": 300, "special_tokens": ["[UNK]"]}
    ours = trained(trainers, name, prose()[:500], options, **steps)
    theirs = trained(tokenizers.trainers, name, prose()[:500], options, **steps)
    assert json.loads(ours.to_str())["model"] == json.loads(theirs.to_str())["model"]
    assert len(set(ours.get_vocab().values())) == ours.get_vocab_size()


@pytest.mark.slow
@pytest.mark.parametrize(("name", "size"), [("pride", 4000), ("cjk", 8000), ("indic", 8000)])
def test_wordpiece_needs_hardly_more_tokens_than_stock(name, size):
    options = {"vocab_size": size, "special_tokens": ["[UNK]"]}
    tokens = []
    for library in (trainers, tokenizers.trainers):
        tokenizer = trained(library, "WordPieceTrainer", corpus(f"{name}.train"), options)
        tokens.append(sum(map(len, encode_all(tokenizer, corpus(f"{name}.test")))))
    assert tokens[0] <= 1.003 * tokens[1]


@pytest.mark.parametrize("name", MODELS)
def test_the_attributes_and_their_defaults_are_the_stock_ones(name):
    theirs = getattr(tokenizers.trainers, name)()
    ours = getattr(trainers, name)()
    for attribute in dir(theirs):
        value = getattr(theirs, attribute)
        if not attribute.startswith("_") and not callable(value):
            assert getattr(ours, attribute) == value, attribute
