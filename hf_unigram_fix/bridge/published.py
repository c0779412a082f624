"""A SentencePiece model where it is published, with what the folder around it says.

The model says how to cut text. The folder says which tokens are added, under which ids, in which
roles, and whether a prefix follows them.
"""

import re
from collections import Counter
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

from ..errors import InputError, check_choice
from ..hf.compat import post_processor_of
from ..hf.config import EXTRA_TOKENS, read_config
from ..hf.description import Step, around
from ..hf.folder import MODEL_FILES, TOKENIZER_FILE
from ..hf.location import IDS, Location
from ..spm.model import Kind, Model, read_model
from .added import Placing, listed_tokens
from .numbering import completed, folder_vocabulary, language_codes, numbers_otherwise

_T5_FAMILIES = ("t5", "mt5", "umt5", "longt5")
# The classes of transformers that number the pieces in their own way.
_RENUMBERING = ("xlmroberta", "camembert", "mbart", "mbart50", "nllb", "pegasus", "plbart", "xglm")


def model_files(source: Location) -> list[Path]:
    if found := source.path if source.path.is_file() else source.find(*MODEL_FILES):
        return [found]
    return sorted(source.path.glob("*.model*")) if source.is_local else []


def find_model(source: Location) -> Path:
    if len(found := model_files(source)) != 1:
        if not source.is_local:
            raise InputError(
                f"{source.name} is no file, no folder, and no Hub name of a SentencePiece model."
            )
        listed = ", ".join(path.name for path in found) or f"none of {', '.join(MODEL_FILES)}"
        raise InputError(f"{source.name} has {listed}. Name one SentencePiece model file.")
    return found[0]


@dataclass
class Published:
    source: Location
    path: Path
    model: Model
    config: dict[str, Any] = field(default_factory=dict)
    family: str = ""  # Of its class in transformers, like "xlmroberta".
    post_processor: Step | None = None  # That of its `tokenizer.json`.
    prefix_once: bool = False  # No prefix follows an added token.
    folder_ids: dict[str, int] | None = None  # If those are wanted, and are not the model's.
    fits: bool = True  # False if the ids will not be those of the folder's weights.
    added: list[Step] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)


def _family(source: Location, config: dict[str, Any]) -> str:
    if config.get("extra_ids"):
        return "t5"
    name = re.sub("Tokenizer.*|^PreTrained.*", "", config.get("tokenizer_class") or "")
    return re.sub(
        "[-_]", "", name or str(source.read_json("config.json").get("model_type"))
    ).lower()


def _without_twins(model: Model, notes: list[str]) -> Model:
    """`tokenizers` has one id for a name, and a Unigram model may have a control piece's twice."""
    twins = {piece for piece, count in Counter(model.pieces).items() if count > 1}
    if clash := twins & model.of_kind(Kind.BYTE).keys():
        raise InputError(f"{min(clash)} is both a byte and a piece. Use SentencePieceEncoder.")
    names = {twin: f"<control {twin}>" for twin in sorted(twins)}
    notes += [
        f"{old!r} is also a normal piece, so the special one is {new!r}."
        for old, new in names.items()
    ]
    pieces = [
        names.get(piece, piece) if kind in (Kind.CONTROL, Kind.UNKNOWN) else piece
        for piece, kind in zip(model.pieces, model.kinds, strict=True)
    ]
    roles = {role: names.get(piece, piece) for role, piece in model.roles.items()}
    return replace(model, pieces=pieces, roles=roles)


def as_configured(model: Model, config: dict[str, Any]) -> Model:
    """A folder's `add_prefix_space: false` overrides the model's flag."""
    drops_prefix = config.get("add_prefix_space") is False and not model.whitespace_as_suffix
    return replace(model, add_dummy_prefix=False) if drops_prefix else model


