"""The settings that decide what a training run learns: their defaults, presets and record.

A folder's config records some of them, for `resize` and `--template` to follow. The command imports
this module for `--help`, so it must load neither NumPy nor Numba.
"""

import sys
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field, fields, replace
from enum import StrEnum
from numbers import Real
from typing import Any, Self, TypedDict, TypeVar

from tokenizers import AddedToken

from .errors import InputError, check_choice, check_count, check_text, check_type
from .files import PathLike
from .hf import models
from .hf.compat import special_entry
from .hf.config import SETTINGS_KEY
from .hf.description import Step
from .hf.patterns import DEFAULT_PATTERN, name_of
from .read.options import FILE, LINE, SENTENCE, TEXT_UNITS

Value = TypeVar("Value")

FOLDER_VOCAB_SIZE = 32_000  # The default of `train`. A trainer has the stock trainer's default.
AUTO = "auto"  # As the character coverage, it lets characters compete with longer pieces.
NORMALIZATIONS = ("none", "identity", "nfc", "nfkc", "nmt_nfkc", "nfkc_cf", "nmt_nfkc_cf")
SPACES = ("runs", "single", "squeeze")
STOCK_RECIPE = "tokenizers"
RECIPES = ("likelihood", "compression", STOCK_RECIPE)
BARS, JSON_LINES, SILENT = PROGRESS_FORMATS = ("indicatif", "json", "silent")

# Format 2 added the settings of byte-level BPE and of phrases, and format 3 added `text_unit`.
_RECORD_FORMAT = 3


class ModelKind(StrEnum):
    """What is trained, and how. `training/driver.py` has the module that trains each."""

    UNIGRAM = "unigram"
    BPE = "bpe"  # As SentencePiece learns it.
    WORD_PIECE = "wordpiece"
    WORD_LEVEL = "wordlevel"
    STOCK_BPE = "stock-bpe"  # As `tokenizers` learns it.
    CHAR = "char"  # SentencePiece's model of single characters.

    @property
    def model_type(self) -> str:
        """Its "type" in a `tokenizer.json`."""
        return _MODEL_TYPES.get(self, models.BPE)

    @classmethod
    def of(cls, model: models.ModelJson) -> "ModelKind":
        return next(kind for kind in MODELS if kind.model_type == model["type"])


_MODEL_TYPES = {
    ModelKind.UNIGRAM: models.UNIGRAM,
    ModelKind.WORD_PIECE: models.WORD_PIECE,
    ModelKind.WORD_LEVEL: models.WORD_LEVEL,
}
# The values of `--model`.
MODELS = (ModelKind.UNIGRAM, ModelKind.BPE, ModelKind.WORD_PIECE, ModelKind.WORD_LEVEL)

# The kinds of model that have an option, where not all do.
_UNIGRAM = (ModelKind.UNIGRAM,)
_MERGING_AS_STOCK = (ModelKind.WORD_PIECE, ModelKind.STOCK_BPE)
_AS_STOCK = (*_MERGING_AS_STOCK, ModelKind.WORD_LEVEL)
_WITH_BYTES = (ModelKind.UNIGRAM, ModelKind.BPE, ModelKind.STOCK_BPE, ModelKind.CHAR)
_SUBWORDS = (*_WITH_BYTES, ModelKind.WORD_PIECE)


def _option(
    default: Value, *, only_for: Sequence[ModelKind] = tuple(ModelKind), recorded: bool = False
) -> Value:
    return field(default=default, metadata={"only_for": only_for, "recorded": recorded})


