import random

import numpy as np
import pytest

from hf_unigram_fix.kernels.arrays import pack_strings
from hf_unigram_fix.kernels.strings import sorted_order
from hf_unigram_fix.unigram import words as words_module
from hf_unigram_fix.unigram.em import expected_counts
from hf_unigram_fix.unigram.engine import Job
from hf_unigram_fix.unigram.known_pieces import build_lattice
from hf_unigram_fix.unigram.lattice import UnigramModel, strings_ending_at, submodel
from hf_unigram_fix.unigram.loss import Candidates, gather_candidates, prune_loss
from hf_unigram_fix.unigram.margins import addition_gains, removal_losses
from hf_unigram_fix.unigram.seeds import frequent_seeds, stock_seeds
from hf_unigram_fix.unigram.viterbi import best_splits, viterbi_counts

from ..naive import unigram as naive

seeds = pytest.mark.parametrize("seed", range(25))


def job(words, max_piece_length, workers):
    covered = np.ones(len(words.alphabet), bool)
    return Job(
        words, covered, 1, 1, workers, max_piece_length, 0.75, 2, None, None, print, ~covered
    )


def random_counts(generator, size=25):
    # "é" and "è" share their first byte, and so do the two emoji.
    letters = generator.sample("ab\0éè語😀😁", generator.randint(2, 4))
    words = ("".join(generator.choices(letters, k=generator.randint(1, 8))) for _ in range(size))
    return {word: generator.choice([1, 1, 2, 7, 1000]) for word in words}


def words_of(counts):
    return words_module.build_words(pack_strings(counts), np.array(list(counts.values())))


def names_of(words, model):
    return strings_ending_at(words, model.lattice.nodes, model.lattice.lengths)


def model_of(words, scores):
    lattice, indices = build_lattice(words, list(scores))
    return UnigramModel(lattice, np.array(list(scores.values()))[indices])


def random_case(seed):
    generator = random.Random(seed)
    counts = random_counts(generator)
    longer = sorted(naive.substrings(counts, 5)[0])
    chosen = [*sorted(set("".join(counts))), *generator.sample(longer, min(len(longer), 20))]
    scores = {piece: -generator.uniform(1, 9) for piece in chosen}
    words = words_of(counts)
    model = model_of(words, scores)
    return counts, scores, words, model, names_of(words, model)


@seeds
def test_strings_sort_as_in_python(seed):
    generator = random.Random(seed)
    strings = list(random_counts(generator, 800))
    assert [strings[i] for i in sorted_order(pack_strings(strings))] == sorted(strings)


@seeds
def test_expected_counts_match_a_list_of_all_paths(seed, workers):
    counts, scores, words, model, names = random_case(seed)
    expected = naive.expected_counts(counts, scores)
    assert expected_counts(words, model, workers) == pytest.approx(
        [expected[n] for n in names], abs=1e-7
    )


@pytest.mark.parametrize("worst", [9, 60, 240])
def test_long_words_that_share_a_prefix_do_not_underflow(worst, workers):
    generator = random.Random(worst)
    stem = "".join(generator.choices("ab", k=700)) + "ab" * 60
    counts = {stem + "".join(generator.choices("ab", k=400)): 1 for _ in range(3)}
    scores = {
        piece: -generator.uniform(worst / 2, worst) for piece in ("a", "b", "ab", "bb", "aba")
    }
    scores["ab" * 40] = -3.0
    words = words_of(counts)
    model = model_of(words, scores)
    parts = [naive.expected_counts_in_logs(word, scores) for word in counts]
    expected = [sum(part[name] for part in parts) for name in names_of(words, model)]
    assert expected_counts(words, model, workers) == pytest.approx(expected, abs=1e-4)


@seeds
def test_viterbi_counts_match_the_best_of_all_paths(seed, workers):
    counts, scores, words, model, names = random_case(seed)
    expected = naive.viterbi_counts(counts, scores)
    assert viterbi_counts(words, model, workers).tolist() == [expected[name] for name in names]


