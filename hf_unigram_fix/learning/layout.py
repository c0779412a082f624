"""Which id each special token, byte piece and learned piece gets in a trained tokenizer."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

from ..conventions import BYTE_PIECES, symbol_score
from ..errors import InputError
from ..hf.description import Description, Step, added_token, token_ids
from ..hf.lossless import has_guard
from ..hf.models import bpe_model, losing_score, unknown_token
from ..hf.references import referenced_tokens, with_model

_PLACEHOLDER = [["<unk>", 0.0]]  # The vocabulary of a bare `Unigram()`.
_UNNAMED_PAD = "[PAD]"  # What `enable_padding` calls its token when it is given an id alone.


def whole_words(added: Sequence[Step]) -> frozenset[str]:
    """Added tokens that match only as words. Inside a word, their text is ordinary text."""
    return frozenset(
        token["content"] for token in added if token["single_word"] and token["content"][1:]
    )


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

    def apply_bpe(
        self, description: Description, pieces: Sequence[str], merges: Sequence[Sequence[str]]
    ) -> Description:
        names = [*self.leading, *self.symbols, *self._bytes, *pieces, *self.trailing]
        model = bpe_model(names, merges, self.unk_token, self.byte_fallback)
        return with_model(
            description, model | {"dropout": description["model"].get("dropout")}, self.added
        )

    def apply_unigram(
        self, description: Description, pieces: Sequence[tuple[str, float]]
    ) -> Description:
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
    is_bare = model["vocab"] == _PLACEHOLDER or not (model["vocab"] or unknown_token(model))
    if unk_token is None:
        # Without an unknown token, Unigram raises before it falls back to bytes, and BPE drops
        # new characters in silence.
        unk_token = unknown_token(model) or ("<unk>" if byte_fallback or is_bare else None)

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
    optional = is_bare and not (named or byte_fallback or unk_token in added)
    return Layout(
        leading, trailing, list(added.values()), unk_token, byte_fallback, symbols, optional
    )
