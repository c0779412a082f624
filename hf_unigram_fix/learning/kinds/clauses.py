"""Keeping whole clauses out of a byte-level vocabulary.

Chinese, Japanese and Thai have no spaces between words, so a pattern gives a whole clause as one
word. A length that suits long words and deep indentation would let the sentences that one corpus
repeats become pieces. So these scripts keep the limit that SentencePiece's models have.
"""

from functools import cache

from ...corpus.scripts import is_in_scripts
from ...hf.byte_level import bytes_of_letters
from ...kernels.arrays import Flags, code_points

MOST_CHARACTERS = 16
MOST_BYTES_WITHOUT_DOUBT = 3 * MOST_CHARACTERS  # Each of these characters takes 3 bytes or more.
_WITHOUT_SPACES = ("Hani", "Hira", "Kana", "Thai", "Laoo", "Khmr", "Mymr", "Tibt")


def is_clause(piece: str) -> bool:
    """Whether a piece in ByteLevel's letters has too many characters of those scripts.

    >>> from ...hf.byte_level import in_byte_alphabet
    >>> [is_clause(in_byte_alphabet(text.encode())) for text in ("語" * 16, "語" * 17, "क" * 17)]
    [False, True, False]
    """
    if len(piece) <= MOST_BYTES_WITHOUT_DOUBT:
        return False
    points = code_points(bytes_of_letters(piece).decode(errors="ignore"))
    return int(_is_without_spaces()[points].sum()) > MOST_CHARACTERS


@cache
def _is_without_spaces() -> Flags:
    return is_in_scripts(_WITHOUT_SPACES)
