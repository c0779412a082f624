"""The result of `inspect`."""

from collections.abc import Sequence
from dataclasses import dataclass

from .text import piece_list, printable


@dataclass(frozen=True)
class Verdict:
    """Whether a runtime gives a tokenizer's ids."""

    exact: bool
    reason: str  # How to get there, or why not.
    tested: bool = True  # If not, the ids may be equal although `exact` is False.


@dataclass(frozen=True)
class Cut:
    """How a tokenizer encodes one text, without the tokens that it puts around it."""

    text: str
    ids: list[int]
    pieces: list[str]  # As text, with "▁" for a space and <0x41> for a stray byte.


@dataclass(frozen=True)
class Inspection:
    model: str  # Such as "Byte-level BPE".
    size: int
    pipeline: dict[str, list[str]]  # The steps of each part, such as "normalizer".
    special_tokens: dict[str, int]
    other_added_tokens: dict[str, int]
    roles: dict[str, str]  # Such as {"eos_token": "</s>"}.
    before_text: list[str]
    after_text: list[str]
    chat_templates: list[str]  # Their names.
    runs_in: dict[str, Verdict]
    warnings: list[str]
    texts: list[Cut]
    pieces: dict[int, str] | None  # The token of each id, if they were asked for.
    phrases: Sequence[str] = ()  # The pieces that join several words, in the order of their ids.


_MOST_TOKENS_SHOWN = 12


def inspection_text(result: Inspection) -> str:
    lines = [f"{result.model}, with {result.size:,} tokens"]
    lines += [f"  {label:<20}{printable(value)}" for label, value in _facts(result).items()]

    lines += ["", "Where it runs with the same ids:"]
    for runtime, verdict in result.runs_in.items():
        lines.append(f"  {runtime:<15}{_answer(verdict):<5}{printable(verdict.reason)}")
    lines += [f"Warning: {printable(warning)}" for warning in result.warnings]

    for cut in result.texts:
        aside = ", without those around it" if result.before_text or result.after_text else ""
        lines += ["", f"{cut.text!r} has {len(cut.ids):,} tokens{aside}:"]
        lines += [f"  {piece_list(cut.pieces)}", f"  {cut.ids}"]
    if result.pieces is not None:
        lines.append("")
        lines += [f"{id_}\t{printable(piece)}" for id_, piece in result.pieces.items()]
    return "\n".join(lines)


def _answer(verdict: Verdict) -> str:
    if not verdict.tested:
        return "?"
    return "yes" if verdict.exact else "no"


def _facts(result: Inspection) -> dict[str, str]:
    facts = {
        part.replace("_", "-").capitalize(): ", ".join(steps) or "none"
        for part, steps in result.pipeline.items()
    }
    facts["Special tokens"] = _token_list(result.special_tokens)
    if result.other_added_tokens:
        facts["Other added tokens"] = _token_list(result.other_added_tokens)
    if result.phrases:
        share = len(result.phrases) / result.size
        first = " ".join(result.phrases[:_MOST_TOKENS_SHOWN])
        facts["Phrases"] = (
            f"{len(result.phrases):,} ({share:.1%} of the vocabulary), such as {first}"
        )
    roles = [f"{role.removesuffix('_token')} {token}" for role, token in result.roles.items()]
    facts["Roles"] = ", ".join(roles) or "none"
    facts["A text becomes"] = " ".join([*result.before_text, "TEXT", *result.after_text])
    facts["Chat templates"] = ", ".join(result.chat_templates) or "none"
    return facts


def _token_list(ids: dict[str, int]) -> str:
    entries = [f"{token} {id_}" for token, id_ in ids.items()]
    if len(entries) > _MOST_TOKENS_SHOWN:
        entries[_MOST_TOKENS_SHOWN:] = [f"and {len(entries) - _MOST_TOKENS_SHOWN:,} more"]
    return ", ".join(entries) or "none"
