import json
import math
import re
from html.parser import HTMLParser

import pytest
from tokenizers import Tokenizer

from hf_unigram_fix import InputError, evaluate
from hf_unigram_fix.measuring import excerpts

from ..support import FIXTURES, hub_file, make, prose
from .test_compare import BYTES, HOSTILE, unigram


def test_the_figures_of_a_worked_case(tmp_path):
    (tmp_path / "one.txt").write_text("ab ab\né", "utf-8")
    (tmp_path / "two.txt").write_text("b")
    plain = make(
        None,
        model={"vocab": [["<unk>", 0], *([name, -1] for name in ("a", "b", "ab", " ", "z"))]},
        decoder={"type": "Fuse"},
    )
    with_bytes = unigram(["a", "b"], more=BYTES, byte_fallback=True)
    first, second = evaluate(
        [plain, with_bytes], sorted(tmp_path.iterdir()), text_unit="sentence"
    ).tokenizers
    one = first.sources[0]
    assert (one.texts, one.bytes, one.words, one.tokens) == (2, 7, 3, 4)
    assert (one.bytes_per_token, one.tokens_per_word) == (7 / 4, 4 / 3)
    assert (one.unknown_rate, one.byte_fallback_rate, one.lossy_share) == (1 / 4, 0, 1 / 2)
    assert one.vocabulary_used == 3 / 6
    entropy = math.log(0.5**2.5 + 2 * 0.25**2.5) / (1 - 2.5)
    assert one.renyi_efficiency == pytest.approx(entropy / math.log(6))
    assert [source.byte_fallback_rate for source in second.sources] == [3 / 7, 0]
    assert (first.unreachable, first.hardly_seen) == ([], [("a", 0), ("z", 0)])


def test_parallel_texts_are_compared_by_their_tokens_and_others_not_at_all(run, tmp_path):
    files = [tmp_path / "one.txt", tmp_path / "two.txt"]
    files[0].write_text("ab" * 3 + "\n")
    files[1].write_text("a" * 11 + "\n")
    pieces = [["<unk>", 0], *([name, -1] for name in ("a", "b", "ab"))]
    tokenizer = make(None, model={"vocab": pieces})

    (parallel,) = evaluate(tokenizer, files, relative_to=files[0]).tokenizers
    assert [source.relative_tokens for source in parallel.sources] == [1, 3]
    assert parallel.gini == pytest.approx(1 / 4)
    assert (parallel.never_used, parallel.rarely_used) == (["b"], [("ab", 3)])

    (unrelated,) = evaluate(tokenizer, files).tokenizers
    assert [source.relative_tokens for source in unrelated.sources] == [None, None]
    assert unrelated.gini is None

    tokenizer.save(str(tmp_path / "t.json"))
    command = ("evaluate", *files, "-t", tmp_path / "t.json", "--relative-to")
    shown = run(*command, files[0]).out
    assert all(part in shown for part in ("Relative", "3.00\n", "0.250", "Not in this text"))
    assert "none of the sources" in run(*command, "three.txt").err


def test_pieces_that_no_text_gives_are_named():
    scores = {"▁": -1, "a": -1, "b": -1, "ab": -9, "ba": -1, "a▁b": -1, "B": -1}
    model = {"vocab": [["<unk>", 0], *map(list, scores.items())]}
    (report,) = evaluate(
        make(model=model, normalizer={"type": "Lowercase"}), texts=["a"]
    ).tokenizers
    assert report.unreachable == ["ab", "a▁b", "B"]
    assert report.hardly_seen == [("b", 0), ("ba", 0)]


def test_a_bpe_piece_that_no_merge_order_builds_is_named():
    vocab = {name: id_ for id_, name in enumerate(["a", "b", "c", "ab", "bc", "abc"])}
    model = {"type": "BPE", "vocab": vocab, "merges": [["a", "b"], ["b", "c"], ["a", "bc"]]}
    tokenizer = Tokenizer.from_str(
        json.dumps({"version": "1.0", "added_tokens": [], "model": model})
    )
    assert evaluate([tokenizer], texts=["a"]).tokenizers[0].unreachable == ["abc"]


