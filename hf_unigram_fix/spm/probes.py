"""Probes: texts made from a model, aimed at the places where ports of SentencePiece go wrong.

A conversion is checked by encoding the probes both ways. They come from one seeded generator, so
the order of its calls decides the texts.
"""

import random
from collections import defaultdict
from collections.abc import Iterator

from .charsmap import replacements_of
from .model import Model, PieceType

# These are tried on every model: spaces and control characters, text that looks like a special
# piece, characters that compose or decompose, other scripts, emoji, code and numbers.
# fmt: off
AWKWARD = (
    "", " ", "  ", "a", " a", "a ", "  a  b  ", "▁", "▁a", "a▁", "a ▁ b", "▁ ▁", "\t", "\ta", "\n",
    "a\n", "a\r\nb", "a\rb", "\0", "a\0b", "\x01", "\x01 a", " \x01 ", "a\x85b", "a\xa0b",
    "\u3000a", "\ufeffa", "\ufffd", "a\u200bb", "a\u2028b",
    "<0x41>", "a<0x0A>b", "<s>", "a</s>b", " <unk> ",
    "Tie\u0302\u0301ng Vie\u0323\u0302t", "e\u0301\u0323", "\u0301", " \u0301", "ª\u0301", "¨ ¨",
    "ﬁ①㈱ﷺ", "\u1112\u1161\u11ab\u1100\u1173\u11af", "하\u11ab", "ｶﾞｷﾞ", "İıſẞ", ">\u0338",
    "नमस्ते", "กำ", "مرحبا",
    "👩\u200d👩\u200d👧", "🇩🇪", "❤\ufe0f", "𠮷𠮷 𠮷", "\U0001fffe\U0001ffff", "\U0010ffff",
    "可以指定",
    "def f(x):\n    if x:\n        return 1\n\n\treturn  2\n", "3.14159 1,000,000 0x1F",
)
# fmt: on
_RUN_CHARACTERS = " \t\n-_=.*#~/0a▁"
_RUN_LENGTHS = (*range(1, 22), 33, 70)


def probes(model: Model, size: int) -> list[str]:
    """The same distinct texts every time: a fixed part, and up to `size` of each random family."""
    generator = random.Random(0)
    pieces = [piece.replace("▁", " ") for piece in model.pieces]
    unusual_pieces = [
        pieces[id_]
        for id_, piece_type in enumerate(model.piece_types)
        if piece_type != PieceType.NORMAL
    ]
    keys = _pick_charsmap_keys(model, generator, size)

    texts = list(AWKWARD)
    texts += _make_runs()
    texts += generator.sample(pieces, min(size, len(pieces)))
    texts += generator.sample(unusual_pieces, min(size, len(unusual_pieces)))
    texts += _overlap_tied_pieces(model, generator, size)
    texts += _glue([pieces], generator, size)
    texts += _glue([pieces, unusual_pieces, list(AWKWARD)], generator, size)
    if keys:
        last_characters = [key[-1] for key in keys]
        texts += keys
        texts += _glue([keys, last_characters, pieces, unusual_pieces, [" "]], generator, size)
    return list(dict.fromkeys(texts))


def _pick_charsmap_keys(model: Model, generator: random.Random, count: int) -> list[str]:
    """Texts that the charsmap replaces: one long key for each last character, and `count` more.

    Most keys spell Hangul syllables, so a random choice alone would miss the rest.
    """
    keys = list(replacements_of(model.charsmap))
    if not keys:
        return []
    key_by_last_character = {key[-1]: key for key in keys if len(key) > 1}
    return [*key_by_last_character.values(), *generator.choices(keys, k=count)]


def _make_runs() -> Iterator[str]:
    """Runs of one character, both alone and where code has its indentation."""
    for character in _RUN_CHARACTERS:
        for length in _RUN_LENGTHS:
            run = character * length
            yield run
            yield f":\n{run}if"


def _overlap_tied_pieces(model: Model, generator: random.Random, count: int) -> Iterator[str]:
    """Chains of pieces of one score, laid over each other so that they compete.

    Each piece begins on the last character of the one before: "ab" and "bc" give "abc".
    """
    tied = _find_tied_pieces(model)
    if not tied:
        return
    by_score_and_start = defaultdict(list)
    for score, piece in tied:
        by_score_and_start[score, piece[0]].append(piece)

    for score, text in generator.choices(tied, k=count):
        for _ in range(generator.randint(1, 3)):
            last_character = text[-1]
            # Where no piece can follow, the character stands in for one, and adds nothing.
            followers = by_score_and_start.get((score, last_character), [last_character])
            follower = generator.choice(followers)
            text += follower[1:]
        yield text.replace("▁", " ")


def _find_tied_pieces(model: Model) -> list[tuple[float, str]]:
    """The normal pieces of several characters that have the score of another, with that score."""
    pieces_by_score = defaultdict(list)
    for piece, id_ in model.pieces_of_type(PieceType.NORMAL).items():
        if len(piece) > 1:
            pieces_by_score[model.scores[id_]].append(piece)

    tied = []
    for score, pieces in pieces_by_score.items():
        if len(pieces) > 1:
            tied += [(score, piece) for piece in pieces]
    return tied


def _glue(pools: list[list[str]], generator: random.Random, count: int) -> Iterator[str]:
    """`count` texts of two to six parts, each part from a random one of the `pools`."""
    pools = [pool for pool in pools if pool]
    for _ in range(count):
        text = ""
        for _ in range(generator.randint(2, 6)):
            pool = generator.choice(pools)
            text += generator.choice(pool)
        yield text
