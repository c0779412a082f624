"""`adapt` on tiny models: the folder that it writes, its report, and what it refuses."""

import json
import math
import shutil
from pathlib import Path

import pytest
import torch
import transformers as tf
from safetensors.torch import load_file, save_file

import hf_unigram_fix as huf
from hf_unigram_fix.measuring import half_precision, model_quality
from hf_unigram_fix.transformers import adapt, resize_model

from ..support import FIXTURES, W, contents, prose
from ..vocabularies import ids_in, write_tokenizer

pytestmark = pytest.mark.compiled

SIZES = {"hidden_size": 16, "intermediate_size": 16, "num_hidden_layers": 1}
SIZES |= {"num_attention_heads": 2, "num_key_value_heads": 2, "initializer_range": 0.5}
CHAT = "{% for m in messages %}<|user|>{{ m.content }}<|done|>{% endfor %}"
GROW = "llama corpus.txt -o out --add 30 --no-progress"


def save_model(model_class, tokenizer_folder, dtype=torch.float32, **settings):
    tokenizer = tf.AutoTokenizer.from_pretrained(tokenizer_folder)
    ids = {f"{role}_token_id": getattr(tokenizer, f"{role}_token_id") for role in ("bos", "eos")}
    config = model_class.config_class(vocab_size=len(tokenizer), **SIZES | ids | settings)
    torch.manual_seed(0)
    model_class(config).to(dtype).save_pretrained(tokenizer_folder)


@pytest.fixture(scope="module")
def models(tmp_path_factory):
    place = tmp_path_factory.mktemp("models")
    llama = write_tokenizer("bpe", place / "llama", chat_template=CHAT, add_bos=True)
    save_model(tf.LlamaForCausalLM, llama, max_position_embeddings=128)
    huf.resize(write_tokenizer("wordpiece", place / "wp"), output=place / "bert", add_words=["x"])
    save_model(tf.BertForTokenClassification, place / "bert", torch.bfloat16, num_labels=5)
    write_tokenizer("byte-level", place / "byte-level")
    write_tokenizer("unigram", place / "unigram")
    (place / "corpus.txt").write_text("\n".join(" ".join(W[n % 40 :][:9]) for n in range(400)))
    (place / "held-out.txt").write_text(
        " ".join(W[:40]) + "\n\n" + "\n".join(prose()[:12]) + " é\n"
    )
    return place


@pytest.fixture(autouse=True)
def place(models, tmp_path, monkeypatch):
    shutil.copytree(models, tmp_path, dirs_exist_ok=True)
    monkeypatch.chdir(tmp_path)


def plain_bits_per_byte(folder, text):
    model = tf.AutoModelForCausalLM.from_pretrained(folder)
    tokenizer = tf.AutoTokenizer.from_pretrained(folder)
    ids = tokenizer.encode(text, add_special_tokens=False)
    nats = 0
    for start in range(0, len(ids), 127):
        window = torch.tensor([[tokenizer.bos_token_id, *ids[start : start + 127]]])
        nats += model(window, labels=window).loss.item() * (window.shape[1] - 1)
    return len(ids), nats / math.log(2) / len(text.encode())


@pytest.mark.parametrize("change", ["corpus.txt --add 30", "--tokenizer unigram"])
def test_the_report_has_the_figures_of_a_plain_computation(change, run, monkeypatch):
    monkeypatch.setattr(model_quality, "_LEAST_FOR_LOGITS", 100_000)  # A window takes four parts.
    result = run(*f"adapt llama {change} -o out --held-out held-out.txt --json".split())
    report = json.loads(result.out)
    (source,) = report["sources"]
    assert source["name"] == "held-out.txt"
    for when, folder in {"before": "llama", "after": "out"}.items():
        tokens, bits = plain_bits_per_byte(folder, Path("held-out.txt").read_text())
        assert source[f"tokens_{when}"] == tokens > 127
        assert source[f"bits_per_byte_{when}"] == pytest.approx(bits, rel=1e-5)
        model = tf.AutoModelForCausalLM.from_pretrained(folder)
        assert report[f"parameters_{when}"] == model.num_parameters()
    assert tf.pipeline("text-generation", "out")("The", max_new_tokens=2)


