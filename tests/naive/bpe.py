"""BPE, one scan for each merge."""

from collections import Counter
from itertools import pairwise


def _merge(text, priority):
    symbols = list(text)
    while offers := [
        (key, at) for at, pair in enumerate(pairwise(symbols)) if (key := priority(at, *pair))
    ]:
        _, at = min(offers)
        symbols[at : at + 2] = [symbols[at] + symbols[at + 1]]
    return symbols


def by_score(text, scores, *, rightmost=False):
    side = -1 if rightmost else 1
    return _merge(text, lambda at, a, b: a + b in scores and (-scores[a + b], side * at))


def by_rank(text, merges):
    ranks = {pair: rank for rank, pair in enumerate(merges)}
    return _merge(text, lambda at, a, b: (a, b) in ranks and (ranks[a, b], at))


def train(counts, size, valid):
    """Up to `size` merges. Each round counts all pairs anew."""
    words, merges = {tuple(word): count for word, count in counts.items()}, []
    while len(merges) < size:
        pairs = Counter()
        for word, count in words.items():
            for pair in pairwise(word):
                pairs[pair] += count * valid("".join(pair))
        if not +pairs:
            break
        merges.append(min(pairs, key=lambda p: (-pairs[p], len("".join(p)), "".join(p))))
        words = {tuple(by_rank(word, merges[-1:])): count for word, count in words.items()}
    return merges


def train_as_tokenizers(counts, specials, vocab_size):
    """The tokens and merges of the stock trainer: count all pairs anew before each merge."""
    tokens = list(dict.fromkeys([*specials, *sorted(set("".join(counts)))]))
    words = [(list(word), count) for word, count in counts.items()]
    merges = []
    while len(tokens) < vocab_size:
        pairs = {}
        for symbols, count in words:
            for pair in pairwise(symbols):
                pairs[pair] = pairs.get(pair, 0) + count
        if not pairs:
            break
        best = min(pairs, key=lambda pair: (-pairs[pair], *map(tokens.index, pair)))
        merges.append(list(best))
        if "".join(best) not in tokens:
            tokens.append("".join(best))
        for symbols, _ in words:
            place = 0
            while place < len(symbols) - 1:
                if tuple(symbols[place : place + 2]) == best:
                    symbols[place : place + 2] = ["".join(best)]
                place += 1
    return tokens, merges


def chances_with_dropout(text, scores, dropout):
    """The chance of each result, if each merge is skipped with the chance `dropout`."""
    chances = {}

    def go_on(symbols, skipped, chance):
        offers = []
        for place in range(len(symbols) - 1):
            merged = symbols[place] + symbols[place + 1]
            name = (len("".join(symbols[:place])), symbols[place], symbols[place + 1])
            if merged in scores and name not in skipped:
                offers.append((-scores[merged], place, merged, name))
        if not offers:
            chances[symbols] = chances.get(symbols, 0) + chance
            return
        _, place, merged, name = min(offers)
        go_on((*symbols[:place], merged, *symbols[place + 2 :]), skipped, chance * (1 - dropout))
        go_on(symbols, skipped | {name}, chance * dropout)

    go_on(tuple(text), frozenset(), 1.0)
    return chances
