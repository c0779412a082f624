"""Loading a saved tokenizer, which may be an adapter."""

from typing import Unpack

from tokenizers import Tokenizer

from ..bridge.adapter import build_any
from ..errors import check_keywords
from ..files import PathLike
from ..hf.location import Hub, HubKeywords
from .shared.opening import open_folder


def load_tokenizer(path: PathLike, **hub: Unpack[HubKeywords]) -> Tokenizer:
    """Load a `tokenizer.json` from a file, a folder or a Hub name. It may be a saved adapter."""
    check_keywords("load_tokenizer", hub, HubKeywords)
    folder = open_folder(path, Hub(**hub))
    return build_any(folder.description)
