"""`export --converter`: from a model's folder to a file that the real llama.cpp runs alike."""

import json
import shutil
from itertools import pairwise

import pytest
import torch
import transformers as tf

from hf_unigram_fix import InputError, export, resize, train, verify
from hf_unigram_fix.transformers import resize_model

from ..support import contents, corpus, hub_file, prose
from .real import converter_folder, llama_server

SMOLLM = "HuggingFaceTB/SmolLM2-135M-Instruct"
CHAT = [{"role": "user", "content": "Is 2010 a year, Mr. Darcy?"}]
TURNS = "{% for m in messages %}<|{{ m.role }}|>{{ m.content }}END{% endfor %}<|assistant|>"
ROLES = ["<|user|>", "<|assistant|>", "<|system|>", "<|tool|>"]
TINY = {"hidden_size": 64, "intermediate_size": 64, "num_hidden_layers": 1, "head_dim": 32}
TINY |= {"num_attention_heads": 2, "num_key_value_heads": 2, "tie_word_embeddings": False}

# By architecture: the options of the tokenizer, and the tokens that stop the model.
MODELS = {
    "Llama": (
        {
            "model": "bpe",
            "bos_token": "<s>",
            "add_bos": True,
            "chat_template": TURNS.replace("END", "<|done|>"),
        },
        ["<|done|>", "</s>", "<|tool|>"],
    ),
    "Qwen2": (
        {
            "preset": "byte-level",
            "chat_template": "{{ bos_token }}" + TURNS.replace("END", "<|done|>"),
        },
        ["<|done|>", "<|endoftext|>"],
    ),
    "Glm4": (
        {"preset": "byte-level", "pattern": "llama3", "chat_template": TURNS.replace("END", "")},
        ["<|endoftext|>", "<|user|>", "<|observation|>"],
    ),
}


def scripted_model(architecture, tokenizer, scripts, stops):
    """A model whose next token depends only on the last. It recites each list of ids."""
    ids = {"bos_token_id": None, "pad_token_id": None, "eos_token_id": stops}
    config = getattr(tf, f"{architecture}Config")(vocab_size=len(tokenizer) + 9, **TINY, **ids)
    model = getattr(tf, f"{architecture}ForCausalLM")(config)
    steps = dict(pair for script in scripts for pair in pairwise(script))
    with torch.no_grad():
        for name, weights in model.named_parameters():
            weights.fill_("norm" in name)
        model.get_input_embeddings().weight[:, -1] = 0.01
        for column, (before, after) in enumerate(steps.items()):
            model.get_input_embeddings().weight[before, column] = 1
            model.lm_head.weight[after, column] = 5
    return model


@pytest.mark.slow
@pytest.mark.filterwarnings("ignore:Beside the config.json of a qwen2")
@pytest.mark.parametrize("architecture", MODELS)
def test_a_tiny_model_chats_prints_and_stops_as_in_transformers(architecture, run, tmp_path):
    options, stop_tokens = MODELS[architecture]
    options = options | {"special_tokens": list(dict.fromkeys([*ROLES, *stop_tokens]))}
    options |= {"user_symbols": [" Darcy", "<b>"], "show_progress": False}
    train(texts=prose()[:3000], output=tmp_path / "trained", vocab_size=800, **options)
    tokenizer = tf.AutoTokenizer.from_pretrained(tmp_path / "trained")

    def ids_of(text):
        return tokenizer.encode(text, add_special_tokens=False)

    stops = tokenizer.convert_tokens_to_ids(stop_tokens)
    answer = ids_of("<|assistant|>The Darcy<b> 語\n    x")
    cues = [ids_of(f"{number}{'QZJ'[number]}") for number in range(len(stops))]
    scripts = [
        [*answer, stops[0]],
        *([*cue, stop, answer[1]] for cue, stop in zip(cues, stops, strict=True)),
    ]
    model = scripted_model(architecture, tokenizer, scripts, stops)
    folder = tmp_path / "model"
    model.save_pretrained(folder)
    tokenizer.save_pretrained(folder)  # This leaves our tokenizer.model behind.

    before = contents(tmp_path)
    result = run("export", folder, "-o", tmp_path / "model.gguf", "--converter", converter_folder())
    assert result.status == 0, result.err
    assert contents(tmp_path).keys() - before.keys() == {"model.gguf"}
    assert verify(tmp_path / "model.gguf", folder).exact

    prompt = tokenizer.apply_chat_template(CHAT, add_generation_prompt=True, return_tensors="pt")
    prompt_ids = prompt["input_ids"][0].tolist()
    generated = model.generate(**prompt, max_new_tokens=40)[0, len(prompt_ids) :]
    expected = tokenizer.decode(generated, skip_special_tokens=True)
    assert expected == "The Darcy<b> 語\n    x"
    with llama_server(tmp_path / "model.gguf") as post:
        text = post("/apply-template", messages=CHAT)["prompt"]
        assert post("/tokenize", content=text, add_special=True)["tokens"] == prompt_ids
        reply = post("/v1/chat/completions", messages=CHAT, temperature=0, max_tokens=40)
        assert reply["usage"]["prompt_tokens"] == len(prompt_ids)
        assert reply["choices"][0]["message"]["content"] == expected
        for cue in cues:
            reply = post("/completion", prompt=cue[:1], temperature=0, n_predict=9)
            assert (reply["content"], reply["stop_type"]) == (tokenizer.decode(cue[1:]), "eos")