def test_an_encoder_keeps_its_class_head_and_dtype_and_reports_a_cosine():
    Path("alike.txt").write_text("the object\nof a class")
    options = {"held_out": ["alike.txt", "held-out.txt"], "show_progress": False}
    result = adapt("bert", "alike.txt", "out", vocab_size=150, **options)
    old, new = (load_file(f"{folder}/model.safetensors") for folder in ("bert", "out"))
    assert old.keys() == new.keys()
    assert {tensor.dtype for tensor in new.values()} == {torch.bfloat16}
    changed = [name for name in old if not torch.equal(old[name], new[name])]
    assert changed == ["bert.embeddings.word_embeddings.weight"]
    assert tf.pipeline("token-classification", "out").model.num_labels == 5

    def means(folder):
        encoder = tf.pipeline("feature-extraction", folder)
        lines = filter(str.strip, Path("held-out.txt").read_text().splitlines())
        return torch.stack(
            [encoder(line, return_tensors=True)[0].float().mean(0) for line in lines]
        )

    alike, unlike = result.sources
    assert alike.cosine == pytest.approx(1) and alike.bits_per_byte_before is None
    cosine = torch.cosine_similarity(means("bert"), means("out")).mean().item()
    assert unlike.cosine == pytest.approx(cosine, abs=1e-3)
    assert cosine < 0.98 and result.needs_fine_tuning


def test_the_files_around_a_model_stay_and_stale_ones_go():
    kept = {
        "modules.json": '[{"path": ""}, {"path": "1_Pooling"}, {"path": "2_Dense"}]',
        "1_Pooling/config.json": "{}",
        "2_Dense/model.safetensors": "weights",
        "preprocessor_config.json": "{}",
        "LICENSE": "text",
    }
    stale = ["vocab.txt", "tf_model.h5", "onnx/model.onnx", "onnx/config.json", ".git/HEAD"]
    for name, text in (kept | dict.fromkeys(stale, "old")).items():
        Path("bert", name).parent.mkdir(exist_ok=True)
        Path("bert", name).write_text(text)
    tensors = load_file("bert/model.safetensors") | {"bert.other_head.weight": torch.ones(3)}
    del tensors["classifier.bias"]
    save_file(tensors, "bert/model.safetensors", {"format": "pt"})

    adapt("bert", output="out", add_words=["zzyzx"], show_progress=False)
    files = contents(Path("out"))
    assert {name: files[name].decode() for name in kept} == kept
    assert files.keys().isdisjoint(stale)
    assert load_file("out/model.safetensors").keys() == tensors.keys()


def test_what_is_set_aside_is_not_learned_from(run):
    texts = [f"{word}q " * 100 for word in W[:20]]  # Each word would be a piece, if it were seen.
    result = adapt("llama", texts=texts, output="out", add=110, show_progress=False)
    unlearned = [word for word in W[:20] if f"▁{word}q" not in ids_in(Path("out"))]
    (source,) = result.sources
    assert len(unlearned) == 1 and source.measured_bytes == len(texts[0])
    new = tf.AutoTokenizer.from_pretrained("out")
    assert source.tokens_after == len(new.tokenize(f"{unlearned[0]}q " * 100))

    shown = " ".join(run("adapt", *GROW.split()).out.split())
    assert "set aside from the corpus" in shown and "Other text may fare much worse" in shown


