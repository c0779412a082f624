"""Sampling and the n best, against brute force and against sentencepiece."""

import math
import multiprocessing
import random
from collections import Counter

import pytest
import sentencepiece

from hf_unigram_fix import InputError, SentencePieceEncoder

from ..naive import bpe as naive_bpe
from ..support import hub_file, prose, real, shared, train_sentencepiece, write_model

DRAWS = 20_000
UNIGRAM = {"a": -2, "b": -2.5, "é": -3, "ab": -3, "ba": -5, "aba": -4, "bé": -6, "abé": -7.3}
BPE = {"a": -9, "b": -9, "é": -9, "ab": -1, "ba": -1, "aba": -2, "bé": -3, "abab": -4, "aa": -1}


def segmentations(text, scores):
    if not text:
        return [()]
    return [
        (piece, *rest)
        for piece in scores
        if text.startswith(piece)
        for rest in segmentations(text[len(piece) :], scores)
    ]


def shares(samples, model):
    counts = Counter(map(tuple, samples))
    return {tuple(model.id_to_piece(list(ids))): n / len(samples) for ids, n in counts.items()}


def assert_agree(found, expected, noise=1):
    """Within five standard deviations. `noise` is 2 if `expected` was sampled too."""
    for path in {*found, *expected}:
        one, other = found.get(path, 0), expected.get(path, 0)
        assert abs(one - other) <= 5 * math.sqrt(noise * max(one, other) / DRAWS), path


def assert_as_sentencepiece(path, text, alpha, nbest_size=-1):
    model = real(path)
    ours = SentencePieceEncoder(path).sample_batch(
        [text] * DRAWS, alpha, nbest_size=nbest_size, seed=0
    )
    sentencepiece.set_random_generator_seed(0)
    options = {"enable_sampling": True, "alpha": alpha, "nbest_size": nbest_size, "num_threads": 1}
    found = shares(ours, model)
    assert len(found) > 1
    assert_agree(found, shares(model.encode([text] * DRAWS, **options), model), noise=2)
    return found


@pytest.mark.compiled
@pytest.mark.parametrize(("alpha", "nbest_size"), [(0, -1), (0.1, -1), (1, -1), (0.5, 4), (0, 99)])
def test_unigram_draws_each_path_by_its_likelihood(alpha, nbest_size, tmp_path):
    path = write_model(tmp_path / "m", UNIGRAM, unigram=True)
    scores = {one: sum(map(UNIGRAM.get, one)) for one in segmentations("ababé", UNIGRAM)}
    best = sorted(scores, key=scores.get, reverse=True)[: nbest_size if nbest_size > 0 else None]
    total = sum(math.exp(alpha * scores[one]) for one in best)
    found = assert_as_sentencepiece(path, "ababé", alpha, nbest_size)
    assert found.keys() == set(best)
    assert_agree(found, {one: math.exp(alpha * scores[one]) / total for one in best})


@pytest.mark.compiled
@pytest.mark.parametrize("alpha", [0.1, 0.6])
@pytest.mark.parametrize("text", ["ababé", "aaaba"])
def test_bpe_drops_each_merge_by_chance(alpha, text, tmp_path):
    found = assert_as_sentencepiece(write_model(tmp_path / "m", BPE), text, alpha)
    assert_agree(found, naive_bpe.chances_with_dropout(text, BPE, alpha))


@pytest.mark.compiled
def test_a_user_defined_piece_and_an_unknown_character(tmp_path):
    path = write_model(tmp_path / "m", UNIGRAM | {"ééa": 0}, {"ééa": 4}, unigram=True)
    assert_as_sentencepiece(path, "ééabxba", alpha=0.2)


@pytest.mark.slow
@pytest.mark.parametrize("nbest_size", [-1, 8])
def test_published_models_draw_as_in_sentencepiece(nbest_size):
    assert_as_sentencepiece(
        hub_file("google-t5/t5-small", "spiece.model"), "New ☃", 0.2, nbest_size
    )
    assert_as_sentencepiece(shared("models/llama2.model"), "New ☃", 0.2, nbest_size)


@pytest.fixture(scope="module", params=["bpe", "unigram"])
def small(request, tmp_path_factory):
    path = tmp_path_factory.mktemp("small") / "small.model"
    proto = train_sentencepiece(prose(), model_type=request.param, user_defined_symbols=["<§>"])
    path.write_bytes(proto.SerializeToString())
    return path


@pytest.mark.compiled
@pytest.mark.parametrize("nbest_size", [-1, 5])
def test_draws_depend_only_on_the_seed_and_the_place(small, nbest_size):
    encoder = SentencePieceEncoder(small)
    texts = prose()[:3000]
    options = {"nbest_size": nbest_size, "seed": 7}
    samples = encoder.sample_batch(texts, num_threads=1, **options)
    assert encoder.sample_batch(texts, num_threads=3, **options) == samples
    assert encoder.sample_batch(["other", *texts[1:9]], **options)[1:] == samples[1:9]
    assert encoder.sample(texts[0], **options) == samples[0]
    assert encoder.sample_batch(texts[:50], nbest_size=nbest_size, seed=8) != samples[:50]
    assert encoder.sample_batch([], **options) == []
    assert encoder.sample("", **options) == []
    assert encoder.encode_batch(texts) == real(small).encode(texts), "Sampling left no trace."


