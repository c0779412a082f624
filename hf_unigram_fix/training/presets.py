"""The untrained tokenizer of each preset, and which preset a run has if the user names none."""

from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import replace

from ..errors import InputError
from ..hf import lossless
from ..hf.byte_level_bpe import check_pattern, untrained_byte_level
from ..hf.description import PARTS_AROUND_THE_MODEL, Description, Step, metaspace, sequence
from ..hf.folder import Folder
from ..hf.patterns import PATTERNS, regex_of
from ..hf.phrases import BYTE_LEVEL_PATTERN, MARKED_SPLIT
from ..hf.pipeline import Pipeline
from ..hf.splits import BEFORE_SPACES
from ..hf.typed_marks import keeping_typed_marks
from ..settings import BYTE_LEVEL, DEFAULT_PRESET, PRESETS, STOCK_RECIPE, FolderKeywords, Settings
from .template import Template, as_template

_NORMALIZER_OF = {"none": None, "identity": None, "nfc": {"type": "NFC"}, "nfkc": {"type": "NFKC"}}
_SPECIAL_TOKENS = {"bos_token": "<s>", "eos_token": "</s>", "pad_token": "<pad>"}
_BYTE_LEVEL_SPECIAL_TOKENS = {"eos_token": "<|endoftext|>"}


def with_implied_preset(given: FolderKeywords, counted_by: Collection[str]) -> FolderKeywords:
    """The keywords of a run without a template, with the preset that they or its counts imply.

    If the corpus is counts files, `counted_by` has the names of the pipelines that made them.
    """
    given = given.copy()
    if "pattern" in given:
        given.setdefault("preset", BYTE_LEVEL)
    if given.get("recipe") == STOCK_RECIPE:
        given.setdefault("preset", "plain")  # The stock trainer has no piece rules.
    for candidate in _candidates() if counted_by else ():
        is_allowed = given.get("preset") in (None, candidate["preset"])
        if is_allowed and _pipeline_name(candidate | given) in counted_by:
            return candidate | given
    given.setdefault("preset", DEFAULT_PRESET)
    return given


def _candidates() -> Iterator[FolderKeywords]:
    """The settings that counts may have been made with. Those that are slow to build come last."""
    yield {"preset": "llm"}
    yield {"preset": "plain"}
    for normalize in _NORMALIZER_OF:
        for pattern in PATTERNS:
            yield {"preset": BYTE_LEVEL, "pattern": pattern, "normalize": normalize}
    yield {"preset": "sentencepiece"}


def _pipeline_name(keywords: FolderKeywords) -> str | None:
    """None if the settings do not go together."""
    try:
        return Pipeline(preset_pipeline(replace(PRESETS[keywords["preset"]], **keywords))).name
    except InputError:
        return None


def preset_template(settings: Settings) -> Template:
    """An untrained tokenizer with the pipeline and the special tokens of these settings."""
    if settings.phrases:
        _check_allows_phrases(settings)
    if settings.preset == BYTE_LEVEL:
        return _byte_level_template(settings)

    specials = _special_tokens(settings, _SPECIAL_TOKENS)
    untrained = lossless.untrained(preset_pipeline(settings), settings.unk_token, specials)
    untrained["model"]["byte_fallback"] = settings.byte_fallback
    template = as_template(Folder(lossless.with_typed_token_guard(untrained)))

    # The saved normalizer must leave user symbols alone. Counting does not protect them, so one
    # counts file suits any choice of them. That is why `template.pipeline` stays as it is.
    description = lossless.restoring_marks_in(specials, template.folder.description)
    if settings.user_symbols:
        with_symbols = preset_pipeline(settings, list(settings.user_symbols))
        description = description | {"normalizer": with_symbols["normalizer"]}
    if settings.preset == DEFAULT_PRESET and settings.byte_fallback and settings.spaces != "single":
        description = keeping_typed_marks(description)
    return replace(template, folder=Folder(description), end_token=_SPECIAL_TOKENS["eos_token"])


