"""The Split steps that conversion writes, and how to tell them apart in a saved file.

The pattern of such a Split is one named group. The name is the Split's *purpose*. A *vocabulary
Split* lists pieces, and so suits one vocabulary only. That holds for every purpose but `WORDS`.
"""

import re
from collections.abc import Iterable
from typing import NamedTuple

from ..conventions import symbol_score
from ..errors import InputError
from .description import SPACE_MARK, Description, Step, metaspace, replace, sequence, split, steps
from .lossless import LLM
from .models import is_unigram, model_ids
from .regexes import class_body, escape

# The purposes.
USER_DEFINED = "user_defined"  # Isolates the user-defined pieces.
GREEDY = "top_score"  # Isolates the pieces of the top score, which SentencePiece merges first.
HIDDEN = "never_given"  # Cuts text that spells an entry which SentencePiece never gives.
WORDS = "words"  # Cuts between words.

# Release 0.1.0 began a pattern with one of these comments instead of naming a group. JavaScript
# cannot read such a comment.
COMMENTS = {
    USER_DEFINED: "(?#user-defined pieces)",
    GREEDY: "(?#pieces of the top score)",
    HIDDEN: "(?#entries that text never gives)",
}

# The usual cut between words, before each run of spaces. Its purpose is WORDS, without the name.
BEFORE_SPACES: Step = LLM["pre_tokenizer"]

# Metaspace adds no prefix to a text that begins with "▁", and SentencePiece does. So the
# normalizer hides such a start behind a noncharacter and a "▁". After
# Metaspace has added its prefix or not, the Split takes away the noncharacter and one "▁".
_NONCHARACTER = "\ufdd0"
PREFIX_AT_START = [
    metaspace("first", cut=False),
    split(f"\\A(?:{SPACE_MARK}{_NONCHARACTER}|{_NONCHARACTER}{SPACE_MARK}?)", "Removed"),
]


def hide_start(starts: str) -> Step:
    """The normalizer step for PREFIX_AT_START. It hides a start that is one of `starts`."""
    return replace(f"\\A(?=[{starts}{_NONCHARACTER}])", _NONCHARACTER + SPACE_MARK, "Regex")


def named_split(name: str, pattern: str, behavior: str = "Isolated") -> Step:
    """A Split whose purpose is `name`."""
    return split(f"(?<{name}>{pattern})", behavior)


class SplitPurpose(NamedTuple):
    """What `purpose_of` reads from a step."""

    purpose: str | None  # None if the step is not one of our Splits.
    pattern: str  # Without the group or the comment that gives the purpose.


def purpose_of(step: Step) -> SplitPurpose:
    """What a step is for, if it is one of our Splits, and its bare pattern.

    >>> purpose_of(named_split(GREEDY, "a|b"))
    SplitPurpose(purpose='top_score', pattern='a|b')
    >>> purpose_of(split("a", "Isolated"))
    SplitPurpose(purpose=None, pattern='a')
    """
    if step["type"] != "Split":
        return SplitPurpose(None, "")
    pattern = step["pattern"].get("Regex", "")
    for purpose in (USER_DEFINED, GREEDY, HIDDEN, WORDS):
        group_start = f"(?<{purpose}>"
        if pattern.startswith(group_start):
            return SplitPurpose(purpose, pattern[len(group_start) : -1])
    for purpose, comment in COMMENTS.items():
        if pattern.startswith(comment):
            return SplitPurpose(purpose, pattern.removeprefix(comment))
    if step == BEFORE_SPACES:
        return SplitPurpose(WORDS, pattern)
    return SplitPurpose(None, pattern)


def _is_vocabulary_split(step: Step) -> bool:
    return purpose_of(step).purpose in (USER_DEFINED, GREEDY, HIDDEN)


def without_vocabulary_splits(description: Description) -> Description:
    """`description` without the Splits that list pieces."""
    pre_tokenizers = steps(description, "pre_tokenizer")
    kept = [step for step in pre_tokenizers if not _is_vocabulary_split(step)]
    if len(kept) == len(pre_tokenizers):
        return description
    return description | {"pre_tokenizer": sequence("pre_tokenizer", kept)}


