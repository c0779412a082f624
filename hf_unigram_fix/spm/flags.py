"""The flags of SentencePiece's trainer: which exist, how they are written, and what they fill.

Most flags are the fields of the *specs*: the messages in which a `.model` file stores its
settings. A *switch* is a flag that is true or false, and needs no value on a command line.

Every value is first turned into text, so `vocab_size=8000` and `--vocab_size=8000` are read alike.
"""

import csv
import os
from collections import deque
from collections.abc import Iterable, Mapping
from contextlib import suppress
from typing import Any, NamedTuple

from ..errors import InputError, check_text, suggestion
from ..files import read_utf8
from ..redaction import without_credentials
from .model import BPE, CHAR, MODEL_TYPES, UNIGRAM
from .schema import MESSAGES, REPEATED, Field, ModelProto

_TRAINER_FIELDS = MESSAGES["TrainerSpec"]
_NORMALIZER_FIELDS = MESSAGES["NormalizerSpec"]
_NORMALIZER_FLAGS = (*_NORMALIZER_FIELDS, "normalization_rule_name")
# Each of these names a file whose lines are added to the flag of the same name without "_file".
_FILE_FLAGS = ("control_symbols_file", "user_defined_symbols_file", "required_chars_file")

# Every flag either works, is accepted and ignored, or is refused.
WORKING = (
    *_TRAINER_FIELDS,
    "add_dummy_prefix",
    "remove_extra_whitespaces",
    "escape_whitespaces",
    "name",
    "normalization_rule_name",
    "normalization_rule_tsv",
    "denormalization_rule_tsv",
    *_FILE_FLAGS,
    "random_seed",
    "minloglevel",
    "quiet",
)
IGNORED = (  # They tune SentencePiece's own algorithm, or do nothing there either.
    "use_sparse_pruning",
    "post_l1_debias",
    "seed_piece_length_power",
    "min_freq_alpha",
    "train_extremely_large_corpus",
    "accept_language",
    "self_test_sample_size",
    "mining_sentence_size",
    "training_sentence_size",
    "allow_inconsistent_pretokenization",
    "differential_privacy_noise_level",
    "differential_privacy_clipping_threshold",
)
REFUSED = {  # Each with the reason. They are accepted if they are empty or false.
    "seed_sentencepieces_file": "the seeds come from the corpus",
    "enable_differential_privacy": "no noise is added to counts",
    "precompiled_charsmap": "rules come from normalization_rule_name or normalization_rule_tsv",
    "pretokenizer": "Python is not called for each sentence. Use pretokenization_delimiter",
}
_ALL_FLAGS = (*WORKING, *IGNORED, *REFUSED)

_SWITCHES = {
    *(name for name, field in _TRAINER_FIELDS.items() if field.value_type == "bool"),
    *(name for name, field in _NORMALIZER_FIELDS.items() if field.value_type == "bool"),
    "quiet",
    "use_sparse_pruning",
    "post_l1_debias",
    "train_extremely_large_corpus",
    "enable_differential_privacy",
}

TRUTH_VALUES = {
    **dict.fromkeys(("", "1", "t", "true", "y", "yes"), True),
    **dict.fromkeys(("0", "f", "false", "n", "no"), False),
}

_INT32_MIN, _INT32_MAX = -(2**31), 2**31 - 1
_RANGES = {  # As in SentencePiece, with both ends included. Any other number must fit an int32.
    "vocab_size": (1, _INT32_MAX),
    "character_coverage": (0.98, 1.0),
    "max_sentencepiece_length": (1, 512),
    "num_sub_iterations": (1, 10),
    "num_threads": (1, 1024),
    "shrinking_factor": (0.5, 0.95),
    "max_sentence_length": (10, 2**30),
    "seed_sentencepiece_size": (1, _INT32_MAX),
    "input_sentence_size": (0, 2**63),
    "random_seed": (_INT32_MIN, 2**32),
}
_MAY_BE_ANY_BYTES = ("input", "model_prefix")  # They name files, so they need not be UTF-8.

# A line end is an ordinary symbol in a list, but would end a record of CSV. So lone surrogates,
# which no valid text holds, stand in for line ends while the list is parsed.
_HIDE_LINE_ENDS = str.maketrans("\n\r", "\ud80a\ud80d")
_RESTORE_LINE_ENDS = str.maketrans("\ud80a\ud80d", "\n\r")


