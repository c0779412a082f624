"""The result of testing a tokenizer against a runtime, in `verify`, `convert` and `export`."""

from collections.abc import Sequence
from dataclasses import dataclass, field

from ..released_names import moved_names
from .text import json_text, piece_list, printable

SENTENCEPIECE = "sentencepiece"
_TOKENIZER = "tokenizer"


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
    """How the ids of a tokenizer compare with those of a runtime."""

    # For each group of texts, such as "probes": its number of "texts", and of those "differing".
    groups: dict[str, dict[str, int]] = field(default_factory=dict)
    examples: list[Difference] = field(default_factory=list)  # The smallest texts that differ.
    # What `verify` has loaded the tokenizer as: this file, or a class that built the pipeline.
    loaded_as: str = "tokenizer.json"
    runtime: str = SENTENCEPIECE
    obstacles: Sequence[str] = ()  # The fields that are wrong, and the causes of differences.
    exceptions: Sequence[str] = ()  # The texts that the runtime cannot encode alike, by design.

    @property
    def exact(self) -> bool:
        return not self.differing and not self.obstacles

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


def audit_text(audit: Audit, expected: str = SENTENCEPIECE, actual: str = _TOKENIZER) -> str:
    """`expected` and `actual` are the names of the two encoders. One of them is the tokenizer."""
    runtime = actual if expected == _TOKENIZER else expected
    lines = []
    for name, group in audit.groups.items():
        share = group["differing"] / max(group["texts"], 1)
        lines.append(
            f"{group['differing']:,} of {group['texts']:,} {name} differ from {runtime} "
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


def verification_text(result: Audit) -> str:
    lines = [f"Loaded as {result.loaded_as}."]
    if result.runtime == SENTENCEPIECE:
        lines.append(audit_text(result))
    else:
        lines.append(audit_text(result, expected=_TOKENIZER, actual=result.runtime))
    lines += [f"Not exact: {printable(obstacle)}" for obstacle in result.obstacles]
    lines += [f"Exception: {printable(exception)}" for exception in result.exceptions]
    return "\n".join(lines)


def verification_json(result: Audit) -> str:
    return json_text(
        result,
        exact=result.exact,
        texts=result.texts,
        differing=result.differing,
        share=result.share,
    )


def export_text(audit: Audit, output: str) -> str:
    lines = [f"Wrote {output}.", audit_text(audit, expected=_TOKENIZER, actual=audit.runtime)]
    lines += [f"Not exact: {printable(obstacle)}" for obstacle in audit.obstacles]
    if audit.differing and not audit.obstacles:
        lines.append("These are ties, which SentencePiece breaks in float32.")
    lines += [f"Exception: {printable(exception)}" for exception in audit.exceptions]
    return "\n".join(lines)


__getattr__ = moved_names(__name__)