@pytest.mark.slow
def test_any_kind_of_tokenizer(run, prose_file, trained_folder):
    others = [
        hub_file(name, "tokenizer.json")
        for name in ("google-bert/bert-base-uncased", "openai-community/gpt2")
    ]
    result = run(
        "evaluate", prose_file, "--json", *(f"-t{one}" for one in (trained_folder, *others))
    )
    ours, bert, gpt2 = json.loads(result.out)["tokenizers"]
    assert [one["sources"][0]["lossy_share"] > 0.9 for one in (ours, bert, gpt2)] == [
        False,
        True,
        False,
    ]
    assert ours["sources"][0]["name"] == str(prose_file)
    assert [one["sources"][0]["texts"] for one in (ours, bert, gpt2)] == [1, len(prose()), 1]
    assert ours["unreachable"] == gpt2["unreachable"] == []
    assert "▁[unused0]" in bert["unreachable"] and "ing" not in bert["unreachable"]


def test_an_adapter():
    (report,) = evaluate(FIXTURES / "adapter-1", texts=["ab"]).tokenizers
    assert (report.sources[0].tokens, report.unreachable) == (2, [])


def test_names_and_pieces_stay_text(run, tmp_path):
    unigram([HOSTILE, "a"]).save(str(name := tmp_path / "<i>.json"))
    (corpus := tmp_path / "<img src=x>.txt").write_text("a")
    shown = run("evaluate", corpus, "-t", name, "--html", tmp_path / "r.html").out
    assert "Bytes/token" in shown and "\\x1b[2J" in shown and "\x1b" not in shown
    tags, texts, page = [], [], HTMLParser()
    page.handle_starttag, page.handle_data = lambda tag, attributes: tags.append(tag), texts.append
    page.feed((tmp_path / "r.html").read_text("utf-8"))
    assert "svg" in tags and not {"script", "i", "img"} & set(tags)
    assert {str(name), '</bdi><script>alert("x")</script>\\x1b[2J\\u202e&amp;'} < set(texts)
    assert run("evaluate", corpus, "-t", name, "--html", corpus).status == 2


def test_nothing_to_measure_is_refused():
    with pytest.raises(InputError, match="empty"):
        evaluate(make(), texts=[""])
    with pytest.raises(InputError, match="no tokenizer"):
        evaluate([], texts=["a"])


def test_no_piece_stands_in_two_rows_of_the_table_of_suspects(run, tmp_path):
    scores = {"▁": -1, "a": -1, "b": -1, "c": -1, "ab": -9}
    make(model={"vocab": [["<unk>", 0], *map(list, scores.items())]}).save(str(tmp_path / "t.json"))
    (tmp_path / "a.txt").write_text("a " * 600 + "c c")
    shown = run("evaluate", tmp_path / "a.txt", "-t", tmp_path / "t.json").out
    assert [re.split("  +", line.strip()) for line in shown.splitlines()[-3:]] == [
        ["No text gives them", "1", "Never let a model write them.", "ab"],
        ["Not in this text", "1", "Lower --vocab-size, or add such text.", "b"],
        ["Used 1 to 2 times", "1", "Lower --vocab-size, or add such text.", "c"],
    ]
    assert "sample" not in shown


def test_only_the_lossy_share_of_a_large_source_comes_from_a_sample(run, tmp_path, monkeypatch):
    monkeypatch.setattr(excerpts, "MOST_BYTES", 40_000)
    (tmp_path / "a.txt").write_text("ab\nab\nab\naz\n" * 9000)
    make(
        None, model={"vocab": [["<unk>", 0], ["a", -1], ["b", -1]]}, decoder={"type": "Fuse"}
    ).save(str(tmp_path / "t.json"))
    command = ("evaluate", tmp_path / "a.txt", "-t", tmp_path / "t.json", "--text-unit", "sentence")
    (source,) = json.loads(run(*command, "--json").out)["tokenizers"][0]["sources"]
    assert (source["texts"], source["lossy_is_sampled"]) == (36_000, True)
    assert source["lossy_share"] == pytest.approx(0.25, abs=0.01)
    assert "those of a sample" in run(*command).out
