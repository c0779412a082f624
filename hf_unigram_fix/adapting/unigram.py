"""Growing or shrinking a Unigram model. The pieces that stay keep their scores and their order."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import replace

import numpy as np

from ..errors import InputError
from ..hf.description import Description
from ..hf.models import ModelJson, losing_score, numbered
from ..hf.phrases import allows_phrases, is_phrase
from ..hf.references import with_model
from ..kernels.arrays import Flags, code_points
from ..training.bpe import seeds_by_merging
from ..training.layout import whole_word_tokens
from ..training.unigram import Characters, open_engine_job, sorted_by_score
from ..unigram.engine import Job, Vocabulary
from ..unigram.resizing import Grow, Shrink
from ..unigram.words import Words, build_words, character_counts
from .job import ResizedModel, ResizeJob, cannot_shrink, reserved_tokens

# A phrase scores about what its words do, so its worth shows only if each token has a cost.
_TOKEN_COST = 8.0
_MAX_ABSOLUTE_SCORE = 1e6
_WINNING_MARGIN = 0.01  # Rounding to 32 bits, as SentencePiece does, cannot undo it.


def resize_unigram(job: ResizeJob) -> ResizedModel:
    if job.plan.rules.only_scripts and job.plan.spelling.is_byte_level:
        raise InputError("Unigram pieces behind ByteLevel show no script. Drop --only-script.")

    learned = [(piece, score) for piece, score in job.model["vocab"] if piece not in job.reserved]
    vocab = _scored_tokens(job.model, job.tokens, lowest=min(score for _, score in learned))
    kept_ids = list(range(len(vocab)))

    phrases = set()
    if allows_phrases(job.description):
        phrases = {piece for piece, _ in learned if is_phrase(piece)}

    words = build_words(job.words.words, job.words.counts, job.words.weights)
    growth = job.growth
    characters = _plan_characters(job, words, growth)
    added_tokens = job.description["added_tokens"]
    forbidden = whole_word_tokens(added_tokens) | job.forbidden_pieces
    is_sample = bool(job.words.omitted)
    with open_engine_job(job.plan, words, characters, growth, forbidden, is_sample) as engine_job:
        if growth > 0:
            if is_sample:
                alphabet = [chr(point) for point in words.alphabet[characters.covered]]
                room = growth + min(len(learned), growth)  # Some seeds are old pieces.
                taken = job.reserved | forbidden
                seeds = seeds_by_merging(job.plan, job.words, alphabet, room, taken)
                engine_job = replace(engine_job, given_seeds=seeds)
            lowest_of_words = min(score for piece, score in learned if piece not in phrases)
            required = None if job.model["byte_fallback"] else _is_kept(job, words)
            recipe = Grow(engine_job, learned, required, lowest_of_words)
            vocab += sorted_by_score(recipe.train())
        elif growth < 0:
            size = job.plan.settings.vocab_size - (len(vocab) - len(learned))
            if phrases:
                learned = [(piece, score - _TOKEN_COST) for piece, score in learned]
            kept = job.reserved | _choose_pieces(job, engine_job, learned, size)
            kept_ids = [id_ for id_, (piece, _) in enumerate(vocab) if piece in kept]
            vocab = [vocab[id_] for id_ in kept_ids]

    old_unk_id = job.model.get("unk_id")
    unk_id = None if old_unk_id is None else kept_ids.index(old_unk_id)
    model = job.model | {"vocab": vocab, "unk_id": unk_id}
    return ResizedModel(with_model(job.description, model, added_tokens), kept_ids)


def _scored_tokens(model: ModelJson, tokens: list[str], lowest: float) -> Vocabulary:
    """Added tokens beyond the model's pieces join them, so new pieces do not take their ids."""
    vocab = [(piece, score) for piece, score in model["vocab"]]
    return vocab + [(token, losing_score(token, lowest)) for token in tokens[len(vocab) :]]


