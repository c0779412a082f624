"""Keeping a "▁" that is typed in the text apart from a space, so that it decodes to itself.

The normalizer swaps the two: a space becomes "▁", as always, and a typed "▁" becomes a space. No
piece holds a real space, so that falls back to the byte piece `<0x20>`, which the decoder turns
into "▁". A runtime that knows nothing of this prints a space there, and no stray character.

These steps change only text with a typed "▁". So counting and exporting leave them out.
"""

from .description import SPACE_MARK, Description, replace, sequence, steps
from .lossless import MARK_SPACES, PREPEND, RESTORE_SPACES

# A swap needs a third place. This noncharacter with a letter is one, even if the text has it too.
# A regex would save two steps, and slow `tokenizers` 1.x down by 40%.
_ESCAPE = "\ufdd1"
_BEFORE_MARKING = [replace(_ESCAPE, f"{_ESCAPE}e"), replace(SPACE_MARK, f"{_ESCAPE}m")]
_AFTER_MARKING = [replace(f"{_ESCAPE}m", " "), replace(f"{_ESCAPE}e", _ESCAPE)]
TYPED_MARK_PIECE = "<0x20>"
_DECODER = replace(TYPED_MARK_PIECE, SPACE_MARK)


def keeping_typed_marks(description: Description) -> Description:
    """A copy with these steps, of a tokenizer that has `MARK_SPACES` and byte pieces."""
    normalizers = steps(description, "normalizer")
    stop = normalizers.index(MARK_SPACES) + 1
    start = stop - 2 if PREPEND in normalizers[:stop] else stop - 1  # The prefix was not typed.
    normalizers[start:stop] = [*_BEFORE_MARKING, *normalizers[start:stop], *_AFTER_MARKING]

    decoders = steps(description, "decoder")
    decoders.insert(decoders.index(RESTORE_SPACES) + 1, _DECODER)
    return description | {
        "normalizer": sequence("normalizer", normalizers),
        "decoder": sequence("decoder", decoders),
    }


def taking_marks_for_spaces(description: Description) -> Description:
    """The tokenizer as it encodes without these steps, which is how SentencePiece does."""
    normalizers = steps(description, "normalizer")
    others = [step for step in normalizers if step not in (*_BEFORE_MARKING, *_AFTER_MARKING)]
    if others == normalizers:
        return description
    return description | {"normalizer": sequence("normalizer", others)}


def tokens_of_typed_marks(description: Description) -> set[str]:
    """The added tokens whose "▁" matches only a typed one, in a tokenizer that marks its spaces.

    Gemma's "▁▁▁▁" is such a token. Spaces give it only through the model, if it is a piece there.
    """
    marks_spaces_first = MARK_SPACES in steps(description, "normalizer")
    return {
        token["content"]
        for token in description["added_tokens"]
        if SPACE_MARK in token["content"]
        and not token["special"]
        and not (token["normalized"] and marks_spaces_first)
    }


def exceptions_in(runtime: str, description: Description) -> tuple[str, ...]:
    """What an audit must say if it has tested the tokenizer without these steps."""
    if taking_marks_for_spaces(description) is description:
        return ()
    return (typed_mark_exception(runtime),)


def typed_mark_exception(runtime: str) -> str:
    return f'{runtime} takes a typed "{SPACE_MARK}" for a space, and the tokenizer does not.'
