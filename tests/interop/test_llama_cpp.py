"""Exports to GGUF, in the real llama.cpp."""

import json

import pytest
from tokenizers import AddedToken

from hf_unigram_fix import InputError, convert, export, load_tokenizer, resize, train, verify
from hf_unigram_fix.interop.llama_cpp.encoder import llama_cpp_encoder
from hf_unigram_fix.interop.llama_cpp.files import GgufFile
from hf_unigram_fix.interop.opener import open_tokenizer
from hf_unigram_fix.interop.probes import probes_for

from ..support import corpus, differing, encode_all, hub_file, runnable, shared
from .real import llama_cpp_ids, llama_cpp_prints
from .texts import held_out, training_texts

pytestmark = pytest.mark.slow

SPECIALS = ("<s>", "</s>", "<|go|>", "<|stop|>")
USER_SYMBOL = "<b>"


def trained(folder, **options):
    options = {"special_tokens": SPECIALS, "show_progress": False} | options
    train(texts=training_texts(), output=folder, vocab_size=4000, **options)
    return folder


def assert_exact(folder, path):
    result = export(folder, path)
    assert not result.obstacles
    assert not result.differing
    texts = [*held_out(*SPECIALS), *probes_for(open_tokenizer(folder).description, [])]
    if 'llama.cpp takes a typed "▁" for a space, and the tokenizer does not.' in result.exceptions:
        texts = [text for text in texts if "▁" not in text]
    expected = encode_all(load_tokenizer(folder), texts, specials=True)
    assert not differing(texts, llama_cpp_ids(path, texts, specials=True), expected)


def assert_only_inexact(folder, path, cause):
    """The export is refused, and `verify` knows what llama.cpp makes of the nearest file."""
    with pytest.raises(InputError, match=cause):
        export(folder, path)
    assert not path.exists()
    assert export(folder, path, inexact=True).obstacles
    assert not verify(path, folder).exact

    probes = probes_for(open_tokenizer(folder).description, [])
    texts = [*held_out(*SPECIALS, USER_SYMBOL), *probes[:4000]]
    real_ids = llama_cpp_ids(path, texts)
    assert not differing(texts, llama_cpp_encoder(GgufFile(path).vocabulary())(texts), real_ids)
    return texts, real_ids


@pytest.mark.parametrize(
    "options",
    [
        {"pattern": "qwen3.5", "user_symbols": ["<tool call>"]},
        {"pattern": "qwen2"},
        {"pattern": "llama3", "add_bos": True},
        {"pattern": "gpt2", "add_eos": True},
        {"preset": "byte-level", "phrases": True},
        {"model": "bpe"},
        {"model": "bpe", "phrases": True},
        {"model": "bpe", "user_symbols": ["The", " Darcy"], "add_bos": True},
        {"model": "bpe", "preset": "plain"},
        {"byte_fallback": False},
    ],
    ids=str,
)
def test_a_trained_tokenizer_is_exact(options, tmp_path):
    assert_exact(trained(tmp_path / "tokenizer", **options), tmp_path / "x.gguf")
    assert verify(tmp_path / "x.gguf", tmp_path / "tokenizer").exact


@pytest.mark.parametrize("size", [None, 34_000, 12_000], ids=["converted", "grown", "trimmed"])
def test_llama_2_is_exact(size, tmp_path):
    folder = tmp_path / "tokenizer"
    convert(shared("models/llama2.model"), folder)
    if size is not None:
        options = {"texts": training_texts(), "vocab_size": size, "show_progress": False}
        resize(folder, output=tmp_path / "resized", **options)
        folder = tmp_path / "resized"
    assert_exact(folder, tmp_path / "x.gguf")


def test_tied_scores_are_exact(tmp_path):
    convert(shared("models/chinese_llama2.model"), tmp_path / "tokenizer")
    assert_exact(tmp_path / "tokenizer", tmp_path / "x.gguf")


