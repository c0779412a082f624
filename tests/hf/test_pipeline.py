"""The fast path, the general path, and a third way to get a pipeline's words."""

import base64
import json
import random
from collections import Counter

import pytest
from tokenizers import Tokenizer

from hf_unigram_fix import count_words
from hf_unigram_fix.corpus import local
from hf_unigram_fix.corpus.cuts import find_cuts
from hf_unigram_fix.hf.compat import describe
from hf_unigram_fix.hf.pipeline import Pipeline

from ..support import METASPACE, added, hub_file, make, needs_023, prose, train_sentencepiece

PARTS = [
    *"  \t\n\r\0\x01\x85\xa0\u3000\u0301\u0600▁.,'1aAbxΣéぁ語¨😀",
    " ",
    " ",
    "  ",
    "<s>",
    "'s",
    "``",
    "tok",
]
BYTE_LEVEL = {
    "type": "ByteLevel",
    "add_prefix_space": False,
    "trim_offsets": True,
    "use_regex": True,
}
PREPEND = {"type": "Prepend", "prepend": "▁"}
BERT = {
    "type": "BertNormalizer",
    "clean_text": True,
    "handle_chinese_chars": True,
    "strip_accents": None,
    "lowercase": True,
}
STRIP = {"type": "Strip", "strip_left": True, "strip_right": True}


def replace(pattern, content, kind="String"):
    return {"type": "Replace", "pattern": {kind: pattern}, "content": content}


def split(pattern, behavior, kind="String"):
    return {"type": "Split", "pattern": {kind: pattern}, "behavior": behavior, "invert": False}


def after(*members):
    return {"type": "Sequence", "pretokenizers": list(members)}


def nmt():
    charsmap = train_sentencepiece(
        prose()[:500], vocab_size=200
    ).normalizer_spec.precompiled_charsmap
    return {"type": "Precompiled", "precompiled_charsmap": base64.b64encode(charsmap).decode()}


NORMALIZERS = {
    "none": lambda: [],
    "nfkc": lambda: [{"type": "NFKC"}, {"type": "Lowercase"}],
    "bert": lambda: [BERT],
    "strip": lambda: [STRIP],
    "prepend": lambda: [PREPEND],
    "llama": lambda: [PREPEND, replace(" ", "▁")],
    "albert": lambda: [replace("``", '"'), {"type": "NFKD"}, {"type": "StripAccents"}, PREPEND],
    "t5": lambda: [nmt(), STRIP, replace(" {2,}", " ", "Regex")],
    "marks": lambda: [replace(" ", "▁")],
    "across": lambda: [replace("a b", "x")],
}
PRE_TOKENIZERS = {
    "none": None,
    "metaspace": METASPACE,
    "first": METASPACE | {"prepend_scheme": "first"},
    "never": METASPACE | {"prepend_scheme": "never"},
    "unsplit": METASPACE | {"split": False},
    "whitespace": {"type": "Whitespace"},
    "bert": {"type": "BertPreTokenizer"},
    "bytes": BYTE_LEVEL,
    "spaced bytes": BYTE_LEVEL | {"add_prefix_space": True},
    "t5": after({"type": "WhitespaceSplit"}, METASPACE),
    "digits": after(METASPACE, {"type": "Digits", "individual_digits": True}),
    "punctuation": after(
        {"type": "Punctuation", "behavior": "Isolated"}, {"type": "WhitespaceSplit"}
    ),
    "mark": split("▁", "MergedWithNext"),
    "runs": split("▁+[^▁]*", "Isolated", "Regex"),
    "pairs": split(r"\S+ \S+", "Isolated", "Regex"),
}
ADDED = [
    [],
    [added("<s>")],
    [added("<s>", lstrip=True, rstrip=True)],
    [added("tok", special=False, normalized=True, single_word=True)],
    [added("a b")],
]


