"""The result of `convert`."""

from dataclasses import dataclass

from .audit import SENTENCEPIECE, Audit, audit_text

ADAPTER_FORM = "adapter"


@dataclass(frozen=True)
class Conversion:
    """What `convert` wrote, and on what evidence."""

    form: str  # "merges", "merges and a Split", "unigram" or "adapter".
    exact: bool
    proof: str | None  # What holds on all strings. It covers the merge stage only.
    obstacles: list[str]  # Why no standard file is exact.
    counter_example: str | None  # A shortest normalized text that the merge list gets wrong.
    audit: Audit  # The test against the runtime, which covers the other stages too.
    notes: list[str]
    runtime: str = SENTENCEPIECE  # Whose file was converted.


def conversion_text(result: Conversion, output: str) -> str:
    if result.form == ADAPTER_FORM:
        lines = [
            f"Wrote an adapter to {output}. It needs this package to load.",
            "Load it with load_tokenizer, or import hf_unigram_fix.transformers first.",
        ]
    else:
        verdict = "exact" if result.exact else "NOT exact"
        lines = [f"Wrote a standard file to {output} ({result.form}). It is {verdict}."]
    lines += [f"No standard file is exact: {obstacle}." for obstacle in result.obstacles]
    if result.counter_example:
        lines.append(f"A shortest counter-example to the merge list: {result.counter_example!r}")
    if result.proof:
        lines.append(f"Proved, for the merge stage: {result.proof}.")
    lines.append(f"Tested, for all stages: {audit_text(result.audit, result.runtime)}")
    lines += [f"Note: {note}" for note in result.notes]
    return "\n".join(lines)
