"""The guide's commands and its program, run as they stand."""

import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from .support import ROOT, corpus, needs_transformers, python, real
from .tasks.test_presets import code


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
    path = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
    options = {
        "cwd": tmp_path,
        "env": os.environ | {"PATH": path},
        "capture_output": True,
        "text": True,
    }
    shown = ""
    for kind, block in re.findall(
        r"```(\w+)\n(.*?)```", (ROOT / "docs" / "guide.md").read_text("utf-8"), re.DOTALL
    ):
        result = (
            subprocess.run(["bash", "-ec", block], **options)
            if kind == "sh"
            else python("-c", block, **options)
        )
        assert (result.returncode, "Warning:" in result.stderr) == (0, False), result.stderr
        shown += result.stdout
    losses = list(map(float, re.findall(r"loss (\S+)", shown)))
    assert losses[-1] < losses[0] / 2
    assert "after weighting" in shown and "{'role': 'assistant', 'content':" in shown
    assert len(real(tmp_path / "tokenizer.model")) == 8192
