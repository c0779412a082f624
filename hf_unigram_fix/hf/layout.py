"""Which id each special token, byte piece and learned piece gets in a trained tokenizer."""

import copy
import ctypes
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace

from ..errors import InputError
from .description import (
    BYTE_PIECES,
    Description,
    Step,
    added_token,
    numbered,
    steps,
    token_ids,
    token_names,
    unknown_token,
)
from .format2 import NAMELESS
from .lossless import has_guard

_PLACEHOLDER = [["<unk>", 0.0]]  # The vocabulary of a bare `Unigram()`.
_UNNAMED_PAD = "[PAD]"  # What `enable_padding` calls its token when it is given an id alone.


def _references(description: Description) -> Iterator[tuple[str, list[int] | Step, int | str]]:
    """Each place outside the model that holds an id: (the token, its container, its key)."""
    for step in steps(description, "post_processor"):
        for entry in step.get("special_tokens", {}).values():
            for index, token in enumerate(entry["tokens"]):
                if not token.startswith(NAMELESS):
                    yield token, entry["ids"], index
        for role in ("cls", "sep"):
            if role in step:
                yield step[role][0], step[role], 1
    if padding := description["padding"]:
        yield padding["pad_token"], padding, "pad_id"


def referenced_tokens(description: Description) -> list[str]:
    return [token for token, _, _ in _references(description)]


def frame_tokens(description: Description) -> tuple[list[str], list[str]]:
    """The tokens that the post-processor puts before a single text, and those after it."""
    before, after = list[str](), list[str]()
    for step in steps(description, "post_processor"):
        if "cls" in step:
            before, after = [step["cls"][0], *before], [*after, step["sep"][0]]
        side = before
        for item in step.get("single", ()):
            if "Sequence" in item:
                side = after
            else:
                side += step["special_tokens"].get(item["SpecialToken"]["id"], {}).get("tokens", ())
    return before, after


def with_model(description: Description, model: Step, added: Sequence[Step]) -> Description:
    """A copy with another model and added tokens, and every id rebound to its token."""
    parts = {part: copy.deepcopy(description[part]) for part in ("post_processor", "padding")}
    new = description | parts | {"added_tokens": numbered(added, model), "model": model}
    ids = token_ids(new)
    for token, container, key in _references(new):
        container[key] = ids.get(token, container[key])  # type: ignore[index]
    return new


def named_by_id(description: Description) -> Description:
    """A copy in which a reference to a token that does not exist names the token at its id."""
    ids, names = token_ids(description), token_names(description)
    new_names = {
        token: names.get(container[key], token)  # type: ignore[index]
        for token, container, key in _references(description)
        if token not in ids
    }
    return (
        renamed(description, lambda name: new_names.get(name, name)) if new_names else description
    )


def renamed(description: Description, rename: Callable[[str], str]) -> Description:
    """A copy in which the special tokens have other names."""
    new: Description = copy.deepcopy(description | {"model": None})
    for token in new["added_tokens"]:
        token["content"] = rename(token["content"])
    for step in steps(new, "post_processor"):
        for entry in step.get("special_tokens", {}).values():
            entry["tokens"] = list(map(rename, entry["tokens"]))
        for role in {"cls", "sep"} & step.keys():
            step[role][0] = rename(step[role][0])
    if new["padding"]:
        new["padding"]["pad_token"] = rename(new["padding"]["pad_token"])
    vocab = [[rename(piece), score] for piece, score in description["model"]["vocab"]]
    return new | {"model": description["model"] | {"vocab": vocab}}


def whole_words(added: Sequence[Step]) -> frozenset[str]:
    """Added tokens that match only as words. Inside a word, their text is ordinary text."""
    return frozenset(
        token["content"] for token in added if token["single_word"] and token["content"][1:]
    )


def symbol_score(piece: str) -> float:
    """What SentencePiece scores a user-defined symbol: a float32 that beats any learned piece."""
    return float(ctypes.c_float(0.1 * (len(piece.encode()) - 1)).value)


def losing_score(token: str, lowest: float) -> float:
    """A score at which `token` is never chosen, because its characters together score higher.

    A Unigram model matches every entry of its vocabulary in text, even a byte piece.

    >>> losing_score("<0x41>", lowest=-10.0)
    -61.0
    """
    return float(round(len(token) * min(lowest, 0.0) - 1))


