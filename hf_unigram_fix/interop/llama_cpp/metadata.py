"""Between a `Vocabulary` and the keys of a GGUF file, with the defaults that llama.cpp assumes."""

import re
from collections.abc import Mapping
from typing import Any

from ...errors import InputError
from ...spm.charsmap import replacements_of
from ...spm.model import PieceType
from .patterns import BUILT_IN
from .vocabulary import BYTE_BPE, BYTE_UNIGRAM, SCORED_BPE, TYPES, UNIGRAM, Vocabulary

MODEL_NAME = "general.name"

GGML = "tokenizer.ggml."
CHAT_TEMPLATE = "tokenizer.chat_template"
OTHER_CHAT_TEMPLATES = "tokenizer.chat_templates"  # It lists their names.
# A role's key has its name, unless the format spells that otherwise.
_ROLE_KEY = re.compile(re.escape(GGML) + r"(\w+)_token_id")
_NAME_IN_KEY = {"unk": "unknown", "sep": "seperator", "pad": "padding"}
_ROLE_IN_KEY = {name: role for role, name in _NAME_IN_KEY.items()}
# These describe one vocabulary, and must not stay beside another that has none of them.
_KEYS_OF_THE_PIECES = (
    f"{GGML}scores",
    f"{GGML}merges",
    f"{GGML}precompiled_charsmap",
    "tokenizer.huggingface.json",
)
_DEFAULT_ROLE_IDS = {
    BYTE_BPE: {"bos": 11, "eos": 11},
    SCORED_BPE: {"unk": 0, "bos": 1, "eos": 2},
    UNIGRAM: {"pad": 0, "eos": 1, "unk": 2},
    BYTE_UNIGRAM: {"unk": 0, "bos": 1, "eos": 2, "pad": 3},
}


def role_key(role: str) -> str:
    return f"{GGML}{_NAME_IN_KEY.get(role, role)}_token_id"


def role_ids_in(metadata: Mapping[str, Any]) -> dict[str, int]:
    """The id under each key that names a token. llama.cpp ignores one that is out of range."""
    size = len(metadata.get(f"{GGML}tokens", ()))
    role_ids = {}
    for key, id_ in metadata.items():
        found = _ROLE_KEY.fullmatch(key)
        if found and type(id_) is int and 0 <= id_ < size:
            role_ids[_ROLE_IN_KEY.get(found[1], found[1])] = id_
    return role_ids


def is_replaced(key: str, new_metadata: Mapping[str, Any]) -> bool:
    """Whether a model's key goes when the model gets another tokenizer. All others stay."""
    if key.startswith(CHAT_TEMPLATE):
        return any(new_key.startswith(CHAT_TEMPLATE) for new_key in new_metadata)
    return key in new_metadata or key in _KEYS_OF_THE_PIECES or bool(_ROLE_KEY.fullmatch(key))


def to_metadata(vocabulary: Vocabulary) -> dict[str, Any]:
    """The value of each key. Every flag is written, so that no default of llama.cpp applies."""
    values: dict[str, Any] = {
        "model": vocabulary.type,
        "pre": vocabulary.pattern_name,
        "tokens": vocabulary.tokens,
        "token_type": [int(token_type) for token_type in vocabulary.token_types],
        "scores": [float(score) for score in vocabulary.scores],
        "merges": [f"{left} {right}" for left, right in vocabulary.merges],
        "precompiled_charsmap": vocabulary.charsmap,
        "add_space_prefix": vocabulary.add_space_prefix,
        "remove_extra_whitespaces": vocabulary.remove_extra_whitespaces,
        "add_bos_token": vocabulary.add_bos,
        "add_eos_token": vocabulary.add_eos,
    }
    metadata = {GGML + key: value for key, value in values.items()}
    metadata |= {role_key(role): id_ for role, id_ in vocabulary.role_ids.items()}

    other_names = []
    for name, template in vocabulary.chat_templates.items():
        if name == "default":
            metadata[CHAT_TEMPLATE] = template
        else:
            other_names.append(re.sub("[^A-Za-z0-9]", "_", name))
            metadata[f"{CHAT_TEMPLATE}.{other_names[-1]}"] = template
    metadata[OTHER_CHAT_TEMPLATES] = other_names
    return {key: value for key, value in metadata.items() if value not in ([], b"")}


def from_metadata(metadata: Mapping[str, Any], name: str) -> Vocabulary:
    """The vocabulary as llama.cpp would load it. `name` is what an error calls the file."""

    def value(key: str, default: Any, item_type: type | None = None) -> Any:
        found = metadata.get(GGML + key, default)
        is_right = type(found) is type(default)
        if is_right and item_type is not None:
            is_right = all(type(item) is item_type for item in found)
        if not is_right:
            raise _damaged(name, f"{GGML}{key} has a value of the wrong type")
        return found

    tokens = value("tokens", [], str)
    vocabulary_type = value("model", "")
    _check_type(vocabulary_type, tokens, name)

    pattern_name = value("pre", "") or "default"
    built_in = BUILT_IN.get(pattern_name) if vocabulary_type == BYTE_BPE else None
    adds_bos = vocabulary_type == SCORED_BPE or (built_in is not None and built_in.adds_bos)

    vocabulary = Vocabulary(
        type=vocabulary_type,
        tokens=[token.partition("\0")[0] or f"[EMPTY_{id_}]" for id_, token in enumerate(tokens)],
        token_types=value("token_type", [int(PieceType.NORMAL)] * len(tokens), int)[: len(tokens)],
        scores=value("scores", [0.0] * len(tokens), float)[: len(tokens)],
        merges=[_parse_merge(merge) for merge in value("merges", [], str)],
        pattern_name=pattern_name,
        add_space_prefix=value("add_space_prefix", vocabulary_type == SCORED_BPE),
        remove_extra_whitespaces=value("remove_extra_whitespaces", False),
        charsmap=bytes(byte & 0xFF for byte in value("precompiled_charsmap", [], int)),
        role_ids=_DEFAULT_ROLE_IDS[vocabulary_type] | role_ids_in(metadata),
        add_bos=value("add_bos_token", adds_bos),
        add_eos=value("add_eos_token", vocabulary_type == UNIGRAM),
        chat_templates={"default": str(metadata.get(CHAT_TEMPLATE, ""))},
        model_name=str(metadata.get(MODEL_NAME, "")),
    )
    _check_loads(vocabulary, name)
    return vocabulary


def _parse_merge(merge: str) -> tuple[str, str]:
    left, _, right = merge[1:].partition(" ")  # The first character may itself be a space.
    return merge[:1] + left, right


def _check_type(vocabulary_type: str, tokens: list[str], name: str) -> None:
    if not tokens:
        raise InputError(
            f"{name} has no vocabulary. Name the GGUF file of a language model, or the first part "
            "of a split one."
        )
    if vocabulary_type not in TYPES:
        raise InputError(
            f"{name} has a vocabulary of the type {vocabulary_type!r}, and only "
            f"{', '.join(TYPES)} can be checked. Compare the ids with llama-tokenize."
        )


def _check_loads(vocabulary: Vocabulary, name: str) -> None:
    size = len(vocabulary.tokens)
    if len(vocabulary.scores) < size or len(vocabulary.token_types) < size:
        raise _damaged(name, "it has fewer scores or types than tokens")
    if len(vocabulary.ids()) < size:
        raise _damaged(name, "a token stands twice in it")
    replacements_of(vocabulary.charsmap)  # Reading all of it raises if it is damaged.


def _damaged(name: str, cause: str) -> InputError:
    return InputError(f"llama.cpp would not load {name}: {cause}. Make the file again.")
