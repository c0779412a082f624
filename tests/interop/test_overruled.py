"""Folders that `AutoTokenizer` loads otherwise than they are saved, or that only it can load."""

import json
import shutil

import pytest

from hf_unigram_fix import InputError, evaluate, export, inspect_tokenizer, load_tokenizer, train
from hf_unigram_fix.interop.overruled import OVERRULING_MODEL_TYPES

from ..support import TRANSFORMERS, hub_file, needs_transformers, prose

REMEDY = "PreTrainedTokenizerFast.from_pretrained"


def train_into(folder, **options):
    train(texts=prose()[:2000], output=folder, vocab_size=700, show_progress=False, **options)


@pytest.mark.parametrize(
    ("model_type", "options"), [("qwen2", {"model": "bpe"}), ("qwen3_5", {"preset": "plain"})]
)
def test_each_command_names_the_config_that_overrules(model_type, options, run, tmp_path):
    train_into(tmp_path, **options)
    (tmp_path / "config.json").write_text(json.dumps({"model_type": model_type}))
    for call in (
        lambda: load_tokenizer(tmp_path),
        lambda: evaluate(tmp_path, texts=["It is"]),
        lambda: train_into(tmp_path, **options),
    ):
        with pytest.warns(UserWarning, match=REMEDY):
            call()
    assert REMEDY in run("inspect", tmp_path).err

    if TRANSFORMERS >= 5 and model_type == "qwen2":
        import transformers as tf

        for loader, text in ((tf.AutoTokenizer, "Itis"), (tf.PreTrainedTokenizerFast, "It is")):
            tokenizer = loader.from_pretrained(tmp_path)
            assert tokenizer.decode(tokenizer.encode("It is")) == text


@needs_transformers
@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("model_type", ["llama", "qwen2"])
def test_a_folder_that_loads_as_it_is_saved_gets_no_warning(model_type, tmp_path):
    train_into(tmp_path, pattern="qwen2", normalize="nfc")
    (tmp_path / "config.json").write_text(json.dumps({"model_type": model_type}))
    assert inspect_tokenizer(tmp_path).size == 700


@needs_transformers
def test_our_list_of_model_types_is_that_of_transformers():
    from transformers.models.auto import tokenization_auto as auto

    generic = {None, "TokenizersBackend", "PythonBackend", "MistralCommonBackend"}
    overruling = {
        name
        for name in auto.MODELS_WITH_INCORRECT_HUB_TOKENIZER_CLASS
        if auto.TOKENIZER_MAPPING_NAMES.get(name) not in generic
    }
    assert overruling == set(OVERRULING_MODEL_TYPES)


@needs_transformers
@pytest.mark.slow
@pytest.mark.parametrize(
    ("name", "files", "size"),
    [
        ("distilbert/distilgpt2", ["vocab.json", "merges.txt", "config.json"], 50_257),
        ("google-bert/bert-base-uncased", ["vocab.txt", "config.json"], 30_522),
    ],
)
def test_every_command_opens_a_folder_of_the_older_files(name, files, size, tmp_path):
    (folder := tmp_path / "old").mkdir()
    for file in files[:-1]:
        shutil.copy(hub_file(name, file), folder)
    with pytest.raises(InputError, match=r"has only vocab.*config\.json"):
        inspect_tokenizer(folder)

    shutil.copy(hub_file(name, files[-1]), folder)
    assert evaluate(folder, texts=["It is"]).tokenizers[0].sources[0].tokens == 2
    if "merges.txt" in files:
        assert export(folder, tmp_path / "x.tiktoken").exact
    else:
        assert inspect_tokenizer(folder).size == size