@dataclass(frozen=True, kw_only=True)
class Settings:
    """docs/presets.md, docs/training.md and docs/trainers.md explain those that users can give."""

    model: ModelKind = ModelKind.UNIGRAM
    vocab_size: int = 8000
    is_drop_in: bool = False  # Whether the result must be just that of a stock trainer.

    # The pipeline, where no template gives it.
    preset: str | None = None
    normalize: str = "none"
    prefix_space: bool = False
    spaces: str = "runs"
    pattern: str | None = _option(None, recorded=True)

    # Which strings may be pieces. `PieceRules` explains the rules. Users cannot set the first six:
    # four come from a converted model, and two from the preset `byte-level`.
    split_by_number: bool | None = _option(None, recorded=True)
    split_by_whitespace: bool | None = _option(None, recorded=True)
    allow_whitespace_only_pieces: bool | None = _option(None, recorded=True)
    treat_whitespace_as_suffix: bool | None = _option(None, recorded=True)
    whole_characters: bool = _option(False, recorded=True)
    split_clauses: bool = _option(False, recorded=True)
    phrases: bool = _option(False, recorded=True)
    max_phrase_length: int | None = _option(None, recorded=True)  # In characters.
    split_by_unicode_script: bool = _option(False, only_for=_SUBWORDS, recorded=True)
    split_digits: bool = _option(False, only_for=_SUBWORDS, recorded=True)
    character_coverage: float | str = _option(1.0, only_for=_SUBWORDS, recorded=True)
    max_piece_length: int = _option(16, only_for=_SUBWORDS, recorded=True)  # In characters.
    only_script: str | Sequence[str] = ()
    initial_alphabet: Iterable[str] = _option((), only_for=_SUBWORDS)
    byte_fallback: bool | None = _option(None, only_for=_WITH_BYTES)  # None leaves the model's.
    text_unit: str | None = _option(None, recorded=True)

    # The tokens that are not learned.
    special_tokens: Iterable[str | AddedToken] = ()
    unk_token: str | None = None
    bos_token: str | None = None  # With None, a special token with a usual name gets the role.
    eos_token: str | None = None
    pad_token: str | None = None
    add_bos: bool | None = None  # None leaves that side of a text as the template has it.
    add_eos: bool | None = None
    user_symbols: Iterable[str] = ()
    reserved: int = 0  # How many spare special tokens are added.
    chat_template: PathLike | None = None

    # A recipe may also be a subclass of `unigram.engine.Recipe`.
    recipe: str | Callable[..., Any] = _option("likelihood", only_for=_UNIGRAM)  # noqa: RUF009
    shrinking_factor: float = _option(0.75, only_for=_UNIGRAM)
    n_sub_iterations: int = _option(2, only_for=_UNIGRAM)
    seed_size: int | None = _option(None, only_for=_UNIGRAM)

    min_frequency: int = _option(0, only_for=_AS_STOCK)
    limit_alphabet: int | None = _option(None, only_for=_MERGING_AS_STOCK)
    max_token_length: int | None = _option(None, only_for=_MERGING_AS_STOCK)
    continuing_subword_prefix: str | None = _option(None, only_for=_MERGING_AS_STOCK)
    end_of_word_suffix: str | None = _option(None, only_for=_MERGING_AS_STOCK)
    progress_format: str = _option(BARS, only_for=_MERGING_AS_STOCK)

    def __post_init__(self) -> None:
        # Each collection becomes a tuple, which can be read twice, and is equal to the default ().
        for name in ("special_tokens", "user_symbols"):
            object.__setattr__(self, name, tuple(token_list(name, getattr(self, name))))
        object.__setattr__(self, "initial_alphabet", tuple(character_list(self.initial_alphabet)))
        _check_types(self)
        _check_values(self)

    @classmethod
    def defaults_of(cls, model: ModelKind) -> Self:
        """The stock trainers put no limit on a piece's length."""
        if model in _MERGING_AS_STOCK:
            return cls(model=model, max_piece_length=sys.maxsize)
        return cls(model=model)

    @classmethod
    def recorded_in(cls, config: Mapping[str, Any], model: ModelKind = ModelKind.UNIGRAM) -> Self:
        """The settings that a folder's config records, and the model's defaults for the others."""
        record = dict(config.get(SETTINGS_KEY) or {"format": _RECORD_FORMAT})
        is_known_format = record.pop("format", None) in range(1, _RECORD_FORMAT + 1)
        if not is_known_format or not record.keys() <= set(_RECORDED):
            raise InputError(
                f"{SETTINGS_KEY} in the config is in no format that this release reads. Upgrade "
                "hf-unigram-fix."
            )
        try:
            return replace(cls.defaults_of(model), **record)
        except (TypeError, InputError) as error:
            raise InputError(f"Mend {SETTINGS_KEY} in the config: {error}") from None

    def record(self) -> dict[str, Any]:
        """The entry for a config that `recorded_in` reads. It leaves the defaults out."""
        # A pattern is recorded by its name. The file itself has any other.
        named = replace(self, pattern=name_of(self.pattern or ""))
        return config_entry({name: getattr(named, name) for name in named.changed(_RECORDED)})

    def taking(self, names: Iterable[str], of: "Settings") -> Self:
        """A copy that has these settings of the other."""
        return replace(self, **{name: getattr(of, name) for name in names})

    def foreign_options(self) -> list[str]:
        """The options that are set, although the kind of model has no such option."""
        foreign = [name for name, kinds in _ONLY_FOR.items() if self.model not in kinds]
        return [name for name in self.changed(foreign) if getattr(self, name) is not False]

    def refuse_foreign_options(self) -> None:
        for name in self.foreign_options():
            owner = _ONLY_FOR[name][0].model_type
            raise InputError(
                f"{name} is an option of {owner}, and means nothing to {self.model.model_type}. "
                "Drop it."
            )

    def changed(self, names: Iterable[str] | None = None) -> list[str]:
        """Those of the settings that do not have their default. By default, all are looked at."""
        names = vars(self) if names is None else names
        defaults = self.defaults_of(self.model)
        return [name for name in names if getattr(self, name) != getattr(defaults, name)]

    @property
    def has_stock_recipe(self) -> bool:
        """Whether Unigram must decide as the trainer of `tokenizers` does, where ours differs."""
        return self.recipe == STOCK_RECIPE

    @property
    def special_entries(self) -> list[Step]:
        """The special tokens as entries of "added_tokens"."""
        return [special_entry(token) for token in self.special_tokens]

    @property
    def special_names(self) -> list[str]:
        return [entry["content"] for entry in self.special_entries]

    @property
    def roles(self) -> dict[str, str]:
        """The tokens that were named for a role, apart from the unknown one."""
        named = {name: getattr(self, name) for name in ("bos_token", "eos_token", "pad_token")}
        return {role: token for role, token in named.items() if token is not None}


