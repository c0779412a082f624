"""Our standard files in JavaScript and in transformers 4."""

import json
import shutil
import subprocess

import pytest

from hf_unigram_fix import convert, export, load_tokenizer, train
from hf_unigram_fix.hf.patterns import PATTERNS

from .interop.test_published import LIKE_LLAMA, chat_folder, folder_of
from .interop.texts import held_out, training_texts
from .support import (
    FIXTURES,
    TRANSFORMERS,
    ModelProto,
    corpus,
    differing,
    encode_all,
    hub_file,
    missing,
    needs_1x,
    prose,
    real,
    shared,
    train_sentencepiece,
)

ENCODE = """
import { Tokenizer } from "@huggingface/tokenizers";
import { readFileSync } from "node:fs";
const read = (path) => JSON.parse(readFileSync(path, "utf8"));
const files = ["tokenizer.json", "tokenizer_config.json"];
const one = new Tokenizer(...files.map((name) => read(`${process.argv[2]}/${name}`)));
console.log(JSON.stringify(read(0).map((text) => one.encode(text).ids)));
"""


@pytest.fixture(scope="module")
def assert_same_in_javascript(tmp_path_factory):
    if not shutil.which("npm"):
        pytest.skip("needs Node.js")
    (place := tmp_path_factory.mktemp("node")).joinpath("encode.mjs").write_text(ENCODE)
    install = ["npm", "install", "--prefix", place, "@huggingface/tokenizers@0.2"]
    if subprocess.run(install, capture_output=True).returncode:
        missing("needs @huggingface/tokenizers from npm")

    def check(folder, texts):
        command = ["node", place / "encode.mjs", folder]
        result = subprocess.run(command, input=json.dumps(texts), capture_output=True, text=True)
        assert result.returncode == 0, result.stderr[-500:]
        expected = encode_all(load_tokenizer(folder), texts, specials=True)
        assert not differing(texts, json.loads(result.stdout), expected)

    return check


@pytest.mark.slow
@pytest.mark.also_on_1x
@needs_1x  # Once is enough.
class TestJavaScript:
    @pytest.mark.parametrize("name", ["chinese_llama2", "mistral_v3"])
    def test_published_models(self, name, assert_same_in_javascript, tmp_path):
        convert(shared(f"models/{name}.model"), tmp_path)
        assert_same_in_javascript(tmp_path, [*corpus("cjk.test")[:300], *prose()[:300], "可以指定"])

    def test_normalization_rules(self, assert_same_in_javascript, tmp_path):
        proto = train_sentencepiece([*prose(), *["Tiếng"] * 99])
        t5 = ModelProto.FromString(hub_file("google-t5/t5-small", "spiece.model").read_bytes())
        proto.normalizer_spec.CopyFrom(t5.normalizer_spec)  # The nmt_nfkc of published models.
        assert convert(folder_of(tmp_path, proto), tmp_path).form == "merges"
        assert_same_in_javascript(tmp_path, [*prose()[:300], "Tie\u0302\u0301ng  ｔｈｅ ﬁle"])

    def test_a_chat_folder(self, assert_same_in_javascript, tmp_path):
        proto = train_sentencepiece(prose(), **LIKE_LLAMA)
        convert(chat_folder(tmp_path, proto, "map", legacy=False), tmp_path)
        assert_same_in_javascript(tmp_path, ["  a<|go|>user\n語<|stop|> b", "<|go|>a", "a"])

    @pytest.mark.parametrize(
        ("options", "unseen"),
        # The JavaScript library has no byte fallback for Unigram.
        [({"character_coverage": 1.0}, []), ({"model": "bpe"}, ["語 <0x41>"])],
    )
    def test_a_trained_folder(
        self, options, unseen, assert_same_in_javascript, prose_file, tmp_path
    ):
        train(prose_file, tmp_path, 1500, **options)
        assert_same_in_javascript(tmp_path, [*prose()[:300], *unseen])

    @pytest.mark.parametrize("pattern", PATTERNS)
    def test_a_byte_level_folder(self, pattern, assert_same_in_javascript, tmp_path):
        train(texts=training_texts(), output=tmp_path, vocab_size=3000, pattern=pattern)
        assert_same_in_javascript(tmp_path, held_out("<|endoftext|>"))


@pytest.mark.skipif(TRANSFORMERS != 4, reason="needs transformers 4")
def test_transformers_4_loads_standard_folders_and_the_bridge_says_why_not(
    trained_folder, tmp_path
):
    from transformers import AutoTokenizer

    proto = train_sentencepiece(prose(), **LIKE_LLAMA)
    convert(chat_folder(tmp_path, proto, "decoder", legacy=False), tmp_path / "out")
    for folder in (trained_folder, tmp_path / "out"):
        found = AutoTokenizer.from_pretrained(folder)(" the<|go|>name")
        assert list(found) == ["input_ids", "attention_mask"]
        assert [found["input_ids"]] == encode_all(
            load_tokenizer(folder), [" the<|go|>name"], specials=True
        )
    with pytest.raises(ImportError, match="needs transformers 5"):
        import hf_unigram_fix.transformers  # noqa: F401


@pytest.mark.parametrize("name", ["symbols", "rules"])
def test_a_converted_folder_of_the_first_release_exports(name, tmp_path):
    export(FIXTURES / f"converted-1-{name}.json", tmp_path / "m.model")
    model, texts = real(FIXTURES / "template-counts-1" / f"{name}.model"), ["the  cat<sep> sat"]
    assert real(tmp_path / "m.model").encode(texts) == model.encode(texts)
