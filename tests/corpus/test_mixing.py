import pickle
import random
from collections import Counter

import pytest

import hf_unigram_fix as huf
from hf_unigram_fix import InputError, WordCounts
from hf_unigram_fix.corpus.limits import Limits

from ..pipelines import BYTE_LEVEL, tokenizer_with_pipeline
from ..support import FIXTURES, W, contents, corpus, encode_all, make, pieces, trainer
from .test_counts import random_counts


def learned(counts, size=60, **options):
    trainer(size, **options).train_from_counts(tokenizer := make(), counts)
    return tokenizer.to_str()


@pytest.mark.parametrize("seed", range(8))
def test_weighted_counts_keep_what_was_seen_through_sums_pickles_and_files(seed, tmp_path):
    generator, seen, weighed, total = random.Random(seed), Counter(), Counter(), 0
    for weight in (1, 3, 0.25, 2**-40):
        part = {word: count % 99 for word, count in random_counts(generator).items()}
        total += WordCounts.of(part) if weight == 1 else weight * WordCounts.of(part)
        seen.update(part)
        weighed.update({word: count * weight for word, count in part.items()})
    total.save(tmp_path / "a.tsv")
    for one in (total, pickle.loads(pickle.dumps(total)), WordCounts.load(tmp_path / "a.tsv")):
        assert dict(one) == pytest.approx(dict(weighed))
        assert dict(zip(one.words.strings(), one.counts.tolist(), strict=True)) == seen


def test_format_2_opens_and_is_never_taken_for_whole_when_cut(tmp_path):
    counts = WordCounts.load(FIXTURES / "counts-2.tsv")
    assert (counts, sorted(counts.counts)) == ({"▁cat": 7.5, "▁the": 4.25}, [3, 5])
    whole = (FIXTURES / "counts-2.tsv").read_bytes()
    for size in range(1, len(whole) - 1):
        (tmp_path / "a.tsv").write_bytes(whole[:size])
        with pytest.raises(InputError):
            WordCounts.load(tmp_path / "a.tsv", make())


@pytest.mark.parametrize("weight", [10, 0.01, 1e12])
def test_one_weight_on_everything_changes_nothing(weight):
    counts = huf.count_words(make(), texts=W + W[:50])
    assert learned(counts * weight) == learned(counts)


@pytest.mark.parametrize("recipe", ["likelihood", "compression"])
def test_a_word_seen_once_and_weighted_is_still_discounted(recipe):
    common = WordCounts.of({"▁abc": 8})
    assert "▁xyz" in learned(common + WordCounts.of({"▁xyz": 10}), 9, recipe=recipe)
    assert "▁xyz" in learned(common + WordCounts.of({"▁xyz": 5}) * 9, 9, recipe=recipe)
    assert "▁abc" in learned(common + WordCounts.of({"▁xyz": 1}) * 10, 9, recipe=recipe)


@pytest.mark.parametrize("weight", [0, -1, float("nan"), float("inf"), 10**400, "2", None])
def test_a_weight_must_be_a_positive_number(weight):
    with pytest.raises((InputError, TypeError), match="weight"):
        WordCounts.of({"a": 1}) * weight


@pytest.mark.compiled
def test_shares_are_printed_and_the_order_of_sources_does_not_matter(run, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "big").mkdir()
    for name, words in {"big/1": W[:120], "big/2": W[120:240], "small": W[240:270]}.items():
        (tmp_path / name).write_text(" ".join(words) + "\n")

    def shares(line):
        return run(*f"train {line} --vocab-size 320".split()).out.splitlines()[:2]

    assert shares("big small -o a --temperature 3") == [
        "big: 88.9% of the text, and 66.7% after weighting",
        "small: 11.1% of the text, and 33.3% after weighting",
    ]
    assert "small: 11.1% of the text, and 33.3%" in shares("small big -o b --weights 4,1")[0]
    assert "50.0% after" in shares("big small -o c --weights 1,2 --temperature 3")[0]
    (tmp_path / "twice").write_text(" ".join(W[:30] * 2) + "\n")
    (tmp_path / "some").write_text(" ".join(W[:54] + W[:6]) + "\n")
    assert "twice: 50.0% of" in shares("twice some -o d --temperature 3 --min-count 2")[0]
    for name in ("big", "small"):
        run("count", name, "-o", f"{name}.tsv")
    shares("--counts big.tsv small.tsv -o c --temperature 3")
    assert contents(tmp_path / "a") == contents(tmp_path / "b") == contents(tmp_path / "c")


@pytest.mark.slow
def test_a_temperature_helps_the_small_language(tmp_path):
    def russian(name):
        return [line for line in corpus(name) if "и" in line and "ы" in line]

    (tmp_path / "large").write_text("\n".join(corpus("docs.train")[::3]), "utf-8")
    (tmp_path / "small").write_text("\n".join(russian("multi.train")[::2]), "utf-8")
    totals = []
    for temperature in (None, 3):
        sources = [tmp_path / "large", tmp_path / "small"]
        huf.train(sources, tmp_path / "out", 8000, temperature=temperature, show_progress=False)
        tokenizer = huf.load_tokenizer(tmp_path / "out")
        totals.append(sum(map(len, encode_all(tokenizer, russian("multi.test")))))
    assert len(pieces(tokenizer)) == 8000
    assert totals[1] < 0.95 * totals[0]


def test_a_heavy_word_must_still_be_seen_often_enough():
    counts = WordCounts.of({"rare": 1}) * 100 + WordCounts.of({"a": 3, "b": 2})
    assert Limits(min_count=2, max_words=1).apply(counts).words.strings() == ["a"]


@pytest.mark.compiled
@pytest.mark.filterwarnings("ignore:The vocabulary has")
def test_behind_byte_level_a_share_still_goes_by_bytes(tmp_path):
    for name, text in (("a.txt", "ab cd ef"), ("b.txt", "語 語")):
        (tmp_path / name).write_text(f"{text}\n" * 10, "utf-8")
    files, template = (
        [tmp_path / "a.txt", tmp_path / "b.txt"],
        tokenizer_with_pipeline([], BYTE_LEVEL),
    )
    options = {"model": "bpe", "template": template, "temperature": 2, "show_progress": False}
    shares = huf.train(files, tmp_path / "out", 300, **options).shares
    assert [share.before for share in shares] == pytest.approx([9 / 17, 8 / 17])
