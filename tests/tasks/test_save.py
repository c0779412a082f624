import json
import os
import re

import pytest
import tokenizers
from tokenizers import Tokenizer

from hf_unigram_fix import InputError, from_sentencepiece, load_tokenizer, save_tokenizer

from ..support import (
    ROOT,
    contents,
    corpus,
    encode,
    encode_all,
    needs_1x,
    needs_transformers,
    pieces,
    prose,
    python,
    python_with_023,
    real,
    runnable,
    train,
)

IN_A_PIPELINE = """
import json, sys
from tokenizers import Tokenizer
from transformers import AutoTokenizer, GPT2Config, GPT2LMHeadModel, pipeline

file, folder, texts = json.load(sys.stdin)
tokenizer = AutoTokenizer.from_pretrained(folder)
model = GPT2LMHeadModel(GPT2Config(vocab_size=len(tokenizer), n_layer=1, n_embd=8, n_head=1))
(result,) = pipeline("text-generation", model, tokenizer=folder)(texts[0], max_new_tokens=3)
plain = [one.ids for one in Tokenizer.from_file(file).encode_batch(texts)]
print(json.dumps([plain, tokenizer(texts)["input_ids"], result["generated_text"]]))
"""


@pytest.fixture(scope="module")
def trained():
    return train(prose()[:500], 300, special_tokens=["<unk>", "</s>"])


@pytest.fixture(scope="module")
def readmes_example(tmp_path_factory):
    place = tmp_path_factory.mktemp("readme")
    code = re.search(r"```python\n(.*?)```", (ROOT / "README.md").read_text("utf-8"), re.DOTALL)[1]
    (place / "corpus.txt").write_text("\n".join(corpus("pride.train")), "utf-8")
    result = python("-c", code, cwd=place)
    assert result.returncode == 0, result.stderr
    return place / "my-unigram"


@pytest.mark.compiled
def test_the_readmes_example_learns_words_and_loses_no_text(readmes_example):
    tokenizer = load_tokenizer(readmes_example)
    learned = [piece.strip("▁") for piece in pieces(tokenizer) if not piece.startswith("<")]
    assert "Elizabeth" in learned
    assert [piece for piece in learned if re.search(r"[a-zA-Z]\W|\W[a-zA-Z]|.\n|\n.", piece)] == []
    text = "Mrs. GARDINER.”\nIt costs 12 €,  or 語."
    assert runnable(tokenizer).decode(encode(tokenizer, text)) == text


@needs_1x
@pytest.mark.slow
@pytest.mark.also_on_1x
def test_what_1x_saved_runs_in_a_pipeline_of_the_other_environment(readmes_example, tmp_path):
    tokenizer = load_tokenizer(readmes_example)
    save_tokenizer(tokenizer, tmp_path / "alone.json")
    texts = ["It costs 12 €", *prose()[:200], "a</s>b"]
    question = json.dumps([str(tmp_path / "alone.json"), str(readmes_example), texts])
    plain, loaded, generated = json.loads(python_with_023("-c", IN_A_PIPELINE, input=question))
    assert plain == loaded == encode_all(tokenizer, texts, specials=True)
    assert generated.startswith(texts[0])


def test_a_file_is_in_format_1_and_a_folder_has_a_config(trained, tmp_path):
    save_tokenizer(trained, tmp_path / "alone.json")
    save_tokenizer(trained, str(tmp_path / "folder"))
    for path in (tmp_path / "alone.json", tmp_path / "folder" / "tokenizer.json"):
        assert json.loads(path.read_bytes())["version"] == "1.0"
        loaded = Tokenizer.from_file(str(path))
        assert encode_all(loaded, prose()[:300]) == encode_all(trained, prose()[:300])
    config = json.loads((tmp_path / "folder" / "tokenizer_config.json").read_bytes())
    assert (config["unk_token"], config["eos_token"]) == ("<unk>", "</s>")


@pytest.mark.parametrize("name", ["alone.json", "folder"])
def test_an_adapter_is_saved_as_one(name, cyclic_model, tmp_path):
    save_tokenizer(from_sentencepiece(cyclic_model), tmp_path / name)
    assert encode(load_tokenizer(tmp_path / name), "aba bab") == real(cyclic_model).encode(
        "aba bab"
    )