@pytest.mark.slow
@pytest.mark.filterwarnings("ignore:.*(config.json|combining marks|lacks)")
def test_a_grown_chat_model_answers_as_in_transformers(tmp_path):
    hub_file(SMOLLM, "model.safetensors")
    folder = tmp_path / "grown"
    resize(SMOLLM, output=folder, texts=corpus("cjk.test"), vocab_size=50_000, show_progress=False)
    old, new = map(tf.AutoTokenizer.from_pretrained, (SMOLLM, folder))
    model = tf.AutoModelForCausalLM.from_pretrained(SMOLLM, dtype=torch.float32)
    resize_model(model, old, new)
    model.save_pretrained(folder)
    assert export(folder, tmp_path / "model.gguf", converter=converter_folder()).exact

    chat = [{"role": "user", "content": "What is the capital of France? パッケージ"}]
    prompt = new.apply_chat_template(chat, add_generation_prompt=True, return_tensors="pt")
    prompt_ids = prompt["input_ids"][0].tolist()
    assert max(prompt_ids) >= len(old)
    generated = model.generate(**prompt, max_new_tokens=8, do_sample=False)[0, len(prompt_ids) :]
    with llama_server(tmp_path / "model.gguf") as post:
        text = post("/apply-template", messages=chat)["prompt"]
        assert post("/tokenize", content=text, add_special=True)["tokens"] == prompt_ids
        reply = post("/v1/chat/completions", messages=chat, temperature=0, max_tokens=8)
    assert reply["choices"][0]["message"]["content"] == new.decode(generated, True)
    assert "Paris" in new.decode(generated)
    shutil.rmtree(tmp_path)  # It holds a gigabyte.


@pytest.fixture
def model_folder(tmp_path):
    folder = tmp_path / "model"
    options = {"preset": "byte-level", "show_progress": False}
    train(texts=prose()[:500], output=folder, vocab_size=400, **options)
    (folder / "config.json").write_text("{}")
    (folder / "model.safetensors").write_bytes(b"weights")
    return folder


FAILS_LATE = """
import sys
if __name__ == "__main__":
    open(sys.argv[sys.argv.index("--outfile") + 1], "w").write("half a draft")
    sys.exit("Model \\x1b[2JFoo is not supported")
"""


@pytest.mark.parametrize(
    ("script", "cause"),
    [
        (None, "convert_hf_to_gguf.py does not exist"),
        ("import a_missing_package", "No module named 'a_missing_package'"),
        (FAILS_LATE, r"Model \x1b[2JFoo is not supported"),
        ("print('All is well')", "wrote no model"),
    ],
)
def test_a_converter_that_fails_shows_its_cause_and_leaves_nothing(
    script, cause, model_folder, run, tmp_path
):
    (clone := tmp_path / "clone").mkdir()
    if script is not None:
        (clone / "convert_hf_to_gguf.py").write_text(script)
    before = sorted(tmp_path.rglob("*"))
    result = run("export", model_folder, "-o", tmp_path / "new" / "x.gguf", "--converter", clone)
    assert result.status == 2
    assert cause in result.err
    assert sorted(tmp_path.rglob("*")) == before


WRITES_ROWS = """
import sys, gguf, numpy
if __name__ == "__main__":
    writer = gguf.GGUFWriter(sys.argv[-1], "llama")
    writer.add_tensor("token_embd.weight", numpy.zeros(({rows}, 32), numpy.float32))
    writer.write_header_to_file(), writer.write_kv_data_to_file(), writer.write_tensors_to_file()
"""


@pytest.mark.parametrize("size", [350, 420])
@pytest.mark.filterwarnings("ignore")
def test_weights_that_were_not_moved_are_refused(size, model_folder, tmp_path):
    resize(model_folder, texts=prose(), output=model_folder, vocab_size=size, show_progress=False)
    shutil.rmtree(model_folder / "tokenizer.old")
    (tmp_path / "convert_hf_to_gguf.py").write_text(WRITES_ROWS.format(rows=400))
    with pytest.raises(InputError, match=f"{size} tokens.* are for 400"):
        export(model_folder, tmp_path / "x.gguf", converter=tmp_path)
    (tmp_path / "convert_hf_to_gguf.py").write_text(WRITES_ROWS.format(rows=size))
    assert export(model_folder, tmp_path / "x.gguf", converter=tmp_path).exact


