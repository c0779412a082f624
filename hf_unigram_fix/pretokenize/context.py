"""The characters that a step may treat otherwise in a text than alone.

Each test takes what one character has become so far. The tests of this package hold them against
`tokenizers`, character by character.
"""

import base64
import re
import unicodedata
from collections.abc import Callable

from ..hf.description import Step
from ..hf.marks import followers_in
from ..spm.charsmap import replacements_of

# The characters that take the next one, even a space, into their grapheme.
GRAPHEME_PREPEND = (
    "\u0600\u0601\u0602\u0603\u0604\u0605\u06dd\u070f\u0890\u0891\u08e2\u0d4e"
    "\U000110bd\U000110cd\U000111c2\U000111c3\U000113d1\U0001193f\U00011941\U00011a3a"
    "\U00011a84\U00011a85\U00011a86\U00011a87\U00011a88\U00011a89\U00011d46\U00011f02"
)
_JOINS_BY_NAME = re.compile("JUNGSEONG|JONGSEONG|VOWEL SIGN|EMOJI MODIFIER")


def joins_left(character: str) -> bool:
    r"""Whether Unicode may compose or reorder it with what precedes it, or see one grapheme.

    >>> list(map(joins_left, "aé，語\u0301\u1161\uff9e"))
    [False, False, False, False, True, True, True]
    """
    first = unicodedata.normalize("NFKD", character)[0]
    return unicodedata.category(first) in ("Mn", "Mc", "Me", "Cf", "Cn") or bool(
        _JOINS_BY_NAME.search(unicodedata.name(first, ""))
    )


def joins_or_varies(text: str) -> bool:
    """For the Unicode normalizers. A capital sigma has another small form at the end of a word."""
    return joins_left(text[0]) or "Σ" in text


def is_unsettled(text: str) -> bool:
    """Steps like Whitespace have Unicode tables of their own, which a pattern only resembles. All
    tables agree on the letters, punctuation and spaces that have not changed since Unicode 3.2."""
    return any(
        not one.isascii()
        and (
            (kind := unicodedata.category(one))[0] not in "LPZ"
            or kind != unicodedata.ucd_3_2_0.category(one)
        )
        for one in text
    )


def folds_to_several(text: str) -> bool:
    """Where case is ignored, "ß" matches the two characters "ss"."""
    return len(text.casefold()) > len(text)


def doubts_of_rules(step: Step, longest_match: bool) -> Callable[[str], bool]:
    """`Precompiled` looks up whole graphemes, or behind our marks, the longest match."""
    keys = replacements_of(base64.b64decode(step["precompiled_charsmap"])) if longest_match else {}
    followers = followers_in(keys)
    return lambda text: (
        joins_left(text[0]) or text[0] in followers or text[-1] in GRAPHEME_PREPEND + "\r"
    )