@needs_transformers
def test_a_tokenizer_of_transformers_keeps_its_settings(trained, tmp_path):
    from transformers import AutoTokenizer, PreTrainedTokenizerFast

    settings = {"pad_token": "</s>", "padding_side": "left", "chat_template": "{{ messages }}"}
    save_tokenizer(PreTrainedTokenizerFast(tokenizer_object=trained, **settings), tmp_path)
    loaded = AutoTokenizer.from_pretrained(tmp_path)
    assert {key: getattr(loaded, key) for key in settings} == settings


def test_it_replaces_a_tokenizer_and_no_other_file(trained, tmp_path):
    target = tmp_path / "tokenizer.json"
    train(["abc abd"], 7).save(str(target))
    save_tokenizer(trained, target)
    assert (os.listdir(tmp_path), len(pieces(load_tokenizer(target)))) == ([target.name], 300)

    others = {"config.json": '{"model_type": "t5"}', "data.json": '[{"text": "a"}]', "a.txt": "a"}
    for name, content in others.items():
        (tmp_path / name).write_text(content)
        with pytest.raises(InputError, match="would be lost"):
            save_tokenizer(trained, tmp_path / name)
        assert (tmp_path / name).read_text() == content


@pytest.mark.parametrize("reason", ["weights", "link"])
def test_a_tokenizer_that_something_depends_on_is_kept(reason, trained, tmp_path):
    target = tmp_path / "tokenizer.json"
    old = train(["abc abd"], 7).to_str()
    if reason == "weights":
        (tmp_path / "model.safetensors").write_bytes(b"weights")
    else:
        target.symlink_to(tmp_path / "blob")
    target.write_text(old, "utf-8")
    with pytest.warns(UserWarning, match="tokenizer.json.old"):
        save_tokenizer(trained, target)
    assert (tmp_path / "tokenizer.json.old").read_text("utf-8") == old
    assert len(pieces(load_tokenizer(target))) == 300


def test_swapped_arguments_are_named(trained, tmp_path):
    with pytest.raises(TypeError, match="path must be"):
        save_tokenizer(tmp_path, trained)
    with pytest.raises(TypeError, match="load_tokenizer"):
        save_tokenizer("tokenizer.json", tmp_path)


def of_digits(pattern=None, **syntax):
    vocab = {piece: id_ for id_, piece in enumerate([*"0123456789", "34"])}
    tokenizer = Tokenizer(tokenizers.models.BPE(vocab, [("3", "4")]))
    if pattern:
        tokenizer.pre_tokenizer = tokenizers.pre_tokenizers.Split(
            tokenizers.Regex(pattern, **syntax)
        )
    return tokenizer


@needs_1x
def test_what_format_1_cannot_hold_is_refused(tmp_path):
    spaces = of_digits()
    spaces.piece_normalizer = tokenizers.piece_normalizers.Metaspace(whitespace_match="any_unicode")
    control = of_digits()
    control.add_tokens([tokenizers.AddedToken("<go>", control=True)])
    causes = {"piece normalizer": spaces, "control token": control}
    causes["Oniguruma"] = of_digits(r"\p{N}{1,3}+")
    for cause, tokenizer in causes.items():
        with pytest.raises(InputError, match=cause):
            save_tokenizer(tokenizer, tmp_path / "tokenizer.json")
    with pytest.raises(TypeError, match="compiled from"):
        save_tokenizer(of_digits().compile(), tmp_path / "tokenizer.json")
    assert contents(tmp_path) == {}

    control.add_tokens([tokenizers.AddedToken("<go>", control=False)])
    save_tokenizer(control, tmp_path / "tokenizer.json")
    for tokenizer in (of_digits(r"(?>\p{N}{1,3})", syntax="oniguruma"), of_digits(r"\p{N}{1,3}")):
        save_tokenizer(tokenizer, tmp_path / "tokenizer.json")
        assert encode(load_tokenizer(tmp_path), "1234") == [1, 2, 3, 4]
