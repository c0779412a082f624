"""The parts of an HTML page that loads nothing and runs nothing.

Text from a corpus or a tokenizer must go through `escaped`. Each function says where it does that
itself. All other arguments are taken as HTML.
"""

import math
from collections.abc import Iterable, Sequence
from html import escape
from itertools import cycle
from typing import NamedTuple

from .text import printable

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
.numbers th:first-child { min-width: 0; white-space: nowrap; }
@media (max-width: 30rem) { .numbers { font-size: 13px; } .numbers * { padding-inline: .2rem; } }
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

# The measures of a chart, in the units of its SVG.
_CHART_WIDTH = 420
_LONGEST_BAR = 300
_TITLE_HEIGHT = 30
_ROW_HEIGHT = 28
_LONGEST_TITLE = 47  # In characters.

# The measures of the chart, in the units of its SVG.
_WIDTH, _HEIGHT = 420, 240
_LEFT, _RIGHT, _TOP, _BOTTOM = 34, 386, 48, 178  # The points lie within these.
_AXIS = 194
_LABEL_WIDTH = 54  # A point nearer than this to the last labelled one gets no labels.
_COLOUR = "#2f6fbd"


class Bar(NamedTuple):
    label: str  # One or two characters of our own.
    value: float


class BarGroup(NamedTuple):
    """Bars under one title. Each group has a scale of its own."""

    title: str
    bars: Sequence[Bar]


def escaped(text: str) -> str:
    return escape(printable(text))


def page(title: str, parts: Iterable[str]) -> str:
    return _HEAD.replace("TITLE", title) + "\n".join(parts) + "\n</html>\n"


def side_by_side(parts: Iterable[str]) -> str:
    return f'<div class="pair">{"".join(parts)}</div>'


def coloured_tokens(title: str, pieces: Iterable[str]) -> str:
    """The pieces in alternating colours, under a title. The pieces are escaped here."""
    spans = "".join(f"<bdi>{escaped(piece)}</bdi>" for piece in pieces) or "none"
    return f'<div><h3>{title}</h3><div class="tokens">{spans}</div></div>'


def table(header: Iterable[str], rows: Iterable[Sequence[str]], corner: str = "") -> str:
    """Each row is a label, which is escaped here, and then a cell for each name in `header`."""
    header_cells = "".join(f"<th>{name}</th>" for name in header)
    lines = [f"<tr><th>{corner}</th>{header_cells}</tr>"]
    for label, *values in rows:
        cells = "".join(f"<td>{value}</td>" for value in values)
        lines.append(f"<tr><th>{escaped(label)}</th>{cells}</tr>")
    return f"<table>{''.join(lines)}</table>"


def bar_chart(groups: Sequence[BarGroup], number_format: str) -> str:
    """An SVG with the groups one below the other. Their titles are escaped here."""
    shapes = []
    top = 0
    for title, bars in groups:
        if len(title) > _LONGEST_TITLE:  # Of a path, the end says most.
            title = "…" + title[-(_LONGEST_TITLE - 1) :]
        shapes.append(f'<text x="0" y="{top + 20}" font-weight="600">{escaped(title)}</text>')
        top += _TITLE_HEIGHT

        largest = max(bar.value for bar in bars) or 1
        for bar, colour in zip(bars, cycle(_COLOURS)):
            width = _LONGEST_BAR * bar.value / largest
            number = format(bar.value, number_format)
            shapes += [
                f'<text x="0" y="{top + 16}">{bar.label}</text>',
                f'<rect x="22" y="{top}" width="{width:.1f}" height="22" fill="{colour}"/>',
                f'<text x="{28 + width:.1f}" y="{top + 16}">{number}</text>',
            ]
            top += _ROW_HEIGHT
    view_box = f"0 0 {_CHART_WIDTH} {top}"
    return f'<svg viewBox="{view_box}" role="img" aria-label="Bar chart">{"".join(shapes)}</svg>'


def line_chart(sizes: Sequence[int], values: Sequence[float], x_title: str, y_title: str) -> str:
    """The `values` over the rising `sizes`, whose scale is logarithmic. The titles are HTML."""
    xs = _spread([math.log(size) for size in sizes], _LEFT, _RIGHT)
    ys = _spread(values, _BOTTOM, _TOP)
    points = " ".join(f"{x:.1f},{y:.1f}" for x, y in zip(xs, ys, strict=True))
    shapes = [
        f'<text x="0" y="16" font-weight="600">{y_title}</text>',
        _centred(x_title, _WIDTH / 2, _HEIGHT - 6),
        f'<path d="M0 {_AXIS}H{_WIDTH}" stroke="#56606e"/>',
        f'<polyline points="{points}" fill="none" stroke="{_COLOUR}" stroke-width="2"/>',
    ]
    labelled_x = -math.inf
    for x, y, size, value in zip(xs, ys, sizes, values, strict=True):
        shapes.append(f'<circle cx="{x:.1f}" cy="{y:.1f}" r="4" fill="{_COLOUR}"/>')
        if x - labelled_x >= _LABEL_WIDTH:
            labelled_x = x
            shapes += [
                f'<path d="M{x:.1f} {y + 4:.1f}V{_AXIS}" stroke="#dde2e8"/>',
                _centred(f"{value:.2f}", x, y - 12),
                _centred(f"{size:,}", x, _AXIS + 17),
            ]
    opening = f'<svg viewBox="0 0 {_WIDTH} {_HEIGHT}" role="img" aria-label="{y_title}">'
    return f"{opening}{''.join(shapes)}</svg>"


def _centred(text: str, x: float, y: float) -> str:
    return f'<text x="{x:.1f}" y="{y:.1f}" text-anchor="middle">{text}</text>'


def _spread(values: Sequence[float], of_least: float, of_most: float) -> list[float]:
    """A place for each value, between the two that are given.

    >>> _spread([1, 2, 5], 0, 100), _spread([7], 0, 100)
    ([0.0, 25.0, 100.0], [50.0])
    """
    least, most = min(values), max(values)
    shares = [(value - least) / (most - least) if most > least else 0.5 for value in values]
    return [of_least + share * (of_most - of_least) for share in shares]
