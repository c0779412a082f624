"""What a resized tokenizer can spell, what it keeps, and what `resize` says of it."""

import json
import re

import pytest

import hf_unigram_fix as huf
from hf_unigram_fix.adapting import outcome
from hf_unigram_fix.adapting import resize as adapting_resize
from hf_unigram_fix.interop.opener import View, open_tokenizer
from hf_unigram_fix.interop.saving import save_derived
from hf_unigram_fix.outputs.folder import FolderOutput

from ..pipelines import PRE_TOKENIZERS
from ..support import TRANSFORMERS, W, contents, encode_all, needs_transformers, prose, tokens

pytestmark = pytest.mark.compiled

ARABIC = "كتاب كاتب مكتب باب بيت بنت كلب قلب ملك علم"
CHAT_TEMPLATE = (
    "{% for message in messages %}{{ '<s>' + message['role'] + '\\n' + message['content'] }}</s>"
    "{% endfor %}{% if never %}The following statement raises an exception{% endif %}"
)
KEPT = ["<s>user\n", "<s>system\n", "<s>assistant\n", "The following statement raises an exception"]
models = pytest.mark.parametrize("model", ["unigram", "bpe"])


def trained(folder, size=1500, **options):
    huf.train(texts=prose(), output=folder, vocab_size=size, show_progress=False, **options)
    return folder


def resized(folder, texts, size, **options):
    output = folder / "resized"
    huf.resize(folder, texts=texts, output=output, vocab_size=size, show_progress=False, **options)
    return huf.load_tokenizer(output)


@models
def test_without_byte_fallback_frequent_characters_get_places(model, tmp_path):
    old = trained(tmp_path, preset="sentencepiece", model=model)
    new = resized(old, [ARABIC] * 50, 1520)
    assert "<unk>" not in tokens(new, ARABIC[::-1])
    with pytest.warns(UserWarning, match="6 of the corpus's characters save too little"):
        new = resized(old, [ARABIC] * 50, 1504)
    assert "<unk>" not in tokens(new, "بكلت")  # These are the most frequent.


@models
@pytest.mark.parametrize(("script", "text"), [("Devanagari", "यह घर है।"), ("Arabic", "باب، بيت؟")])
def test_a_script_has_its_own_punctuation(model, script, text, tmp_path):
    old = trained(tmp_path, preset="sentencepiece", model=model)
    new = resized(old, [f"{text} ж"] * 50, 1510, only_script=script)
    assert "<unk>" not in tokens(new, text)
    assert "<unk>" in tokens(new, "ж")


@models
@pytest.mark.parametrize("size", [420, 1600])
def test_a_chat_template_and_a_named_text_keep_their_tokens(model, size, tmp_path):
    old = huf.load_tokenizer(trained(tmp_path, model=model, chat_template=CHAT_TEMPLATE))
    kept = [*KEPT, "a dictionary of assistants", " a dictionary of assistants"]
    texts = W if size < 1500 else [*W, *kept * 99]
    new = resized(tmp_path, texts, size, keep_tokens=["a dictionary of assistants"])
    assert [tokens(new, text) for text in kept] == [tokens(old, text) for text in kept]
    other_text = " ".join([*W, *prose()[:99]])
    assert tokens(new, other_text) != tokens(old, other_text)


@models
@pytest.mark.parametrize("size", [400, 1700])
def test_the_corpus_is_measured_before_and_after(model, size, tmp_path, run, monkeypatch):
    old = trained(tmp_path / "old", model=model)
    lines = [f"{line} {word}\n" for line, word in zip(prose(), W * 5, strict=False)]
    (tmp_path / "a.txt").write_text("".join(lines), "utf-8")
    command = ["resize", old, tmp_path / "a.txt", "-o", tmp_path / "new", "--vocab-size", size]
    output = run(*command, "--keep-token", "a", "--keep-token", "b").out

    totals = [
        sum(map(len, encode_all(huf.load_tokenizer(folder), ["".join(lines)])))
        for folder in (old, tmp_path / "new")
    ]
    assert re.findall(r"about ([\d,]+)", output) == [f"{total:,}" for total in totals]

    monkeypatch.setattr(outcome, "_EXACT_BYTES", 3000)
    monkeypatch.setattr(outcome, "_SAMPLE_BYTES", 3000)
    estimate = huf.resize(old, tmp_path / "a.txt", output=tmp_path / "new", vocab_size=size)
    assert [estimate.tokens_before, estimate.tokens_after] == pytest.approx(totals, rel=0.05)


@pytest.mark.parametrize("size", [500, 1700])
def test_cutting_words_early_changes_no_result(size, tmp_path, monkeypatch):
    """The old pieces were learned without rules, so many cross where new ones must not."""
    old = trained(tmp_path / "old", preset="plain", model="bpe")
    rules = {"split_by_unicode_script": True, "split_digits": True}
    huf.resize(old, texts=prose(), output=tmp_path / "cut", vocab_size=size, **rules)
    monkeypatch.setattr(adapting_resize, "_cut_between_old_pieces", lambda *arguments: None)
    huf.resize(old, texts=prose(), output=tmp_path / "whole", vocab_size=size, **rules)
    assert contents(tmp_path / "cut") == contents(tmp_path / "whole")