def with_pieces(old: Description, tokens: list[str], pieces: Sequence[str]) -> Description:
    """The tokenizer that encodes each of the `pieces` as itself. It has the old `tokens`.

    A piece scores just above the best path through it, and no lower than every learned piece. The
    shorter pieces must come first, since they may lie on that path.
    """
    model = old["model"]
    reserved = reserved_tokens(old)
    lowest = min((score for piece, score in model["vocab"] if piece not in reserved), default=0.0)
    vocab = _scored_tokens(model, tokens, lowest)
    scores = dict(vocab)
    ids = numbered(tokens)
    for piece in pieces:
        path = _best_path_of_parts(piece, scores)
        if scores.get(piece, -math.inf) > path:
            continue
        scores[piece] = max(float(np.float32(path + _WINNING_MARGIN)), lowest)
        if piece in ids:  # It was there, and its parts were chosen in its place.
            vocab[ids[piece]] = (piece, scores[piece])
        else:
            vocab.append((piece, scores[piece]))
    return with_model(old, model | {"vocab": vocab}, old["added_tokens"])


def _best_path_of_parts(piece: str, scores: Mapping[str, float]) -> float:
    """The score of the best segmentation into two or more pieces.

    >>> _best_path_of_parts("abc", {"a": -3, "b": -3, "c": -3, "bc": -4, "abc": -1})
    -7.0
    """
    best = [0.0]
    for stop in range(1, len(piece) + 1):
        starts = range(1 if stop == len(piece) else 0, stop)
        paths = (best[start] + scores.get(piece[start:stop], -math.inf) for start in starts)
        best.append(max(paths, default=-math.inf))
    return best[-1]


def _plan_characters(job: ResizeJob, words: Words, growth: int) -> Characters:
    """Of the missing characters that the user wants, the most frequent get the room there is."""
    covered = job.plan.rules.admits(words.alphabet)
    covered &= ~np.isin(words.alphabet, code_points("".join(job.characters_kept_as_bytes)))
    if growth > 0 and not job.model["byte_fallback"]:
        old_tokens = set(job.tokens)
        is_missing = covered & [chr(point) not in old_tokens for point in words.alphabet]
        is_missing &= _is_kept(job, words)
        frequent_first = np.argsort(-character_counts(words), kind="stable")
        missing = frequent_first[is_missing[frequent_first]]
        covered[missing[growth:]] = False
    return Characters(covered=covered, optional=np.zeros_like(covered), unseen=[])


def _is_kept(job: ResizeJob, words: Words) -> Flags:
    """Per character of the corpus: whether the user has named it."""
    return np.isin(words.alphabet, code_points(job.keep))


def _choose_pieces(job: ResizeJob, engine_job: Job, learned: Vocabulary, size: int) -> set[str]:
    """The `size` of the `learned` pieces that stay in a smaller vocabulary."""
    old_scores = dict(learned)
    characters = {chr(point) for point in engine_job.words.alphabet}
    kept = (characters | job.needed_pieces) & old_scores.keys()
    room = size - len(kept)
    if room < 0:
        raise cannot_shrink(engine_job.vocab_size, least=engine_job.vocab_size - room)

    most_needed = Shrink(replace(engine_job, room=room), learned).train()
    kept.update(piece for piece, _ in most_needed)

    # Room that the corpus leaves goes to the pieces that were likeliest before.
    others = [(piece, score) for piece, score in learned if piece not in kept]
    others.sort(key=lambda entry: (not job.suits_spare_place(entry[0]), -entry[1]))
    likeliest = others[: size - len(kept)]
    return kept | {piece for piece, _ in likeliest}


def pieces_scored_by_hand(model: ModelJson) -> set[str]:
    """The pieces with a score of 0 or more, unless no piece has a negative score.

    Such a score is no log probability, so it was set by hand, as that of a user symbol is.
    """
    vocab = model["vocab"]
    if not all(abs(score) < _MAX_ABSOLUTE_SCORE for _, score in vocab):
        raise InputError(
            f"A score is beyond {_MAX_ABSOLUTE_SCORE:g}, so it is no log probability. Mend it."
        )
    has_log_probabilities = any(score < 0 for _, score in vocab)
    if not has_log_probabilities:
        return set()
    return {piece for piece, score in vocab if score >= 0}
