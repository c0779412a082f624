"""Doctests import every module, and the environment with tokenizers 1.x has no transformers."""

from importlib.util import find_spec

_NEED_TRANSFORMERS = ["transformers.py", "bridge/transformers_adapter.py", "tasks/retrain.py"]
collect_ignore = [
    f"hf_unigram_fix/{name}" for name in _NEED_TRANSFORMERS if not find_spec("transformers")
]