@dataclass(frozen=True)
class Layout:
    """The vocabulary is `leading`, `symbols`, the bytes, the learned pieces, and `trailing`."""

    leading: list[str]
    trailing: list[str]
    added: list[Step]
    unk_token: str | None
    byte_fallback: bool
    symbols: list[str]  # Pieces that are always one token, and unlike added tokens get no prefix.
    optional_unknown: bool  # Whether the unknown token is only the placeholder of a bare model.

    def without_unknown(self) -> "Layout":
        leading = [token for token in self.leading if token != self.unk_token]
        return replace(self, leading=leading, unk_token=None, optional_unknown=False)

    @property
    def reserved(self) -> list[str]:
        return [*self.leading, *self.symbols, *self._bytes, *self.trailing]

    @property
    def _bytes(self) -> list[str]:
        named = {*self.leading, *self.trailing}
        return [piece for piece in BYTE_PIECES if self.byte_fallback and piece not in named]

    def apply(self, description: Description, pieces: Sequence[tuple[str, float]]) -> Description:
        learned = sorted(pieces, key=lambda entry: (-entry[1], entry[0]))
        losers, lowest = whole_words(self.added), min((score for _, score in learned), default=-1.0)
        # Both libraries score an unknown character by their worst piece, and SentencePiece leaves
        # the bytes out of that. It shows where a longer piece holds such a character. There the
        # bytes get no lower score, if the guard keeps a typed <0x41> from matching anyway.
        names = {piece for piece, _ in learned}
        level = has_guard(description) and not names.issuperset("".join(names))
        byte_pieces = [
            (byte, lowest if level else losing_score(byte, lowest)) for byte in self._bytes
        ]

        def scored(tokens: list[str]) -> list[tuple[str, float]]:
            return [
                (token, losing_score(token, lowest) if token in losers else 0.0) for token in tokens
            ]

        vocab = [*scored(self.leading), *((piece, symbol_score(piece)) for piece in self.symbols)]
        vocab += [*byte_pieces, *learned, *scored(self.trailing)]
        unk_id = next((i for i, (piece, _) in enumerate(vocab) if piece == self.unk_token), None)
        model = {
            "type": "Unigram",
            "unk_id": unk_id,
            "vocab": vocab,
            "byte_fallback": self.byte_fallback,
        }
        return with_model(description, model, self.added)


def plan_layout(
    description: Description,
    specials: Sequence[Step],
    unk_token: str | None,
    byte_fallback: bool | None,
    symbols: Sequence[str],
    keep_front: bool,
) -> Layout:
    """Decide which tokens come before the learned pieces, and which after them.

    As in the stock trainer, `unk_token` and `specials` come first. An unknown token that is only
    inherited from the model follows them, since stock would give it no id. A token that the
    tokenizer already has comes before the pieces if it did so before, and otherwise after them,
    as T5's sentinels do. With `keep_front`, the old leading tokens keep their very ids.
    """
    model, named = description["model"], unk_token is not None
    if byte_fallback is None:
        byte_fallback = bool(model.get("byte_fallback"))
    if unk_token is None:
        # Without an unknown token, the model raises before it falls back to bytes.
        unk_token = unknown_token(model) or ("<unk>" if byte_fallback else None)

    added = {token["content"]: token for token in description["added_tokens"]}
    by_id = {token["id"]: content for content, token in added.items()}
    if (old_unknown := unknown_token(model)) is not None:
        by_id.setdefault(token_ids(description).get(old_unknown, -1), old_unknown)
    front: list[str] = []
    while len(front) in by_id:
        front.append(by_id[len(front)])
    front = [token for token in front if token in added or token == unk_token]

    leading = [token["content"] for token in specials]
    if keep_front or not leading:
        unknown = [] if unk_token is None else [unk_token]
        leading = [*front, *unknown, *(token for token in leading if token not in added)]
    elif unk_token is not None and unk_token not in leading:
        leading.insert(0 if named else len(leading), unk_token)
    leading = list(dict.fromkeys([*leading, *front]))
    added |= {token["content"]: token for token in specials}
    for token in referenced_tokens(description):
        if token != _UNNAMED_PAD or token in referenced_tokens(description | {"padding": None}):
            added.setdefault(token, added_token(token))
    if "" in added or unk_token == "":
        raise InputError("A special token or unk_token is empty. Give it a name, like '<unk>'.")
    trailing = [token for token in added if token not in leading]
    symbols = [piece for piece in dict.fromkeys(symbols) if piece not in {*leading, *trailing}]
    optional = model["vocab"] == _PLACEHOLDER and not (named or byte_fallback or unk_token in added)
    return Layout(
        leading, trailing, list(added.values()), unk_token, byte_fallback, symbols, optional
    )
