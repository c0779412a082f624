"""The parts of a pipeline in which decoding gives back the text."""

from collections.abc import Sequence

from ..conventions import REST_OF_A_BYTE
from .description import (
    SPACE_MARK,
    Description,
    Step,
    added_token,
    metaspace,
    new_description,
    replace,
    sequence,
    split,
    steps,
)
from .patterns import escape, longest_of

_SPECIAL_TOKENS = ("<s>", "</s>", "<pad>")
_BYTE_GUARD = f"<(?={REST_OF_A_BYTE})"
PREPEND: Step = {"type": "Prepend", "prepend": SPACE_MARK}
MARK_SPACES = replace(" ", SPACE_MARK)
# The pipelines of the presets `llm` and `plain`. Metaspace's own prefix would encode " a" and "a"
# alike, so that of `plain` comes from Prepend.
LLM: Description = {
    "normalizer": MARK_SPACES,
    "pre_tokenizer": split(f"{SPACE_MARK}+[^{SPACE_MARK}]*", "Isolated"),
}
PLAIN: Description = {"normalizer": PREPEND, "pre_tokenizer": metaspace("never")}


def decoder(strip: Step | None) -> Step | None:
    members = [replace(SPACE_MARK, " "), {"type": "ByteFallback"}, {"type": "Fuse"}]
    return sequence("decoder", [*members, strip] if strip else members)


STRIP_ONE_SPACE: Step = {"type": "Strip", "content": " ", "start": 1, "stop": 0}


def untrained(parts: Description, unk_token: str | None, specials: Sequence[str]) -> Description:
    """A tokenizer with these parts of a pipeline, and no learned pieces yet."""
    unk_token, specials = unk_token or "<unk>", specials or _SPECIAL_TOKENS
    names = list(dict.fromkeys(specials if unk_token in specials else (unk_token, *specials)))
    vocab = [[name, 0.0] for name in names]
    return new_description(
        {
            "type": "Unigram",
            "unk_id": names.index(unk_token),
            "vocab": vocab,
            "byte_fallback": True,
        },
        added_tokens=[added_token(name, id=id_) for id_, name in enumerate(names)],
        **parts,
    )


def guard_of(added: Sequence[Step]) -> Step:
    """The guard: a last Split that cuts a typed `<0x41>` or special token in two.

    Without it a Unigram model matches such text as that token, even with special tokens split.
    """
    rests: dict[str, list[str]] = {}
    for token in added:
        if token["special"] and len(content := token["content"]) > 1:
            rests.setdefault(content[0], []).append(content[1:])
    cuts = [f"{escape(first)}(?={longest_of(rests[first])})" for first in sorted(rests)]
    return split("|".join([_BYTE_GUARD, *cuts]), "MergedWithPrevious")


def guarded(description: Description) -> Description:
    guard = guard_of(description["added_tokens"])
    members = steps(unguarded(description), "pre_tokenizer")
    return description | {"pre_tokenizer": sequence("pre_tokenizer", [*members, guard])}


def unguarded(description: Description) -> Description:
    members = [step for step in steps(description, "pre_tokenizer") if not is_guard(step)]
    return description | {"pre_tokenizer": sequence("pre_tokenizer", members)}


def decoding_bytes(description: Description) -> Description:
    """Add a ByteFallback decoder if the model has byte pieces and the template's had none."""
    members = steps(description, "decoder")
    if not description["model"]["byte_fallback"] or {"type": "ByteFallback"} in members:
        return description
    return description | {"decoder": sequence("decoder", [{"type": "ByteFallback"}, *members])}


def has_guard(description: Description) -> bool:
    return any(map(is_guard, steps(description, "pre_tokenizer")))


def is_guard(step: Step) -> bool:
    return step["type"] == "Split" and str(step["pattern"].get("Regex")).startswith(_BYTE_GUARD)
