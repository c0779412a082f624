"""A module to import in place of `sentencepiece`. Its trainer is ours, and the rest is theirs."""

from collections.abc import Iterable
from importlib import import_module
from typing import Any

from .errors import InputError

_SUBMODULES = ("sentencepiece_model_pb2", "sentencepiece_pb2")
# With `__path__`, an import statement finds those submodules under this module's name.
_SHARED_DUNDERS = ("__version__", "__path__")


# Programs that were written for sentencepiece catch a RuntimeError, whatever went wrong.
class _Refusal(InputError, RuntimeError):
    pass


class _MissingFile(FileNotFoundError, RuntimeError):
    pass


class _FileError(OSError, RuntimeError):
    pass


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
            arguments = filter(None, (arg or "").split(" "))  # Other whitespace is part of a value.
            flags_in_arg = split_arguments(arguments, first_wins=True)
            given = {"quiet": logstream is not None, **flags_in_arg, **flags}
            spm_train(given, sentences, model_writer, normalizer)
        except InputError as error:
            raise _Refusal(*error.args) from None
        except OSError as error:
            raise _as_runtime_error(error) from None

    Train = train


def _as_runtime_error(error: OSError) -> OSError:
    error_class = _MissingFile if isinstance(error, FileNotFoundError) else _FileError
    if error.filename is None:
        return error_class(*error.args)
    return error_class(error.errno, error.strerror, error.filename)


def __getattr__(name: str) -> Any:
    """Every other name is sentencepiece's, so that this module can be imported in its place."""
    if name in _SUBMODULES:
        return import_module(f"sentencepiece.{name}")
    if name == "__all__":
        return [public for public in __dir__() if not public.startswith("_")]
    if name.startswith("__") and name not in _SHARED_DUNDERS:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module("sentencepiece"), name)


def __dir__() -> list[str]:
    return dir(import_module("sentencepiece"))
