"""The flags of SentencePiece's trainer: their spellings, and the specs that they fill."""

import csv
import os
from collections.abc import Iterable, Mapping
from typing import Any, NamedTuple

from ..errors import InputError, check_text, suggestion
from ..files import read_utf8
from .model import MODEL_TYPES
from .schema import MESSAGES, REPEATED, ModelProto

_TRAINER, _NORMALIZER = MESSAGES["TrainerSpec"], MESSAGES["NormalizerSpec"]
_FROM_FILES = ("control_symbols_file", "user_defined_symbols_file", "required_chars_file")
WORKING = (
    *_TRAINER,
    *("add_dummy_prefix", "remove_extra_whitespaces", "escape_whitespaces", "name"),
    *("normalization_rule_name", "normalization_rule_tsv", "denormalization_rule_tsv"),
    *(*_FROM_FILES, "random_seed", "minloglevel", "quiet"),
)
IGNORED = (  # They tune SentencePiece's own algorithm, or do nothing there either.
    *("use_sparse_pruning", "post_l1_debias", "seed_piece_length_power", "min_freq_alpha"),
    *("train_extremely_large_corpus", "accept_language", "self_test_sample_size"),
    *("mining_sentence_size", "training_sentence_size", "allow_inconsistent_pretokenization"),
    *("differential_privacy_noise_level", "differential_privacy_clipping_threshold"),
)
REFUSED = {  # Unless they are empty or false.
    "seed_sentencepieces_file": "the seeds come from the corpus",
    "enable_differential_privacy": "no noise is added to counts",
    "precompiled_charsmap": "rules come from normalization_rule_name or normalization_rule_tsv",
    "pretokenizer": "Python is not called for each sentence. Use pretokenization_delimiter",
}
_SWITCHES = {name for name, field in (_TRAINER | _NORMALIZER).items() if field[1] == "bool"}
_SWITCHES |= {"quiet", "use_sparse_pruning", "post_l1_debias", "train_extremely_large_corpus"}
_SWITCHES |= {"enable_differential_privacy"}
_TRUTHS = dict.fromkeys(("", "1", "t", "true", "y", "yes"), True)
_TRUTHS |= dict.fromkeys(("0", "f", "false", "n", "no"), False)
_RANGES = {  # As in SentencePiece.
    "vocab_size": (1, 2**31 - 1),
    "character_coverage": (0.98, 1.0),
    "max_sentencepiece_length": (1, 512),
    "num_sub_iterations": (1, 10),
    "num_threads": (1, 1024),
    "shrinking_factor": (0.5, 0.95),
    "max_sentence_length": (10, 2**30),
    "seed_sentencepiece_size": (1, 2**31 - 1),
    "input_sentence_size": (0, 2**63),
}


class Specs(NamedTuple):
    model: Any  # A `ModelProto` with its specs, and no pieces or compiled rules yet.
    random_seed: int
    quiet: bool


def split_arguments(arguments: Iterable[str]) -> dict[str, object]:
    """Flags as a command line has them.

    >>> split_arguments("--input=a,b --bos_id -1 --byte_fallback --nosplit_digits".split())
    {'input': 'a,b', 'bos_id': '-1', 'byte_fallback': 'true', 'split_digits': 'false'}
    """
    flags, waiting = dict[str, object](), list(arguments)[::-1]
    while waiting:
        name, equals, value = (argument := waiting.pop()).lstrip("-").partition("=")
        if not equals and not argument.startswith("-"):
            raise InputError(f"{argument!r} is no flag. Write flags as --name=value.")
        if not equals and name.removeprefix("no") in _SWITCHES:
            follows = waiting and waiting[-1].lower() in _TRUTHS and name in _SWITCHES
            value = waiting.pop() if follows else str(name in _SWITCHES).lower()
            name = name if name in _SWITCHES else name.removeprefix("no")
        elif not equals:
            _check_known(name)
            if not waiting or waiting[-1].startswith("--"):
                raise InputError(f"--{name} needs a value. Write --{name}=VALUE.")
            value = waiting.pop()
        flags[name] = value
    return flags


def _check_known(name: str) -> None:
    if name not in (known := (*WORKING, *IGNORED, *REFUSED)):
        raise InputError(f"{name} is no flag of SentencePiece's trainer.{suggestion(name, known)}")


