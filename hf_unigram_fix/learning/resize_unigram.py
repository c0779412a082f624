"""Growing or shrinking a Unigram model."""

from dataclasses import replace

import numpy as np

from ..errors import InputError
from ..hf.description import Step
from ..hf.models import losing_score
from ..unigram.engine import Job, Vocabulary
from ..unigram.resizing import Grow, Shrink
from ..unigram.words import build_words
from .learn_unigram import Characters, running
from .resize_job import ResizeJob
from .sizes import cannot_shrink

_MOST_SCORE = 1e6


def fixed_pieces(model: Step) -> set[str]:
    """A score that is no log probability was set by hand, as that of a user-defined symbol."""
    if not all(abs(score) < _MOST_SCORE for _, score in model["vocab"]):
        raise InputError(
            f"A score is beyond {_MOST_SCORE:g}, so it is no log probability. Mend it."
        )
    is_learned = any(score < 0 for _, score in model["vocab"])
    return {piece for piece, score in model["vocab"] if is_learned and score >= 0}


def _shrunk(job: Job, old: Vocabulary, reserved: int, needed: set[str]) -> set[str]:
    """The pieces to keep beside the `reserved` ones."""
    kept = {*map(chr, job.words.alphabet), *needed} & dict(old).keys()
    if (room := job.vocab_size - reserved - len(kept)) < 0:
        raise cannot_shrink(job.vocab_size, job.vocab_size - room)
    kept |= {piece for piece, _ in Shrink(replace(job, room=room), old).train()}
    # Room that the corpus leaves goes to the pieces that were likeliest before.
    spare = sorted((entry for entry in old if entry[0] not in kept), key=lambda entry: -entry[1])
    return kept | {piece for piece, _ in spare[: job.vocab_size - reserved - len(kept)]}


def resized_unigram(task: ResizeJob) -> tuple[Step, list[int]]:
    """The new model, and the old ids that stay."""
    model, size, rules = task.description["model"], task.training.vocab_size, task.rules
    if rules.only_scripts and task.byte_level:
        raise InputError("Unigram pieces behind ByteLevel show no script. Drop --only-script.")
    vocab = [(piece, score) for piece, score in model["vocab"]]
    old = [entry for entry in vocab if entry[0] not in task.reserved]
    # Added tokens beyond the model's pieces join them, so that new pieces do not take their ids.
    lowest = min(score for _, score in old)
    vocab += [(name, losing_score(name, lowest)) for name in task.names[len(vocab) :]]
    stay, words = list(range(len(vocab))), build_words(task.tally.words, task.tally.counts)
    alphabet = Characters(rules.admits(words.alphabet), np.zeros(len(words.alphabet), np.bool_), [])
    added = task.description["added_tokens"]
    with running(words, alphabet, size - len(vocab), rules, added, task.training) as job:
        if size > len(vocab):
            vocab += sorted(Grow(job, old).train(), key=lambda entry: (-entry[1], entry[0]))
        elif size < len(vocab):
            kept = _shrunk(job, old, len(vocab) - len(old), task.needed) | task.reserved
            stay = [id_ for id_ in stay if vocab[id_][0] in kept]
            vocab = [vocab[id_] for id_ in stay]
    unk_id = None if model.get("unk_id") is None else stay.index(model["unk_id"])
    return model | {"vocab": vocab, "unk_id": unk_id}, stay