_RECORDED = [option.name for option in fields(Settings) if option.metadata.get("recorded")]
_ONLY_FOR = {
    option.name: option.metadata["only_for"] for option in fields(Settings) if option.metadata
}


# The settings that each face takes as keywords. mypy checks them against the fields above.


class PipelineKeywords(TypedDict, total=False):
    preset: str
    normalize: str
    prefix_space: bool
    spaces: str
    pattern: str
    text_unit: str | None


class PieceRuleKeywords(TypedDict, total=False):
    split_by_unicode_script: bool
    split_digits: bool


class TrainerKeywords(PieceRuleKeywords, total=False):
    special_tokens: Iterable[str | AddedToken]
    initial_alphabet: Iterable[str]
    unk_token: str | None
    max_piece_length: int
    byte_fallback: bool | None
    character_coverage: float | str
    recipe: str
    shrinking_factor: float
    n_sub_iterations: int
    seed_size: int | None


class RetrainKeywords(TrainerKeywords, total=False):
    """Those of `train_new_from_iterator`. The affixes stay as they are."""

    min_frequency: int
    limit_alphabet: int | None
    max_token_length: int | None
    progress_format: str


class FolderKeywords(PipelineKeywords, TrainerKeywords, total=False):
    """Those of `train` and `sweep`."""

    phrases: bool
    bos_token: str | None
    eos_token: str | None
    pad_token: str | None
    add_bos: bool | None
    add_eos: bool | None
    user_symbols: Iterable[str]
    reserved: int
    chat_template: PathLike | None


class ResizeKeywords(PieceRuleKeywords, total=False):
    only_script: str | Sequence[str]


def config_entry(values: Mapping[str, Any]) -> dict[str, Any]:
    """The entry for a config that records these values of settings.

    >>> config_entry({"split_digits": True})
    {'piece_rules': {'format': 3, 'split_digits': True}}
    """
    return {SETTINGS_KEY: {"format": _RECORD_FORMAT, **values} if values else None}


