import random

import numba
import pytest

from hf_unigram_fix.kernels.arrays import padded
from hf_unigram_fix.kernels.trie import build_trie, longest_match


@numba.njit
def match_at_start(trie, data, stop):
    return longest_match(trie, data, 0, stop)


@pytest.mark.compiled
@pytest.mark.parametrize("alphabet_size", [2, 30, 3000])
@pytest.mark.parametrize("piece_count", [0, 1, 5000])
def test_the_longest_match_is_that_of_a_plain_search(alphabet_size, piece_count):
    generator = random.Random(alphabet_size + piece_count)
    alphabet = ["\0", "😀", *(chr(0x60 + 7 * number) for number in range(alphabet_size))]
    weights = [1 / rank for rank in range(1, len(alphabet) + 1)]

    def some_text():
        return "".join(generator.choices(alphabet, weights, k=generator.randint(1, 6)))

    pieces = sorted({some_text() for _ in range(piece_count)})
    ids = {piece: id_ for id_, piece in enumerate(pieces)}
    trie = build_trie(ids)
    for text in [*pieces[::5], *(some_text() + "\U0010ffff" for _ in range(300))]:
        found = [text[:size] for size in range(len(text) + 1) if text[:size] in ids]
        expected = (ids[found[-1]], len(found[-1].encode())) if found else (-1, 0)
        assert match_at_start(trie, padded(text.encode()), len(text.encode())) == expected
