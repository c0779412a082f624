"""Putting phrases into a Unigram model that was trained on words.

A phrase scores a little more than its words do together. So it is chosen where its words would have
been, and does not cut a longer word, as "▁can▁be" would cut "can better" at its true probability.
"""

from collections.abc import Mapping, Sequence

import numpy as np

from ...hf.description import SPACE_MARK
from ...unigram.engine import Vocabulary
from ...unigram.scores import round_to_grid

_BONUS_PER_TOKEN = 0.25  # In nats, for each token that a phrase saves. So the fewest tokens win.
_BONUS_OF_THE_BEST = 0.125  # Between overlapping phrases, the more frequent one wins.


def scored_phrases(phrases: Sequence[str], words: Vocabulary) -> Vocabulary:
    """The `phrases`, the most frequent first, with scores that suit the pieces of `words`.

    >>> scored_phrases(["▁of▁it"], [("▁of", -3.0), ("▁", -2.0), ("it", -4.0)])
    [('▁of▁it', -8.625)]
    """
    scores = dict(words)
    lowest = min(scores.values())
    word_scores: dict[str, float] = {}
    totals = []
    for rank, phrase in enumerate(phrases):
        total = _BONUS_OF_THE_BEST * (1 - rank / len(phrases)) - _BONUS_PER_TOKEN
        for letters in phrase.split(SPACE_MARK)[1:]:
            if letters not in word_scores:
                word_scores[letters] = _best_score(SPACE_MARK + letters, scores, lowest)
            total += word_scores[letters] + _BONUS_PER_TOKEN
        totals.append(total)
    return list(zip(phrases, round_to_grid(np.array(totals)).tolist(), strict=True))


def _best_score(word: str, scores: Mapping[str, float], lowest: float) -> float:
    """The score of the word's best path. A character that is no piece counts as the worst piece."""
    best = [0.0]
    for end in range(1, len(word) + 1):
        paths = [
            best[start] + scores[word[start:end]]
            for start in range(end)
            if word[start:end] in scores
        ]
        best.append(max(paths, default=best[-1] + lowest))
    return best[-1]