class ParsedFlags(NamedTuple):
    """All that the flags say."""

    model: Any  # A `ModelProto` with its specs, and no pieces or compiled charsmap yet.
    random_seed: int
    quiet: bool


def split_arguments(arguments: Iterable[str], *, first_wins: bool = False) -> dict[str, object]:
    """The flags of a command line, by name. Their values are still text.

    Of a flag that is given twice, SentencePiece's command takes the last value. Its library takes
    the first, which `first_wins` asks for.

    >>> split_arguments("--input=a,b --bos_id -1 --byte_fallback --nosplit_digits".split())
    {'input': 'a,b', 'bos_id': '-1', 'byte_fallback': 'true', 'split_digits': 'false'}
    """
    flags: dict[str, object] = {}
    remaining = deque(arguments)
    while remaining:
        name, value = _take_flag(remaining)
        if not (first_wins and name in flags):
            flags[name] = value
    return flags


def _take_flag(remaining: deque[str]) -> tuple[str, str]:
    """Take the next flag's one or two arguments, and return its name and value."""
    argument = remaining.popleft()
    name, equals_sign, value = argument.lstrip("-").partition("=")
    if equals_sign:
        return name, value
    if not argument.startswith("-"):
        shown = without_credentials(argument)
        raise InputError(f"{shown!r} is no flag. Write flags as --name=value.")
    if name in _SWITCHES:
        value_follows = remaining and remaining[0].lower() in TRUTH_VALUES
        return name, remaining.popleft() if value_follows else "true"
    if name.removeprefix("no") in _SWITCHES:
        return name.removeprefix("no"), "false"
    _check_known(name)
    if not remaining or remaining[0].startswith("--"):
        raise InputError(f"--{name} needs a value. Write --{name}=VALUE.")
    return name, remaining.popleft()


def read_flags(given: Mapping[str, object], normalizer_spec: bytes | None = None) -> ParsedFlags:
    """Check the flags, and fill the specs from them. A flag that is None counts as not given.

    A serialized `normalizer_spec` takes the place of the flags for the normalizer.
    """
    flags = {name: value for name, value in given.items() if value is not None}
    for name, value in flags.items():
        _check_known(name)
        _check_not_refused(name, value)
        if normalizer_spec is not None and name in _NORMALIZER_FLAGS:
            raise InputError(f"normalizer and {name} both decide the normalization. Drop one.")
    _add_lines_of_files(flags)

    algorithm = str(flags.pop("model_type", UNIGRAM)).lower()
    if algorithm not in (UNIGRAM, BPE, CHAR):
        raise InputError(f"model_type {algorithm} is not supported. Use unigram, bpe or char.")
    # The spec's field for the flag normalization_rule_name is called "name".
    flags["name"] = flags.get("normalization_rule_name") or flags.get("name") or "nmt_nfkc"

    model = ModelProto()
    model.trainer_spec.model_type = MODEL_TYPES[algorithm]
    _fill_spec(model.trainer_spec, _TRAINER_FIELDS, flags)
    if normalizer_spec is None:
        _fill_spec(model.normalizer_spec, _NORMALIZER_FIELDS, flags)
    else:
        model.normalizer_spec.ParseFromString(normalizer_spec)
    if flags.get("denormalization_rule_tsv"):
        _fill_denormalizer_spec(model.denormalizer_spec, flags["denormalization_rule_tsv"])
    _check_specs(model, algorithm)

    quiet = parse_value("quiet", "bool", flags.get("quiet", False))
    log_level = parse_value("minloglevel", "int32", flags.get("minloglevel", 0))
    seed = parse_value("random_seed", "int32", flags.get("random_seed", 0))
    return ParsedFlags(model, random_seed=seed % 2**32, quiet=quiet or log_level > 0)


def _check_known(name: str) -> None:
    if name not in _ALL_FLAGS:
        hint = suggestion(name, _ALL_FLAGS)
        raise InputError(f"{name} is no flag of SentencePiece's trainer.{hint}")


def _check_not_refused(name: str, value: object) -> None:
    if name not in REFUSED or value == "":
        return
    is_false = TRUTH_VALUES.get(str(value).lower()) is False
    if not is_false:
        raise InputError(f"{name} is not supported: {REFUSED[name]}. Drop it.")


