"""Putting a model back as it was."""

import copy
from collections.abc import Iterable
from typing import Any


class Snapshot:
    """The attributes of some objects, and the content of some tensors. It copies no weights."""

    def __init__(self, objects: Iterable[Any], tensors: Iterable[Any] = ()) -> None:
        self._attributes = [(owner, dict(vars(owner))) for owner in objects]
        # A module keeps its submodules, parameters and buffers in dicts, which change in place.
        self._dicts = [
            (value, copy.copy(value))
            for _, attributes in self._attributes
            for value in attributes.values()
            if isinstance(value, dict) and value
        ]
        self._tensors = [(tensor, tensor.data, tensor.grad) for tensor in tensors]

    def restore(self) -> None:
        for owner, attributes in self._attributes:
            vars(owner).clear()
            vars(owner).update(attributes)
        for original, content in self._dicts:
            if _has_changed(original, content):
                original.clear()
                original.update(content)
        for tensor, data, gradient in self._tensors:
            tensor.grad = None
            tensor.data = data
            tensor.grad = gradient


def _has_changed(current: dict[Any, Any], earlier: dict[Any, Any]) -> bool:
    if current.keys() != earlier.keys():
        return True
    return any(current[key] is not earlier[key] for key in earlier)
