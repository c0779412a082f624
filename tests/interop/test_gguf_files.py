"""GGUF files as the `gguf` package reads them: what we write, `--into`, and bad files."""

import json
import shutil
import struct

import numpy as np
import pytest

from hf_unigram_fix import InputError, export, resize, train, verify

from ..support import contents, prose, python
from .texts import CHAT_TEMPLATE

gguf = pytest.importorskip("gguf")

SIZE = 600
GGML = "tokenizer.ggml."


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
    with pytest.raises(InputError, match=r"would be lost.*--into"):
        export(folder, model)
    with pytest.raises(InputError, match=r"NAME\.gguf"):
        export(folder, tmp_path / "x.model", into=model)
    assert contents(tmp_path) == before


def test_another_model_at_the_output_is_set_aside(folder, tmp_path):
    other = write_model(tmp_path / "other.gguf", width=64).read_bytes()
    with pytest.warns(UserWarning, match="is now other.gguf.old"):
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
        ("tokenizer.ggml.token_type", lambda types: [1] * len(types), "prints '<|go|>'"),
        ("tokenizer.ggml.token_type", lambda types: [*types[:-1], 3], "prints ''"),
        ("tokenizer.ggml.padding_token_id", lambda id_: 1, "padding_token_id is 1"),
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


def draft_of(folder, path, change=lambda fields: None, spare=()):
    """A model with the folder's own vocabulary, after `change` to its fields."""
    export(folder, path, inexact=True)
    fields = {key: value for key, value in fields_of(path).items() if key.startswith("tokenizer.")}
    tokens, types = fields[f"{GGML}tokens"], fields[f"{GGML}token_type"]
    for token_type in spare:
        tokens.append(f"[PAD{len(tokens)}]")
        types.append(token_type)
    change(fields)
    writer = gguf.GGUFWriter(path, "llama")
    add = {bool: writer.add_bool, int: writer.add_uint32, str: writer.add_string}
    for key, value in fields.items():
        add.get(type(value), writer.add_array)(key, value)
    writer.add_tensor("token_embd.weight", np.zeros((len(tokens), 32), np.float32))
    finish(writer)
    return path


def into(folder, draft, **options):
    result = export(folder, draft.with_name("copy.gguf"), into=draft, **options)
    fields = fields_of(draft.with_name("copy.gguf"))
    return result, {key.removeprefix(GGML): value for key, value in fields.items()}


@pytest.fixture(scope="module")
def like_glm(tmp_path_factory):
    place = tmp_path_factory.mktemp("glm")
    specials = ["<|endoftext|>", "<|user|>", "<|observation|>", "[gMASK]", "<|pre|>"]
    options = {"preset": "byte-level", "special_tokens": specials, "show_progress": False}
    train(texts=prose()[:2000], output=place, vocab_size=SIZE, **options)
    return place


@pytest.mark.parametrize(
    "keys",
    [
        {"eot_token_id": 1, "eom_token_id": 2, "bos_token_id": 3, "unknown_token_id": 0},
        {"eom_token_id": 1, "fim_pre_token_id": 4, "cls_token_id": 3},
        {"token_type_count": 1, "add_sep_token": True},
        {"some_later_key": "kept"},
    ],
)
def test_into_carries_over_what_it_does_not_replace(keys, like_glm, tmp_path):
    named = {GGML + key: value for key, value in keys.items()}
    draft = draft_of(like_glm, tmp_path / "draft.gguf", lambda fields: fields.update(named))
    result, fields = into(like_glm, draft)
    assert result.exact
    assert {key: fields[key] for key in keys} == keys


def test_into_keeps_an_end_token_and_a_chat_template_that_only_the_model_has(like_glm, tmp_path):
    keys = {f"{GGML}eos_token_id": 2, "tokenizer.chat_template": "{{ messages }}"}
    _, fields = into(
        like_glm, draft_of(like_glm, tmp_path / "a.gguf", lambda old: old.update(keys))
    )
    assert (fields["eos_token_id"], fields["eot_token_id"]) == (0, 2)
    assert fields["tokenizer.chat_template"] == "{{ messages }}"


def test_a_stop_at_an_ordinary_token_fails_verify_and_is_mended(like_glm, tmp_path):
    keys = {f"{GGML}eot_token_id": 400}
    draft = draft_of(like_glm, tmp_path / "draft.gguf", lambda fields: fields.update(keys))
    assert "eot_token_id stops llama.cpp at the ordinary" in verify(draft, like_glm).obstacles[0]
    assert "eot_token_id" not in into(like_glm, draft)[1]


