"""Names the characters that a step may treat differently in a text than on their own.

The shortcut learns each character on its own, so it declines a chunk that holds one of these. A
function that takes `text` is given what the earlier steps have made of one character, which is
never empty. The tests hold these functions against `tokenizers`, character by character.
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
_JOINS_RIGHT = GRAPHEME_PREPEND + "\r"  # "\r\n" is one grapheme too.

# Marks, format characters, and the unassigned, which a newer Unicode may have made marks.
_JOINING_CATEGORIES = ("Mn", "Mc", "Me", "Cf", "Cn")
# Hangul vowels and finals, and the others that join although their category does not show it.
_JOINING_NAME = re.compile("JUNGSEONG|JONGSEONG|VOWEL SIGN|EMOJI MODIFIER")
_STABLE_CATEGORIES = ("L", "P", "Z")  # Letters, punctuation and spaces.


def joins_left(character: str) -> bool:
    r"""Whether Unicode may compose, reorder or form a grapheme of it with what precedes it.

    >>> [joins_left(character) for character in "aé，語\u0301\u1161\uff9e"]
    [False, False, False, False, True, True, True]
    """
    first = unicodedata.normalize("NFKD", character)[0]
    if unicodedata.category(first) in _JOINING_CATEGORIES:
        return True
    return _JOINING_NAME.search(unicodedata.name(first, "")) is not None


def normalizes_by_context(text: str) -> bool:
    """Whether a Unicode normalizer, such as NFC or Lowercase, may look at the neighbours of `text`.

    A capital sigma counts because it has another small form at the end of a word.
    """
    return joins_left(text[0]) or "Σ" in text


def has_unstable_category(text: str) -> bool:
    """Whether two Unicode tables may disagree about a character of `text`.

    Steps like Whitespace have tables of their own, which the shortcut's patterns only resemble. All
    tables agree on ASCII, and on the letters, punctuation and spaces that have not changed since
    Unicode 3.2.
    """
    for character in text:
        if character.isascii():
            continue
        category = unicodedata.category(character)
        if not category.startswith(_STABLE_CATEGORIES):
            return True
        if category != unicodedata.ucd_3_2_0.category(character):
            return True
    return False


def folds_to_several(text: str) -> bool:
    """Whether a pattern that ignores case may read `text` as more characters, like "ß" as "ss"."""
    return len(text.casefold()) > len(text)


def charsmap_context_test(step: Step, longest_match: bool) -> Callable[[str], bool]:
    """A function that says whether a Precompiled step may replace a text along with a neighbour.

    Precompiled looks up whole graphemes. With `longest_match`, it stands between the steps of
    `hf/marks.py`, and takes the longest key of its charsmap. Then any character that continues a
    key depends on its neighbour too.
    """
    followers: set[str] = set()
    if longest_match:
        charsmap = base64.b64decode(step["precompiled_charsmap"])
        followers = followers_in(replacements_of(charsmap))

    def depends_on_context(text: str) -> bool:
        return joins_left(text[0]) or text[0] in followers or text[-1] in _JOINS_RIGHT

    return depends_on_context
