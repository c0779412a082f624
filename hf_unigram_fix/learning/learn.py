"""From a corpus to a new model, for `train`, the trainers and retraining in transformers.

This is the part that every kind of model shares: planning the ids, counting the words, and cutting
the reserved tokens out of them. The kind then learns its pieces and writes its model.
"""

from collections.abc import Iterable
from copy import copy
from dataclasses import fields, replace
from typing import Any, Self

import numpy as np
from tokenizers import Tokenizer

from ..bpe.training import Merge
from ..corpus.bounds import within_bounds
from ..corpus.counts_compat import as_words_of
from ..corpus.gather import finish_sample, gather_unweighed, within_budget
from ..corpus.limits import Limits
from ..corpus.options import Counting
from ..corpus.piece_rules import EarlyCut, PieceRules
from ..corpus.tally import Tally, add_up
from ..errors import empty_corpus
from ..hf.compat import describe, install_model
from ..hf.description import Description
from ..hf.folder import Folder
from ..hf.lossless import has_guard, with_byte_decoder
from ..hf.pipeline import Pipeline
from ..read.texts import Corpus
from .jobs import TrainingJob
from .kinds.base import ModelKind
from .layout import Layout, plan_layout, whole_word_tokens
from .options import Training
from .pipeline_rules import piece_rules_for
from .runs import Runs, count_runs
from .sizes import TooSmall, warn_if_short
from .template import Template


class Learner:
    """Trains one tokenizer: first `count` the words of the corpus, and then `learn` from them."""

    _keeps_ascii = False  # See `TrainingJob`. SentencePiece's own trainer does not.

    def __init__(
        self,
        kind: ModelKind[Any],
        template: Template,
        training: Training,
        *,
        keep_leading_ids: bool,
    ) -> None:
        self._kind = kind
        self._template = template
        self._training = training
        self.spelling = template.pipeline.spelling
        self._layout = plan_layout(template, training, keep_leading_ids=keep_leading_ids)

        asked = {
            "split_by_unicode_script": training.split_by_unicode_script,
            "split_digits": training.split_digits,
        }
        self._rules = piece_rules_for(template.pipeline, template.settings | asked)
        # Cutting the words where no piece may cross merges many of them, which speeds training up.
        can_cut = kind.can_cut_words(template.pipeline.spelling)
        self._cutting_rules = self._rules if can_cut else PieceRules()
        self.early_cut = (
            EarlyCut(self._cutting_rules, self._layout.reserved) if self._cutting_rules else None
        )
        self._has_whole_words = False  # It turns true if any words miss that cut.
        self._known_merges: dict[frozenset[str], list[Merge]] = {}  # See `TrainingJob`.

    def count(self, corpus: Corpus | Tally, counting: Counting) -> Tally:
        """The words of a corpus, or an unweighed sample of them.

        Words that are counted already are checked to suit the run.
        """
        pipeline = self._template.pipeline.with_added(self._layout.added)
        if isinstance(corpus, Tally):
            self._has_whole_words = True
            return within_budget(as_words_of(pipeline, corpus), counting, self.early_cut)

        if Limits.of(counting).need_whole_words:
            self._has_whole_words = True
        return gather_unweighed(pipeline, corpus, counting, self.early_cut)

    @property
    def learns_phrases(self) -> bool:
        return bool(self._template.settings.get("phrases"))

    def count_runs(self, sources: Iterable[tuple[Corpus, float]], counting: Counting) -> Runs:
        """The runs of words that phrases are learned from. Each source comes with its factor."""
        pipeline = self._template.pipeline.with_added(self._layout.added)
        return count_runs(pipeline, sources, counting, self._training.vocab_size)

    def with_size(self, vocab_size: int) -> Self:
        """A learner of another size, for the words that this one has counted.

        It may reuse what a larger one has learned, so all must learn from the same words.
        """
        other = copy(self)
        other._training = replace(self._training, vocab_size=vocab_size)
        return other

    def learn(self, words: Tally, runs: Runs | None = None) -> Description:
        """The template, with a model that is learned from `words`, and phrases from any `runs`."""
        try:
            trained = self._learn_within(self._layout, words, runs)
        except TooSmall:
            if not self._layout.unknown_is_optional:
                raise
            trained = self._learn_within(self._layout.without_unknown(), words, runs)
        warn_if_short(len(trained["model"]["vocab"]), self._training.vocab_size)
        return trained

    def _learn_within(self, layout: Layout, words: Tally, runs: Runs | None) -> Description:
        words = words_to_train_on(self._cut_words(layout, words)).with_losses_of(words)

        description = self._template.folder.description
        job = TrainingJob(
            words=words,
            layout=layout,
            rules=self._rules,
            spelling=self.spelling,
            training=self._training,
            is_lossless=has_guard(description),
            keeps_ascii=self._keeps_ascii,
            runs=runs,
            known_merges=self._known_merges,
            max_phrase_length=self._template.settings.get("max_phrase_length", 0),
        )
        return self._kind.train(job, description)

    def _cut_words(self, layout: Layout, words: Tally) -> Tally:
        """Cut the reserved tokens out of the words, and cut the rest where no piece may cross."""
        reserved = set(layout.reserved) - whole_word_tokens(layout.added)
        spelling = self.spelling
        if not spelling.letters_are_characters:  # Saved counts have an added token as its bytes.
            reserved = {spelling.to_piece(token) for token in reserved}
        if self._has_whole_words or self.early_cut is None:
            return self._cutting_rules.cut(words.without(reserved))

        is_whole = self.early_cut.leaves_whole(words.words)
        if not is_whole.any():
            return words
        whole_words = words.subset(np.flatnonzero(is_whole))
        cut_now = self._cutting_rules.cut(whole_words.without(reserved))
        cut_before = words.subset(np.flatnonzero(~is_whole))
        return add_up([cut_before, cut_now])


