"""The result of `sweep`, which is an evaluation of one tokenizer in rising sizes."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise
from typing import NamedTuple

from . import html
from .evaluation import RARE_USES, Evaluation, Figures, by_source, has_gini, source_title
from .html import line_chart
from .text import aligned
from .training import Balance, balance_lines

_STEP_NOTE = "A step saves that share of the tokens that the size before it needs."


@dataclass(frozen=True)
class BalancedSweep(Evaluation):
    balance: list[Balance]  # For each size.


class _Table(NamedTuple):
    title: str
    header: list[str]  # Of the columns after the size.
    rows: list[list[str]]


def sweep_text(result: Evaluation) -> str:
    tables = [_source_table(result, figures) for figures in by_source(result)]
    lines = []
    for title, header, rows in [*tables, _summary_table(result)]:
        lines += [title, *aligned([["Size", *header], *rows]), ""]
    lines.append(_STEP_NOTE)
    if isinstance(result, BalancedSweep):
        for report, balance in zip(result.tokenizers, result.balance, strict=True):
            lines += ["", f"The balance at {report.vocab_size:,}", *balance_lines(balance)]
    return "\n".join(lines)


def sweep_page(result: Evaluation) -> str:
    sizes = [report.vocab_size for report in result.tokenizers]
    parts = [f"<p>More bytes a token mean fewer tokens. {_STEP_NOTE}</p>"]
    for all_figures in by_source(result):
        table = _source_table(result, all_figures)
        values = [figures.bytes_per_token for figures in all_figures]
        chart = line_chart(sizes, values, "Vocabulary size", "Bytes a token")
        parts.append(f"<h2>{html.escaped(table.title)}</h2>")
        parts.append(html.side_by_side([chart, _table_html(table)]))
    summary = _summary_table(result)
    parts += [f"<h2>{summary.title}</h2>", _table_html(summary)]
    return html.page("Vocabulary sizes", parts)


def _table_html(table: _Table) -> str:
    return f'<div class="wide numbers">{html.table(table.header, table.rows, "Size")}</div>'


def _source_table(result: Evaluation, all_figures: Sequence[Figures]) -> _Table:
    tokens = [figures.tokens for figures in all_figures]
    savings = [f"{1 - after / max(before, 1):.1%}" for before, after in pairwise(tokens)]
    columns = {
        "Tokens": [f"{count:,}" for count in tokens],
        "Bytes/token": [f"{figures.bytes_per_token:.2f}" for figures in all_figures],
        "Step saves": ["", *savings],
    }
    if all_figures[0].relative_tokens is not None:
        columns["Relative"] = [f"{figures.relative_tokens:.2f}" for figures in all_figures]
    return _by_size(source_title(all_figures[0]), result, columns)


def _summary_table(result: Evaluation) -> _Table:
    reports = result.tokenizers
    columns = {
        "Pieces never used": [f"{len(report.never_used):,}" for report in reports],
        f"Used under {RARE_USES} times": [f"{len(report.rarely_used):,}" for report in reports],
    }
    if has_gini(result):
        columns["Gini"] = [f"{report.gini:.3f}" for report in reports]
    return _by_size("All held-out text", result, columns)


def _by_size(title: str, result: Evaluation, columns: dict[str, list[str]]) -> _Table:
    sizes = [f"{report.vocab_size:,}" for report in result.tokenizers]
    rows = [list(row) for row in zip(sizes, *columns.values(), strict=True)]
    return _Table(title, list(columns), rows)