def token_list(option: str, tokens: Iterable[str | AddedToken]) -> list[str | AddedToken]:
    """The tokens as a list. A bare string is refused, as it would pass for its characters."""
    if isinstance(tokens, str):
        raise TypeError(f"{option} must be a list, like [{tokens!r}].")
    tokens = list(tokens)
    check_text(option, tokens)
    return tokens


def character_list(alphabet: Iterable[str]) -> list[str]:
    """The distinct characters of an `initial_alphabet`, in order.

    As in the stock trainer, a longer string stands for its first character.

    >>> character_list(["zebra", "a", ""])
    ['a', 'z']
    """
    strings = list(alphabet)
    if not all(isinstance(string, str) for string in strings):
        raise TypeError("initial_alphabet must hold strings.")
    check_text("initial_alphabet", strings)
    return sorted({string[0] for string in strings if string})


def _check_types(settings: Settings) -> None:
    for option in fields(settings):
        value = getattr(settings, option.name)
        if option.type is bool or (option.type == bool | None and value is not None):
            check_type(option.name, value, bool, "True or False")
        elif option.type == str | None:
            check_type(option.name, value, str | None, "a string")
            check_text(option.name, [value])
    check_type("shrinking_factor", settings.shrinking_factor, Real, "a number")
    check_type("character_coverage", settings.character_coverage, Real | str, "a number or 'auto'")
    if not all(isinstance(symbol, str) for symbol in settings.user_symbols):
        raise TypeError("user_symbols must hold strings. Give an AddedToken in special_tokens.")


def _check_values(settings: Settings) -> None:
    check_count("vocab_size", settings.vocab_size, least=0 if settings.is_drop_in else 1)
    check_count("max_piece_length", settings.max_piece_length)
    check_count("max_phrase_length", settings.max_phrase_length, optional=True)
    check_count("reserved", settings.reserved, least=0)
    check_count("n_sub_iterations", settings.n_sub_iterations)
    check_count("seed_size", settings.seed_size, optional=True)
    check_count("min_frequency", settings.min_frequency, least=0)
    check_count("limit_alphabet", settings.limit_alphabet, optional=True, least=0)
    check_count("max_token_length", settings.max_token_length, optional=True, least=0)

    check_choice("normalize", settings.normalize, NORMALIZATIONS)
    check_choice("spaces", settings.spaces, SPACES)
    check_choice("text_unit", settings.text_unit, TEXT_UNITS, optional=True)
    check_choice("progress_format", settings.progress_format, PROGRESS_FORMATS)
    if not callable(settings.recipe):
        check_choice("recipe", settings.recipe, RECIPES)

    factor = settings.shrinking_factor
    if not 0 < factor < 1:
        raise InputError(f"shrinking_factor must be above 0 and below 1, not {factor}.")
    coverage = settings.character_coverage
    if coverage != AUTO and (isinstance(coverage, str) or not 0 < coverage <= 1):
        raise InputError(
            f"character_coverage must be {AUTO!r}, or above 0 and at most 1, not {coverage!r}."
        )


DEFAULT_PRESET = "llm"
BYTE_LEVEL = "byte-level"
PRESETS = {
    DEFAULT_PRESET: Settings(
        preset=DEFAULT_PRESET,
        split_by_unicode_script=True,
        split_digits=True,
        character_coverage=AUTO,
        byte_fallback=True,
        text_unit=FILE,
    ),
    "sentencepiece": Settings(
        preset="sentencepiece",
        normalize="nmt_nfkc",
        prefix_space=True,
        spaces="squeeze",
        split_by_unicode_script=True,
        character_coverage=0.9995,
        byte_fallback=False,
        text_unit=SENTENCE,
    ),
    "plain": Settings(
        preset="plain", prefix_space=True, spaces="single", byte_fallback=True, text_unit=LINE
    ),
    BYTE_LEVEL: Settings(
        preset=BYTE_LEVEL,
        model=ModelKind.BPE,
        pattern=DEFAULT_PATTERN,
        whole_characters=True,
        split_clauses=True,
        max_piece_length=64,
        byte_fallback=False,
        text_unit=FILE,
    ),
}
