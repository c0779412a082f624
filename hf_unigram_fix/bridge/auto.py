"""Loading a published tokenizer as transformers does."""

from importlib import import_module
from typing import Any

from ..errors import InputError
from ..hf.compat import has_transformers_5
from ..hf.location import Location


def as_transformers_loads(source: Location) -> Any:
    from transformers import AutoTokenizer

    if has_transformers_5():
        import_module(".transformers_adapter", __package__)  # So that adapters load too.
    options = {key: value for key, value in vars(source.hub).items() if value is not None}
    try:
        return AutoTokenizer.from_pretrained(source.name, trust_remote_code=False, **options)
    except Exception as error:  # Each tokenizer class has its own errors.
        reason = (str(error).strip() or type(error).__name__).splitlines()[0]
        raise InputError(f"transformers cannot load {source.name} ({reason}).") from error
