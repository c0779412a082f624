"""Fitting a vocabulary to the GGUF model that it is to go into."""

from dataclasses import replace
from pathlib import Path

from ...errors import InputError, warn
from ...hf.config import MODEL_CONFIG_FILE, RESIZED_KEY, chat_templates
from ...hf.folder import ID_MAP_FILE, TOKENIZER_FILE
from ...hf.references import referenced_tokens
from ...outputs.folder import kept_after_the_weights
from ...reports.text import piece_list
from ...spm.model import PieceType
from ..opened import OpenedTokenizer
from ..opener import open_tokenizer
from .chat import adding_nothing_to_chats, with_chat_templates
from .files import GgufFile
from .metadata import CHAT_TEMPLATE, GGML, MODEL_NAME, OTHER_CHAT_TEMPLATES
from .stopping import stopping_at, stops_by_key, stops_of_model
from .vocabulary import ROLES, Vocabulary, is_padding, is_same_token, padding_token

_SCORE_OF_PADDING = -10_000.0  # So low that no Unigram path takes it.
_LEARNED_TYPES = (PieceType.NORMAL, PieceType.BYTE)
_MOVE_THE_WEIGHTS = "Move the weights first (adapt, resize_model), and convert that model."


def check_same_tokens(model: GgufFile, vocabulary: Vocabulary) -> None:
    """Refuse a model whose own tokens show that its weights are for another vocabulary.

    A token that was not learned, such as a reserved one, may have got another name.
    """
    old_tokens = model.value(f"{GGML}tokens", [])
    old_types = model.value(f"{GGML}token_type", [PieceType.NORMAL] * len(old_tokens))
    size = len(vocabulary.tokens)
    spare = list(zip(old_tokens, old_types, strict=False))[size:]
    rows = model.embedding_rows()
    if size > rows or sum(is_padding(*entry) for entry in spare) < rows - size:
        raise _other_size(size, rows, str(model.path))

    new_ids = vocabulary.ids()
    changed = []
    entries = zip(old_tokens, old_types, vocabulary.tokens, vocabulary.token_types, strict=False)
    for id_, (old, old_type, new, new_type) in enumerate(entries):
        if is_same_token(old, new) or old == padding_token(id_):
            continue
        if old in new_ids or (old_type in _LEARNED_TYPES and new_type in _LEARNED_TYPES):
            changed.append(id_)
    if changed:
        id_ = changed[0]
        raise InputError(
            f"{len(changed):,} ids stand for other tokens in {model.path} than in the tokenizer, "
            f"such as {id_} for {old_tokens[id_]!r} and not {vocabulary.tokens[id_]!r}. "
            f"{_MOVE_THE_WEIGHTS} If they are moved already, export the model's folder with "
            "--converter."
        )


def check_weights_were_moved(draft: GgufFile, tokenizer: OpenedTokenizer) -> None:
    """A draft has its tokens from the tokenizer itself, so only its size can show a fault."""
    size = max(tokenizer.tokens) + 1
    rows = draft.embedding_rows()
    id_map = tokenizer.source.read_json(ID_MAP_FILE) if tokenizer.source else {}
    old_size = max(map(int, id_map.get("old_to_new", ())), default=0) + 1
    was_moved = tokenizer.source and RESIZED_KEY in tokenizer.source.read_json(MODEL_CONFIG_FILE)
    if size > rows or (size < old_size <= rows and not was_moved):
        raise _other_size(size, rows, tokenizer.name)


def check_tokenizer_was_not_replaced(folder: Path, tokenizer: OpenedTokenizer) -> None:
    """Refuse a model's folder that got another vocabulary after its weights were saved."""
    kept_folder = kept_after_the_weights(folder)
    if kept_folder is None:
        return
    old = open_tokenizer(kept_folder / TOKENIZER_FILE)
    added = {token["id"] for token in tokenizer.description["added_tokens"]}
    learned = {id_: token for id_, token in tokenizer.tokens.items() if id_ not in added}
    if not learned.items() <= old.tokens.items():
        raise InputError(
            f"The weights in {folder} were saved with the tokenizer that is now in {kept_folder}, "
            f"whose ids stand for other tokens. {_MOVE_THE_WEIGHTS} If they are moved already, "
            f"delete {kept_folder}."
        )


