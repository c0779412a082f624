"""The result of `evaluate`. docs/commands.md defines each figure."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

from . import html
from .text import aligned, piece_list, printable

RARE_USES = 10

_SUSPECTS_IN_TERMINAL = 6
_SUSPECTS_ON_PAGE = 60
_PHRASES_IN_TERMINAL = 12
_LEAST_TOKENS_PER_PIECE = 100  # In a shorter text, even good pieces are rare.
_SUSPECT_COLUMNS = ["", "Pieces", "What to do", "Such as"]
_NO_SUSPECTS = "There are none."
_SAMPLE_NOTE = "In a source of over 1 MB, the lossy texts are those of a sample. All else is exact."


@dataclass(frozen=True)
class Figures:
    """One tokenizer on one source. Rates and shares run from 0 to 1."""

    name: str  # Of the source.
    texts: int
    bytes: int
    words: int  # Here a word is what stands between whitespace.
    tokens: int
    bytes_per_token: float
    tokens_per_word: float
    unknown_rate: float  # Both rates are shares of the tokens.
    byte_fallback_rate: float
    lossy_share: float  # The share of the texts that do not decode to themselves.
    vocabulary_used: float
    renyi_efficiency: float  # It would be 1 if all tokens were used equally often.
    phrase_rate: float = 0.0  # The share of the tokens that join several words.
    relative_tokens: float | None = None  # Its tokens over those of the source that was chosen.
    lossy_is_sampled: bool = False  # Whether `lossy_share` comes from a sample of the texts.


@dataclass(frozen=True)
class Report:
    """One tokenizer on all sources.

    Its suspect pieces are those that a model would leave untrained: the unreachable, the never or
    rarely used, and the hardly seen. Special tokens and byte pieces are never among them.
    """

    name: str
    vocab_size: int
    sources: list[Figures]
    unreachable: list[str]
    hardly_seen: list[tuple[str, int]]  # With their counts over all sources, the rarest first.
    phrases: Sequence[tuple[str, int]] = ()  # With their counts too, the most used first.
    gini: float | None = None  # If the sources are translations: how unequal their tokens are.
    never_used: Sequence[str] = ()
    rarely_used: Sequence[tuple[str, int]] = ()  # Those used fewer than RARE_USES times.


@dataclass(frozen=True)
class Evaluation:
    tokenizers: list[Report]


class _Table(NamedTuple):
    """The figures of one source."""

    title: str
    rows: list[list[str]]  # For each tokenizer: its name, and a cell for each column.


# For each column's heading: the field of `Figures` that it shows, and the format of its numbers.
_COLUMNS = {
    "Tokens": ("tokens", ","),
    "Bytes/token": ("bytes_per_token", ".2f"),
    "Tokens/word": ("tokens_per_word", ".2f"),
    "Unknown": ("unknown_rate", ".2%"),
    "Byte pieces": ("byte_fallback_rate", ".2%"),
    "Lossy texts": ("lossy_share", ".1%"),
    "Vocab used": ("vocabulary_used", ".1%"),
    "Rényi": ("renyi_efficiency", ".3f"),
}
_PHRASE_COLUMN = {"Phrases": ("phrase_rate", ".1%")}
_RELATIVE_COLUMN = {"Relative": ("relative_tokens", ".2f")}
_GINI_TITLE = "Inequality of the sources (Gini, 0 means equal costs)"


def _columns(result: Evaluation) -> dict[str, tuple[str, str]]:
    columns = dict(_COLUMNS)
    if any(report.phrases for report in result.tokenizers):
        columns |= _PHRASE_COLUMN
    if result.tokenizers[0].sources[0].relative_tokens is not None:
        columns |= _RELATIVE_COLUMN
    return columns


def evaluation_text(result: Evaluation) -> str:
    lines = []
    for table in _tables(result):
        header = ["", *_columns(result)]
        lines += [table.title, *aligned([header, *table.rows]), ""]
    if _has_sample(result):
        lines += [_SAMPLE_NOTE, ""]
    if has_gini(result):
        lines += [_GINI_TITLE, *aligned(_gini_rows(result)), ""]
    for report in result.tokenizers:
        lines.append(f"Suspect pieces of {printable(report.name)}")
        lines += _suspects_text(report)
        if report.phrases:
            lines.append(f"Phrases of {printable(report.name)}")
            for title, pieces in _phrases(report, _PHRASES_IN_TERMINAL).items():
                lines.append(f"  {title}: {piece_list(pieces)}")
    return "\n".join(lines)


def evaluation_page(result: Evaluation) -> str:
    names = [
        f"<b>{number}</b>: {html.escaped(report.name)} ({report.vocab_size:,} tokens)"
        for number, report in enumerate(result.tokenizers, 1)
    ]
    parts = [
        f"<p>{'<br>'.join(names)}</p>",
        "<h2>Bytes a token (higher means fewer tokens)</h2>",
        html.side_by_side(_chart(figures) for figures in by_source(result)),
    ]
    for table in _tables(result):
        parts.append(f"<h2>{html.escaped(table.title)}</h2>")
        parts.append(f'<div class="wide">{html.table(_columns(result), table.rows)}</div>')
    if _has_sample(result):
        parts.append(f"<p>{_SAMPLE_NOTE}</p>")
    if has_gini(result):
        parts += [f"<h2>{_GINI_TITLE}</h2>", html.table(["Gini"], _gini_rows(result))]
    for report in result.tokenizers:
        rows = [
            [kind, *map(html.escaped, cells)]
            for kind, *cells in _suspect_rows(report, _SUSPECTS_ON_PAGE)
        ]
        parts.append(f"<h2>Suspect pieces of {html.escaped(report.name)}</h2>")
        parts.append(html.table(_SUSPECT_COLUMNS[1:], rows) if rows else f"<p>{_NO_SUSPECTS}</p>")
        if report.phrases:
            phrases = _phrases(report, _SUSPECTS_ON_PAGE)
            parts.append(f"<h2>Phrases of {html.escaped(report.name)}</h2>")
            parts.append(
                html.side_by_side(html.coloured_tokens(*entry) for entry in phrases.items())
            )
    return html.page("Tokenizer evaluation", parts)


def by_source(result: Evaluation) -> list[tuple[Figures, ...]]:
    """For each source, the figures of every tokenizer on it."""
    by_tokenizer = [report.sources for report in result.tokenizers]
    return list(zip(*by_tokenizer, strict=True))


def _tables(result: Evaluation) -> list[_Table]:
    tables = []
    for all_figures in by_source(result):
        rows = []
        for report, figures in zip(result.tokenizers, all_figures, strict=True):
            cells = [
                format(getattr(figures, field), style) for field, style in _columns(result).values()
            ]
            rows.append([printable(report.name), *cells])
        tables.append(_Table(source_title(all_figures[0]), rows))
    return tables


def source_title(source: Figures) -> str:
    texts = "1 text" if source.texts == 1 else f"{source.texts:,} texts"
    return f"{printable(source.name)}: {texts}, {source.bytes:,} bytes"


def has_gini(result: Evaluation) -> bool:
    return result.tokenizers[0].gini is not None


def _gini_rows(result: Evaluation) -> list[list[str]]:
    return [[printable(report.name), f"{report.gini:.3f}"] for report in result.tokenizers]


def _chart(all_figures: tuple[Figures, ...]) -> str:
    """The bytes a token of every tokenizer on one source."""
    bars = [
        html.Bar(str(number), figures.bytes_per_token)
        for number, figures in enumerate(all_figures, 1)
    ]
    return html.bar_chart([html.BarGroup(all_figures[0].name, bars)], number_format=".2f")


def _has_sample(result: Evaluation) -> bool:
    return any(one.lossy_is_sampled for report in result.tokenizers for one in report.sources)


def _suspect_rows(report: Report, most_examples: int) -> list[list[str]]:
    """A row for each kind of suspect piece that there is. No piece is in two."""
    unreachable = Counter(report.unreachable)
    unused = list((Counter(report.never_used) - unreachable).elements())
    # Both lists have the pieces below some count, so the longer holds the other.
    seen = [entry for entry in report.hardly_seen if entry[1] > 0]
    rare = max(report.rarely_used, seen, key=len)

    tokens = sum(source.tokens for source in report.sources)
    advice = "Lower --vocab-size, or add such text."
    if tokens < _LEAST_TOKENS_PER_PIECE * report.vocab_size:
        advice = "Judge by more text, such as the corpus."
    most_uses = max((uses for _, uses in rare), default=0)
    kinds = [
        ("No text gives them", report.unreachable, "Never let a model write them."),
        ("Not in this text", unused, advice),
        (f"Used 1 to {most_uses:,} times", [piece for piece, _ in rare], advice),
    ]
    return [
        [kind, f"{len(pieces):,}", what_to_do, piece_list(_spread(pieces, most_examples))]
        for kind, pieces, what_to_do in kinds
        if pieces
    ]


def _spread(pieces: list[str], most: int) -> list[str]:
    return pieces[:: max(len(pieces) // most, 1)][:most]


def _suspects_text(report: Report) -> list[str]:
    rows = _suspect_rows(report, _SUSPECTS_IN_TERMINAL)
    if not rows:
        return [f"  {_NO_SUSPECTS}"]
    rows = [_SUSPECT_COLUMNS, *rows]
    counts = aligned([row[:2] for row in rows])
    width = max(len(row[2]) for row in rows)
    return [f"{start}  {row[2]:{width}}  {row[3]}" for start, row in zip(counts, rows, strict=True)]


def _phrases(report: Report, most: int) -> dict[str, list[str]]:
    phrases = [phrase for phrase, _ in report.phrases]
    return {f"The most used of {len(phrases):,}": phrases[:most], "The least used": phrases[-most:]}
