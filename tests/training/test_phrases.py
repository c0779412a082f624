"""Pieces of several words."""

import json
import random
import re
import unicodedata
from functools import cache

import pytest

from hf_unigram_fix import (
    InputError,
    compare,
    evaluate,
    export,
    inspect_tokenizer,
    load_tokenizer,
    resize,
    train,
)

from ..support import (
    FIXTURES,
    contents,
    corpus,
    differing,
    encode_all,
    needs_transformers,
    prose,
    python,
    real,
    runnable,
)

pytestmark = pytest.mark.compiled

KINDS = {"unigram": {}, "bpe": {"model": "bpe"}, "byte-level": {"preset": "byte-level"}}
SIZE = 2500
AWKWARD = ["of the", "  of  the ", "of the1 of\tthe\nof the", "é of the 猫 in the", "<0x41> of the"]


@cache
def lines():
    return [f"{line}\n" for line in dict.fromkeys(prose())]


def trained(folder, kind, texts=None, size=SIZE, **options):
    options = {"phrases": True, "show_progress": False} | KINDS[kind] | options
    train(texts=lines()[::2] if texts is None else texts, output=folder, vocab_size=size, **options)
    return folder


@pytest.fixture(scope="module", params=KINDS)
def kind(request):
    return request.param


@pytest.fixture(scope="module")
def folder(kind, tmp_path_factory):
    return trained(tmp_path_factory.mktemp("phrases") / "tokenizer", kind)


def pieces_with_inner_spaces(folder):
    """Read without this package. The vocabularies here have only ASCII in such pieces."""
    vocab = json.loads((folder / "tokenizer.json").read_bytes())["model"]["vocab"]
    pieces = vocab if isinstance(vocab, dict) else dict(vocab)
    texts = [re.sub("[Ġ▁]", " ", piece) for piece in pieces]
    return [text for text in texts if re.search(r"\w \w", text)]


def count_tokens(folder, texts):
    return sum(map(len, encode_all(load_tokenizer(folder), texts)))


def test_phrases_are_two_to_four_whole_words(folder):
    phrases = pieces_with_inner_spaces(folder)
    assert " of the" in phrases
    text = "".join(lines())
    for phrase in phrases:
        assert re.fullmatch("( [A-Za-z]+){2,4}", phrase)
        assert re.search(f"{phrase}(?![A-Za-z])", text)


def test_the_size_is_exact_and_fewer_tokens_are_needed(folder, kind, tmp_path):
    without = trained(tmp_path / "without", kind, phrases=False)
    assert not pieces_with_inner_spaces(without)
    assert inspect_tokenizer(folder).size == SIZE
    assert count_tokens(folder, lines()[1::2]) < 0.98 * count_tokens(without, lines()[1::2])


def test_any_text_decodes_to_itself(folder):
    tokenizer = load_tokenizer(folder)
    texts = [*AWKWARD, *lines()[1:400:2], "of the " * 20_000]
    assert not differing(
        texts, map(runnable(tokenizer).decode, encode_all(tokenizer, texts)), texts
    )


def test_the_bytes_depend_on_neither_threads_nor_order_nor_a_second_reading(folder, kind, tmp_path):
    shuffled = lines()[::2]
    random.Random(0).shuffle(shuffled)
    other = trained(tmp_path / "other", kind, iter(shuffled), num_threads=1)
    assert contents(other) == contents(folder)


@pytest.mark.filterwarnings("ignore:The distinct words")
def test_a_sample_of_weighted_sources_does_not_depend_on_their_order(kind, tmp_path):
    files = [tmp_path / "a.txt", tmp_path / "b.txt"]
    files[0].write_text("".join(lines()[:3000]), "utf-8")
    files[1].write_text("".join(lines()[3000:]), "utf-8")
    options = {"phrases": True, "sample_mb": 0.03, "show_progress": False} | KINDS[kind]
    train(files, tmp_path / "one", SIZE, weights=[1, 3], **options)
    train(files[::-1], tmp_path / "two", SIZE, weights=[3, 1], **options)
    assert " of the" in pieces_with_inner_spaces(tmp_path / "one")
    assert contents(tmp_path / "one") == contents(tmp_path / "two")


def test_boilerplate_gives_no_phrases(kind, tmp_path):
    licence = "Use this gadget wisely without warranty express nor implied whatsoever\n"
    folder = trained(tmp_path / "tokenizer", kind, lines()[::2] + 5000 * [licence])
    assert not [phrase for phrase in pieces_with_inner_spaces(folder) if phrase in licence]


def test_the_limit_on_length_and_user_symbols_hold_for_phrases(kind, tmp_path):
    folder = trained(tmp_path / "tokenizer", kind, max_piece_length=8, user_symbols=["the"])
    phrases = pieces_with_inner_spaces(folder)
    assert max(map(len, phrases)) == 8
    assert not [phrase for phrase in phrases if "the" in phrase]


def test_a_corpus_without_runs_of_words_trains(kind, tmp_path):
    words = [f"{word}\n" for word in "".join(lines()).split()]
    assert not pieces_with_inner_spaces(trained(tmp_path / "tokenizer", kind, words, size=600))


@pytest.mark.slow
def test_words_with_marks_are_joined_whole(kind, tmp_path):
    texts = corpus("indic.train")[::3]
    (report,) = evaluate(trained(tmp_path / "t", kind, texts, 6000), texts=texts).tokenizers
    phrases = [phrase.split("▁") for phrase, _ in report.phrases]
    assert ["", "के", "लिए"] in phrases
    for before, *words in phrases:
        assert before == "" and 2 <= len(words) <= 4
        assert all(word[0].isalpha() for word in words)
        assert {unicodedata.category(letter)[0] for letter in "".join(words)} <= {"L", "M"}


