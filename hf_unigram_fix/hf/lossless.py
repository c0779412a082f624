"""The default pipeline of the command line, in which decoding gives back the text."""

from collections.abc import Iterable

from ..patterns import escape, longest_of
from .description import (
    SPACE_MARK,
    Description,
    Step,
    metaspace,
    new_description,
    replace,
    sequence,
    split,
    steps,
)

SPECIAL_TOKENS = ("<unk>", "<s>", "</s>", "<pad>")
_BYTE_GUARD = "<(?=0x[0-9A-F]{2}>)"
PREPEND: Step = {"type": "Prepend", "prepend": SPACE_MARK}


def decoder(strip: Step | None) -> Step | None:
    members = [replace(SPACE_MARK, " "), {"type": "ByteFallback"}, {"type": "Fuse"}]
    return sequence("decoder", [*members, strip] if strip else members)


STRIP_ONE_SPACE: Step = {"type": "Strip", "content": " ", "start": 1, "stop": 0}


def untrained() -> Description:
    """Metaspace adds no mark before a leading space, and so forgets it. Prepend always adds one."""
    return new_description(
        {"type": "Unigram", "unk_id": 0, "vocab": [["<unk>", 0.0]], "byte_fallback": True},
        normalizer=PREPEND,
        pre_tokenizer=metaspace("never"),
        decoder=decoder(STRIP_ONE_SPACE),
    )


def guarded(description: Description, tokens: Iterable[str]) -> Description:
    """Cut inside a typed `<0x41>` or one of `tokens`: a Unigram model would match it as a piece."""
    rests: dict[str, list[str]] = {}
    for token in tokens:
        if len(token) > 1:
            rests.setdefault(token[0], []).append(token[1:])
    cuts = [f"{escape(first)}(?={longest_of(rests[first])})" for first in sorted(rests)]
    guard = split("|".join([_BYTE_GUARD, *cuts]), "MergedWithPrevious")
    members = [step for step in steps(description, "pre_tokenizer") if not is_guard(step)]
    return description | {"pre_tokenizer": sequence("pre_tokenizer", [*members, guard])}


def is_guard(step: Step) -> bool:
    return step["type"] == "Split" and step["pattern"].get("Regex", "").startswith(_BYTE_GUARD)
