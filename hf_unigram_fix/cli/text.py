"""Results as text for a terminal."""

from collections.abc import Iterable
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from ..tasks.compare import Comparison, Side
    from ..tasks.convert import Conversion
    from ..tasks.evaluate import Evaluation, Report
    from ..tasks.shared.audit import Audit


def printable(text: str) -> str:
    """Control characters spelled out, so that a corpus cannot steer the terminal or the page."""
    return "".join(c if c.isprintable() else ascii(c)[1:-1] for c in text)


def _pieces(pieces: Iterable[str]) -> str:
    return printable(" ".join(pieces))


def audit(result: "Audit", sides: tuple[str, str] = ("sentencepiece", "tokenizer")) -> str:
    lines = [
        f"{group['differing']:,} of {group['texts']:,} {kind} differ from sentencepiece "
        f"({group['differing'] / max(group['texts'], 1):.2%})."
        for kind, group in result.groups.items()
    ]
    if result.examples:
        lines.append("The smallest inputs that differ:")
    for case in result.examples:
        lines += [
            f"  {case.text!r}",
            f"    {sides[0]:<13}  {_pieces(case.expected_pieces)}  {case.expected_ids}",
            f"    {sides[1]:<13}  {_pieces(case.actual_pieces)}  {case.actual_ids}",
        ]
    return "\n".join(lines)


def conversion(result: "Conversion", output: str) -> str:
    if result.form == "adapter":
        lines = [f"Wrote an adapter to {output}. It needs this package, and tokenizers 0.23."]
        lines.append("Load it with load_tokenizer, or import hf_unigram_fix.transformers first.")
    else:
        verdict = "exact" if result.exact else "NOT exact"
        lines = [f"Wrote a standard file to {output} ({result.form}). It is {verdict}."]
    lines += [f"No standard file is exact: {obstacle}." for obstacle in result.obstacles]
    if result.counter_example:
        lines.append(f"A shortest counter-example to the merge list: {result.counter_example!r}")
    if result.proof:
        lines.append(f"Proved, for the merge stage: {result.proof}.")
    lines.append(f"Tested, for all stages: {audit(result.audit)}")
    return "\n".join([*lines, *(f"Note: {note}" for note in result.notes)])


def comparison_rows(result: "Comparison") -> list[tuple[str, str, str]]:
    def column(side: "Side") -> dict[str, str]:
        return {
            "Vocabulary": f"{side.vocab_size:,}",
            "Pieces that only it has": f"{side.exclusive:,}",
            "Tokens": f"{side.tokens:,}",
            "Tokens per byte": f"{side.tokens_per_byte:.4f}",
            "Unknown tokens": f"{side.unknown_rate:.3%}",
            "Byte-fallback tokens": f"{side.byte_fallback_rate:.3%}",
            "Pieces never used": f"{side.unused:,}",
        }

    a, b = column(result.a), column(result.b)
    return [(label, a[label], b[label]) for label in a]


def comparison_summary(result: "Comparison") -> str:
    change = result.b.tokens / max(result.a.tokens, 1) - 1
    needs = (
        f"{abs(change):.1%} {'more' if change > 0 else 'fewer'} tokens than"
        if change
        else "as many tokens as"
    )
    return (
        f"On {result.texts:,} texts ({result.bytes:,} bytes), B needs {needs} A. "
        f"They share {result.shared:,} pieces, {result.overlap:.1%} of all that either has."
    )


def comparison(result: "Comparison") -> str:
    sides = {"A": result.a, "B": result.b}
    lines = [f"{label}: {printable(side.name)}" for label, side in sides.items()]
    lines += ["", comparison_summary(result), ""]
    lines += [
        f"{label:<24}{a:>14}{b:>14}" for label, a, b in [("", "A", "B"), *comparison_rows(result)]
    ]
    for label, side in sides.items():
        most_used = (f"{piece} ({count:,})" for piece, count in side.most_used_exclusive[:10])
        lines += ["", f"Most used of the pieces only in {label}: {_pieces(most_used) or 'none'}"]
        lines += [f"Some that {label} never used: {_pieces(side.some_unused[:10]) or 'none'}"]
    for sample in result.samples[:3]:
        lines += ["", printable(sample.text), f"  A ({len(sample.a)}): {_pieces(sample.a)}"]
        lines += [f"  B ({len(sample.b)}): {_pieces(sample.b)}"]
    return "\n".join(lines)


EVALUATION_COLUMNS = {
    "Tokens": "{0.tokens:,}",
    "Bytes/token": "{0.bytes_per_token:.2f}",
    "Tokens/word": "{0.tokens_per_word:.2f}",
    "Unknown": "{0.unknown_rate:.2%}",
    "Byte pieces": "{0.byte_fallback_rate:.2%}",
    "Lossy texts": "{0.lossy_share:.1%}",
    "Vocab used": "{0.vocabulary_used:.1%}",
    "Rényi": "{0.renyi_efficiency:.3f}",
}


def evaluation_tables(result: "Evaluation") -> list[tuple[str, list[list[str]]]]:
    """For each source, its title and a row for each tokenizer."""
    tables = []
    for number, source in enumerate(result.tokenizers[0].sources):
        rows = [
            [
                printable(one.name),
                *(cell.format(one.sources[number]) for cell in EVALUATION_COLUMNS.values()),
            ]
            for one in result.tokenizers
        ]
        tables.append(
            (f"{printable(source.name)}: {source.texts:,} texts, {source.bytes:,} bytes", rows)
        )
    return tables


def suspects(report: "Report", most: int) -> dict[str, list[str]]:
    """Some pieces of each suspect kind, from all over the list, under a title with their number."""
    kinds = {
        "unreachable": report.unreachable,
        "hardly seen in this text": [piece for piece, _ in report.hardly_seen],
    }
    steps = {kind: max(len(pieces) // most, 1) for kind, pieces in kinds.items()}
    return {
        f"{len(pieces):,} of {report.vocab_size:,} {kind}": pieces[:: steps[kind]][:most]
        for kind, pieces in kinds.items()
    }


def evaluation(result: "Evaluation") -> str:
    lines = []
    for title, rows in evaluation_tables(result):
        rows = [["", *EVALUATION_COLUMNS], *rows]
        widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
        cells = ([name.ljust(widths[0]), *map(str.rjust, rest, widths[1:])] for name, *rest in rows)
        lines += [title, *("  " + "  ".join(row) for row in cells), ""]
    for report in result.tokenizers:
        lines.append(f"Suspect pieces of {printable(report.name)}")
        lines += [
            f"  {title}{': ' * bool(some)}{_pieces(some)}"
            for title, some in suspects(report, 12).items()
        ]
    return "\n".join(lines)