def without_rowless_tokens(tokenizer: OpenedTokenizer, rows: int) -> OpenedTokenizer:
    """The tokenizer without the last added tokens, if the model lacks their rows and needs none.

    A text model may share its tokenizer with a model for pictures, as Gemma 3 1B does.
    """
    description = tokenizer.description
    rowless = [token for id_, token in tokenizer.tokens.items() if id_ >= rows]
    roles = tokenizer.folder.roles()
    needed = [roles.get("bos_token"), roles.get("eos_token"), *referenced_tokens(description)]
    templates = "".join(chat_templates(tokenizer.folder.config).values())
    are_needed = any(token in needed or token in templates for token in rowless)
    if not rowless or are_needed or len(description["model"]["vocab"]) > rows:
        return tokenizer
    warn(f"The model has no row for {piece_list(rowless):.200}, so llama.cpp reads that as text.")
    added = [token for token in description["added_tokens"] if token["id"] < rows]
    folder = replace(tokenizer.folder, description=description | {"added_tokens": added})
    return replace(tokenizer, folder=folder)


def _other_size(size: int, rows: int, model_name: str) -> InputError:
    return InputError(
        f"The tokenizer has {size:,} tokens, and the embeddings of {model_name} are for {rows:,}. "
        f"{_MOVE_THE_WEIGHTS}"
    )


def fitted_to(model: GgufFile, vocabulary: Vocabulary, tokenizer: OpenedTokenizer) -> Vocabulary:
    """The vocabulary with a token for each row of the embeddings, and with the model's roles."""
    spare_ids = range(len(vocabulary.tokens), model.embedding_rows())
    spare_scores = [_SCORE_OF_PADDING] * len(spare_ids) if vocabulary.scores else []
    vocabulary = replace(
        _with_roles_of(model, vocabulary, tokenizer),
        tokens=vocabulary.tokens + [padding_token(id_) for id_ in spare_ids],
        token_types=vocabulary.token_types + [PieceType.UNUSED] * len(spare_ids),
        scores=vocabulary.scores + spare_scores,
        model_name=str(model.value(MODEL_NAME, "")),
        has_weights=True,
    )
    vocabulary = with_chat_templates(vocabulary, tokenizer.folder)
    if not vocabulary.chat_templates:
        vocabulary = replace(vocabulary, chat_templates=_chat_templates_of(model))
    return adding_nothing_to_chats(vocabulary, tokenizer.folder)


def _chat_templates_of(model: GgufFile) -> dict[str, str]:
    keys = {name: f"{CHAT_TEMPLATE}.{name}" for name in model.value(OTHER_CHAT_TEMPLATES, [])}
    templates = {
        name: model.value(key, "") for name, key in ({"default": CHAT_TEMPLATE} | keys).items()
    }
    return {name: template for name, template in templates.items() if template}


def _with_roles_of(
    model: GgufFile, vocabulary: Vocabulary, tokenizer: OpenedTokenizer
) -> Vocabulary:
    """Each key of the model that names a token goes on to name that text, unless we replace it."""
    ids = vocabulary.ids()
    carried = {role: ids[token] for role, token in model.tokens_by_role().items() if token in ids}
    # An ordinary token under one of these keys is a fault, and may be what is to be mended.
    added = {token["id"] for token in tokenizer.description["added_tokens"]}
    old_stops = stops_by_key(replace(vocabulary, role_ids=carried))
    for role, id_ in old_stops.items():
        if id_ not in added:
            del carried[role]

    own = {role: id_ for role, id_ in vocabulary.role_ids.items() if role in ROLES}
    has_start_token = vocabulary.add_bos or "bos_token" in tokenizer.folder.roles()
    if not has_start_token and carried.get("bos") in added:
        own.pop("bos", None)  # It was only a stand-in.
    wanted = [*stops_of_model(tokenizer), *(id_ for id_ in old_stops.values() if id_ in added)]
    return stopping_at(replace(vocabulary, role_ids=carried | own), wanted)
