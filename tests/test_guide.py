"""The guides' commands and programs, run as they stand."""

import gzip
import os
import re
import shutil
import subprocess
import sys
import tarfile
import zipfile
from pathlib import Path

import pytest

from hf_unigram_fix import load_tokenizer, train, verify

from .interop.real import converter_folder, llama_3_ranks, llama_cpp
from .read.web.support import hub, use_as_hub
from .servers import serving
from .support import (
    ROOT,
    TRANSFORMERS,
    corpus,
    encode_all,
    hub_file,
    needs_transformers,
    python,
    real,
    shared,
    vocab,
)
from .training.test_presets import code

SIMPLE_PAGES = [
    "presets",
    "bpe",
    "byte-level",
    "phrases",
    "commands",
    "api",
    "spm-train",
    "training",
]


def blocks_of(name):
    return re.findall(r"```(\w+)\n(.*?)```", (ROOT / "docs" / name).read_text("utf-8"), re.DOTALL)


def follow(name, place, leaving_out=None, warning=None):
    path = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
    options = {
        "cwd": place,
        "env": os.environ | {"PATH": path},
        "stdin": subprocess.DEVNULL,
        "capture_output": True,
        "text": True,
        "timeout": 600,
    }
    shown = ""
    for kind, block in blocks_of(name):
        if leaving_out and re.search(leaving_out, block):
            continue
        result = (
            subprocess.run(["bash", "-ec", block], **options)
            if kind == "sh"
            else python("-c", block, **options)
        )
        warnings = [line for line in result.stderr.splitlines() if "Warning:" in line]
        unexpected = [line for line in warnings if not (warning and warning in line)]
        assert (result.returncode, unexpected) == (0, []), result.stderr
        shown += result.stdout
    return shown


def write_corpora(place, parts_by_file):
    for name, part in parts_by_file.items():
        (place / name).parent.mkdir(exist_ok=True)
        (place / name).write_text("\n".join(corpus(part)), "utf-8")


@pytest.fixture
def with_llama_cpp(tmp_path_factory, monkeypatch):
    """Its programs are on the path, and cloning it gives a local copy of its converter."""
    origin = shutil.copytree(converter_folder(), tmp_path_factory.mktemp("origin") / "llama.cpp")
    author = ["-c", "user.name=test", "-c", "user.email=test"]
    for step in (["init"], ["add", "."], [*author, "commit", "-m", "The converter"]):
        subprocess.run(["git", *step], cwd=origin, check=True, capture_output=True)
    monkeypatch.setenv("GIT_CONFIG_COUNT", "1")
    monkeypatch.setenv("GIT_CONFIG_KEY_0", f"url.{origin}.insteadOf")
    monkeypatch.setenv("GIT_CONFIG_VALUE_0", "https://github.com/ggml-org/llama.cpp")
    monkeypatch.setenv("PATH", f"{os.environ['PATH']}{os.pathsep}{llama_cpp()}")


def test_every_page_with_a_command_is_followed_here():
    pages = {page.name for page in ROOT.glob("docs/*.md") if blocks_of(page.name)}
    named = set(re.findall(r'"([\w-]+\.md)"', Path(__file__).read_text("utf-8")))
    followed = named | {f"{page}.md" for page in SIMPLE_PAGES}
    assert pages - followed == set()


@pytest.mark.slow
@needs_transformers
def test_the_guide_leads_to_a_model_that_learns_and_chats(with_llama_cpp, tmp_path):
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
    write_corpora(
        tmp_path, {"held-out/prose.txt": "pride.test", "held-out/small.txt": "indic.test"}
    )
    shutil.copy(code()[20], tmp_path / "held-out" / "code.txt")
    shown = follow("guide.md", tmp_path)
    losses = list(map(float, re.findall(r"loss (\S+)", shown)))
    assert losses[-1] < losses[0] / 2
    assert "after weighting" in shown and "{'role': 'assistant', 'content':" in shown
    assert "Step saves" in shown and "To repeat this without the search" in shown
    assert len(vocab(load_tokenizer(tmp_path / "tokenizer"))) == 8192
    assert (tmp_path / "my.tiktoken").exists() and (tmp_path / "model.gguf").exists()


@pytest.mark.slow
@needs_transformers
def test_the_readmes_commands_run(with_llama_cpp, tmp_path):
    hub_file("HuggingFaceTB/SmolLM2-135M-Instruct", "model.safetensors")
    t5 = real(hub_file("google-t5/t5-small", "spiece.model"))
    write_corpora(tmp_path, {"corpus.txt": "multi.test"})
    follow("../README.md", tmp_path, leaving_out="pip install|make test", warning="lacks 8 bytes")
    assert len(vocab(load_tokenizer(tmp_path / "my-tokenizer"))) == 32_000
    assert len(real(tmp_path / "m.model")) == 8000
    assert encode_all(load_tokenizer(tmp_path / "t5-exact"), ["A test"]) == [t5.encode("A test")]
    assert (tmp_path / "grown.gguf").exists()


