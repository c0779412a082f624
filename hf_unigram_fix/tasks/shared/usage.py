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
from ..load import AnyTokenizer, open_folder


class Subject:
    """A tokenizer of any kind, opened for measuring."""

    def __init__(self, tokenizer: AnyTokenizer, label: str) -> None:
        self.name = str(tokenizer) if isinstance(tokenizer, str | os.PathLike) else label
        self.description = open_folder(tokenizer, standard=not TAKES_CUSTOM_STEPS).description
        self.names, model = token_names(self.description), self.description["model"]
        built = build_any(self.description)
        self.encode, self.decode = batch_encoder(built), batch_decoder(built)
        self.unknown = unknown_token(model)
        self.bytes = BYTE_PIECES if model.get("byte_fallback") else ()
        specials = (
            token["content"] for token in self.description["added_tokens"] if token["special"]
        )
        self.reserved = {self.unknown, *self.bytes, *specials}  # No corpus is expected to use them.

    def pieces(self, text: str) -> list[str]:
        return [self.names[id_] for id_ in self.encode([text])[0]]


class Usage:
    """How often a tokenizer has used each of its tokens."""

    def __init__(self, subject: Subject) -> None:
        self.subject, self.by_id = subject, Counter[int]()

    def add(self, texts: list[str]) -> list[list[int]]:
        """Count the tokens of `texts`, and return their ids."""
        encoded = self.subject.encode(texts)
        ids, counts = np.unique(
            np.fromiter(chain.from_iterable(encoded), np.int64), return_counts=True
        )
        self.by_id.update(dict(zip(ids.tolist(), counts.tolist(), strict=True)))
        return encoded

    def by_name(self) -> Counter[str]:
        """Every token, in the order of the ids. A vocabulary may list a piece twice."""
        used = Counter[str]()
        for id_, name in sorted(self.subject.names.items()):
            used[name] += self.by_id[id_]
        return used

    def rates(self) -> tuple[float, float]:
        """The shares of unknown tokens and of byte pieces."""
        used, tokens = self.by_name(), max(self.by_id.total(), 1)
        in_bytes = sum(used[piece] for piece in self.subject.bytes)
        unknown = self.subject.unknown
        unknowns = 0 if unknown in self.subject.bytes else used[unknown or ""]
        return unknowns / tokens, in_bytes / tokens
