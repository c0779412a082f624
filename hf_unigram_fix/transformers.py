"""The face for transformers. Importing it lets `AutoTokenizer` load saved adapters."""

from .bridge.transformers_adapter import AutoTokenizer, SentencePieceAdapterTokenizer  # type: ignore[attr-defined]  # noqa: F401
from .tasks.retrain import train_new_from_iterator

__all__ = ["SentencePieceAdapterTokenizer", "train_new_from_iterator"]
