"""From a tokenizer to the nearest vocabulary that llama.cpp runs, and what keeps it from exact."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from ...errors import InputError
from ...hf.compat import build, describe
from ...hf.description import SPACE_MARK, Description, steps, token_ids, token_names
from ...hf.folder import Folder
from ...hf.patterns import name_of
from ...hf.pipeline import Pipeline
from ...hf.references import tokens_around_text
from ...hf.spelling import MarkedSpaces
from ...hf.typed_marks import tokens_of_typed_marks
from ...hf.word_readers import word_reader
from ...spm.model import Model, PieceType
from ..byte_level import cutting_patterns, obstacles_around_merges
from ..merge_proof import unbuilt_pieces
from ..opened import OpenedTokenizer
from ..sentencepiece.export import model_of
from ..sentencepiece.export_pipeline import EXPORT_ADVICE, find_charsmap
from .chat import with_chat_templates
from .patterns import BUILT_IN, names_for
from .stopping import stopping_at, stops_of_model
from .vocabulary import (
    BYTE_BPE,
    BYTE_UNIGRAM,
    NAME,
    ROLES,
    SCORED_BPE,
    UNIGRAM,
    Vocabulary,
    padding_token,
)

_EXACT_PATTERNS = "Train with --pattern qwen3.5, qwen2, llama3 or gpt2."
_EXACT_MODELS = "Train with --model bpe or with --preset byte-level."


class Nearest(NamedTuple):
    vocabulary: Vocabulary
    obstacles: list[str]  # Those that show in the tokenizer's settings.


def nearest_vocabulary(tokenizer: OpenedTokenizer) -> Nearest:
    """Raises InputError if llama.cpp has nothing like this tokenizer."""
    if tokenizer.is_byte_level_bpe:
        vocabulary, obstacles = _byte_bpe(tokenizer.description)
    elif tokenizer.has_plain_pieces and tokenizer.spelling == MarkedSpaces():
        vocabulary, obstacles = _scored(tokenizer)
    else:
        raise InputError(
            'Export to llama.cpp takes BPE over bytes, and BPE or Unigram with "▁" for a space. '
            f"This {tokenizer.model_type} tokenizer is neither. {_EXACT_MODELS}"
        )
    vocabulary = _with_roles(vocabulary, tokenizer.folder)
    vocabulary = stopping_at(vocabulary, stops_of_model(tokenizer))
    return Nearest(with_chat_templates(vocabulary, tokenizer.folder), obstacles)


def _with_roles(vocabulary: Vocabulary, folder: Folder) -> Vocabulary:
    """The vocabulary with the folder's special ids, and where they go."""
    before, after = tokens_around_text(folder.description)
    tokens = folder.roles()
    if before:
        tokens.setdefault("bos_token", before[0])
    if after:
        tokens.setdefault("eos_token", after[-1])
    if "eos_token" in tokens:  # Without a start token, llama.cpp would take some piece for one.
        tokens.setdefault("bos_token", tokens["eos_token"])

    ids = token_ids(folder.description)
    role_ids = {role: ids[tokens[f"{role}_token"]] for role in ROLES if f"{role}_token" in tokens}
    return replace(
        vocabulary,
        role_ids=vocabulary.role_ids | role_ids,
        add_bos=bool(before),
        add_eos=bool(after),
    )


def _with_added_tokens(vocabulary: Vocabulary, description: Description) -> Vocabulary:
    """llama.cpp matches an added token in the raw text, so it is spelled as it is typed."""
    tokens = list(vocabulary.tokens)
    token_types = list(vocabulary.token_types)
    for token in description["added_tokens"]:
        id_ = token["id"]
        tokens[id_] = token["content"]
        if token_types[id_] != PieceType.UNKNOWN:
            token_types[id_] = PieceType.CONTROL if token["special"] else PieceType.USER_DEFINED
    _check_tokens(tokens)
    return replace(vocabulary, tokens=tokens, token_types=token_types)


