"""Patterns as tables, against the engine of tokenizers."""

import random
import re

import numpy as np
import pytest

from hf_unigram_fix import count_words
from hf_unigram_fix.errors import NoShortcut
from hf_unigram_fix.hf.pipeline import Pipeline
from hf_unigram_fix.kernels.arrays import pack
from hf_unigram_fix.pretokenize import regex_syntax
from hf_unigram_fix.pretokenize.automaton import Pattern
from hf_unigram_fix.pretokenize.cuts import find_cuts
from hf_unigram_fix.pretokenize.shortcut import Shortcut

from ..pipelines import split, tokenizer_with_pipeline, words_by_pipeline, words_by_shortcut
from ..support import added, needs_023

SETS = ["a", "b", " ", "é", "[ab]", "[^a]", r"\s", r"\S", r"\p{L}", r"\d", ".", r"\.", "(?i:a)"]
REPEATS = ["", "", "", "?", "*", "+", "{2}", "{1,3}", "{2,}"]
BEHAVIOURS = ["Isolated", "Removed", "Contiguous", "MergedWithPrevious", "MergedWithNext"]


def random_pattern(generator, depth=2):
    def item():
        if generator.random() < 0.12:
            return f"(?{generator.choice('=!')}{generator.choice(SETS[:-1])})"
        nested = depth and generator.random() < 0.25
        body = f"(?:{random_pattern(generator, depth - 1)})" if nested else generator.choice(SETS)
        return body + generator.choice(REPEATS)

    rows = (range(generator.randint(1, 3)) for _ in range(generator.randint(1, 3)))
    return "|".join("".join(item() for _ in row) for row in rows)


def supported_patterns(generator, count):
    while count:
        try:
            Pattern(pattern := random_pattern(generator))
        except NoShortcut:
            continue
        count -= 1
        yield pattern


@pytest.mark.compiled
def test_random_patterns_split_as_in_tokenizers():
    generator = random.Random(0)
    with_cuts = 0
    compiled = 0
    for pattern in supported_patterns(generator, 150):
        step = split(pattern, generator.choice(BEHAVIOURS), "Regex")
        tokenizer = tokenizer_with_pipeline([], step | {"invert": generator.random() < 0.3})
        texts = [
            "".join(generator.choices("aaabbA  é1.\n", k=length % 12)) for length in range(100)
        ]
        words, declined_share = words_by_shortcut(tokenizer, texts)
        assert words == words_by_pipeline(tokenizer, texts), step
        compiled += declined_share == 0
        with_cuts += bool(find_cuts(Pipeline.from_tokenizer(tokenizer).description))
    assert with_cuts > 5
    assert compiled > 140  # A few patterns need too large a table.


@pytest.mark.parametrize(
    "pattern", ["[^é]+", "[^é語]+é?", "é[^語]*語|a", "[^é]+(?=é)", "[^é]+(?!語)"]
)
@pytest.mark.parametrize("behaviour", BEHAVIOURS)
def test_long_runs_of_ascii_split_as_in_tokenizers(pattern, behaviour):
    """The automaton skips such runs eight bytes at a time."""
    generator = random.Random(0)
    tokenizer = tokenizer_with_pipeline([], split(pattern, behaviour, "Regex"))
    texts = [
        "".join(generator.choices("ab1é語ж", [9, 9, 9, 1, 1, 1], k=length % 50))
        for length in range(200)
    ]
    words, declined_share = words_by_shortcut(tokenizer, texts)
    assert (words, declined_share) == (words_by_pipeline(tokenizer, texts), 0)


@pytest.mark.parametrize(
    "pattern",
    [
        "a*",
        "a+?",
        "a++",
        r"\Aa",
        r"a\b",
        "^a",
        "(?<=a)b",
        "(?=ab)a",
        r"(a)\1",
        "[[:alpha:]]",
        "(?i)a",
        "(?:a|)+b",
        "a{3,2}",
        "a{1024}",
        "(?i:ß)",
        r"(?i:\w)",
        "a{,2}b",
        r"\x4g",
        r"\u12g4",
        "(?:a{99}){99}",
    ],
)
def test_other_syntax_is_declined(pattern):
    with pytest.raises(NoShortcut):
        Pattern(pattern)


def test_a_pattern_with_too_many_states_is_left_to_the_pipeline():
    step = split("[ab]*a[ab]{15}", "Isolated", "Regex")
    shortcut = Shortcut({"pre_tokenizer": step, "added_tokens": []})
    (words, _), is_declined = shortcut.split(pack([b"ab"]), np.ones(1, np.int64))
    assert (words.size, is_declined.tolist()) == (0, [True])


@needs_023
def test_a_run_takes_the_slow_way_where_the_shortcut_is_wrong(monkeypatch):
    r"""This parser takes `\x4g` for one character, and to `tokenizers` it is two."""
    monkeypatch.setattr(regex_syntax, "_CHARACTER_SET", re.compile(r"\\x4g|\w"))
    tokenizer = tokenizer_with_pipeline([], split(r"\x4g", "Isolated", "Regex"))
    with pytest.raises(AssertionError):
        words_by_shortcut(tokenizer, ["a\x04gb"])
    assert count_words(tokenizer, texts=["a\x04gb"]) == {"a": 1, "\x04g": 1, "b": 1}


def test_a_whole_word_token_inside_a_longer_word_is_counted():
    token = added("tok", special=False, single_word=True)
    tokenizer = tokenizer_with_pipeline([], split("[a-z]+|.", "Isolated", "Regex"), [token])
    assert count_words(tokenizer, texts=["tok", "tok1 tok"]) == {"tok": 1, "1": 1, " ": 1}