def tokenizer_of(normalizers, pre_tokenizer, tokens=()):
    model = {"type": "BPE", "vocab": {"<unk>": 0}, "merges": []}
    normalizer = {"type": "Sequence", "normalizers": normalizers} if normalizers else None
    whole = {"version": "1.0", "added_tokens": tokens, "normalizer": normalizer}
    return Tokenizer.from_str(json.dumps(whole | {"pre_tokenizer": pre_tokenizer, "model": model}))


def random_texts(seed, count=400):
    generator = random.Random(seed)
    texts = ["".join(generator.choices(PARTS, k=generator.randint(0, 14))) for _ in range(count)]
    return texts + texts[:50]


def general_path(tokenizer, texts):
    return dict(Pipeline.from_tokenizer(tokenizer).word_reader().count(texts))


@pytest.mark.parametrize("normalizer", NORMALIZERS)
def test_the_fast_path_gives_the_words_of_the_general_one(normalizer):
    members = NORMALIZERS[normalizer]()
    for name, pre_tokenizer in PRE_TOKENIZERS.items():
        for tokens in ADDED:
            tokenizer = tokenizer_of(members, pre_tokenizer, tokens)
            texts = random_texts(f"{normalizer} {name} {tokens}")
            assert dict(count_words(tokenizer, texts=texts)) == general_path(tokenizer, texts), (
                name,
                tokens,
            )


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
    ],
)
def test_common_pipelines_take_the_fast_path(normalizer, name):
    tokenizer = tokenizer_of(NORMALIZERS[normalizer](), PRE_TOKENIZERS[name], [added("<s>")])
    assert ord("e") in find_cuts(describe(tokenizer)).after


def test_the_published_t5_pipeline_takes_the_fast_path():
    tokenizer = Tokenizer.from_file(str(hub_file("google-t5/t5-small", "tokenizer.json")))
    texts = [*random_texts(0, 3000), "a <extra_id_0> b</s>"]
    assert find_cuts(describe(tokenizer)).after
    assert dict(count_words(tokenizer, texts=texts)) == general_path(tokenizer, texts)


@needs_023
@pytest.mark.parametrize("name", [name for name in PRE_TOKENIZERS if name != "none"])
def test_the_general_path_gives_what_the_pre_tokenizer_does(name):
    tokenizer, texts = tokenizer_of([{"type": "NFKC"}], PRE_TOKENIZERS[name]), random_texts(name)
    normalized = map(tokenizer.normalizer.normalize_str, filter(None, texts))
    words = (
        word for text in normalized for word, _ in tokenizer.pre_tokenizer.pre_tokenize_str(text)
    )
    assert general_path(tokenizer, texts) == Counter(filter(None, words))


def test_words_are_the_same_on_both_versions():
    text = "a\0 \0b<s>é  c\0"
    counts = general_path(make(added_tokens=[added("<s>")]), [text])
    assert counts == {"▁a\0": 1, "▁\0b": 1, "▁é": 1, "▁": 1, "▁c\0": 1}
    assert general_path(tokenizer_of([], BYTE_LEVEL), ["a é\n"]) == {"a": 1, "ĠÃ©": 1, "Ċ": 1}


def test_a_pipelines_name_is_the_same_on_both_versions():
    assert Pipeline.from_tokenizer(make()).name == "Metaspace aeec0db9e215a3d7"
    for pre_tokenizer in PRE_TOKENIZERS.values():
        live = Pipeline.from_tokenizer(tokenizer_of([BERT], pre_tokenizer))
        written = Pipeline.from_description({"normalizer": BERT, "pre_tokenizer": pre_tokenizer})
        assert live.name == written.name


@pytest.mark.compiled
def test_emptying_full_tables_changes_nothing(monkeypatch):
    tokenizer = make(normalizer={"type": "NFKC"})
    whole = dict(count_words(tokenizer, texts=prose() * 4))
    monkeypatch.setattr(local, "FULL_ENTRIES", 100)
    assert dict(count_words(tokenizer, texts=prose() * 4)) == whole
