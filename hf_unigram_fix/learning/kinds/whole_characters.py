"""The rule of whole characters, for BPE over bytes.

Plain byte-level BPE learns pieces that end inside one character, or begin inside another. They fill
a quarter of a vocabulary for Indic text, and mean nothing on their own. Under this rule every piece
is *regular*: it is whole characters, or the first bytes of a single character.
"""

import codecs

from ...hf.byte_level import bytes_of_letters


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
