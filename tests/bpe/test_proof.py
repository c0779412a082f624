import random
from itertools import groupby, permutations, product

import numpy as np
import pytest

from hf_unigram_fix.bpe.proof import counter_examples
from hf_unigram_fix.spm.merge_list import plan_merges
from hf_unigram_fix.spm.merge_table import build_merge_table
from hf_unigram_fix.spm.model import Model, PieceType

from ..naive import bpe as naive

# A counter-example has two tokens at most, so with pieces of 4 these texts are all that matter.
TEXTS = ["".join(text) for size in range(1, 9) for text in product("ab", repeat=size)]


def random_scores(generator, letters="ab", longest=4):
    pieces = list(letters)
    for _ in range(generator.randint(2, 12)):
        piece = generator.choice(pieces) + generator.choice(pieces)
        pieces += [piece] if len(piece) <= longest else []
    levels = generator.randint(1, 4)
    return {piece: -float(generator.randint(1, levels)) for piece in pieces}


def model_of(scores):
    piece_types = [PieceType.NORMAL] * len(scores) + [PieceType.UNKNOWN]
    return Model("bpe", [*scores, "<unk>"], [*scores.values(), 0.0], piece_types)


def one_merges(scores):
    """A reachable piece's merge joins what is left when the piece itself is taken away."""
    reachable = [p for p in scores if len(p) > 1 and naive.by_score(p, scores) == [p]]
    return [
        tuple(naive.by_score(p, {q: s for q, s in scores.items() if q != p})) for p in reachable
    ]


def wrong_texts(scores, merges, texts=TEXTS):
    return [text for text in texts if naive.by_rank(text, merges) != naive.by_score(text, scores)]


def test_the_check_agrees_with_exhaustive_search_both_ways():
    verdicts = []
    for seed in range(400):
        generator = random.Random(seed)
        scores = random_scores(generator)
        merges = one_merges(scores)
        generator.shuffle(merges)
        if seed % 5:  # Else the list does not even follow the scores.
            merges.sort(key=lambda pair: -scores["".join(pair)])
        model = model_of(scores)
        rows = np.array([[model.ids[a], model.ids[b], model.ids[a + b]] for a, b in merges])
        tokens = ["a", "b", *map("".join, merges)]
        found, wrong = (
            counter_examples(build_merge_table(model)[0], tokens, rows),
            wrong_texts(scores, merges),
        )
        assert bool(found) == bool(wrong), scores
        assert set(found) <= set(wrong)
        assert not found or len(found[0]) == len(wrong[0])
        verdicts.append(bool(found))
    assert 80 < sum(verdicts) < 320


def greedy_then_merges(text, plan):
    result, gap = [], ""
    while text:
        if match := max(filter(text.startswith, plan.greedy), key=len, default=""):
            result, gap = [*result, *naive.by_rank(gap, plan.merges), match], ""
        else:
            gap += text[0]
        text = text[len(match) or 1 :]
    return result + naive.by_rank(gap, plan.merges)


def test_a_plan_is_exact_when_it_says_so_and_only_then():
    forms = set()
    for seed in range(300):
        scores = random_scores(random.Random(seed))
        plan = plan_merges(model_of(scores))
        assert set(plan.merges) <= set(one_merges(scores))
        wrong = [t for t in TEXTS if greedy_then_merges(t, plan) != naive.by_score(t, scores)]
        assert bool(plan.obstacle) == bool(wrong), scores
        assert plan.counter_example in (wrong or [None])
        forms.add((bool(plan.obstacle), bool(plan.greedy)))
    assert forms == {(False, False), (False, True), (True, False)}


@pytest.mark.parametrize("letters", ["ab", "abc"])
def test_an_exact_order_is_found_where_there_is_one(letters):
    texts = ["".join(text) for size in range(1, 7) for text in product(letters, repeat=size)]
    for seed in range(150):
        scores = random_scores(random.Random(seed), letters, 3)
        plan = plan_merges(model_of(scores))
        merges = sorted(one_merges(scores), key=lambda pair: -scores["".join(pair)])
        if (plan.obstacle or plan.greedy) and len(merges) <= 5:
            score_of = {pair: scores["".join(pair)] for pair in merges}
            ties = [permutations(tied) for _, tied in groupby(merges, score_of.get)]
            for order in product(*ties):
                listed = [pair for tied in order for pair in tied]
                assert any(wrong_texts(scores, listed, [text]) for text in texts), scores