def _add_lines_of_files(flags: dict[str, object]) -> None:
    """Add the lines of control_symbols_file to control_symbols, and so for all _FILE_FLAGS."""
    for file_flag in _FILE_FLAGS:
        path = flags.get(file_flag)
        if not path:
            continue
        name = file_flag.removesuffix("_file")
        value = flags.get(name, "")
        if name in REPEATED:
            flags[name] = [*split_list(value), *_read_lines(path)]
        else:
            flags[name] = str(value) + "".join(_read_lines(path))


def _read_lines(path: object) -> list[str]:
    """The lines of a file that are not empty."""
    return [line for line in read_utf8(str(path)).split("\n") if line]


def _fill_spec(spec: Any, fields: Mapping[str, Field], flags: Mapping[str, object]) -> None:
    """Set each of the `fields` of `spec` for which a flag was given."""
    for name, field in fields.items():
        if name not in flags or name in REFUSED:
            continue
        if name in REPEATED:
            members = [member for member in split_list(flags[name]) if member != ""]
            values = [parse_value(name, field.value_type, member) for member in members]
            getattr(spec, name).extend(values)
        else:
            setattr(spec, name, parse_value(name, field.value_type, flags[name]))


def _fill_denormalizer_spec(spec: Any, tsv_path: object) -> None:
    """A denormalizer only applies its charsmap, and leaves spaces as they are."""
    spec.normalization_rule_tsv = parse_value("denormalization_rule_tsv", "bytes", tsv_path)
    spec.add_dummy_prefix = False
    spec.remove_extra_whitespaces = False
    spec.escape_whitespaces = False


def _check_specs(model: Any, algorithm: str) -> None:
    """Refuse what a flag's type and range let through, such as flags that do not go together."""
    spec = model.trainer_spec
    if spec.input_format not in (b"", b"text", b"tsv"):
        raise InputError("input_format must be text or tsv.")
    if 0 < spec.input_sentence_size <= 100:
        raise InputError("input_sentence_size must be 0, or above 100.")
    if spec.use_all_vocab and algorithm != CHAR:
        raise InputError("use_all_vocab needs model_type=char.")
    if not model.normalizer_spec.escape_whitespaces:
        raise InputError("escape_whitespaces must be true, or every space would be unknown.")
    if spec.auto_character_coverage and (algorithm == CHAR or not spec.byte_fallback):
        raise InputError("auto_character_coverage needs byte_fallback, and unigram or bpe.")


def parse_value(name: str, value_type: str, value: object) -> Any:
    """The value of the flag `name`, as the protobuf type `value_type`.

    >>> parse_value("vocab_size", "int32", 1e4), parse_value("split_digits", "bool", "No")
    (10000, False)
    """
    text = os.fsdecode(value) if isinstance(value, bytes | os.PathLike) else str(value)
    if value_type == "bytes":
        return _parse_bytes(name, text)
    if value_type == "bool":
        return _parse_bool(name, text)
    return _parse_number(name, value_type, text)


def _parse_bytes(name: str, text: str) -> bytes:
    if name not in _MAY_BE_ANY_BYTES:
        check_text(name, [text])
    return text.encode(errors="surrogateescape")


def _parse_bool(name: str, text: str) -> bool:
    if text.lower() not in TRUTH_VALUES:
        raise InputError(f"{name} is {text!r}, and must be true or false.")
    return TRUTH_VALUES[text.lower()]


def _parse_number(name: str, value_type: str, text: str) -> float:
    least, most = _RANGES.get(name, (_INT32_MIN, _INT32_MAX))
    with suppress(ValueError):  # What is no number gets the same message as one out of range.
        # An integer may be given as a float, such as 1e6, whose text ends in ".0".
        number = float(text) if value_type == "float" else int(text.removesuffix(".0"))
        if least <= number <= most:
            return number
    raise InputError(f"{name} is {text!r}, and must be a number from {least} to {most}.")


def split_list(value: object) -> list[object]:
    """The members of a list, or of a text with commas, where quotes protect a comma as in CSV.

    >>> split_list('a,"b,c"')
    ['a', 'b,c']
    """
    if isinstance(value, list | tuple):
        return list(value)
    text = os.fspath(value) if isinstance(value, os.PathLike) else str(value)
    records = csv.reader([text.translate(_HIDE_LINE_ENDS)])
    members = next(records)
    return [member.translate(_RESTORE_LINE_ENDS) for member in members]
