"""Texts made from a tokenizer, aimed at the places where another runtime may cut otherwise."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator
from itertools import product

from ..hf.description import Description, token_names
from ..hf.pipeline import Pipeline
from ..spm.model import BPE, Model, PieceType
from ..spm.probes import probes

_RANDOM_PROBES = 2000
_MOST_OVERLAPS = 10_000
# Patterns cut between these kinds of character.
_CHARACTER_KINDS = "aZ1'./ \t\r\néÉ語\u0301"
_FOR_PATTERNS = ("I'm he'LL we'Ve", "camelCase HTTPServer", "ПриветМир", "12345678 ٣٤٥٦ ½²", "a  1")


def probes_for(
    description: Description, strings: Iterable[str], charsmap: bytes = b""
) -> list[str]:
    """The same texts every time, with the text of every token among them.

    `strings` are in the letters of the pieces, such as the counter-examples of a proof.
    """
    spelling = Pipeline.from_description(description).spelling
    added = [token["content"] for token in description["added_tokens"]]
    pieces = [piece for _, piece in sorted(token_names(description).items())]
    piece_texts = [text for text in map(spelling.to_text, [*pieces, *strings]) if text]

    texts = probes(_model_of_texts(piece_texts, added, charsmap), _RANDOM_PROBES)
    texts += piece_texts
    texts += [text[1:] for text in piece_texts if text.startswith(" ")]  # A prefix puts it back.
    texts += _FOR_PATTERNS
    texts += map("".join, product(_CHARACTER_KINDS, repeat=3))
    for token in added:
        texts += [token, f"a{token}b", f"a {token} b", f"\n{token}\n{token}{token}"]
    texts += [text for text, _ in zip(_overlaps(added), range(_MOST_OVERLAPS), strict=False)]
    return list(dict.fromkeys(texts))


def _model_of_texts(piece_texts: list[str], added: list[str], charsmap: bytes) -> Model:
    """What `spm/probes.py` needs to glue these texts together. It never encodes."""
    texts = piece_texts + added
    piece_types = [PieceType.NORMAL] * len(piece_texts) + [PieceType.CONTROL] * len(added)
    return Model(BPE, texts, [0.0] * len(texts), piece_types, charsmap=charsmap)


def _overlaps(tokens: list[str]) -> Iterator[str]:
    """Texts in which one token begins inside another. Runtimes settle that in different ways.

    >>> list(_overlaps(["ab", "bcd"]))
    ['abcd']
    """
    rests_by_start = defaultdict(list)
    for token in tokens:
        for cut in range(1, len(token)):
            rests_by_start[token[:cut]].append(token[cut:])
    for token in tokens:
        for cut in range(1, len(token)):
            for rest in rests_by_start.get(token[cut:], ()):
                yield token + rest


def token_finder(tokens: Iterable[str]) -> Callable[[str], set[str]]:
    """A function that gives all of `tokens` that a text holds. Their number does not slow it down.

    >>> sorted(token_finder(["ab", "abc", "bc", "x"])("abc"))
    ['ab', 'abc', 'bc']
    """
    known = set(tokens)
    lengths = defaultdict(set)  # By the first character.
    for token in known:
        lengths[token[0]].add(len(token))

    def find(text: str) -> set[str]:
        return known.intersection(
            text[start : start + length]
            for start, character in enumerate(text)
            for length in lengths.get(character, ())
        )

    return find
