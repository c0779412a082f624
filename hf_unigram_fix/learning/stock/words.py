"""From word counts to the vocabulary of the stock WordLevel trainer."""

import warnings
from collections import Counter

from ...corpus.tally import Tally
from ...hf.models import numbered


def frequent_words(words: Tally, most: int, min_frequency: int) -> list[str]:
    """Up to `most` words, the most frequent first, and equals in the order of their code points."""
    ranking = words.ranking()[: max(most, 0)]
    is_frequent = words.weighted[ranking] >= min_frequency
    return words.subset(ranking[is_frequent]).words.strings()


def word_level_vocab(
    words: Tally, special_tokens: list[str], vocab_size: int, min_frequency: int
) -> dict[str, int]:
    """The special tokens, and then the most frequent words."""
    room = vocab_size - len(special_tokens)
    tokens = special_tokens[:vocab_size] + frequent_words(words, room, min_frequency)
    repeated = [token for token, count in Counter(tokens).items() if count > 1]
    if repeated:
        warnings.warn(
            f"The special token {repeated[0]!r} is also a word of the corpus, or is listed twice. "
            "As with the stock trainer, it gets the later id, and its first id has no token. To "
            "keep that id, list it once and take it out of the corpus.",
            stacklevel=7,
        )
    return numbered(tokens)