def _follow_the_prefix(found: Published, saved: dict[str, Any]) -> None:
    found.model = model = as_configured(found.model, config := found.config)
    once = config.get("legacy") is False
    if config.get("legacy") is None:  # Both formats, and every nesting, spell it like this.
        once = "'first'" in str([saved.get("pre_tokenizer"), saved.get("piece_normalizer")])
    is_prefix = model.add_dummy_prefix and not model.whitespace_as_suffix
    # Without the prefix, a model that squeezes spaces would lose the one after an added token.
    keeps_space = config.get("add_prefix_space") is False and model.remove_extra_whitespaces
    found.prefix_once = ((once and is_prefix) or keeps_space) and model.escape_whitespaces


def _unfit_note(name: str) -> str:
    return (
        f"{name} numbers the pieces differently. The ids here are the model's own, and fit no "
        "weights from there. For those, convert with --ids folder (ids='folder')."
    )


def _look_beside(found: Published) -> None:
    """A bare file takes nothing from its folder, but its ids may be known to fit no weights."""
    beside = Location(found.path.parent)
    try:
        ids = folder_vocabulary(beside, beside.read_json(TOKENIZER_FILE)) or {}
    except (InputError, OSError) as error:
        found.notes.append(f"The ids were not compared with those beside the model: {error}")
        return
    normal = found.model.of_kind(Kind.NORMAL).keys()
    if 2 * len(normal & ids.keys()) > len(normal) and numbers_otherwise(found.model, ids):
        found.notes.append(_unfit_note(f"The folder of {found.path}"))


def _with_folder(bare: Published, ids: str) -> Published:
    source, path, model, notes = bare.source, bare.path, bare.model, bare.notes
    if source.path.is_file():
        if ids == "model":
            _look_beside(bare)
            return bare
        source = Location(path.parent)
    config, saved = read_config(source), source.read_json(TOKENIZER_FILE)
    found = Published(source, path, model, config, _family(source, config), notes=notes)
    vocabulary = folder_vocabulary(source, saved)
    if saved:
        found.post_processor = post_processor_of(saved, source.name) or around([], [], {})
    _follow_the_prefix(found, saved)
    is_t5 = (
        found.family in _T5_FAMILIES and not saved and "<extra_id_0>" not in "".join(model.pieces)
    )
    tokens = listed_tokens(source, config, saved, is_t5)
    if is_t5 and not any(map(config.get, EXTRA_TOKENS)):
        sentinels = [one["content"] for one in tokens if one["content"].startswith("<extra_id_")]
        config[EXTRA_TOKENS[0]] = sentinels[::-1]

    if numbers_otherwise(model, vocabulary) if vocabulary else found.family in _RENUMBERING:
        if ids == "model":
            found.fits = False
            notes.append(_unfit_note(source.name))
        elif vocabulary is None:
            raise InputError(
                f"{source.name} has no {TOKENIZER_FILE} or vocab.json with its ids. Load it with "
                "AutoTokenizer, call save_pretrained on the folder, and convert again."
            )
        else:
            found.folder_ids = completed(vocabulary, model, source.name)
            tokens = language_codes(vocabulary) + tokens
    placing = Placing(source.name, found.model, found.folder_ids or found.model.ids, found.fits)
    placing.place(tokens)
    found.model, found.added, found.notes = placing.model, placing.added, notes + placing.notes
    return found


def open_published(source: Location, ids: str = IDS[0]) -> Published:
    check_choice("ids", ids or "", IDS)
    path, notes = find_model(source), list[str]()
    model = _without_twins(own := read_model(path), notes)
    found = _with_folder(Published(source, path, model, notes=notes), ids)
    if own.is_unigram and Kind.USER_DEFINED in own.kinds:
        found.notes.append(
            "This Unigram model has user-defined pieces, which sentencepiece scored differently "
            "up to 0.2.1. The ids are those of 0.2.3, so text near such a piece may be cut "
            "otherwise than when the model was trained."
        )
    return found
