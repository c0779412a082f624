import json
import pickle
import random

import pytest
from tokenizers import Tokenizer

import hf_unigram_fix as huf
from benchmarks.parity_texts import awkward_strings
from hf_unigram_fix import SentencePieceBpeTrainer, WordCounts

from ..corpus.test_piece_rules import random_words
from ..naive import bpe
from ..naive.rules import is_valid
from ..support import (
    IS_VERSION_1,
    METASPACE,
    W,
    contents,
    corpus,
    differing,
    encode,
    encode_all,
    hub_file,
    needs_transformers,
    prose,
    real,
    runnable,
    tokens,
    train_sentencepiece,
)

SPECIALS = {"unk_token": "<unk>", "special_tokens": ["<unk>", "<s>", "</s>"]}


def bare(pre_tokenizer=METASPACE, **model):
    whole = {"version": "1.0", "added_tokens": [], "pre_tokenizer": pre_tokenizer}
    return Tokenizer.from_str(
        json.dumps(whole | {"model": {"type": "BPE", "vocab": {}, "merges": [], **model}})
    )


def trained(texts, size, tokenizer=None, **options):
    tokenizer, trainer = (
        tokenizer or bare(),
        SentencePieceBpeTrainer(vocab_size=size, show_progress=False, **options),
    )
    if isinstance(texts, list):
        tokenizer.train_from_iterator(texts, trainer)
    else:
        trainer.train_from_counts(tokenizer, texts)
    return tokenizer


def names(tokenizer):
    vocab = runnable(tokenizer).get_vocab()
    return sorted(vocab, key=vocab.get)


@pytest.mark.parametrize("seed", range(24))
@pytest.mark.filterwarnings("ignore:The vocabulary has")
def test_the_merges_are_those_of_the_naive_twin(seed):
    generator, ruled = random.Random(seed), seed % 2 == 1
    words = (
        random_words(seed, 60, 9)
        if ruled
        else ["".join(generator.choices("aab", k=generator.randint(1, 30))) for _ in range(60)]
    )
    counts = {word: generator.choice([1, 1, 2, 50]) for word in words}
    expected = bpe.train(
        counts, 80, lambda piece: len(piece) <= 6 and (not ruled or is_valid(piece, True, True))
    )
    options = {"split_by_unicode_script": ruled, "split_digits": ruled, "max_piece_length": 6}
    tokenizer = trained(
        counts, 1 + len(set("".join(counts))) + len(expected), bare(None), **options
    )
    assert names(tokenizer)[1 : 1 + len(expected)] == list(map("".join, expected))
    assert [tokens(tokenizer, word) for word in counts] == [
        bpe.by_rank(word, expected) for word in counts
    ]


def assert_same_as_sentencepiece(texts, size, coverage, **flags):
    theirs = (
        {"auto_character_coverage": True}
        if coverage == "auto"
        else {"character_coverage": coverage}
    )
    flags = {"split_by_unicode_script": True} | flags
    proto = train_sentencepiece(
        texts,
        vocab_size=size,
        normalization_rule_name="identity",
        max_sentence_length=1 << 20,
        num_threads=2,
        **theirs,
        **flags,
    )
    ours = names(trained(texts, size, character_coverage=coverage, **SPECIALS, **flags))
    assert ours == [entry.piece for entry in proto.pieces]


@pytest.mark.parametrize("coverage", [1.0, 0.999, "auto"])
@pytest.mark.parametrize(
    "flags", [{}, {"split_digits": True}, {"split_by_unicode_script": False}], ids=str
)
@pytest.mark.compiled
def test_pieces_and_order_are_sentencepieces(flags, coverage):
    texts = [" ".join(line.split()) for line in prose()[::3] if "<" not in line]
    assert_same_as_sentencepiece(texts, 1500, coverage, byte_fallback=True, **flags)


def test_so_are_those_that_fill_a_vocabulary_too_large_for_its_corpus():
    assert_same_as_sentencepiece(["abcab cabd", "dabc abc"], 28, 1.0)


@pytest.mark.slow
@pytest.mark.parametrize("coverage", [0.9995, "auto"])
@pytest.mark.parametrize(
    ("name", "size"),
    [
        ("pride", 1000),
        ("cjk", 8000),
        ("multi", 16_000),
        ("docs", 32_000),
    ],
)
def test_on_the_shared_corpora_too(name, size, coverage):
    flags = {"byte_fallback": True, "split_digits": True} if coverage == "auto" else {}
    assert_same_as_sentencepiece(corpus(f"{name}.train"), size, coverage, **flags)


