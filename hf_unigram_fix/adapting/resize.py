"""From a tokenizer and a corpus to a larger or smaller vocabulary.

This is the part that every kind of model shares: finding the tokens that must stay, and counting
the words. The kind then chooses its pieces and writes its model.
"""

from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

from ..corpus.gather import gather_words
from ..corpus.options import FOLDER_SAMPLE_MB, Counting
from ..corpus.piece_rules import EarlyCut, PieceRules
from ..corpus.tally import Tally
from ..errors import InputError
from ..hf.description import token_ids
from ..hf.folder import Folder
from ..hf.lossless import without_typed_token_guard
from ..hf.phrases import allows_phrases
from ..hf.pipeline import Pipeline
from ..hf.references import with_references_by_id
from ..hf.splits import cut_between_words, user_symbols
from ..interop.opened import OpenedTokenizer
from ..kernels.arrays import pack_strings
from ..read.texts import Corpus, with_default_unit
from ..settings import ModelKind, ResizeKeywords, Settings
from ..training.driver import can_cut_words, sample_record, words_to_train_on
from ..training.kind import warn_if_short
from ..training.layout import Layout, whole_word_tokens
from ..training.plan import Plan
from .bpe import resize_bpe
from .job import ResizeJob, kind_of, reserved_tokens, tokens_by_id, with_final_ids
from .outcome import count_tokens, warn_of_limits
from .unigram import pieces_scored_by_hand, resize_unigram
from .word_piece import resize_word_piece

_SAMPLE_MB_OF_RUNS = 25  # Runs of words hardly repeat, and fewer of them will do.
_RESIZE = {
    ModelKind.UNIGRAM: resize_unigram,
    ModelKind.BPE: resize_bpe,
    ModelKind.WORD_PIECE: resize_word_piece,
}


class ResizedFolder(NamedTuple):
    folder: Folder
    old_to_new: dict[int, int]  # The new id of each old token that stays, by its old id.
    tokens_before: int  # How many tokens the corpus takes with the old vocabulary.
    tokens_after: int


def plan_resize(
    old: OpenedTokenizer, vocab_size: int, given: ResizeKeywords, counting: Counting
) -> Plan:
    """The plan for new pieces. It has the settings that the tokenizer was trained with."""
    description = with_references_by_id(old.description)
    model = description["model"]
    kind = kind_of(model)
    if kind == ModelKind.UNIGRAM:
        fixed_pieces = pieces_scored_by_hand(model)
        # The guard would keep counting off its fast path, and the same tokens are cut out anyway.
        pipeline = Pipeline.from_description(without_typed_token_guard(description))
    elif kind == ModelKind.BPE:
        fixed_pieces = set(user_symbols(description))
        # A converted model may see a whole line as one word. BPE is slow on those, and would
        # learn pieces across words.
        pipeline = Pipeline.from_description(cut_between_words(description))
    else:
        fixed_pieces = set()
        pipeline = Pipeline.from_description(description)

    recorded = Settings.recorded_in(old.folder.config, kind)
    settings = replace(recorded, vocab_size=vocab_size, text_unit=old.text_unit, **given)
    # The old phrases are judged on whole runs of words, and the new pieces stay within words.
    settings = replace(settings, phrases=allows_phrases(description))
    if settings.phrases:
        settings = replace(settings, split_by_whitespace=True)
    default_sample = _SAMPLE_MB_OF_RUNS if settings.phrases else FOLDER_SAMPLE_MB
    reserved = (reserved_tokens(description) | fixed_pieces) & token_ids(description).keys()
    return Plan(
        settings=settings,
        counting=counting.with_default_sample(default_sample),
        base=replace(old.folder, description=description),
        pipeline=pipeline,
        # The old ids stay, so the layout's order means nothing here.
        layout=Layout(leading=sorted(reserved), added=description["added_tokens"]),
        rules=PieceRules.of(settings, pipeline),
    )


def resize_vocabulary(
    plan: Plan, corpus: Corpus, keep: str, kept_texts: Sequence[str], original: OpenedTokenizer
) -> ResizedFolder:
    """The plan's tokenizer in its new size.

    It keeps the characters of `keep`, and gives the `kept_texts` the same tokens as before. The
    result is compared with the `original`, which is the tokenizer before any other change.
    """
    old = OpenedTokenizer(plan.base)
    tokens = tokens_by_id(old.description)
    if set(plan.layout.reserved) == set(tokens):
        raise InputError("The tokenizer has no learned pieces yet. Train it instead.")
    kept_encodings = old.encode(kept_texts) if kept_texts else []
    job = ResizeJob(
        plan=plan,
        tokens=tokens,
        keep=keep,
        kept_encodings=[[tokens[id_] for id_ in ids] for ids in kept_encodings],
        words=_count_words(plan, corpus, tokens),
    )

    resize = _RESIZE[plan.settings.model]
    description, old_to_new = with_final_ids(resize(job), old.description)
    warn_if_short(len(description["model"]["vocab"]), plan.settings.vocab_size)
    if job.growth > 0:
        warn_of_limits(job, description)

    config = plan.base.config | sample_record(job.words)
    new = replace(plan.base, description=description, config=config)
    before, after = (count_tokens(job, one) for one in (original, OpenedTokenizer(new)))
    return ResizedFolder(new, old_to_new, before, after)


def _count_words(plan: Plan, corpus: Corpus, tokens: list[str]) -> Tally:
    """The words, with the reserved tokens cut out. Unlike in training, no old piece is cut."""
    reserved = set(plan.layout.reserved)
    cut = None
    if (
        plan.rules
        and not plan.settings.phrases
        and can_cut_words(plan.settings.model, plan.spelling)
    ):
        cut = _cut_between_old_pieces(plan.rules, tokens, reserved)
    corpus = with_default_unit(corpus, plan.settings.text_unit)
    counted = gather_words(plan.pipeline, corpus, plan.counting, cut)
    words = counted.without(reserved - whole_word_tokens(plan.layout.added))
    return words_to_train_on(words).with_losses_of(counted)


def _cut_between_old_pieces(rules: PieceRules, tokens: list[str], reserved: set[str]) -> EarlyCut:
    """A cut at the piece rules, which saves most of the memory, and changes no encoding.

    An old piece may cross where new ones must not. A word that holds such a piece stays whole.
    """
    rules = replace(rules, only_scripts=(), allow_whitespace_only_pieces=True)
    pieces = [token for token in tokens if token and token not in reserved]
    _, part_counts = rules.cut_into_parts(pack_strings(pieces))
    crossing = [piece for piece, parts in zip(pieces, part_counts, strict=True) if parts > 1]
    return EarlyCut(rules, [*reserved, *crossing])
