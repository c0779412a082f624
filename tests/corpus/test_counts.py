import pickle
import random
from collections import Counter

import pytest

from hf_unigram_fix import InputError, WordCounts, count_words
from hf_unigram_fix.corpus import local

from ..read.test_readers import damaged
from ..support import FIXTURES, make, prose, python, train, trainer


def random_counts(generator):
    words = (
        "".join(generator.choices("\\\t\n\r#tn \0\ufeff\u2028é😀9", k=generator.randint(1, 12)))
        for _ in range(60)
    )
    return {word: generator.choice([1, 2, 77, 2**62]) for word in words}


def test_counts_are_those_of_a_plain_counter():
    expected = Counter("▁" + word for line in prose() for word in line.split())
    counts = count_words(make(), texts=[" ".join(line.split()) for line in prose()])
    assert counts == expected
    assert list(counts.values()) == sorted(expected.values(), reverse=True)
    assert pickle.loads(pickle.dumps(counts)) == counts


@pytest.mark.compiled
def test_saved_shards_add_up_to_the_same_tokenizer(tmp_path):
    for shard in range(3):
        count_words(make(), texts=prose()[shard::3]).save(tmp_path / f"{shard}.tsv.gz")
    merged = sum(WordCounts.load(path) for path in sorted(tmp_path.iterdir()))
    trainer(900).train_from_counts(tokenizer := make(), merged)
    assert tokenizer.to_str() == train(prose(), 900).to_str()


def test_pipelines_do_not_mix(tmp_path):
    other = make(normalizer={"type": "Lowercase"})
    counts = count_words(make(), texts=["a b"])
    counts.save(tmp_path / "a.tsv")
    for mix in (
        lambda: counts + count_words(other, texts=["a b"]),
        lambda: trainer(9).train_from_counts(other, counts),
        lambda: WordCounts.load(tmp_path / "a.tsv", other),
    ):
        with pytest.raises(InputError, match=r"Lowercase\+Metaspace"):
            mix()


def test_a_sum_beyond_64_bits_is_refused():
    with pytest.raises(InputError, match=r"2\*\*63"):
        WordCounts.of({"a": 2**62}) + Counter({"a": 2**62})


@pytest.mark.parametrize("seed", range(20))
def test_any_words_survive_the_file(seed, tmp_path):
    counts = random_counts(random.Random(seed))
    WordCounts.of(counts).save(path := tmp_path / "a.tsv")
    assert WordCounts.load(path) == counts
    path.write_bytes(b"\xef\xbb\xbf" + path.read_bytes().replace(b"\n", b"\r\n"))
    assert WordCounts.load(path) == counts


def test_a_cut_off_file_is_never_taken_for_whole(tmp_path):
    WordCounts.of({"aa": 30, "b\n": 20, "c": 11}).save(path := tmp_path / "a.tsv")
    content = path.read_bytes()
    for size in range(1, len(content) - 1):
        path.write_bytes(content[:size])
        with pytest.raises(InputError, match=r"a\.tsv"):
            WordCounts.load(path, make())


def test_random_damage_gives_a_result_or_our_error(tmp_path):
    generator, refused = random.Random(0), 0
    WordCounts.of({"aa": 30, "b\n\\": 20, "é": 2**62}).save(path := tmp_path / "a.tsv")
    content = path.read_bytes()
    for _ in range(600):
        path.write_bytes(damaged(content, generator))
        try:
            WordCounts.load(path, make())
        except InputError:
            refused += 1
    assert refused > 400


def test_format_1_opens_and_a_later_one_is_refused(tmp_path):
    counts = WordCounts.load(FIXTURES / "counts-1.tsv")
    assert counts == {"▁the": 3, "▁a\tb\\\r\n": 1}
    assert counts.pipeline == count_words(make(), texts=[]).pipeline
    later = (FIXTURES / "counts-1.tsv").read_bytes().replace(b"\t1\t", b"\t3\t", 1)
    (tmp_path / "a.tsv").write_bytes(later)
    with pytest.raises(InputError, match="Upgrade"):
        WordCounts.load(tmp_path / "a.tsv")


def test_a_plain_list_goes_through_the_pipeline(tmp_path):
    (tmp_path / "a.tsv").write_text("The\t5\nthe cat\t5000000000\nc:\\new\t1\n\n")
    counts = WordCounts.load(tmp_path / "a.tsv", make(normalizer={"type": "Lowercase"}))
    assert counts == {"▁the": 5_000_000_005, "▁cat": 5_000_000_000, "▁c:\\new": 1}


@pytest.mark.parametrize("full", [1 << 20, 300], ids=["in memory", "spilled"])
@pytest.mark.parametrize(("min_count", "max_words"), [(8, None), (1, 1000), (2, 50)])
@pytest.mark.compiled
def test_limits_keep_exactly_the_most_frequent_words(min_count, max_words, full, monkeypatch):
    texts = prose() * 3
    whole = dict(count_words(make(), texts=texts))
    ranked = sorted(whole.items(), key=lambda entry: (-entry[1], entry[0]))
    expected = dict([entry for entry in ranked if entry[1] >= min_count][:max_words])
    monkeypatch.setattr(local, "FULL_ENTRIES", full)
    with pytest.warns(UserWarning, match="left out .*% of the text"):
        counts = count_words(make(), texts=texts[::-1], min_count=min_count, max_words=max_words)
    assert counts == expected
    sizes = [sum(len(word.encode()) * n for word, n in some.items()) for some in (expected, whole)]
    assert counts.left_out == pytest.approx(1 - sizes[0] / sizes[1])


@pytest.mark.slow
def test_ten_times_the_same_text_takes_no_more_memory(prose_file, tmp_path):
    script = """
import sys
from benchmarks.measure import peak_megabytes
from hf_unigram_fix import count_words
from tests.support import make
count_words(make(), sys.argv[1], num_threads=2)
print(peak_megabytes())
"""
    count_words(make(), prose_file)  # Compiles.
    block, peaks = prose_file.read_bytes(), []
    for megabytes in (30, 300):
        with (tmp_path / "a.txt").open("wb") as file:
            file.writelines([block] * (megabytes * 10**6 // len(block)))
        peaks.append(float(python("-c", script, tmp_path / "a.txt").stdout))
    (tmp_path / "a.txt").unlink()
    assert peaks[1] < 1.3 * peaks[0]


@pytest.mark.parametrize("suffix", ["gz", "xz"])
def test_a_compressed_file_has_the_same_bytes_under_any_name(suffix, tmp_path):
    for name in ("a", "b"):
        count_words(make(), texts=["some words"]).save(tmp_path / f"{name}.tsv.{suffix}")
    assert (tmp_path / f"a.tsv.{suffix}").read_bytes() == (
        tmp_path / f"b.tsv.{suffix}"
    ).read_bytes()
