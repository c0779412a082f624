"""Loading a saved tokenizer, which may be an adapter."""

from typing import Unpack

from tokenizers import Tokenizer

from ..files import PathLike
from ..hf.location import Hub, HubKeywords
from ..interop.adapter.tokenizer import build_any
from ..interop.opener import open_tokenizer


def load_tokenizer(path: PathLike, **hub: Unpack[HubKeywords]) -> Tokenizer:
    """Load a `tokenizer.json` from a file, a folder or a Hub name. It may be a saved adapter."""
    opened = open_tokenizer(path, Hub.of("load_tokenizer", hub))
    return build_any(opened.description)
