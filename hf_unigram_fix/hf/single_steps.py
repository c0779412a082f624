"""Asking `tokenizers` what one step does, so that a shortcut has that library's Unicode tables."""

from collections.abc import Callable, Sequence

from ..conventions import BYTE_PIECES
from .compat import batch_encoder, build
from .description import Step, new_description, split
from .models import bpe_model

StepRunner = Callable[[Sequence[str]], list[str]]


def step_runner(**parts: Step | None) -> StepRunner:
    """A function that gives what these parts of a pipeline leave of each text.

    1.x has no way to run a step alone. So the parts run in a tokenizer whose model has only byte
    pieces, and the ids that it gives are the UTF-8 of the result.

    >>> step_runner(normalizer={"type": "NFKC"})(["ﬁ", "²"])
    ['fi', '2']
    """
    model = bpe_model(BYTE_PIECES, merges=[], unk_token=None, byte_fallback=True)
    tokenizer = build(new_description(model, **parts))
    encode = batch_encoder(tokenizer)

    def run_parts(texts: Sequence[str]) -> list[str]:
        return [bytes(ids).decode() for ids in encode(texts)]

    return run_parts


def member_finder(pattern: str) -> Callable[[Sequence[str]], set[str]]:
    r"""A function that picks those of some characters which belong to the class `pattern`.

    >>> member_finder(r"\p{N}")(["a", "½"])
    {'½'}
    """
    remove_members = step_runner(pre_tokenizer=split(pattern, "Removed"))

    def find_members(characters: Sequence[str]) -> set[str]:
        text = "".join(characters)
        non_members = remove_members([text])[0]
        return set(characters) - set(non_members)

    return find_members
