"""Doctests import every module, and only one environment has transformers 5."""

from hf_unigram_fix.hf.compat import has_transformers_5

_NEED_TRANSFORMERS = [
    "transformers.py",
    "interop/adapter/for_transformers.py",
    "tasks/retrain.py",
    "tasks/resize_model.py",
    "tasks/adapt_model.py",
    "adapting/model_files.py",
    "adapting/weights",
    "measuring/half_precision.py",
    "measuring/model_quality.py",
    "measuring/model_report.py",
]
collect_ignore = [
    f"hf_unigram_fix/{name}" for name in _NEED_TRANSFORMERS if not has_transformers_5()
]
