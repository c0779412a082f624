"""Loading a published tokenizer as transformers does, to compare a converted one with it."""

from importlib import import_module
from typing import Any

from ..errors import InputError
from ..hf.compat import has_transformers_5
from ..hf.location import Location


def load_with_transformers(source: Location) -> Any:
    """The tokenizer that `AutoTokenizer` makes of `source`. No code from `source` is run."""
    from transformers import AutoTokenizer

    if has_transformers_5():
        import_module(".transformers_adapter", __package__)  # So that adapters load too.
    hub_options = {key: value for key, value in vars(source.hub).items() if value is not None}
    try:
        return AutoTokenizer.from_pretrained(source.name, trust_remote_code=False, **hub_options)
    except Exception as error:  # Each tokenizer class has its own errors.
        message = str(error).strip() or type(error).__name__
        first_line = message.splitlines()[0]
        raise InputError(f"transformers cannot load {source.name} ({first_line}).") from error
