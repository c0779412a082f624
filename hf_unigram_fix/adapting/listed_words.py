"""Making each word of a list an ordinary piece, without a corpus."""

import os
from collections import Counter
from collections.abc import Iterable, Sequence
from itertools import chain

from ..corpus.scripts import is_in_scripts
from ..errors import InputError, check_type, warn
from ..files import PathLike
from ..hf.affixes import Affixes
from ..hf.description import Description
from ..hf.folder import Folder
from ..hf.references import with_references_by_id
from ..hf.splits import cut_between_words
from ..interop.opened import OpenedTokenizer
from ..read.formats import PLAIN_TEXT
from ..read.options import LINE, Reading
from ..read.texts import open_corpus, read_texts
from ..settings import ModelKind, token_list
from . import bpe, unigram, word_piece
from .job import ResizedModel, kind_of, reserved_tokens, tokens_by_id, with_final_ids

_WORD_BEFORE = "a"  # It stands for the running text before a word.
_SCRIPTS_WITHOUT_SPACES = ("Hani", "Hira", "Kana", "Thai", "Laoo", "Khmr", "Mymr", "Tibt")
_WITH_PIECES = {
    ModelKind.UNIGRAM: unigram.with_pieces,
    ModelKind.BPE: bpe.with_pieces,
    ModelKind.WORD_PIECE: word_piece.with_pieces,
}


def read_words(source: PathLike | Iterable[str], encoding: str | None) -> list[str]:
    """The distinct words of a list, or of a file that has one on each line."""
    name = "add_words"
    if isinstance(source, str | os.PathLike):
        name = os.fspath(source)
        reading = Reading(text_unit=LINE, file_format=PLAIN_TEXT, encoding=encoding)
        source = chain.from_iterable(read_texts(open_corpus(source, None, reading)))
    words = []
    for entry in token_list("add_words", source):
        check_type("Each of add_words", entry, str, "a string")
        word = str(entry).strip()
        if "\t" in word:
            raise InputError(f"{name} has a tab in {word!r:.60}. Keep only the column of words.")
        if word:
            words.append(word)
    if not words:
        raise InputError(f"{name} has no words. List one on each line.")
    return list(dict.fromkeys(words))


def with_words(old: Description, words: Sequence[str]) -> tuple[Description, dict[int, int]]:
    """The tokenizer in which each word is one piece, and the new id of each old token.

    Of a word that the pre-tokenizer cuts, each part becomes one piece.
    """
    old = with_references_by_id(old)
    with_pieces = _WITH_PIECES[kind_of(old["model"])]
    tokens = tokens_by_id(old)
    pieces = _pieces_of(old, words) - reserved_tokens(old)
    shortest_first = sorted(pieces, key=lambda piece: (len(piece), piece))
    grown = ResizedModel(with_pieces(old, tokens, shortest_first), list(range(len(tokens))))
    description, old_to_new = with_final_ids(grown, old)
    _warn_of_cut_words(description, words)
    return description, old_to_new


def _pieces_of(description: Description, words: Sequence[str]) -> set[str]:
    """What the pipeline makes of the words: after a space, and right after a sign or a line end."""
    tokenizer = OpenedTokenizer(Folder(cut_between_words(description)))
    spaces = tokenizer.spelling.spaces
    word_before = "".join(tokenizer.words_of([_WORD_BEFORE]))
    counts = Counter(tokenizer.words_of([f"{_WORD_BEFORE} {word}" for word in words]))
    counts -= Counter(tokenizer.words_of([_WORD_BEFORE] * len(words)))
    # A pipeline that allows pieces of several words has not cut before the space.
    joined = tuple(word_before + space for space in spaces)
    pieces = {one.removeprefix(word_before) if one.startswith(joined) else one for one in counts}

    prefix = Affixes.of(description["model"]).prefix
    if prefix:  # Then a word continues another only in a script without spaces.
        has_no_spaces = is_in_scripts(_SCRIPTS_WITHOUT_SPACES)
        words = [word for word in words if has_no_spaces[ord(word[0])]]
    at_the_start = set(tokenizer.words_of(list(words)))
    bare = {piece.lstrip(spaces) for piece in at_the_start}
    return pieces | at_the_start | {prefix + piece for piece in bare if len(piece) > 1}


def _warn_of_cut_words(description: Description, words: Sequence[str]) -> None:
    tokenizer = OpenedTokenizer(Folder(description))
    (before,) = tokenizer.encode([_WORD_BEFORE])
    encodings = tokenizer.encode([f"{_WORD_BEFORE} {word}" for word in words])
    cut = []
    for word, ids in zip(words, encodings, strict=True):
        own_ids = [id_ for id_ in ids[len(before) :] if tokenizer.shown[id_].strip("▁")]
        if len(own_ids) != 1 or tokenizer.unknown_id in own_ids:
            cut.append(word)
    if cut:
        warn(
            f"The tokenizer's pipeline cuts {len(cut):,} of the words, and no piece can cross a "
            f"cut. So each of their parts is one piece: {', '.join(map(repr, cut))}."
        )
