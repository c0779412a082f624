"""A SentencePiece model where it is published, with what the folder around it says.

The model says how to cut text. The folder says which tokens are added, under which ids, in which
roles, and whether a dummy prefix follows them. `read_published` gathers both in a `Published`.
"""

from collections import Counter
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

from ...errors import InputError, check_choice
from ...hf.compat import read_post_processor
from ...hf.config import EXTRA_TOKENS, read_config
from ...hf.description import Step, processor_that_adds, steps
from ...hf.folder import MODEL_FILES, TOKENIZER_FILE
from ...hf.location import IDS, Location
from ...spm.model import Model, PieceType, read_model
from .added_tokens import TokenPlacer, read_added_tokens
from .families import RENUMBERING_FAMILIES, T5_FAMILIES, read_family
from .numbering import fill_skipped_ids, ids_differ, language_code_tokens, read_folder_ids


@dataclass
class Published:
    """A model and the settings of its folder. The defaults are those of a bare `.model` file."""

    source: Location
    path: Path  # Of the model's file.
    model: Model  # As the folder changes it.
    config: dict[str, Any] = field(default_factory=dict)  # The folder's tokenizer config.
    family: str = ""  # Of its class in transformers, like "xlmroberta". See `families.py`.
    post_processor: Step | None = None  # That of its `tokenizer.json`.
    prefix_once: bool = False  # No dummy prefix follows an added token.
    folder_ids: dict[str, int] | None = None  # If those are wanted, and are not the model's.
    fits_weights: bool = True  # False if the ids will not be those of the folder's weights.
    added: list[Step] = field(default_factory=list)  # The added tokens, with their final ids.
    notes: list[str] = field(default_factory=list)  # What the user should be told.


def model_files(source: Location) -> list[Path]:
    """The files that may be the model: the one named, one with a usual name, or any `*.model*`."""
    if source.path.is_file():
        return [source.path]
    usual_file = source.find(*MODEL_FILES)
    if usual_file:
        return [usual_file]
    paths = source.path.glob("*.model*") if source.is_local else []
    return sorted(path for path in paths if not path.suffix.startswith(".old"))


def find_model(source: Location) -> Path:
    """The model's file. Raises InputError if `source` has none, or several."""
    paths = model_files(source)
    if len(paths) == 1:
        return paths[0]
    if not source.is_local:
        raise InputError(
            f"{source.name} is no file, no folder, and no Hub name of a SentencePiece model."
        )
    names = ", ".join(path.name for path in paths) or f"none of {', '.join(MODEL_FILES)}"
    raise InputError(f"{source.name} has {names}. Name one SentencePiece model file.")


def read_published(source: Location, ids: str | None = None) -> Published:
    """Read a model and its folder. `ids` says whose ids the pieces get: "model" or "folder".

    By default a folder gives its ids, which fit its weights, and a bare file keeps its own. The
    folder around a bare file is followed only if its ids are asked for.
    """
    check_choice("ids", ids, IDS, optional=True)
    path = find_model(source)
    stored_model = read_model(path)
    model, notes = _rename_twins(stored_model)
    published = Published(source, path, model, notes=notes)

    if not source.path.is_file():
        _follow_folder(published, ids or "folder")
    elif ids == "folder":
        published.source = Location(path.parent)
        _follow_folder(published, ids)
    else:
        _compare_with_ids_beside(published)

    if stored_model.is_unigram and PieceType.USER_DEFINED in stored_model.piece_types:
        published.notes.append(
            "This Unigram model has user-defined pieces, which sentencepiece scored differently "
            "up to 0.2.1. The ids are those of 0.2.3, so text near such a piece may be cut "
            "otherwise than when the model was trained."
        )
    return published


def with_configured_prefix(model: Model, config: dict[str, Any]) -> Model:
    """The model without its dummy prefix, if the folder's config has `add_prefix_space: false`."""
    if config.get("add_prefix_space") is False and not model.whitespace_as_suffix:
        return replace(model, add_dummy_prefix=False)
    return model


def _rename_twins(model: Model) -> tuple[Model, list[str]]:
    """The model with a name of its own for each piece, and a note on each new name.

    A Unigram model may have *twins*: a special piece and a normal piece of the same name.
    `tokenizers` has only one id for a name, so the special twin is renamed.
    """
    twins = {piece for piece, count in Counter(model.pieces).items() if count > 1}
    byte_twins = twins & model.pieces_of_type(PieceType.BYTE).keys()
    if byte_twins:
        raise InputError(f"{min(byte_twins)} is both a byte and a piece. Use SentencePieceEncoder.")

    new_names = {twin: f"<control {twin}>" for twin in sorted(twins)}
    notes = [
        f"{twin!r} is also a normal piece, so the special one is {new_name!r}."
        for twin, new_name in new_names.items()
    ]
    pieces = list(model.pieces)
    for id_, piece in enumerate(model.pieces):
        if piece in twins and model.piece_types[id_] in (PieceType.CONTROL, PieceType.UNKNOWN):
            pieces[id_] = new_names[piece]
    roles = {role: new_names.get(piece, piece) for role, piece in model.roles.items()}
    return replace(model, pieces=pieces, roles=roles), notes


