"""From a preset or a template, and the flags beside it, to the settings of one run."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import asdict, replace
from typing import Any

from ..errors import InputError, check_choice, check_text, options_from
from ..hf import lossless
from ..hf.compat import special_entry
from ..hf.description import Description, Step, metaspace, sequence
from ..hf.folder import Folder
from ..hf.pipeline import Pipeline
from .kinds.base import ModelKind
from .kinds.unigram_options import STOCK_RECIPE
from .model_tokens import ModelTokens
from .options import token_list
from .presets import DEFAULT_PRESET, PRESETS, Preset
from .template import Template, as_template

Settings = dict[str, Any]  # Keywords of `train`, by name.

_PIPELINE_FLAGS = ("normalize", "prefix_space", "spaces")
_DEFAULT_SPECIAL_TOKENS = {"bos_token": "<s>", "eos_token": "</s>", "pad_token": "<pad>"}


def resolve_settings(
    template: Template | None,
    keywords: Mapping[str, Any],
    counted_pipelines: Collection[str] = (),
    kind: ModelKind[Any] | None = None,
) -> tuple[Template, Settings]:
    """The tokenizer to train, and the keywords with those filled in that were left open.

    A keyword wins over the preset, and the preset over what a template was trained with. Without
    a template, the preset's own pipeline becomes the template.

    Args:
        counted_pipelines: The names of the pipelines that made the counts files, if the corpus is
            such files. They decide the preset, unless a keyword names it.
        kind: The kind of model that is to be trained, if any. It may change the preset.
    """
    given = _given_settings(keywords)
    preset_name = given.get("preset")
    check_choice("preset", preset_name, PRESETS, optional=True)

    of_kind = dict(kind.preset_changes) if kind else {}

    if template is not None:
        _refuse_pipeline_flags(given)
        of_preset = asdict(PRESETS[preset_name]) if preset_name else {}
        return template, template.settings | of_preset | of_kind | given

    preset_name = preset_name or _implied_preset(given, counted_pipelines)
    settings = asdict(PRESETS[preset_name]) | of_kind | given
    return _preset_as_template(settings), settings


def preset_pipeline(preset: Preset, symbols: Sequence[str] = ()) -> Description:
    """The normalizer, pre-tokenizer and decoder of a preset.

    They are those that `convert` would write for a SentencePiece model with these settings, so
    the trained tokenizer can be exported as one. The normalizer leaves the user `symbols` alone.
    """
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


def _given_settings(keywords: Mapping[str, Any]) -> Settings:
    """The keywords that are not None, with their tokens in lists, which can be read twice."""
    given = {name: value for name, value in keywords.items() if value is not None}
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


def _implied_preset(given: Settings, counted_pipelines: Collection[str]) -> str:
    """The preset of a run that names none."""
    if given.get("recipe") == STOCK_RECIPE:
        return "plain"  # The stock trainer has no piece rules.
    if not counted_pipelines:
        return DEFAULT_PRESET
    # A pipeline with a normalizer is slow to build, so those presets are tried last.
    for name in sorted(PRESETS, key=lambda name: PRESETS[name].normalize != "none"):
        preset = options_from(Preset, asdict(PRESETS[name]) | given)
        if Pipeline(preset_pipeline(preset)).name in counted_pipelines:
            return name
    return DEFAULT_PRESET


def _preset_as_template(settings: Settings) -> Template:
    """An untrained tokenizer with the pipeline and the special tokens of these settings."""
    unk_token = settings.get("unk_token")
    check_text("unk_token", [unk_token])
    preset = options_from(Preset, settings)
    specials = [special_entry(token)["content"] for token in settings.get("special_tokens", ())]
    if not specials:
        specials = [settings.get(role, token) for role, token in _DEFAULT_SPECIAL_TOKENS.items()]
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