def _printing_spaces(vocabulary: Vocabulary, description: Description) -> Vocabulary:
    """llama.cpp matches and prints a user-defined token as it is written, so that gets spaces.

    A token that no spaces match in the tokenizer must not match them here. It becomes a normal
    piece, whose marks are printed as spaces too.
    """
    unmatched = tokens_of_typed_marks(description)
    tokens = list(vocabulary.tokens)
    token_types = list(vocabulary.token_types)
    for id_, token in enumerate(tokens):
        if token_types[id_] != PieceType.USER_DEFINED:
            continue
        if token in unmatched:
            token_types[id_] = PieceType.NORMAL
        if token not in unmatched or vocabulary.type == BYTE_UNIGRAM:
            tokens[id_] = token.replace(SPACE_MARK, " ")
    _check_tokens(tokens)
    return replace(vocabulary, tokens=tokens, token_types=token_types)


def _check_tokens(tokens: list[str]) -> None:
    seen = set()
    for token in tokens:
        if not token or "\0" in token or token in seen:
            raise InputError(
                f"llama.cpp cannot load a token that is empty, has a NUL or stands twice, as "
                f"{token!r} does. Rename it."
            )
        seen.add(token)


def _byte_bpe(description: Description) -> Nearest:
    names = token_names(description)
    ids = range(max(names) + 1)
    pattern_name, obstacles = _choose_pattern(description)
    vocabulary = Vocabulary(
        type=BYTE_BPE,
        tokens=[names.get(id_, padding_token(id_)) for id_ in ids],
        token_types=[PieceType.NORMAL if id_ in names else PieceType.UNUSED for id_ in ids],
        merges=[(left, right) for left, right in description["model"]["merges"]],
        pattern_name=pattern_name,
    )
    if not vocabulary.merges:
        raise InputError("llama.cpp cannot load BPE without merges. Train a larger vocabulary.")
    obstacles += obstacles_around_merges(description, NAME)
    return Nearest(_with_added_tokens(vocabulary, description), obstacles)


def _choose_pattern(description: Description) -> tuple[str, list[str]]:
    """The name of the built-in pattern that suits best, and the obstacle if it is not the same."""
    names = names_for(cutting_patterns(description))
    if not names:
        obstacle = (
            f"llama.cpp has no built-in pattern that we know to cut like this. {_EXACT_PATTERNS}"
        )
        return "default", [obstacle]

    approximated = BUILT_IN[names[0]].approximates
    if approximated:
        obstacle = (
            f"llama.cpp only approximates the pattern {name_of(approximated)}, and cuts otherwise "
            f"at combining marks and at capitals outside ASCII. {_EXACT_PATTERNS}"
        )
        return names[0], [obstacle]

    # A name also decides whether a word that is a piece is taken whole. That matters only for a
    # piece that the merges do not build.
    model = description["model"]
    added = {token["content"] for token in description["added_tokens"]}
    if set(unbuilt_pieces(model["merges"], model["vocab"])) - added:
        takes_whole_words = bool(model.get("ignore_merges"))
        names.sort(key=lambda name: BUILT_IN[name].takes_whole_words != takes_whole_words)
    return names[0], []


def _scored(tokenizer: OpenedTokenizer) -> Nearest:
    description = tokenizer.description
    model, pipeline_obstacle = nearest_model(tokenizer)
    vocabulary = Vocabulary(
        type=SCORED_BPE,
        tokens=_piece_names(model, description),
        token_types=list(model.piece_types),
        scores=model.scores,
        add_space_prefix=model.add_dummy_prefix,
        role_ids={"unk": model.unk_id} if model.unk_id >= 0 else {},
    )
    if model.is_bpe:
        obstacles = _scored_bpe_obstacles(model)
    else:
        vocabulary, obstacles = _as_unigram(vocabulary, model, tokenizer)
    if pipeline_obstacle:
        obstacles.append(pipeline_obstacle)
    vocabulary = _with_added_tokens(vocabulary, description)
    return Nearest(_printing_spaces(vocabulary, description), obstacles)


def _piece_names(model: Model, description: Description) -> list[str]:
    """The tokenizer's own names, under which no text gives an unused piece. A NUL is escaped."""
    names = token_names(description)
    if sorted(names) != list(range(len(model.pieces))):
        raise InputError(
            "The tokenizer's ids have a gap, or are not those of its model. Make the file again."
        )
    return [names[id_].replace("\0", "<NUL>") for id_ in range(len(model.pieces))]


