"""The one way from a plan and a corpus to a tokenizer.

Every face calls `count`, and then `train`, which is `learn` and `describe`. Only `spm-train` stops
after `learn`, because it writes a `.model`. `balance.py` takes the two steps of `count` apart, and
repeats the second. Resizing has steps of its own, in `adapting/`.
"""

from collections.abc import Iterable
from contextlib import ExitStack
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from ..corpus.bounds import within_bounds
from ..corpus.counts_compat import as_words_of
from ..corpus.counts_file import load_counts
from ..corpus.gather import finish_sample, gather_unweighed, within_budget
from ..corpus.left_out import warn_of_left_out
from ..corpus.limits import Limits
from ..corpus.mixing import Mixing, Share
from ..corpus.piece_rules import EarlyCut, PieceRules
from ..corpus.tally import Tally, add_up
from ..corpus.text_units import usual_text_unit
from ..errors import InputError, empty_corpus, warn
from ..hf.config import BALANCE_KEY, SAMPLE_FORMAT, SAMPLE_KEY
from ..hf.description import Description
from ..hf.folder import Folder
from ..hf.spelling import Spelling
from ..read.rereading import for_two_passes
from ..read.texts import Corpus, FileCorpus, with_default_unit
from ..settings import ModelKind
from .kind import CountedCorpus, Kind, Learned, TooSmall, warn_if_short
from .layout import whole_word_tokens
from .phrases import count_runs, mix_runs
from .plan import Plan
from .sources import Sources


class CountedApart(NamedTuple):
    """One tally for each source. A tally may be an unweighed sample."""

    words: Iterable[Tally]
    runs: Iterable[Tally] | None  # For phrases.
    are_cut: bool  # Whether counting has cut the words where no piece may cross.


def count(plan: Plan, sources: Sources) -> CountedCorpus:
    """Read the corpus. Phrases take a second pass."""
    with ExitStack() as stack:
        return mix(plan, count_apart(plan, sources, stack), sources.mixing)


def count_apart(plan: Plan, sources: Sources, stack: ExitStack) -> CountedApart:
    """Each source is read when its tally is asked for. All words must come before the runs."""
    # Cutting the words where no piece may cross merges many of them, which saves time and memory.
    rules = _cutting_rules(plan)
    cut = EarlyCut(rules, plan.layout.reserved) if rules else None
    are_cut = (
        cut is not None and sources.are_texts and not Limits.of(plan.counting).need_whole_words
    )

    corpora = sources.corpora
    runs = None
    if plan.settings.phrases:
        if not sources.are_texts:
            raise InputError(
                "Counts hold single words, so they can give no phrases. Train on the text itself, "
                "or pass --no-phrases."
            )
        texts = [_in_unit(plan, one) for one in corpora if not isinstance(one, Tally)]
        corpora, again = zip(*(for_two_passes(corpus, stack) for corpus in texts), strict=True)
        runs = (count_runs(plan, corpus) for corpus in again)
    return CountedApart((_count_source(plan, source, cut) for source in corpora), runs, are_cut)


def mix(plan: Plan, counted: CountedApart, mixing: Mixing) -> CountedCorpus:
    """The weighted sum of the sources. Without `mixing`, there is only one."""
    shares: list[Share] = []
    factors = [1.0]
    if mixing:
        budget = plan.counting.sample_bytes
        words, shares, factors = mixing.mixed(counted.words, plan.spelling, budget)
    else:
        words = finish_sample(next(iter(counted.words)))
    runs = None if counted.runs is None else mix_runs(plan, counted.runs, factors)
    return CountedCorpus(words=words, runs=runs, shares=shares, are_cut=counted.are_cut)


def train(plan: Plan, counts: CountedCorpus) -> Folder:
    """The trained tokenizer, with a config that records how it was trained."""
    description = describe(plan, learn(plan, counts))
    settings = plan.settings
    if settings.text_unit is not None and settings.text_unit == usual_text_unit(description):
        settings = replace(settings, text_unit=None)  # It holds without a record.
    config = (
        plan.base.config | settings.record() | sample_record(counts.words) | {BALANCE_KEY: None}
    )
    return Folder(description, config)


def learn(plan: Plan, counts: CountedCorpus) -> Learned:
    """The pieces, scores and merges. The counts stay as they are, and may serve another size."""
    kind = _kind(plan)
    if plan.settings.is_drop_in:
        if not counts.words:  # Stock goes on too. Some programs make a tokenizer of bytes so.
            warn(str(empty_corpus()))
        return kind.learn(plan, counts)

    try:
        return kind.learn(plan, _ready_for_learning(plan, counts))
    except TooSmall:
        if not plan.layout.unknown_is_optional:
            raise
    plan = replace(plan, layout=plan.layout.without_unknown())
    return kind.learn(plan, _ready_for_learning(plan, counts))


