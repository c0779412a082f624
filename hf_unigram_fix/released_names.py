"""Keeps the names in stored pickles importable after their code has moved.

A pickle names each class and function by its module. When a name that users may have pickled
moves to another module, it gets a row in `_MOVED`.
"""

import sys
from collections.abc import Callable
from importlib import import_module
from types import ModuleType
from typing import Any

# For each module that has lost names: those that pickles use, and where each is today.
_MOVED = {
    "hf.adapter": {"build_any": "bridge.adapter"},
    "spm.encoder": {"SentencePieceEncoder": "tasks.encode"},
    "tasks.audit": {"Audit": "reports.audit", "Difference": "reports.audit"},
    "tasks.sizes": {"TooSmall": "learning.sizes"},
}
_FORMER_MODULES = ("hf.adapter", "tasks.audit", "tasks.sizes")  # These no longer exist.


def moved_names(module: str) -> Callable[[str], Any]:
    """A `__getattr__` for the module. It imports nothing until a name is asked for."""
    homes = _MOVED[module.removeprefix(f"{__package__}.")]

    def find(name: str) -> Any:
        if name not in homes:
            raise AttributeError(f"module {module!r} has no attribute {name!r}")
        return getattr(import_module(f".{homes[name]}", __package__), name)

    return find


def install() -> None:
    """Register the former modules. Unpickling imports the package first, and then finds them."""
    for former in _FORMER_MODULES:
        name = f"{__package__}.{former}"
        sys.modules[name] = ModuleType(name)
        vars(sys.modules[name])["__getattr__"] = moved_names(name)
