"""The fast path, the general path, and a third way to get a pipeline's words."""

import unicodedata
from collections import Counter
from itertools import cycle, islice

import pytest
from tokenizers import Tokenizer

from hf_unigram_fix import count_words, load_tokenizer
from hf_unigram_fix.corpus import local
from hf_unigram_fix.hf.compat import describe
from hf_unigram_fix.hf.description import steps
from hf_unigram_fix.hf.pipeline import Pipeline
from hf_unigram_fix.pretokenize.context import joins_left
from hf_unigram_fix.pretokenize.cuts import find_cuts
from hf_unigram_fix.settings import PRESETS
from hf_unigram_fix.training.presets import preset_pipeline

from ..pipelines import (
    ADDED,
    BERT,
    BYTE_LEVEL,
    NORMALIZERS,
    PRE_TOKENIZERS,
    random_texts,
    tokenizer_with_pipeline,
    words_by_pipeline,
    words_by_shortcut,
)
from ..support import added, hub_file, make, needs_023, prose


@pytest.mark.parametrize("normalizer", NORMALIZERS)
def test_the_fast_path_gives_the_words_of_the_general_one(normalizer):
    members = NORMALIZERS[normalizer]()
    # Each choice of added tokens meets every normalizer and every pre-tokenizer.
    added = islice(cycle(ADDED), list(NORMALIZERS).index(normalizer), None)
    for (name, pre_tokenizer), tokens in zip(PRE_TOKENIZERS.items(), added, strict=False):
        tokenizer = tokenizer_with_pipeline(members, pre_tokenizer, tokens)
        texts = random_texts(f"{normalizer} {name} {tokens}")
        expected = words_by_pipeline(tokenizer, texts)
        assert dict(count_words(tokenizer, texts=texts)) == expected, (name, tokens)


@pytest.mark.parametrize(
    ("normalizer", "name"),
    [
        ("none", "metaspace"),
        ("prepend", "never"),
        ("nfkc", "whitespace"),
        ("bert", "bert"),
        ("none", "bytes"),
        ("t5", "t5"),
        ("llama", "mark"),
        ("marks", "runs"),
        ("nfkc", "metaspace"),
        ("nfkc", "qwen"),
        ("none", "llama 3"),
        ("none", "o200k"),
    ],
)
def test_common_pipelines_take_the_fast_path(normalizer, name):
    tokenizer = tokenizer_with_pipeline(
        NORMALIZERS[normalizer](), PRE_TOKENIZERS[name], [added("<s>")]
    )
    assert ord("e") in find_cuts(describe(tokenizer))
    texts = ["It's  42 (or\t43).\n", "Déjà vu, привет，世界。"]
    assert words_by_shortcut(tokenizer, texts) == (words_by_pipeline(tokenizer, texts), 0)


@pytest.mark.slow
@pytest.mark.parametrize("preset", PRESETS)
def test_the_presets_take_the_fast_path(preset):
    parts = preset_pipeline(PRESETS[preset])
    tokenizer = tokenizer_with_pipeline(
        steps(parts, "normalizer"), parts["pre_tokenizer"], [added("<s>")]
    )
    texts = random_texts(preset, 3000)
    assert words_by_shortcut(tokenizer, texts)[0] == words_by_pipeline(tokenizer, texts)
    assert words_by_shortcut(tokenizer, ["  Déjà  vu, привет，世界。 "])[1] == 0


@pytest.mark.slow
@pytest.mark.parametrize(
    ("normalizer", "name"),
    [
        ("nfkc", "qwen"),
        ("none", "bytes"),
        ("bert", "bert"),
        ("none", "whitespace"),
        ("t5", "digits"),
    ],
)
def test_every_character_takes_the_fast_path_as_the_general_one(normalizer, name):
    tokenizer = tokenizer_with_pipeline(NORMALIZERS[normalizer](), PRE_TOKENIZERS[name])
    points = [
        *range(0x3500),
        *range(0x9F00, 0xAD00),
        *range(0xF800, 0x12000),
        *range(0x16000, 0x17100),
        *range(0x1D000, 0x20100),
    ]
    texts = [f"A{one}{one}.{one}" for one in map(chr, points)]
    assert dict(count_words(tokenizer, texts=texts)) == words_by_pipeline(tokenizer, texts)


@pytest.mark.slow
def test_all_that_unicode_composes_or_reorders_is_known_to_join():
    for character in map(chr, [*range(0xD800), *range(0xE000, 0x30000)]):
        parts = unicodedata.normalize("NFD", character)
        composes = unicodedata.normalize("NFC", character) == character
        assert not composes or all(map(joins_left, parts[1:])), character
        assert not unicodedata.combining(character) or joins_left(character)


def test_a_trained_folder_takes_the_fast_path_with_its_guard(trained_folder):
    tokenizer, texts = load_tokenizer(trained_folder), [*random_texts(0), "a<0x41>b", "<0x4"]
    assert words_by_shortcut(tokenizer, texts)[0] == words_by_pipeline(tokenizer, texts)
    assert words_by_shortcut(tokenizer, ["if a < 0x41:"])[1] == 0


def test_the_published_t5_pipeline_takes_the_fast_path():
    tokenizer = Tokenizer.from_file(str(hub_file("google-t5/t5-small", "tokenizer.json")))
    texts = [*random_texts(0, 3000), "a <extra_id_0> b</s>"]
    assert find_cuts(describe(tokenizer))
    assert dict(count_words(tokenizer, texts=texts)) == words_by_pipeline(tokenizer, texts)


@needs_023
@pytest.mark.parametrize("name", [name for name in PRE_TOKENIZERS if name != "none"])
def test_the_general_path_gives_what_the_pre_tokenizer_does(name):
    tokenizer, texts = (
        tokenizer_with_pipeline([{"type": "NFKC"}], PRE_TOKENIZERS[name]),
        random_texts(name),
    )
    normalized = map(tokenizer.normalizer.normalize_str, filter(None, texts))
    words = (
        word for text in normalized for word, _ in tokenizer.pre_tokenizer.pre_tokenize_str(text)
    )
    assert words_by_pipeline(tokenizer, texts) == Counter(filter(None, words))


def test_words_are_the_same_on_both_versions():
    text = "a\0 \0b<s>é  c\0"
    counts = words_by_pipeline(make(added_tokens=[added("<s>")]), [text])
    assert counts == {"▁a\0": 1, "▁\0b": 1, "▁é": 1, "▁": 1, "▁c\0": 1}
    assert words_by_pipeline(tokenizer_with_pipeline([], BYTE_LEVEL), ["a é\n"]) == {
        "a": 1,
        "ĠÃ©": 1,
        "Ċ": 1,
    }


def test_a_pipelines_name_is_the_same_on_both_versions():
    assert Pipeline.from_tokenizer(make()).name == "Metaspace aeec0db9e215a3d7"
    for pre_tokenizer in PRE_TOKENIZERS.values():
        live = Pipeline.from_tokenizer(tokenizer_with_pipeline([BERT], pre_tokenizer))
        written = Pipeline.from_description({"normalizer": BERT, "pre_tokenizer": pre_tokenizer})
        assert live.name == written.name


@pytest.mark.compiled
def test_emptying_full_tables_changes_nothing(monkeypatch):
    tokenizer = make(normalizer={"type": "NFKC"})
    whole = dict(count_words(tokenizer, texts=prose() * 4))
    monkeypatch.setattr(local, "FULL_ENTRIES", 100)
    assert dict(count_words(tokenizer, texts=prose() * 4)) == whole