def _value(name: str, kind: str, value: object) -> Any:
    text = os.fsdecode(value) if isinstance(value, bytes | os.PathLike) else str(value)
    if kind == "bytes":
        if name not in ("input", "model_prefix"):
            check_text(name, [text])
        return text.encode(errors="surrogateescape")
    least, most = _RANGES.get(name, (-(2**31), 2**32 if name == "random_seed" else 2**31 - 1))
    try:
        if kind == "bool":
            return _TRUTHS[text.lower()]
        number = float(text) if kind == "float" else int(text.removesuffix(".0"))  # 1e6 has it.
        if least <= number <= most:
            return number
    except (KeyError, ValueError):
        pass
    wanted = "true or false" if kind == "bool" else f"a number from {least} to {most}"
    raise InputError(f"{name} is {text!r}, and must be {wanted}.")


def _members(value: object) -> list[object]:
    """A list, or a text with commas, in which quotes protect a comma as they do in CSV."""
    if isinstance(value, list | tuple):
        return list(value)
    text = os.fspath(value) if isinstance(value, os.PathLike) else str(value)
    # A line end is an ordinary symbol here, and would end a record there.
    hidden = text.translate({0x0A: 0xD80A, 0x0D: 0xD80D})
    return [one.translate({0xD80A: 0x0A, 0xD80D: 0x0D}) for one in next(csv.reader([hidden]))]


def _lines(path: object) -> list[str]:
    return list(filter(None, read_utf8(str(path)).split("\n")))


def read_flags(given: Mapping[str, object]) -> Specs:
    model, flags = ModelProto(), {name: value for name, value in given.items() if value is not None}
    for name, value in flags.items():
        _check_known(name)
        if name in REFUSED and value != "" and _TRUTHS.get(str(value).lower(), True):
            raise InputError(f"{name} is not supported: {REFUSED[name]}. Drop it.")
    for name in _FROM_FILES:
        if path := flags.get(name):
            own = flags.get(plain := name.removesuffix("_file"), "")
            flags[plain] = (
                [*_members(own), *_lines(path)]
                if plain in REPEATED
                else "".join([str(own), *_lines(path)])
            )
    if (kind := str(flags.pop("model_type", "unigram")).lower()) not in ("unigram", "bpe", "char"):
        raise InputError(f"model_type {kind} is not supported. Use unigram, bpe or char.")
    model.trainer_spec.model_type = MODEL_TYPES[kind]
    flags["name"] = flags.get("normalization_rule_name") or flags.get("name") or "nmt_nfkc"
    for spec, fields in ((model.trainer_spec, _TRAINER), (model.normalizer_spec, _NORMALIZER)):
        for name in (name for name in fields if name in flags and name not in REFUSED):
            if name in REPEATED:
                getattr(spec, name).extend(
                    _value(name, "bytes", one) for one in _members(flags[name]) if one != ""
                )
            else:
                setattr(spec, name, _value(name, fields[name][1], flags[name]))
    if path := flags.get("denormalization_rule_tsv"):
        spec = model.denormalizer_spec
        spec.normalization_rule_tsv = _value("denormalization_rule_tsv", "bytes", path)
        spec.add_dummy_prefix = spec.remove_extra_whitespaces = spec.escape_whitespaces = False
    _check_together(model, kind)
    quiet = _value("quiet", "bool", flags.get("quiet", False))
    quiet |= _value("minloglevel", "int32", flags.get("minloglevel", 0)) > 0
    return Specs(model, _value("random_seed", "int32", flags.get("random_seed", 0)) % 2**32, quiet)


def _check_together(model: Any, kind: str) -> None:
    spec = model.trainer_spec
    for is_wrong, problem in (
        (spec.input_format not in (b"", b"text", b"tsv"), "input_format must be text or tsv"),
        (0 < spec.input_sentence_size <= 100, "input_sentence_size must be 0, or above 100"),
        (spec.use_all_vocab and kind != "char", "use_all_vocab needs model_type=char"),
        (not model.normalizer_spec.escape_whitespaces, "escape_whitespaces must be true"),
        (
            spec.auto_character_coverage and (kind == "char" or not spec.byte_fallback),
            "auto_character_coverage needs byte_fallback, and unigram or bpe",
        ),
    ):
        if is_wrong:
            raise InputError(f"{problem}.")
