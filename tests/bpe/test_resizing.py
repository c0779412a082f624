import json
from itertools import chain

import pytest
from fontTools.unicodedata import script, script_extension

import hf_unigram_fix as huf

from ..naive import bpe
from ..support import (
    ModelProto,
    W,
    corpus,
    differing,
    encode,
    encode_all,
    hub_file,
    prose,
    real,
    runnable,
    shared,
    tokens,
    train,
    train_sentencepiece,
)
from .test_training import bare, names, trained

GPT2 = "openai-community/gpt2"
pytestmark = pytest.mark.compiled


def total(tokenizer, texts):
    return sum(map(len, encode_all(tokenizer, texts)))


def resized(old, texts, size, folder, **options):
    result = huf.resize(old, texts=texts, output=folder, vocab_size=size, **options)
    new = huf.load_tokenizer(folder)
    assert result.new_size == len(names(new)) == size
    return new, result


def merges(folder):
    return list(map(tuple, json.loads((folder / "tokenizer.json").read_bytes())["model"]["merges"]))


def assert_all_can_be_produced(folder, some):
    merge_list = merges(folder)
    assert [piece for piece in some if len(bpe.by_rank(piece, merge_list)) > 1] == []


def test_growing_goes_on_where_training_stopped(tmp_path):
    grown, _ = resized(small := trained(W, 50), W, 90, tmp_path)
    assert names(grown)[:50] == names(small)
    assert set(names(grown)) == set(names(whole := trained(W, 90)))
    assert [tokens(grown, word) for word in W] == [tokens(whole, word) for word in W]


def test_shrinking_takes_the_least_used_piece_that_nothing_is_built_from(tmp_path):
    old = trained({"abc": 9, "de": 5, "fg": 3}, 12, bare(None))
    assert names(old)[1:5] == ["ab", "abc", "de", "fg"]
    new, result = resized(old, ["abc"] * 2 + ["fg"] * 3 + ["de"], 10, tmp_path)
    assert (names(new)[1:3], result.old_to_new[4]) == (["ab", "fg"], 2)
    with pytest.raises(huf.InputError, match="smallest size that fits is 5"):
        huf.resize(old, texts=["abc"], output=tmp_path, vocab_size=2, keep="g")


@pytest.mark.parametrize("kind", ["bpe", "unigram"])
def test_keep_and_only_script_serve_both_kinds(kind, run, tmp_path):
    (trained if kind == "bpe" else train)([*W, "жз"], 80).save(str(old := tmp_path / "old.json"))
    (tmp_path / "a.txt").write_text("жук жук xyz xyz 語語 語語 жук. ββ\n" * 9, "utf-8")
    flags = ("--vocab-size", 85, "--only-script", "Cyrillic")
    assert run("resize", old, tmp_path / "a.txt", "-o", tmp_path / "grown", *flags).status == 0
    new = names(huf.load_tokenizer(tmp_path / "grown"))[80:]
    assert "▁жук" in new and {script(one) for one in "".join(new).replace("▁", "")} == {"Cyrl"}
    for keep in ("", "з"):
        assert ("з" in names(resized(old, W, 20, tmp_path / "small", keep=keep)[0])) == bool(keep)
    with pytest.raises(huf.InputError, match="no Unicode script"):
        huf.resize(old, texts=W, output=tmp_path, vocab_size=99, only_script="Elvish")


def test_added_tokens_keep_their_ids_and_no_piece_repeats_one(tmp_path):
    (old := trained(W, 40)).add_tokens(["xyz"])
    old.add_special_tokens(["<x>"])
    new, _ = resized(old, ["xy yz wxy"] * 9, 48, tmp_path)
    assert encode(new, "xyz<x>") == [40, 41]
    new, result = resized(tmp_path, W, 20, tmp_path)
    assert encode(new, "xyz<x>") == [result.old_to_new[40], result.old_to_new[41]]


