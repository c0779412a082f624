"""How pieces spell text: as characters with a mark for the space, or as bytes.

Code that turns text into pieces, or pieces into text, asks `Pipeline.spelling`. It does not look
for a ByteLevel or Metaspace step itself.
"""

import re
from abc import ABC, abstractmethod
from collections.abc import Iterable
from dataclasses import dataclass
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from ..conventions import BYTE_PIECES
from ..errors import InputError
from ..kernels.arrays import Ids, Ints, Packed, code_points, offsets_of, utf8_lengths
from .byte_level import BYTE_LEVEL_ALPHABET, INVALID_BYTE, bytes_of_letters, in_byte_alphabet
from .description import SPACE_MARK

# "surrogateescape" decodes a stray byte as the code point that is 0xDC00 above it.
_SPACE_LETTER = in_byte_alphabet(b" ")
_ASCII_PIECE = re.compile(f"[!-~{_SPACE_LETTER}]*")  # Most pieces are such, and take a shorter way.
_SHOWN_AS = {ord(" "): SPACE_MARK} | {0xDC00 + byte: BYTE_PIECES[byte] for byte in range(0x80, 256)}


class SpelledText(NamedTuple):
    """The characters of text that some words spell."""

    points: Ids  # The code points, word after word.
    offsets: Ints  # Where each word begins among them.
    widths: Ints  # Per character: how many letters spell it.


class Spelling(ABC):
    """A *letter* is a character of a piece. One or more letters spell a character of the text."""

    is_byte_level: bool  # Whether each letter is a byte of the text, and not a character.
    alphabet: str  # The letters that every vocabulary needs, whatever its corpus.
    partial_letters: str  # The letters that spell only a part of a character.
    later_letters: str  # Those of them that never begin a character.

    @property
    @abstractmethod
    def spaces(self) -> str:
        """The letters that stand for a space. The first is the one that `to_piece` writes."""

    @property
    def normalized_space(self) -> str:
        """What a space is before the pre-tokenizer runs. A ByteLevel step is a part of that."""
        return " " if self.is_byte_level else self.to_piece(" ")

    def in_a_word(self, token: str) -> str:
        """How a word holds an added token that was not matched, as in counts made without it."""
        return self.to_piece(token) if self.is_byte_level else token

    def uses_byte_pieces(self, byte_fallback: object) -> bool:
        """Whether text gives byte pieces, in a model with this setting. Bytes need no fallback."""
        return bool(byte_fallback) and not self.is_byte_level

    @abstractmethod
    def to_piece(self, text: str) -> str:
        """The letters that spell `text`."""

    @abstractmethod
    def to_text(self, piece: str) -> str | None:
        """The text that `piece` spells, or None if the piece holds a part of a character."""

    @abstractmethod
    def to_bytes(self, piece: str) -> bytes:
        """The bytes of the text that `piece` spells, even if they are a part of a character."""

    @abstractmethod
    def shown(self, piece: str) -> str:
        """The piece for people to read, and the same in every spelling.

        A space is "▁", and a byte that is no whole character is written as its byte piece.
        """

    @abstractmethod
    def check_added_tokens(self, tokens: Iterable[str]) -> None:
        """Refuse a new added token that no decoder of this spelling would give back."""

    @abstractmethod
    def characters_of(self, letters: Ids, offsets: Ints) -> SpelledText:
        """`to_text` for many words at once, given as code points and where each word begins."""

    @abstractmethod
    def text_bytes(self, words: Packed) -> Ints:
        """Per word: the size in UTF-8 of the text that it spells. No word may be empty."""


@dataclass(frozen=True)
class MarkedSpaces(Spelling):
    """SentencePiece's spelling: each character stands for itself, and a mark for the space.

    A character that is no piece becomes byte pieces, or the unknown token.

    >>> MarkedSpaces().to_piece(" né"), MarkedSpaces().to_text("▁né")
    ('▁né', ' né')
    """

    mark: str = SPACE_MARK

    is_byte_level = False
    alphabet = ""
    partial_letters = ""
    later_letters = ""

    @property
    def spaces(self) -> str:
        return self.mark + " "  # A pipeline may also leave a space as it is.

    def to_piece(self, text: str) -> str:
        return text.replace(" ", self.mark)

    def to_text(self, piece: str) -> str:
        return piece.replace(self.mark, " ")

    def to_bytes(self, piece: str) -> bytes:
        return self.to_text(piece).encode()

    def shown(self, piece: str) -> str:
        return self.to_text(piece).replace(" ", SPACE_MARK)

    def check_added_tokens(self, tokens: Iterable[str]) -> None:
        """Any token will do."""

    def characters_of(self, letters: Ids, offsets: Ints) -> SpelledText:
        points = np.where(letters == ord(self.mark), ord(" "), letters)
        return SpelledText(points, offsets, np.ones(len(letters), np.int64))

    def text_bytes(self, words: Packed) -> Ints:
        mark = self.mark.encode()
        size = words.offsets[-1]
        begins_a_mark = np.ones(size, np.bool_)
        for place, byte in enumerate(mark):
            begins_a_mark &= words.data[place : size + place] == byte
        marks = np.add.reduceat(begins_a_mark, words.offsets[:-1], dtype=np.int64)
        return np.asarray(np.diff(words.offsets) - marks * (len(mark) - 1))


