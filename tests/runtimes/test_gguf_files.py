"""GGUF files as the `gguf` package reads them: what we write, `--into`, and bad files."""

import json
import struct

import numpy as np
import pytest

from hf_unigram_fix import InputError, export, resize, train, verify

from ..support import contents, prose, python
from .texts import CHAT_TEMPLATE

gguf = pytest.importorskip("gguf")

SIZE = 600


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    place = tmp_path_factory.mktemp("chat")
    (place / "chat.jinja").write_text(CHAT_TEMPLATE)
    train(
        texts=prose()[:2000],
        output=place / "tokenizer",
        vocab_size=SIZE,
        preset="byte-level",
        special_tokens=["<|go|>", "<|stop|>", "<|pad|>"],
        bos_token="<|go|>",
        eos_token="<|stop|>",
        pad_token="<|pad|>",
        add_bos=True,
        user_symbols=["<tool>"],
        chat_template=place / "chat.jinja",
        show_progress=False,
    )
    return place / "tokenizer"


def fields_of(path):
    return {key: field.contents() for key, field in gguf.GGUFReader(path).fields.items()}


def finish(writer):
    writer.write_header_to_file()
    writer.write_kv_data_to_file()
    writer.write_tensors_to_file()
    writer.close()


def write_model(path, rows=SIZE, used=None, width=32, name="A model"):
    """A model whose first `used` tokens are in use. It has a quantized tensor, and an odd one."""
    used = rows if used is None else used
    writer = gguf.GGUFWriter(path, "qwen2")
    writer.add_custom_alignment(64)
    writer.add_name(name)
    writer.add_array("general.tags", ["a", "b"])
    writer.add_context_length(77)
    writer.add_tokenizer_model("llama")
    writer.add_token_list([f"[PAD{id_}]" for id_ in range(rows)])
    writer.add_token_scores([0.0] * rows)
    writer.add_token_types([1] * used + [5] * (rows - used))
    writer.add_eot_token_id(9)
    generator = np.random.default_rng(0)
    embeddings = generator.random((rows, width), np.float32)
    kind = gguf.GGMLQuantizationType.Q8_0
    writer.add_tensor("odd.weight", generator.random(7, np.float32))
    writer.add_tensor("token_embd.weight", gguf.quantize(embeddings, kind), raw_dtype=kind)
    writer.add_tensor("output.weight", embeddings)
    finish(writer)
    return path


def test_the_file_has_the_types_the_special_ids_the_flags_and_the_template(folder, tmp_path):
    export(folder, tmp_path / "x.gguf")
    fields = {
        key.removeprefix("tokenizer.ggml."): value
        for key, value in fields_of(tmp_path / "x.gguf").items()
    }
    assert (fields["model"], fields["pre"]) == ("gpt2", "qwen35")
    assert fields["token_type"] == [3, 3, 3, *[1] * (SIZE - 4), 4]
    assert [fields[f"{role}_token_id"] for role in ("bos", "eos", "padding")] == [0, 1, 2]
    assert (fields["add_bos_token"], fields["add_eos_token"]) == (True, False)
    assert fields["tokenizer.chat_template"] == CHAT_TEMPLATE


@pytest.mark.parametrize("rows", [SIZE, SIZE + 40])
def test_into_replaces_the_tokenizer_and_nothing_else(rows, folder, tmp_path):
    model = write_model(tmp_path / "model.gguf", rows, used=SIZE)
    before = model.read_bytes()
    export(folder, tmp_path / "copy.gguf", into=model)
    assert model.read_bytes() == before

    old, new = fields_of(model), fields_of(tmp_path / "copy.gguf")
    kept = [key for key in old if not key.startswith(("tokenizer.", "GGUF.kv_count"))]
    assert [new[key] for key in kept] == [old[key] for key in kept]
    assert not {"tokenizer.ggml.scores", "tokenizer.ggml.eot_token_id"} & new.keys()
    assert len(new["tokenizer.ggml.tokens"]) == rows

    readers = [gguf.GGUFReader(path) for path in (model, tmp_path / "copy.gguf")]
    for one, other in zip(*(reader.tensors for reader in readers), strict=True):
        assert (one.name, one.tensor_type) == (other.name, other.tensor_type)
        assert np.array_equal(one.data, other.data)
    assert verify(tmp_path / "copy.gguf", folder).exact


@pytest.mark.slow
def test_into_does_not_hold_the_tensors_in_memory(folder, tmp_path):
    script = (
        "import sys, hf_unigram_fix as huf; from benchmarks.measure import peak_megabytes; "
        "huf.export(sys.argv[1], sys.argv[2], into=sys.argv[3]); print(peak_megabytes())"
    )
    export(folder, tmp_path / "x.gguf")  # Compiling takes memory too.
    peaks = []
    for width in (32, 65_536):  # The second file has 200 MB.
        model = write_model(tmp_path / "model.gguf", width=width)
        peaks.append(float(python("-c", script, folder, tmp_path / "copy.gguf", model).stdout))
    assert peaks[1] < peaks[0] + 50