@pytest.mark.slow
def test_llama_2_grown_beats_a_second_vocabulary_and_stays_exact(tmp_path):
    path, texts, held_out = shared("models/llama2.model"), corpus("cjk.train"), corpus("cjk.test")
    grown, _ = resized(path, texts, 35_000, tmp_path)
    assert_all_can_be_produced(tmp_path, names(grown)[32_000::40])

    appended = ModelProto.FromString(path.read_bytes())
    known = {entry.piece for entry in appended.pieces}
    second = train_sentencepiece(
        texts, vocab_size=4500, character_coverage=0.995, max_sentence_length=1 << 20
    )
    for piece in [entry.piece for entry in second.pieces if entry.piece not in known][:3000]:
        appended.pieces.add(piece=piece, score=0)
    (tmp_path / "appended.model").write_bytes(appended.SerializeToString())
    theirs = sum(map(len, real(tmp_path / "appended.model").encode(held_out)))
    assert total(grown, held_out) < theirs

    assert huf.export(tmp_path, tmp_path / "grown.model").differing == 0
    assert not differing(
        held_out, encode_all(grown, held_out), real(tmp_path / "grown.model").encode(held_out)
    )
    assert huf.convert(tmp_path / "grown.model", tmp_path / "again").proof

    limited, _ = resized(path, texts, 35_000, tmp_path / "limited", only_script="Japanese")
    english = [line for line in corpus("pride.test") + prose() if line.isascii()]
    assert encode_all(limited, english) == real(path).encode(english)


@pytest.mark.slow
@pytest.mark.parametrize(
    ("name", "size"),
    [
        ("chinese_llama2", 20_000),
        ("chinese_llama2", 55_500),
        ("mistral_v3", 9000),
        ("internlm2", 92_700),
    ],
)
def test_models_with_splits_stay_exact_and_keep_their_symbols(name, size, tmp_path):
    old, texts = real(path := shared(f"models/{name}.model")), corpus("cjk.test") + prose()[:2000]
    new, result = resized(path, corpus("cjk.train")[::4], size, tmp_path)
    assert huf.export(tmp_path, tmp_path / "m.model").differing == 0
    assert not differing(texts, encode_all(new, texts), real(tmp_path / "m.model").encode(texts))
    entries = ModelProto.FromString(path.read_bytes()).pieces
    assert all(id_ in result.old_to_new for id_, entry in enumerate(entries) if entry.type != 1)
    kept = set(result.old_to_new.values())
    for before, after in zip(old.encode(texts), encode_all(new, texts), strict=True):
        if result.old_to_new.keys() >= set(before) and kept >= set(after):
            assert [result.old_to_new[id_] for id_ in before] == after


@pytest.mark.slow
def test_gpt_2_grows_by_one_script_and_shrinks_without_loss(tmp_path):
    old, text = huf.load_tokenizer(hub_file(GPT2, "tokenizer.json")), "café 語\0😀 the"
    grown, _ = resized(GPT2, corpus("cjk.train"), 50_757, tmp_path, only_script="Han")
    assert_all_can_be_produced(tmp_path, names(grown)[50_257::10])
    assert total(grown, corpus("cjk.test")) < 0.85 * total(old, corpus("cjk.test"))
    assert encode_all(grown, corpus("pride.test")) == encode_all(old, corpus("pride.test"))
    decode = runnable(grown).decode
    spelled = (decode([id_]) for id_ in range(50_257, 50_757))
    characters = set(chain.from_iterable(spelled)) - set(" \ufffd")
    assert all("Hani" in script_extension(character) for character in characters)

    small, _ = resized(GPT2, corpus("pride.train"), 3000, tmp_path, keep="é")
    assert_all_can_be_produced(tmp_path, names(small)[256:-1:10])
    assert runnable(small).decode(encode(small, text)) == text
    assert (tokens(small, "é"), names(small)[-1]) == (["Ã©"], "<|endoftext|>")
