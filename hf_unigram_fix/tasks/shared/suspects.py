"""The pieces that no text can give. They stay untrained in a model, and it misbehaves on them."""

from collections.abc import Callable, Iterable
from itertools import chain

from ...bridge.adapter import KEY, encoder_of
from ...hf.byte_level import BYTE_LEVEL_ALPHABET
from ...hf.description import Description
from ...hf.models import marks_word_parts
from ...hf.pipeline import Pipeline
from ...hf.word_readers import word_reader
from ...learning.piece_encoding import by_model_alone
from .usage import Subject

_BYTES = {character: byte for byte, character in enumerate(BYTE_LEVEL_ALPHABET)}


def _bare(subject: Subject, id_: int) -> str:
    """A piece without the marks, such as ##, for its place in a word."""
    model = subject.description["model"]
    piece = subject.names[id_].removeprefix(model.get("continuing_subword_prefix") or "")
    return piece.removesuffix(model.get("end_of_word_suffix") or "")


def _word_reader(description: Description) -> Callable[[list[str]], Iterable[str]]:
    if KEY not in description:
        return word_reader(Pipeline.from_description(description)).count
    return encoder_of(description).normalized


def _outscored(subject: Subject, ids: list[int]) -> set[int]:
    """Unigram and BPE treat a stretch between two cuts as they treat it alone. So a piece that is
    not its own encoding is in no encoding. Where a model marks a word's parts, that is not so."""
    model, names = subject.description["model"], [subject.names[id_] for id_ in ids]
    if marks_word_parts(model) or (
        model["type"] not in ("Unigram", "BPE") and KEY not in subject.description
    ):
        return set()
    encoded = by_model_alone(subject.description, names)
    return {id_ for id_, alone in zip(ids, encoded, strict=True) if alone != [id_]}


def _never_in_a_word(
    subject: Subject, spell: Callable[[int], list[str]], ids: list[int]
) -> set[int]:
    """The pieces that the normalizer changes, or the pre-tokenizer cuts, in every place tried."""
    words_of = _word_reader(subject.description)
    return {
        id_
        for id_ in ids
        if (texts := spell(id_))
        and not any(_bare(subject, id_) in word for word in words_of(texts))
    }


def unreachable(subject: Subject, unused: list[int]) -> list[int]:
    """Those of the `unused` pieces that no text gives."""
    byte_level = not Pipeline.from_description(subject.description).spelling.letters_are_characters

    def spellings(id_: int) -> list[str]:
        """Texts that may give the piece: alone, and at each place of a word."""
        text = _bare(subject, id_).replace("▁", " ")
        if byte_level:
            data = bytes(_BYTES.get(character, 0xFF) for character in text)
            if (text := data.decode(errors="ignore")).encode() != data:
                return []  # Part of a character, which no text spells alone.
        return [text, f"a{text}", f"{text}a", f"a{text}a", f"a {text} a", text.replace(" ", "▁")]

    added = {token["id"] for token in subject.description["added_tokens"]}
    given = set(
        chain.from_iterable(subject.encode([text for id_ in unused for text in spellings(id_)[:2]]))
    )
    left = [id_ for id_ in unused if id_ not in given and id_ not in added and subject.names[id_]]
    lost = _outscored(subject, left) if left else set()
    return sorted(
        lost | _never_in_a_word(subject, spellings, [id_ for id_ in left if id_ not in lost])
    )