def byte_level(folder, pre_tokenizer="llama 3"):
    template = {
        "version": "1.0",
        "added_tokens": [],
        "pre_tokenizer": PRE_TOKENIZERS[pre_tokenizer],
        "model": {"type": "BPE", "vocab": {}, "merges": []},
    }
    (folder / "template.json").write_text(json.dumps(template))
    options = {"model": "bpe", "eos_token": "</s>"}
    return trained(folder / "old", template=folder / "template.json", **options)


@pytest.mark.filterwarnings("error::UserWarning")
def test_a_pattern_that_cuts_at_vowel_signs_is_named_as_the_limit(tmp_path):
    old = byte_level(tmp_path)
    resized(old, W, 1520)
    with pytest.warns(UserWarning, match="pattern cuts .* vowel signs"):
        resized(old, ["यह किताब हिंदी में है"] * 9, 1520)


def with_class(folder, name):
    config = {"tokenizer_class": name, "unk_token": "<unk>"}
    (folder / "tokenizer_config.json").write_text(json.dumps(config))
    return folder


@needs_transformers
@pytest.mark.filterwarnings("ignore:.*the result loads as")
@pytest.mark.parametrize("name", ["GemmaTokenizer", "LlamaTokenizerFast", "BloomTokenizerFast"])
@pytest.mark.parametrize("task", ["resize", "template"])
def test_what_a_class_supplies_is_kept(name, task, tmp_path):
    from transformers import AutoTokenizer

    folder = with_class(trained(tmp_path / "old", model="bpe"), name)
    if task == "resize":
        huf.resize(folder, texts=W, output=tmp_path / "new", vocab_size=400)
    else:
        huf.train(texts=W, output=tmp_path / "new", vocab_size=400, template=folder)
    old, new = (AutoTokenizer.from_pretrained(tmp_path / part) for part in ("old", "new"))
    assert new.special_tokens_map == old.special_tokens_map
    assert (new.padding_side, new("a").keys()) == (old.padding_side, old("a").keys())


@needs_transformers
def test_a_class_that_does_not_suit_the_files_does_not_spoil_the_result(tmp_path):
    """DeepSeek's byte-level folders name Llama's class, whose pipeline has no ByteLevel step."""
    folder = with_class(byte_level(tmp_path), "LlamaTokenizerFast")
    new = resized(folder, ["the value"], 400)
    assert tokens(new, "the value") == ["the", "Ġvalue"]


@needs_transformers
def test_each_difference_is_reported(tmp_path):
    from transformers import AutoTokenizer

    loaded = AutoTokenizer.from_pretrained(trained(tmp_path / "old", add_bos=True))
    original = open_tokenizer(loaded, view=View.FILES_AND_CLASS)
    other = open_tokenizer(trained(tmp_path / "other", unk_token="<u>")).folder
    with pytest.warns(UserWarning) as caught:
        save_derived(other, original, FolderOutput(tmp_path / "new"))
    report = "\n".join(str(warning.message) for warning in caught)
    assert "unk_token is '<u>' here, and '<unk>' in the original" in report
    assert "the tokens around a text" in report


@pytest.mark.skipif(not TRANSFORMERS, reason="needs transformers")
@pytest.mark.filterwarnings("ignore::UserWarning")
@pytest.mark.parametrize(("model", "keeps_class"), [("bpe", True), ("unigram", False)])
def test_a_class_is_named_only_for_its_own_kind_of_model(model, keeps_class, tmp_path):
    """transformers 4 would load either, and 5 would make a BPE model of the Unigram pieces."""
    folder = with_class(byte_level(tmp_path, pre_tokenizer="bytes"), "GPT2Tokenizer")
    huf.train(texts=W, output=tmp_path / "new", vocab_size=400, template=folder, model=model)
    config = json.loads((tmp_path / "new" / "tokenizer_config.json").read_bytes())
    assert (config["tokenizer_class"] == "GPT2Tokenizer") == keeps_class


@needs_transformers
@pytest.mark.filterwarnings("ignore::UserWarning")
def test_a_models_config_that_would_override_the_result_is_reported(tmp_path):
    folder = with_class(byte_level(tmp_path), "Qwen2Tokenizer")
    (folder / "config.json").write_text('{"model_type": "qwen2"}')
    with pytest.warns(UserWarning, match="Beside the model's config.json"):
        huf.train(
            texts=W, output=tmp_path / "new", vocab_size=400, template=folder, model="unigram"
        )


@needs_transformers
def test_a_folder_with_only_the_older_files_is_resized(tmp_path):
    folder = with_class(byte_level(tmp_path, pre_tokenizer="bytes"), "GPT2Tokenizer")
    huf.load_tokenizer(folder).model.save(str(folder))
    (folder / "tokenizer.json").unlink()
    assert tokens(resized(folder, ["the value"], 400), "the value") == ["the", "Ġvalue"]
