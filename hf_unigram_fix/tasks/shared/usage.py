"""How a tokenizer uses its vocabulary on some texts. `compare` and `evaluate` both build on it."""

import os
from collections import Counter
from collections.abc import Iterable
from functools import cached_property
from itertools import chain
from operator import ne

import numpy as np

from ...bridge.adapter import build_any
from ...conventions import BYTE_PIECES
from ...hf.affixes import PiecesAsText
from ...hf.compat import TAKES_CUSTOM_STEPS, batch_decoder, batch_encoder
from ...hf.description import token_names
from ...hf.models import unknown_token
from ...hf.phrases import is_phrase
from ...hf.pipeline import Pipeline
from .long_texts import PART_CHARACTERS, windows
from .opening import AnyTokenizer, open_folder


class OpenedTokenizer:
    """A tokenizer of any kind, opened for measuring."""

    def __init__(self, tokenizer: AnyTokenizer, label: str) -> None:
        """Reports call it by its path or Hub name, or by `label` if it is an object."""
        self.name = str(tokenizer) if isinstance(tokenizer, str | os.PathLike) else label
        # Where the adapter cannot run, a SentencePiece model is measured as a standard file.
        self.description = open_folder(tokenizer, standard=not TAKES_CUSTOM_STEPS).description
        self.tokens = token_names(self.description)

        built = build_any(self.description)
        self.encode = batch_encoder(built)
        self.decode = batch_decoder(built)

        model = self.description["model"]
        self.unknown_token = unknown_token(model)
        self.spelling = Pipeline.from_description(self.description).spelling
        # Behind a ByteLevel step nothing falls back to bytes, so byte pieces are judged as any.
        falls_back = model.get("byte_fallback") and self.spelling.letters_are_characters
        self.byte_pieces = BYTE_PIECES if falls_back else ()
        added = self.description["added_tokens"]
        specials = [token["content"] for token in added if token["special"]]
        # No corpus is expected to use these, so they are never called unused.
        self.reserved = {self.unknown_token, *self.byte_pieces, *specials}

        as_text = PiecesAsText(self.description)
        typed = {token["content"] for token in added}  # These are text already.
        # Each token as reports show it, and as it is compared with those of other tokenizers.
        self.shown = {
            id_: token if token in typed else as_text.shown(token)
            for id_, token in self.tokens.items()
        }

    @cached_property
    def phrase_ids(self) -> list[int]:
        """The pieces that join words, in the order of their ids."""
        typed = {token["id"] for token in self.description["added_tokens"]}
        return [
            id_
            for id_, piece in sorted(self.shown.items())
            if id_ not in typed and is_phrase(piece)
        ]

    def tokenize(self, text: str) -> list[str]:
        (ids,) = self.encode([text])
        return [self.shown[id_] for id_ in ids]


class Usage:
    """How often a tokenizer has used each of its tokens."""

    def __init__(self, subject: OpenedTokenizer, *, checks_decoding: bool = False) -> None:
        self.subject = subject
        self.by_id = Counter[int]()
        self.lossy_texts = 0  # With `checks_decoding`: how many did not decode to themselves.
        self._checks_decoding = checks_decoding

    def add(self, texts: list[str]) -> None:
        short_texts = [text for text in texts if len(text) <= 2 * PART_CHARACTERS]
        encoded = self.subject.encode(short_texts)
        self._count(chain.from_iterable(encoded))
        if self._checks_decoding:
            self.lossy_texts += sum(map(ne, short_texts, self.subject.decode(encoded)))

        for text in texts:
            if len(text) > 2 * PART_CHARACTERS:
                self._add_long_text(text)

    def _add_long_text(self, text: str) -> None:
        is_lossy = False
        for context, part in windows(text, self.subject.encode):
            context_ids, ids = self.subject.encode([context, context + part])
            self._count(ids[len(context_ids) :])
            if self._checks_decoding and not is_lossy:
                decoded_context, decoded = self.subject.decode([context_ids, ids])
                is_lossy = decoded != decoded_context + part
        if is_lossy:
            self.lossy_texts += 1

    def _count(self, ids: Iterable[int]) -> None:
        distinct_ids, counts = np.unique(np.fromiter(ids, np.int64), return_counts=True)
        self.by_id.update(dict(zip(distinct_ids.tolist(), counts.tolist(), strict=True)))

    def by_token(self) -> Counter[str]:
        """The count of every token as it is shown, in the order of the ids. It may have several."""
        counts = Counter[str]()
        for id_, token in sorted(self.subject.shown.items()):
            counts[token] += self.by_id[id_]
        return counts

    def unknown_rate(self) -> float:
        """The share of the tokens that are the unknown token."""
        unknown = self.subject.unknown_token
        # A converted model that has no unknown token names a byte piece in its place.
        if not unknown or unknown in self.subject.byte_pieces:
            return 0.0
        return self._share_of({unknown})

    def byte_fallback_rate(self) -> float:
        """The share of the tokens that are byte pieces."""
        return self._share_of(set(self.subject.byte_pieces))

    def phrase_rate(self) -> float:
        """The share of the tokens that are phrases."""
        return sum(self.by_id[id_] for id_ in self.subject.phrase_ids) / max(self.by_id.total(), 1)

    def phrases(self) -> list[tuple[str, int]]:
        """Every phrase as it is shown, with its count, the most used first."""
        ids = sorted(self.subject.phrase_ids, key=lambda id_: -self.by_id[id_])
        return [(self.subject.shown[id_], self.by_id[id_]) for id_ in ids]

    def _share_of(self, tokens: set[str]) -> float:
        uses = sum(self.by_id[id_] for id_, token in self.subject.tokens.items() if token in tokens)
        return uses / max(self.by_id.total(), 1)
