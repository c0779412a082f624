"""What llama.cpp prints for each generated token, against what the tokenizer decodes."""

from ...conventions import BYTE_PIECES
from ...hf.byte_level import bytes_of_letters
from ...hf.description import SPACE_MARK
from ...hf.typed_marks import TYPED_MARK_PIECE
from ...spm.model import PieceType
from ..opened import OpenedTokenizer
from .vocabulary import ALWAYS_SPECIAL, BYTE_BPE, BYTE_UNIGRAM, Vocabulary

_NOT_GENERATED = (PieceType.UNUSED, PieceType.UNKNOWN)
_BROKEN = "\ufffd"


def printed(vocabulary: Vocabulary, id_: int) -> str:
    token = vocabulary.tokens[id_]
    token_type = vocabulary.token_types[id_]
    if token_type == PieceType.USER_DEFINED:
        return token
    if token_type == PieceType.BYTE and token in BYTE_PIECES:
        return bytes([BYTE_PIECES.index(token)]).decode(errors="replace")
    if token_type != PieceType.NORMAL:
        return ""
    if vocabulary.type == BYTE_BPE:
        return bytes_of_letters(token).decode(errors="replace")
    return token if vocabulary.type == BYTE_UNIGRAM else token.replace(SPACE_MARK, " ")


def wrong_printing(vocabulary: Vocabulary, tokenizer: OpenedTokenizer) -> str | None:
    """A sentence on the first token that comes out otherwise. Special tokens should not show."""
    if tokenizer.description["decoder"] is None:
        return None  # The tokenizer gives no text to compare with.
    specials = {token["id"] for token in tokenizer.description["added_tokens"] if token["special"]}
    ids = [
        id_
        for id_, token in tokenizer.tokens.items()
        if id_ < len(vocabulary.tokens)
        and vocabulary.token_types[id_] not in _NOT_GENERATED
        and token not in ALWAYS_SPECIAL  # No file can change how llama.cpp treats these.
        and token != TYPED_MARK_PIECE
        and "\0" not in token
    ]
    for id_, text in zip(ids, _decoded_inside_a_text(tokenizer, ids), strict=True):
        expected = "" if id_ in specials else text
        actual = printed(vocabulary, id_)
        if actual != expected and _BROKEN not in expected:  # Part of a character has no text.
            return (
                f"llama.cpp prints {actual!r} for the token {tokenizer.tokens[id_]!r}, and the "
                f"tokenizer decodes {expected!r}. Check the token's type, and the decoder."
            )
    return None


def _decoded_inside_a_text(tokenizer: OpenedTokenizer, ids: list[int]) -> list[str]:
    """A decoder may strip the ends of a text, so each token stands between two letters."""
    letter = next((id_ for id_, token in tokenizer.tokens.items() if token.isalnum()), None)
    if letter is None:
        return tokenizer.decode([[id_] for id_ in ids])
    (edge,) = tokenizer.decode([[letter]])
    texts = tokenizer.decode([[letter, id_, letter] for id_ in ids])
    return [text.removeprefix(edge).removesuffix(edge) for text in texts]
