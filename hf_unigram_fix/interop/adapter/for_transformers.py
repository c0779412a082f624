"""The adapter as a tokenizer of transformers. Importing this lets `AutoTokenizer` load it."""

import copy
import functools
import threading
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from ...errors import InputError, check_type, suggestion
from ...hf.compat import has_transformers_5, transformers_major
from ...hf.config import content_of
from ...hf.description import Description
from ...hf.location import read_json
from ...hf.references import tokens_around_text
from ...spm.sampling import Sampling
from .description import REFUSAL
from .tokenizer import STEP_ATTRIBUTE, build_any

if transformers_major() and not has_transformers_5():
    raise ImportError(
        "hf_unigram_fix.transformers needs transformers 5. Upgrade it, or use standard files "
        "(convert --standard), which transformers 4 loads without this module."
    )
try:
    from transformers import AutoTokenizer, PreTrainedConfig, PreTrainedTokenizerFast
except ModuleNotFoundError as error:
    error.add_note('Install hf-unigram-fix with its extra: pip install ".[transformers]".')
    raise

# The keywords that only `AutoTokenizer` takes, to choose a class.
_AUTO_KEYWORDS = ("config", "use_fast", "tokenizer_type")

# `sp_model_kwargs` holds keywords of `SentencePieceProcessor`. We follow those for sampling, and
# the number of threads changes no result. The others pass only with the value that does nothing.
_SAMPLING_KEYS = ("alpha", "nbest_size")
_FOLLOWED_KEYS = ("enable_sampling", *_SAMPLING_KEYS, "num_threads")
_KEYS_LEFT_OFF = ("add_bos", "add_eos", "reverse", "emit_unk_piece")


class SentencePieceAdapterTokenizer(PreTrainedTokenizerFast):  # type: ignore[misc]
    """A fast tokenizer around an adapter, from `from_pretrained` or `tokenizer_object=`."""

    vocab_files_names = {"tokenizer_file": "tokenizer.json"}  # noqa: RUF012

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        # Without this lock two threads can deadlock. One encodes: it holds the backend's lock, and
        # waits for the GIL to run our encoder. The other sets a new `max_length`: it holds the
        # GIL, and waits for the backend's lock.
        self._lock = threading.RLock()
        self.sp_model_kwargs = copy.copy(kwargs.get("sp_model_kwargs") or {})
        super().__init__(*args, **kwargs)
        self._follow_sp_model_kwargs()

    @classmethod
    def convert_to_native_format(cls, trust_remote_code: bool = False, **kwargs: Any) -> Any:
        """Give `from_pretrained` a built adapter in place of the file, which it would refuse."""
        path = kwargs.pop("tokenizer_file", None)
        if path:
            description = read_json(Path(path))
            kwargs["tokenizer_object"] = build_any(description)
            # Given one of the two flags, transformers would take the other for False.
            if "add_bos_token" in kwargs or "add_eos_token" in kwargs:
                _fill_in_bos_and_eos_flags(kwargs, description)
        return kwargs

    def __getstate__(self) -> dict[str, Any]:
        return {name: value for name, value in self.__dict__.items() if name != "_lock"}

    def __setstate__(self, state: dict[str, Any]) -> None:
        self.__dict__.update(state, _lock=threading.RLock())
        self.__dict__.setdefault("sp_model_kwargs", {})  # Pickles up to release 0.3.0 have none.

    def _follow_sp_model_kwargs(self) -> None:
        """Tell our encoder how to sample. A user may change that between any two calls."""
        sampling = _sampling_of(self.sp_model_kwargs or {})
        step = getattr(self.backend_tokenizer, STEP_ATTRIBUTE, None)
        if step is not None:
            step.sampling = sampling
        elif sampling is not None:
            raise InputError(
                "sp_model_kwargs asks for sampling, but this is a standard file, and no adapter. "
                "Sample with SentencePieceEncoder."
            )

    def _encode_plus(self, *args: Any, **kwargs: Any) -> Any:
        with self._lock:
            self._follow_sp_model_kwargs()
            return super()._encode_plus(*args, **kwargs)

    def _add_tokens(self, *args: Any, **kwargs: Any) -> Any:
        with self._lock:
            return super()._add_tokens(*args, **kwargs)

    def _encode_without_added_tokens(self, text: str) -> list[int]:
        """The inherited method skips the pre-tokenizer, and with it our encoder."""
        step = getattr(self.backend_tokenizer, STEP_ATTRIBUTE, None)
        if step is None:
            return list(super()._encode_without_added_tokens(text))
        self._follow_sp_model_kwargs()
        return list(step.encode(text))

    def train_new_from_iterator(self, *args: Any, **kwargs: Any) -> Any:
        if not hasattr(self.backend_tokenizer, STEP_ATTRIBUTE):
            return super().train_new_from_iterator(*args, **kwargs)
        raise InputError(
            "An adapter cannot be retrained, since it holds a finished model. Convert that model "
            "with --standard, and give the result to "
            "hf_unigram_fix.transformers.train_new_from_iterator, or to train as its template."
        )


def _sampling_of(keywords: Mapping[str, Any]) -> Sampling | None:
    check_type("sp_model_kwargs", keywords, Mapping, "a dict")
    for key, value in keywords.items():
        if key not in _FOLLOWED_KEYS and (key not in _KEYS_LEFT_OFF or value):
            raise InputError(
                f"The adapter cannot follow {key!r} in sp_model_kwargs. It takes enable_sampling, "
                f"alpha and nbest_size.{suggestion(str(key), _FOLLOWED_KEYS)}"
            )
    if not keywords.get("enable_sampling"):
        return None
    return Sampling(**{key: keywords[key] for key in _SAMPLING_KEYS if key in keywords})


def _fill_in_bos_and_eos_flags(kwargs: dict[str, Any], description: Description) -> None:
    """Set a missing `add_bos_token` or `add_eos_token` to what the saved post-processor does."""
    before, after = tokens_around_text(description)
    kwargs.setdefault("add_bos_token", content_of(kwargs.get("bos_token")) in before)
    kwargs.setdefault("add_eos_token", content_of(kwargs.get("eos_token")) in after)


class _NoModelConfig(PreTrainedConfig):  # type: ignore[misc]
    """`AutoTokenizer.register` wants a config class, and the adapter belongs to no model."""


def _register_with_auto_tokenizer() -> None:
    """Make `AutoTokenizer.from_pretrained` load adapters.

    Registering the class is not enough. Beside some models' configs (mistral, qwen2),
    `AutoTokenizer` ignores the saved class, and the class that it picks refuses the file. So the
    method is wrapped, to catch that refusal. An `auto_map` would work too, but users who lack this
    package would be asked to trust remote code, and would not be told what to install.
    """
    AutoTokenizer.register(_NoModelConfig, SentencePieceAdapterTokenizer, exist_ok=True)
    stock_from_pretrained = AutoTokenizer.from_pretrained.__func__

    @functools.wraps(stock_from_pretrained)
    def from_pretrained(
        cls: Any, pretrained_model_name_or_path: Any, *inputs: Any, **kwargs: Any
    ) -> Any:
        try:
            return stock_from_pretrained(cls, pretrained_model_name_or_path, *inputs, **kwargs)
        except Exception as error:
            if REFUSAL not in str(error):
                raise
        for keyword in _AUTO_KEYWORDS:
            kwargs.pop(keyword, None)
        return SentencePieceAdapterTokenizer.from_pretrained(
            pretrained_model_name_or_path, *inputs, **kwargs
        )

    AutoTokenizer.from_pretrained = classmethod(from_pretrained)


_register_with_auto_tokenizer()
