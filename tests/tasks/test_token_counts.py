"""Counting tokens from the distinct words gives what encoding every text gives."""

import json
import random
from collections import Counter
from itertools import chain

import pytest
from tokenizers import Tokenizer

import hf_unigram_fix as huf
from hf_unigram_fix.corpus import local
from hf_unigram_fix.interop.counting import texts as counting
from hf_unigram_fix.interop.counting import windows
from hf_unigram_fix.interop.opener import open_tokenizer
from hf_unigram_fix.measuring.usage import count_tokens
from hf_unigram_fix.read.texts import TextCorpus

from ..support import (
    FIXTURES,
    METASPACE,
    added,
    corpus,
    encode_all,
    hub_file,
    make,
    needs_023,
    prose,
    shared,
)
from ..vocabularies import KINDS, write_tokenizer

pytestmark = pytest.mark.compiled

PARTS = [" ", " ", "  ", "\n", "\n\n", "\t", "the", "class", "----", "==", "▁", "<0x41>", "<s>"]
PARTS += [
    "</s>",
    "<|endoftext|>",
    "[MASK]",
    "<mask>",
    "<unk>",
    "é",
    "e\u0301",
    "語",
    "🙂",
    "ﬁ",
    "12",
]
PARTS += ["\u00a0", "\u3000", "\x1f", "\ufdd1m", "\0", "a" * 120, "<b>"]


def awkward_texts(seed=0):
    generator = random.Random(seed)
    glued = ["".join(generator.choices(PARTS, k=generator.randint(1, 12))) for _ in range(1500)]
    return [*glued, *prose()[:300] * 2, "\n".join(prose()[300:900])]


def assert_counts_are_exact(tokenizer, texts):
    counter = counting.TokenCounter(open_tokenizer(tokenizer))
    ((counts, _),) = count_tokens(TextCorpus(texts, None), [counter])
    real = tokenizer if isinstance(tokenizer, Tokenizer) else huf.load_tokenizer(tokenizer)
    expected = Counter(chain.from_iterable(encode_all(real, texts)))
    assert {id_: uses for id_, uses in enumerate(counts.uses.tolist()) if uses} == expected
    assert (counts.texts, counts.bytes) == (len(texts), len("".join(texts).encode()))
    assert counts.words == sum(len(text.split()) for text in texts)


@pytest.mark.parametrize(
    ("kind", "options"),
    [
        *((kind, {}) for kind in KINDS),
        ("unigram", {"preset": "plain", "user_symbols": ["<b>", "the"]}),
        ("unigram", {"phrases": True}),
        ("bpe", {"user_symbols": ["<b>", "the"], "prefix_space": True}),
        ("byte-level", {"phrases": True, "normalize": "nfc"}),
    ],
    ids=str,
)
def test_each_kind_of_tokenizer(kind, options, tmp_path):
    assert_counts_are_exact(write_tokenizer(kind, tmp_path / "t", **options), awkward_texts())


@pytest.mark.parametrize("name", ["adapter-1", "adapter-2", "converted-1-symbols.json"])
def test_adapters_and_converted_models(name):
    assert_counts_are_exact(FIXTURES / name, awkward_texts())


@pytest.mark.parametrize("flags", [{"lstrip": True}, {"rstrip": True}, {"single_word": True}])
def test_added_tokens_that_take_spaces_and_words_that_skip_the_merges(flags, tmp_path):
    path = write_tokenizer("byte-level", tmp_path) / "tokenizer.json"
    content = json.loads(path.read_bytes())
    content["added_tokens"].append(added("<b>", 700, special=False, **flags))
    content["model"] |= {"ignore_merges": True, "merges": content["model"]["merges"][:100]}
    assert_counts_are_exact(Tokenizer.from_str(json.dumps(content)), awkward_texts())


@needs_023
@pytest.mark.parametrize("unknown", [None, "<unk>"])
def test_bpe_that_sees_a_whole_text_as_one_word(unknown):
    vocab = {piece: id_ for id_, piece in enumerate(["<unk>", "▁", "a", "▁▁", "▁a"])}
    model = {
        "type": "BPE",
        "vocab": vocab,
        "merges": [["▁", "▁"], ["▁", "a"]],
        "unk_token": unknown,
    }
    tokenizer = make(METASPACE | {"split": False}, model=model | {"fuse_unk": True})
    assert_counts_are_exact(tokenizer, ["a ? a", "a  a?? ?", *awkward_texts()])


@pytest.mark.parametrize("seed", range(8))
def test_unigram_scores_that_tie_or_nearly_tie(seed):
    generator = random.Random(seed)
    pieces = {"".join(generator.choices("abc", k=generator.randint(1, 4))) for _ in range(40)}
    scores = [-1, -2, -2, -3, -3 - 1e-9, -4, -0.1, -0.2, -0.3]
    vocab = [[piece, generator.choice(scores)] for piece in sorted(pieces | {"▁", "a", "b"})]
    texts = ["".join(generator.choices("aabbc ", k=30)) for _ in range(400)]
    assert_counts_are_exact(make(model={"vocab": [["<unk>", 0], *vocab]}), texts)


@pytest.mark.parametrize("kind", ["unigram", "byte-level", "wordpiece"])
def test_counters_that_fill_up_lose_nothing(kind, tmp_path, monkeypatch):
    folder = write_tokenizer(kind, tmp_path / "t")
    monkeypatch.setattr(local, "FULL_ENTRIES", 50)
    assert_counts_are_exact(folder, awkward_texts(1) * 6)


@pytest.mark.parametrize("preset", ["llm", "sentencepiece", "plain"])
def test_a_long_word_is_encoded_in_parts_as_it_is_whole(preset, tmp_path, monkeypatch):
    write_tokenizer("bpe", tmp_path, preset=preset)
    monkeypatch.setattr(windows, "PART_CHARACTERS", 1000)
    monkeypatch.setattr(counting, "_LONGEST_WORD_BYTES", 2000)
    word = "".join(" ".join(prose()[:900]).split())
    assert len(list(windows._windows(word, lambda texts: [[], []]))) > 20
    assert_counts_are_exact(tmp_path, [word, f"the {word} is <s> {word}"])


def test_one_pass_serves_tokenizers_with_different_units(prose_file, tmp_path):
    folders = [write_tokenizer(kind, tmp_path / kind) for kind in ("unigram", "wordpiece")]
    together = huf.evaluate(folders, prose_file).tokenizers
    assert together == [huf.evaluate(folder, prose_file).tokenizers[0] for folder in folders]


@pytest.mark.slow
@pytest.mark.also_on_1x
@pytest.mark.parametrize(
    "name",
    ["openai-community/gpt2", "google-bert/bert-base-uncased", "google-t5/t5-small", "llama2"],
)
def test_published_tokenizers(name):
    path = shared("models/llama2.model") if name == "llama2" else hub_file(name, "tokenizer.json")
    assert_counts_are_exact(path, [*awkward_texts(), *corpus("multi.test")[::20]])
