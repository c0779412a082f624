"""The cache of words changes no id. Each text here is built to make it."""

import random
from concurrent.futures import ThreadPoolExecutor
from itertools import pairwise

import numpy as np
import pytest

from hf_unigram_fix import SentencePieceEncoder
from hf_unigram_fix.spm import words

from ..support import differing, hub_file, prose, real, train_sentencepiece, write_model

pytestmark = pytest.mark.compiled


def unigram(tmp_path, scores):
    return write_model(tmp_path / "m.model", scores, unigram=True, add_dummy_prefix=True)


@pytest.mark.parametrize("lead", [0, 1e-6, 1e-5, 1e-4, 1e-3, 4e-3])
def test_a_near_tie_is_decided_by_all_the_text_before_it(lead, tmp_path):
    scores = {"▁": -3.3, "a": -7.13, "b": -5.71, "▁a": -9.03, "▁ab": -14.74 - lead, "▁x": -19.37}
    path = unigram(tmp_path, scores)
    text = "x ab " * 7000  # The running score passes 100,000 twice.
    expected = real(path).encode(text)
    counts = [expected.count(real(path).piece_to_id(piece)) for piece in ("▁a", "▁ab")]
    assert min(counts) > 0, "The word must be cut in both ways."

    encoder = SentencePieceEncoder(path)
    assert encoder.encode("ab") == real(path).encode("ab")
    assert encoder.encode(text) == expected


@pytest.mark.parametrize("seed", range(30))
def test_random_scores_that_nearly_tie(seed, tmp_path):
    generator = random.Random(seed)
    scale = generator.choice([1, 10, 100, 3000, -10])
    pieces = [
        generator.choice(["", "▁"]) + "".join(generator.choices("ab語", k=generator.randint(0, 4)))
        for _ in range(40)
    ]
    # All paths through a word would tie, but for the noise.
    scores = {
        piece: -scale * (len(piece) * 1.37 + generator.random() * 10 ** -generator.uniform(1, 7))
        for piece in pieces
        if piece
    }
    path = unigram(tmp_path, scores)
    known = ["".join(generator.choices("aabb語", k=generator.randint(1, 18))) for _ in range(60)]
    texts = [" ".join(generator.choices(known, k=length)) for length in (1, 5, 50, 500, 5000)]
    assert SentencePieceEncoder(path).encode_batch(texts) == real(path).encode(texts)


@pytest.mark.slow
def test_runs_of_dashes_after_long_prefixes_in_t5():
    path = hub_file("google-t5/t5-small", "spiece.model")
    generator = random.Random(0)
    lines = [
        f"{line} {generator.choice('-=.*_') * generator.randint(2, 45)}" for line in prose()[:6000]
    ]
    texts = [*lines, " ".join(lines), " ".join(lines[::-1])]
    found = SentencePieceEncoder(path).encode_batch(texts, num_threads=1)
    assert not differing(texts, found, real(path).encode(texts))


@pytest.fixture(scope="module", params=["bpe", "unigram"])
def small(request, tmp_path_factory):
    path = tmp_path_factory.mktemp("small") / "small.model"
    path.write_bytes(train_sentencepiece(prose(), model_type=request.param).SerializeToString())
    return path


def distinct_words(count, seed):
    generator = random.Random(seed)
    return [
        " ".join("".join(generator.choices("etaoinsr", k=9)) for _ in range(20))
        for _ in range(count // 20)
    ]


def test_a_full_cache_starts_over_and_does_not_grow(small):
    encoder = SentencePieceEncoder(small)
    texts = distinct_words(200_000, seed=0)
    ids = encoder.encode_batch(texts, num_threads=1)
    assert ids == real(small).encode(texts)
    (cache,) = encoder._encoder.segment._caches._idle
    assert 0 < np.count_nonzero(cache.slots) < 100_000
    assert cache.slots.nbytes + cache.entries.nbytes == 3.5 * 2**20


def test_threads_share_an_encoder_and_leave_few_caches(small):
    encoder = SentencePieceEncoder(small)
    batches = [distinct_words(10_000, seed) + prose()[:500] for seed in range(12)]
    with ThreadPoolExecutor(12) as pool:
        found = list(pool.map(encoder.encode_batch, batches))
    assert found == [real(small).encode(batch) for batch in batches]
    assert len(encoder._encoder.segment._caches._idle) <= words.usable_cores()


def test_words_that_differ_only_in_their_length_or_their_end(tmp_path):
    path = write_model(tmp_path / "m.model", {"a": -1, "b": -1, "aa": -2, "ab": -2, "ba": -3})
    texts = ["a" * length + end for length in range(60) for end in ("", "b", "\0", "\0\0")] * 2
    assert SentencePieceEncoder(path).encode_batch(texts) == real(path).encode(texts)


@pytest.mark.parametrize("threads", [1, 3])
def test_packed_ids_are_those_of_each_text(small, threads):
    encoder = SentencePieceEncoder(small)
    texts = ["", *prose(), "", "語"]
    ids, offsets = encoder.encode_packed(iter(texts), num_threads=threads)
    assert (ids.dtype, offsets.dtype, offsets[-1]) == (np.int32, np.int64, len(ids))
    assert [ids[start:stop].tolist() for start, stop in pairwise(offsets)] == real(small).encode(
        texts
    )
    assert [array.tolist() for array in encoder.encode_packed([])] == [[], [0]]
