"""The two piece rules of the preset `byte-level`.

**Whole characters.** Plain byte-level BPE learns pieces that end inside one character, or begin
inside another. They fill a quarter of a vocabulary for Indic text, and mean nothing on their own.
Under this rule every piece is *regular*: whole characters, or the first bytes of a single one.

**No clauses.** Chinese, Japanese and Thai have no spaces between words, so a pattern gives a whole
clause as one word. A length that suits long words and deep indentation would let the sentences that
one corpus repeats become pieces. So these scripts keep the limit that SentencePiece's models have.
"""

import codecs
from functools import cache

from ..corpus.scripts import is_in_scripts
from ..hf.byte_level import bytes_of_letters
from ..kernels.arrays import Flags, code_points

MOST_CHARACTERS = 16
ALWAYS_ALLOWED_BYTES = 3 * MOST_CHARACTERS  # Each of these characters takes 3 bytes or more.
_WITHOUT_SPACES = ("Hani", "Hira", "Kana", "Thai", "Laoo", "Khmr", "Mymr", "Tibt")


def is_regular(piece: str) -> bool:
    """Whether a piece in ByteLevel's letters obeys the rule. A single byte always does.

    >>> [is_regular(piece) for piece in ("ĠÃ©", "à¤", "Ġà¤", "¤¾")]
    [True, True, False, False]
    """
    data = bytes_of_letters(piece)
    try:
        text, size = codecs.utf_8_decode(data, "strict", False)  # It leaves an unfinished rest.
    except UnicodeDecodeError:
        return len(data) == 1
    return size == len(data) or not text


def allows_merge(left: str, right: str) -> bool:
    """Whether the rule lets these two pieces join.

    An old vocabulary may have irregular pieces, such as a space with the first byte of a letter.
    To finish the characters that they cut, growing may pass through other irregular pieces.

    >>> allows_merge("Ġ", "à¤"), allows_merge("Ġà", "¤"), allows_merge("¤", "¾")
    (False, True, False)
    """
    if is_regular(left + right):
        return True
    joins_inside_a_character = bytes_of_letters(right)[0] & 0xC0 == 0x80
    return joins_inside_a_character and not (is_regular(left) and is_regular(right))


def is_clause(piece: str) -> bool:
    """Whether a piece in ByteLevel's letters has too many characters of those scripts.

    >>> from ..hf.byte_level import in_byte_alphabet
    >>> [is_clause(in_byte_alphabet(text.encode())) for text in ("語" * 16, "語" * 17, "क" * 17)]
    [False, True, False]
    """
    if len(piece) <= ALWAYS_ALLOWED_BYTES:
        return False
    points = code_points(bytes_of_letters(piece).decode(errors="ignore"))
    return int(_is_without_spaces()[points].sum()) > MOST_CHARACTERS


@cache
def _is_without_spaces() -> Flags:
    return is_in_scripts(_WITHOUT_SPACES)