def test_the_model_runs_on_the_threads_asked_for_and_torch_gets_its_own_back():
    before = torch.get_num_threads()
    seen = set()
    with torch.nn.modules.module.register_module_forward_pre_hook(
        lambda *call: seen.add(torch.get_num_threads())
    ):
        options = {"add": 5, "num_threads": before + 1, "show_progress": False}
        adapt("llama", texts=[" ".join(W[:200])] * 20, output="out", **options)
    assert (seen, torch.get_num_threads()) == ({before + 1}, before)


def test_the_model_is_run_on_a_bounded_part_and_all_tokens_are_counted():
    Path("long.txt").write_text(text := "\n".join(prose()[:700]) + "\n")
    options = {"add_words": ["zzyzx"], "held_out": "long.txt", "show_progress": False}
    (source,) = adapt("llama", output="out", **options).sources
    assert 8188 < source.measured_bytes <= 8192 < len(text)
    assert source.tokens_before == len(tf.AutoTokenizer.from_pretrained("llama").tokenize(text))


def test_without_text_the_report_says_that_nothing_was_measured(run):
    Path("words.txt").write_text("zzyzx")
    shown = run(*["adapt", "llama", "-o", "out", "--add-words", "words.txt"]).out
    assert "was not measured" in shown and "needs fine-tuning" in shown
    shown = run(*["adapt", "llama", "-o", "out", "--rename-token", "<|done|>", "<stop>"]).out
    assert "fine-tuning" not in shown
    assert (
        contents(Path("out"))["model.safetensors"] == Path("llama/model.safetensors").read_bytes()
    )


def test_a_foreign_tokenizer_feeds_the_model_as_its_own_did():
    with pytest.warns(UserWarning, match=r"no chat template, since .* needs '<\|"):
        adapt("llama", output="out", tokenizer="unigram", show_progress=False)
    assert tf.AutoTokenizer.from_pretrained("out").tokenize("", add_special_tokens=True) == ["<s>"]
    assert ids_in(Path("out")) == ids_in(Path("unigram"))

    adapt("bert", output="out", tokenizer="unigram", show_progress=False)
    new = tf.AutoTokenizer.from_pretrained("out")
    assert new.tokenize("", add_special_tokens=True) == ["<s>", "</s>"]


@pytest.mark.filterwarnings("ignore:The result has no chat template")
@pytest.mark.parametrize(("model", "around"), [("llama", ["[CLS]"]), ("byte-level", [])])
def test_no_end_token_closes_the_prompts_of_a_model_that_had_none(model, around):
    save_model(tf.LlamaForCausalLM, "byte-level")
    adapt(model, output="out", tokenizer="bert", show_progress=False)
    assert tf.AutoTokenizer.from_pretrained("out").tokenize("", add_special_tokens=True) == around


def test_a_held_out_file_in_the_corpus_folder_is_not_learned_from():
    Path("data").mkdir()
    shutil.copy("corpus.txt", "data")
    Path("data/test.txt").write_text("щука " * 900, "utf-8")
    options = {"add": 30, "held_out": "data/test.txt", "show_progress": False}
    (source,) = adapt("llama", "data", "out", **options).sources
    assert source.tokens_after == source.tokens_before


@pytest.mark.filterwarnings("ignore:The result has no chat template")
def test_a_tokenizer_that_loses_text_is_not_praised_for_its_bits(run):
    shown = run(*["adapt", "llama", "held-out.txt", "-o", "out", "--tokenizer", "bert"]).out
    assert "loses some of the text" in shown and "needs fine-tuning" in shown


def test_a_tokenizer_that_the_models_class_would_rebuild_is_refused():
    save_model(tf.Qwen2ForCausalLM, "byte-level")
    with pytest.raises(huf.InputError, match=r"as Qwen2Tokenizer.*train --template"):
        adapt("byte-level", output="out", tokenizer="unigram", show_progress=False)
    huf.train("corpus.txt", "alike", 400, template="byte-level", show_progress=False)
    assert adapt("byte-level", output="out", tokenizer="alike").vocab_size_after == 400