@pytest.mark.parametrize("config", ["generation_config.json", "config.json"])
def test_every_token_that_stops_the_model_stops_llama_cpp(config, like_glm, tmp_path):
    folder = shutil.copytree(like_glm, tmp_path / "model")
    before = draft_of(folder, tmp_path / "before.gguf")
    (folder / config).write_text(json.dumps({"eos_token_id": [0, 1, 2]}))
    assert "'<|user|>', '<|observation|>'" in verify(before, folder).obstacles[0]

    assert export(folder, tmp_path / "x.gguf").exact
    fields = fields_of(tmp_path / "x.gguf")
    assert [fields[f"{GGML}{role}_token_id"] for role in ("eos", "eot", "eom")] == [0, 1, 2]

    (folder / config).write_text(json.dumps({"eos_token_id": [0, 1, 2, 4]}))
    with pytest.raises(InputError, match=r"does not stop generating at '<\|pre\|>'"):
        export(folder, tmp_path / "y.gguf")


def test_without_a_models_files_the_chat_template_names_the_stop(like_glm, tmp_path):
    folder = shutil.copytree(like_glm, tmp_path / "model")
    template = "{% for m in messages %}<|user|>{{ m.content }}{% endfor %}"
    (folder / "chat_template.jinja").write_text(template)
    export(folder, tmp_path / "x.gguf")
    assert fields_of(tmp_path / "x.gguf")[f"{GGML}eot_token_id"] == 1


def shift_all_but_two(tokens):
    tokens[2:] = [*tokens[3:], tokens[2]]


def rename_one_piece(tokens):
    tokens[500] = "another"


@pytest.mark.parametrize(("change", "count"), [(shift_all_but_two, 598), (rename_one_piece, 1)])
def test_a_model_whose_ids_mean_other_tokens_is_refused(change, count, like_glm, tmp_path):
    draft = draft_of(like_glm, tmp_path / "a.gguf", lambda fields: change(fields[f"{GGML}tokens"]))
    with pytest.raises(InputError, match=f"^{count} ids stand for other tokens"):
        into(like_glm, draft, inexact=True)
    assert list(tmp_path.iterdir()) == [draft]


def test_a_reserved_token_may_have_another_name(like_glm, tmp_path):
    def rename(fields):
        fields[f"{GGML}tokens"][4] = "<|reserved_0|>"

    _, fields = into(like_glm, draft_of(like_glm, tmp_path / "draft.gguf", rename))
    assert fields["tokens"][4] == "<|pre|>"


@pytest.mark.parametrize("token_type", [gguf.TokenType.USER_DEFINED, gguf.TokenType.UNKNOWN])
def test_spare_rows_may_have_the_types_of_older_converters(token_type, like_glm, tmp_path):
    draft = draft_of(like_glm, tmp_path / "draft.gguf", spare=[int(token_type)] * 8)
    assert verify(draft, like_glm).exact
    result, fields = into(like_glm, draft)
    assert (result.exact, fields["token_type"][SIZE:]) == (True, [5] * 8)


@pytest.mark.parametrize("variable", ["bos_token", "pad_token"])
def test_verify_catches_a_template_that_llama_cpp_fills_otherwise(variable, like_glm, tmp_path):
    folder = shutil.copytree(like_glm, tmp_path / "model")
    config = json.loads((folder / "tokenizer_config.json").read_bytes()) | {"pad_token": "<|pre|>"}
    (folder / "tokenizer_config.json").write_text(json.dumps(config))
    template = f"{{{{ {variable} }}}}{{{{ messages[0].content }}}}"
    (folder / "chat_template.jinja").write_text(template)
    keys = {"tokenizer.chat_template": template}
    draft = draft_of(folder, tmp_path / "draft.gguf", lambda fields: fields.update(keys))
    assert "makes the chat prompt" in verify(draft, folder).obstacles[0]
    into(folder, draft)
    assert verify(tmp_path / "copy.gguf", folder).exact


@pytest.mark.parametrize("flag", ["add_bos", "add_eos"])
def test_a_model_adds_no_token_that_its_chat_prompts_lack(flag, tmp_path):
    options = {"chat_template": "{{ messages[0].content }}", flag: True, "show_progress": False}
    train(texts=prose()[:2000], output=tmp_path / "a", vocab_size=SIZE, model="bpe", **options)
    draft = draft_of(tmp_path / "a", tmp_path / "draft.gguf")
    assert fields_of(draft)[f"{GGML}{flag}_token"], "A vocabulary alone suits plain texts."
    assert "makes the chat prompt" in verify(draft, tmp_path / "a").obstacles[-1]

    result, fields = into(tmp_path / "a", draft)
    assert not fields[f"{flag}_token"]
    assert "type the start or end token" in result.exceptions[-1]
    assert verify(tmp_path / "copy.gguf", tmp_path / "a").exact


@pytest.mark.parametrize("options", [{"phrases": True}, {"pattern": "o200k"}])
def test_a_pattern_on_which_llama_cpp_can_crash_is_named(options, run, tmp_path):
    options |= {"preset": "byte-level", "show_progress": False}
    train(texts=prose()[:2000], output=tmp_path / "a", vocab_size=SIZE, **options)
    assert "25,000" in run("export", tmp_path / "a", "-o", tmp_path / "x.gguf", "--inexact").out
    assert ("25,000" in run("inspect", tmp_path / "a").out) == ("phrases" in options)
