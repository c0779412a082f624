"""Words with combining marks take the shortcut, unless a normalizer could join their characters."""

import random
import unicodedata

import pytest

from hf_unigram_fix.hf.description import steps
from hf_unigram_fix.pretokenize.context import unicode_ties
from hf_unigram_fix.settings import PRESETS
from hf_unigram_fix.training.presets import preset_pipeline

from ..pipelines import (
    BERT,
    nmt_nfkc,
    tokenizer_with_pipeline,
    words_by_pipeline,
    words_by_shortcut,
)
from ..support import METASPACE

NORMALIZERS = {
    **{name: lambda name=name: [{"type": name}] for name in ("NFC", "NFD", "NFKC", "NFKD")},
    "bert": lambda: [BERT],
    "cased bert": lambda: [BERT | {"lowercase": False}],
    "chain": lambda: [
        {"type": name} for name in ("Nmt", "Lowercase", "NFC", "StripAccents", "NFC")
    ],
    "graphemes": lambda: [nmt_nfkc()],
    "longest match": lambda: steps(preset_pipeline(PRESETS["sentencepiece"]), "normalizer"),
}
# Characters that compose, decompose, are put in order, or vanish from between two marks.
SCRIPTS = [
    "aeEoưạệÅİǆ¨ <=\u0300\u0301\u0302\u031b\u0323\u0327\u0338\u0344\u0345\u034f\x01\r\n\ufffdαΐ",
    "कनरड़ऩ\u093c\u094d\u093e\u0951\u0952\u200d\u200c ",
    "কয\u09c7\u09be\u09d7\u09cb\u09bc\u09cdகஒ\u0bc6\u0bbe\u0bd7\u0bcd\u0cc6\u0cc2\u0cd5\u0dd9\u0dcf\u0dca",
    "กน\u0e33\u0e38\u0e3a\u0e48\u0e4d\u0eb3\u0f71\u0f72\u0f73\u0f74\u0f80\u0f77ཀ",
    "가각ㄱㅏㄳ㉮\u1100\u1161\u11a8\uffa1\uffc2かｶﾞ゛\u3099\u309a",
    "اوא\u064e\u0651\u0653\u0654\u0655\u05b0\u05bc\u05c1\ufb2a\ufe70\u0600\U0001d165\U0001d16d\U0001d15e\x02",
]


@pytest.mark.compiled
@pytest.mark.parametrize("name", NORMALIZERS)
def test_tangled_marks_give_the_words_of_the_real_pipeline(name):
    rng = random.Random(name)
    alphabets = [*SCRIPTS, "".join(SCRIPTS)]
    texts = [
        "".join(rng.choices(alphabet, k=rng.randint(2, 5)))
        for alphabet in alphabets
        for _ in range(2500)
    ]
    tokenizer = tokenizer_with_pipeline(NORMALIZERS[name](), METASPACE)
    words, declined_share = words_by_shortcut(tokenizer, texts)
    assert words == words_by_pipeline(tokenizer, texts)
    assert declined_share < 0.7


@pytest.mark.parametrize("name", ["NFC", "NFKC", "bert", "graphemes", "longest match"])
def test_ordinary_words_with_marks_are_not_declined(name):
    texts = ["हिन्दी पढ़ना सर्वर", "বাংলা ভাষার কোনো", "தமிழ் மொழியாக", "น้ำที่อยู่ผู้ใช้", "한국어 문서"]
    tokenizer = tokenizer_with_pipeline(NORMALIZERS[name](), METASPACE)
    assert words_by_shortcut(tokenizer, texts) == (words_by_pipeline(tokenizer, texts), 0)


@pytest.mark.slow
def test_the_two_parts_of_every_composition_are_tied():
    for character in map(chr, range(0x30000)):
        parts = unicodedata.normalize("NFD", character)
        if len(parts) > 1 and unicodedata.is_normalized("NFC", character):
            first = unicodedata.normalize("NFC", parts[:-1])[-1]
            assert unicode_ties(first).right & unicode_ties(parts[-1]).left, character
