"""From a preset or a template, and the flags beside it, to the settings of one run."""

from collections.abc import Mapping, Sequence
from dataclasses import asdict, replace
from typing import Any

from ..errors import InputError, check_text, options_from
from ..hf import lossless
from ..hf.compat import special_entry
from ..hf.description import Description, Step, metaspace, sequence
from ..hf.folder import Folder
from .byte_level_preset import (
    END_OF_TEXT,
    byte_level_pipeline,
    byte_level_record,
    untrained_byte_level,
)
from .kinds.base import ModelKind
from .model_tokens import ModelTokens
from .options import Training, token_list
from .phrases.settings import with_phrase_settings, with_phrase_split
from .presets import BYTE_LEVEL, DEFAULT_PRESET, PRESETS, Preset
from .template import Template, as_template

Settings = dict[str, Any]  # Keywords of `train`, by name.

_PIPELINE_FLAGS = ("normalize", "prefix_space", "spaces", "pattern")
_DEFAULT_SPECIAL_TOKENS = {"bos_token": "<s>", "eos_token": "</s>", "pad_token": "<pad>"}
_BYTE_LEVEL_RULES = ("whole_characters", "split_clauses", "max_piece_length")
_BYTE_LEVEL_SPECIAL_TOKENS = {"eos_token": END_OF_TEXT}


def resolve_settings(
    template: Template | None, given: Settings, kind: ModelKind[Any] | None = None
) -> tuple[Template, Settings]:
    """The tokenizer to train, and the `given` keywords with those filled in that were left open.

    A keyword wins over the preset, and the preset over what a template was trained with. Without
    a template, the preset's own pipeline becomes the template.

    Args:
        given: What `preset_choice.with_implied_preset` returns.
        kind: The kind of model that is to be trained, if any. It may change the preset.
    """
    given = _with_token_lists(given)
    preset_name = given.get("preset", DEFAULT_PRESET if template is None else None)
    of_preset = asdict(PRESETS[preset_name]) if preset_name else {}
    of_kind = {name: getattr(Training, name) for name in kind.lacks} if kind else {}
    if "byte_fallback" in of_kind:
        of_kind["byte_fallback"] = False  # Its default would be that of the preset's model.

    if template is None:
        assert preset_name is not None
        if "pattern" in given and preset_name != BYTE_LEVEL:
            raise InputError(f"--pattern is for the preset {BYTE_LEVEL}, and not {preset_name}.")
        settings = of_preset | of_kind | given
        template = _preset_as_template(settings)
        if given.get("phrases"):
            template = with_phrase_split(template, preset_name, given)
    else:
        _refuse_pipeline_flags(given)
        if kind is not None and not kind.has_byte_level_rules:
            template = _without_byte_level_rules(template)
        settings = template.settings | of_preset | of_kind | given

    if preset_name == BYTE_LEVEL:
        template = _with_byte_level_rules(template, settings)
    return with_phrase_settings(template, given), settings


def _with_byte_level_rules(template: Template, settings: Settings) -> Template:
    """The template with these rules among its own, so that they hold and are recorded."""
    if template.pipeline.spelling.letters_are_characters:
        raise InputError(
            f"The template has no ByteLevel step, which the preset {BYTE_LEVEL} needs. Drop one."
        )
    rules = {name: settings[name] for name in _BYTE_LEVEL_RULES}
    return replace(template, settings=template.settings | rules)


def _without_byte_level_rules(template: Template) -> Template:
    kept = {
        name: value for name, value in template.settings.items() if name not in _BYTE_LEVEL_RULES
    }
    return replace(template, settings=kept)


