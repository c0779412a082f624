"""A comparison or an evaluation as one HTML page that loads nothing and runs nothing."""

from collections.abc import Iterable, Sequence
from html import escape
from itertools import cycle

from ..tasks.compare import Comparison
from ..tasks.evaluate import Evaluation
from .text import (
    EVALUATION_COLUMNS,
    comparison_rows,
    comparison_summary,
    evaluation_tables,
    printable,
    suspects,
)

_HEAD = """<!doctype html>
<html lang="en">
<meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">
<meta http-equiv="Content-Security-Policy" content="default-src 'none'; style-src 'unsafe-inline'">
<title>TITLE</title>
<style>
body { font: 15px/1.5 system-ui, sans-serif; color: #1c2430; background: #fff;
       max-width: 62rem; margin: 2rem auto; padding: 0 1rem; overflow-wrap: anywhere; }
h2 { margin: 2rem 0 .5rem; font-size: 1.15rem; }
h3 { margin: .3rem 0; font-size: .9rem; color: #56606e; }
table { border-collapse: collapse; width: 100%; font-variant-numeric: tabular-nums; }
th, td { padding: .25rem .6rem; border-bottom: 1px solid #dde2e8; text-align: right; }
th:first-child { text-align: left; font-weight: normal; }
svg { width: 100%; max-width: 34rem; font-size: 13px; }
.wide { overflow-x: auto; }
.wide td, .wide th + th { overflow-wrap: normal; }
.wide th:first-child { min-width: 9rem; }
.pair { display: grid; grid-template-columns: repeat(auto-fit, minmax(18rem, 1fr)); gap: 0 2rem; }
.sample { border-top: 1px solid #dde2e8; padding: .6rem 0; }
.tokens bdi { display: inline-block; margin: 1px; padding: 0 2px; border-radius: 3px;
              font-family: ui-monospace, monospace; font-size: 13px; white-space: pre-wrap; }
.tokens bdi:nth-child(4n+1) { background: #cfe3fb; }
.tokens bdi:nth-child(4n+2) { background: #fde3bf; }
.tokens bdi:nth-child(4n+3) { background: #d3efd0; }
.tokens bdi:nth-child(4n) { background: #ecd9f5; }
</style>
<h1>TITLE</h1>
"""
_COLOURS = ("#2f6fbd", "#d9822b", "#3f9b5b", "#8a5fb8", "#c8485a", "#56606e")


def _text(text: str) -> str:
    return escape(printable(text))


def _tokens(title: str, pieces: Iterable[str]) -> str:
    spans = "".join(f"<bdi>{_text(piece)}</bdi>" for piece in pieces) or "none"
    return f'<div><h3>{title}</h3><div class="tokens">{spans}</div></div>'


def _pair(parts: Iterable[str]) -> str:
    return f'<div class="pair">{"".join(parts)}</div>'


def _page(title: str, parts: Iterable[str]) -> str:
    return _HEAD.replace("TITLE", title) + "\n".join(parts) + "\n</html>\n"


def _table(header: Iterable[str], rows: Iterable[Sequence[str]]) -> str:
    lines = ["<th></th>" + "".join(f"<th>{name}</th>" for name in header)]
    for label, *cells in rows:
        lines.append(f"<th>{_text(label)}</th>" + "".join(f"<td>{cell}</td>" for cell in cells))
    return f"<table>{''.join(f'<tr>{line}</tr>' for line in lines)}</table>"


def _chart(groups: Sequence[tuple[str, Sequence[tuple[str, float]]]], layout: str) -> str:
    """Groups of bars, each with a title and a scale of its own. A bar is (short label, value)."""
    shapes, y = [], 0
    for title, bars in groups:
        shown = title if len(title) < 48 else f"…{title[-46:]}"
        shapes.append(f'<text x="0" y="{y + 20}" font-weight="600">{_text(shown)}</text>')
        y, most = y + 30, max(value for _, value in bars) or 1
        for (label, value), colour in zip(bars, cycle(_COLOURS)):
            width = 300 * value / most
            shapes += [
                f'<text x="0" y="{y + 16}">{label}</text>',
                f'<rect x="22" y="{y}" width="{width:.1f}" height="22" fill="{colour}"/>',
                f'<text x="{28 + width:.1f}" y="{y + 16}">{layout.format(value)}</text>',
            ]
            y += 28
    return f'<svg viewBox="0 0 420 {y}" role="img" aria-label="Bar chart">{"".join(shapes)}</svg>'


def evaluation_page(result: Evaluation) -> str:
    numbered = list(enumerate(result.tokenizers, 1))
    key = "<br>".join(
        f"<b>{n}</b>: {_text(one.name)} ({one.vocab_size:,} tokens)" for n, one in numbered
    )
    charts = (
        _chart(
            [(source.name, [(str(n), one.sources[place].bytes_per_token) for n, one in numbered])],
            "{:.2f}",
        )
        for place, source in enumerate(result.tokenizers[0].sources)
    )
    parts = [f"<p>{key}</p>", "<h2>Bytes a token (higher means fewer tokens)</h2>", _pair(charts)]
    for title, rows in evaluation_tables(result):
        parts += [
            f"<h2>{_text(title)}</h2>",
            f'<div class="wide">{_table(EVALUATION_COLUMNS, rows)}</div>',
        ]
    for report in result.tokenizers:
        parts.append(f"<h2>Suspect pieces of {_text(report.name)}</h2>")
        parts.append(_pair(_tokens(title, some) for title, some in suspects(report, 60).items()))
    return _page("Tokenizer evaluation", parts)


def comparison_page(result: Comparison) -> str:
    sides = {"A": result.a, "B": result.b}
    table = _table(["A", "B"], comparison_rows(result))
    measures = [
        ("Tokens for the corpus", [(label, side.tokens) for label, side in sides.items()]),
        ("Pieces never used", [(label, side.unused) for label, side in sides.items()]),
    ]
    parts = [
        "<p>"
        + "<br>".join(f"<b>{label}</b>: {_text(side.name)}" for label, side in sides.items())
        + "</p>",
        f"<p>{comparison_summary(result)}</p>",
        _pair([table, _chart(measures, "{:,}")]),
        "<h2>The most used pieces that only one has</h2>",
        _pair(
            _tokens(label, (f"{piece} ×{n:,}" for piece, n in side.most_used_exclusive))
            for label, side in sides.items()
        ),
        "<h2>Some pieces never used</h2>",
        _pair(_tokens(label, side.some_unused) for label, side in sides.items()),
        "<h2>Samples</h2>",
    ]
    for sample in result.samples:
        both = (
            _tokens(f"{label}: {len(pieces)} tokens", pieces)
            for label, pieces in (("A", sample.a), ("B", sample.b))
        )
        parts.append(f'<div class="sample"><bdi>{_text(sample.text)}</bdi>{_pair(both)}</div>')
    return _page("Tokenizer comparison", parts)
