"""Growing or shrinking a WordPiece model, which always takes the longest piece that matches.

It has no merges, so a piece needs no other. Growing merges the old tokens into more candidates than
there are places. Then it prunes them, as shrinking prunes the old pieces.
"""

import math
from collections import Counter
from collections.abc import Container, Sequence
from typing import NamedTuple

import numpy as np

from ..bpe.stock import Goal, stock_merges
from ..bpe.text import INSIDE
from ..corpus.tally import Tally
from ..hf.affixes import Affixes, PiecesAsText
from ..hf.description import Description
from ..hf.folder import Folder
from ..hf.models import numbered
from ..hf.references import with_model
from ..interop.opened import OpenedTokenizer
from ..kernels.arrays import Floats, code_points, offsets_of, pack_strings
from ..progress import percent_bar
from ..training.bpe_text import PieceLimits, build_text
from .job import COST_OF_A_LOST_CHARACTER, ResizedModel, ResizeJob, cannot_shrink
from .outcome import sample_of

_CANDIDATES_PER_PLACE = 2
# The uses of a piece change as others go, so they are counted anew before each round.
_PRUNING_ROUNDS = 6


class _Sample(NamedTuple):
    words: list[str]
    weights: Floats  # Per word: for how many occurrences it stands.


def resize_word_piece(job: ResizeJob) -> ResizedModel:
    sample = _Sample(*sample_of(job.words))
    tokens = _grow(job, sample) if job.growth >= 0 else _shrink(job, sample)
    kept = set(tokens)
    kept_ids = [id_ for id_, token in enumerate(job.tokens) if token in kept]
    return ResizedModel(_with_tokens(job.description, tokens), kept_ids)


def with_pieces(old: Description, tokens: list[str], pieces: Sequence[str]) -> Description:
    """The tokenizer that encodes each of the `pieces` as itself. It has the old `tokens`."""
    longest = old["model"]["max_input_chars_per_word"]
    pieces = [piece for piece in pieces if len(piece) <= longest]
    return _with_tokens(old, list(dict.fromkeys([*tokens, *pieces])))


def _with_tokens(old: Description, tokens: list[str]) -> Description:
    """Added tokens join the model's pieces, so that new pieces do not take their ids."""
    return with_model(old, old["model"] | {"vocab": numbered(tokens)}, old["added_tokens"])


def _encode(job: ResizeJob, tokens: list[str], words: list[str]) -> list[list[int]]:
    return OpenedTokenizer(Folder(_with_tokens(job.description, tokens))).encode_words(words)


def _grow(job: ResizeJob, sample: _Sample) -> list[str]:
    """A letter that the model lacks competes with the longer pieces."""
    affixes = Affixes.of(job.model)
    old_tokens = set(job.tokens)
    worth_of_letters = {}
    for piece, count in _letter_counts(sample, affixes).most_common():
        letter = piece[-1]
        if piece not in old_tokens and job.plan.rules.admits(code_points(letter)).all():
            is_named = letter in job.keep
            worth_of_letters[piece] = math.inf if is_named else count * COST_OF_A_LOST_CHARACTER

    with_letters = [*job.tokens, *worth_of_letters]
    forbidden = job.forbidden_pieces
    merged = _merged_pieces(job, with_letters, sample)
    merged = [piece for piece in merged if affixes.removed_from(piece) not in forbidden]

    tokens = with_letters + merged
    latest_first = tokens[len(job.tokens) :][::-1]
    return _prune(job, tokens, latest_first, sample, worth_of_letters)


def _letter_counts(sample: _Sample, affixes: Affixes) -> Counter[str]:
    """The count of each letter as a piece. At the start of a word, it is another piece."""
    counts = Counter[str]()
    for word, weight in zip(sample.words, sample.weights.tolist(), strict=True):
        counts[word[0]] += weight
        for letter in word[1:]:
            counts[affixes.prefix + letter] += weight
    return counts


