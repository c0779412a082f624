"""The bridge to transformers. Importing it lets `AutoTokenizer` load saved adapters."""

import functools
import tempfile
import threading
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any

try:
    from transformers import AutoTokenizer, PreTrainedConfig, PreTrainedTokenizerFast
except ModuleNotFoundError as error:
    error.add_note('Install hf-unigram-fix with its extra: pip install ".[transformers]".')
    raise

from .bridge.adapter import KEY, REFUSAL, build_any, describe_any, encoder_of
from .errors import InputError
from .hf.compat import describe
from .hf.description import Description, steps
from .hf.folder import Folder, content_of, read_json, transformers_config
from .hf.layout import renamed
from .read.blocks import Texts
from .trainer import FixedUnigramTrainer, trained_like

__all__ = ["SentencePieceAdapterTokenizer", "train_new_from_iterator"]


class SentencePieceAdapterTokenizer(PreTrainedTokenizerFast):  # type: ignore[misc]
    """A fast tokenizer around an adapter, from `from_pretrained` or `tokenizer_object=`."""

    vocab_files_names = {"tokenizer_file": "tokenizer.json"}  # noqa: RUF012

    def __init__(self, *arguments: Any, **options: Any) -> None:
        # Encoding holds the backend's lock and waits for the GIL, to run our encoder. A thread
        # that changes the backend, as each new `max_length` does, holds the GIL and waits for it.
        self._lock = threading.RLock()
        super().__init__(*arguments, **options)

    @classmethod
    def convert_to_native_format(cls, trust_remote_code: bool = False, **options: Any) -> Any:
        if path := options.pop("tokenizer_file", None):
            options["tokenizer_object"] = build_any(read_json(Path(path)))
        return options

    def __getstate__(self) -> dict[str, Any]:
        return {name: value for name, value in self.__dict__.items() if name != "_lock"}

    def __setstate__(self, state: dict[str, Any]) -> None:
        self.__dict__.update(state, _lock=threading.RLock())

    def _encode_plus(self, *arguments: Any, **options: Any) -> Any:
        with self._lock:
            return super()._encode_plus(*arguments, **options)

    def _add_tokens(self, *arguments: Any, **options: Any) -> Any:
        with self._lock:
            return super()._add_tokens(*arguments, **options)

    def _encode_without_added_tokens(self, text: str) -> list[int]:
        """The inherited one goes straight to the model, which here only names ids."""
        if not hasattr(self.backend_tokenizer, KEY):
            return list(super()._encode_without_added_tokens(text))
        return encoder_of({KEY: getattr(self.backend_tokenizer, KEY)}).encode(text)


class _NoModelConfig(PreTrainedConfig):  # type: ignore[misc]
    """`AutoTokenizer.register` wants a config class, and the adapter belongs to no model."""


def _register() -> None:
    AutoTokenizer.register(_NoModelConfig, SentencePieceAdapterTokenizer, exist_ok=True)
    stock = AutoTokenizer.from_pretrained.__func__

    # Beside some models' configs (mistral, qwen2) AutoTokenizer ignores the saved class, and the
    # class that it picks refuses the file. `auto_map` would help, but asks users without this
    # package to trust remote code, where the refusal tells them what to install.
    @functools.wraps(stock)
    def from_pretrained(
        cls: Any, pretrained_model_name_or_path: Any, *inputs: Any, **options: Any
    ) -> Any:
        try:
            return stock(cls, pretrained_model_name_or_path, *inputs, **options)
        except Exception as error:
            if REFUSAL not in str(error):
                raise
        for name in ("config", "use_fast", "tokenizer_type"):
            options.pop(name, None)
        load = SentencePieceAdapterTokenizer.from_pretrained
        return load(pretrained_model_name_or_path, *inputs, **options)

    AutoTokenizer.from_pretrained = classmethod(from_pretrained)


_register()


def _from_pretrained(name: str) -> Any:
    try:
        return AutoTokenizer.from_pretrained(name, trust_remote_code=False)
    except Exception as error:  # Each tokenizer class has its own errors.
        reason = str(error).strip().splitlines()[0]
        raise InputError(
            f"transformers cannot load {name} ({reason}). Name its tokenizer.json."
        ) from error


def _behaviour(description: Description) -> Any:
    model = description["model"]
    added = [(token["id"], token["content"]) for token in description["added_tokens"]]
    parts = [
        steps(description, part)
        for part in ("normalizer", "pre_tokenizer", "post_processor", "decoder")
    ]
    return parts, added, model["unk_id"], model["byte_fallback"], len(model["vocab"])


def _of_class(old: Any, folder: Folder) -> Any:
    """In the class of `old` if that class, which builds its own pipeline and knows some ids by
    heart, loads the saved tokenizer unchanged. Otherwise in the class that changes nothing."""
    options = {
        key: old.init_kwargs[key]
        for key in ("extra_ids", "add_prefix_space")
        if key in old.init_kwargs
    }
    options["clean_up_tokenization_spaces"] = old.clean_up_tokenization_spaces
    with tempfile.TemporaryDirectory() as place:
        folder.save(place)
        new = PreTrainedTokenizerFast.from_pretrained(place, **options)
        try:
            same = type(old).from_pretrained(place, **options)
            if _behaviour(describe(same.backend_tokenizer)) == _behaviour(
                describe(new.backend_tokenizer)
            ):
                new = same
        except Exception:  # Such as an unknown id beyond the new vocabulary.
            pass
    new.name_or_path = new.init_kwargs["name_or_path"] = ""
    return new


def train_new_from_iterator(
    old: Any,
    texts: Texts,
    vocab_size: int,
    *,
    length: int | None = None,
    new_special_tokens: Iterable[Any] | None = None,
    special_tokens_map: Mapping[str, str] | None = None,
    **trainer_options: Any,
) -> Any:
    """A tokenizer like the Unigram tokenizer `old`, with a vocabulary learned from `texts`.

    Special tokens at the front keep their ids. Those at the end, such as T5's sentinels and
    XLM-R's mask, stay at the end. `trainer_options` are those of `FixedUnigramTrainer`.
    """
    if not hasattr(old, "backend_tokenizer"):
        raise TypeError(f"Expected a fast tokenizer of transformers, not {type(old).__name__}.")
    description = describe_any(old.backend_tokenizer)
    if KEY in description or description["model"]["type"] != "Unigram":
        raise InputError(
            "This retrains standard Unigram tokenizers. For BPE or WordPiece, call the tokenizer's "
            "own train_new_from_iterator; for an adapter, convert its model with --standard."
        )

    def rename(token: Any) -> Any:
        if isinstance(token, list):
            return list(map(rename, token))
        return (special_tokens_map or {}).get(content_of(token), content_of(token))

    # transformers leaves the padding and truncation of the last call in the backend.
    description = renamed(description, rename) | {"padding": None, "truncation": None}
    config = transformers_config(old)
    config |= {key: rename(value) for key, value in config.items() if "_token" in key}
    lists = (new_special_tokens or (), trainer_options.pop("special_tokens", ()))
    if any(isinstance(tokens, str) for tokens in lists):
        raise TypeError("Give special tokens as a list, like ['<sep>'].")
    unknown = [trainer_options["unk_token"]] if trainer_options.get("unk_token") else []
    new_specials = [*lists[0], *lists[1], *unknown]
    config["extra_special_tokens"] = [*config.get("extra_special_tokens", ()), *new_specials]
    trainer = FixedUnigramTrainer(
        vocab_size=vocab_size, special_tokens=new_specials, **trainer_options
    )
    new = trained_like(trainer, description, texts=texts, length=length)
    return _of_class(old, Folder(new, config))