def test_the_reports_show_the_phrases(folder, trained_folder, run, tmp_path):
    texts = ["One of the 1", "It is"]
    (report,) = evaluate(folder, texts=texts[:1]).tokenizers
    assert len(report.phrases) == len(pieces_with_inner_spaces(folder))
    assert report.phrases[0] == ("▁of▁the", 1)
    assert report.sources[0].phrase_rate == 1 / report.sources[0].tokens

    comparison = compare(folder, trained_folder, texts=texts[:1])
    assert (comparison.a.phrase_rate, comparison.b.phrase_rate) == (
        report.sources[0].phrase_rate,
        0,
    )

    (tmp_path / "a.txt").write_text(texts[0])
    for command in (
        ("inspect", folder, texts[0]),
        ("evaluate", tmp_path / "a.txt", "-t", folder),
        ("compare", folder, trained_folder, tmp_path / "a.txt"),
    ):
        shown = run(*command).out
        assert "phrases" in shown.lower().replace(str(folder).lower(), "")
        assert "▁of▁the" in shown


@pytest.mark.parametrize("size", [SIZE - 500, SIZE + 300])
def test_resizing_keeps_the_phrases_working(folder, kind, size, tmp_path):
    resized = tmp_path / "resized"
    resize(folder, output=resized, vocab_size=size, texts=lines()[1::2], show_progress=False)
    old_phrases, phrases = map(pieces_with_inner_spaces, (folder, resized))
    assert set(phrases) <= set(old_phrases)
    assert count_tokens(resized, [" of the"]) == 1
    trained_anew = trained(tmp_path / "anew", kind, size=size)
    assert count_tokens(resized, lines()[1::2]) < count_tokens(trained_anew, lines()[1::2])


def test_a_template_with_phrases_gives_phrases_unless_they_are_turned_off(folder, kind, tmp_path):
    options = {"template": folder, "texts": lines()[::2], "show_progress": False}
    train(output=tmp_path / "a", vocab_size=SIZE, model=KINDS[kind].get("model"), **options)
    train(output=tmp_path / "b", vocab_size=SIZE, phrases=False, **options)
    assert pieces_with_inner_spaces(tmp_path / "a") == pieces_with_inner_spaces(folder)
    assert not pieces_with_inner_spaces(tmp_path / "b")


@needs_transformers
def test_retraining_in_transformers_gives_phrases_again(folder):
    from transformers import AutoTokenizer

    from hf_unigram_fix.transformers import train_new_from_iterator

    old = AutoTokenizer.from_pretrained(folder)
    new = train_new_from_iterator(old, iter(lines()[::2]), SIZE, show_progress=False)
    assert len(new.tokenize(" of the")) == 1
    assert new.get_vocab() == old.get_vocab()


def test_a_sentencepiece_model_has_the_same_ids_or_is_refused(folder, kind, tmp_path):
    if kind == "byte-level":
        with pytest.raises(InputError):
            export(folder, tmp_path / "x.model")
        return
    export(folder, tmp_path / "x.model")
    texts = [*AWKWARD, *lines()[1::2]]
    expected = encode_all(load_tokenizer(folder), texts)
    assert not differing(texts, real(tmp_path / "x.model").encode(texts), expected)


def test_counts_are_refused_with_the_remedy(run, prose_file, tmp_path):
    assert run("count", prose_file, "-o", tmp_path / "counts.tsv").status == 0
    result = run("train", tmp_path / "counts.tsv", "--counts", "--phrases", "-o", tmp_path / "out")
    assert result.status == 2
    assert "Train on the text itself" in result.err
    assert not (tmp_path / "out").exists()


@pytest.mark.parametrize(
    ("options", "remedy"),
    [
        ({"preset": "plain"}, "drop --phrases"),
        ({"spaces": "single"}, "drop --phrases"),
        ({"pattern": "gpt2"}, "Drop --pattern"),
        ({"template": FIXTURES / "trained-1"}, "Drop --template"),
    ],
    ids=["preset", "spaces", "pattern", "template"],
)
def test_what_cannot_have_phrases_is_refused(options, remedy, tmp_path):
    with pytest.raises(InputError, match=remedy):
        trained(tmp_path / "out", "unigram", **options)


@pytest.mark.parametrize("between", [" ", " </s> "])
def test_one_long_line_gives_about_as_many_phrases_as_many_lines(between, kind, tmp_path):
    """The line is one run of words, which is larger than the whole sample of runs."""
    texts = [" ".join(re.findall("[a-z]+", line.lower())) for line in corpus("pride.train")]
    line = " ".join(texts[:900]) + between + " ".join(texts[900:])
    counts = []
    for name, given in (("lines", texts), ("line", [line])):
        folder = trained(tmp_path / name, kind, given, sample_mb=0.2)
        counts.append(len(pieces_with_inner_spaces(folder)))
    assert 0.7 * counts[0] < counts[1] < 1.5 * counts[0]


@pytest.mark.slow
def test_a_special_token_in_a_long_line_takes_no_more_memory(tmp_path):
    script = (
        "import sys, hf_unigram_fix as huf; from benchmarks.measure import peak_megabytes; "
        "huf.train(*sys.argv[1:], 1000, phrases=True); print(peak_megabytes())"
    )
    words = " ".join(re.findall("[a-z]+", " ".join(prose()).lower())) * 12
    peaks = []
    for token in ("the", "the", "</s>"):  # The first run may compile.
        (tmp_path / "a.txt").write_text(f"{words} {token} {words}")
        peaks.append(float(python("-c", script, tmp_path / "a.txt", tmp_path / "out").stdout))
    assert peaks[2] < peaks[1] + 50
