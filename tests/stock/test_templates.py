"""`train --template` with WordPiece and WordLevel tokenizers, and how their pieces are shown."""

import json

import pytest
from tokenizers import Tokenizer

import hf_unigram_fix as huf

from ..support import added, encode, hub_file, prose, runnable, tokens

QUIET = {"show_progress": False}
WORDS = {
    "version": "1.0",
    "added_tokens": [added("<unk>", 0), added("</s>", 1)],
    "pre_tokenizer": {"type": "Whitespace"},
    "model": {"type": "WordLevel", "vocab": {"<unk>": 0, "</s>": 1, "x": 2}, "unk_token": "<unk>"},
}


@pytest.fixture
def bert():
    return hub_file("google-bert/bert-base-uncased", "tokenizer.json")


def model_in(folder):
    return json.loads((folder / "tokenizer.json").read_text("utf-8"))["model"]


@pytest.mark.filterwarnings("error")
def test_bert_gives_wordpiece_with_its_special_ids(bert, run, prose_file, tmp_path):
    result = run(
        "train",
        prose_file,
        "-o",
        tmp_path,
        "--template",
        bert,
        "--vocab-size",
        1500,
        "--no-progress",
    )
    assert (result.status, result.err) == (0, "")

    new = Tokenizer.from_file(str(tmp_path / "tokenizer.json"))
    assert sorted(model_in(tmp_path)["vocab"].values()) == list(range(1500))
    assert encode(new, "[PAD]語[MASK]", specials=True) == [101, 0, 100, 103, 102]
    assert tokens(new, "Unclassable")[-1] == "##able"
    assert runnable(new).decode(encode(new, "Unclassable things")) == "unclassable things"


def test_a_vocabulary_too_small_for_the_old_ids_has_no_gap(bert, tmp_path):
    huf.train(texts=["abc abd bcd"], output=tmp_path, vocab_size=14, template=bert, **QUIET)
    assert sorted(model_in(tmp_path)["vocab"].values()) == list(range(14))
    with pytest.raises(huf.InputError, match="smallest size that fits is 12"):
        huf.train(texts=["abc abd bcd"], output=tmp_path, vocab_size=11, template=bert, **QUIET)


def test_the_options_of_train_hold_for_wordpiece(bert, tmp_path):
    options = {"split_digits": True, "max_piece_length": 5, "character_coverage": 0.99}
    texts = [*prose(), "語"]
    huf.train(
        texts=texts,
        output=tmp_path,
        vocab_size=900,
        template=bert,
        initial_alphabet="ж",
        **options,
        **QUIET,
    )
    pieces = model_in(tmp_path)["vocab"]
    letters = [piece.removeprefix("##") for piece in pieces if not piece.startswith("[")]
    assert max(map(len, letters)) == 5
    assert not [text for text in letters if len(text) > 1 and set(text) & set("0123456789")]
    assert {"ж", "##ж"} <= set(pieces) and "語" not in pieces


@pytest.mark.filterwarnings("ignore:(The template marks words|WordPiece has no option)")
@pytest.mark.parametrize(
    "option", [{"model": "unigram"}, {"recipe": "compression"}, {"byte_fallback": True}]
)
def test_an_option_of_unigram_still_trains_unigram(bert, option, tmp_path):
    huf.train(
        texts=prose()[:300], output=tmp_path, vocab_size=500, template=bert, **option, **QUIET
    )
    assert model_in(tmp_path)["type"] == "Unigram"


def test_these_kinds_need_a_template_of_their_own(bert, tmp_path):
    with pytest.raises(huf.InputError, match="from a WordLevel tokenizer"):
        huf.train(texts=["a"], output=tmp_path, template=bert, model="wordlevel")
    with pytest.raises(huf.InputError, match="from a WordPiece tokenizer"):
        huf.train(texts=["a"], output=tmp_path, model="wordpiece")
    with pytest.raises(huf.InputError, match="means nothing to WordPiece"):
        huf.train(
            texts=["a"], output=tmp_path, template=bert, model="wordpiece", byte_fallback=True
        )


def test_a_word_level_template_gives_the_most_frequent_words(tmp_path):
    template = Tokenizer.from_str(json.dumps(WORDS))
    huf.train(
        texts=["b a b c <unk> b a"], output=tmp_path, vocab_size=4, template=template, **QUIET
    )
    assert model_in(tmp_path)["vocab"] == {"<unk>": 0, "</s>": 1, "b": 2, "a": 3}
    assert huf.inspect_tokenizer(tmp_path, ["a c"]).texts[0].pieces == ["▁a", "<unk>"]


def test_wordpiece_is_shown_and_compared_as_text(bert, trained_folder):
    assert huf.inspect_tokenizer(bert, ["tokenizing"]).texts[0].pieces == ["▁token", "izing"]

    comparison = huf.compare(bert, trained_folder, texts=["the class"])
    assert comparison.samples[0].a == ["▁the", "▁class"]
    assert comparison.shared > 700

    (report,) = huf.evaluate(bert, texts=["the class"]).tokenizers
    rare = {piece for piece, _ in report.hardly_seen}
    assert {"ing", "▁play"} <= rare and "##ing" not in rare


def test_a_user_symbol_is_one_token_inside_a_word_too(bert, tmp_path):
    huf.train(
        texts=prose(), output=tmp_path, vocab_size=500, template=bert, user_symbols=["qqq"], **QUIET
    )
    assert "qqq" in tokens(Tokenizer.from_file(str(tmp_path / "tokenizer.json")), "aqqq")