def _merged_pieces(job: ResizeJob, tokens: list[str], sample: _Sample) -> list[str]:
    """The candidates that BPE makes of the words as `tokens` encode them, the best first."""
    affixes = Affixes.of(job.model)
    unknown_id = numbered(tokens).get(job.model["unk_token"])
    encodings = _encode(job, tokens, sample.words)
    known = [index for index, ids in enumerate(encodings) if ids != [unknown_id]]
    if not known:
        return []
    counts = np.maximum(sample.weights[known].round(), 1).astype(np.int64)
    words = Tally(pack_strings([sample.words[index] for index in known]), counts)

    ids, lengths = [], []
    for index in known:
        first, *later = encodings[index]
        ids += encodings[index]
        lengths += [len(tokens[first]), *(len(tokens[id_]) - len(affixes.prefix) for id_ in later)]
    text = build_text(words, PieceLimits.of(job.plan), job.plan.counting.num_threads)
    text.symbols[:] = INSIDE
    text.symbols[offsets_of(lengths)[:-1]] = ids

    goal = Goal(vocab_size=len(tokens) + _CANDIDATES_PER_PLACE * job.growth)
    return stock_merges(text, tokens, goal, affixes).tokens[len(tokens) :]


def _shrink(job: ResizeJob, sample: _Sample) -> list[str]:
    affixes = Affixes.of(job.model)
    letters = job.characters | job.needed_pieces
    inner_letters = letters - PiecesAsText(job.description).letters_that_stand_alone
    needed = job.reserved | letters | {affixes.prefix + letter for letter in inner_letters}

    # Among pieces of equal worth, the earlier in this list goes first. Later ids were rarer in the
    # model's own corpus. But a piece that the pipeline would cut, such as "[unused0]", has no use.
    removable = [token for token in reversed(job.tokens) if token not in needed]
    spelling = job.plan.spelling
    texts = [spelling.to_text(affixes.removed_from(token)) or "" for token in removable]
    uncut = set(OpenedTokenizer(job.plan.base).words_of(texts))
    removable.sort(key=lambda token: len(affixes.removed_from(token).encode()) == 1)
    removable.sort(key=lambda token: job.suits_spare_place(affixes.removed_from(token)))
    removable.sort(key=lambda token: affixes.removed_from(token) in uncut)

    if len(removable) < -job.growth:
        raise cannot_shrink(job.plan.settings.vocab_size, least=len(job.tokens) - len(removable))
    return _prune(job, job.tokens, removable, sample, fixed_worth={})


def _prune(
    job: ResizeJob,
    tokens: list[str],
    removable: list[str],
    sample: _Sample,
    fixed_worth: dict[str, float],
) -> list[str]:
    """Remove the pieces that save the fewest tokens, until the vocabulary has its size."""
    size = job.plan.settings.vocab_size
    with percent_bar(job.plan.counting.show_progress, "Pruning") as report:
        for done in range(_PRUNING_ROUNDS):
            excess = len(tokens) - size
            if excess <= 0:
                break
            worth = _savings(job, tokens, sample) | fixed_worth
            worst_first = sorted(removable, key=lambda piece: worth.get(piece, 0))
            is_last_round = done == _PRUNING_ROUNDS - 1
            removed = set(worst_first[: excess if is_last_round else math.ceil(excess / 2)])
            tokens = [token for token in tokens if token not in removed]
            removable = [token for token in removable if token not in removed]
            report((done + 1) / _PRUNING_ROUNDS)
    return tokens


def _savings(job: ResizeJob, tokens: list[str], sample: _Sample) -> dict[str, float]:
    """For each piece that is used: how many more tokens the corpus would take without it."""
    encodings = _encode(job, tokens, sample.words)
    weights = np.repeat(sample.weights, [len(ids) for ids in encodings])
    uses = np.bincount([id_ for ids in encodings for id_ in ids], weights)
    affixes = Affixes.of(job.model)
    vocabulary = set(tokens)
    return {
        tokens[id_]: uses[id_] * (_length_without(tokens[id_], vocabulary, affixes) - 1)
        for id_ in np.flatnonzero(uses)
    }


def _length_without(piece: str, vocabulary: Container[str], affixes: Affixes) -> int:
    """In how many other pieces this one is encoded. A letter that none of them has counts as one.

    >>> _length_without("abcd", {"abcd", "a", "ab", "##c", "##cd"}, Affixes("##"))
    2
    """
    letters = affixes.removed_from(piece)
    prefix = piece.removesuffix(letters)
    count = 0
    while letters:
        candidates = (prefix + letters[:stop] for stop in range(len(letters), 1, -1))
        longest = next((one for one in candidates if one != piece and one in vocabulary), None)
        letters = letters[len(longest) - len(prefix) if longest else 1 :]
        prefix = affixes.prefix
        count += 1
    return count
