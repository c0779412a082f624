import json
import os
import pickle
import signal
import threading
import time

import pytest
import tokenizers
from tokenizers import AddedToken, Tokenizer

from hf_unigram_fix import FixedUnigramTrainer, InputError
from hf_unigram_fix.unigram.recipes import Likelihood

from .support import (
    IS_VERSION_1,
    METASPACE,
    NO_UNKNOWN,
    W,
    added,
    encode,
    make,
    needs_023,
    needs_1x,
    pieces,
    prose,
    runnable,
    tokens,
    train,
    trainer,
    vocab,
)


def reloaded(tokenizer):
    return Tokenizer.from_str(tokenizer.to_str())


def test_all_five_calls_give_one_tokenizer(tmp_path):
    lines = [f"{word} {word[:3]}\n" for word in W]
    (path := tmp_path / "a.txt").write_text("".join(lines))
    counts = {}
    for word in ("▁" + word for line in lines for word in line.split(" ")):
        counts[word] = counts.get(word, 0) + 1
    fixed, results = trainer(80), set()
    for call in (
        lambda t: t.train([str(path)], fixed),
        lambda t: t.train(files=[str(path)], trainer=fixed),
        lambda t: t.train_from_iterator(iterator=iter(lines), trainer=fixed, length=300),
        lambda t: t.train_from_iterator([lines[:100], tuple(lines[100:])], fixed),
        lambda t: fixed.train(t, path),
        lambda t: fixed.train_from_iterator(t, lines),
        lambda t: fixed.train_from_counts(t, counts),
    ):
        tokenizer = make()
        assert call(tokenizer) is None
        results.add(tokenizer.to_str())
    assert len(results) == 1
    assert len(pieces(tokenizer)) == 80


@needs_023
def test_other_trainers_pass_through():
    trainer(10)
    tokenizer = Tokenizer(tokenizers.models.BPE())
    tokenizer.train_from_iterator(
        W, tokenizers.trainers.BpeTrainer(vocab_size=30, show_progress=False)
    )
    assert tokenizer.get_vocab_size() == 30
    tokenizer.train_from_iterator(["xy"])
    assert "xy" in tokenizer.get_vocab()


@needs_1x
def test_version_1_has_no_other_trainer():
    trainer(10)
    with pytest.raises(TypeError, match=r"Pass one of hf_unigram_fix\.trainers"):
        make().train_from_iterator(W)


def test_properties_can_be_set_and_pickled():
    fixed = trainer(10, max_piece_length=3)
    fixed.vocab_size, fixed.initial_alphabet = 60, ["zebra", "q"]
    fixed.special_tokens = ["<a>", AddedToken("<b>", lstrip=True)]
    fixed = pickle.loads(pickle.dumps(fixed))
    assert fixed.initial_alphabet == ["q", "z"]
    assert [(t.content, t.special, t.lstrip) for t in fixed.special_tokens] == [
        ("<a>", True, False),
        ("<b>", True, True),
    ]
    fixed.train_from_iterator(tokenizer := make(), W)
    assert len(pieces(tokenizer)) == 60
    assert {"q", "z"} < set(pieces(tokenizer))
    assert max(map(len, pieces(tokenizer)[3:])) == 3


@needs_023
def test_special_tokens_and_layout_are_as_in_stock():
    specials = ["<pad>", AddedToken("<m>", lstrip=True), AddedToken("<n>", normalized=True)]
    options = {"special_tokens": specials, "unk_token": "[UNK]", "show_progress": False}
    ours, theirs = train(W, 50, **options), make()
    assert not specials[1].special
    theirs.train_from_iterator(W, tokenizers.trainers.UnigramTrainer(vocab_size=50, **options))
    assert json.loads(ours.to_str())["added_tokens"] == json.loads(theirs.to_str())["added_tokens"]
    assert vocab(ours)[:4] == vocab(theirs)[:4]
    scores = [score for _, score in vocab(ours)]
    assert scores == sorted(scores, reverse=True)


@pytest.mark.parametrize("recipe", ["likelihood", "tokenizers"])
@pytest.mark.compiled
def test_scores_survive_saving(recipe):
    tokenizer = train(prose(), 800, recipe=recipe)
    assert reloaded(reloaded(tokenizer)).to_str() == tokenizer.to_str()


@pytest.mark.parametrize("name", ["<UNK>", "<unk>"])
def test_text_may_spell_the_unknown_token(name):
    learned = pieces(train([f"a {name} b", *W], 60))
    assert len(set(learned)) == 60


def test_too_small_a_size_names_the_smallest_that_fits():
    specials = [f"<{n}>" for n in range(100)]
    with pytest.raises(InputError, match="smallest size that fits is 111"):
        train(W, 100, special_tokens=specials)
    assert len(pieces(train(W, 111, special_tokens=specials))) == 111


