"""How a ByteLevel step cuts a text into words, and which letter it writes for each byte."""

# The pattern by which a ByteLevel step with `use_regex` cuts a text.
GPT2_WORDS = r"'s|'t|'re|'ve|'m|'ll|'d| ?\p{L}+| ?\p{N}+| ?[^\s\p{L}\p{N}]+|\s+(?!\S)|\s+"


def _byte_level_alphabet() -> list[str]:
    """GPT-2's letter for each byte.

    A byte that is printable in Latin-1 stands for itself. The rest get the code points from 256 on.
    """
    printable = {*range(0x21, 0x7F), *range(0xA1, 0xAD), *range(0xAE, 0x100)}
    alphabet = []
    next_code_point = 256
    for byte in range(256):
        if byte in printable:
            alphabet.append(chr(byte))
        else:
            alphabet.append(chr(next_code_point))
            next_code_point += 1
    return alphabet


BYTE_LEVEL_ALPHABET = _byte_level_alphabet()
# As a pre-tokenizer, this step only spells words in those letters. It also serves as the decoder.
BYTE_LEVEL_STEP = {
    "type": "ByteLevel",
    "add_prefix_space": False,
    "trim_offsets": True,  # It matters only in a post-processor. 1.x always loads it as true.
    "use_regex": False,
}
INVALID_BYTE = 0xFF
_BYTE_OF_LETTER = {letter: byte for byte, letter in enumerate(BYTE_LEVEL_ALPHABET)}


def in_byte_alphabet(data: bytes) -> str:
    """The letters that a ByteLevel step writes for `data`.

    >>> in_byte_alphabet(" né".encode())
    'ĠnÃ©'
    """
    return data.decode("latin-1").translate(BYTE_LEVEL_ALPHABET)


def bytes_of_letters(letters: str) -> bytes:
    """The inverse of `in_byte_alphabet`. Any other character becomes a byte that UTF-8 never has.

    >>> bytes_of_letters("ĠnÃ©").decode()
    ' né'
    """
    return bytes(_BYTE_OF_LETTER.get(letter, INVALID_BYTE) for letter in letters)


def letters_of_utf8() -> set[str]:
    """The letters of the bytes that a text can hold."""
    return {BYTE_LEVEL_ALPHABET[byte] for byte in (*range(0xC0), *range(0xC2, 0xF5))}
