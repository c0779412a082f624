"""The `Plan`: all that is known of a training run before its corpus is read.

Every face makes one, and hands it to `driver.py`.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import TYPE_CHECKING, Self

from tokenizers import Tokenizer

from ..corpus.counts_file import Header
from ..corpus.options import FOLDER_SAMPLE_MB, Counting, CountingKeywords
from ..corpus.piece_rules import PieceRules
from ..corpus.text_units import text_unit_of
from ..errors import InputError, check_choice, warn
from ..hf import models
from ..hf.compat import describe
from ..hf.config import decoding_as_bpe
from ..hf.description import steps
from ..hf.folder import Folder
from ..hf.lossless import has_typed_token_guard, restoring_marks_in, with_byte_decoder
from ..hf.models import ModelJson, has_affixes, is_bpe
from ..hf.phrases import allows_phrases
from ..hf.pipeline import Pipeline
from ..hf.spelling import Spelling
from ..settings import (
    BYTE_LEVEL,
    MODELS,
    PRESETS,
    FolderKeywords,
    ModelKind,
    RetrainKeywords,
    Settings,
)
from .layout import Layout, plan_layout
from .presets import preset_template, with_implied_preset
from .special_tokens import with_special_tokens
from .template import Template, open_template, template_of

if TYPE_CHECKING:  # It is slow to import, and a preset does not need it.
    from ..interop.opened import OpenedTokenizer

_FOLDER_COUNTING = Counting(sample_mb=FOLDER_SAMPLE_MB, show_progress=True)
_PIPELINE_SETTINGS = ("normalize", "prefix_space", "spaces", "pattern")
# What a preset decides even beside a template.
_PRESET_SETTINGS = (
    "split_by_unicode_script",
    "split_digits",
    "character_coverage",
    "max_piece_length",
    "byte_fallback",
    "text_unit",
)
_BYTE_LEVEL_RULES = ("whole_characters", "split_clauses", "max_piece_length")
_MAX_PHRASE_LENGTH = 64  # In characters, unless the user limits the length of all pieces.
_NEED_OWN_TEMPLATE = (ModelKind.WORD_PIECE, ModelKind.WORD_LEVEL)
_AFFIX_DECODERS = ("WordPiece", "BPEDecoder")  # These restore words from "##" and "</w>".


@dataclass(frozen=True, kw_only=True)
class Plan:
    settings: Settings  # What is to be learned. A folder records some of it.
    counting: Counting  # How the words are counted, and the threads and progress bars.
    base: Folder  # The tokenizer that gets the new model. For a resize, it still has its old one.
    pipeline: Pipeline  # What makes the words.
    layout: Layout  # The tokens that get an id without being learned.
    rules: PieceRules
    original: "OpenedTokenizer | None" = None  # The tokenizer that was named as the template.
    keeps_ascii: bool = False  # Whether printable ASCII gets pieces, even where it saves no tokens.

    @cached_property
    def spelling(self) -> Spelling:
        return self.pipeline.spelling

    @property
    def guards_typed_tokens(self) -> bool:
        """Whether the text of a byte piece or special token must not match it, as with a preset."""
        return has_typed_token_guard(self.base.description)

    def with_size(self, vocab_size: int) -> Self:
        return replace(self, settings=replace(self.settings, vocab_size=vocab_size))


def plan_folder(
    given: FolderKeywords,
    model: str | None,
    vocab_size: int,
    named_template: object,
    counting: CountingKeywords,
    counts_headers: Sequence[Header],
) -> Plan:
    """The plan of `train` and `sweep`."""
    original = open_template(named_template)
    template, settings = choose_settings(given, model, original, counts_headers)
    template, settings = with_special_tokens(template, replace(settings, vocab_size=vocab_size))
    if original is not None and is_bpe(template.model) and settings.model.model_type != models.BPE:
        config = decoding_as_bpe(template.folder.config)
        template = replace(template, folder=replace(template.folder, config=config))
    plan = plan_from_template(template, settings, replace(_FOLDER_COUNTING, **counting))
    return replace(plan, original=original)


def choose_settings(
    given: FolderKeywords,
    model: str | None = None,
    original: "OpenedTokenizer | None" = None,
    counts_headers: Sequence[Header] = (),
) -> tuple[Template, Settings]:
    """The tokenizer to train, and its settings.

    A keyword wins over the preset, the preset over what a template was trained with, and that over
    the defaults. Counts files decide the pipeline and the text unit, if the keywords do not.
    """
    check_choice("model", model, MODELS, optional=True)
    check_choice("preset", given.get("preset"), PRESETS, optional=True)
    counted_by = {header.pipeline for header in counts_headers if header.pipeline}
    counted_units = {header.text_unit for header in counts_headers}
    if len(counted_units) == 1 and None not in counted_units:
        given = {"text_unit": counted_units.pop(), **given}

    if original is None:
        given = with_implied_preset(given, counted_by)
        settings = _settings_of_preset(given, _choose_model(given, model, template=None))
        settings = with_keywords(settings, given)
        return preset_template(settings), settings

    template = template_of(original, counted_by)
    settings = _settings_of_template(template, given, _choose_model(given, model, template))
    settings = with_keywords(settings, given)
    if settings.phrases and not allows_phrases(template.folder.description):
        raise InputError(
            "The template cuts between all words, so it can have no phrases. Drop --template or "
            "--phrases."
        )
    return template, settings


def with_keywords(settings: Settings, given: FolderKeywords | RetrainKeywords) -> Settings:
    """The settings with what the user has given. An option of another kind of model is refused."""
    settings = replace(settings, **given)
    settings.refuse_foreign_options()
    if not settings.phrases:
        return replace(settings, max_phrase_length=None)
    max_length = given.get("max_piece_length", settings.max_phrase_length or _MAX_PHRASE_LENGTH)
    return replace(settings, max_phrase_length=max_length)


def _choose_model(given: FolderKeywords, named: str | None, template: Template | None) -> ModelKind:
    if given.get("preset") == BYTE_LEVEL:
        if named not in (None, ModelKind.BPE):
            raise InputError(f"The preset {BYTE_LEVEL} trains bpe. Drop --model {named}.")
        return ModelKind.BPE

    of_template = None if template is None else ModelKind.of(template.model)
    if named is not None:
        kind = ModelKind(named)
        if kind in _NEED_OWN_TEMPLATE and kind != of_template:
            raise InputError(
                f"--model {named} takes its pipeline from a {kind.model_type} tokenizer. Name one "
                "with --template."
            )
        return kind

    if of_template is None:
        return ModelKind.UNIGRAM
    for option in replace(Settings.defaults_of(of_template), **given).foreign_options():
        warn(
            f"{of_template.model_type} has no option {option}, so the new model is Unigram. Drop "
            "the option, or give --model."
        )
        return ModelKind.UNIGRAM
    return of_template


def _settings_of_preset(given: FolderKeywords, model: ModelKind) -> Settings:
    settings = replace(PRESETS[given["preset"]], model=model)
    # Phrases have a pattern of their own.
    return replace(settings, pattern=None) if given.get("phrases") else settings


def _settings_of_template(template: Template, given: FolderKeywords, model: ModelKind) -> Settings:
    for name in _PIPELINE_SETTINGS:
        if name in given:
            flag = name.replace("_", "-")
            raise InputError(f"--template and --{flag} both decide the pipeline. Drop one.")

    defaults = Settings.defaults_of(model)
    settings = Settings.recorded_in(template.folder.config, model)
    settings = replace(settings, text_unit=text_unit_of(template.folder))
    if settings.whole_characters and model != ModelKind.BPE:  # Only BPE can follow these rules.
        settings = settings.taking(_BYTE_LEVEL_RULES, of=defaults)

    preset = given.get("preset")
    if preset is not None:
        settings = settings.taking(_PRESET_SETTINGS, of=PRESETS[preset])
    if preset == BYTE_LEVEL:
        if not template.pipeline.spelling.is_byte_level:
            raise InputError(
                f"The template has no ByteLevel step, which the preset {BYTE_LEVEL} needs. Drop "
                "one."
            )
        settings = settings.taking(_BYTE_LEVEL_RULES, of=PRESETS[preset])
    return settings.taking(settings.foreign_options(), of=defaults)


def plan_from_template(template: Template, settings: Settings, counting: Counting) -> Plan:
    """The plan for a new tokenizer with the pipeline of a template, whose model may be of any kind.

    The template's leading special tokens keep their ids, and those of `settings` follow them. The
    result gets the alphabet and the decoder that its pipeline and its model need.
    """
    _warn_if_template_does_not_suit(template, settings.model)
    settings = _with_alphabet(settings, template)
    layout = plan_layout(template, settings, keep_leading_ids=True)

    description = template.folder.description
    if layout.byte_fallback:
        description = with_byte_decoder(description)
    description = restoring_marks_in(settings.special_names, description)
    template = replace(template, folder=replace(template.folder, description=description))
    return replace(_plan(template, settings, counting, layout), keeps_ascii=True)


def _warn_if_template_does_not_suit(template: Template, model: ModelKind) -> None:
    if model == ModelKind.UNIGRAM and template.pipeline.spelling.is_byte_level:
        warn(
            "tokenizers 1.x cannot load a Unigram model behind the template's ByteLevel step. "
            "Use the result with 0.23, or train without the template."
        )
    decoders = steps(template.folder.description, "decoder")
    needs_affixes = any(step["type"] in _AFFIX_DECODERS for step in decoders)
    if needs_affixes and model in (ModelKind.UNIGRAM, ModelKind.BPE):
        warn(
            "The template marks words in a way that the new pieces do not, so decoding will "
            "not restore them. Train without the template if you need to decode."
        )


def plan_in_place(tokenizer: Tokenizer, settings: Settings, counting: Counting) -> Plan:
    """The plan of a trainer class. The tokenizer keeps all that it has, apart from its model."""
    template = Template(Folder(describe(tokenizer)), Pipeline.from_tokenizer(tokenizer))
    if settings.is_drop_in:
        return _plan_as_stock(template, settings, counting)
    if settings.model == ModelKind.BPE:
        refuse_affixes(template.model)

    # The stock trainer does not add the letters of a ByteLevel step. Ours do, if there is room.
    if template.pipeline.spelling.alphabet and not settings.has_stock_recipe:
        complete = _with_alphabet(settings, template)
        reserved = plan_layout(template, complete, keep_leading_ids=False).reserved
        if len({*reserved, *complete.initial_alphabet}) <= settings.vocab_size:
            settings = complete
    layout = plan_layout(template, settings, keep_leading_ids=False)
    return _plan(template, settings, counting, layout)


def _plan_as_stock(template: Template, settings: Settings, counting: Counting) -> Plan:
    """It adds no token that was not asked for, and counts an added token in the text as a word."""
    # A token that spells some text, as "Ġa" does, may be meant to be in those letters.
    spelling = template.pipeline.spelling
    names = settings.special_names
    spelling.check_added_tokens(name for name in names if spelling.to_text(name) is None)

    entries = [*template.folder.description["added_tokens"], *settings.special_entries]
    added = {token["content"]: token for token in entries if token["content"]}
    return Plan(
        settings=settings,
        counting=counting,
        base=template.folder,
        pipeline=replace(template.pipeline, counts_added_tokens=True),
        layout=Layout(leading=names, added=list(added.values())),
        rules=PieceRules(),
    )


def _plan(template: Template, settings: Settings, counting: Counting, layout: Layout) -> Plan:
    return Plan(
        settings=settings,
        counting=counting,
        base=template.folder,
        pipeline=template.pipeline.with_added(layout.added),
        layout=layout,
        rules=PieceRules.of(settings, template.pipeline),
    )


def _with_alphabet(settings: Settings, template: Template) -> Settings:
    """The settings with all letters of the spelling, such as the 256 bytes."""
    alphabet = [*settings.initial_alphabet, *template.pipeline.spelling.alphabet]
    return replace(settings, initial_alphabet=alphabet)


def refuse_affixes(model: ModelJson) -> None:
    if has_affixes(model):
        raise InputError(
            "This BPE model marks the parts of words (continuing_subword_prefix, "
            "end_of_word_suffix), which SentencePiece's BPE does not. Use one without."
        )
