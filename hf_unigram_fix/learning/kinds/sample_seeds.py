"""The seeds of a Unigram model that is trained on a sample of the words.

A sampled word stands for many, so each of its long substrings looks frequent. As seeds, those
would take the place of short pieces that new text needs. BPE reaches a long piece only through
frequent parts, and is hardly misled. So its pieces are the seeds.
"""

from collections.abc import Collection

from ...bpe.tables import Doubts
from ...bpe.text import number_letters
from ...hf.models import numbered
from ..bpe_text import PieceLimits, build_text
from ..jobs import ResizeJob, TrainingJob
from .bpe_training import learn_merges
from .unigram_options import UnigramTraining

_SEEDS_PER_PIECE = 1.5


def seeds_by_merging(
    job: TrainingJob[UnigramTraining] | ResizeJob[UnigramTraining],
    alphabet: Collection[str],
    room: int,
    forbidden: Collection[str],
) -> list[str]:
    """Seeds for `room` pieces. Each has two or more characters of `alphabet`, within the rules."""
    training = job.training
    count = max(training.seed_size or int(_SEEDS_PER_PIECE * room), room)

    limits = PieceLimits(job.rules, job.spelling, training.max_piece_length)
    text = build_text(job.words, limits, training.num_threads)
    number_letters(text, numbered(alphabet))
    doubts = Doubts(pieces=set(forbidden))
    merges = learn_merges(text, list(alphabet), doubts, job.rules, count, training.show_progress)
    # A late merge that only one word has would learn that word by heart.
    spare_merges = [merge for merge in merges[room:] if merge.places > 1]
    return [merge.piece for merge in merges[:room] + spare_merges]
