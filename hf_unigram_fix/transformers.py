"""Our functions for transformers. Importing them lets `AutoTokenizer` load saved adapters."""

from typing import Any

from .interop.adapter.for_transformers import SentencePieceAdapterTokenizer
from .tasks.adapt import adapt
from .tasks.retrain import train_new_from_iterator

__all__ = ["SentencePieceAdapterTokenizer", "adapt", "resize_model", "train_new_from_iterator"]


def resize_model(model: Any, old_tokenizer: Any, new_tokenizer: Any) -> None:
    """Give `model`, in place, the vocabulary of `new_tokenizer`.

    A token that stands for the same bytes as an old one keeps its weights, in the input and output
    embeddings and in the output bias. So does a special token of the same text or role. Any other
    starts as the mean of the old tokens that spell it. The token ids in the configs follow.

    The model is run on some kept tokens before and after. If its answers differ, or after any other
    error, it is put back as it was.
    """
    # Only this function needs PyTorch, so the module works without it.
    from .tasks.resize_model import resize_model

    resize_model(model, old_tokenizer, new_tokenizer)
