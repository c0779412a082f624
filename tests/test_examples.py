import re

import pytest

from .support import ROOT, hub_file, python

pytestmark = pytest.mark.slow


def output(name, *arguments):
    result = python(ROOT / "examples" / name, *arguments)
    assert result.returncode == 0, result.stderr
    return result.stdout


def test_show_the_bug(prose_file):
    shown = output("show_the_bug.py", prose_file)
    assert "+0.01385" in shown
    assert "-0.00405" in shown
    assert 900 < int(re.search(r"share (\d+) of 1000", shown)[1]) < 1000
    assert "only with the fix: ['" in shown


def test_drop_in():
    tokens, text = output("drop_in.py").splitlines()
    assert "'▁exception'" in tokens
    assert text == "The interpreter raises an exception for unhashable keys."


def test_demo(tmp_path):
    assert "Decoded: The interpreter raises an exception" in output("demo.py", tmp_path / "out")


def test_pipelines():
    shown = output("pipelines.py")
    assert re.search(r"fill-mask: The.+ statement", shown, re.DOTALL)
    assert re.search(r"text-generation: The return statement\s*\S", shown)


def test_converted_pipeline():
    standard, adapter = output("converted_pipeline.py").splitlines()
    assert standard.startswith("merges, same ids as sentencepiece: True, generated")
    assert adapter.startswith("adapter, same ids as sentencepiece: True, generated")


def test_from_a_dataset():
    lines = output("from_a_dataset.py").splitlines()
    assert lines[0].count(",") > lines[2].count(",")


def test_resize_embeddings():
    hub_file("google-t5/t5-small", "tokenizer.json")
    grown, shrunk = output("resize_embeddings.py").splitlines()
    assert grown.startswith("(32600, 16), ▁the kept its row: True")
    assert shrunk.startswith("(5000, 16), ▁the kept its row: True")
