import json
from html.parser import HTMLParser

import pytest

from hf_unigram_fix import InputError, compare

from ..support import hub_file, make

BYTES = [[f"<0x{byte:02X}>", -99.0] for byte in range(256)]
HOSTILE = '</bdi><script>alert("x")</script>\x1b[2J\u202e&amp;'


def unigram(names, **model):
    return make(
        None,
        model={
            "vocab": [["<unk>", 0.0], *([name, -1.0] for name in names), *model.pop("more", ())],
            **model,
        },
    )


def test_the_figures_of_a_worked_case():
    a, b = (
        unigram(["a", "b", "ab", "zz"]),
        unigram(["a", "b", "ba"], more=BYTES, byte_fallback=True),
    )
    result = compare(a, b, texts=["abab", "é"])
    assert (result.texts, result.bytes, result.shared, result.overlap) == (2, 6, 3, 3 / 262)
    assert (result.a.tokens, result.a.unknown_rate, result.a.tokens_per_byte) == (3, 1 / 3, 0.5)
    assert (result.b.tokens, result.b.unknown_rate, result.b.byte_fallback_rate) == (5, 0, 2 / 5)
    assert (result.a.most_used_exclusive, result.a.some_unused) == ([("ab", 2)], ["a", "b", "zz"])
    assert {sample.text: sample.b for sample in result.samples}["abab"] == ["a", "ba", "b"]


def test_any_two_kinds_compare(run, prose_file, trained_folder):
    other = hub_file("google-bert/bert-base-uncased", "tokenizer.json")
    report = json.loads(run("compare", trained_folder, other, prose_file, "--json").out)
    assert (report["a"]["vocab_size"], report["b"]["vocab_size"], report["bytes"]) == (
        1500,
        30_522,
        prose_file.stat().st_size,
    )


def test_corpus_and_pieces_stay_text(run, tmp_path):
    unigram([HOSTILE]).save(str(tmp_path / "a.json"))
    unigram(list(dict.fromkeys(HOSTILE))).save(str(tmp_path / "<b>.json"))
    (tmp_path / "c.txt").write_text(HOSTILE, encoding="utf-8")
    shown = run(
        "compare",
        tmp_path / "a.json",
        tmp_path / "<b>.json",
        tmp_path / "c.txt",
        "--html",
        tmp_path / "r.html",
    ).out
    assert "\\x1b[2J\\u202e" in shown
    assert not {"\x1b", "\u202e"} & set(shown)

    tags, texts, page = [], [], HTMLParser()
    page.handle_starttag = lambda tag, attributes: tags.append((tag, dict(attributes)))
    page.handle_data = texts.append
    page.feed((tmp_path / "r.html").read_text("utf-8"))
    assert "svg" in dict(tags)
    assert not any(
        tag == "script" or {"src", "href"} & attributes.keys() for tag, attributes in tags
    )
    assert '</bdi><script>alert("x")</script>\\x1b[2J\\u202e&amp;' in texts


def test_an_empty_corpus_is_refused():
    with pytest.raises(InputError, match="empty"):
        compare(make(), make(), texts=[""])


def test_a_piece_listed_twice_and_a_missing_unknown_token():
    assert compare(unigram(["a", "<unk>"]), unigram(["a"]), texts=["az"]).a.unknown_rate == 0.5
    with pytest.raises(InputError, match="unknown token"):
        compare(unigram(["a"], unk_id=None), unigram(["a"]), texts=["az"])


def test_the_page_does_not_take_the_place_of_an_input(run, trained_folder, tmp_path):
    (path := tmp_path / "a.txt").write_text("mine")
    assert run("compare", trained_folder, trained_folder, path, "--html", path).status == 2
    assert path.read_text() == "mine"
