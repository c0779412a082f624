"""A sample of the rare words: unbiased, within its budget, and the same however it is drawn."""

import json
import random
import warnings
from collections import Counter

import numpy as np
import pytest
from tokenizers import Tokenizer

import hf_unigram_fix as huf
from hf_unigram_fix import InputError, WordCounts, count_words
from hf_unigram_fix.corpus import local, partitions
from hf_unigram_fix.corpus.sampling import draw_sample, weighed

from ..support import contents, corpus, encode_all, make, pieces, prose, trainer, vocab

pytestmark = pytest.mark.filterwarnings("ignore:The distinct words have")
QUIET = {"show_progress": False}


def zipf_counts(seed, size=4000):
    rng = random.Random(seed)
    words = {"".join(rng.choices("abcdefgh語", k=rng.randint(2, 12))) for _ in range(size)}
    return WordCounts.of({word: 1 + 2000 // rank for rank, word in enumerate(sorted(words), 1)})


def sample_of(counts, budget):
    return WordCounts.of(weighed(draw_sample(counts, budget)))


def size_of(words):
    return sum(len(word.encode()) for word in words)


def test_a_sample_fills_its_budget_and_keeps_frequent_words_exact():
    counts = zipf_counts(0)
    sample = sample_of(counts, 8000)
    assert 8000 - 36 < size_of(sample) <= 8000

    threshold = min(sample.values())
    assert threshold > 1
    assert {word: max(counts[word], threshold) for word in sample} == sample
    assert all(word in sample for word, count in counts.items() if count > threshold)


@pytest.mark.parametrize("budgets", [[6000], [12_000, 6000]], ids=["once", "twice"])
def test_sums_over_a_sample_are_unbiased(budgets):
    ratios = []
    for seed in range(30):
        counts = sample = zipf_counts(seed)
        for budget in budgets:
            sample = sample_of(sample, budget)
        rare = [word for word, count in counts.items() if count == 1]
        ratios.append(sum(sample.get(word, 0) for word in rare) / len(rare))
    assert np.mean(ratios) == pytest.approx(1, abs=0.04)


def test_the_counts_of_characters_stay_exact_and_none_is_lost():
    rare = {f"xy{chr(0x4E00 + number)}": 1 for number in range(300)}
    counts = zipf_counts(1) + rare
    sample = sample_of(counts, 4000)

    def character_counts(words):
        totals = Counter()
        for word, count in words.items():
            for character in word:
                totals[character] += count
        return totals

    estimate = character_counts(sample)
    estimate.update(sample.omitted.characters)
    assert dict(estimate) == pytest.approx(dict(character_counts(counts)))


@pytest.mark.compiled
@pytest.mark.parametrize("model", ["unigram", "bpe"])
def test_the_coverage_is_that_of_the_whole_corpus(model, tmp_path):
    alphabets = []
    for sample_mb in (0.03, None):
        options = {"model": model, "character_coverage": 0.99, "sample_mb": sample_mb}
        huf.train(texts=corpus("cjk.test"), output=tmp_path, vocab_size=2500, **options, **QUIET)
        tokens = Tokenizer.from_file(str(tmp_path / "tokenizer.json"))
        learned = pieces(tokens) if model == "unigram" else vocab(tokens)
        alphabets.append({piece for piece in learned if len(piece) == 1})
    assert alphabets[0] == alphabets[1]


@pytest.mark.compiled
def test_the_disk_the_order_and_the_threads_change_nothing(monkeypatch):
    texts = prose()[:4000]
    expected = count_words(make(), texts=texts, sample_mb=0.005, num_threads=1)
    assert expected.omitted

    monkeypatch.setattr(local, "FULL_ENTRIES", 100)
    for partition_bytes in (1 << 20, 1500):
        monkeypatch.setattr(partitions, "MOST_PARTITION_BYTES", partition_bytes)
        monkeypatch.setattr(partitions, "_SPILL_PARTITIONS", 8)
        again = count_words(make(), texts=reversed(texts), sample_mb=0.005, num_threads=3)
        assert (again, again.omitted) == (expected, expected.omitted)


@pytest.fixture
def parts(tmp_path):
    paths = [tmp_path / f"{number}.txt" for number in range(4)]
    for number, path in enumerate(paths):
        path.write_text("\n".join(prose()[number * 1500 : (number + 1) * 1500]), "utf-8")
    return paths


@pytest.mark.compiled
@pytest.mark.parametrize("preset", ["llm", "byte-level"])
def test_files_in_any_order_and_saved_counts_give_the_same_folder(preset, parts, run, tmp_path):
    flags = ["--preset", preset, "--no-progress"]
    sampling = [*flags, "--vocab-size", 700, "--sample-mb", 0.006]
    with warnings.catch_warnings():
        warnings.simplefilter("default")
        result = run("train", *parts, "-o", tmp_path / "a", *sampling)
    assert "a sample of 0.01 MB" in result.err
    run("train", *parts[::-1], "-o", tmp_path / "b", *sampling, "--threads", 1)
    for part in parts:
        run("count", part, "-o", part.with_suffix(".tsv"), *flags)
    run("train", "--counts", *tmp_path.glob("*.tsv"), "-o", tmp_path / "c", *sampling)
    assert contents(tmp_path / "a") == contents(tmp_path / "b") == contents(tmp_path / "c")

    record = json.loads((tmp_path / "a" / "tokenizer_config.json").read_text())["training_sample"]
    assert record["format"] == 1
    assert 5900 < record["kept_bytes"] < 6100 < record["omitted_bytes"]

    run("train", *parts, "-o", tmp_path / "d", "--template", tmp_path / "a", "--vocab-size", 700)
    assert "training_sample" not in (tmp_path / "d" / "tokenizer_config.json").read_text()


@pytest.mark.compiled
def test_mixed_sources_share_one_budget_in_any_order(parts, tmp_path):
    options = {"vocab_size": 700, "temperature": 2, "sample_mb": 0.004, **QUIET}
    with pytest.warns(UserWarning, match="a sample of") as caught:
        forward = huf.train(parts, tmp_path / "a", weights=[1, 2, 3, 9], **options)
    huf.train(parts[::-1], tmp_path / "b", weights=[9, 3, 2, 1], **options)
    assert len(caught) == 1
    assert contents(tmp_path / "a") == contents(tmp_path / "b")
    record = json.loads((tmp_path / "a" / "tokenizer_config.json").read_text())["training_sample"]
    assert record["kept_bytes"] < 4100

    whole = huf.train(parts, tmp_path / "c", weights=[1, 2, 3, 9], **options | {"sample_mb": 1})
    assert [share.after for share in forward.shares] == pytest.approx(
        [share.after for share in whole.shares]
    )


@pytest.mark.compiled
def test_a_saved_sample_trains_as_the_sample_does(tmp_path):
    sample = count_words(make(), texts=prose(), sample_mb=0.01)
    sample.save(tmp_path / "sample.tsv")
    loaded = WordCounts.load(tmp_path / "sample.tsv")
    assert (loaded, loaded.omitted) == (sample, sample.omitted)

    direct, from_sample, from_all = make(), make(), make()
    trainer(500).train_from_iterator(direct, prose(), sample_mb=0.01)
    trainer(500).train_from_counts(from_sample, loaded)
    trainer(500).train_from_counts(from_all, count_words(make(), texts=prose()), sample_mb=0.01)
    assert direct.to_str() == from_sample.to_str() == from_all.to_str()


@pytest.mark.compiled
@pytest.mark.parametrize("model", ["unigram", "bpe"])
def test_resize_samples_and_still_estimates_the_whole_corpus(model, tmp_path):
    huf.train(texts=prose()[:2000], output=tmp_path, vocab_size=600, model=model, **QUIET)
    whole = huf.resize(tmp_path, texts=prose(), output=tmp_path / "whole", vocab_size=900)
    with pytest.warns(UserWarning, match="a sample of"):
        sampled = huf.resize(
            tmp_path, texts=prose(), output=tmp_path / "sampled", vocab_size=900, sample_mb=0.02
        )
    tokens = sum(map(len, encode_all(huf.load_tokenizer(tmp_path / "sampled"), prose())))
    assert tokens == pytest.approx(whole.tokens_after, rel=0.02)
    assert sampled.tokens_after == pytest.approx(tokens, rel=0.02)
    assert "training_sample" in (tmp_path / "sampled" / "tokenizer_config.json").read_text()


@pytest.mark.slow
@pytest.mark.parametrize("model", ["unigram", "bpe"])
def test_a_quarter_of_the_words_costs_no_language_much(model, tmp_path):
    names = ("cjk", "pride", "indic")
    texts = [line for name in names for line in corpus(f"{name}.train")]
    tokens = []
    for sample_mb in (None, 0.6):
        huf.train(
            texts=texts, output=tmp_path, vocab_size=8000, model=model, sample_mb=sample_mb, **QUIET
        )
        tokenizer = Tokenizer.from_file(str(tmp_path / "tokenizer.json"))
        held_out = (encode_all(tokenizer, corpus(f"{name}.test")) for name in names)
        tokens.append(np.array([sum(map(len, ids)) for ids in held_out]))
    record = json.loads((tmp_path / "tokenizer_config.json").read_text())["training_sample"]
    assert record["omitted_bytes"] > 2.5 * record["kept_bytes"]
    assert (tokens[1] < 1.02 * tokens[0]).all()


@pytest.mark.parametrize("sample_mb", [0, -1, float("nan")])
def test_a_budget_must_be_positive(sample_mb, tmp_path):
    with pytest.raises(InputError, match="sample_mb must be a positive number"):
        huf.train(texts=["a"], output=tmp_path, sample_mb=sample_mb)


def test_a_limit_warns_of_the_source_that_it_ruins(tmp_path):
    rng = random.Random(0)
    clauses = ["".join(rng.choices("語言文字話本", k=12)) for _ in range(100)]
    (tmp_path / "small.txt").write_text("\n".join(clauses), "utf-8")
    (tmp_path / "large.txt").write_text("the same words\n" * 20_000)
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        count_words(make(), sorted(tmp_path.iterdir()), min_count=2)
    (message,) = [str(warning.message) for warning in caught]
    assert f"about 100% of {tmp_path / 'small.txt'}." in message
    assert "--sample-mb" in message and "large.txt" not in message


@pytest.mark.filterwarnings("ignore:(min_count|The distinct words)")
def test_a_sample_leaves_the_shares_of_sources_that_lose_rare_words_as_they_are(tmp_path):
    files = [tmp_path / "a.txt", tmp_path / "b.txt"]
    files[0].write_text("\n".join(prose()[:500]), "utf-8")
    files[1].write_text("\n".join(prose()[500:]), "utf-8")
    options = {"temperature": 2, "min_count": 2, "preset": "byte-level", **QUIET}
    whole = huf.train(files, tmp_path / "whole", 400, sample_mb=1e308, **options)
    sampled = huf.train(files, tmp_path / "sampled", 400, sample_mb=0.004, **options)
    assert sampled.shares[0].before == pytest.approx(whole.shares[0].before, rel=1e-4)