def test_too_large_a_size_warns_with_the_size_reached():
    with pytest.warns(UserWarning, match="too few distinct substrings") as caught:
        tokenizer = train(W, 8000)
    assert f"has {len(pieces(tokenizer))} tokens" in str(caught[0].message)


@pytest.mark.parametrize(
    ("model", "options"),
    [
        ({"byte_fallback": True}, {}),
        ({"unk_id": None, "vocab": [["x", 0.0]]}, {"byte_fallback": True}),
    ],
)
def test_byte_pieces_count_towards_the_size(model, options):
    tokenizer = train([*W, "<0x41>"] + ["< 0x41 >"] * 9, 330, make(model=model), **options)
    assert len(set(pieces(tokenizer))) == 330
    assert tokens(tokenizer, "é") == ["▁", "<0xC3>", "<0xA9>"]
    assert "<0x41>" not in tokens(tokenizer, "<0x41>")


def test_the_unknown_token_is_inherited():
    tokenizer = train(W, 40, make(model={"unk_id": 1, "vocab": [["x", 0.0], ["[?]", 0.0]]}))
    assert tokens(tokenizer, "z") == ["▁", "[?]"]


def test_rare_characters_are_left_to_the_unknown_token():
    tokenizer = train([*W, "aжb"], 100, character_coverage=0.999, initial_alphabet=["q"])
    assert len(pieces(tokenizer)) == 100
    assert not any("ж" in piece for piece in pieces(tokenizer))
    assert "<unk>" in tokens(tokenizer, "aжb")


def test_special_tokens_are_cut_out_of_texts_and_of_counts():
    by_texts, by_counts = train(["word<sep>word"] * 50, 12, special_tokens=["<sep>"]), make()
    trainer(12, special_tokens=["<sep>"]).train_from_counts(by_counts, {"▁word<sep>▁word": 50})
    assert vocab(by_texts) == vocab(by_counts)
    assert [piece for piece in pieces(by_texts) if set(piece) & set("<sep>")] == ["<sep>", "<unk>"]
    assert tokens(by_texts, "word<sep>word") == ["▁word", "<sep>", "▁word"]


def test_tokens_added_before_training_get_ids_of_their_own():
    tokenizer = train(W, 40)
    tokenizer.add_tokens(["zzz", "ab"])
    tokenizer.add_special_tokens(["<x>"])
    train(W, 60, tokenizer, special_tokens=["<s>"])
    ids = runnable(tokenizer).get_vocab()
    assert sorted(ids.values()) == list(range(60))
    assert runnable(reloaded(tokenizer)).get_vocab() == ids
    assert encode(tokenizer, "zzz<x>ab") == [ids["zzz"], ids["<x>"], ids["ab"]]


TEMPLATE = {
    "type": "TemplateProcessing",
    "single": [
        {"Sequence": {"id": "A", "type_id": 0}},
        {"SpecialToken": {"id": "</s>", "type_id": 0}},
    ],
    "pair": [{"Sequence": {"id": "A", "type_id": 0}}, {"Sequence": {"id": "B", "type_id": 1}}],
    "special_tokens": {"</s>": {"id": "</s>", "ids": [1], "tokens": ["</s>"]}},
}


@pytest.mark.parametrize(
    "processor",
    [
        {"type": "Sequence", "processors": [TEMPLATE]},
        {"type": "BertProcessing", "sep": ["</s>", 1], "cls": ["<pad>", 2]},
    ],
)
def test_post_processor_and_padding_follow_their_tokens(processor):
    padding = {"strategy": {"Fixed": 20}, "direction": "Left", "pad_to_multiple_of": None}
    padding |= {"pad_id": 2, "pad_type_id": 0, "pad_token": "<pad>"}
    tokenizer = make(
        post_processor=processor, padding=padding, added_tokens=[added("</s>"), added("<pad>", 2)]
    )
    train(W, 40, tokenizer, special_tokens=["<a>", "<b>", "<pad>", "</s>"])
    for one in (tokenizer, reloaded(tokenizer)):
        ids = encode(one, "abc", specials=True)
        assert (ids[0], ids[-1]) == (2, 3)


@needs_1x
def test_ids_that_a_template_foresaw_stay():
    tokenizer = train(W, 40, make(post_processor=TEMPLATE), special_tokens=["<unk>", "</s>"])
    assert tokens(tokenizer, "a", specials=True)[-1] == "</s>"


@needs_023
def test_python_steps_and_flags_survive():
    class AtX:
        def pre_tokenize(self, text):
            text.split(lambda _, part: part.split("x", "removed"))

    tokenizer = make(model=NO_UNKNOWN)
    tokenizer.pre_tokenizer = tokenizers.pre_tokenizers.PreTokenizer.custom(AtX())
    tokenizer.encode_special_tokens = True
    train(["abxcd"] * 9, 6, tokenizer)
    assert tokenizer.encode_special_tokens
    assert tokenizer.encode("cdxab").tokens == ["cd", "ab"]


def failing_texts():
    yield from W
    raise KeyError("half-way")