@pytest.mark.parametrize(
    "options",
    [
        {},
        {"preset": "plain"},
        {"user_symbols": ["<sep>", "he"]},
        {"vocab_size": 9999},
        pytest.param({"preset": "sentencepiece"}, marks=pytest.mark.slow),
    ],
    ids=str,
)
@pytest.mark.compiled
@pytest.mark.filterwarnings("ignore:The vocabulary has")
def test_a_folder_has_exactly_the_ids_of_its_exported_model(options, tmp_path):
    texts = [*prose()[:200], *["a<0x4a>b\0"] * 99]
    huf.train(
        texts=texts,
        output=tmp_path,
        model="bpe",
        show_progress=False,
        **{"vocab_size": 700} | options,
    )
    assert huf.export(tmp_path, tmp_path / "m.model").differing == 0
    tokenizer, texts = (
        huf.load_tokenizer(tmp_path),
        [*prose()[:900], *awkward_strings(900), "a<sep>he<s>", texts[-1]],
    )
    found = encode_all(tokenizer, texts, split=True)
    spaced = [text.replace("▁", " ") for text in texts]
    preset = options.get("preset", "llm")
    if preset != "sentencepiece":
        decoded = list(map(runnable(tokenizer).decode, found))
        assert not differing(texts, decoded, texts if preset == "llm" else spaced)
    if preset == "llm":  # sentencepiece takes a typed "▁" for a space.
        found = encode_all(tokenizer, spaced, split=True)
    assert not differing(texts, found, real(tmp_path / "m.model").encode(texts))


@pytest.mark.compiled
def test_threads_order_counts_and_the_command_give_the_same_bytes(run, tmp_path):
    texts = ["\n".join(prose()[part::2]) + "\n" for part in range(2)]
    for part, text in enumerate(texts):
        (tmp_path / f"{part}.txt").write_text(text, "utf-8")
    huf.train(
        texts=texts[::-1],
        output=tmp_path / "a",
        vocab_size=900,
        model="bpe",
        num_threads=3,
    )
    run("count", tmp_path / "*.txt", "-o", tmp_path / "a.tsv")
    flags = ("--model", "bpe", "--vocab-size", 900, "--threads", 1)
    assert run("train", "--counts", tmp_path / "a.tsv", "-o", tmp_path / "b", *flags).status == 0
    assert contents(tmp_path / "a") == contents(tmp_path / "b")


def test_weights_and_huge_counts_decide_the_merges():
    one, other = WordCounts.of({"ab": 9}), WordCounts.of({"cd": 2})
    assert names(trained(one + other * 4.4, 6, bare(None)))[1] == "ab"
    assert names(trained(one + other * 4.6, 6, bare(None)))[1] == "cd"
    assert names(trained({"ababab": 2**62, "cd": 2**63 - 1}, 6, bare(None)))[1] == "ab"


def test_it_is_used_as_the_unigram_trainer_is():
    trainer = pickle.loads(pickle.dumps(SentencePieceBpeTrainer(special_tokens=["<pad>"])))
    assert trainer.vocab_size == 8000
    trainer.vocab_size = 60
    trainer.train_from_iterator(tokenizer := bare(), W)
    assert (names(tokenizer)[:2], len(names(tokenizer))) == (["<pad>", "<unk>"], 60)
    assert tokens(tokenizer, "жж") == ["▁", "<unk>"]
    before = tokenizer.to_str()
    with pytest.raises(huf.InputError, match="smallest size that fits is 13"):
        trained(W, 5, tokenizer)
    assert tokenizer.to_str() == before


def test_what_bpe_cannot_do_is_refused():
    from ..support import make

    for call, message in (
        (lambda: trained(W, 50, make()), "can only train a BPE"),
        (lambda: trained(W, 50, recipe="compression"), "recipe is an option of Unigram"),
        (lambda: trained(W, 50, bare(end_of_word_suffix="</w>")), "marks the parts"),
        (lambda: huf.train(texts=W, output="out", model="word"), "unigram, bpe"),
    ):
        with pytest.raises(huf.InputError, match=message):
            call()


@pytest.mark.compiled
def test_behind_byte_level_the_rules_hold_for_what_the_bytes_spell(tmp_path):
    step = {
        "type": "ByteLevel",
        "add_prefix_space": False,
        "trim_offsets": True,
        "use_regex": False,
    }
    tokenizer = trained([" abжж。"] * 9, 16, bare(step), split_by_unicode_script=True)
    assert tokens(tokenizer, " abжж。") == ["Ġab", "Ð¶Ð¶", "ãĢĤ"]
    template = hub_file("openai-community/gpt2", "tokenizer.json")
    huf.train(texts=prose(), output=tmp_path, vocab_size=600, model="bpe", template=template)
    tokenizer = huf.load_tokenizer(tmp_path)
    assert runnable(tokenizer).decode(encode(tokenizer, " the 語\0")) == " the 語\0"
    assert IS_VERSION_1 or tokens(tokenizer, " the") == ["Ġthe"]


@needs_transformers
@pytest.mark.compiled
def test_it_loads_in_transformers(tmp_path):
    from transformers import AutoTokenizer

    huf.train(texts=prose(), output=tmp_path, vocab_size=600, model="bpe", add_bos=True)
    AutoTokenizer.from_pretrained(tmp_path).save_pretrained(tmp_path / "again")
    loaded = AutoTokenizer.from_pretrained(tmp_path / "again")
    assert loaded.decode(loaded.encode("  the 語\n")) == "<s>  the 語\n"
