"""Learning the pieces that the flags of SentencePiece's trainer ask for, for `spm-train`.

The result is a `.model` and no `tokenizer.json`. That format has three algorithms of its own, so
this module calls their learners directly, and a new kind of model does not concern it.
"""

import math
from dataclasses import replace
from typing import Any

from ..bpe.characters import choose_by_coverage
from ..bpe.text import letter_counts
from ..conventions import BOUNDARY
from ..corpus.piece_rules import PieceRules
from ..corpus.tally import Tally
from ..hf.description import SPACE_MARK
from ..hf.spelling import MarkedSpaces
from ..kernels.workers import usable_cores
from ..spm.flags import ParsedFlags
from ..spm.model import ALGORITHMS, BPE, PIECE_RULES, UNIGRAM
from ..unigram.engine import Vocabulary
from .bpe_text import PieceLimits, build_text
from .jobs import TrainingJob
from .kinds.bpe_training import learn_bpe
from .kinds.unigram_options import UnigramTraining
from .kinds.unigram_training import learn_unigram
from .layout import Layout
from .learn import words_to_train_on
from .options import AUTO, Training
from .sizes import check_room

_NO_LIMIT = 2**31


class SpmLearner:
    """One run of `spm-train`. `reserved` has the pieces that the flags place by id."""

    def __init__(self, flags: ParsedFlags, reserved: list[str]) -> None:
        spec = flags.model.trainer_spec
        self.threads = min(int(spec.num_threads), usable_cores())
        self._algorithm = ALGORITHMS[spec.model_type]
        self._training = _training_options(spec, self.threads, show_progress=not flags.quiet)
        self._layout = Layout(
            leading=reserved, unk_token=spec.unk_piece.decode(), byte_fallback=spec.byte_fallback
        )
        rule_flags = {name: getattr(spec, name) for name in PIECE_RULES}
        self._rules = PieceRules(**rule_flags, open_edges=spec.split_by_whitespace)

        self._cut_out = list(reserved)  # No piece may hold one of these.
        if spec.pretokenization_delimiter:
            self._cut_out.append(spec.pretokenization_delimiter.decode())

    @property
    def counting_rules(self) -> PieceRules:
        """The piece rules at which counting may cut, without breaking a reserved piece in two.

        It cuts only between words, and not even there if a reserved piece holds a space.
        """
        has_spaces = any(SPACE_MARK in token for token in self._cut_out)
        return replace(
            self._rules,
            split_by_unicode_script=False,
            split_digits=False,
            split_by_whitespace=self._rules.split_by_whitespace and not has_spaces,
        )

    def learn(self, words: Tally) -> Vocabulary:
        """The learned pieces and their scores, in the order of their ids."""
        # SentencePiece's BPE and char trainers count a mark for each piece that they cut out.
        mark = "" if self._algorithm == UNIGRAM else BOUNDARY
        words = words.without(self._cut_out, mark)
        words = words.without(["\0"])
        words = words_to_train_on(self._rules.cut(words))
        job = TrainingJob(
            words=words,
            layout=self._layout,
            rules=self._rules,
            spelling=MarkedSpaces(),
            training=self._training,
            is_lossless=False,
        )
        if self._algorithm == UNIGRAM:
            return learn_unigram(job)
        if self._algorithm == BPE:
            return [(piece, -float(rank)) for rank, piece in enumerate(learn_bpe(job).pieces)]
        return _learn_characters(job)


def _training_options(spec: Any, threads: int, show_progress: bool) -> UnigramTraining:
    """Unigram's options are checked whatever the algorithm is, as SentencePiece checks them."""
    coverage: float | str
    if spec.auto_character_coverage:
        coverage = AUTO
    elif spec.use_all_vocab:
        coverage = 1.0
    else:
        coverage = spec.character_coverage
    required = spec.required_chars.decode().replace(" ", SPACE_MARK).replace("\0", "")
    has_seed_size = spec.HasField("seed_sentencepiece_size")
    return UnigramTraining(
        vocab_size=_NO_LIMIT if spec.use_all_vocab else spec.vocab_size,
        show_progress=show_progress,
        initial_alphabet=required,
        shrinking_factor=spec.shrinking_factor,
        max_piece_length=spec.max_sentencepiece_length,
        n_sub_iterations=spec.num_sub_iterations,
        seed_size=spec.seed_sentencepiece_size if has_seed_size else None,
        character_coverage=coverage,
        num_threads=threads,
    )


def _learn_characters(job: TrainingJob[Training]) -> Vocabulary:
    """SentencePiece's `char` model is the alphabet of its BPE, with log probabilities."""
    training = job.training
    counts = letter_counts(build_text(job.words, PieceLimits()))
    coverage = float(training.character_coverage)
    covered = choose_by_coverage(counts, coverage, set(training.initial_alphabet))
    characters = [character for character in covered if character != BOUNDARY]

    reserved = len(job.layout.leading)
    check_room(training.vocab_size, reserved, characters=1)
    room = training.vocab_size - reserved
    total = sum(counts.get(character, 0) for character in characters) or 1
    return [
        (character, math.log(counts.get(character, 1) / total)) for character in characters[:room]
    ]
