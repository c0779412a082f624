"""The guides' commands and programs, run as they stand."""

import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from hf_unigram_fix import load_tokenizer

from .learning.test_presets import code
from .support import ROOT, TRANSFORMERS, corpus, hub_file, needs_transformers, python, real, vocab


def follow(name, place, leaving_out=None):
    path = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
    options = {
        "cwd": place,
        "env": os.environ | {"PATH": path},
        "capture_output": True,
        "text": True,
    }
    shown = ""
    for kind, block in re.findall(
        r"```(\w+)\n(.*?)```", (ROOT / "docs" / name).read_text("utf-8"), re.DOTALL
    ):
        if leaving_out and leaving_out in block:
            continue
        result = (
            subprocess.run(["bash", "-ec", block], **options)
            if kind == "sh"
            else python("-c", block, **options)
        )
        assert (result.returncode, "Warning:" in result.stderr) == (0, False), result.stderr
        shown += result.stdout
    return shown


@pytest.mark.slow
@needs_transformers
def test_the_guide_leads_to_a_model_that_learns_and_chats(tmp_path):
    for name in ("prose", "code", "held-out"):
        (tmp_path / name).mkdir()
    for path in code()[:20]:
        shutil.copy(path, tmp_path / "code")
    texts = {"prose/a.txt": "pride.train", "small.txt": "cjk.test", "held-out/a.txt": "pride.test"}
    for name, part in texts.items():
        (tmp_path / name).write_text("\n".join(corpus(part)), "utf-8")
    shown = follow("guide.md", tmp_path)
    losses = list(map(float, re.findall(r"loss (\S+)", shown)))
    assert losses[-1] < losses[0] / 2
    assert "after weighting" in shown and "{'role': 'assistant', 'content':" in shown
    assert len(real(tmp_path / "my.model")) == 8192


@pytest.mark.slow
def test_the_programs_for_the_stock_trainers_run(tmp_path):
    (tmp_path / "corpus.txt").write_text("\n".join(corpus("pride.train")), "utf-8")
    if TRANSFORMERS:
        hub_file("openai-community/gpt2", "tokenizer.json")
    follow("trainers.md", tmp_path, leaving_out=None if TRANSFORMERS else "transformers")
    assert len(vocab(load_tokenizer(tmp_path / "tokenizer.json"))) == 8000


@pytest.mark.slow
@needs_transformers
def test_the_guide_to_adapting_grows_and_trims_a_model(tmp_path):
    hub_file("distilbert/distilgpt2", "model.safetensors")
    for name, part in {"japanese.txt": "cjk.train", "english.txt": "pride.train"}.items():
        (tmp_path / name).write_text("\n".join(corpus(part)), "utf-8")
    shown = follow("adapting.md", tmp_path)
    changes = [
        (int(before), int(after)) for before, after in re.findall(r": (\d+) to (\d+)", shown)
    ]
    assert len(changes) == 2 and all(after < 0.7 * before for before, after in changes)
    assert "'generated_text': 'The weather is " in shown
