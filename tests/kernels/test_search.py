import random

from hf_unigram_fix.kernels.arrays import pack_strings
from hf_unigram_fix.kernels.search import Finder


def test_no_token_is_missed_and_tokens_of_distinct_lengths_are_found_exactly():
    generator = random.Random(0)

    def text(length):
        return "".join(generator.choices("ab", k=length))

    for _ in range(100):
        strings = [text(generator.randint(0, 20)) for _ in range(40)]
        tokens = [text(length) for length in generator.sample(range(1, 11), 3)]
        found = Finder(tokens).may_hold(pack_strings(strings)).tolist()
        assert found == [any(token in string for token in tokens) for string in strings]
        found = Finder(tokens := [*tokens, text(5), text(12)]).may_hold(pack_strings(strings))
        assert all(found[[any(token in string for token in tokens) for string in strings]])
