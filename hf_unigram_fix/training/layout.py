"""The layout of a new vocabulary: which tokens stand before the learned pieces, and which after."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace

from ..conventions import BYTE_PIECES
from ..errors import InputError
from ..hf.description import Description, Step, added_token, token_ids, token_names
from ..hf.lossless import without_typed_token_guard
from ..hf.models import ModelJson, unknown_token
from ..hf.references import referenced_tokens, with_model
from ..settings import AUTO, Settings
from .template import Template

_PLACEHOLDER_VOCAB = [["<unk>", 0.0]]  # The vocabulary of a bare `Unigram()`.
_DEFAULT_UNKNOWN = "<unk>"  # What a new model gets, if it needs one and none was named.
_UNNAMED_PAD = "[PAD]"  # What `enable_padding` calls its token when it is given an id alone.


@dataclass(frozen=True, kw_only=True)
class Layout:
    """The ids go to `leading`, `symbols`, `byte_pieces`, the learned pieces and `trailing`."""

    leading: list[str]
    # User symbols are always one token. Unlike added tokens, they give the next word no prefix.
    symbols: list[str] = field(default_factory=list)
    trailing: list[str] = field(default_factory=list)
    added: list[Step] = field(default_factory=list)  # The new tokenizer's "added_tokens".
    unk_token: str | None = None
    byte_fallback: bool = False
    # True if nobody asked for the unknown token, so that it may give way to a character.
    unknown_is_optional: bool = False

    @property
    def byte_pieces(self) -> list[str]:
        """The pieces for byte fallback, except those that are special tokens already."""
        if not self.byte_fallback:
            return []
        placed = {*self.leading, *self.trailing}
        return [piece for piece in BYTE_PIECES if piece not in placed]

    @property
    def reserved(self) -> list[str]:
        """All tokens that get an id without being learned."""
        return self.tokens_around([])

    def tokens_around(self, learned: Sequence[str]) -> list[str]:
        """The whole vocabulary with these learned pieces, in the order of its ids."""
        return [*self.leading, *self.symbols, *self.byte_pieces, *learned, *self.trailing]

    def around_stock_model(self, untrained: Description, model: ModelJson) -> Description:
        """A copy of a template with a model that was learned as a stock trainer would."""
        model = model | {"unk_token": self.unk_token}
        # Such a model could cut a user symbol, so it is matched before the model.
        symbols = [added_token(symbol, special=False) for symbol in self.symbols]
        return with_model(without_typed_token_guard(untrained), model, [*self.added, *symbols])

    def without_unknown(self) -> "Layout":
        leading = [token for token in self.leading if token != self.unk_token]
        return replace(self, leading=leading, unk_token=None, unknown_is_optional=False)


def whole_word_tokens(added: Sequence[Step]) -> frozenset[str]:
    """The added tokens that match only as whole words. Inside a word, their text is ordinary."""
    return frozenset(
        token["content"] for token in added if token["single_word"] and len(token["content"]) > 1
    )


def with_old_places(tokens: list[str], old: Description) -> list[str]:
    """The new vocabulary `tokens`, with the added tokens of `old` where programs expect them.

    Those after the last old piece stay last, as CLIP's end token must. The others keep their ids
    if the new vocabulary is large enough, as BERT's `[CLS]` keeps 101.
    """
    added_at = {token["id"]: token["content"] for token in old["added_tokens"]}
    last_piece = max(token_names(old).keys() - added_at.keys(), default=len(tokens))
    last = []
    kept = {}
    for id_, token in sorted(added_at.items()):
        if id_ > last_piece:
            last.append(token)
        elif id_ < len(tokens) - len(added_at):
            kept[id_] = token

    moved = {*last, *kept.values()}
    ordered = [token for token in tokens if token not in moved]
    for id_, token in kept.items():
        ordered.insert(id_, token)
    return ordered + last


def plan_layout(template: Template, settings: Settings, *, keep_leading_ids: bool) -> Layout:
    """Decide which tokens come before the learned pieces, and which after them.

    A token that the template already has comes before the pieces if it did so before. Otherwise
    it comes after them, as T5's sentinels do.

    Args:
        keep_leading_ids: Whether the template's leading tokens keep their very ids. If not, the
            special tokens of `settings` come first, as in the stock trainer.
    """
    description = template.folder.description
    model = description["model"]
    specials = settings.special_entries

    byte_fallback = settings.byte_fallback
    if byte_fallback is None:
        byte_fallback = model.get("byte_fallback")
    byte_fallback = template.pipeline.spelling.uses_byte_pieces(byte_fallback)

    unk_token = settings.unk_token
    if unk_token is None:
        unk_token = unknown_token(model) or None
    if unk_token is None and (byte_fallback or _is_bare(model)):
        # Without an unknown token, Unigram raises before it falls back to bytes, and BPE drops
        # new characters in silence.
        unk_token = _DEFAULT_UNKNOWN

    added = _all_added_tokens(description, specials)
    if "" in added or unk_token == "":
        raise InputError("A special token or unk_token is empty. Give it a name, like '<unk>'.")

    unknown_is_named = settings.unk_token is not None
    special_names = settings.special_names
    template.pipeline.spelling.check_added_tokens([*special_names, settings.unk_token or ""])
    if keep_leading_ids or not specials:
        leading = _after_old_leading_tokens(description, special_names, unk_token)
    else:
        leading = _in_stock_order(description, special_names, unk_token, unknown_is_named)
    leading = _distinct(leading)
    trailing = [token for token in added if token not in leading]
    placed = {*leading, *trailing}

    unknown_is_wanted = unknown_is_named or byte_fallback or unk_token in added
    layout = Layout(
        leading=leading,
        symbols=[symbol for symbol in _distinct(template.symbols) if symbol not in placed],
        trailing=trailing,
        added=list(added.values()),
        unk_token=unk_token,
        byte_fallback=byte_fallback,
        unknown_is_optional=_is_bare(model) and not unknown_is_wanted,
    )
    alphabet = template.pipeline.spelling.alphabet
    if alphabet and set(alphabet).issubset(settings.initial_alphabet):  # Nothing can be unknown.
        return layout.without_unknown() if layout.unknown_is_optional else layout
    return _settle_unknown(layout, settings)


def _is_bare(model: ModelJson) -> bool:
    """Whether the model is as `Unigram()` or `BPE()` makes it."""
    if model["vocab"] == _PLACEHOLDER_VOCAB:
        return True
    return not model["vocab"] and not unknown_token(model)


def _distinct(tokens: list[str]) -> list[str]:
    return list(dict.fromkeys(tokens))


def _all_added_tokens(description: Description, specials: Sequence[Step]) -> dict[str, Step]:
    """The old added tokens, the new special ones, and those of the post-processor and padding."""
    added = {token["content"]: token for token in [*description["added_tokens"], *specials]}
    around_text = referenced_tokens(description | {"padding": None})
    for token in referenced_tokens(description):
        is_only_an_id = token == _UNNAMED_PAD and token not in around_text
        if not is_only_an_id:
            added.setdefault(token, added_token(token))
    return added


def _old_leading_tokens(description: Description, unk_token: str | None) -> list[str]:
    """The added tokens that stood before the old model's first piece.

    The old unknown token may stand among them. It stays only if it is added, or is `unk_token`.
    """
    added = {token["content"] for token in description["added_tokens"]}
    token_at = {token["id"]: token["content"] for token in description["added_tokens"]}
    old_unknown = unknown_token(description["model"])
    if old_unknown is not None:
        old_unknown_id = token_ids(description).get(old_unknown, -1)
        token_at.setdefault(old_unknown_id, old_unknown)

    leading: list[str] = []
    while len(leading) in token_at:
        leading.append(token_at[len(leading)])
    return [token for token in leading if token in added or token == unk_token]


def _after_old_leading_tokens(
    description: Description, specials: list[str], unk_token: str | None
) -> list[str]:
    """The old leading tokens, the unknown token, and then the special tokens that are new."""
    leading = _old_leading_tokens(description, unk_token)
    if unk_token is not None:
        leading.append(unk_token)
    old_added = {token["content"] for token in description["added_tokens"]}
    return leading + [token for token in specials if token not in old_added]


def _in_stock_order(
    description: Description, specials: list[str], unk_token: str | None, unknown_is_named: bool
) -> list[str]:
    """The tokens with the ids that the stock trainer gives them, and then the old leading ones."""
    leading = list(specials)
    if unk_token is not None and unk_token not in specials:
        if unknown_is_named:
            leading.insert(0, unk_token)
        else:
            leading.append(unk_token)  # Stock would give it no id, so it must shift none.
    return leading + _old_leading_tokens(description, unk_token)


def _settle_unknown(layout: Layout, settings: Settings) -> Layout:
    """Keep an optional unknown token for certain, or drop it, where the options decide that."""
    drops_characters = settings.character_coverage not in (1, AUTO)
    if drops_characters:
        if layout.unk_token is None:
            raise InputError(
                "character_coverage below 1 needs an unk_token, or byte_fallback=True."
            )
        return replace(layout, unknown_is_optional=False)
    if layout.unknown_is_optional and settings.has_stock_recipe:
        return layout.without_unknown()
    return layout
