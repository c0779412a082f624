"""A line chart as SVG, for the pages of `html.py`."""

import math
from collections.abc import Sequence

# The measures of the chart, in the units of its SVG.
_WIDTH, _HEIGHT = 420, 240
_LEFT, _RIGHT, _TOP, _BOTTOM = 34, 386, 48, 178  # The points lie within these.
_AXIS = 194
_LABEL_WIDTH = 54  # A point nearer than this to the last labelled one gets no labels.
_COLOUR = "#2f6fbd"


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
