"""From a description back to a SentencePiece model.

Start at `model_of`. An adapter holds its model already, which may only need other ids. A standard
description is read back step by step.
"""

from dataclasses import replace

import numpy as np

from ...conventions import BYTE_PIECES, symbol_score
from ...corpus.piece_rules import PieceRules
from ...errors import InputError
from ...hf.description import ADAPTER_KEY, Description, steps
from ...hf.models import ModelJson, is_bpe, is_unigram, model_ids, unknown_token
from ...hf.typed_marks import taking_marks_for_spaces
from ...settings import Settings
from ...spm.model import BPE, PIECE_RULES, UNIGRAM, Model, PieceType
from ..opened import OpenedTokenizer
from .export_pipeline import read_pre_tokenizer, refusal, with_normalizer
from .form_parts import parse_unused_name, unused_name
from .numbering import pieces_in_id_order
from .trained_bpe import bpe_scores

_ROLES = ("bos", "eos", "pad")
_UNSUPPORTED_BPE_OPTIONS = ("dropout", "continuing_subword_prefix", "end_of_word_suffix")


def model_of(tokenizer: OpenedTokenizer) -> Model:
    """The model with the tokenizer's ids. Raises InputError if SentencePiece cannot express it."""
    description = tokenizer.description
    model = tokenizer.inner_model
    if model is None:
        tokens = {role: tokenizer.folder.roles().get(f"{role}_token") for role in _ROLES}
        model = _to_model(description, {role: token for role, token in tokens.items() if token})
    elif description[ADAPTER_KEY].get("ids") == "folder":
        model = _with_folder_ids(model, description)
    return _with_added_tokens(model, description)


def model_with_piece_rules(tokenizer: OpenedTokenizer) -> Model:
    """`model_of`, with the rules that it was trained under, so that `convert` brings them back."""
    model = model_of(tokenizer)
    if model.piece_rules is not None:  # An adapter's model has its own.
        return model
    settings = Settings.recorded_in(tokenizer.folder.config)
    rules = PieceRules.of(settings, tokenizer.pipeline)
    return replace(
        model,
        piece_rules={name: getattr(rules, name) for name in PIECE_RULES},
        max_piece_length=settings.max_piece_length,
    )


def _to_model(description: Description, roles: dict[str, str]) -> Model:
    """The SentencePiece model that gives the ids of a standard description.

    `roles` has the pieces for "bos", "eos" and "pad". Raises InputError, naming the step, if
    SentencePiece cannot do what the pipeline does.
    """
    model_json = description["model"]
    if not (is_bpe(model_json) or is_unigram(model_json)):
        raise refusal("model", {"type": model_json["type"]})
    ids = model_ids(model_json)
    entries = pieces_in_id_order(ids)
    pre_tokenizer = read_pre_tokenizer(description, entries)
    _check_vocabulary(model_json, ids)

    if is_bpe(model_json):
        _check_bpe_options(model_json)
        algorithm = BPE
        scores = bpe_scores(model_json, entries, pre_tokenizer.greedy)
        user_defined = pre_tokenizer.user_defined
    else:
        algorithm = UNIGRAM
        scores = np.array([score for _, score in model_json["vocab"]], np.float32).tolist()
        user_defined = _scored_as_symbols(entries, scores)

    pieces, unused = _restore_unused_pieces(entries)
    piece_types = _special_piece_types(description, user_defined, unused)
    model = Model(
        algorithm=algorithm,
        pieces=pieces,
        scores=scores,
        piece_types=[piece_types.get(piece, PieceType.NORMAL) for piece in pieces],
        byte_fallback=bool(model_json.get("byte_fallback")),
        roles=roles,
    )
    normalizers = steps(taking_marks_for_spaces(description), "normalizer")
    normalizers += pre_tokenizer.implied_normalizers
    return with_normalizer(model, normalizers, pre_tokenizer.prefix_once)


def _check_vocabulary(model_json: ModelJson, ids: dict[str, int]) -> None:
    handles_unknown_text = unknown_token(model_json) in ids or model_json.get("byte_fallback")
    has_every_id = sorted(ids.values()) == list(range(len(model_json["vocab"])))
    if not handles_unknown_text or not has_every_id:
        raise InputError(
            "SentencePiece needs an unknown token, and no gap in the ids. Train with an unk_token."
        )


def _check_bpe_options(model_json: ModelJson) -> None:
    for option in _UNSUPPORTED_BPE_OPTIONS:
        if model_json.get(option):
            raise refusal("model", {"type": model_json["type"], option: model_json[option]})


def _scored_as_symbols(entries: list[str], scores: list[float]) -> set[str]:
    """The user-defined pieces of a Unigram model, which only their scores tell from the others."""
    return {
        entry for entry, score in zip(entries, scores, strict=True) if score == symbol_score(entry)
    }


def _restore_unused_pieces(entries: list[str]) -> tuple[list[str], set[str]]:
    """The piece for each entry of the vocabulary, and the set of those pieces that are unused.

    An unused piece that conversion renamed gets its text back. An entry with a NUL, which no piece
    can have, is renamed and becomes unused.
    """
    pieces = list(entries)
    unused = set()
    for id_, entry in enumerate(entries):
        original = parse_unused_name(entry)
        if original is not None:
            pieces[id_] = original
            unused.add(original)
        elif "\0" in entry:
            pieces[id_] = unused_name(entry)
            unused.add(pieces[id_])
    return pieces, unused


def _special_piece_types(
    description: Description, user_defined: set[str], unused: set[str]
) -> dict[str, PieceType]:
    """The type of each piece that is not a normal one. Of two types, the later one here wins."""
    model_json = description["model"]
    piece_types = _added_token_types(description)
    piece_types |= dict.fromkeys(user_defined, PieceType.USER_DEFINED)
    unknown = unknown_token(model_json)
    if unknown:
        piece_types[unknown] = PieceType.UNKNOWN
    if model_json.get("byte_fallback"):
        piece_types |= dict.fromkeys(BYTE_PIECES, PieceType.BYTE)
    piece_types |= dict.fromkeys(unused, PieceType.UNUSED)
    return piece_types


def _added_token_types(description: Description) -> dict[str, PieceType]:
    """The type of piece that each added token becomes."""
    return {
        token["content"]: PieceType.CONTROL if token["special"] else PieceType.USER_DEFINED
        for token in description["added_tokens"]
    }


def _with_folder_ids(model: Model, description: Description) -> Model:
    """The model of an adapter, under the folder ids in the adapter's description.

    A piece that only the folder has becomes an unused piece, unless it is an added token.
    """
    folder_ids = description["model"]["vocab"]
    added_types = _added_token_types(description)
    pieces = pieces_in_id_order(folder_ids)
    scores = []
    piece_types = []
    for piece in pieces:
        model_id = model.ids.get(piece)
        if model_id is None:
            scores.append(0.0)
            piece_types.append(added_types.get(piece, PieceType.UNUSED))
        else:
            scores.append(model.scores[model_id])
            piece_types.append(model.piece_types[model_id])
    roles = {role: piece for role, piece in model.roles.items() if piece in folder_ids}
    return replace(model, pieces=pieces, scores=scores, piece_types=piece_types, roles=roles)


def _with_added_tokens(model: Model, description: Description) -> Model:
    """The model, and after its pieces the tokens that were added to the tokenizer."""
    added_types = _added_token_types(description)
    new_pieces = [token for token in added_types if token not in model.ids]
    return replace(
        model,
        pieces=model.pieces + new_pieces,
        scores=model.scores + [0.0] * len(new_pieces),
        piece_types=model.piece_types + [added_types[piece] for piece in new_pieces],
    )