def test_only_our_own_unchanged_result_is_replaced(run):
    Path("out").mkdir()
    assert run("adapt", *GROW.split()).status == 0
    first = contents(Path("out"))
    assert run("adapt", *GROW.replace("30", "20").split()).status == 0
    assert contents(Path("out")) != first
    assert (run("adapt", *GROW.split()).status, contents(Path("out"))) == (0, first)
    assert len(list(Path("out").iterdir())) == len(first)

    before = contents(Path())
    for line in (
        "out corpus.txt -o out",
        "llama corpus.txt -o llama",
        "llama out/config.json -o out",
    ):
        assert (run("adapt", *line.split(), "--add", 5).status, contents(Path())) == (2, before)
    for name, content in {"notes.txt": b"mine", "model.safetensors": b"fine-tuned"}.items():
        Path("out", name).write_bytes(content)
        result = run("adapt", *GROW.split())
        assert (result.status, "Name a new folder" in result.err) == (2, True)
        assert contents(Path("out")) == first | {name: content}
        Path("out", name).unlink()


def test_the_first_formats_of_the_mark_and_the_record_are_read():
    shutil.copytree(FIXTURES / "adapted-1", "out")
    model = tf.AutoModelForCausalLM.from_pretrained("out")
    with pytest.raises(huf.InputError, match="only once"):
        resize_model(model, FIXTURES / "balanced-1", "out")
    assert adapt("llama", output="out", add_words=["zzyzx"]).vocab_size_before == 700


@pytest.mark.parametrize("error", [KeyboardInterrupt(), OSError(28, "No space left on device")])
@pytest.mark.parametrize("has_earlier_result", [False, True])
def test_a_failure_leaves_all_as_it_was(error, has_earlier_result, run, monkeypatch):
    if has_earlier_result:
        run("adapt", *GROW.replace("30", "20").split())
    before = (contents(Path()), sorted(Path().rglob("*")))
    save = tf.PreTrainedModel.save_pretrained

    def save_and_fail(*arguments, **options):
        save(*arguments, **options)
        raise error

    monkeypatch.setattr(tf.PreTrainedModel, "save_pretrained", save_and_fail)
    assert run("adapt", *GROW.split()).status in (2, 130)
    assert (contents(Path()), sorted(Path().rglob("*"))) == before


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("llama corpus.txt", "Nothing is to change"),
        ("llama --add 5", "A corpus decides"),
        ("llama corpus.txt --add 5 --tokenizer unigram", "do not go with it"),
        ("unigram corpus.txt --add 5", "use `resize`"),
        ("llama corpus.txt --add 5 --held-out gone.txt", "gone.txt"),
        ("llama corpus.txt --add 5 --held-out blank.txt", "blank.txt is empty"),
        ("damaged corpus.txt --add 5", "transformers cannot load damaged"),
    ],
)
def test_wrong_input_is_refused(line, message, run):
    Path("blank.txt").write_text("\n")
    shutil.copytree("llama", "damaged")
    Path("damaged/model.safetensors").write_bytes(b"cut off")
    result = run("adapt", *line.split(), "-o", "out")
    assert (result.status, message in result.err) == (2, True), result.err
    assert not Path("out").exists()


@pytest.mark.parametrize("dtype", [torch.bfloat16, torch.float16])
@pytest.mark.parametrize("bias", [False, True])
def test_products_in_float32_equal_the_rounded_exact_ones(dtype, bias, monkeypatch):
    monkeypatch.setattr(half_precision, "_WEIGHTS_AT_ONCE", 7 * 16)
    torch.manual_seed(0)
    layer = torch.nn.Linear(16, 30, bias=bias, dtype=dtype)
    inputs = torch.randn(2, 5, 16).to(dtype)
    with torch.no_grad(), half_precision.ProductsInFloat32():
        outputs = layer(inputs)
    torch.testing.assert_close(outputs, layer.double()(inputs.double()).to(dtype))