def preset_pipeline(preset: Preset, symbols: Sequence[str] = ()) -> Description:
    """The normalizer, pre-tokenizer and decoder of a preset.

    Unless the preset is byte-level, they are those that `convert` would write for a SentencePiece
    model with these settings, so the trained tokenizer can be exported as one. The normalizer
    leaves the user `symbols` alone.
    """
    if preset.pattern is not None:
        return byte_level_pipeline(preset)
    if preset.normalize == "nfc":
        raise InputError(
            f"--normalize nfc is for the preset {BYTE_LEVEL}. Use nfkc, or that preset."
        )
    normalizers = _normalizer_steps(preset, symbols)
    if preset.spaces == "single":
        normalizers = normalizers[:-1]  # The last step marks spaces, and Metaspace does so itself.
        pre_tokenizer = metaspace("never")
    else:
        pre_tokenizer = lossless.LLM["pre_tokenizer"]
    strip_prefix = lossless.STRIP_ONE_SPACE if preset.prefix_space else None
    return {
        "normalizer": sequence("normalizer", normalizers),
        "pre_tokenizer": pre_tokenizer,
        "decoder": lossless.decoder(strip_prefix),
    }


def _normalizer_steps(preset: Preset, symbols: Sequence[str]) -> list[Step]:
    charsmap_name = "identity" if preset.normalize == "none" else preset.normalize
    squeezes_spaces = preset.spaces == "squeeze"
    if charsmap_name != "identity" or squeezes_spaces:
        # The bridge is slow to import, and the default preset does not need it.
        from ..bridge.normalizer_steps import built_in_normalizer

        return built_in_normalizer(charsmap_name, preset.prefix_space, squeezes_spaces, symbols)
    if preset.prefix_space:
        return [lossless.PREPEND, lossless.MARK_SPACES]
    return [lossless.MARK_SPACES]


def _with_token_lists(keywords: Mapping[str, Any]) -> Settings:
    """The keywords with their tokens in lists, which can be read twice."""
    given = dict(keywords)
    for option in ("special_tokens", "user_symbols"):
        if option in given:
            given[option] = token_list(option, given[option])
    options_from(ModelTokens, given)  # This checks the tokens that are named for a role.
    if not all(isinstance(symbol, str) for symbol in given.get("user_symbols", ())):
        raise TypeError("user_symbols must hold strings. Give an AddedToken in special_tokens.")
    return given


def _refuse_pipeline_flags(given: Settings) -> None:
    for name in _PIPELINE_FLAGS:
        if name in given:
            flag = name.replace("_", "-")
            raise InputError(f"--template and --{flag} both decide the pipeline. Drop one.")


def _special_tokens(settings: Settings, defaults: Mapping[str, str]) -> list[str]:
    """Those that the user lists, or else the `defaults`, unless another is named for the role."""
    listed = [special_entry(token)["content"] for token in settings.get("special_tokens", ())]
    return listed or [settings.get(role, token) for role, token in defaults.items()]


def _preset_as_template(settings: Settings) -> Template:
    """An untrained tokenizer with the pipeline and the special tokens of these settings."""
    unk_token = settings.get("unk_token")
    check_text("unk_token", [unk_token])
    preset = options_from(Preset, settings)
    if preset.pattern is not None:
        specials = _special_tokens(settings, _BYTE_LEVEL_SPECIAL_TOKENS)
        template = as_template(Folder(untrained_byte_level(preset, specials)))
        return replace(template, settings=dict(byte_level_record(preset)))

    specials = _special_tokens(settings, _DEFAULT_SPECIAL_TOKENS)
    untrained = lossless.untrained(preset_pipeline(preset), unk_token, specials)
    untrained["model"]["byte_fallback"] = preset.byte_fallback
    template = as_template(Folder(lossless.guarded(untrained)))

    symbols = settings.get("user_symbols")
    if not symbols:
        return template
    # The saved normalizer must leave user symbols alone. Counting does not protect them, so one
    # counts file suits any choice of them. That is why `template.pipeline` stays as it is.
    normalizer = preset_pipeline(preset, symbols)["normalizer"]
    description = template.folder.description | {"normalizer": normalizer}
    return replace(template, folder=replace(template.folder, description=description))