@pytest.mark.parametrize("is_retrained", [True, False])
@pytest.mark.filterwarnings("ignore")
def test_a_tokenizer_that_came_after_the_weights_is_refused(is_retrained, model_folder, tmp_path):
    """The sizes fit: the new vocabulary is as large as the old, or it fills spare rows."""
    (tmp_path / "convert_hf_to_gguf.py").write_text(WRITES_ROWS.format(rows=464))
    options = {"texts": prose()[500:900], "output": model_folder, "show_progress": False}
    if is_retrained:
        train(vocab_size=400, preset="byte-level", **options)
    else:
        resize(model_folder, add=50, **options)
    with pytest.raises(InputError, match=r"saved with the tokenizer that is now in .*\.old"):
        export(model_folder, tmp_path / "x.gguf", converter=tmp_path)
    (model_folder / "model.safetensors").write_bytes(b"moved weights")
    assert export(model_folder, tmp_path / "x.gguf", converter=tmp_path).exact


def test_an_added_token_without_a_row_is_left_out(model_folder, tmp_path):
    tokenizer = tf.AutoTokenizer.from_pretrained(model_folder)
    tokenizer.add_tokens(["<image_soft_token>"], special_tokens=True)
    tokenizer.save_pretrained(model_folder)
    (tmp_path / "convert_hf_to_gguf.py").write_text(WRITES_ROWS.format(rows=400))
    with pytest.warns(UserWarning, match="no row for <image_soft_token>"):
        assert export(model_folder, tmp_path / "x.gguf", converter=tmp_path).exact
        assert export(model_folder, tmp_path / "y.gguf", into=tmp_path / "x.gguf").exact
        assert verify(tmp_path / "y.gguf", model_folder).exact


@pytest.mark.parametrize("start", ["", "{{ bos_token }}"])
def test_the_chat_template_that_a_file_keeps_decides_on_the_start_token(start, tmp_path):
    options = {"texts": prose()[:500], "vocab_size": 400, "model": "bpe", "add_bos": True}
    train(output=tmp_path / "plain", show_progress=False, **options)
    shutil.copytree(tmp_path / "plain", chat := tmp_path / "chat")
    (chat / "chat_template.jinja").write_text(start + "[user]{{ messages[0].content }}")
    (chat / "config.json").write_text("{}")
    (tmp_path / "convert_hf_to_gguf.py").write_text(WRITES_ROWS.format(rows=400))
    export(chat, tmp_path / "x.gguf", converter=tmp_path)
    export(tmp_path / "plain", tmp_path / "y.gguf", into=tmp_path / "x.gguf")
    assert verify(tmp_path / "y.gguf", chat).exact


@pytest.mark.slow
def test_an_encoder_gets_the_key_that_the_converter_writes_with_its_own_tokenizer(tmp_path):
    options = {"preset": "byte-level", "bos_token": "<s>", "pad_token": "<pad>", "add_bos": True}
    train(texts=prose()[:500], output=tmp_path, vocab_size=400, show_progress=False, **options)
    sizes = {name: TINY[name] for name in ("hidden_size", "intermediate_size", "num_hidden_layers")}
    config = tf.XLMRobertaConfig(vocab_size=400, num_attention_heads=2, type_vocab_size=1, **sizes)
    tf.XLMRobertaModel(config).save_pretrained(tmp_path)
    export(tmp_path, tmp_path / "x.gguf", converter=converter_folder())
    with llama_server(tmp_path / "x.gguf", "--embeddings", "--pooling", "mean") as post:
        assert len(post("/v1/embeddings", input="The class")["data"][0]["embedding"]) == 64


def test_what_is_no_model_or_no_gguf_is_refused_before_the_converter_runs(model_folder, tmp_path):
    (tmp_path / "convert_hf_to_gguf.py").write_text("raise SystemExit('It ran.')")
    with pytest.raises(InputError, match=r"NAME\.gguf"):
        export(model_folder, tmp_path / "x.model", converter=tmp_path)
    with pytest.raises(InputError, match="Drop one"):
        export(model_folder, tmp_path / "x.gguf", converter=tmp_path, into=tmp_path / "y.gguf")
    with pytest.warns(UserWarning, match="add --converter"):
        export(model_folder, tmp_path / "x.gguf")

    saved = json.loads((model_folder / "tokenizer.json").read_bytes())
    (model_folder / "tokenizer.json").write_text(
        json.dumps(saved | {"normalizer": {"type": "NFC"}})
    )
    with pytest.raises(InputError, match="does not normalize"):
        export(model_folder, tmp_path / "x.gguf", converter=tmp_path)
    (model_folder / "config.json").unlink()
    with pytest.raises(InputError, match="save_pretrained"):
        export(model_folder, tmp_path / "x.gguf", converter=tmp_path)