def word_split(pieces: Iterable[str], space: str = SPACE_MARK, *, suffix: bool = False) -> Step:
    """A Split that cuts between words wherever none of `pieces` spans two.

    It changes no token's id, only the word ids. Spaces begin a word, or with `suffix` they end it.

    >>> word_split(["▁a", "▁▁"]) == BEFORE_SPACES
    True
    >>> purpose_of(word_split([">▁<"])).pattern
    '▁*(?:[>]▁*|[^▁])+|▁+'
    """
    mark = escape(space)
    if suffix:
        # There is no cut before a character that follows a space in some piece.
        joiners = _class_of_matches(f"(?<={mark})[^{mark}]", pieces)
        if joiners:
            return named_split(WORDS, f"(?:[^{mark}]|{mark}+[{joiners}])+{mark}*|{mark}+")
        return named_split(WORDS, f"[^{mark}]+{mark}*|{mark}+")

    # There is no cut after a character that precedes a space in some piece.
    joiners = _class_of_matches(f"[^{mark}](?={mark})", pieces)
    if joiners:
        return named_split(WORDS, f"{mark}*(?:[{joiners}]{mark}*|[^{mark}])+|{mark}+")
    if space == SPACE_MARK:
        return BEFORE_SPACES
    return named_split(WORDS, f"{mark}+[^{mark}]*")


def _class_of_matches(pattern: str, pieces: Iterable[str]) -> str:
    """The body of a character class with each character that `pattern` finds in `pieces`."""
    regex = re.compile(pattern)
    return class_body(character for piece in pieces for character in regex.findall(piece))


def cut_between_words(description: Description) -> Description:
    """`description` with the cut between words that its pieces allow, unless it cuts already.

    A pipeline in SentencePiece's manner has no such cut, and leaves spaces to the vocabulary.
    """
    pre_tokenizers = steps(description, "pre_tokenizer")
    pieces = model_ids(description["model"])
    if any(_may_cut_between_words(step) for step in pre_tokenizers):
        return description

    starting_with_space = sum(piece.startswith(SPACE_MARK) for piece in pieces)
    ending_with_space = sum(piece.endswith(SPACE_MARK) for piece in pieces)
    if starting_with_space or ending_with_space:
        spaces_end_words = ending_with_space > starting_with_space
        pre_tokenizers.append(word_split(pieces, suffix=spaces_end_words))
    return description | {"pre_tokenizer": sequence("pre_tokenizer", pre_tokenizers)}


def _may_cut_between_words(step: Step) -> bool:
    if _is_vocabulary_split(step) or step in PREFIX_AT_START:
        return False
    if step["type"] == "Metaspace":
        return bool(step["split"])
    return True


def pieces_matching(pattern: str, pieces: Iterable[str]) -> list[str]:
    """The pieces that the pattern of one of our Splits matches as a whole."""
    python_pattern = pattern.replace("\\z", "\\Z")  # Python writes the end of the text as `\Z`.
    try:
        regex = re.compile(python_pattern)
    except re.error as error:
        raise InputError(f"A Split's pattern was edited ({error}). Convert again.") from error
    return list(filter(regex.fullmatch, pieces))


def pieces_isolated_as(purpose: str, description: Description) -> list[str]:
    """The pieces that the Split with this purpose isolates, in the order of their ids."""
    patterns_by_purpose = dict(purpose_of(step) for step in steps(description, "pre_tokenizer"))
    ids = model_ids(description["model"])
    if purpose not in patterns_by_purpose:
        return []
    pieces = sorted(ids, key=lambda piece: ids[piece])
    return pieces_matching(patterns_by_purpose[purpose], pieces)


def user_symbols(description: Description) -> list[str]:
    """The user-defined pieces that are not added tokens, in the order of their ids.

    A Unigram model shows them by their scores, and a BPE model has a Split for them.
    """
    model = description["model"]
    added_tokens = {token["content"] for token in description["added_tokens"]}
    if is_unigram(model):
        symbols = [
            piece for piece, score in model["vocab"] if score >= 0 and score == symbol_score(piece)
        ]
    else:
        symbols = pieces_isolated_as(USER_DEFINED, description)
    return [piece for piece in symbols if piece not in added_tokens]