def test_without_variety_the_sample_is_the_best(tmp_path):
    unigram = SentencePieceEncoder(write_model(tmp_path / "u", UNIGRAM, unigram=True))
    for options in ({"nbest_size": 0}, {"nbest_size": 1}, {"alpha": 1e30}):
        assert unigram.sample("abab" * 9, **options) == unigram.encode("abab" * 9)
    bpe = SentencePieceEncoder(write_model(tmp_path / "b", BPE))
    assert bpe.sample("abab", alpha=0) == bpe.encode("abab")
    assert bpe.sample("abab", alpha=1) == [3, 4, 3, 4]


def random_model(generator, path, unigram):
    """Some of its characters are no pieces, and some pieces are user-defined or unused."""
    pieces = ["".join(generator.choices("abé▁", k=generator.randint(1, 3))) for _ in range(25)]
    scores = {piece: -generator.choice([1, 2, 2, 3.3, 7.1, 30]) for piece in pieces}
    kinds = {piece: generator.choice([1] * 8 + [4, 5]) for piece in scores}
    options = {"byte_fallback": generator.random() < 0.3, "add_dummy_prefix": True}
    return write_model(path, scores, kinds, unigram=unigram, **options)


def random_texts(generator, count):
    return ["".join(generator.choices("aabé x", k=generator.randint(0, 14))) for _ in range(count)]


@pytest.mark.parametrize("seed", range(60))
def test_every_sample_decodes_as_the_best_segmentation_does(seed, tmp_path):
    generator = random.Random(seed)
    path = random_model(generator, tmp_path / "m", unigram=seed % 2)
    texts = random_texts(generator, 150)
    model = real(path)
    nbest_size = generator.choice([-1, 6])
    samples = SentencePieceEncoder(path).sample_batch(texts, 0.3, nbest_size=nbest_size, seed=seed)
    assert model.decode(samples) == model.decode(model.encode(texts))


def test_a_symbol_with_a_character_that_is_no_piece_stays_whole(small):
    encoder = SentencePieceEncoder(small)
    samples = encoder.sample_batch(["the <§> statement"] * 200, alpha=0.05, seed=0)
    assert set(map(encoder.decode, samples)) == {"the <§> statement"}
    assert len(set(map(tuple, samples))) > 3


def _draw_in_worker(encoder, results):
    results.put(encoder.sample(" ".join(prose()[:30])))


@pytest.mark.filterwarnings("ignore:This process .* is multi-threaded")
@pytest.mark.skipif("fork" not in multiprocessing.get_all_start_methods(), reason="needs fork")
def test_forked_workers_without_a_seed_draw_differently(small):
    encoder = SentencePieceEncoder(small)
    encoder.sample("Any state would be made now, before the fork.")
    context = multiprocessing.get_context("fork")
    results = context.Queue()
    workers = [context.Process(target=_draw_in_worker, args=(encoder, results)) for _ in range(3)]
    for worker in workers:
        worker.start()
    assert len({tuple(results.get(timeout=60)) for _ in workers}) == 3
    for worker in workers:
        worker.join()


@pytest.mark.parametrize("seed", range(40))
def test_the_n_best_are_sentencepieces_even_among_ties(seed, tmp_path):
    generator = random.Random(seed)
    path = random_model(generator, tmp_path / "m", unigram=True)
    encoder, model = SentencePieceEncoder(path), real(path)
    for text in random_texts(generator, 30):
        n = generator.choice([1, 2, 7, 100])
        assert encoder.nbest(text, n) == model.nbest_encode_as_ids(text, n), (text, n)


@pytest.mark.slow
@pytest.mark.parametrize("n", [5, 64, 512])
def test_the_n_best_of_long_texts_in_t5(n):
    path = hub_file("google-t5/t5-small", "spiece.model")
    encoder, model = SentencePieceEncoder(path), real(path)
    for text in [*prose()[:60], " ".join(prose()[:20]), "-" * 70]:
        assert encoder.nbest(text, n) == model.nbest_encode_as_ids(text, n), text


@pytest.mark.compiled
def test_a_search_that_sentencepiece_gives_up_gives_the_best_and_says_so(tmp_path):
    path = write_model(tmp_path / "m", UNIGRAM, unigram=True)
    text = "ababé" * 50_000
    with pytest.warns(UserWarning, match="too long.*nbest_size=-1"):
        found = SentencePieceEncoder(path).nbest(text, 9)
    assert len(real(path).nbest_encode_as_ids(text, 9)) == 1
    assert found == [real(path).encode(text)]


@pytest.mark.parametrize(
    ("options", "error"),
    [
        ({"alpha": -0.1}, InputError),
        ({"alpha": math.nan}, InputError),
        ({"alpha": math.inf}, InputError),
        ({"alpha": "0.1"}, TypeError),
        ({"nbest_size": 2000}, InputError),
        ({"nbest_size": 1.5}, TypeError),
        ({"seed": -1}, InputError),
        ({"seed": "a"}, TypeError),
    ],
)
def test_a_bad_option_is_named(options, error, cyclic_model):
    with pytest.raises(error, match=next(iter(options))):
        SentencePieceEncoder(cyclic_model).sample("ab", **options)


def test_nbest_needs_unigram_and_a_count(cyclic_model, tmp_path):
    with pytest.raises(InputError, match=r"BPE.*call sample"):
        SentencePieceEncoder(cyclic_model).nbest("ab", 2)
    unigram = SentencePieceEncoder(write_model(tmp_path / "u", UNIGRAM, unigram=True))
    for n in (0, 1025):
        with pytest.raises(InputError, match="n must be"):
            unigram.nbest("ab", n)
