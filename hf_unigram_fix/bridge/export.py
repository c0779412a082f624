"""From a standard description back to a SentencePiece model."""

import base64
import json
import re
import warnings
from dataclasses import replace
from itertools import product
from typing import Any

import numpy as np

from ..conventions import BYTE_PIECES, symbol_score
from ..errors import InputError
from ..hf import description as parts
from ..hf.description import SPACE_MARK, Description, Step, steps
from ..hf.lossless import is_guard
from ..hf.marks import HARD
from ..hf.models import is_bpe, is_unigram, model_ids, unknown_token
from ..hf.splits import GREEDY, HIDDEN, PREFIX_AT_START, USER_DEFINED, WORDS, matching, purpose_of
from ..spm.model import Kind, Model
from .normalizer_steps import rule_steps_of, with_whitespace_steps
from .standard import bpe_scores, unused_name

_FLAGS = (
    "add_dummy_prefix",
    "remove_extra_whitespaces",
    "escape_whitespaces",
    "whitespace_as_suffix",
)
_UNUSED_NAME = re.compile(r"<unused(( U\+[0-9A-F]{4,5})+)>")  # See `standard.unused_name`.


def _refusal(part: str, step: Step, why: str = "") -> InputError:
    settings = json.dumps({key: step[key] for key in step if key != "type"}, ensure_ascii=False)
    shown = "" if settings == "{}" else f" {settings[:90]}{'...' * (len(settings) > 90)}"
    return InputError(
        f"SentencePiece cannot express the {part} {step['type']}{shown}{why}. Export takes the "
        "presets of `hf-unigram-fix train`, and standard files from `convert`."
    )


def _read_splits(
    members: list[Step], pieces: list[str], model: Step
) -> tuple[set[str], set[str], list[Step]]:
    """The user-defined pieces, the greedy ones, and the normalizer step that Metaspace implies."""
    user_defined: set[str] = set()
    greedy: set[str] = set()
    implied = []
    for step in members:
        purpose, pattern = purpose_of(step)
        isolates = model.get("ignore_merges") and step.get("behavior") == "Isolated"
        if step == parts.metaspace("never", cut=False):
            implied = [parts.replace(" ", SPACE_MARK)]
        elif step == parts.metaspace("never"):
            if inner := next((piece for piece in pieces if SPACE_MARK in piece[1:]), None):
                raise _refusal("pre-tokenizer", step, f", which cuts the piece {inner!r}")
            implied = [parts.replace(" ", SPACE_MARK)]
        elif step["type"] == "Metaspace":
            raise _refusal("pre-tokenizer", step, ", which adds no mark before a leading space")
        elif is_guard(step) or purpose in (HIDDEN, WORDS):
            pass  # SentencePiece never gives a piece that this step cuts.
        elif isolates and purpose == USER_DEFINED:
            user_defined = set(matching(pattern, pieces))
        elif isolates and purpose == GREEDY:
            greedy = set(matching(pattern, pieces)) - user_defined
        else:
            raise _refusal("pre-tokenizer", step)
    return user_defined, greedy, implied


def _essentials(normalizers: list[Step]) -> list[Step]:
    """The step that hardens marks has two spellings, and the test on probes covers both."""
    return [step for step in normalizers if step.get("content") != HARD]


def _with_flags(model: Model, normalizers: list[Step], prefix_once: bool) -> Model:
    """The model with those whitespace flags for which `convert` would write `normalizers`."""
    blobs = (step["precompiled_charsmap"] for step in normalizers if step["type"] == "Precompiled")
    model = replace(model, charsmap=base64.b64decode(next(blobs, None) or ""))
    rule_steps, _ = rule_steps_of(model)
    longest, normalizers = 0, _essentials(normalizers)
    for flags in product((False, True), repeat=4):
        candidate = replace(model, **dict[str, Any](zip(_FLAGS, flags, strict=True)))
        expected = _essentials(with_whitespace_steps(candidate, rule_steps, prefix_once))
        if expected == normalizers and (candidate.add_dummy_prefix or not prefix_once):
            return candidate
        same = [ours == theirs for ours, theirs in zip(expected, normalizers, strict=False)]
        longest = max(longest, [*same, False].index(False))
    foreign = [
        step
        for step in normalizers
        if step["type"] not in ("Prepend", "Replace", "Precompiled", "NFC")
    ]
    raise _refusal(
        "normalizer", (foreign or normalizers[longest:] or normalizers[-1:] or PREFIX_AT_START)[0]
    )


