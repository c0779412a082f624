"""llama.cpp's own converter on our folders, and the whole way with real weights."""

import json
import re
import shlex
import shutil
import subprocess

import pytest
import transformers as tf

from hf_unigram_fix import convert, export, inspect_tokenizer, load_tokenizer, resize, train, verify
from hf_unigram_fix.transformers import resize_model

from ..support import ROOT, corpus, differing, encode_all, hub_file, shared
from .real import llama_cpp, llama_cpp_ids, run_converter
from .texts import held_out, training_texts

pytestmark = pytest.mark.slow

SMOLLM = "HuggingFaceTB/SmolLM2-135M-Instruct"


def trained(folder, **options):
    train(texts=training_texts(), output=folder, vocab_size=4000, show_progress=False, **options)


def converted_vocabulary(folder):
    """What the converter makes of the folder, as the tokenizer of a Llama."""
    size = len(inspect_tokenizer(folder, pieces=True).pieces)
    config = tf.LlamaConfig(vocab_size=size, hidden_size=32, num_attention_heads=2)
    config.architectures = ["LlamaForCausalLM"]
    config.save_pretrained(folder)
    result = run_converter(folder, folder / "x.gguf", "--vocab-only")
    assert result.returncode == 0, result.stderr[-1000:]
    return folder / "x.gguf"


def grown_llama_2(folder):
    convert(shared("models/llama2.model"), folder / "old")
    resize(
        folder / "old",
        output=folder,
        texts=training_texts(),
        vocab_size=33_000,
        show_progress=False,
    )


@pytest.mark.parametrize(
    "make",
    [
        lambda folder: trained(folder, model="bpe"),
        pytest.param(grown_llama_2, marks=pytest.mark.thorough),
    ],
)
def test_a_bpe_folder_comes_out_right_as_it_is(make, tmp_path):
    make(tmp_path)
    path = converted_vocabulary(tmp_path)
    texts = held_out("<s>", "</s>")
    expected = encode_all(load_tokenizer(tmp_path), texts, specials=True)
    assert not differing(texts, llama_cpp_ids(path, texts, specials=True), expected)
    assert not differing(
        texts, tf.AutoTokenizer.from_pretrained(tmp_path)(texts).input_ids, expected
    )
    assert verify(path, tmp_path).exact


def test_verify_catches_equal_scores(run, tmp_path):
    trained(tmp_path, model="bpe")
    (tmp_path / "tokenizer.model").unlink()  # As after save_pretrained.
    assert "one score" in inspect_tokenizer(tmp_path).warnings[0]
    result = run("verify", converted_vocabulary(tmp_path), tmp_path)
    assert result.status == 1
    assert "tokenizer.ggml.scores" in result.out
    assert "The smallest inputs that differ" in result.out


def test_verify_catches_unigram_taken_for_bpe(run, tmp_path):
    trained(tmp_path)
    with pytest.warns(UserWarning, match="for BPE"):
        export(tmp_path, tmp_path / "tokenizer.model")
    result = run("verify", converted_vocabulary(tmp_path), tmp_path, "--json")
    assert result.status == 1
    report = json.loads(result.out)
    assert "tokenizer.ggml.model" in report["obstacles"][0]
    assert report["examples"]


def script_of_the_docs():
    page = (ROOT / "docs" / "runtimes.md").read_text("utf-8")
    (quoted,) = re.findall(r"python -c ('[^']*')", page)
    return ["-c", *shlex.split(quoted)]


@pytest.mark.filterwarnings("ignore:.*(config.json|combining marks|lacks)")
def test_a_grown_chat_model_gets_its_prompt_and_answers_in_llama_cpp(run, tmp_path):
    hub_file(SMOLLM, "model.safetensors")
    folder = tmp_path / "grown"
    resize(SMOLLM, output=folder, texts=corpus("cjk.train"), vocab_size=50_000, show_progress=False)
    old, new = map(tf.AutoTokenizer.from_pretrained, (SMOLLM, folder))
    model = tf.AutoModelForCausalLM.from_pretrained(SMOLLM)
    resize_model(model, old, new)
    model.save_pretrained(folder)

    draft, final = tmp_path / "draft.gguf", tmp_path / "model.gguf"
    assert "not recognized" in run_converter(folder, draft).stderr
    result = run_converter(folder, draft, script=script_of_the_docs())
    assert result.returncode == 0, result.stderr[-1000:]
    exported = run("export", folder, "-o", final, "--into", draft)
    assert exported.status == 0, exported.err
    assert run("verify", final, folder).status == 0

    questions = ["What is the capital of France?", *held_out()[::5]]
    chats = [[{"role": "user", "content": question}] for question in questions]
    prompts = new.apply_chat_template(chats, tokenize=False, add_generation_prompt=True)
    expected = new(prompts).input_ids
    assert max(map(max, expected)) >= len(old)
    assert not differing(prompts, llama_cpp_ids(final, prompts, specials=True), expected)

    options = ["--jinja", "--single-turn", "--temp", "0", "-n", "20", "-c", "512", "-t", "2"]
    command = [llama_cpp() / "llama-completion", "-m", final, "-p", questions[0], *options]
    answer = subprocess.run(
        command, capture_output=True, text=True, stdin=subprocess.DEVNULL, timeout=300
    )
    assert "Paris" in answer.stdout, answer.stderr[-1000:]
    shutil.rmtree(tmp_path)  # It holds a gigabyte.
