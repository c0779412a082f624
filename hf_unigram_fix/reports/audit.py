"""The result of testing a tokenizer against sentencepiece, in `verify`, `convert` and `export`."""

from dataclasses import dataclass, field

from .text import json_text, piece_list


@dataclass(frozen=True)
class Difference:
    """A text that two encoders encode differently."""

    text: str
    expected_ids: list[int]
    expected_pieces: list[str]
    actual_ids: list[int]
    actual_pieces: list[str]


@dataclass
class Audit:
    # For each group of texts, such as "probes": its number of "texts", and of those "differing".
    groups: dict[str, dict[str, int]] = field(default_factory=dict)
    examples: list[Difference] = field(default_factory=list)  # The smallest texts that differ.

    @property
    def texts(self) -> int:
        return sum(group["texts"] for group in self.groups.values())

    @property
    def differing(self) -> int:
        return sum(group["differing"] for group in self.groups.values())

    @property
    def share(self) -> float:
        """The share of all texts that differ."""
        return self.differing / max(self.texts, 1)


@dataclass
class Verification(Audit):
    """What `verify` found."""

    loaded_as: str = "tokenizer.json"  # Or the name of the class that built the pipeline.


def audit_text(audit: Audit, expected: str = "sentencepiece", actual: str = "tokenizer") -> str:
    """`expected` and `actual` are the names of the two encoders."""
    lines = []
    for name, group in audit.groups.items():
        share = group["differing"] / max(group["texts"], 1)
        lines.append(
            f"{group['differing']:,} of {group['texts']:,} {name} differ from sentencepiece "
            f"({share:.2%})."
        )
    if audit.examples:
        lines.append("The smallest inputs that differ:")
    for example in audit.examples:
        lines += [
            f"  {example.text!r}",
            f"    {expected:<13}  {piece_list(example.expected_pieces)}  {example.expected_ids}",
            f"    {actual:<13}  {piece_list(example.actual_pieces)}  {example.actual_ids}",
        ]
    return "\n".join(lines)


def verification_text(result: Verification) -> str:
    return f"Loaded as {result.loaded_as}.\n{audit_text(result)}"


def verification_json(result: Verification) -> str:
    return json_text(result, texts=result.texts, differing=result.differing, share=result.share)


def export_text(audit: Audit, output: str) -> str:
    lines = [f"Wrote {output}.", audit_text(audit, expected="tokenizer", actual="sentencepiece")]
    if audit.differing:  # Any other difference would have stopped the export.
        lines.append("These are ties, which SentencePiece breaks in float32.")
    return "\n".join(lines)