@seeds
def test_the_loss_matches_the_formula_on_second_best_paths(seed, workers):
    counts, scores, words, model, names = random_case(seed)
    frequency, theirs = viterbi_counts(words, model, workers), naive.viterbi_counts(counts, scores)
    used = np.flatnonzero((frequency > 0) & (model.lattice.lengths > 1))
    splits = best_splits(words, model, used)
    ours = prune_loss(gather_candidates(frequency, used, splits, frequency.sum(), 999))
    expected = [
        naive.loss(
            theirs[name],
            [theirs[p] for p in naive.best_path(name, scores, (name,))],
            theirs.total(),
        )
        for name in (names[piece] for piece in used)
    ]
    assert ours == pytest.approx(expected)


def test_the_worked_loss_counts_the_pieces_own_alternatives():
    piece = Candidates(np.array([10.0]), np.array([1]), np.array([0]), np.array([5.0]), 1000.0, 500)
    assert prune_loss(piece).round(4) == -0.0041
    assert prune_loss(piece._replace(alternatives=np.array([500]))).round(5) == 0.01385


@seeds
def test_losses_in_context_match_the_best_path_without_each_edge(seed, workers):
    counts, scores, words, model, names = random_case(seed)
    frequency, losses = removal_losses(words, model, workers)
    assert frequency.tolist() == viterbi_counts(words, model, workers).tolist()
    expected = naive.removal_losses(counts, scores)
    assert losses == pytest.approx([expected[name] for name in names], abs=1e-6)


@seeds
def test_gains_match_the_best_path_through_each_new_edge(seed, workers):
    counts, scores, words, pool, names = random_case(seed)
    characters = len(words.alphabet)
    model = submodel(pool, characters, np.arange(characters, len(names), 2))
    kept = {name: scores[name] for name in names_of(words, model)}
    expected = [naive.addition_gain(counts, kept, name, -4.0) for name in names]
    assert addition_gains(words, model, pool.lattice, -4.0, workers) == pytest.approx(
        expected, abs=1e-6
    )


def assert_lattice_is_right(counts, words, model, workers):
    scores = dict(zip(names_of(words, model), model.scores, strict=True))
    expected = naive.expected_counts(counts, scores)
    assert expected_counts(words, model, workers) == pytest.approx(
        [expected[n] for n in scores], abs=1e-7
    )


@seeds
def test_seeds_are_the_complete_substrings_of_most_count_times_length(seed, workers):
    counts = random_counts(random.Random(seed), 40)
    words, (found, followers) = words_of(counts), naive.substrings(counts, 4)
    merits = {
        text: count * len(text)
        for text, count in found.items()
        if count > 1 and (len(followers[text]) > 1 or followers[text] == {""} or len(text) == 4)
    }
    model = frequent_seeds(job(words, 4, workers), 15, 1)
    ours = [merits[name] for name in names_of(words, model)[len(words.alphabet) :]]
    assert ours == sorted(merits.values(), reverse=True)[:15]
    assert_lattice_is_right(counts, words, model, workers)


@seeds
def test_stock_seeds_are_the_branching_substrings_of_distinct_words(seed, workers):
    counts = random_counts(random.Random(seed), 40)
    words, (found, followers) = words_of(counts), naive.substrings(dict.fromkeys(counts, 1), 5)
    ranked = sorted(
        ((n * len(text), text) for text, n in found.items() if len(followers[text]) > 1),
        reverse=True,
    )
    model = stock_seeds(job(words, 5, workers), 20)
    assert names_of(words, model)[len(words.alphabet) :] == [text for _, text in ranked[:20]]
    assert_lattice_is_right(counts, words, model, workers)


def test_seeds_and_counts_are_right_across_blocks(workers):
    generator = random.Random(0)
    counts = {"".join(generator.choices("abcde", k=11)): 1 + n % 3 for n in range(9000)}
    words, found = words_of(counts), naive.substrings(counts, 3)[0]
    assert len(words.shards) > 3
    model = frequent_seeds(job(words, 3, workers), 1000, 1)
    merits = np.exp(model.scores[5:] - model.scores[5]) * max(n * len(t) for t, n in found.items())
    assert merits == pytest.approx([found[n] * len(n) for n in names_of(words, model)[5:]])
    covered = expected_counts(words, model, workers) @ model.lattice.lengths
    assert covered == pytest.approx(11 * sum(counts.values()))
