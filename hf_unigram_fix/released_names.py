"""Keeps the names in stored pickles importable after their code has moved.

A pickle names each class and function by its module. When a name that users may have pickled
moves to another module, it gets a row in `_MOVED`.
"""

import sys
from importlib import import_module
from types import ModuleType
from typing import Any

# For each module that no longer exists: the names that pickles use, and where each is today.
_MOVED = {
    "hf.adapter": {"build_any": "bridge.adapter"},
    "tasks.audit": {"Audit": "reports.audit", "Difference": "reports.audit"},
    "tasks.sizes": {"TooSmall": "learning.sizes"},
}


class _FormerModule(ModuleType):
    """Stands for a module that no longer exists. It imports nothing until a name is asked for."""

    def __init__(self, name: str, homes: dict[str, str]) -> None:
        super().__init__(name)
        self._homes = homes

    def __getattr__(self, name: str) -> Any:
        if name not in self._homes:
            raise AttributeError(f"module {self.__name__!r} has no attribute {name!r}")
        home = import_module(f".{self._homes[name]}", __package__)
        return getattr(home, name)


def install() -> None:
    """Register the former modules. Unpickling imports the package first, and then finds them."""
    for former, homes in _MOVED.items():
        name = f"{__package__}.{former}"
        sys.modules[name] = _FormerModule(name, homes)
