"""The result of `compare`."""

from collections.abc import Sequence
from dataclasses import dataclass

from . import html
from .text import piece_list, printable

_PIECES_IN_TERMINAL = 10
_SAMPLES_IN_TERMINAL = 3


@dataclass(frozen=True)
class Side:
    """One of the two tokenizers, on the corpus."""

    name: str
    vocab_size: int
    tokens: int
    tokens_per_byte: float
    unknown_rate: float  # Both rates are shares of its tokens.
    byte_fallback_rate: float
    exclusive: int  # How many of its pieces the other tokenizer lacks.
    most_used_exclusive: list[tuple[str, int]]  # Some of those pieces, with their counts.
    unused: int  # How many pieces the corpus never gives, special tokens and byte pieces aside.
    some_unused: list[str]
    phrases: int = 0  # How many of its pieces join several words.
    phrase_rate: float = 0.0  # Their share of its tokens.
    most_used_phrases: Sequence[tuple[str, int]] = ()


@dataclass(frozen=True)
class Sample:
    """A text of the corpus, and the pieces that each tokenizer makes of it."""

    text: str
    a: list[str]
    b: list[str]


@dataclass(frozen=True)
class Comparison:
    texts: int
    bytes: int
    shared: int  # How many pieces both tokenizers have.
    overlap: float  # Their share of the pieces that either has.
    a: Side
    b: Side
    samples: list[Sample]


def comparison_text(result: Comparison) -> str:
    sides = _by_label(result)
    lines = [f"{label}: {printable(side.name)}" for label, side in sides.items()]
    lines += ["", _summary(result), ""]
    for figure, a, b in [("", "A", "B"), *_rows(result)]:
        lines.append(f"{figure:<24}{a:>14}{b:>14}")

    for label, side in sides.items():
        exclusive = side.most_used_exclusive[:_PIECES_IN_TERMINAL]
        most_used = piece_list(f"{piece} ({count:,})" for piece, count in exclusive)
        unused = piece_list(side.some_unused[:_PIECES_IN_TERMINAL])
        lines += [
            "",
            f"Most used of the pieces only in {label}: {most_used or 'none'}",
            f"Some that {label} never used: {unused or 'none'}",
        ]
        if side.phrases:
            phrases = [phrase for phrase, _ in side.most_used_phrases[:_PIECES_IN_TERMINAL]]
            lines.append(f"Most used phrases of {label}: {piece_list(phrases)}")

    for sample in result.samples[:_SAMPLES_IN_TERMINAL]:
        lines += [
            "",
            printable(sample.text),
            f"  A ({len(sample.a)}): {piece_list(sample.a)}",
            f"  B ({len(sample.b)}): {piece_list(sample.b)}",
        ]
    return "\n".join(lines)


def comparison_page(result: Comparison) -> str:
    names = []
    most_used = []
    unused = []
    for label, side in _by_label(result).items():
        names.append(f"<b>{label}</b>: {html.escaped(side.name)}")
        with_counts = [f"{piece} ×{count:,}" for piece, count in side.most_used_exclusive]
        most_used.append(html.coloured_tokens(label, with_counts))
        unused.append(html.coloured_tokens(label, side.some_unused))

    parts = [
        f"<p>{'<br>'.join(names)}</p>",
        f"<p>{_summary(result)}</p>",
        html.side_by_side([html.table(["A", "B"], _rows(result)), _chart(result)]),
        "<h2>The most used pieces that only one has</h2>",
        html.side_by_side(most_used),
        "<h2>Some pieces never used</h2>",
        html.side_by_side(unused),
        "<h2>Samples</h2>",
        *(_sample_html(sample) for sample in result.samples),
    ]
    return html.page("Tokenizer comparison", parts)


def _by_label(result: Comparison) -> dict[str, Side]:
    return {"A": result.a, "B": result.b}


def _summary(result: Comparison) -> str:
    change = result.b.tokens / max(result.a.tokens, 1) - 1
    if change > 0:
        needs = f"{change:.1%} more tokens than"
    elif change < 0:
        needs = f"{-change:.1%} fewer tokens than"
    else:
        needs = "as many tokens as"
    return (
        f"On {result.texts:,} texts ({result.bytes:,} bytes), B needs {needs} A. "
        f"They share {result.shared:,} pieces, {result.overlap:.1%} of all that either has."
    )


def _rows(result: Comparison) -> list[list[str]]:
    """The rows of the table: the name of a figure, and its value for A and for B."""
    a = _figures(result.a)
    b = _figures(result.b)
    if result.a.phrases or result.b.phrases:
        a |= _phrase_figures(result.a)
        b |= _phrase_figures(result.b)
    return [[name, a[name], b[name]] for name in a]


def _phrase_figures(side: Side) -> dict[str, str]:
    return {"Phrases": f"{side.phrases:,}", "Tokens that are phrases": f"{side.phrase_rate:.1%}"}


def _figures(side: Side) -> dict[str, str]:
    return {
        "Vocabulary": f"{side.vocab_size:,}",
        "Pieces that only it has": f"{side.exclusive:,}",
        "Tokens": f"{side.tokens:,}",
        "Tokens per byte": f"{side.tokens_per_byte:.4f}",
        "Unknown tokens": f"{side.unknown_rate:.3%}",
        "Byte-fallback tokens": f"{side.byte_fallback_rate:.3%}",
        "Pieces never used": f"{side.unused:,}",
    }


def _chart(result: Comparison) -> str:
    sides = _by_label(result).items()
    tokens = [html.Bar(label, side.tokens) for label, side in sides]
    unused = [html.Bar(label, side.unused) for label, side in sides]
    groups = [
        html.BarGroup("Tokens for the corpus", tokens),
        html.BarGroup("Pieces never used", unused),
    ]
    return html.bar_chart(groups, number_format=",")


def _sample_html(sample: Sample) -> str:
    a = html.coloured_tokens(f"A: {len(sample.a)} tokens", sample.a)
    b = html.coloured_tokens(f"B: {len(sample.b)} tokens", sample.b)
    text = html.escaped(sample.text)
    return f'<div class="sample"><bdi>{text}</bdi>{html.side_by_side([a, b])}</div>'
