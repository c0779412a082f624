"""Differential testing: where do two encoders part, and on how little text?"""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field
from typing import Any

from ...errors import InputError
from ...hf.compat import Encode

_KEPT = 40  # Failing texts that are shrunk.
_SHOWN = 5


@dataclass(frozen=True)
class Difference:
    text: str
    expected_ids: list[int]
    expected_pieces: list[str]
    actual_ids: list[int]
    actual_pieces: list[str]


@dataclass
class Audit:
    """`groups` has, for each kind of text, how many were checked and how many differ."""

    groups: dict[str, dict[str, int]] = field(default_factory=dict)
    examples: list[Difference] = field(default_factory=list)  # The smallest failing inputs.

    @property
    def texts(self) -> int:
        return sum(group["texts"] for group in self.groups.values())

    @property
    def differing(self) -> int:
        return sum(group["differing"] for group in self.groups.values())

    @property
    def share(self) -> float:
        return self.differing / max(self.texts, 1)


def real_sentencepiece(model: bytes, ids: Mapping[str, int] | None = None) -> Encode:
    """With `ids`, each piece is looked up there, and one that is missing is the unknown piece."""
    import sentencepiece

    sentencepiece.set_min_log_level(2)  # It warns of a NUL piece on every load.
    try:
        processor: Any = sentencepiece.SentencePieceProcessor(model_proto=model)
    except (RuntimeError, OSError, ValueError) as error:
        raise InputError(f"sentencepiece refuses the model: {error}") from error
    if ids is None:
        return lambda texts: list(processor.encode(list(texts)))
    unknown = ids[processor.id_to_piece(processor.unk_id())]
    return lambda texts: [
        [ids.get(piece, unknown) for piece in pieces]
        for pieces in processor.encode(list(texts), out_type=str)
    ]


def _failing(expected: Encode, actual: Encode, texts: list[str]) -> list[str]:
    results = zip(texts, expected(texts), actual(texts), strict=True) if texts else ()
    return [text for text, one, other in results if one != other]


def _shrunk(expected: Encode, actual: Encode, text: str) -> str:
    """Cut stretches out, from halves down to characters, while the text still fails."""
    step = len(text)
    for _ in range(400):
        if not step:
            break
        shorter = [text[:at] + text[at + step :] for at in range(0, len(text), step)][:64]
        if found := _failing(expected, actual, shorter):
            text = found[0]
        else:
            step //= 2
    return text


def audit(
    expected: Encode,
    actual: Encode,
    batches: Iterable[tuple[str, list[str]]],
    names: tuple[Callable[[int], str], Callable[[int], str]],
) -> Audit:
    """`batches` are (kind of text, texts). `names` spell the ids of each side."""
    result, failing = Audit(), list[str]()
    for kind, texts in batches:
        found = _failing(expected, actual, texts)
        group = result.groups.setdefault(kind, {"texts": 0, "differing": 0})
        group["texts"] += len(texts)
        group["differing"] += len(found)
        failing = sorted({*failing, *found}, key=lambda text: (len(text), text))[:_KEPT]
    smallest = {_shrunk(expected, actual, text) for text in failing}
    for text in sorted(smallest, key=lambda text: (len(text), text))[:_SHOWN]:
        one, other = expected([text])[0], actual([text])[0]
        result.examples.append(
            Difference(text, one, list(map(names[0], one)), other, list(map(names[1], other)))
        )
    return result