@dataclass(frozen=True)
class ByteLetters(Spelling):
    """The spelling of a ByteLevel step: each byte of the text is one of 256 letters.

    >>> ByteLetters().to_piece(" né"), ByteLetters().to_text("ĠnÃ©"), ByteLetters().to_text("nÃ")
    ('ĠnÃ©', ' né', None)
    >>> ByteLetters().shown("ĠnÃ©Ã")
    '▁né<0xC3>'
    """

    is_byte_level = True
    alphabet = "".join(BYTE_LEVEL_ALPHABET)
    partial_letters = alphabet[0x80:]
    later_letters = alphabet[0x80:0xC0]

    @property
    def spaces(self) -> str:
        return self.to_piece(" ")

    def to_piece(self, text: str) -> str:
        return in_byte_alphabet(text.encode())

    def to_text(self, piece: str) -> str | None:
        if _ASCII_PIECE.fullmatch(piece):
            return piece.replace(_SPACE_LETTER, " ")
        try:
            return bytes_of_letters(piece).decode()
        except UnicodeDecodeError:
            return None

    def to_bytes(self, piece: str) -> bytes:
        data = bytes_of_letters(piece)
        is_in_letters = in_byte_alphabet(data) == piece
        return data if is_in_letters else piece.encode()

    def shown(self, piece: str) -> str:
        if _ASCII_PIECE.fullmatch(piece):
            return piece.replace(_SPACE_LETTER, SPACE_MARK)
        data = bytes_of_letters(piece)
        if in_byte_alphabet(data) != piece:
            return piece  # It was placed by hand, and is not in these letters.
        text = data.decode(errors="surrogateescape")
        return text.translate(_SHOWN_AS)

    def check_added_tokens(self, tokens: Iterable[str]) -> None:
        """The decoder takes a character for a byte if it is a letter, as "é" is.

        On 0.23 it does so only if all characters of the token are letters, and on 1.x always.
        """
        for token in tokens:
            parts = (
                bytes_of_letters(one) if one in self.alphabet else one.encode() for one in token
            )
            decoded = b"".join(parts).decode(errors="replace")
            if decoded != token:
                raise InputError(
                    f"The token {token!r} would decode as {decoded!r}, since a byte-level "
                    "tokenizer takes its letters for bytes. Spell it in ASCII."
                )

    def characters_of(self, letters: Ids, offsets: Ints) -> SpelledText:
        """A byte that belongs to no whole character becomes a surrogate, whose width is 1."""
        alphabet = code_points(self.alphabet)
        highest = max(letters.max(initial=0), alphabet.max())
        byte_of_letter = np.full(highest + 1, INVALID_BYTE, np.uint8)
        byte_of_letter[alphabet] = np.arange(256)
        data = byte_of_letter[letters].tobytes()

        words = [
            data[start:stop].decode(errors="surrogateescape")
            for start, stop in pairwise(offsets.tolist())
        ]
        utf32 = "".join(words).encode("utf-32-le", "surrogatepass")
        points = np.frombuffer(utf32, "<i4").astype(np.int32)

        widths = utf8_lengths(points)
        is_surrogate = (points >= 0xD800) & (points <= 0xDFFF)
        widths[is_surrogate] = 1
        return SpelledText(points, offsets_of([len(word) for word in words]), widths)

    def text_bytes(self, words: Packed) -> Ints:
        data = words.data[: words.offsets[-1]]
        begins_a_letter = data & 0xC0 != 0x80
        return np.asarray(np.add.reduceat(begins_a_letter, words.offsets[:-1], dtype=np.int64))
