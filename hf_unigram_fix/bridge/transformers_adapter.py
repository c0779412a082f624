"""The adapter as a tokenizer of transformers. Importing this lets `AutoTokenizer` load it."""

import functools
import threading
from pathlib import Path
from typing import Any

from ..errors import InputError
from ..hf.folder import read_json
from .adapter import KEY, REFUSAL, build_any, encoder_of

try:
    from transformers import AutoTokenizer, PreTrainedConfig, PreTrainedTokenizerFast
except ModuleNotFoundError as error:
    error.add_note('Install hf-unigram-fix with its extra: pip install ".[transformers]".')
    raise


class SentencePieceAdapterTokenizer(PreTrainedTokenizerFast):  # type: ignore[misc]
    """A fast tokenizer around an adapter, from `from_pretrained` or `tokenizer_object=`."""

    vocab_files_names = {"tokenizer_file": "tokenizer.json"}  # noqa: RUF012

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        # Without this lock two threads can deadlock. One encodes: it holds the backend's lock, and
        # waits for the GIL to run our encoder. The other sets a new `max_length`: it holds the
        # GIL, and waits for the backend's lock.
        self._lock = threading.RLock()
        super().__init__(*args, **kwargs)

    @classmethod
    def convert_to_native_format(cls, trust_remote_code: bool = False, **kwargs: Any) -> Any:
        if path := kwargs.pop("tokenizer_file", None):
            kwargs["tokenizer_object"] = build_any(read_json(Path(path)))
        return kwargs

    def __getstate__(self) -> dict[str, Any]:
        return {name: value for name, value in self.__dict__.items() if name != "_lock"}

    def __setstate__(self, state: dict[str, Any]) -> None:
        self.__dict__.update(state, _lock=threading.RLock())

    def _encode_plus(self, *args: Any, **kwargs: Any) -> Any:
        with self._lock:
            return super()._encode_plus(*args, **kwargs)

    def _add_tokens(self, *args: Any, **kwargs: Any) -> Any:
        with self._lock:
            return super()._add_tokens(*args, **kwargs)

    def _encode_without_added_tokens(self, text: str) -> list[int]:
        """The inherited method skips the pre-tokenizer, and with it our encoder."""
        if not hasattr(self.backend_tokenizer, KEY):
            return list(super()._encode_without_added_tokens(text))
        return encoder_of({KEY: getattr(self.backend_tokenizer, KEY)}).encode(text)


class _NoModelConfig(PreTrainedConfig):  # type: ignore[misc]
    """`AutoTokenizer.register` wants a config class, and the adapter belongs to no model."""


def _register() -> None:
    AutoTokenizer.register(_NoModelConfig, SentencePieceAdapterTokenizer, exist_ok=True)
    stock = AutoTokenizer.from_pretrained.__func__

    # Beside some models' configs (mistral, qwen2) AutoTokenizer ignores the saved class, and the
    # class that it picks refuses the file. So that refusal is caught here. An `auto_map` would
    # work too, but users who lack this package would be asked to trust remote code, and would not
    # be told what to install.
    @functools.wraps(stock)
    def from_pretrained(
        cls: Any, pretrained_model_name_or_path: Any, *inputs: Any, **kwargs: Any
    ) -> Any:
        try:
            return stock(cls, pretrained_model_name_or_path, *inputs, **kwargs)
        except Exception as error:
            if REFUSAL not in str(error):
                raise
        for name in ("config", "use_fast", "tokenizer_type"):
            kwargs.pop(name, None)
        load = SentencePieceAdapterTokenizer.from_pretrained
        return load(pretrained_model_name_or_path, *inputs, **kwargs)

    AutoTokenizer.from_pretrained = classmethod(from_pretrained)


_register()


def as_transformers_loads(name: str) -> Any:
    try:
        return AutoTokenizer.from_pretrained(name, trust_remote_code=False)
    except Exception as error:  # Each tokenizer class has its own errors.
        reason = str(error).strip().splitlines()[0]
        raise InputError(
            f"transformers cannot load {name} ({reason}). Name its tokenizer.json."
        ) from error
