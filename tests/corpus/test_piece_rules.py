import random
from itertools import product

import numpy as np
import pytest

from hf_unigram_fix import WordCounts
from hf_unigram_fix.corpus.piece_rules import PieceRules
from hf_unigram_fix.kernels.arrays import code_points
from hf_unigram_fix.spm.model import PIECE_RULES

from ..naive.rules import is_valid
from ..support import W, make, needs_023, pieces, prose, tokens, train, train_sentencepiece

CHARACTERS = "▁▁aéж1１٣.-\n\u0301\u200d猫だカー한😀"


def allows(rules, piece):
    limits = rules.length_limits(
        code_points(piece), np.array([0, len(piece)]), np.zeros(1, np.int32)
    )
    return limits[-1] == len(piece)


def random_words(seed, count, longest):
    generator = random.Random(seed)
    return [
        "".join(generator.choices(CHARACTERS, k=generator.randint(1, longest)))
        for _ in range(count)
    ]


def substrings(word):
    return {word[i:j] for i in range(len(word)) for j in range(i + 1, len(word) + 1)}


@pytest.mark.parametrize("flags", list(product([True, False], repeat=6)), ids=str)
def test_length_limits_and_cuts_agree_with_the_naive_rules(flags):
    rules, words = (
        PieceRules(**dict(zip(PIECE_RULES, flags, strict=True))),
        random_words(str(flags), 150, 5),
    )
    assert [allows(rules, word) for word in words] == [is_valid(word, *flags) for word in words]
    parts = WordCounts.of(rules.cut(WordCounts.of(dict.fromkeys(words, 1))))
    valid = [
        {s for word in some for s in substrings(word) if is_valid(s, *flags)}
        for some in (words, parts)
    ]
    assert valid[0] == valid[1]
    assert all(is_valid(part[at : at + 2], *flags) for part in parts for at in range(len(part)))
    assert sum(len(part) * count for part, count in parts.items()) == sum(map(len, set(words)))


@pytest.mark.parametrize(
    ("scripts", "digits", "numbers", "runs"), list(product([True, False], repeat=4))
)
def test_sentencepiece_merges_a_word_whole_exactly_if_it_is_valid(scripts, digits, numbers, runs):
    """Its BPE trainer, given room, merges until no valid pair is left."""
    flags = dict(zip(PIECE_RULES, (scripts, digits, numbers, True, runs), strict=False))
    words = sorted({word for word in random_words(0, 900, 4) if "\n" not in word})
    options = {
        "add_dummy_prefix": False,
        "remove_extra_whitespaces": False,
        "character_coverage": 1.0,
    }
    options |= {
        "normalization_rule_name": "identity",
        "hard_vocab_limit": False,
        "vocab_size": 9999,
    }
    proto = train_sentencepiece([word.replace("▁", " ") for word in words], **flags, **options)
    theirs, rules = {entry.piece for entry in proto.pieces[3:]}, PieceRules(**flags)
    assert [word for word in words if (word in theirs) != allows(rules, word)] == []
    assert all(allows(rules, piece) for piece in theirs)


@pytest.mark.parametrize("recipe", ["likelihood", "compression", "tokenizers"])
@pytest.mark.filterwarnings("ignore:The vocabulary has")
def test_a_trainer_learns_valid_pieces_only(recipe):
    words = random_words(1, 300, 8) * 3
    options = {"split_by_unicode_script": True, "split_digits": True, "recipe": recipe}
    learned = set(pieces(train(words, 9999, make(None), **options))) - {"<unk>"}
    valid = {piece for word in words for piece in substrings(word) if is_valid(piece, True, True)}
    assert learned <= valid
    assert recipe == "tokenizers" or learned == valid


def test_the_rules_are_off_in_the_trainer_and_leave_the_pipeline_alone():
    texts, before = ["file. 12"] * 9, make().to_str()
    assert tokens(train(texts, 11), texts[0]) == ["▁file.", "▁12"]
    ruled = train(texts, 10, split_by_unicode_script=True, split_digits=True)
    assert tokens(ruled, texts[0]) == ["▁file", ".", "▁", "1", "2"]
    assert ruled.to_str().split('"model"')[0] == before.split('"model"')[0]


@needs_023
def test_behind_byte_level_the_rules_see_ascii():
    step = {
        "type": "ByteLevel",
        "add_prefix_space": False,
        "trim_offsets": True,
        "use_regex": False,
    }
    tokenizer = train(
        [" café, 12"] * 9, 11, make(step), split_by_unicode_script=True, split_digits=True
    )
    assert tokens(tokenizer, " café, 12") == ["ĠcafÃ©", ",", "Ġ", "1", "2"]


@pytest.mark.parametrize("recipe", ["likelihood", "compression"])
@pytest.mark.compiled
def test_rare_characters_lose_to_longer_pieces_and_frequent_ones_stay(recipe):
    rare = list(map(chr, np.arange(0x4E00, 0x4E00 + 900)))
    texts = [*prose(), *rare, *(f"{word}語" for word in W)]
    options = {"byte_fallback": True, "character_coverage": "auto", "recipe": recipe}
    learned = set(pieces(train(texts, 800, **options)))  # All characters would not even fit.
    assert len(learned) == 800
    assert learned >= set("語▁e.") and not learned & set(rare)


def test_without_bytes_automatic_coverage_keeps_all_characters():
    assert pieces(train(["aaaa ж"] * 2, 6, character_coverage="auto")) == pieces(
        train(["aaaa ж"] * 2, 6)
    )
