"""The error for a model that cannot be resized."""

from typing import Any

from ...errors import InputError


def refusal(model: Any, problem: str) -> InputError:
    """`problem` is a sentence without its first capital and its last full stop."""
    return InputError(
        f"This {type(model).__name__} cannot be resized, and is unchanged: {problem}."
    )
