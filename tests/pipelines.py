"""Pipelines, texts that trouble them, and ways to get their words."""

import base64
import json
import random

from tokenizers import Tokenizer

from hf_unigram_fix.hf.pipeline import Pipeline
from hf_unigram_fix.hf.word_readers import word_reader
from hf_unigram_fix.kernels.counter import StringCounter
from hf_unigram_fix.pretokenize.chunks import Chunker
from hf_unigram_fix.read.blocks import iterator_blocks

from .support import METASPACE, added, prose, train_sentencepiece

PARTS = [
    *"  \t\n\r\0\x01\x85\xa0\u3000\u0301\u0600▁.,'1aAbxΣéぁ語¨😀",
    " ",
    " ",
    "  ",
    "<s>",
    "'s",
    "``",
    "tok",
    *"ßſＳ，²\u200d\u1161가İ",
    "'LL",
    "1234",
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


_TAIL = r"| ?[^\s\p{L}\p{N}]+[\r\n]*|\s*[\r\n]+|\s+(?!\S)|\s+"
_ENDINGS = r"(?i:'s|'t|'re|'ve|'m|'ll|'d)"
_UPPER, _LOWER = r"[\p{Lu}\p{Lt}\p{Lm}\p{Lo}\p{M}]", r"[\p{Ll}\p{Lm}\p{Lo}\p{M}]"
_LEAD = r"[^\r\n\p{L}\p{N}]?"
PATTERNS = {
    "qwen": rf"{_ENDINGS}|{_LEAD}\p{{L}}+|\p{{N}}{_TAIL}",
    "llama 3": rf"{_ENDINGS}|{_LEAD}\p{{L}}+|\p{{N}}{{1,3}}{_TAIL}",
    "o200k": rf"{_LEAD}{_UPPER}*{_LOWER}+{_ENDINGS}?|"
    rf"{_LEAD}{_UPPER}+{_LOWER}*{_ENDINGS}?|\p{{N}}{{1,3}}{_TAIL}",
}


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
    "gaps": split(r" ?\w+", "Isolated", "Regex"),
    **{
        name: after(split(pattern, "Isolated", "Regex"), BYTE_LEVEL | {"use_regex": False})
        for name, pattern in PATTERNS.items()
    },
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
    return dict(word_reader(Pipeline.from_tokenizer(tokenizer)).count(texts))


def words_by_shortcut(tokenizer, texts):
    """All words, and the share of the distinct chunks that needed the real pipeline."""
    chunker, chunks = Chunker(Pipeline.from_tokenizer(tokenizer)), StringCounter()
    for found in chunker.chunks(iterator_blocks(texts, lambda done: None)):
        chunks.add(found)
    words, counts = chunker.words_of(*chunks.contents())
    declined = sum(others[0].size for _, others in chunker.by_shortcut(*chunks.contents()))
    return dict(zip(words.strings(), counts.tolist(), strict=True)), declined / len(chunks)
