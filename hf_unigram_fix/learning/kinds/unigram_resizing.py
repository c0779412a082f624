"""Growing or shrinking a Unigram model. The pieces that stay keep their scores and their order."""

from dataclasses import replace

import numpy as np

from ...errors import InputError
from ...hf.models import losing_score
from ...hf.phrases import allows_phrases, is_phrase
from ...hf.references import with_model
from ...kernels.arrays import code_points
from ...unigram.engine import Job, Vocabulary
from ...unigram.resizing import Grow, Shrink
from ...unigram.words import Words, build_words, character_counts
from ..jobs import Resized, ResizeJob
from ..layout import whole_word_tokens
from ..sizes import cannot_shrink
from .sample_seeds import seeds_by_merging
from .unigram_options import UnigramTraining
from .unigram_training import Characters, engine_job, sorted_by_score

# A phrase scores about what its words do, so its worth shows only if each token has a cost.
_TOKEN_COST = 8.0


def resize_unigram(job: ResizeJob[UnigramTraining]) -> Resized:
    if job.rules.only_scripts and not job.spelling.letters_are_characters:
        raise InputError("Unigram pieces behind ByteLevel show no script. Drop --only-script.")

    vocab = [(piece, score) for piece, score in job.model["vocab"]]
    learned = [(piece, score) for piece, score in vocab if piece not in job.reserved]
    # Added tokens beyond the model's pieces join them, so that new pieces do not take their ids.
    lowest = min(score for _, score in learned)
    vocab += [(token, losing_score(token, lowest)) for token in job.tokens[len(vocab) :]]
    kept_ids = list(range(len(vocab)))

    phrases = set()
    if allows_phrases(job.description):
        phrases = {piece for piece, _ in learned if is_phrase(piece)}

    words = build_words(job.words.words, job.words.counts, job.words.weights)
    growth = job.training.vocab_size - len(vocab)
    characters = _plan_characters(job, words, growth)
    added_tokens = job.description["added_tokens"]
    forbidden = whole_word_tokens(added_tokens) | job.forbidden_pieces
    with engine_job(job, words, characters, growth, forbidden) as engine:
        if growth > 0:
            if job.words.omitted:
                alphabet = [chr(point) for point in words.alphabet[characters.covered]]
                room = growth + min(len(learned), growth)  # Some seeds are old pieces.
                seeds = seeds_by_merging(job, alphabet, room, job.reserved | forbidden)
                engine = replace(engine, given_seeds=seeds)
            lowest_of_words = min(score for piece, score in learned if piece not in phrases)
            recipe = Grow(engine, learned, not job.model["byte_fallback"], lowest_of_words)
            vocab += sorted_by_score(recipe.train())
        elif growth < 0:
            size = job.training.vocab_size - (len(vocab) - len(learned))
            if phrases:
                learned = [(piece, score - _TOKEN_COST) for piece, score in learned]
            kept = job.reserved | _choose_pieces(engine, learned, size, job.needed_pieces)
            kept_ids = [id_ for id_, (piece, _) in enumerate(vocab) if piece in kept]
            vocab = [vocab[id_] for id_ in kept_ids]

    old_unk_id = job.model.get("unk_id")
    unk_id = None if old_unk_id is None else kept_ids.index(old_unk_id)
    model = job.model | {"vocab": vocab, "unk_id": unk_id}
    return Resized(with_model(job.description, model, added_tokens), kept_ids)


def _plan_characters(job: ResizeJob[UnigramTraining], words: Words, growth: int) -> Characters:
    """Without byte fallback, the missing characters come first, as many as there is room for."""
    covered = job.rules.admits(words.alphabet)
    covered &= ~np.isin(words.alphabet, code_points("".join(job.characters_kept_as_bytes)))
    if growth > 0 and not job.model["byte_fallback"]:
        old_tokens = set(job.tokens)
        is_missing = covered & [chr(point) not in old_tokens for point in words.alphabet]
        frequent_first = np.argsort(-character_counts(words), kind="stable")
        missing = frequent_first[is_missing[frequent_first]]
        covered[missing[growth:]] = False
    return Characters(covered=covered, optional=np.zeros_like(covered), unseen=[])


def _choose_pieces(engine: Job, learned: Vocabulary, size: int, needed: set[str]) -> set[str]:
    """The `size` of the `learned` pieces that stay in a smaller vocabulary."""
    old_scores = dict(learned)
    characters = {chr(point) for point in engine.words.alphabet}
    kept = (characters | needed) & old_scores.keys()
    room = size - len(kept)
    if room < 0:
        raise cannot_shrink(engine.vocab_size, least=engine.vocab_size - room)

    most_needed = Shrink(replace(engine, room=room), learned).train()
    kept.update(piece for piece, _ in most_needed)

    # Room that the corpus leaves goes to the pieces that were likeliest before.
    others = [(piece, score) for piece, score in learned if piece not in kept]
    others.sort(key=lambda entry: -entry[1])
    likeliest = others[: size - len(kept)]
    return kept | {piece for piece, _ in likeliest}