def _compare_with_ids_beside(published: Published) -> None:
    """Add a note if the folder around a bare file shows that the file's ids fit no weights."""
    folder = Location(published.path.parent)
    try:
        folder_ids = read_folder_ids(folder, folder.read_json(TOKENIZER_FILE)) or {}
    except (InputError, OSError) as error:
        published.notes.append(f"The ids were not compared with those beside the model: {error}")
        return
    # The vocabulary may belong to another model. It counts only if it has most of these pieces.
    normal_pieces = published.model.pieces_of_type(PieceType.NORMAL).keys()
    has_most_pieces = 2 * len(normal_pieces & folder_ids.keys()) > len(normal_pieces)
    if has_most_pieces and ids_differ(published.model, folder_ids):
        published.notes.append(_unfit_note(f"The folder of {published.path}"))


def _unfit_note(folder_name: str) -> str:
    return (
        f"{folder_name} numbers the pieces differently. The ids here are the model's own, and fit "
        "no weights from there. For those, convert with --ids folder (ids='folder')."
    )


def folder_ids_of(source: Location, model: Model) -> dict[str, int] | None:
    """The ids that `source` gives to the pieces, if it is a folder and they are not the model's."""
    published = Published(source, source.path, model)
    if not source.path.is_file():
        published.family = read_family(source, read_config(source))
        _choose_ids(published, read_folder_ids(source, source.read_json(TOKENIZER_FILE)), "folder")
    return published.folder_ids


def _follow_folder(published: Published, ids: str) -> None:
    """Fill in `published` with all that the folder `published.source` says."""
    source = published.source
    config = read_config(source)
    tokenizer_json = source.read_json(TOKENIZER_FILE)  # Empty if the folder has none.
    published.config = config
    published.family = read_family(source, config)
    vocabulary = read_folder_ids(source, tokenizer_json)
    if tokenizer_json:
        # A file without a post-processor says that no token is added.
        post_processor = read_post_processor(tokenizer_json, source.name)
        published.post_processor = post_processor or processor_that_adds([], [], {})

    published.model = with_configured_prefix(published.model, config)
    published.prefix_once = _wants_prefix_once(published.model, config, tokenizer_json)

    tokens = _read_tokens_and_sentinels(published, tokenizer_json)
    _choose_ids(published, vocabulary, ids)
    if vocabulary and published.folder_ids:
        tokens = language_code_tokens(vocabulary) + tokens
    _place_tokens(published, tokens)


def _wants_prefix_once(
    model: Model, config: dict[str, Any], tokenizer_json: dict[str, Any]
) -> bool:
    """Whether the text after an added token gets no dummy prefix, and keeps its own space."""
    if not model.escape_whitespaces:
        return False
    if config.get("add_prefix_space") is False and model.remove_extra_whitespaces:
        # Without the prefix, a model that squeezes spaces would lose the one after an added token.
        return True
    if not model.add_dummy_prefix or model.whitespace_as_suffix:
        return False
    legacy = config.get("legacy")
    if legacy is not None:
        return legacy is False
    return _prepends_only_first(tokenizer_json)


def _prepends_only_first(tokenizer_json: dict[str, Any]) -> bool:
    """Whether a Metaspace step has the prepend scheme "first", in either format of the file."""
    try:
        schemes = [step.get("prepend_scheme") for step in steps(tokenizer_json, "pre_tokenizer")]
        schemes += [step.get("prepend") for step in steps(tokenizer_json, "piece_normalizer")]
    except (AttributeError, KeyError, TypeError) as error:
        raise InputError(
            f"The pre-tokenizer in {TOKENIZER_FILE} cannot be read ({error}). Mend it, or name the "
            "model's file."
        ) from error
    return "first" in schemes


def _read_tokens_and_sentinels(published: Published, tokenizer_json: dict[str, Any]) -> list[Step]:
    """The folder's added tokens, with the sentinels that T5's class would add on its own.

    If the config lists no extra special tokens, those sentinels are entered there.
    """
    config = published.config
    add_sentinels = (
        published.family in T5_FAMILIES
        and not tokenizer_json
        and "<extra_id_0>" not in "".join(published.model.pieces)
    )
    tokens = read_added_tokens(published.source, config, tokenizer_json, add_sentinels)
    if add_sentinels and not any(config.get(key) for key in EXTRA_TOKENS):
        contents = [token["content"] for token in reversed(tokens)]
        sentinels = [content for content in contents if content.startswith("<extra_id_")]
        config["additional_special_tokens"] = sentinels
    return tokens


def _choose_ids(published: Published, vocabulary: dict[str, int] | None, ids: str) -> None:
    """If the folder numbers the pieces in its own way, take its ids or note that ours won't fit."""
    if vocabulary:
        has_own_ids = ids_differ(published.model, vocabulary)
    else:
        has_own_ids = published.family in RENUMBERING_FAMILIES
    if not has_own_ids:
        return

    folder_name = published.source.name
    if ids == "model":
        published.fits_weights = False
        published.notes.append(_unfit_note(folder_name))
    elif vocabulary is None:
        raise InputError(
            f"{folder_name} has no {TOKENIZER_FILE} or vocab.json with its ids. Load it with "
            "AutoTokenizer, call save_pretrained on the folder, and convert again. For the model's "
            "own ids, which fit no weights from there, pass --ids model."
        )
    else:
        published.folder_ids = fill_skipped_ids(vocabulary, published.model, folder_name)


def _place_tokens(published: Published, tokens: list[Step]) -> None:
    placer = TokenPlacer(
        folder_name=published.source.name,
        model=published.model,
        piece_ids=published.folder_ids or published.model.ids,
        keep_ids=published.fits_weights,
    )
    placer.place(tokens)
    published.model = placer.model
    published.added = placer.added
    published.notes += placer.notes