@pytest.mark.slow
@needs_transformers
def test_the_guide_to_runtimes_runs(with_llama_cpp, tmp_path):
    from transformers import AutoTokenizer, LlamaConfig, LlamaForCausalLM

    chat = "{% for m in messages %}<|turn|>{{ m.content }}<|endoftext|>{% endfor %}"
    options = {"preset": "byte-level", "chat_template": chat, "show_progress": False}
    train(texts=corpus("pride.test"), output=tmp_path / "my-tokenizer", vocab_size=800, **options)
    tiny = {"hidden_size": 64, "intermediate_size": 64, "num_hidden_layers": 1}
    ids = {"bos_token_id": None, "eos_token_id": 0}
    model = LlamaForCausalLM(LlamaConfig(vocab_size=800, num_attention_heads=2, **tiny, **ids))
    model.lm_head.weight.data.zero_()  # So it ends its turn at once. Random bytes stop llama-cli.
    model.lm_head.weight.data[0] = 1
    model.model.embed_tokens.weight.data.fill_(1)
    model.save_pretrained(tmp_path / "my-model")
    AutoTokenizer.from_pretrained(tmp_path / "my-tokenizer").save_pretrained(tmp_path / "my-model")
    (tmp_path / "anyones.gguf").symlink_to("model.gguf")  # The page's first command writes it.
    shutil.copy(llama_3_ranks(), tmp_path)

    follow("runtimes.md", tmp_path)

    assert verify(tmp_path / "mended.gguf", tmp_path / "my-tokenizer").exact
    assert len(vocab(load_tokenizer(tmp_path / "llama-3"))) == 128_000


@pytest.mark.slow
@pytest.mark.also_on_1x
def test_the_guide_to_sentencepiece_runs(tmp_path):
    hub_file("google-t5/t5-small", "spiece.model")
    model = real(shutil.copy(shared("models/llama2.model"), tmp_path / "tokenizer.model"))
    write_corpora(tmp_path, {"corpus.txt": "pride.test"})
    shown = follow("sentencepiece.md", tmp_path, "Truncation" if TRANSFORMERS else "transformers")
    assert str(model.encode("Hello", add_bos=True)) in shown
    assert real(tmp_path / "my.model").encode("A test") == model.encode("A test")


@pytest.mark.slow
@needs_transformers
def test_the_commands_for_corpora_run(tmp_path, monkeypatch):
    folders = {f"{name}/a.txt": "multi.test" for name in ("books", "part1", "corpus")}
    write_corpora(tmp_path, folders | {"notes.txt": "pride.test", "part2/a.txt": "pride.test"})
    (tmp_path / "data").mkdir()
    (tmp_path / "data" / "a.jsonl.gz").write_bytes(gzip.compress(b'{"text": "A record"}\n'))
    shutil.make_archive(tmp_path / "corpus", "gztar", tmp_path / "books")
    with zipfile.ZipFile(tmp_path / "more.zip", "w") as archive:
        archive.writestr("en/a.txt", "A member")

    with serving(tmp_path, hub((tmp_path / "books" / "a.txt").read_bytes())) as url:
        use_as_hub(url, monkeypatch)
        shown = follow("corpora.md", tmp_path)
    assert shown.count("Wrote 32,000 tokens") == 5


@needs_transformers
def test_the_commands_of_the_benchmarks_have_valid_arguments(tmp_path, monkeypatch):
    """They take an hour. `test_benchmarks.py` runs some parts on small files."""
    from benchmarks.__main__ import main

    monkeypatch.chdir(tmp_path)
    write_corpora(tmp_path, {"train.txt": "pride.test", "test.txt": "pride.test"})
    ((_, block),) = blocks_of("benchmarks.md")
    arguments = re.findall(r'ARGS="(.*)"', block)
    parts = [main.make_context("benchmarks", one.split()).params["parts"] for one in arguments]
    assert parts and all(parts)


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
@pytest.mark.also_on_1x
def test_the_programs_for_the_stock_trainers_run(tmp_path):
    write_corpora(tmp_path, {"corpus.txt": "pride.train"})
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
@pytest.mark.parametrize("page", SIMPLE_PAGES)
def test_the_examples_of_a_page_run(page, tmp_path):
    files = {
        "corpus.txt": "multi.test",
        "held-out.txt": "pride.test",
        "english/a.txt": "pride.train",
        "basque/a.txt": "cjk.test",
    }
    write_corpora(tmp_path, files)
    assert follow(f"{page}.md", tmp_path)
