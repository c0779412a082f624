"""The import check of `make lint` fails where it should."""

import shutil
from importlib.util import find_spec

import pytest

from .support import ROOT, copy_of_the_package, python

needs_linter = pytest.mark.skipif(not find_spec("importlinter"), reason="needs import-linter")
LINT = "from importlinter.cli import lint_imports_command as run; run()"


def lint(place):
    shutil.copy(ROOT / "pyproject.toml", place)
    return python("-c", LINT, "--no-cache", cwd=place)


@needs_linter
@pytest.mark.parametrize(
    ("module", "line", "contract"),
    [
        ("hf/folder.py", "import hf_unigram_fix.spm.model", "Imports go down the layers"),
        ("tasks/load.py", "from ..transformers import resize_model", "Imports go down the layers"),
        ("unigram/loss.py", "from ..hf import folder", "knows no files, tokenizers or models"),
        ("pretokenize/cuts.py", "from ..bpe import proof", "training, adapting or interop"),
        ("spm/model.py", "import tokenizers", "know no tokenizers"),
        ("interop/opener.py", "from ..training import plan", "Imports go down the layers"),
        ("corpus/tally.py", "from .counts import WordCounts", "No circles"),
        ("stray.py", "pass", "Imports go down the layers"),
    ],
)
def test_a_forbidden_import_or_a_circle_fails_even_inside_a_function(
    module, line, contract, tmp_path
):
    with (copy_of_the_package(tmp_path) / module).open("a") as file:
        file.write(f"\n\ndef late():\n    {line}\n")
    result = lint(tmp_path)
    assert result.returncode == 1
    assert f"{contract} BROKEN" in result.stdout


@needs_linter
def test_the_package_passes(tmp_path):
    copy_of_the_package(tmp_path)
    assert lint(tmp_path).returncode == 0


def test_help_and_making_a_trainer_load_neither_numba_nor_numpy():
    script = """
import sys
from hf_unigram_fix import cli, trainers
for name in ["", *cli.commands.commands]:
    cli.commands.main([*name.split(), "--help"], standalone_mode=False)
trainers.UnigramTrainer(), trainers.BpeTrainer()
print("Loaded:", {"numba", "numpy"} & set(sys.modules))
"""
    shown = python("-c", script).stdout
    assert shown.count("Usage:") == 13
    assert shown.endswith("Loaded: set()\n")
