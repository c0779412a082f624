"""All that defines an encoding of tiktoken, and the real tiktoken's encoder for it."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise

import tiktoken

from ...errors import InputError
from ...hf.byte_level import in_byte_alphabet
from ...hf.compat import Encode
from ..probes import token_finder

NAME = "tiktoken"


@dataclass(frozen=True)
class Ranks:
    pieces: dict[bytes, int]  # A piece's rank is its id. The lowest is merged first.
    pattern: str
    special_tokens: dict[str, int]

    def scores(self) -> dict[str, float]:
        """The pieces in ByteLevel's letters, with scores by which SentencePiece merges alike."""
        return {in_byte_alphabet(piece): -float(rank) for piece, rank in self.pieces.items()}

    def token_names(self) -> dict[int, str]:
        """The token of each id, as a `tokenizer.json` would spell it."""
        names = {rank: in_byte_alphabet(piece) for piece, rank in self.pieces.items()}
        return names | {id_: token for token, id_ in self.special_tokens.items()}

    def encoding(self, name: str) -> tiktoken.Encoding:
        try:
            return tiktoken.Encoding(
                name,
                pat_str=self.pattern,
                mergeable_ranks=self.pieces,
                special_tokens=self.special_tokens,
            )
        except ValueError as error:
            raise InputError(
                f"tiktoken rejects the pattern ({error}). Use a named pattern."
            ) from error

    def encoder(self) -> Encode:
        """A function that encodes a batch, and matches the special tokens that are typed in it."""
        encoding = self.encoding("audit")
        # tiktoken copies the allowed tokens for each text, so it gets only those that occur.
        find_specials = token_finder(self.special_tokens)

        def encode(texts: Sequence[str]) -> list[list[int]]:
            try:
                return [
                    encoding.encode(
                        text, allowed_special=find_specials(text), disallowed_special=()
                    )
                    for text in texts
                ]
            except (KeyboardInterrupt, SystemExit, MemoryError):
                raise
            except BaseException as error:  # A panic of its Rust code is no Exception.
                raise InputError(
                    f"tiktoken fails on some text ({error}). Its pattern must never match an empty "
                    "text, nor backtrack without end. Use a named pattern."
                ) from error

        return encode

    def obstacles(self) -> list[str]:
        """tiktoken tries its special tokens in an order that changes from run to run."""
        tokens = sorted(self.special_tokens)
        for token, following in pairwise(tokens):
            if following.startswith(token):
                return [
                    f"The added token {token!r} begins {following!r}, and tiktoken may take "
                    "either. Rename one of them."
                ]
        return []
