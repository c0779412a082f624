"""How a tokenizer uses its vocabulary on some texts. `compare` and `evaluate` both build on it."""

import os
from collections import Counter
from itertools import chain

import numpy as np

from ...bridge.adapter import build_any
from ...conventions import BYTE_PIECES
from ...hf.compat import TAKES_CUSTOM_STEPS, batch_decoder, batch_encoder
from ...hf.description import token_names
from ...hf.models import unknown_token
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
        self.byte_pieces = BYTE_PIECES if model.get("byte_fallback") else ()
        added = self.description["added_tokens"]
        specials = [token["content"] for token in added if token["special"]]
        # No corpus is expected to use these, so they are never called unused.
        self.reserved = {self.unknown_token, *self.byte_pieces, *specials}

    def tokenize(self, text: str) -> list[str]:
        (ids,) = self.encode([text])
        return [self.tokens[id_] for id_ in ids]


class Usage:
    """How often a tokenizer has used each of its tokens."""

    def __init__(self, subject: OpenedTokenizer) -> None:
        self.subject = subject
        self.by_id = Counter[int]()

    def add(self, texts: list[str]) -> list[list[int]]:
        """Count the tokens of `texts`, and return their ids."""
        encoded = self.subject.encode(texts)
        all_ids = np.fromiter(chain.from_iterable(encoded), np.int64)
        ids, counts = np.unique(all_ids, return_counts=True)
        self.by_id.update(dict(zip(ids.tolist(), counts.tolist(), strict=True)))
        return encoded

    def by_token(self) -> Counter[str]:
        """The count of every token, in the order of the ids. A piece may have several ids."""
        counts = Counter[str]()
        for id_, token in sorted(self.subject.tokens.items()):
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

    def _share_of(self, tokens: set[str]) -> float:
        uses = sum(self.by_id[id_] for id_, token in self.subject.tokens.items() if token in tokens)
        return uses / max(self.by_id.total(), 1)
