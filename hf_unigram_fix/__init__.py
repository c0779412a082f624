"""Train tokenizers, adapt models to them, and move them between runtimes with the same ids.

Importing the package teaches `Tokenizer.train` and `Tokenizer.train_from_iterator` to take our
trainers. Each name loads its module on first use, so the import loads neither Numba nor NumPy.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from . import released_names as _released_names
from .hf import hook as _hook
from .version import __version__ as __version__

if TYPE_CHECKING:
    from .corpus.counts import WordCounts as WordCounts
    from .errors import InputError as InputError
    from .tasks.compare import compare as compare
    from .tasks.convert import convert as convert
    from .tasks.convert import from_sentencepiece as from_sentencepiece
    from .tasks.count import count_words as count_words
    from .tasks.encode import SentencePieceEncoder as SentencePieceEncoder
    from .tasks.evaluate import evaluate as evaluate
    from .tasks.export import export as export
    from .tasks.export import to_tiktoken as to_tiktoken
    from .tasks.inspect import inspect_tokenizer as inspect_tokenizer
    from .tasks.load import load_tokenizer as load_tokenizer
    from .tasks.resize import resize as resize
    from .tasks.save import save_tokenizer as save_tokenizer
    from .tasks.sweep import sweep as sweep
    from .tasks.train import train as train
    from .tasks.verify import verify as verify
    from .trainers.own import FixedUnigramTrainer as FixedUnigramTrainer
    from .trainers.own import SentencePieceBpeTrainer as SentencePieceBpeTrainer

# The module that defines each public name.
_HOMES = {
    "FixedUnigramTrainer": "trainers.own",
    "InputError": "errors",
    "SentencePieceBpeTrainer": "trainers.own",
    "SentencePieceEncoder": "tasks.encode",
    "WordCounts": "corpus.counts",
    "compare": "tasks.compare",
    "convert": "tasks.convert",
    "count_words": "tasks.count",
    "evaluate": "tasks.evaluate",
    "export": "tasks.export",
    "from_sentencepiece": "tasks.convert",
    "inspect_tokenizer": "tasks.inspect",
    "load_tokenizer": "tasks.load",
    "resize": "tasks.resize",
    "save_tokenizer": "tasks.save",
    "sweep": "tasks.sweep",
    "to_tiktoken": "tasks.export",
    "train": "tasks.train",
    "verify": "tasks.verify",
}
__all__ = list(_HOMES)

_hook.install()
_released_names.install()


def __getattr__(name: str) -> Any:
    if name == "trainers":
        return import_module(".trainers", __name__)
    if name not in _HOMES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    home = import_module(f".{_HOMES[name]}", __name__)
    return getattr(home, name)


def __dir__() -> list[str]:
    return [*_HOMES, "trainers", "__version__"]