def test_gpt_2_is_exact(tmp_path):
    path = hub_file("openai-community/gpt2", "tokenizer.json")
    assert_exact(path, tmp_path / "x.gguf")


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"pattern": "o200k"}, "approximates the pattern o200k"),
        ({"pattern": "tekken"}, "approximates the pattern tekken"),
        ({"pattern": r"\S+|\s"}, "no built-in pattern"),
        ({"preset": "byte-level", "normalize": "nfc"}, "does not normalize"),
        ({"model": "bpe", "preset": "sentencepiece", "byte_fallback": True}, "neither normalizes"),
        ({"model": "bpe", "preset": "plain", "user_symbols": [USER_SYMBOL]}, repr(USER_SYMBOL)),
        ({"preset": "plain"}, "no byte fallback"),
    ],
    ids=str,
)
def test_what_would_differ_is_refused(options, cause, tmp_path):
    folder = trained(tmp_path / "tokenizer", **options)
    texts, real_ids = assert_only_inexact(folder, tmp_path / "x.gguf", cause)
    assert differing(texts, real_ids, encode_all(load_tokenizer(folder), texts))


def test_the_nearest_to_unigram_with_bytes_is_lossless_and_has_the_same_pieces(tmp_path):
    folder = trained(tmp_path / "tokenizer")
    assert_only_inexact(folder, tmp_path / "x.gguf", "tied pieces")
    texts = held_out()
    real_ids = llama_cpp_ids(tmp_path / "x.gguf", texts)
    expected = encode_all(load_tokenizer(folder), texts)
    assert not differing(texts, map(sorted, real_ids), map(sorted, expected))
    assert not differing(texts, map(runnable(load_tokenizer(folder)).decode, real_ids), texts)


def test_t5_differs_only_in_ties(tmp_path):
    folder = tmp_path / "tokenizer"
    convert(hub_file("google-t5/t5-small", "spiece.model"), folder)
    assert_only_inexact(folder, tmp_path / "x.gguf", "float32")
    texts = corpus("pride.test")
    expected = encode_all(load_tokenizer(folder), texts)
    real_ids = llama_cpp_ids(tmp_path / "x.gguf", texts)
    assert not differing(texts, map(sorted, real_ids), map(sorted, expected))


def test_an_added_token_that_strips_spaces_is_refused(tmp_path):
    folder = trained(tmp_path / "tokenizer", preset="byte-level")
    content = json.loads((folder / "tokenizer.json").read_text("utf-8"))
    content["added_tokens"][2]["rstrip"] = True
    (folder / "tokenizer.json").write_text(json.dumps(content), encoding="utf-8")
    assert_only_inexact(folder, tmp_path / "x.gguf", "rstrip")


def test_a_vocabulary_that_lacks_bytes_is_exact_on_other_text_and_says_so(tmp_path):
    path = hub_file("HuggingFaceTB/SmolLM2-135M-Instruct", "tokenizer.json")
    with pytest.warns(UserWarning, match="lacks .* bytes"):
        export(path, tmp_path / "x.gguf")
    texts = [*held_out("<|im_end|>"), "-\x04-"]
    expected = encode_all(load_tokenizer(path), texts)
    assert differing(texts, llama_cpp_ids(tmp_path / "x.gguf", texts), expected) == ["-\x04-"]


@pytest.mark.parametrize("normalized", [False, True])
def test_an_added_token_of_space_marks_prints_spaces(normalized, tmp_path):
    tokenizer = load_tokenizer(trained(tmp_path / "tokenizer", model="bpe"))
    tokenizer.add_tokens([AddedToken("    " if normalized else "▁▁▁▁", normalized=normalized)])
    assert export(tokenizer, tmp_path / "x.gguf").exact
    texts = [f"if x:\n{' ' * width}y Darcy" for width in range(40)]
    assert llama_cpp_ids(tmp_path / "x.gguf", texts) == encode_all(tokenizer, texts)
    assert llama_cpp_prints(tmp_path / "x.gguf", texts) == texts


def test_the_limit_of_phrases_is_where_we_say(tmp_path):
    export(trained(tmp_path / "tokenizer", preset="byte-level", phrases=True), tmp_path / "x.gguf")
    assert llama_cpp_ids(tmp_path / "x.gguf", ["a" * 20_000])
    with pytest.raises(AssertionError):
        llama_cpp_ids(tmp_path / "x.gguf", ["a" * 2_000_000])
