"""The pieces that no text can give. They stay untrained in a model, and it misbehaves on them.

A piece is called unreachable only for a reason: either the model encodes the piece's own text
otherwise, or the pipeline never hands that text to the model.
"""

from collections.abc import Callable, Iterable
from itertools import chain

from ...bridge.adapter import adapter_encoder, is_adapter
from ...hf.affixes import Affixes
from ...hf.description import SPACE_MARK, Description
from ...hf.models import has_affixes
from ...hf.pipeline import Pipeline
from ...hf.spelling import Spelling
from ...hf.word_readers import word_reader
from ...learning.kinds import kind_of
from ...learning.piece_encoding import encode_with_model_alone
from .usage import OpenedTokenizer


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
    words_of = _word_finder(description)
    for id_ in doubtful:
        if id_ in unreachable:
            continue
        texts = _trial_texts(pieces[id_], spelling)
        if texts and not any(pieces[id_] in word for word in words_of(texts)):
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
    if not ids or not _encodes_stretches_alike(subject.description):
        return set()
    pieces = [subject.tokens[id_] for id_ in ids]
    encodings = encode_with_model_alone(subject.description, pieces)
    return {id_ for id_, encoding in zip(ids, encodings, strict=True) if encoding != [id_]}


def _encodes_stretches_alike(description: Description) -> bool:
    """Whether the model treats a stretch between two token edges as it would treat it alone."""
    if is_adapter(description):
        return True  # Both of SentencePiece's algorithms do.
    model = description["model"]
    kind = kind_of(model)
    return kind is not None and kind.encodes_stretches_alike and not has_affixes(model)


def _word_finder(description: Description) -> Callable[[list[str]], Iterable[str]]:
    """A function that gives the words which the tokenizer's pipeline makes of some texts."""
    if is_adapter(description):
        return adapter_encoder(description).normalized
    return word_reader(Pipeline.from_description(description)).count
