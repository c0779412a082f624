"""The guides' commands and programs, run as they stand."""

import os
import re
import shutil
import subprocess
import sys
import tarfile
from pathlib import Path

import pytest

from hf_unigram_fix import load_tokenizer

from .support import (
    ROOT,
    TRANSFORMERS,
    corpus,
    hub_file,
    needs_transformers,
    python,
    real,
    shared,
    vocab,
)
from .training.test_presets import code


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
        if leaving_out and re.search(leaving_out, block):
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
    with tarfile.open(shared("corpora/parallel.tar.xz")) as archive:
        (tmp_path / "same").mkdir()
        parts = {"small.txt": "ja.train", "same/small.txt": "ja.dev", "same/prose.txt": "en.dev"}
        for name, part in (parts | {"prose/a.txt": "en.train"}).items():
            lines = archive.extractfile(f"parallel/{part}.txt").readlines(10**6)
            (tmp_path / name).write_bytes(b"".join(lines))
    texts = {"held-out/prose.txt": "pride.test", "held-out/small.txt": "indic.test"}
    shutil.copy(code()[20], tmp_path / "held-out" / "code.txt")
    for name, part in texts.items():
        (tmp_path / name).write_text("\n".join(corpus(part)), "utf-8")
    shown = follow("guide.md", tmp_path)
    losses = list(map(float, re.findall(r"loss (\S+)", shown)))
    assert losses[-1] < losses[0] / 2
    assert "after weighting" in shown and "{'role': 'assistant', 'content':" in shown
    assert "Step saves" in shown and "To repeat this without the search" in shown
    assert len(vocab(load_tokenizer(tmp_path / "tokenizer"))) == 8192
    assert (tmp_path / "my.tiktoken").exists()


@pytest.mark.slow
@needs_transformers
def test_the_readmes_commands_run(tmp_path):
    hub_file("distilbert/distilgpt2", "model.safetensors")
    for name, part in {"corpus.txt": "pride.train", "held-out.txt": "pride.test"}.items():
        (tmp_path / name).write_text("\n".join(corpus(part)), "utf-8")
    follow("../README.md", tmp_path, leaving_out="pip install|make test")
    assert len(vocab(load_tokenizer(tmp_path / "converted"))) == len(real(tmp_path / "m.model"))
    assert (tmp_path / "my.tiktoken").exists()


@pytest.mark.slow
@needs_transformers
def test_the_guide_to_sampling_runs(tmp_path):
    model = real(hub_file("google-t5/t5-small", "spiece.model"))
    *samples, nbest, _, best = follow("sampling.md", tmp_path).splitlines()
    assert len(set(samples)) == 3
    assert all(line.endswith("] New York is lovely") for line in samples)
    assert nbest == str(model.nbest_encode_as_ids("New York", 3))
    assert best == str(model.encode_as_pieces("New York is lovely"))


def test_every_link_in_the_manual_leads_to_a_file_and_a_heading():
    for page in [*ROOT.glob("*.md"), *ROOT.glob("docs/*.md")]:
        for name, anchor in re.findall(r"\]\(([\w./-]*)(?:#([\w-]+))?\)", page.read_text("utf-8")):
            target = page.parent / name if name else page
            assert target.exists(), (page.name, name)
            if anchor:
                headings = re.findall(r"^#+ (.*)", target.read_text("utf-8"), re.MULTILINE)
                anchors = [
                    re.sub(r"[^\w -]", "", text).lower().replace(" ", "-") for text in headings
                ]
                assert anchor in anchors, (page.name, name, anchor)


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
    for name, part in {"japanese.txt": "cjk.test", "english.txt": "pride.train"}.items():
        (tmp_path / name).write_text("\n".join(corpus(part)[:600]), "utf-8")
    (tmp_path / "held-out.txt").write_text("\n".join(corpus("pride.test")[:4]), "utf-8")
    shown = follow("adapting.md", tmp_path)
    assert re.search(r"Vocabulary +50,257 +50,757", shown) and "needs fine-tuning" in shown
    assert "Embedding(12000, 768)" in shown

    from safetensors.torch import load_file

    before, after = (load_file(tmp_path / one / "model.safetensors") for one in ("grown", "tuned"))
    changed = [name for name in before if not before[name].equal(after[name])]
    assert changed == ["transformer.wte.weight"]
    assert before[changed[0]][:50_257].equal(after[changed[0]][:50_257])


@pytest.mark.slow
@needs_transformers
@pytest.mark.parametrize("page", ["presets", "bpe", "byte-level", "phrases", "commands", "api"])
def test_the_examples_of_a_page_run(page, tmp_path):
    files = {
        "corpus.txt": "pride.train",
        "held-out.txt": "pride.test",
        "english/a.txt": "pride.train",
        "basque/a.txt": "cjk.test",
    }
    for name, part in files.items():
        (tmp_path / name).parent.mkdir(exist_ok=True)
        (tmp_path / name).write_text("\n".join(corpus(part)), "utf-8")
    assert follow(f"{page}.md", tmp_path, leaving_out="train_from_counts")