@pytest.mark.parametrize(
    ("texts", "error", "message"),
    [
        (failing_texts, KeyError, "half-way"),
        (lambda: [], InputError, "corpus is empty"),
        (lambda: ["", ""], InputError, "corpus is empty"),
        (lambda: "some text", TypeError, "Wrap it in a list"),
        (lambda: [{"text": "a"}], TypeError, r"row\['text'\]"),
        (lambda: [b"bytes"], TypeError, "Item 1 of the texts is bytes"),
        (lambda: [["a", None]], TypeError, "batch 1 is NoneType"),
        (lambda: ["a", "b\udc80"], InputError, "Item 2 .* surrogate"),
    ],
)
def test_bad_texts_leave_the_tokenizer_alone(texts, error, message):
    tokenizer = train(W, 30)
    before = tokenizer.to_str()
    with pytest.raises(error, match=message):
        train(texts(), 40, tokenizer, initial_alphabet=["a"])
    assert tokenizer.to_str() == before


def test_bad_utf8_leaves_the_tokenizer_alone(tmp_path):
    (path := tmp_path / "a.txt").write_bytes(b"good\nb\xffd\n")
    before = (tokenizer := make()).to_str()
    with pytest.raises(InputError, match=r"a\.txt, line 2"):
        trainer(20).train(tokenizer, [path])
    assert tokenizer.to_str() == before


@pytest.mark.parametrize("counts", [{"a": -1}, {"a": 1.5}, {1: 1}, {"a": 2**63}, ["a"], {"a": 0}])
def test_bad_counts_are_refused(counts):
    with pytest.raises((InputError, TypeError), match=r"count|empty"):
        trainer(20).train_from_counts(make(), counts)


@pytest.mark.parametrize(
    ("option", "value", "error"),
    [
        ("shrinking_factor", 1.0, ValueError),
        ("shrinking_factor", float("nan"), ValueError),
        ("vocab_size", 0, ValueError),
        ("vocab_size", "9", TypeError),
        ("n_sub_iterations", 0, ValueError),
        ("character_coverage", 0, ValueError),
        ("num_threads", -1, ValueError),
        ("recipe", "best", ValueError),
        ("special_tokens", "<s>", TypeError),
        ("vocabsize", 9, TypeError),
    ],
)
def test_a_bad_option_is_named(option, value, error):
    with pytest.raises(error, match=option):
        FixedUnigramTrainer(**{option: value})


def test_another_model_is_refused():
    with pytest.raises(InputError, match="has BPE"):
        train(W, 30, Tokenizer(tokenizers.models.BPE()))


@pytest.mark.compiled
def test_ctrl_c_during_em_stops_the_run_and_leaves_the_tokenizer_alone():
    finished = threading.Event()

    class Endless(Likelihood):
        def fit(self, model):
            threading.Timer(0.2, os.kill, (os.getpid(), signal.SIGINT)).start()
            deadline = time.monotonic() + 60
            while time.monotonic() < deadline:
                model = super().fit(model)
            finished.set()
            return model

    train(prose(), 500)  # Compiles, since LLVM may swallow the signal.
    before = (tokenizer := make()).to_str()
    handler = signal.signal(signal.SIGINT, signal.default_int_handler)
    try:
        with pytest.raises(KeyboardInterrupt):
            train(prose(), 500, tokenizer, recipe=Endless)
    finally:
        signal.signal(signal.SIGINT, handler)
    assert not finished.is_set()
    assert tokenizer.to_str() == before


def test_progress_shows_when_output_is_redirected(capsys):
    train(W, 50, show_progress=True)
    assert "Training: 100%" in capsys.readouterr().err
    train(W, 50)
    assert capsys.readouterr() == ("", "")


@pytest.mark.parametrize(
    "pre_tokenizer", [None, {"type": "BertPreTokenizer"}, METASPACE | {"split": False}]
)
def test_training_keeps_the_pipeline(pre_tokenizer):
    tokenizer = make(pre_tokenizer, normalizer={"type": "Lowercase"})
    before = json.loads(tokenizer.to_str())
    after = json.loads(train([word.upper() for word in W], 60, tokenizer).to_str())
    assert before | {"model": None} == after | {"model": None}
    assert all(piece == piece.lower() for piece in pieces(tokenizer))
    assert after["version"] == ("2.0" if IS_VERSION_1 else "1.0")


@pytest.mark.parametrize("recipe", ["likelihood", "compression", "tokenizers"])
@pytest.mark.compiled
def test_a_single_word_token_is_ordinary_text_inside_words(recipe):
    tokenizer = make(added_tokens=[added("he", special=False, single_word=True)])
    assert len(set(pieces(train(prose(), 500, tokenizer, recipe=recipe)))) == 500
    assert tokens(tokenizer, "the") == ["▁the"]
    assert "he" not in tokens(tokenizer, "xhex")
    assert tokens(tokenizer, "he") == ["he"]
