"""What SentencePiece lays down, and both our trainers and our encoder follow."""

import ctypes

# With byte fallback, a character that is no piece becomes one of these for each of its bytes.
BYTE_PIECES = tuple(f"<0x{byte:02X}>" for byte in range(256))
# A regex for what must follow "<" for the ByteFallback decoder of `tokenizers` to see a byte.
REST_OF_A_BYTE = "0x[0-9A-Fa-f+]{2}>"

UNKNOWN_PENALTY = 10.0  # Both libraries score an unknown character this far below the worst piece.

BOUNDARY = "\x1f"  # SentencePiece's trainer puts this in the place of a special token or a symbol.
UNKNOWN_MARK = "\u2585"  # Its trainer puts this in the place of a character that it leaves out.


def symbol_score(piece: str) -> float:
    """The score of a user-defined symbol: a float32 that beats any learned piece."""
    score = 0.1 * (len(piece.encode()) - 1)
    return float(ctypes.c_float(score).value)
