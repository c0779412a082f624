"""Pipelines, texts that trouble them, and ways to get their words."""

import base64
import json
import random

from tokenizers import Tokenizer

from benchmarks.jobs import QWEN
from hf_unigram_fix.hf.pipeline import Pipeline
from hf_unigram_fix.hf.word_readers import word_reader
from hf_unigram_fix.kernels.counter import StringCounter
from hf_unigram_fix.pretokenize.chunks import Chunker
from hf_unigram_fix.read.blocks import iterator_blocks

from .support import METASPACE, added, prose, train_sentencepiece

# What random texts are made of. Spaces are listed several times, so that they are common.
FRAGMENTS = [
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

# The Split patterns of published models, and the parts that they have in common.
_TAIL = r"| ?[^\s\p{L}\p{N}]+[\r\n]*|\s*[\r\n]+|\s+(?!\S)|\s+"
_ENDINGS = r"(?i:'s|'t|'re|'ve|'m|'ll|'d)"
_UPPER = r"[\p{Lu}\p{Lt}\p{Lm}\p{Lo}\p{M}]"
_LOWER = r"[\p{Ll}\p{Lm}\p{Lo}\p{M}]"
_LEAD = r"[^\r\n\p{L}\p{N}]?"
PATTERNS = {
    "qwen": QWEN,
    "llama 3": rf"{_ENDINGS}|{_LEAD}\p{{L}}+|\p{{N}}{{1,3}}{_TAIL}",
    "o200k": rf"{_LEAD}{_UPPER}*{_LOWER}+{_ENDINGS}?|"
    rf"{_LEAD}{_UPPER}+{_LOWER}*{_ENDINGS}?|\p{{N}}{{1,3}}{_TAIL}",
}


def replace(pattern, content, pattern_type="String"):
    return {"type": "Replace", "pattern": {pattern_type: pattern}, "content": content}


def split(pattern, behavior, pattern_type="String"):
    return {
        "type": "Split",
        "pattern": {pattern_type: pattern},
        "behavior": behavior,
        "invert": False,
    }


def in_sequence(*members):
    return {"type": "Sequence", "pretokenizers": list(members)}


def nmt_nfkc():
    """A Precompiled step with SentencePiece's default charsmap."""
    model = train_sentencepiece(prose()[:500], vocab_size=200)
    charsmap = model.normalizer_spec.precompiled_charsmap
    return {"type": "Precompiled", "precompiled_charsmap": base64.b64encode(charsmap).decode()}


# Each value is a function, so that no model is trained on import.
NORMALIZERS = {
    "none": lambda: [],
    "nfkc": lambda: [{"type": "NFKC"}, {"type": "Lowercase"}],
    "bert": lambda: [BERT],
    "strip": lambda: [STRIP],
    "prepend": lambda: [PREPEND],
    "llama": lambda: [PREPEND, replace(" ", "▁")],
    "albert": lambda: [replace("``", '"'), {"type": "NFKD"}, {"type": "StripAccents"}, PREPEND],
    "t5": lambda: [nmt_nfkc(), STRIP, replace(" {2,}", " ", "Regex")],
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
    "t5": in_sequence({"type": "WhitespaceSplit"}, METASPACE),
    "digits": in_sequence(METASPACE, {"type": "Digits", "individual_digits": True}),
    "punctuation": in_sequence(
        {"type": "Punctuation", "behavior": "Isolated"}, {"type": "WhitespaceSplit"}
    ),
    "mark": split("▁", "MergedWithNext"),
    "runs": split("▁+[^▁]*", "Isolated", "Regex"),
    "pairs": split(r"\S+ \S+", "Isolated", "Regex"),
    "gaps": split(r" ?\w+", "Isolated", "Regex"),
    **{
        name: in_sequence(split(pattern, "Isolated", "Regex"), BYTE_LEVEL | {"use_regex": False})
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


def tokenizer_with_pipeline(normalizers, pre_tokenizer, tokens=()):
    """A tokenizer with this pipeline and these added tokens, and a model that knows no piece."""
    normalizer = {"type": "Sequence", "normalizers": normalizers} if normalizers else None
    description = {
        "version": "1.0",
        "added_tokens": tokens,
        "normalizer": normalizer,
        "pre_tokenizer": pre_tokenizer,
        "model": {"type": "BPE", "vocab": {"<unk>": 0}, "merges": []},
    }
    return Tokenizer.from_str(json.dumps(description))


def random_texts(seed, count=400):
    """`count` short texts, and then the first 50 again, so that not all counts are 1."""
    generator = random.Random(seed)
    texts = []
    for _ in range(count):
        length = generator.randint(0, 14)
        texts.append("".join(generator.choices(FRAGMENTS, k=length)))
    return texts + texts[:50]


def words_by_pipeline(tokenizer, texts):
    """The count of each word, from the real pipeline on whole texts."""
    reader = word_reader(Pipeline.from_tokenizer(tokenizer))
    return dict(reader.count(texts))


class _UnguardedChunker(Chunker):
    """Its check of a sample fails the test, where a run would quietly take the slow way."""

    def _agrees_with_pipeline(self, chunks):
        assert super()._agrees_with_pipeline(chunks)
        return True


def words_by_shortcut(tokenizer, texts):
    """The count of each word, and the share of the distinct chunks that the shortcut declined."""
    chunker = _UnguardedChunker(Pipeline.from_tokenizer(tokenizer))
    distinct_chunks = StringCounter()
    for chunks in chunker.chunks(iterator_blocks(texts, lambda done: None)):
        distinct_chunks.add(chunks)

    words, counts = chunker.count_words(*distinct_chunks.contents())
    word_counts = dict(zip(words.strings(), counts.tolist(), strict=True))

    _, (declined_chunks, _) = chunker.words_by_shortcut(*distinct_chunks.contents())
    return word_counts, declined_chunks.size / len(distinct_chunks)
