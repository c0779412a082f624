"""A comparison as one HTML page that loads nothing and runs nothing."""

from collections.abc import Iterable
from html import escape

from ..tasks.compare import Comparison, Side
from .text import comparison_rows, comparison_summary, printable

_HEAD = """<!doctype html>
<html lang="en">
<meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">
<meta http-equiv="Content-Security-Policy" content="default-src 'none'; style-src 'unsafe-inline'">
<title>Tokenizer comparison</title>
<style>
body { font: 15px/1.5 system-ui, sans-serif; color: #1c2430; background: #fff;
       max-width: 62rem; margin: 2rem auto; padding: 0 1rem; overflow-wrap: anywhere; }
h2 { margin: 2rem 0 .5rem; font-size: 1.15rem; }
h3 { margin: .3rem 0; font-size: .9rem; color: #56606e; }
table { border-collapse: collapse; width: 100%; font-variant-numeric: tabular-nums; }
th, td { padding: .25rem .6rem; border-bottom: 1px solid #dde2e8; text-align: right; }
th:first-child { text-align: left; font-weight: normal; }
svg { width: 100%; font-size: 13px; }
.pair { display: grid; grid-template-columns: repeat(auto-fit, minmax(18rem, 1fr)); gap: 0 2rem; }
.sample { border-top: 1px solid #dde2e8; padding: .6rem 0; }
.tokens bdi { display: inline-block; margin: 1px; padding: 0 2px; border-radius: 3px;
              font-family: ui-monospace, monospace; font-size: 13px; white-space: pre-wrap; }
.tokens bdi:nth-child(4n+1) { background: #cfe3fb; }
.tokens bdi:nth-child(4n+2) { background: #fde3bf; }
.tokens bdi:nth-child(4n+3) { background: #d3efd0; }
.tokens bdi:nth-child(4n) { background: #ecd9f5; }
</style>
<h1>Tokenizer comparison</h1>
"""
_COLOURS = {"A": "#2f6fbd", "B": "#d9822b"}


def _text(text: str) -> str:
    return escape(printable(text))


def _tokens(title: str, pieces: Iterable[str]) -> str:
    spans = "".join(f"<bdi>{_text(piece)}</bdi>" for piece in pieces) or "none"
    return f'<div><h3>{title}</h3><div class="tokens">{spans}</div></div>'


def _pair(parts: Iterable[str]) -> str:
    return f'<div class="pair">{"".join(parts)}</div>'


def _chart(sides: dict[str, Side]) -> str:
    measures = {
        "Tokens for the corpus": [side.tokens for side in sides.values()],
        "Pieces never used": [side.unused for side in sides.values()],
    }
    shapes = []
    for group, (title, values) in enumerate(measures.items()):
        shapes.append(f'<text x="0" y="{20 + 100 * group}" font-weight="600">{title}</text>')
        for row, (label, value) in enumerate(zip(sides, values, strict=True)):
            y, width = 30 + 100 * group + 28 * row, 300 * value / max(*values, 1)
            shapes += [
                f'<text x="0" y="{y + 16}">{label}</text>',
                f'<rect x="18" y="{y}" width="{width:.1f}" height="22" fill="{_COLOURS[label]}"/>',
                f'<text x="{24 + width:.1f}" y="{y + 16}">{value:,}</text>',
            ]
    return f'<svg viewBox="0 0 420 200" role="img" aria-label="Bar chart">{"".join(shapes)}</svg>'


def comparison_page(result: Comparison) -> str:
    sides = {"A": result.a, "B": result.b}
    rows = (
        f"<tr><th>{label}</th><td>{a}</td><td>{b}</td></tr>"
        for label, a, b in comparison_rows(result)
    )
    table = f"<table><tr><th></th><th>A</th><th>B</th></tr>{''.join(rows)}</table>"
    parts = [
        "<p>"
        + "<br>".join(f"<b>{label}</b>: {_text(side.name)}" for label, side in sides.items())
        + "</p>",
        f"<p>{comparison_summary(result)}</p>",
        _pair([table, _chart(sides)]),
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
    return _HEAD + "\n".join(parts) + "\n</html>\n"
