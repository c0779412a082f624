"""Keeps the names in stored pickles importable after their code has moved.

A pickle names each class and function by its module. When a name that users may have pickled
moves to another module, it gets a row in `_MOVED`.
"""

import sys
from collections.abc import Callable
from importlib import import_module
from types import ModuleType
from typing import Any

_AUDITS = {"Verification": "reports.audit:Audit", "RuntimeAudit": "reports.audit:Audit"}
# For each module that has lost names: those that pickles use, and where each is today.
_MOVED = {
    "bridge": {},
    "bridge.adapter": {"build_any": "interop.adapter.tokenizer:build_any"},
    "bridge.transformers_adapter": {
        "SentencePieceAdapterTokenizer": "transformers:SentencePieceAdapterTokenizer"
    },
    "hf.adapter": {"build_any": "interop.adapter.tokenizer:build_any"},
    "learning": {},
    "learning.sizes": {"TooSmall": "training.kind:TooSmall"},
    "reports.audit": _AUDITS,
    "spm.encoder": {"SentencePieceEncoder": "tasks.encode:SentencePieceEncoder"},
    "tasks.audit": {"Audit": "reports.audit:Audit", "Difference": "reports.audit:Difference"},
    "tasks.evaluate": {
        "Figures": "reports.evaluation:Figures",
        "Report": "reports.evaluation:Report",
    },
    "tasks.sizes": {"TooSmall": "training.kind:TooSmall"},
    "tasks.verify": _AUDITS,
    "trainer": {
        "FixedUnigramTrainer": "trainers.own:FixedUnigramTrainer",
        "SentencePieceBpeTrainer": "trainers.own:SentencePieceBpeTrainer",
    },
}
# These still exist, and take their `__getattr__` from `moved_names`.
_PRESENT_MODULES = ("reports.audit", "spm.encoder", "tasks.evaluate", "tasks.verify")


def moved_names(module: str) -> Callable[[str], Any]:
    """A `__getattr__` for the module. It imports nothing until a name is asked for."""
    homes = _MOVED[module.removeprefix(f"{__package__}.")]

    def find(name: str) -> Any:
        if name not in homes:
            raise AttributeError(f"module {module!r} has no attribute {name!r}")
        home, new_name = homes[name].split(":")
        return getattr(import_module(f".{home}", __package__), new_name)

    return find


def install() -> None:
    """Register the former modules. Unpickling imports the package first, and then finds them."""
    for former in _MOVED.keys() - _PRESENT_MODULES:
        name = f"{__package__}.{former}"
        sys.modules[name] = ModuleType(name)
        vars(sys.modules[name])["__getattr__"] = moved_names(name)
