"""A module to import in place of `sentencepiece`. Its trainer is ours, and the rest is theirs."""

from collections.abc import Iterable
from typing import Any

from .errors import InputError

__all__ = ["SentencePieceTrainer"]


class _Refusal(InputError, RuntimeError):
    """Programs that were written for sentencepiece catch a RuntimeError."""


class SentencePieceTrainer:
    @staticmethod
    def train(
        arg: str | None = None,
        logstream: Any = None,
        *,
        sentence_iterator: Iterable[str | bytes] | None = None,
        sentence_reader: Iterable[str | bytes] | None = None,
        model_writer: Any = None,
        normalizer: Any = None,
        **flags: object,
    ) -> None:
        """Train a model with the flags of `spm_train`, which docs/spm-train.md lists.

        Args:
            arg: Flags in one string, like "--input=a.txt --model_prefix=m".
            logstream: If it is given, no progress is shown.
            sentence_iterator: The sentences, in place of `input`. `sentence_reader` is the same.
            model_writer: A binary stream for the model, in place of `model_prefix`.
            normalizer: A `sentencepiece.SentencePieceNormalizer`, in place of the flags for one.
        """
        from .spm.flags import split_arguments
        from .tasks.spm_train import spm_train

        sentences = sentence_reader if sentence_iterator is None else sentence_iterator
        try:
            flags_in_arg = split_arguments((arg or "").split())
            given = {"quiet": logstream is not None, **flags_in_arg, **flags}
            spm_train(given, sentences, model_writer, normalizer)
        except InputError as error:
            raise _Refusal(*error.args) from None

    Train = train


def __getattr__(name: str) -> Any:
    """Every other name is sentencepiece's, so that this module can be imported in its place."""
    if name.startswith("_"):
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    import sentencepiece

    return getattr(sentencepiece, name)
