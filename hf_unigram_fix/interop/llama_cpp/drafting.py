"""Running llama.cpp's own converter on a model's folder. Its *draft* then gets our tokenizer."""

import subprocess
import sys
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from ...errors import InputError
from ...files import PathLike
from ...hf.config import MODEL_CONFIG_FILE
from ...outputs.places import nearest_folder
from ...reports.text import printable
from . import in_converter

_LINES_SHOWN = 6


def find_converter(clone: PathLike) -> Path:
    """`clone` is a folder of llama.cpp's source, or the converter's script in it."""
    path = Path(clone)
    script = path if path.suffix == ".py" else path / in_converter.SCRIPT
    if not script.is_file():
        raise InputError(
            f"{script} does not exist. Give --converter a clone of "
            "https://github.com/ggml-org/llama.cpp."
        )
    return script


def check_model_folder(folder: Path) -> None:
    if not (folder / MODEL_CONFIG_FILE).is_file():
        raise InputError(
            f"--converter takes a folder with a model's {MODEL_CONFIG_FILE}, its weights and its "
            f"tokenizer, and {folder} is none. Save all of them there with save_pretrained."
        )


@contextmanager
def drafted(script: Path, model_folder: Path, output: Path) -> Iterator[Path]:
    """The draft, which is gone after the block. It lies near `output`, where there is room."""
    with tempfile.TemporaryDirectory(".tmp", ".draft.", nearest_folder(output)) as place:
        draft = Path(place, "draft.gguf")
        # -B leaves no bytecode in the clone, and -P keeps our own modules out of its imports.
        python = [sys.executable, "-B", "-P", in_converter.__file__]
        arguments = [script.resolve(), model_folder.resolve(), "--outfile", draft.resolve()]
        result = subprocess.run(
            [*python, *map(str, arguments)],
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            text=True,
            errors="replace",
        )
        if result.returncode or not draft.is_file():
            raise _failure(script, result)
        yield draft


def _failure(script: Path, result: subprocess.CompletedProcess[str]) -> InputError:
    lines = [line.strip() for line in result.stdout.splitlines() if line.strip(" ^~")]
    last_words = " | ".join(printable(line[:300]) for line in lines[-_LINES_SHOWN:])
    return InputError(
        f"{script} wrote no model, and ended with status {result.returncode}. It needs PyTorch and "
        "transformers in this environment, and a model that it supports. Its last lines were: "
        f"{last_words or 'none'}"
    )
