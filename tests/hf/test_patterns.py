import random
import re
from collections import Counter

import pytest

from hf_unigram_fix import count_words
from hf_unigram_fix.hf.regexes import longest_of

from ..support import make


@pytest.mark.parametrize("seed", range(20))
def test_both_engines_take_the_longest_string(seed):
    generator = random.Random(seed)
    letters = generator.sample("ab\\^$.|?*+()[]{}-&~# \n\0é語😀", generator.choice([3, 20]))
    strings = {"".join(generator.choices(letters, k=generator.randint(1, 4))) for _ in range(40)}
    strings |= {letters[0] * size for size in range(1, 90)}
    text = "".join(generator.choices([*sorted(strings), *letters], k=200))
    plain = "|".join(map(re.escape, sorted(strings, key=len, reverse=True)))
    assert re.findall(longest_of(strings), text) == re.findall(plain, text)

    def words(pattern):
        step = {
            "type": "Split",
            "pattern": {"Regex": pattern},
            "behavior": "Removed",
            "invert": True,
        }
        return count_words(make(step), texts=[text])

    assert words(longest_of(strings)) == Counter(re.findall(plain, text))
