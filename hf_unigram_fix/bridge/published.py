"""A SentencePiece model where it is published, with the added tokens that lie beside it."""

from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

from ..errors import InputError
from ..files import PathLike
from ..hf.description import Step, added_token
from ..hf.folder import TOKENIZER_FILE, Location, content_of
from ..spm.model import Kind, Model, read_model

_USUAL_NAMES = (
    "tokenizer.model",
    "spiece.model",
    "sentencepiece.bpe.model",
    "sentencepiece.model",
    "spm.model",
)
_FLAGS = ("single_word", "lstrip", "rstrip", "special")


def model_files(source: Location) -> list[Path]:
    if found := source.path if source.path.is_file() else source.find(*_USUAL_NAMES):
        return [found]
    return sorted(source.path.glob("*.model*")) if source.path.is_dir() else []


def find_model(source: Location) -> Path:
    if len(found := model_files(source)) != 1:
        if not source.path.exists():
            raise InputError(
                f"{source.name} is no file, no folder, and no Hub name of a SentencePiece model."
            )
        listed = ", ".join(path.name for path in found) or f"none of {', '.join(_USUAL_NAMES)}"
        raise InputError(f"{source.name} has {listed}. Name one SentencePiece model file.")
    return found[0]


@dataclass
class Published:
    model: Model
    path: Path
    config: dict[str, Any]
    added: list[Step] = field(default_factory=list)  # Beyond the model's own special tokens.
    notes: list[str] = field(default_factory=list)


def _listed_tokens(source: Location, config: dict[str, Any]) -> list[Step]:
    lists = (config.get(key) for key in ("additional_special_tokens", "extra_special_tokens"))
    named = [value for key, value in config.items() if key.endswith("_token")]
    named += [token for some in lists if isinstance(some, list) for token in some]
    named += [token for some in lists if isinstance(some, dict) for token in some.values()]
    special = {name for name in map(content_of, named) if isinstance(name, str)}
    entries = [
        *(
            {"id": id_, "content": name}
            for name, id_ in source.read_json("added_tokens.json").items()
        ),
        *source.read_json(TOKENIZER_FILE).get("added_tokens", ()),
        *({**entry, "id": id_} for id_, entry in config.get("added_tokens_decoder", {}).items()),
    ]
    tokens = {}
    for entry in entries:
        # Never normalized: the dummy prefix would become part of the token.
        flags = {flag: bool(entry.get(flag)) for flag in _FLAGS}
        flags["special"] |= entry["content"] in special
        tokens[entry["content"]] = added_token(entry["content"], id=int(entry["id"]), **flags)
    return sorted(tokens.values(), key=lambda token: token["id"])


def open_published(name: PathLike) -> Published:
    source = Location(name)
    path = find_model(source)
    found = Published(model := read_model(path), path, source.config())
    try:
        tokens = _listed_tokens(source, found.config)
    except (KeyError, TypeError, ValueError, AttributeError) as error:
        raise InputError(
            f"The added tokens in {name} cannot be read ({error}). Mend them, or name {path}."
        ) from error
    shifted = any(model.ids.get(token["content"], token["id"]) != token["id"] for token in tokens)
    if shifted:
        found.notes.append(
            f"{name} numbers its tokens differently. The ids here are the model's own."
        )
    pieces, kinds = list(model.pieces), list(model.kinds)
    free = len(pieces)
    for token in tokens:
        content, id_ = token["content"], token["id"]
        if content in model.ids:
            if token["special"] and kinds[model.ids[content]] not in (Kind.CONTROL, Kind.UNKNOWN):
                found.added.append(token | {"id": model.ids[content]})
        elif (
            not shifted
            and id_ < len(pieces)
            and kinds[id_] in (Kind.USER_DEFINED, Kind.CONTROL, Kind.UNUSED)
        ):
            found.notes.append(
                f"{content!r} takes the id of {pieces[id_]!r}, as in {name}, so text that "
                "spells the old piece differs from sentencepiece."
            )
            pieces[id_], kinds[id_] = content, Kind.CONTROL
            found.added.append(token)
        else:
            # A tokenizer.json cannot skip an id.
            gap = () if shifted else range(free, min(id_, free + len(pieces)))
            found.added += [added_token(f"<reserved {skipped}>", id=skipped) for skipped in gap]
            free += len(gap)
            if free != id_ and not shifted:
                found.notes.append(
                    f"{content!r} has id {id_} in {name}, which is taken. It gets {free}."
                )
            found.added.append(token | {"id": free})
            free += 1
    if plain := [token["content"] for token in found.added if not token["special"]]:
        found.notes.append(
            f"{name} adds {len(plain)} tokens that are not special, such as {plain[0]!r}. Text "
            "that spells one gets its id, and so differs from sentencepiece."
        )
    roles = {role: pieces[model.ids[piece]] for role, piece in model.roles.items()}
    found.model = replace(model, pieces=pieces, kinds=kinds, roles=roles)
    return found
