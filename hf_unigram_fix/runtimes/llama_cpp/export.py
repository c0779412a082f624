"""From a tokenizer to the nearest vocabulary that llama.cpp runs, and what keeps it from exact."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from ...bridge.adapter import build_any, is_adapter
from ...errors import InputError
from ...hf.compat import describe
from ...hf.config import chat_templates
from ...hf.description import SPACE_MARK, Description, token_ids, token_names
from ...hf.folder import Folder
from ...hf.models import has_affixes, is_bpe, is_unigram
from ...hf.pipeline import Pipeline
from ...hf.references import frame_tokens
from ...hf.spelling import MarkedSpaces
from ...learning.patterns import name_of
from ...spm.model import Model, PieceType
from ..byte_level import cutting_patterns, is_byte_level_bpe, obstacles_around_merges
from ..merge_proof import unbuilt_pieces
from .patterns import BUILT_IN, names_for
from .scored import nearest_model
from .vocabulary import BYTE_BPE, BYTE_UNIGRAM, NAME, ROLES, SCORED_BPE, UNIGRAM, Vocabulary

_EXACT_PATTERNS = "Train with --pattern qwen3.5, qwen2, llama3 or gpt2."
_EXACT_MODELS = "Train with --model bpe or with --preset byte-level."


class Nearest(NamedTuple):
    vocabulary: Vocabulary
    obstacles: list[str]  # Those that show in the tokenizer's settings.


def nearest_vocabulary(folder: Folder) -> Nearest:
    """Raises InputError if llama.cpp has nothing like this tokenizer."""
    description = folder.description
    if is_byte_level_bpe(description):
        vocabulary, obstacles = _byte_bpe(description)
    elif _has_scored_form(description):
        vocabulary, obstacles = _scored(folder)
    else:
        raise InputError(
            'Export to llama.cpp takes BPE over bytes, and BPE or Unigram with "▁" for a space. '
            f"This {description['model']['type']} tokenizer is neither. {_EXACT_MODELS}"
        )
    return Nearest(_with_roles(vocabulary, folder), obstacles)


def _has_scored_form(description: Description) -> bool:
    if is_adapter(description):
        return True
    model = description["model"]
    has_marks = Pipeline.from_description(description).spelling == MarkedSpaces()
    return (is_bpe(model) or is_unigram(model)) and has_marks and not has_affixes(model)


def _with_roles(vocabulary: Vocabulary, folder: Folder) -> Vocabulary:
    """The vocabulary with the folder's special ids, its frame and its chat templates."""
    before, after = frame_tokens(folder.description)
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
        chat_templates=chat_templates(folder.config),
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


def _check_tokens(tokens: list[str]) -> None:
    seen = set()
    for token in tokens:
        if not token or "\0" in token or token in seen:
            raise InputError(
                f"llama.cpp cannot load a token that is empty, has a NUL or stands twice, as "
                f"{token!r} does. Rename it."
            )
        seen.add(token)


def padding_token(id_: int) -> str:
    """The usual name for an id that has no token."""
    return f"[PAD{id_}]"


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


def _scored(folder: Folder) -> Nearest:
    description = folder.description
    model, pipeline_obstacle = nearest_model(folder)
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
        vocabulary, obstacles = _as_unigram(vocabulary, model, description)
    if pipeline_obstacle:
        obstacles.append(pipeline_obstacle)
    return Nearest(_with_added_tokens(vocabulary, description), obstacles)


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


def _as_unigram(vocabulary: Vocabulary, model: Model, description: Description) -> Nearest:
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
    if not _adds_scores_alike(description):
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


def _adds_scores_alike(description: Description) -> bool:
    """Whether `tokenizers` holds each score as a float32 would. An adapter adds in float32."""
    if is_adapter(description):
        return False
    loaded = describe(build_any(description))
    scores = np.array([score for _, score in loaded["model"]["vocab"]])
    return bool(np.all(scores == scores.astype(np.float32)))
