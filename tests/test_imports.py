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
        ("tasks/load.py", "from ..transformers import AutoTokenizer", "Imports go down the layers"),
        ("unigram/loss.py", "from ..hf import folder", "knows no files, tokenizers or models"),
        ("pretokenize/cuts.py", "from ..bpe import proof", "through spm, learning or runtimes"),
        ("spm/model.py", "import tokenizers", "know no tokenizers"),
        ("bridge/export.py", "from ..read import options", "reads no corpus"),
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


def test_help_loads_neither_numba_nor_numpy():
    script = "import sys, hf_unigram_fix.cli; assert not {'numba', 'numpy'} & set(sys.modules)"
    assert python("-c", script).returncode == 0
