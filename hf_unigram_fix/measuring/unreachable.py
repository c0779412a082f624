"""The pieces that no text can give. They stay untrained in a model, and it misbehaves on them.

A piece is called unreachable only for a reason: either the model encodes the piece's own text
otherwise, or the pipeline never hands that text to the model.
"""

from itertools import chain

from ..hf.affixes import Affixes
from ..hf.description import SPACE_MARK
from ..hf.spelling import Spelling
from ..interop.opened import OpenedTokenizer


def unreachable_ids(subject: OpenedTokenizer, unused_ids: list[int]) -> list[int]:
    """Those of the unused pieces that no text gives, in the order of their ids."""
    description = subject.description
    spelling = subject.spelling
    affixes = Affixes.of(description["model"])
    pieces = {id_: affixes.removed_from(subject.tokens[id_]) for id_ in unused_ids}

    reached = {token["id"] for token in description["added_tokens"]}
    # Most unused pieces come out of their own text, and most others out of a word that ends in it.
    texts_by_id = {id_: spelling.to_text(piece) for id_, piece in pieces.items()}
    for before in ("", "a"):
        quick_texts = [
            before + text
            for id_, text in texts_by_id.items()
            if text is not None and id_ not in reached
        ]
        reached.update(chain.from_iterable(subject.encode(quick_texts)))
    doubtful = [id_ for id_ in unused_ids if id_ not in reached and subject.tokens[id_]]

    unreachable = _encoded_otherwise(subject, doubtful)
    for id_ in doubtful:
        if id_ in unreachable:
            continue
        texts = _trial_texts(pieces[id_], spelling)
        if texts and not any(pieces[id_] in word for word in subject.words_of(texts)):
            unreachable.add(id_)  # The normalizer changes it, or the pre-tokenizer cuts it.
    return sorted(unreachable)


def _trial_texts(piece: str, spelling: Spelling) -> list[str]:
    """Texts that may give the piece: its own text alone, and at each place of a word."""
    text = spelling.to_text(piece)
    if text is None:
        return []  # It holds a part of a character, which no text gives on its own.
    with_typed_marks = text.replace(" ", SPACE_MARK)
    return [text, f"a{text}", f"{text}a", f"a{text}a", f"a {text} a", with_typed_marks]


def _encoded_otherwise(subject: OpenedTokenizer, ids: list[int]) -> set[int]:
    """The pieces that the model does not make of their own text, and so makes of none."""
    if not ids or not subject.has_plain_pieces:
        return set()
    pieces = [subject.tokens[id_] for id_ in ids]
    encodings = subject.encode_words(pieces)
    return {id_ for id_, encoding in zip(ids, encodings, strict=True) if encoding != [id_]}
