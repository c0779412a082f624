"""Names the characters that a step may treat differently in a text than on their own.

The shortcut learns each character on its own, so it declines a chunk that holds one of these, or
two neighbours with a tie in common (`neighbours.py`). A function that takes `text` is given what
the earlier steps have made of one character, which is never empty. The tests hold these functions
against `tokenizers`, character by character.
"""

import base64
import re
import unicodedata
from collections.abc import Callable
from functools import cache, lru_cache
from itertools import chain

from ..hf.description import Step
from ..hf.marks import followers_in
from ..spm.charsmap import replacements_of
from .neighbours import Ties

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
_DROPPED_CATEGORIES = ("Cc", "Cf", "Co")  # BERT's normalizer drops these and U+FFFD, before NFD.

# The ties of `unicode_ties`. The low bits stand for the canonical combining classes, up to 240.
_CLASSES_PER_BIT = 4
_COMPOSITION = 1 << 61
_ALL_ORDERS = _COMPOSITION - 1
_ALL_TIES = _COMPOSITION | _ALL_ORDERS
# Hangul composes by a formula, which `unicodedata.decomposition` does not show.
_HANGUL_INITIALS = range(0x1100, 0x1113)
_HANGUL_OPEN_SYLLABLES = range(0xAC00, 0xD7A4, 28)
_HANGUL_VOWELS_AND_FINALS = range(0x1161, 0x11C3)
_RANGES_WITH_COMPOSITIONS = (range(0xC0, 0x3100), range(0x10000, 0x12000), range(0x16000, 0x17000))

# The ties of `charsmap_ties`. The low bits stand for the sizes of a character in bytes.
_SHORTEST_UNKEYED_GRAPHEME = 6
_IN_ONE_KEY = 1 << _SHORTEST_UNKEYED_GRAPHEME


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
    """Whether a Unicode normalizer, such as NFC or Lowercase, may look at any neighbour of `text`.

    A capital sigma has another small form at the end of a word. A character that is unassigned here
    may be anything in a newer Unicode.
    """
    return any(character == "Σ" or unicodedata.category(character) == "Cn" for character in text)


def unicode_ties(character: str) -> Ties:
    r"""The ties under NFC and its kin, which compose neighbours and put marks in order.

    >>> def are_tied(left, right):
    ...     return bool(unicode_ties(left).right & unicode_ties(right).left)
    >>> [are_tied(*pair) for pair in ("e\u0301", "\u0e48\u0e38", "\u0e38\u0e48", "\u0928\u094d")]
    [True, True, False, False]
    """
    if unicodedata.category(character) in _DROPPED_CATEGORIES or character == "\ufffd":
        return Ties(right=_ALL_TIES)  # It hides what stands before it.
    firsts, seconds = _composing_characters()
    left = 0
    right = 0
    for form in {unicodedata.normalize(name, character) for name in ("NFD", "NFKD")}:
        leading_class = unicodedata.combining(form[0])
        if leading_class:
            left |= 1 << leading_class // _CLASSES_PER_BIT
        if form[0] in seconds:
            # A mark can compose across other marks, so it is tied to all of them.
            left |= _COMPOSITION | (_ALL_ORDERS if leading_class else 0)

        trailing_class = unicodedata.combining(form[-1])
        if trailing_class:
            right |= (2 << trailing_class // _CLASSES_PER_BIT) - 1  # This class and all below.
        if unicodedata.normalize("NFC", form)[-1] in firsts:
            right |= _COMPOSITION
    return Ties(left, right)


@cache
def _composing_characters() -> tuple[set[str], set[str]]:
    """The characters that NFC may compose with the next one, and with the one before."""
    firsts = set(map(chr, chain(_HANGUL_INITIALS, _HANGUL_OPEN_SYLLABLES)))
    seconds = set(map(chr, _HANGUL_VOWELS_AND_FINALS))
    for character in map(chr, chain(*_RANGES_WITH_COMPOSITIONS)):
        parts = unicodedata.decomposition(character)
        if " " in parts and "<" not in parts and unicodedata.is_normalized("NFC", character):
            first, second = (chr(int(part, 16)) for part in parts.split())
            firsts.add(first)
            seconds.add(second)
    return firsts, seconds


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


def charsmap_ties(step: Step, longest_match: bool) -> Callable[[str], Ties]:
    """The ties under a Precompiled step.

    That step replaces a whole grapheme of under six bytes if a key of its charsmap begins it. With
    `longest_match`, it stands between the steps of `hf/marks.py`, and takes the longest key.
    """
    return _ties_under(base64.b64decode(step["precompiled_charsmap"] or ""), longest_match)


@lru_cache(maxsize=2)  # Each count asks anew, and nmt_nfkc has 225,000 keys to go through.
def _ties_under(charsmap: bytes, longest_match: bool) -> Callable[[str], Ties]:
    keys = replacements_of(charsmap)
    beginnings = {key[0] for key in keys}
    followers = followers_in(keys) if longest_match else set()
    followed = set("".join(key[:-1] for key in keys))

    def ties_of(character: str) -> Ties:
        size = len(character.encode())
        left = _IN_ONE_KEY if character in followers else 0
        right = _IN_ONE_KEY if character in followed else 0
        if joins_left(character):
            left |= 1 << size
        if character in beginnings:
            right |= (1 << _SHORTEST_UNKEYED_GRAPHEME - size) - 1  # The sizes that may follow.
        return Ties(left, right)

    return ties_of


def joins_right(text: str) -> bool:
    """Whether a Precompiled step may take the character after `text` into the same grapheme."""
    return text[-1] in _JOINS_RIGHT
