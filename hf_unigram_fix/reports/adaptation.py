"""The result of `adapt`: what a new vocabulary has saved, and what it has cost the model."""

from dataclasses import dataclass
from textwrap import fill

from .text import aligned, printable

SET_ASIDE = "text set aside from the corpus"  # The source that `adapt` takes by itself.
# A model that is changed by more than this on some source needs fine-tuning.
_MOST_RISE_IN_BITS = 0.02
_LEAST_COSINE = 0.98
_WIDTH = 100


@dataclass(frozen=True)
class AdaptedSource:
    """The figures for one text. One that the kind of model does not have is None."""

    name: str
    tokens_before: int
    tokens_after: int
    measured_bytes: int = 0  # The model was run on so many bytes, from the start of the text.
    bits_per_byte_before: float | None = None
    bits_per_byte_after: float | None = None
    cosine: float | None = None  # Between an encoder's outputs before and after. 1 is unchanged.
    loses_text: bool = False  # The old tokenizer decoded those bytes exactly, and the new does not.

    @property
    def is_worse(self) -> bool | None:
        """None if the model was not run."""
        if self.cosine is not None:
            return self.cosine < _LEAST_COSINE
        if self.bits_per_byte_before is None or self.bits_per_byte_after is None:
            return None
        most_bits = (1 + _MOST_RISE_IN_BITS) * self.bits_per_byte_before
        return self.loses_text or self.bits_per_byte_after > most_bits


@dataclass(frozen=True)
class Adaptation:
    """What `adapt` did."""

    vocab_size_before: int
    vocab_size_after: int
    untrained_tokens: int  # So many have no row of their own in the old model.
    parameters_before: int
    parameters_after: int
    needs_fine_tuning: bool
    sources: list[AdaptedSource]


def needs_fine_tuning(sources: list[AdaptedSource], untrained_tokens: int) -> bool:
    """By the figures. Where there are none, by whether some rows are untrained."""
    verdicts = [source.is_worse for source in sources if source.is_worse is not None]
    return any(verdicts) if verdicts else untrained_tokens > 0


def adaptation_text(result: Adaptation, output: str) -> str:
    rows = [
        ["", "Before", "After", "Change"],
        _row("Vocabulary", result.vocab_size_before, result.vocab_size_after),
        _row("Parameters", result.parameters_before, result.parameters_after),
    ]
    for source in result.sources:
        rows += _rows_of(source)
    table = [line.rstrip() for line in aligned(rows)]
    return "\n".join([f"Wrote the model to {output}.", "", *table, "", *_verdict(result)])


def _rows_of(source: AdaptedSource) -> list[list[str]]:
    rows = [
        [printable(source.name), "", "", ""],
        _row("  Tokens", source.tokens_before, source.tokens_after),
    ]
    before, after = source.bits_per_byte_before, source.bits_per_byte_after
    if before is not None and after is not None:
        rows.append(_row("  Bits a byte", before, after, ".3f"))
    if source.cosine is not None:
        rows.append(["  Cosine to the old outputs", "", f"{source.cosine:.3f}", ""])
    return rows


def _row(label: str, before: float, after: float, form: str = ",") -> list[str]:
    change = f"{after / before - 1:+.1%}" if before else ""
    return [label, format(before, form), format(after, form), change]


def _verdict(result: Adaptation) -> list[str]:
    worse = [printable(source.name) for source in result.sources if source.is_worse]
    was_run = any(source.is_worse is not None for source in result.sources)
    untrained = f"{result.untrained_tokens:,} new tokens have untrained rows"
    if worse:
        lines = [f"The model needs fine-tuning. It is worse than before on {', '.join(worse)}."]
    elif was_run:
        lines = ["The model does about as well as before on this text."]
    elif result.sources:
        lines = ["This kind of model cannot be measured on text alone. Test it on its task."]
    else:
        lines = ["The model was not measured. Name some text for that (--held-out)."]

    if result.untrained_tokens and not worse:
        lines.append(f"{untrained}, so it needs fine-tuning for text that has them.")
    if any(source.loses_text for source in result.sources):
        lines.append("The new tokenizer loses some of the text, so its bits a byte are too low.")
    if [source.name for source in result.sources] == [SET_ASIDE]:
        lines.append(
            "That text is like the corpus. Other text may fare much worse, so measure some too "
            "(--held-out)."
        )
    return [fill(line, _WIDTH) for line in lines]
