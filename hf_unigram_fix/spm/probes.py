"""Texts made from a model, aimed at the places where ports of SentencePiece go wrong."""

import random
from collections import defaultdict
from collections.abc import Iterator

from .charsmap import replacements_of
from .model import Kind, Model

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
_RUNS = " \t\n-_=.*#~/0a▁"


def _overlaps(model: Model, generator: random.Random, count: int) -> Iterator[str]:
    """Two pieces of one score, laid over each other so that they compete."""
    by_score = defaultdict(list)
    for piece, id_ in model.of_kind(Kind.NORMAL).items():
        if len(piece) > 1:
            by_score[model.scores[id_]].append(piece)
    tied = [(score, piece) for score, some in by_score.items() if len(some) > 1 for piece in some]
    starting = defaultdict(list)
    for score, piece in tied:
        starting[score, piece[0]].append(piece)
    for score, piece in generator.choices(tied, k=count) if tied else ():
        for _ in range(generator.randint(1, 3)):
            piece += generator.choice(starting.get((score, piece[-1]), [piece[-1]]))[1:]
        yield piece


def probes(model: Model, size: int) -> list[str]:
    """The same texts every time: a fixed part, and up to `size` of each random kind."""
    generator = random.Random(0)
    pieces = [piece.replace("▁", " ") for piece in model.pieces]
    odd = [pieces[id_] for id_, kind in enumerate(model.kinds) if kind != Kind.NORMAL]
    keys = list(replacements_of(model.charsmap))
    # Most keys spell Hangul syllables. Taking one key for each last character covers the rest.
    keys = (
        [*{key[-1]: key for key in keys if len(key) > 1}.values(), *generator.choices(keys, k=size)]
        if keys
        else []
    )

    def some(pool: list[str]) -> list[str]:
        return generator.sample(pool, min(size, len(pool)))

    def glued(*pools: list[str]) -> Iterator[str]:
        for _ in range(size):
            parts = (
                generator.choice(generator.choice(pools)) for _ in range(generator.randint(2, 6))
            )
            yield "".join(parts)

    texts = [
        *AWKWARD,
        *(
            left + mark * n + right
            for mark in _RUNS
            for n in (*range(1, 22), 33, 70)
            for left, right in (("", ""), (":\n", "if"))
        ),
        *some(pieces),
        *some(odd),
        *(text.replace("▁", " ") for text in _overlaps(model, generator, size)),
        *glued(pieces),
        *glued(pieces, odd, list(AWKWARD)),
        *keys,
        *(glued(keys, [key[-1] for key in keys], pieces, odd, [" "]) if keys else ()),
    ]
    return list(dict.fromkeys(texts))
