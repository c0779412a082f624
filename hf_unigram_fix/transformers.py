"""Our functions for transformers. Importing them lets `AutoTokenizer` load saved adapters."""

from typing import Any

from .bridge.transformers_adapter import AutoTokenizer, SentencePieceAdapterTokenizer  # type: ignore[attr-defined]  # noqa: F401
from .tasks.retrain import train_new_from_iterator

__all__ = ["SentencePieceAdapterTokenizer", "resize_model", "train_new_from_iterator"]


def resize_model(model: Any, old_tokenizer: Any, new_tokenizer: Any) -> None:
    """Give `model`, in place, the vocabulary of `new_tokenizer`.

    A token that both tokenizers have keeps its weights, in the input and output embeddings and in
    the output bias. A new one starts as the mean of the old tokens that spell it. The token ids in
    the config and the generation config follow.

    The model is run on some kept tokens before and after. If its answers differ, or after any other
    error, it is put back as it was.
    """
    # Only this function needs PyTorch, so the module works without it.
    from .tasks.resize_model import resize_model

    resize_model(model, old_tokenizer, new_tokenizer)
