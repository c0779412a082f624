"""llama.cpp's own converter on our folders, as a user may run it by hand."""

import json

import pytest
import transformers as tf

from hf_unigram_fix import convert, export, inspect_tokenizer, load_tokenizer, resize, train, verify

from ..support import differing, encode_all, shared
from .real import llama_cpp_ids, run_converter
from .texts import held_out, training_texts

pytestmark = pytest.mark.slow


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
        grown_llama_2,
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
