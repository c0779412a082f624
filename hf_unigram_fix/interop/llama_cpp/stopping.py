"""The tokens at which generation stops: those of a model, and those that llama.cpp would take."""

from collections.abc import Iterable
from contextlib import suppress
from dataclasses import replace
from typing import Any

from ...errors import InputError
from ...hf.chat_templates import end_of_turn
from ...hf.config import GENERATION_CONFIG_FILE, MODEL_CONFIG_FILE, chat_templates
from ...hf.description import token_ids
from ..opened import OpenedTokenizer
from .vocabulary import Vocabulary

_FURTHER_ROLES = ("eot", "eom")  # The end of a turn, and of a message.
_STOPPING_ROLES = ("eos", *_FURTHER_ROLES)
# Those for filling in code stop it too. They are a model's own, and we give them to no token.
_INFILL_ROLES = ("fim_pad", "fim_rep", "fim_sep")

# llama.cpp also stops at these, whatever the file says.
_STOPPING_NAMES = frozenset(
    """
    </s> <EOT> <end_of_turn> <end_of_utterance> <eos> <turn|> <|calls|> <|call|> <|end_of_text|>
    <|endoftext|> <|end|> <|eom_id|> <|eot_id|> <|flush|> <|im_end|> <|return|> <|tool_response>
    <｜end▁of▁sentence｜> [EOS] [EOT] _<EOT>
    """.split()  # noqa: SIM905
)
# But never at the first token of a row, if the vocabulary has the others too.
_OVERRULED = (
    ("<|end|>", "<|return|>", "<|call|>"),
    ("<|end|>", "<|flush|>", "<|calls|>"),
    ("</s>", "<|tool_response>"),
)


def stops_of_model(tokenizer: OpenedTokenizer) -> list[int]:
    """The ids at which transformers stops. Without a model's files, the chat template tells."""
    listed = _listed_ids(tokenizer)
    if listed:
        return listed
    description = tokenizer.description
    template = chat_templates(tokenizer.folder.config).get("default")
    specials = [token["content"] for token in description["added_tokens"] if token["special"]]
    with suppress(InputError):  # A template that takes none of our short chats tells nothing.
        token = end_of_turn(template, specials) if template else None
        if token is not None:
            return [token_ids(description)[token]]
    return []


def _listed_ids(tokenizer: OpenedTokenizer) -> list[int]:
    source = tokenizer.source
    if source is None:
        return []
    ids = _eos_ids(source.read_json(GENERATION_CONFIG_FILE))
    if ids:
        return [id_ for id_ in ids if id_ in tokenizer.tokens]
    # A config that nobody has filled in has its class's default here, which may be any piece.
    added = {token["id"] for token in tokenizer.description["added_tokens"]}
    return [id_ for id_ in _eos_ids(source.read_json(MODEL_CONFIG_FILE)) if id_ in added]


def _eos_ids(config: dict[str, Any]) -> list[int]:
    value = config.get("eos_token_id")
    return [id_ for id_ in (value if isinstance(value, list) else [value]) if type(id_) is int]


def stops_by_key(vocabulary: Vocabulary) -> dict[str, int]:
    role_ids = vocabulary.role_ids
    return {role: role_ids[role] for role in _STOPPING_ROLES if role in role_ids}


def stops_in_llama_cpp(vocabulary: Vocabulary) -> set[int]:
    ids = vocabulary.ids()
    stops = {ids[name] for name in _STOPPING_NAMES & ids.keys()}
    stops.update(stops_by_key(vocabulary).values())
    stops.update(id_ for role, id_ in vocabulary.role_ids.items() if role in _INFILL_ROLES)
    for names in _OVERRULED:
        if all(name in ids for name in names):
            stops.discard(ids[names[0]])
    return stops


def stopping_at(vocabulary: Vocabulary, wanted: Iterable[int]) -> Vocabulary:
    """The vocabulary with as many of these ids under a key as there are keys for.

    Those that stop llama.cpp by their name come last. Its older builds know fewer names.
    """
    role_ids = dict(vocabulary.role_ids)
    others = [id_ for id_ in dict.fromkeys(wanted) if id_ != role_ids.get("eos")]
    others.sort(key=lambda id_: vocabulary.tokens[id_] in _STOPPING_NAMES)
    chosen = others[: len(_FURTHER_ROLES)]

    # An id that has its key already keeps it.
    free_roles = [role for role in _FURTHER_ROLES if role_ids.get(role) not in chosen]
    taken = [role_ids[role] for role in _FURTHER_ROLES if role not in free_roles]
    role_ids.update(zip(free_roles, (id_ for id_ in chosen if id_ not in taken), strict=False))
    return replace(vocabulary, role_ids=role_ids)


def wrong_stops(vocabulary: Vocabulary, tokenizer: OpenedTokenizer) -> str | None:
    """A sentence on where llama.cpp would go on generating, or would stop too early."""
    wanted = stops_of_model(tokenizer)
    stops = stops_in_llama_cpp(vocabulary)
    missed = [tokenizer.tokens[id_] for id_ in wanted if id_ not in stops]
    if missed:
        return (
            f"llama.cpp does not stop generating at {', '.join(map(repr, missed))}, and the model "
            "does. A file can name three such tokens (eos_token_id, eot_token_id, eom_token_id). "
            f"`export` fills those in. If they are too few, list fewer in {GENERATION_CONFIG_FILE}."
        )
    added = {token["id"] for token in tokenizer.description["added_tokens"]}
    for role in _FURTHER_ROLES:
        id_ = vocabulary.role_ids.get(role)
        if id_ is not None and id_ not in (*wanted, *added):
            return (
                f"tokenizer.ggml.{role}_token_id stops llama.cpp at the ordinary token "
                f"{vocabulary.tokens[id_]!r}."
            )
    return None