@pytest.mark.parametrize("rows", [SIZE - 1, SIZE + 40])
def test_a_size_that_does_not_fit_is_refused(rows, folder, tmp_path):
    model = write_model(tmp_path / "model.gguf", rows)
    with pytest.raises(InputError, match=f"{SIZE} tokens.* for {rows}.*resize_model"):
        export(folder, tmp_path / "copy.gguf", into=model)
    assert list(tmp_path.iterdir()) == [model]


def test_a_name_that_makes_llama_cpp_strip_spaces_is_refused(folder, tmp_path):
    model = write_model(tmp_path / "model.gguf", name="My Phi-3")
    with pytest.raises(InputError, match="drops the whitespace"):
        export(folder, tmp_path / "copy.gguf", into=model)


def test_a_model_is_never_replaced_by_itself_or_by_a_vocabulary(folder, tmp_path):
    model = write_model(tmp_path / "model.gguf")
    before = contents(tmp_path)
    with pytest.raises(InputError, match="one of the inputs"):
        export(folder, model, into=model)
    with pytest.raises(InputError, match="weights would be lost"):
        export(folder, model)
    with pytest.raises(InputError, match=r"NAME\.gguf"):
        export(folder, tmp_path / "x.model", into=model)
    assert contents(tmp_path) == before


def test_another_model_at_the_output_is_set_aside(folder, tmp_path):
    other = write_model(tmp_path / "other.gguf", width=64).read_bytes()
    with pytest.warns(UserWarning, match="was a model"):
        export(folder, tmp_path / "other.gguf", into=write_model(tmp_path / "model.gguf"))
    assert (tmp_path / "other.gguf.old").read_bytes() == other


@pytest.mark.parametrize("suffix", ["gguf", "tiktoken"])
def test_verify_fails_a_file_that_has_more_tokens(suffix, folder, tmp_path):
    options = {"texts": ["ჯჰ"] * 9, "vocab_size": SIZE + 2, "show_progress": False}
    resize(folder, output=tmp_path / "grown", **options)
    export(tmp_path / "grown", tmp_path / f"x.{suffix}")
    result = verify(tmp_path / f"x.{suffix}", folder)
    assert not result.exact
    assert "at the id" in result.obstacles[0]


def with_endless_array(whole):
    place = whole.index(b"tokenizer.ggml.scores") + len("tokenizer.ggml.scores") + 8
    return whole[:place] + struct.pack("<Q", 1 << 60) + whole[place + 8 :]


@pytest.mark.parametrize(
    ("damage", "cause"),
    [
        (lambda whole: b"", "no GGUF file"),
        (lambda whole: b"version https://git-lfs", "no GGUF file"),
        (lambda whole: whole[:10], "cut off"),
        (lambda whole: whole[:3000], "cut off"),
        (lambda whole: whole[:-1000], "cut off"),
        (lambda whole: whole[:4] + b"\x63\0\0\0" + whole[8:], "too new"),
        (with_endless_array, "cut off"),
    ],
)
def test_a_bad_file_gets_a_clear_error(damage, cause, folder, run, tmp_path):
    bad = tmp_path / "bad.gguf"
    bad.write_bytes(damage(write_model(bad).read_bytes()))
    for command in (
        ("verify", bad, folder),
        ("export", folder, "-o", tmp_path / "x.gguf", "--into", bad),
    ):
        result = run(*command)
        assert result.status == 2
        assert cause in result.err
    assert list(tmp_path.iterdir()) == [bad]


def test_a_gguf_of_another_kind_gets_a_clear_error(folder, run, tmp_path):
    finish(gguf.GGUFWriter(tmp_path / "vision.gguf", "clip"))
    assert "no vocabulary" in run("verify", tmp_path / "vision.gguf", folder).err
    into = run("export", folder, "-o", tmp_path / "x.gguf", "--into", tmp_path / "vision.gguf")
    assert "no whole language model" in into.err


def swap_first_and_last(items):
    return [items[-1], *items[1:-1], items[0]]


@pytest.mark.parametrize(
    ("key", "change", "named"),
    [
        ("tokenizer.ggml.eos_token_id", lambda id_: 2, "eos_token_id is 2"),
        ("tokenizer.ggml.add_bos_token", lambda flag: False, "add_bos_token"),
        ("tokenizer.ggml.pre", lambda name: "qwen2", "tokenizer.ggml.pre"),
        ("tokenizer.ggml.tokens", swap_first_and_last, "at the id 0"),
        ("tokenizer.ggml.merges", lambda merges: merges[:-1], "merge list"),
        ("tokenizer.ggml.token_type", lambda types: [1] * len(types), "gets other ids"),
        ("tokenizer.chat_template", lambda template: "{{ messages }}", "chat_template"),
    ],
)
def test_verify_names_the_field_that_is_wrong(key, change, named, folder, run, tmp_path):
    export(folder, tmp_path / "right.gguf")
    writer = gguf.GGUFWriter(tmp_path / "wrong.gguf", "llama")
    for name, field in gguf.GGUFReader(tmp_path / "right.gguf").fields.items():
        if name.startswith("tokenizer."):
            value = change(field.contents()) if name == key else field.contents()
            writer.add_key_value(name, value, field.types[0])
    finish(writer)

    result = run("verify", tmp_path / "wrong.gguf", folder, "--json")
    assert result.status == 1
    assert named in " ".join(json.loads(result.out)["obstacles"])