class TemplateLearner(Learner):
    """Trains a new tokenizer with the pipeline of a template, whose model may be of any kind.

    The template's leading special tokens keep their ids, and those of `training` follow them. The
    result gets the alphabet and the decoder that its pipeline and its model need.
    """

    _keeps_ascii = True

    def __init__(self, kind: ModelKind[Any], template: Template, training: Training) -> None:
        kind.warn_of_template(template)
        training = _with_alphabet(kind, training, template)
        super().__init__(kind, template, training, keep_leading_ids=True)

    def learn(self, words: Tally, runs: Runs | None = None) -> Description:
        return with_byte_decoder(super().learn(words, runs))


def train_in_place(
    kind: ModelKind[Any],
    tokenizer: Tokenizer,
    corpus: Corpus | Tally,
    counting: Counting,
    training: Training,
) -> None:
    """Give `tokenizer` a new model. It is changed only at the very end, so an error leaves it."""
    description = describe(tokenizer)
    kind.check_model(description["model"])

    itself = Template(Folder(description), Pipeline.from_tokenizer(tokenizer))
    if _alphabet_fits(kind, training, itself):
        training = _with_alphabet(kind, training, itself)
    learner = Learner(kind, itself, training, keep_leading_ids=False)
    words = finish_sample(learner.count(corpus, counting))
    install_model(tokenizer, learner.learn(words))


def _with_alphabet(kind: ModelKind[Any], training: Training, template: Template) -> Training:
    """A copy of the options that asks for all letters of the spelling, such as the 256 bytes."""
    options = {option.name: getattr(training, option.name) for option in fields(kind.options)}
    options["initial_alphabet"] = [*training.initial_alphabet, *template.pipeline.spelling.alphabet]
    complete: Training = kind.options(**options)
    return complete


def _alphabet_fits(kind: ModelKind[Any], training: Training, template: Template) -> bool:
    """Whether a trainer adds the letters of the spelling by itself. The stock one does not."""
    if training.imitates_stock or not template.pipeline.spelling.alphabet:
        return False
    complete = _with_alphabet(kind, training, template)
    layout = plan_layout(template, complete, keep_leading_ids=False)
    return len({*layout.reserved, *complete.initial_alphabet}) <= training.vocab_size


def words_to_train_on(words: Tally) -> Tally:
    """The words with freak lengths and counts brought within bounds. There must be some."""
    words = within_bounds(words)
    if not words:
        raise empty_corpus()
    return words