def _added_kinds(description: Description) -> dict[str, Kind]:
    return {
        token["content"]: Kind.CONTROL if token["special"] else Kind.USER_DEFINED
        for token in description["added_tokens"]
    }


def with_added_tokens(model: Model, description: Description) -> Model:
    """The model, and after its pieces the tokens that were added to the tokenizer."""
    new = {
        piece: kind for piece, kind in _added_kinds(description).items() if piece not in model.ids
    }
    scores = model.scores + [0.0] * len(new)
    return replace(
        model, pieces=[*model.pieces, *new], scores=scores, kinds=[*model.kinds, *new.values()]
    )


def under_ids_of(model: Model, description: Description) -> Model:
    """The model with the ids of an adapter. A piece that only the folder has is never given."""
    ids, kinds = description["model"]["vocab"], _added_kinds(description)
    pieces = sorted(ids, key=ids.__getitem__)
    own = list(map(model.ids.get, pieces))
    return replace(
        model,
        pieces=pieces,
        scores=[0.0 if id_ is None else model.scores[id_] for id_ in own],
        kinds=[
            kinds.get(piece, Kind.UNUSED) if id_ is None else model.kinds[id_]
            for piece, id_ in zip(pieces, own, strict=True)
        ],
        roles={role: piece for role, piece in model.roles.items() if piece in ids},
    )


def to_model(description: Description, roles: dict[str, str]) -> Model:
    """Raises InputError, naming the step, if SentencePiece cannot do what the pipeline does."""
    model = description["model"]
    if not (is_bpe(model) or is_unigram(model)):
        raise _refusal("model", {"type": model["type"]})
    ids = model_ids(model)
    pieces = sorted(ids, key=ids.__getitem__)
    members = steps(description, "pre_tokenizer")
    prefix_once = members[: len(PREFIX_AT_START)] == PREFIX_AT_START
    members = members[len(PREFIX_AT_START) * prefix_once :]
    user_defined, greedy, implied = _read_splits(members, pieces, model)
    unknown = unknown_token(model)
    has_unknown = unknown in ids or model.get("byte_fallback")
    if not has_unknown or sorted(ids.values()) != list(range(len(model["vocab"]))):
        raise InputError(
            "SentencePiece needs an unknown token, and no gap in the ids. Train with an unk_token."
        )

    if is_bpe(model):
        for option in ("dropout", "continuing_subword_prefix", "end_of_word_suffix"):
            if model.get(option):
                raise _refusal("model", {"type": model["type"], option: model[option]})
        scores = bpe_scores(model, pieces, greedy)
    else:
        scores = np.array([score for _, score in model["vocab"]], np.float32).tolist()
        user_defined = {
            piece
            for piece, score in zip(pieces, scores, strict=True)
            if score == symbol_score(piece)
        }
    kinds = _added_kinds(description) | dict.fromkeys(user_defined, Kind.USER_DEFINED)
    kinds |= {unknown: Kind.UNKNOWN} if unknown else {}
    kinds |= dict.fromkeys(BYTE_PIECES if model.get("byte_fallback") else (), Kind.BYTE)
    for id_, piece in enumerate(pieces):
        if match := _UNUSED_NAME.fullmatch(piece):
            pieces[id_] = "".join(chr(int(point[2:], 16)) for point in match[1].split())
            kinds[pieces[id_]] = Kind.UNUSED
        elif "\0" in piece:
            warnings.warn(
                "SentencePiece has no pieces with a NUL, so text with one may differ.", stacklevel=2
            )
            pieces[id_] = unused_name(piece)
            kinds[pieces[id_]] = Kind.UNUSED
    bare = Model(
        algorithm=model["type"].lower(),
        pieces=pieces,
        scores=scores,
        kinds=[kinds.get(piece, Kind.NORMAL) for piece in pieces],
        byte_fallback=bool(model.get("byte_fallback")),
        roles=roles,
    )
    return _with_flags(bare, steps(description, "normalizer") + implied, prefix_once)
