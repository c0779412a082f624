"""The Split steps that conversion writes, and how to tell them apart in a saved file."""

import re
from collections.abc import Iterable

from ..conventions import symbol_score
from ..errors import InputError
from .description import SPACE_MARK, Description, Step, metaspace, replace, sequence, split, steps
from .lossless import LLM
from .models import is_unigram, model_ids
from .patterns import class_body, escape

# A pattern is a group whose name says what it is for. Release 0.1.0 began it with a comment
# instead, which JavaScript cannot read.
USER_DEFINED, GREEDY, HIDDEN, WORDS = "user_defined", "top_score", "never_given", "words"
COMMENTS = {
    USER_DEFINED: "(?#user-defined pieces)",
    GREEDY: "(?#pieces of the top score)",
    HIDDEN: "(?#entries that text never gives)",
}
BEFORE_SPACES = LLM["pre_tokenizer"]

# Metaspace adds no prefix to a text that begins with "▁", and SentencePiece does. So the
# normalizer hides such a start behind this noncharacter and a "▁". After Metaspace has added its
# prefix or not, the Split takes away the noncharacter and one "▁".
_SHIELD = "\ufdd0"
PREFIX_AT_START = [
    metaspace("first", cut=False),
    split(f"\\A(?:{SPACE_MARK}{_SHIELD}|{_SHIELD}{SPACE_MARK}?)", "Removed"),
]


def shield(starts: str) -> Step:
    """The normalizer step for PREFIX_AT_START, for texts that begin with one of `starts`."""
    return replace(f"\\A(?=[{starts}{_SHIELD}])", _SHIELD + SPACE_MARK, "Regex")


def named_split(name: str, pattern: str, behavior: str = "Isolated") -> Step:
    return split(f"(?<{name}>{pattern})", behavior)


def purpose_of(step: Step) -> tuple[str | None, str]:
    """What one of our Splits is for, and its bare pattern. Any other step is for None.

    >>> purpose_of(named_split(GREEDY, "a|b")), purpose_of(split("a", "Isolated"))
    (('top_score', 'a|b'), (None, 'a'))
    """
    pattern = step["pattern"].get("Regex", "") if step["type"] == "Split" else ""
    for name in (*COMMENTS, WORDS):
        if pattern.startswith(start := f"(?<{name}>"):
            return name, pattern[len(start) : -1]
        if name in COMMENTS and pattern.startswith(COMMENTS[name]):
            return name, pattern.removeprefix(COMMENTS[name])
    return WORDS if step == BEFORE_SPACES else None, pattern


def word_split(pieces: Iterable[str], space: str = SPACE_MARK, *, suffix: bool = False) -> Step:
    """A cut between words wherever none of `pieces` spans two. It changes no id, only word ids.

    >>> word_split(["▁a", "▁▁"]) == BEFORE_SPACES, purpose_of(word_split([">▁<"]))[1]
    (True, '▁*(?:[>]▁*|[^▁])+|▁+')
    """
    mark = escape(space)
    beside = re.compile(f"(?<={mark})[^{mark}]" if suffix else f"[^{mark}](?={mark})")
    joined = class_body(character for piece in pieces for character in beside.findall(piece))
    if suffix:
        word = f"(?:[^{mark}]|{mark}+[{joined}])" if joined else f"[^{mark}]"
        return named_split(WORDS, f"{word}+{mark}*|{mark}+")
    if joined:
        return named_split(WORDS, f"{mark}*(?:[{joined}]{mark}*|[^{mark}])+|{mark}+")
    return BEFORE_SPACES if space == SPACE_MARK else named_split(WORDS, f"{mark}+[^{mark}]*")


def matching(pattern: str, pieces: Iterable[str]) -> list[str]:
    try:
        return list(filter(re.compile(pattern.replace("\\z", "\\Z")).fullmatch, pieces))
    except re.error as error:
        raise InputError(f"A Split's pattern was edited ({error}). Convert again.") from error


def matched_by(purpose: str, description: Description) -> list[str]:
    """The pieces that one of our Splits isolates, in the order of their ids."""
    patterns = dict(map(purpose_of, steps(description, "pre_tokenizer")))
    ids = model_ids(description["model"])
    return (
        matching(patterns[purpose], sorted(ids, key=ids.__getitem__)) if purpose in patterns else []
    )


def without_vocabulary_splits(description: Description) -> Description:
    """Without the Splits that list pieces, and so suit one vocabulary only."""
    members = steps(description, "pre_tokenizer")
    kept = [step for step in members if purpose_of(step)[0] in (None, WORDS)]
    return (
        description
        if kept == members
        else description | {"pre_tokenizer": sequence("pre_tokenizer", kept)}
    )


def cut_between_words(description: Description) -> Description:
    """A pipeline in SentencePiece's manner leaves spaces to the vocabulary. This gives it the cut
    that its pieces allow. A pipeline that cuts already stays as it is."""
    members, pieces = steps(description, "pre_tokenizer"), model_ids(description["model"])
    others = [
        step
        for step in members
        if purpose_of(step)[0] in (None, WORDS) and step not in PREFIX_AT_START
    ]
    if any(step["type"] != "Metaspace" or step["split"] for step in others):
        return description
    opening = sum(piece.startswith(SPACE_MARK) for piece in pieces)
    closing = sum(piece.endswith(SPACE_MARK) for piece in pieces)
    members += [word_split(pieces, suffix=closing > opening)] if opening or closing else []
    return description | {"pre_tokenizer": sequence("pre_tokenizer", members)}


def user_symbols(description: Description) -> list[str]:
    """The user-defined pieces, in the order of their ids. BPE has a Split for them."""
    model, added = description["model"], {t["content"] for t in description["added_tokens"]}
    if is_unigram(model):
        found = [piece for piece, score in model["vocab"] if 0 <= score == symbol_score(piece)]
    else:
        found = matched_by(USER_DEFINED, description)
    return [piece for piece in found if piece not in added]
