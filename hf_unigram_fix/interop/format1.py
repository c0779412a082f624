"""What a tokenizer of `tokenizers` 1.x may have, and format 1.0 cannot hold."""

import json
from collections.abc import Iterator
from typing import Any

import tokenizers
from tokenizers import Tokenizer

from ..conventions import BYTE_PIECES
from ..errors import InputError
from ..hf.compat import IS_VERSION_1, Encode, batch_encoder, build
from .opened import OpenedTokenizer
from .probes import probes_for

_DIALECT_OF_FORMAT_1 = "oniguruma"


def check_format1_holds(tokenizer: Any, opened: OpenedTokenizer) -> None:
    """Refuse a tokenizer that would be another one once it is saved as `opened` describes it."""
    if not (IS_VERSION_1 and isinstance(tokenizer, Tokenizer)):
        return
    build(opened.description)  # It refuses a piece normalizer that format 1.0 has no step for.

    saved = json.loads(tokenizer.to_str()) | {"model": None}
    for token in saved["added_tokens"]:
        if token.get("control"):
            raise InputError(
                f"{token['content']!r} is a control token, which format 1.0 cannot say. Add it "
                "again with control=False, or use the tokenizer's own save, which only 1.x reads."
            )

    for pattern, dialect in _regexes_in(saved):
        if dialect != _DIALECT_OF_FORMAT_1:
            _check_same_matches(pattern, dialect, probes_for(opened.description, [pattern]))


def _regexes_in(node: Any) -> Iterator[tuple[str, str]]:
    """Each regular expression anywhere in this JSON of format 2.0, with its dialect."""
    if isinstance(node, list):
        for member in node:
            yield from _regexes_in(member)
    elif isinstance(node, dict):
        if isinstance(node.get("Regex"), dict):
            yield node["Regex"]["pattern"], node["Regex"]["syntax"]
        yield from _regexes_in(list(node.values()))


def _check_same_matches(pattern: str, dialect: str, texts: list[str]) -> None:
    own, as_saved = (_match_finder(pattern, one)(texts) for one in (dialect, _DIALECT_OF_FORMAT_1))
    differing = [text for text, a, b in zip(texts, own, as_saved, strict=True) if a != b]
    if differing:
        raise InputError(
            f"Format 1.0 has only Oniguruma's dialect, in which {pattern!r} matches otherwise in "
            f"{min(differing, key=len)!r}. Write it for Regex(pattern, syntax="
            f"{_DIALECT_OF_FORMAT_1!r}). A possessive X{{1,3}}+ is (?>X{{1,3}}) there."
        )


def _match_finder(pattern: str, dialect: str) -> Encode:
    """A function that gives the bytes of each text, with a mark in the place of each match."""
    vocab = {piece: id_ for id_, piece in enumerate(BYTE_PIECES)}
    finder = Tokenizer(tokenizers.models.BPE(vocab, [], byte_fallback=True))
    regex = tokenizers.Regex(pattern, syntax=dialect)
    finder.normalizer = tokenizers.normalizers.Replace(regex, "\U0010ffff")
    return batch_encoder(finder)