def _byte_level_template(settings: Settings) -> Template:
    if settings.prefix_space or settings.spaces != "runs":
        raise InputError(
            f"Under the preset {BYTE_LEVEL} the pattern decides about spaces. Drop --prefix-space "
            "and --spaces, or use another preset."
        )
    if settings.byte_fallback:
        raise InputError(f"The preset {BYTE_LEVEL} has all bytes already. Drop --byte-fallback.")
    if settings.pattern is not None:
        check_pattern(regex_of(settings.pattern))
    specials = _special_tokens(settings, _BYTE_LEVEL_SPECIAL_TOKENS)
    template = as_template(Folder(_untrained_byte_level(settings, specials)))
    return replace(template, end_token=_BYTE_LEVEL_SPECIAL_TOKENS["eos_token"])


def _check_allows_phrases(settings: Settings) -> None:
    if settings.preset not in (DEFAULT_PRESET, BYTE_LEVEL) or settings.spaces == "single":
        raise InputError(
            f"--phrases is for the presets {DEFAULT_PRESET} and {BYTE_LEVEL}, and not for --spaces "
            "single. Use one of those two, or drop --phrases."
        )
    if settings.pattern is not None:
        raise InputError(
            "--phrases has a pattern of its own, which llama.cpp knows. Drop --pattern."
        )


def _special_tokens(settings: Settings, defaults: Mapping[str, str]) -> list[str]:
    """Those that the user lists, or else the `defaults`, unless another is named for the role."""
    return settings.special_names or [
        settings.roles.get(role, token) for role, token in defaults.items()
    ]


def _untrained_byte_level(settings: Settings, specials: Sequence[str]) -> Description:
    if settings.normalize not in _NORMALIZER_OF:
        raise InputError(
            f"The preset {BYTE_LEVEL} has no normalizer {settings.normalize}. Use nfc, nfkc or "
            "none."
        )
    regex = BYTE_LEVEL_PATTERN if settings.pattern is None else regex_of(settings.pattern)
    return untrained_byte_level(regex, specials) | {
        "normalizer": _NORMALIZER_OF[settings.normalize]
    }


def preset_pipeline(settings: Settings, symbols: Sequence[str] = ()) -> Description:
    """The normalizer, pre-tokenizer and decoder of a preset.

    Unless the preset is byte-level, they are those that `convert` would write for a SentencePiece
    model with these settings, so the trained tokenizer can be exported as one. The normalizer
    leaves the user `symbols` alone.
    """
    if settings.preset == BYTE_LEVEL:
        untrained = _untrained_byte_level(settings, specials=())
        return {part: untrained[part] for part in PARTS_AROUND_THE_MODEL}
    if settings.pattern is not None:
        raise InputError(f"--pattern is for the preset {BYTE_LEVEL}, and not {settings.preset}.")
    if settings.normalize == "nfc":
        raise InputError(
            f"--normalize nfc is for the preset {BYTE_LEVEL}. Use nfkc, or that preset."
        )

    normalizers = _normalizer_steps(settings, symbols)
    if settings.spaces == "single":
        normalizers = normalizers[:-1]  # The last step marks spaces, and Metaspace does so itself.
        pre_tokenizer = metaspace("never")
    else:
        pre_tokenizer = MARKED_SPLIT if settings.phrases else BEFORE_SPACES
    strip_prefix = lossless.STRIP_ONE_SPACE if settings.prefix_space else None
    return {
        "normalizer": sequence("normalizer", normalizers),
        "pre_tokenizer": pre_tokenizer,
        "decoder": lossless.decoder(strip_prefix),
    }


def _normalizer_steps(settings: Settings, symbols: Sequence[str]) -> list[Step]:
    charsmap_name = "identity" if settings.normalize == "none" else settings.normalize
    squeezes_spaces = settings.spaces == "squeeze"
    if charsmap_name != "identity" or squeezes_spaces:
        # This is slow to import, and the default preset does not need it.
        from ..interop.sentencepiece.normalizer_steps import built_in_normalizer

        return built_in_normalizer(charsmap_name, settings.prefix_space, squeezes_spaces, symbols)
    if settings.prefix_space:
        return [lossless.PREPEND, lossless.MARK_SPACES]
    return [lossless.MARK_SPACES]
