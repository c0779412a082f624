"""Unigram by brute force."""

import math
from collections import Counter, defaultdict


def segmentations(word, pieces):
    if not word:
        yield ()
    for cut in range(1, len(word) + 1):
        if word[:cut] in pieces:
            for rest in segmentations(word[cut:], pieces):
                yield (word[:cut], *rest)


def score(path, scores):
    return sum(scores[piece] for piece in path)


def best_path(word, scores, without=None):
    paths = [path for path in segmentations(word, scores) if path != without]
    return max(paths, key=lambda path: score(path, scores))


def expected_counts(counts, scores):
    expected = Counter()
    for word, count in counts.items():
        weights = {path: math.exp(score(path, scores)) for path in segmentations(word, scores)}
        total = sum(weights.values())
        for path, weight in weights.items():
            for piece in path:
                expected[piece] += count * weight / total
    return expected


def expected_counts_in_logs(word, scores):
    """For a word too long to list its paths."""

    def add(a, b):
        return max(a, b) + math.log1p(math.exp(-abs(a - b))) if max(a, b) > -math.inf else a

    edges = [
        (at, at + len(p), p) for at in range(len(word)) for p in scores if word.startswith(p, at)
    ]
    forward, backward = [0.0] + [-math.inf] * len(word), [-math.inf] * len(word) + [0.0]
    for start, stop, piece in edges:
        forward[stop] = add(forward[stop], forward[start] + scores[piece])
    for start, stop, piece in reversed(edges):
        backward[start] = add(backward[start], backward[stop] + scores[piece])
    expected = Counter()
    for start, stop, piece in edges:
        expected[piece] += math.exp(forward[start] + scores[piece] + backward[stop] - forward[-1])
    return expected


def viterbi_counts(counts, scores):
    found = Counter()
    for word, count in counts.items():
        for piece in best_path(word, scores):
            found[piece] += count
    return found


def _edges(path):
    return {(len("".join(path[:number])), piece) for number, piece in enumerate(path)}


def removal_losses(counts, scores):
    losses = Counter()
    for word, count in counts.items():
        best, paths = best_path(word, scores), list(segmentations(word, scores))
        for edge in _edges(best):
            if len(edge[1]) > 1:
                detour = max(score(path, scores) for path in paths if edge not in _edges(path))
                losses[edge[1]] += count * (score(best, scores) - detour)
    return losses


def addition_gain(counts, scores, piece, new_score):
    def best(text):
        return score(best_path(text, scores), scores)

    return sum(
        count * max(best(word[:at]) + new_score + best(word[at + len(piece) :]) - best(word), 0)
        for word, count in counts.items()
        for at in range(len(word))
        if word.startswith(piece, at)
    )


def substrings(counts, max_length):
    """The count of each substring longer than a character, and what follows it ("" at an end)."""
    found, followers = Counter(), defaultdict(set)
    for word, count in counts.items():
        for start in range(len(word)):
            for stop in range(start + 2, min(len(word), start + max_length) + 1):
                found[word[start:stop]] += count
                followers[word[start:stop]].add(word[stop : stop + 1])
    return found, followers


def loss(frequency, alternatives, total):
    new_total = total + frequency * (len(alternatives) - 1)
    replaced = sum(math.log((other + frequency) / new_total) for other in alternatives)
    return frequency / total * (math.log(frequency / total) - replaced)
