"""What is asked of the place of an output, be it a file or a folder."""

import os
from collections.abc import Iterable
from pathlib import Path

from ..errors import InputError
from ..files import PathLike
from ..hf.config import MODEL_CONFIG_FILE
from .formats import WEIGHT_SUFFIXES

KEPT_PATTERN = ".old*"  # It follows the name of whatever `free_old_name` has named.
# A model's config shows weights of any format, and a trainer keeps its own in subfolders.
_SIGNS_OF_WEIGHTS = (MODEL_CONFIG_FILE, "adapter_config.json", "checkpoint")


def nearest_folder(target: Path) -> Path:
    """The folder in which writing `target` would begin. A file in its way is returned too."""
    nearest = target if target.is_dir() else target.resolve().parent
    while not nearest.exists():
        nearest = nearest.parent
    return nearest


def check_writable(target: Path) -> None:
    nearest = nearest_folder(target)
    if not nearest.is_dir() or not os.access(nearest, os.W_OK):
        raise InputError(f"Cannot write {target}: {nearest} is no writable folder. Name another.")


def among(files: Iterable[Path], paths: Iterable[PathLike]) -> list[Path]:
    """Those of the existing `files` to which one of the `paths` leads, by whatever link."""
    by_identity = [(_identity(file), file) for file in files]
    if not by_identity:
        return []  # This saves a look at each file of a large corpus.
    identities = {_identity(path) for path in paths if os.path.isfile(path)}
    return [file for identity, file in by_identity if identity in identities]


def _identity(path: PathLike) -> tuple[int, int]:
    status = os.stat(path)
    return status.st_dev, status.st_ino


def refuse_inputs(files: Iterable[Path], inputs: Iterable[PathLike]) -> None:
    for file in among(files, inputs):
        raise InputError(f"{file} is one of the inputs, and would be lost. Name another output.")


def holds_weights(folder: Path) -> bool:
    """Whether a model lies in the folder, which may depend on the tokenizer beside it."""
    return any(
        name.endswith(WEIGHT_SUFFIXES) or name.startswith(_SIGNS_OF_WEIGHTS)
        for name in os.listdir(folder)
    )


def free_old_name(path: Path) -> Path:
    """The first free name of `NAME.old`, `NAME.old2` and so on."""
    old_path = path.with_name(f"{path.name}.old")
    number = 1
    while os.path.lexists(old_path):
        number += 1
        old_path = path.with_name(f"{path.name}.old{number}")
    return old_path
