import json
import re

import pytest
from tokenizers import Tokenizer

from hf_unigram_fix import convert, verify
from hf_unigram_fix.interop.sentencepiece import convert as module

from ..support import (
    IS_VERSION_1,
    encode,
    needs_transformers,
    prose,
    real,
    shared,
    train_sentencepiece,
    write_model,
)


@pytest.fixture(scope="module")
def model(tmp_path_factory):
    options = {"normalization_rule_name": "identity", "user_defined_symbols": ["[UNUSED]"]}
    path = tmp_path_factory.mktemp("model") / "tokenizer.model"
    path.write_bytes(train_sentencepiece(prose(), **options).SerializeToString())
    return path


def test_the_report_keeps_proof_and_test_apart(run, model, tmp_path):
    wrote, proved, tested = run("convert", model.parent, "-o", tmp_path).out.splitlines()
    assert "standard file" in wrote
    assert proved.startswith("Proved, for the merge stage")
    assert tested.startswith("Tested, for all stages: 0 of")
    assert run("verify", model, tmp_path).status == 0


def test_a_folders_added_tokens_and_chat_template_stay(model, tmp_path):
    (tmp_path / "tokenizer.model").write_bytes(model.read_bytes())
    listed = {
        "3": {"content": "<|end|>", "special": True},
        "602": {"content": "plain", "normalized": True},
    }
    config = {
        "added_tokens_decoder": listed,
        "chat_template": "{{ 1 }}",
        "eos_token": "<|end|>",
        "pad_token": "<pad>",
    }
    (tmp_path / "tokenizer_config.json").write_text(
        json.dumps(config | {"tokenizer_class": "LlamaTokenizer"})
    )
    (tmp_path / "added_tokens.json").write_text('{"<pad>": 600}')
    assert "'<|end|>' takes the id of '[UNUSED]'" in convert(tmp_path, tmp_path / "out").notes[0]
    tokenizer = Tokenizer.from_file(str(tmp_path / "out" / "tokenizer.json"))
    assert encode(tokenizer, "<|end|><pad>plainthe") == [3, 600, 602, *real(model).encode("the")]
    saved = json.loads((tmp_path / "out" / "tokenizer_config.json").read_bytes())
    assert (
        saved.items()
        >= {
            "chat_template": "{{ 1 }}",
            "eos_token": "<|end|>",
            "pad_token": "<pad>",
            "bos_token": "<s>",
        }.items()
    )
    assert saved["tokenizer_class"] == "PreTrainedTokenizerFast"


def test_standard_says_how_the_file_differs(run, cyclic_model, tmp_path):
    shown = run("convert", cyclic_model, "-o", tmp_path / "out", "--standard").out
    assert "NOT exact" in shown
    assert re.search("counter-example to the merge list: '(aba|bab)'", shown)
    assert run("verify", cyclic_model, tmp_path / "out").status == 1


def test_a_conversion_that_sentencepiece_contradicts_is_not_written(
    run, model, tmp_path, monkeypatch
):
    monkeypatch.setattr(
        module, "sentencepiece_as_published", lambda *model: lambda texts: [[1]] * len(texts)
    )
    assert "nothing was written" in run("convert", model, "-o", tmp_path / "out").err
    assert not (tmp_path / "out").exists()


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (lambda whole: whole[: len(whole) // 2], "cut off"),
        (
            lambda _: b"version https://git-lfs.github.com/spec/v1\noid sha256:00\nsize 9\n",
            "Git LFS pointer",
        ),
        (lambda _: b"IQ== 0\nIg== 1\nIw== 2\n", "tiktoken"),
        (lambda _: b'{\n  "version": "1.0"}', "JSON"),
        (
            lambda _: train_sentencepiece(prose(), model_type="char").SerializeToString(),
            "unsupported model type 'char'",
        ),
    ],
)
def test_a_bad_model_is_named_and_nothing_is_written(content, cause, run, model, tmp_path):
    (tmp_path / "bad.model").write_bytes(content(model.read_bytes()))
    result = run("convert", tmp_path / "bad.model", "-o", tmp_path / "out")
    assert result.status == 2
    assert "bad.model" in result.err
    assert cause in result.err
    assert not (tmp_path / "out").exists()


@pytest.mark.slow
def test_verify_catches_merges_ranked_by_id(run, tmp_path):
    path = shared("models/llama2.model")
    convert(path, tmp_path)
    saved = json.loads((tmp_path / "tokenizer.json").read_bytes())
    saved["model"]["merges"].sort(key=lambda pair: saved["model"]["vocab"]["".join(pair)])
    (tmp_path / "tokenizer.json").write_text(json.dumps(saved))
    (tmp_path / "code.py").write_text("if x:\n    y\n")
    result = run("verify", path, tmp_path / "tokenizer.json", tmp_path / "code.py", "--json")
    report = json.loads(result.out)
    assert result.status == 1
    assert report["share"] == report["differing"] / report["texts"] > 0
    assert report["groups"]["texts of the files"] == {"texts": 2, "differing": 1}
    smallest = report["examples"][0]
    assert len(smallest["text"]) == 2
    assert smallest["expected_ids"] == real(path).encode(smallest["text"]) != smallest["actual_ids"]


@needs_transformers
@pytest.mark.slow
def test_verify_catches_the_llama_class_on_code(run, tmp_path):
    path = shared("models/llama2.model")
    (tmp_path / "tokenizer.model").write_bytes(path.read_bytes())
    (tmp_path / "tokenizer_config.json").write_text('{"tokenizer_class": "LlamaTokenizer"}')
    result = verify(path, tmp_path, [json.__file__.replace("__init__", "decoder")])
    assert result.loaded_as == "LlamaTokenizer"
    blocks = result.groups["blocks of 20 texts"]
    assert blocks["differing"] > blocks["texts"] / 2


def test_verify_leaves_a_tokenizer_object_alone(tmp_path):
    path = write_model(tmp_path / "m.model", {"a": -1, "b": -1, "ab": -2})
    convert(path, tmp_path)
    tokenizer = Tokenizer.from_file(str(tmp_path / "tokenizer.json"))
    assert verify(path, tokenizer).differing == 0
    assert IS_VERSION_1 or not tokenizer.encode_special_tokens


@needs_transformers
def test_verify_sees_a_class_that_a_models_config_forces(model, tmp_path):
    convert(model, tmp_path)
    (tmp_path / "config.json").write_text('{"model_type": "qwen2"}')
    assert verify(model, tmp_path).differing


@needs_transformers
def test_named_templates_and_tokens_reach_transformers(model, tmp_path):
    from transformers import AutoTokenizer

    (tmp_path / "tokenizer.model").write_bytes(model.read_bytes())
    (tmp_path / "added_tokens.json").write_text('{"<image>": 600}')
    (tmp_path / "tokenizer_config.json").write_text(
        '{"extra_special_tokens": {"image_token": "<image>"}}'
    )
    (tmp_path / "chat_template.jinja").write_text("a")
    (tmp_path / "additional_chat_templates").mkdir()
    (tmp_path / "additional_chat_templates" / "tool_use.jinja").write_text("b")
    convert(tmp_path, tmp_path / "out")
    loaded = AutoTokenizer.from_pretrained(tmp_path / "out")
    assert (loaded.image_token_id, loaded.chat_template) == (600, {"default": "a", "tool_use": "b"})
