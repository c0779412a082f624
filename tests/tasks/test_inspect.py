import json

import pytest

from hf_unigram_fix import inspect_tokenizer, load_tokenizer, train

from ..support import encode, prose


@pytest.mark.parametrize(
    ("options", "model", "exact_in"),
    [
        ({}, "Unigram with byte fallback", {"sentencepiece"}),
        ({"model": "bpe"}, "BPE with byte fallback", {"sentencepiece", "llama.cpp", "javascript"}),
        ({"preset": "byte-level"}, "Byte-level BPE", {"tiktoken", "llama.cpp", "javascript"}),
        ({"pattern": "o200k"}, "Byte-level BPE", {"tiktoken", "javascript"}),
    ],
)
def test_it_says_what_a_tokenizer_is_and_where_it_runs(options, model, exact_in, run, tmp_path):
    train(texts=prose()[:2000], output=tmp_path, vocab_size=700, show_progress=False, **options)
    report = json.loads(run("inspect", tmp_path, "the naïve class", "--json").out)

    assert (report["model"], report["size"]) == (model, 700)
    assert report["texts"][0]["ids"] == encode(load_tokenizer(tmp_path), "the naïve class")
    runs_in = report["runs_in"]
    assert list(runs_in) == ["tokenizers", "sentencepiece", "tiktoken", "llama.cpp", "javascript"]
    assert {name for name in runs_in if runs_in[name]["exact"]} == {"tokenizers", *exact_in}
    assert all(verdict["reason"] for verdict in runs_in.values())
    assert bool(report["warnings"]) == model.startswith("Unigram")


def test_an_untested_runtime_gets_neither_a_yes_nor_a_no(run, trained_folder, tmp_path):
    options = {"preset": "byte-level", "normalize": "nfc", "show_progress": False}
    train(texts=prose()[:2000], output=tmp_path, vocab_size=400, **options)

    assert "  javascript     ?  " in run("inspect", tmp_path).out
    verdict = inspect_tokenizer(tmp_path).runs_in["javascript"]
    assert (verdict.exact, verdict.tested) == (False, False)
    # Unigram with byte fallback is known to differ there.
    assert "  javascript     no " in run("inspect", trained_folder).out


def test_pieces_and_texts_stay_text_in_a_terminal(run, tmp_path):
    train(texts=prose()[:2000], output=tmp_path, vocab_size=400, preset="byte-level")
    result = run("inspect", tmp_path, "a\x1b[2J", "--pieces")
    assert "\x1b" not in result.out
    assert "\n28\t\\x1b\n" in result.out
    assert result.out.splitlines()[-1].startswith("399\t")


def test_it_takes_an_object_and_a_single_text(trained_folder):
    result = inspect_tokenizer(load_tokenizer(trained_folder), "the class")
    assert "".join(result.texts[0].pieces) == "the▁class"
    assert result.special_tokens == {"<unk>": 0, "<s>": 1, "</s>": 2, "<pad>": 3}
    assert result.pieces is None


@pytest.mark.parametrize("options", [{"preset": "byte-level"}, {}])
def test_only_who_has_no_model_yet_is_told_to_train_another_tokenizer(options, run, tmp_path):
    train(texts=prose()[:2000], output=tmp_path, vocab_size=400, show_progress=False, **options)
    assert "Train with" in run("inspect", tmp_path).out
    (tmp_path / "config.json").write_text("{}")
    shown = run("inspect", tmp_path).out
    assert ("Train" in shown, "--preset" in shown) == (False, False)
