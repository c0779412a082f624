"""The package, installed away from the checkout. The dependencies are this environment's."""

import os
import shutil
import subprocess
import zipfile

import pytest

from .support import ROOT, copy_of_the_package, needs_1x, python


def pip(*arguments):
    result = python("-m", "pip", *arguments, "-q", "--no-deps")
    assert result.returncode == 0, result.stderr


@pytest.mark.slow
@pytest.mark.also_on_1x
@needs_1x  # Once is enough, and 1.x is what a plain install brings.
@pytest.mark.parametrize("route", ["wheel", "git"])
def test_the_installed_command_trains(route, tmp_path, prose_file):
    source, site = tmp_path / "source", tmp_path / "site"
    copy_of_the_package(source)
    for name in ("pyproject.toml", "README.md", "LICENSE"):
        shutil.copy(ROOT / name, source)
    if route == "wheel":
        pip("wheel", source, "-w", tmp_path)
        (package,) = tmp_path.glob("*-py3-none-any.whl")
        assert "hf_unigram_fix/py.typed" in zipfile.ZipFile(package).namelist()
    else:
        who = ("-c", "user.name=test", "-c", "user.email=test@example.invalid")
        for command in (("init",), ("add", "."), (*who, "commit", "-m", "Test")):
            subprocess.run(["git", *command], cwd=source, check=True, capture_output=True)
        package = f"git+{source.as_uri()}"
    pip("install", package, "--target", site)

    away = {"cwd": tmp_path, "env": os.environ | {"PYTHONPATH": str(site)}}
    assert str(site) in python("-c", "import hf_unigram_fix as h; print(h.__file__)", **away).stdout
    command = (
        site / "bin" / "hf-unigram-fix",
        "train",
        prose_file,
        "-o",
        "out",
        "--vocab-size",
        600,
    )
    first, second = python(*command, **away), python(*command, **away)
    assert first.stdout == second.stdout == "Wrote 600 tokens to out.\n"
    assert "compiling" in first.stderr
    assert "compiling" not in second.stderr
