"""The one comparison of ids: on which texts do two encoders differ, and how short can one be?

`export` compares a tokenizer with the file that it is about to write, `verify` with one that anyone
made, and `convert` with the one that it has read. No special tokens are added on either side.
"""

from collections.abc import Iterable, Mapping
from typing import NamedTuple

from ..hf.compat import Encode, batch_encoder
from ..hf.description import Description, token_names
from ..hf.pipeline import Pipeline
from ..hf.typed_marks import taking_marks_for_spaces
from ..reports.audit import Audit, Difference
from .adapter.tokenizer import build_any

Batches = Iterable[tuple[str, list[str]]]  # Texts, each list with the name of its group.

_NO_TOKEN = "(no token)"
_TEXTS_TO_SHRINK = 40
_EXAMPLES = 5
_SHRINKING_ROUNDS = 400
_CANDIDATES_PER_ROUND = 64


class Contender(NamedTuple):
    """One of the two encoders that are compared."""

    encode: Encode
    tokens: Mapping[int, str]  # The token of each id, for the examples.

    @classmethod
    def of(cls, description: Description, *, split_specials: bool = False) -> "Contender":
        """A tokenizer as far as another runtime can follow it: a typed "▁" counts as a space.

        With `split_specials`, a special token in a text is ordinary text, as for SentencePiece.
        """
        built = build_any(taking_marks_for_spaces(description))
        return cls(batch_encoder(built, split_specials=split_specials), token_names(description))


def compare_ids(expected: Contender, actual: Contender, batches: Batches) -> Audit:
    """The counts and the examples. The caller knows the runtime, and adds the obstacles."""
    result = Audit()
    shortest: list[str] = []
    for name, texts in batches:
        differing = _differing(expected, actual, texts)
        group = result.groups.setdefault(name, {"texts": 0, "differing": 0})
        group["texts"] += len(texts)
        group["differing"] += len(differing)
        shortest = _shortest([*shortest, *differing], _TEXTS_TO_SHRINK)

    shrunk = [_shrink(expected, actual, text) for text in shortest]
    result.examples = [_example(expected, actual, text) for text in _shortest(shrunk, _EXAMPLES)]
    return result


def _shortest(texts: Iterable[str], count: int) -> list[str]:
    return sorted(set(texts), key=lambda text: (len(text), text))[:count]


def _differing(expected: Contender, actual: Contender, texts: list[str]) -> list[str]:
    if not texts:
        return []
    results = zip(texts, expected.encode(texts), actual.encode(texts), strict=True)
    return [text for text, expected_ids, actual_ids in results if expected_ids != actual_ids]


def _shrink(expected: Contender, actual: Contender, text: str) -> str:
    """Delta debugging: cut ever shorter stretches out of a text, while it still differs."""
    stretch = len(text)
    for _ in range(_SHRINKING_ROUNDS):
        if stretch == 0:
            break
        starts = range(0, len(text), stretch)[:_CANDIDATES_PER_ROUND]
        candidates = [text[:start] + text[start + stretch :] for start in starts]
        differing = _differing(expected, actual, candidates)
        if differing:
            text = differing[0]
        else:
            stretch //= 2
    return text


def _example(expected: Contender, actual: Contender, text: str) -> Difference:
    (expected_ids,) = expected.encode([text])
    (actual_ids,) = actual.encode([text])
    return Difference(
        text=text,
        expected_ids=expected_ids,
        expected_pieces=[expected.tokens.get(id_, _NO_TOKEN) for id_ in expected_ids],
        actual_ids=actual_ids,
        actual_pieces=[actual.tokens.get(id_, _NO_TOKEN) for id_ in actual_ids],
    )


def explain(
    tested: Audit,
    unproved: list[str],
    description: Description,
    runtime: str,
    runtime_specials: Iterable[str],
) -> list[str]:
    """The obstacle behind a text that differs, or behind a counter-example of the proof."""
    text = tested.examples[0].text if tested.examples else None
    cause = None if text is None else _cause_in_text(text, description, runtime, runtime_specials)
    if cause is None and unproved:
        return [_other_merges(unproved[0], description, runtime)]
    if text is None:
        return []
    cause = cause or (
        f"{runtime} prepares or cuts it otherwise. Use a pipeline that it has built in, such as "
        "the default one of --preset byte-level or of --model bpe."
    )
    return [f"The text {text!r} gets other ids. {cause}"]


def _other_merges(string: str, description: Description, runtime: str) -> str:
    shown = Pipeline.from_description(description).spelling.shown(string)
    return (
        f"{runtime} merges {shown!r} otherwise than the tokenizer does, so the ranks, scores or "
        "merges of the file do not follow its merge list. They can if the ids are in the order of "
        "the merges, as `train` and `convert` write them."
    )


def _cause_in_text(
    text: str, description: Description, runtime: str, runtime_specials: Iterable[str]
) -> str | None:
    for token in description["added_tokens"]:
        if token["content"] in text:
            return (
                f"{runtime} matches an added token such as {token['content']!r} as it is typed, "
                "strips nothing beside it, and treats the text after it as a new text. Give the "
                "token no lstrip, rstrip, single_word or normalized, and leave legacy true."
            )
    for token in runtime_specials:
        if token in text:
            return (
                f"{runtime} takes {token!r} for an added token, and so begins a new text after it, "
                "with any prefix. Train without a prefix, or without that symbol."
            )
    return None
