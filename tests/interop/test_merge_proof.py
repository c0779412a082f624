"""The proof for a runtime's ranks, against brute force."""

import random
from itertools import product

import pytest

from hf_unigram_fix.interop.merge_proof import differences_from_merges, differences_from_scores

TEXTS = ["".join(letters) for length in range(1, 9) for letters in product("ab", repeat=length)]


def merged(text, rank_of, fewest=1):
    """The symbols once no merge is left, or once there are only `fewest`."""
    symbols = list(text)
    while len(symbols) > fewest:
        ranks = [(rank_of(*symbols[place : place + 2]), place) for place in range(len(symbols) - 1)]
        offers = [offer for offer in ranks if offer[0] is not None]
        if not offers:
            break
        _, place = min(offers)
        symbols[place : place + 2] = ["".join(symbols[place : place + 2])]
    return symbols


def by_list(merges):
    ranks = {merge: rank for rank, merge in enumerate(merges)}
    return lambda left, right: ranks.get((left, right))


def random_merges(generator, pieces):
    """Most ways to cut each piece, nearly in the order of the pieces."""
    cuts = [(piece[:cut], piece[cut:]) for piece in pieces for cut in range(1, len(piece))]
    merges = [cut for cut in cuts if set(cut) <= set(pieces) and generator.random() < 0.9]
    if len(merges) > 1 and generator.random() < 0.5:
        place = generator.randrange(len(merges) - 1)
        merges[place], merges[place + 1] = merges[place + 1], merges[place]
    return merges


@pytest.mark.parametrize("against_scores", [True, False])
def test_there_is_a_counter_example_whenever_some_text_differs(against_scores):
    outcomes = set()
    for seed in range(300):
        generator = random.Random(seed)
        pieces = ["a", "b", *generator.sample(TEXTS[2:30], 9)]
        merges = random_merges(generator, pieces)
        if against_scores:
            ranks = {piece: place // 2 for place, piece in enumerate(pieces)}  # With ties.
            found = differences_from_scores(merges, {piece: -1.0 - ranks[piece] for piece in ranks})

            def reference(left, right, ranks=ranks):
                return ranks.get(left + right)
        else:
            other = random_merges(generator, pieces)
            found = differences_from_merges(merges, other, pieces)
            reference = by_list(other)

        ours = by_list(merges)
        wrong = {text for text in TEXTS if merged(text, ours) != merged(text, reference)}
        assert found or not wrong, seed
        for text in set(found) - wrong:  # It may also be one piece, by way of other parts.
            assert merged(text, ours, fewest=2) != merged(text, reference, fewest=2), seed
        outcomes.add(bool(found))
    assert outcomes == {True, False}
