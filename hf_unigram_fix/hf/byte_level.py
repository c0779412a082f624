"""How a ByteLevel step cuts a text, and spells its bytes."""

GPT2_WORDS = r"'s|'t|'re|'ve|'m|'ll|'d| ?\p{L}+| ?\p{N}+| ?[^\s\p{L}\p{N}]+|\s+(?!\S)|\s+"


def _byte_level_alphabet() -> list[str]:
    """GPT-2's spelling of bytes: printable ones stand for themselves, the rest count from 256."""
    printable = {*range(0x21, 0x7F), *range(0xA1, 0xAD), *range(0xAE, 0x100)}
    others = iter(range(256, 512))
    return [chr(byte if byte in printable else next(others)) for byte in range(256)]


BYTE_LEVEL_ALPHABET = _byte_level_alphabet()


def in_byte_alphabet(data: bytes) -> str:
    return data.decode("latin-1").translate(BYTE_LEVEL_ALPHABET)