def _scored_bpe_obstacles(model: Model) -> list[str]:
    obstacles = []
    if not model.byte_fallback:
        obstacles.append(
            "With BPE, llama.cpp fails on a character that has no piece, unless there are byte "
            "pieces. Train with --byte-fallback."
        )
    if model.charsmap or model.remove_extra_whitespaces:
        obstacles.append(
            "With BPE, llama.cpp neither normalizes text nor squeezes spaces, and the tokenizer "
            "does. Train with the preset llm."
        )
    return obstacles


def _as_unigram(vocabulary: Vocabulary, model: Model, tokenizer: OpenedTokenizer) -> Nearest:
    """The type with byte fallback has no normalizer and no prefix. The other has both."""
    changes_text = model.charsmap or model.remove_extra_whitespaces or model.add_dummy_prefix
    if model.byte_fallback and not changes_text:
        tokens = [token.replace(SPACE_MARK, " ") for token in vocabulary.tokens]
        obstacle = (
            "With Unigram and byte fallback, llama.cpp puts tied pieces in the other order, as in "
            f"a long run of spaces. The text stays the same. {_EXACT_MODELS}"
        )
        return Nearest(replace(vocabulary, type=BYTE_UNIGRAM, tokens=tokens), [obstacle])

    if model.unk_id < 0:
        raise InputError(f"With Unigram, llama.cpp needs an unknown token. {_EXACT_MODELS}")
    obstacles = []
    if model.byte_fallback:
        obstacles.append(
            "With Unigram behind a normalizer or a prefix, llama.cpp has no byte fallback, and "
            f"gives the unknown token. {_EXACT_MODELS}"
        )
    if not (tokenizer.is_standard and _has_float32_scores(tokenizer.description)):
        obstacles.append(
            "llama.cpp keeps scores in float32 and adds them in float64. The tokenizer does not, "
            f"so pieces that nearly tie may come in another order. {_EXACT_MODELS}"
        )
    unigram = replace(
        vocabulary,
        type=UNIGRAM,
        charsmap=model.charsmap,
        remove_extra_whitespaces=model.remove_extra_whitespaces,
    )
    return Nearest(unigram, obstacles)


def _has_float32_scores(description: Description) -> bool:
    """Whether `tokenizers` holds each score as a float32 would."""
    loaded = describe(build(description))
    scores = np.array([score for _, score in loaded["model"]["vocab"]])
    return bool(np.all(scores == scores.astype(np.float32)))


class NearestModel(NamedTuple):
    model: Model
    obstacle: str | None  # Why the model's normalizer is only near the tokenizer's pipeline.


def nearest_model(tokenizer: OpenedTokenizer) -> NearestModel:
    """The SentencePiece model that the scored types start from, or else an InputError."""
    try:
        return NearestModel(model_of(tokenizer), obstacle=None)
    except InputError as error:
        reason = str(error).removesuffix(EXPORT_ADVICE)

    description = tokenizer.description
    bare = description | {"normalizer": None, "pre_tokenizer": None}
    model = replace(
        model_of(OpenedTokenizer(replace(tokenizer.folder, description=bare))),
        charsmap=find_charsmap(steps(description, "normalizer")),
        add_dummy_prefix=_words_of(description, "a").startswith(SPACE_MARK),
        remove_extra_whitespaces=_words_of(description, "a  b") == _words_of(description, "a b"),
        escape_whitespaces=True,
    )
    obstacle = (
        f"llama.cpp follows SentencePiece here, and {reason} Train with a preset, or `convert` the "
        "model's own .model file."
    )
    return NearestModel(model, obstacle)


def _words_of(description: Description, text: str) -> str:
    """The words that the pipeline makes of a text, sorted and joined."""
    pipeline = Pipeline.from_description(description).with_added([])
    counts = word_reader(pipeline).count([text])
    return "".join(word * counts[word] for word in sorted(counts, reverse=True))