def describe(plan: Plan, learned: Learned) -> Description:
    """The plan's tokenizer with the learned model."""
    description = _kind(plan).describe(plan, learned)
    if not plan.settings.is_drop_in:
        warn_if_short(len(description["model"]["vocab"]), plan.settings.vocab_size)
    return description


def _kind(plan: Plan) -> Kind:
    """The module of the plan's kind of model. A run imports only the one that it needs."""
    match plan.settings.model:
        case ModelKind.UNIGRAM:
            from . import unigram

            return unigram
        case ModelKind.BPE | ModelKind.CHAR:
            from . import bpe

            return bpe
        case ModelKind.STOCK_BPE | ModelKind.WORD_PIECE:
            from . import stock_bpe

            return stock_bpe
        case ModelKind.WORD_LEVEL:
            from . import word_level

            return word_level


def _in_unit(plan: Plan, corpus: Corpus) -> Corpus:
    return with_default_unit(corpus, plan.settings.text_unit)


def _count_source(plan: Plan, source: Corpus | Tally, cut: EarlyCut | None) -> Tally:
    """The words, or an unweighed sample of them. Counted words are checked to suit the plan."""
    if not isinstance(source, Tally):
        source = _in_unit(plan, source)
    if isinstance(source, FileCorpus) and source.holds_counts:
        source = _load_counts(plan, source, cut)
    if isinstance(source, Tally):
        return within_budget(as_words_of(plan.pipeline, source), plan.counting, cut)
    return gather_unweighed(plan.pipeline, source, plan.counting, cut)


def _load_counts(plan: Plan, files: FileCorpus, cut: EarlyCut | None) -> Tally:
    if plan.counting.client is not None or plan.counting.scheduler is not None:
        raise InputError("--scheduler is for counting, and --counts counts nothing. Drop one.")
    limits = Limits.of(plan.counting)
    cut = None if limits.need_whole_words else cut
    words = load_counts(files.sources, plan.pipeline, files.reading, limits, cut)
    warn_of_left_out(words)
    return words


def _cutting_rules(plan: Plan) -> PieceRules:
    """The piece rules at which the words may be cut before the kind of model gets them."""
    return plan.rules if can_cut_words(plan.settings.model, plan.spelling) else PieceRules()


def can_cut_words(model: ModelKind, spelling: Spelling) -> bool:
    if model == ModelKind.BPE:
        # A cut looks at single letters. Where the letters are bytes, BPE applies the piece rules
        # to the characters that they spell, and needs the whole words for that.
        return not spelling.is_byte_level
    return model in (ModelKind.UNIGRAM, ModelKind.CHAR)


def _ready_for_learning(plan: Plan, counts: CountedCorpus) -> CountedCorpus:
    """Cut the reserved tokens out of the words, and cut the rest where no piece may cross."""
    rules = _cutting_rules(plan)
    tokens = set(plan.layout.reserved) - whole_word_tokens(plan.layout.added)
    reserved = {plan.spelling.in_a_word(token) for token in tokens}

    words = counts.words
    if not counts.are_cut:
        words = rules.cut(words.without(reserved))
    else:  # Counting has left whole only the words that may hold a reserved token.
        is_whole = EarlyCut(rules, plan.layout.reserved).leaves_whole(words.words)
        if is_whole.any():
            cut_before = words.subset(np.flatnonzero(~is_whole))
            cut_now = rules.cut(words.subset(np.flatnonzero(is_whole)).without(reserved))
            words = add_up([cut_before, cut_now])
    return replace(counts, words=words_to_train_on(words).with_losses_of(counts.words))


def words_to_train_on(words: Tally) -> Tally:
    """The words with freak lengths and counts brought within bounds. There must be some."""
    words = within_bounds(words)
    if not words:
        raise empty_corpus()
    return words


def sample_record(words: Tally) -> dict[str, Any]:
    """The entry for the new config that says how much was kept, if the words are a sample."""
    if not words.omitted:
        return {SAMPLE_KEY: None}
    return {
        SAMPLE_KEY: {
            "format": SAMPLE_FORMAT,
            "kept_bytes": words.word_bytes,
            "omitted_bytes": words.omitted.word_bytes,
        }
    }
