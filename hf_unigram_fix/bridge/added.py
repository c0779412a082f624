"""The tokens that a folder adds to its model, and their ids."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field, replace
from typing import Any

from ..errors import InputError
from ..hf.config import EXTRA_TOKENS, ROLES, content_of
from ..hf.description import Step, added_token
from ..hf.location import Location
from ..spm.model import Kind, Model

_FLAGS = ("single_word", "lstrip", "rstrip", "special")
_PLACEHOLDERS = (Kind.USER_DEFINED, Kind.CONTROL, Kind.UNUSED)
_T5_SENTINELS = 100  # Unless the config has `extra_ids`.


def _named_tokens(config: dict[str, Any], is_t5: bool) -> Iterator[Any]:
    """The special tokens that the config names, in the order in which they get new ids."""
    if is_t5:  # Its sentinels count down, so <extra_id_0> has the last id.
        count = _T5_SENTINELS if config.get("extra_ids") is None else config["extra_ids"]
        yield from (f"<extra_id_{number}>" for number in reversed(range(count)))
    roles = dict.fromkeys([*ROLES, *(key for key in config if key.endswith("_token"))])
    yield from map(config.get, roles)
    for some in filter(None, map(config.get, EXTRA_TOKENS)):
        yield from some.values() if isinstance(some, dict) else some


def _token(entry: Any, id_: int | None, special: bool) -> Step:
    flags = {flag: isinstance(entry, dict) and bool(entry.get(flag)) for flag in _FLAGS}
    # Never normalized: the dummy prefix would become part of the token.
    return added_token(
        content_of(entry), id=id_, **flags | {"special": flags["special"] or special}
    )


def listed_tokens(
    source: Location, config: dict[str, Any], saved: dict[str, Any], is_t5: bool
) -> list[Step]:
    """By id. Those that the config only names come last, with the id None."""
    named = {
        name: token
        for token in _named_tokens(config, is_t5)
        if isinstance(name := content_of(token), str) and name
    }
    try:
        entries = [
            *((id_, name) for name, id_ in source.read_json("added_tokens.json").items()),
            *((entry["id"], entry) for entry in saved.get("added_tokens") or ()),
            *(config.get("added_tokens_decoder") or {}).items(),
        ]
        tokens = {}
        for id_, entry in entries:
            if int(id_) < 0 or not isinstance(name := content_of(entry), str) or not name:
                raise ValueError(f"{entry!a:.60} with the id {id_} is no token")
            flagged = named.get(name, entry) if isinstance(entry, str) else entry
            tokens[name] = _token(flagged, int(id_), name in named)
    except (KeyError, TypeError, ValueError, OverflowError) as error:
        raise InputError(
            f"The added tokens in {source.name} cannot be read ({error}). Mend them, or name the "
            "model's file."
        ) from error
    unnumbered = [_token(token, None, True) for name, token in named.items() if name not in tokens]
    return sorted(tokens.values(), key=lambda token: token["id"]) + unnumbered


@dataclass
class Placing:
    """Gives each token of a folder its id, beside the pieces `ids`."""

    name: str  # Of the folder.
    model: Model
    ids: Mapping[str, int]
    keep_ids: bool  # Whether the folder's ids can be met at all.
    added: list[Step] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)

    def place(self, tokens: list[Step]) -> None:
        free, listed = len(self.ids), {token["content"] for token in tokens}
        takeovers = {}
        for token in tokens:
            content, id_ = token["content"], token["id"] if self.keep_ids else None
            if content in self.ids:
                self._place_piece(token, id_)
            elif id_ is not None and id_ not in takeovers and self._is_placeholder(id_, listed):
                takeovers[id_] = content
                self.added.append(token)
            else:
                # A tokenizer.json cannot skip an id.
                gap = range(free, min(id_ or 0, free + len(self.ids)))
                self.added += [added_token(f"<reserved {skipped}>", id=skipped) for skipped in gap]
                free += len(gap)
                if id_ not in (None, free):
                    self.notes.append(
                        f"{content!r} has id {id_} in {self.name}, which is taken. It gets {free}."
                    )
                self.added.append(token | {"id": free})
                free += 1
        self._take_over(takeovers)
        if plain := [token["content"] for token in self.added if not token["special"]]:
            self.notes.append(
                f"{self.name} adds {len(plain)} tokens that are not special, such as {plain[0]!r}. "
                "Text that spells one gets its id, and so differs from sentencepiece."
            )

    def _place_piece(self, token: Step, id_: int | None) -> None:
        """A piece that the model gives anyway stays the model's, unless it has flags."""
        content, own = token["content"], self.model.ids.get(token["content"])
        if id_ not in (None, self.ids[content]):
            self.notes.append(
                f"{self.name} lists {content!r} under id {id_}, and its vocabulary under "
                f"{self.ids[content]}, which it keeps."
            )
        is_control = own is not None and self.model.kinds[own] in (Kind.CONTROL, Kind.UNKNOWN)
        if is_control or own is None or any(token[flag] for flag in _FLAGS):
            special = token["special"] or is_control
            self.added.append(token | {"id": self.ids[content], "special": special})

    def _is_placeholder(self, id_: int, listed: set[str]) -> bool:
        model = self.model
        return (
            self.ids is model.ids
            and id_ < len(model.pieces)
            and model.kinds[id_] in _PLACEHOLDERS
            and model.pieces[id_] not in listed
        )

    def _take_over(self, names: dict[int, str]) -> None:
        if not names:
            return
        old, (id_, name) = self.model, next(iter(names.items()))
        more = f", and {len(names) - 1} more tokens do the like" if len(names) > 1 else ""
        self.notes.append(
            f"{name!r} takes the id of {old.pieces[id_]!r}, as in {self.name}{more}. Text that "
            "spells an old piece differs from sentencepiece."
        )
        self.model = replace(
            old,
            pieces=[names.get(id_, piece) for id_, piece in enumerate(old.pieces)],
            kinds=[Kind.CONTROL if id_ in names else kind for id_, kind in enumerate(old.kinds)],
            roles={role: names.get(old.ids[piece], piece) for role, piece in old.roles.items()},
        )
