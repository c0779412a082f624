"""Asking `tokenizers` what one step does, so that a shortcut has that library's Unicode tables."""

from collections.abc import Callable, Sequence

from ..conventions import BYTE_PIECES
from .compat import batch_encoder, build
from .description import Step, new_description, split
from .models import bpe_model

StepRunner = Callable[[Sequence[str]], list[str]]


def step_runner(**parts: Step | None) -> StepRunner:
    """A function that gives what these parts of a pipeline leave of each text.

    A model of bytes spells that out, since 1.x has no way to run a step alone.

    >>> step_runner(normalizer={"type": "NFKC"})(["ﬁ", "²"])
    ['fi', '2']
    """
    model = bpe_model(BYTE_PIECES, [], None, byte_fallback=True)
    encode = batch_encoder(build(new_description(model, **parts)))
    return lambda texts: [bytes(ids).decode() for ids in encode(texts)]


def member_finder(pattern: str) -> Callable[[Sequence[str]], set[str]]:
    r"""A function that picks the characters which `pattern`, a set, matches.

    >>> member_finder(r"\p{N}")(["a", "½"])
    {'½'}
    """
    others = step_runner(pre_tokenizer=split(pattern, "Removed"))
    return lambda characters: set(characters) - set(others(["".join(characters)])[0])
