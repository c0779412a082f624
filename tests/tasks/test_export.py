import json
import shutil
from importlib import import_module

import pytest
from gguf import GGUFReader

from benchmarks.parity_texts import awkward_strings, code_blocks
from hf_unigram_fix import InputError, convert, export, load_tokenizer, to_tiktoken, verify

from ..support import (
    FIXTURES,
    METASPACE,
    W,
    corpus,
    differing,
    encode_all,
    make,
    prose,
    real,
    shared,
    train,
    train_sentencepiece,
)
from .test_parity import OPTIONS, texts_for


@pytest.mark.parametrize("recipe", ["likelihood", "compression", "tokenizers"])
@pytest.mark.slow
def test_a_trained_tokenizer_encodes_held_out_text_the_same(recipe, run, tmp_path):
    run(
        "train",
        shared("corpora/cjk.train.txt.xz"),
        "-o",
        tmp_path,
        "--vocab-size",
        6000,
        "--recipe",
        recipe,
    )
    assert run("export", tmp_path, "-o", tmp_path / "m.model").status == 0
    model = real(tmp_path / "m.model")
    texts = corpus("cjk.test") + corpus("pride.test") + awkward_strings(500)
    texts = [text for text in texts if "▁" not in text]  # sentencepiece takes it for a space.
    ours = encode_all(load_tokenizer(tmp_path), texts, split=True)
    assert sum(
        one != other for one, other in zip(ours, model.encode(texts), strict=True)
    ) < 0.01 * len(texts)
    assert (model.unk_id(), model.bos_id(), model.eos_id(), model.pad_id()) == (0, 1, 2, 3)


def assert_round_trip(path, folder, texts, **options):
    convert(path, folder, **options)
    export(folder, folder / "back.model")
    back, model = real(folder / "back.model"), real(path)
    assert not differing(texts, back.encode(texts), model.encode(texts))
    ids = list(range(model.get_piece_size()))
    assert back.id_to_piece(ids) == model.id_to_piece(ids)


@pytest.mark.parametrize("name", ["mistral_v3", "internlm2", "chinese_llama2"])
@pytest.mark.slow
def test_published_models_come_back(name, tmp_path):
    path = shared(f"models/{name}.model")
    assert_round_trip(path, tmp_path, texts_for(path) + corpus("cjk.test"))


@pytest.mark.parametrize(
    ("name", "kind"),
    [("no prefix", "bpe"), ("suffix", "bpe"), ("default", "unigram"), ("symbols", "unigram")],
)
@pytest.mark.slow
def test_small_models_come_back(name, kind, tmp_path):
    proto = train_sentencepiece(prose(), model_type=kind, **OPTIONS[name])
    (path := tmp_path / "m.model").write_bytes(proto.SerializeToString())
    assert_round_trip(path, tmp_path / "out", texts_for(path), standard=True)


def test_an_adapter_gives_its_model_back(cyclic_model, tmp_path):
    assert_round_trip(cyclic_model, tmp_path / "out", ["aba bab", *code_blocks(20)])


@pytest.mark.parametrize(
    ("pre_tokenizer", "normalizer", "step"),
    [
        ({"type": "Whitespace"}, None, "pre-tokenizer Whitespace"),
        (METASPACE, None, "pre-tokenizer Metaspace.*leading space"),
        (METASPACE | {"prepend_scheme": "never"}, {"type": "Lowercase"}, "normalizer Lowercase"),
    ],
)
def test_other_pipelines_are_refused_by_step(pre_tokenizer, normalizer, step, tmp_path):
    with pytest.raises(InputError, match=f"cannot express the {step}"):
        export(train(W, 50, make(pre_tokenizer, normalizer=normalizer)), tmp_path / "m.model")
    assert not list(tmp_path.iterdir())


def test_unused_unigram_pieces_come_back(tmp_path):
    proto = train_sentencepiece(prose(), model_type="unigram", **OPTIONS["like llama"])
    for entry in proto.pieces[300::7]:
        entry.type = 5 if len(entry.piece) > 1 else 1
    (path := tmp_path / "m.model").write_bytes(proto.SerializeToString())
    assert_round_trip(path, tmp_path / "out", prose()[:2000], standard=True)


@pytest.mark.parametrize("kind", ["bpe", "unigram"])
@pytest.mark.slow
def test_added_tokens_keep_their_ids(kind, tmp_path):
    proto = train_sentencepiece(prose(), model_type=kind, **OPTIONS["no prefix"])
    (tmp_path / "tokenizer.model").write_bytes(proto.SerializeToString())
    (tmp_path / "added_tokens.json").write_text('{"<sep>": 3, "<tool>": 600}')
    (tmp_path / "tokenizer_config.json").write_text('{"sep_token": "<sep>"}')
    assert "differs from sentencepiece" in convert(tmp_path, tmp_path / "out").notes[0]
    with pytest.warns(UserWarning, match="<tool>"):
        export(tmp_path / "out", tmp_path / "back.model")
    assert real(tmp_path / "back.model").encode("<sep><tool>") == [3, 600]


def test_a_corpus_with_nuls_still_exports(run, tmp_path):
    (tmp_path / "a.txt").write_text("\n".join(f"{word} some more words\0" for word in W))
    run("train", tmp_path / "a.txt", "-o", tmp_path, "--vocab-size", 400)
    assert "NUL" in run("export", tmp_path, "-o", tmp_path / "m.model").err
    assert real(tmp_path / "m.model").encode(W) == encode_all(load_tokenizer(tmp_path), W)


def test_a_real_difference_is_not_hidden_by_shorter_ties(trained_folder, tmp_path, monkeypatch):
    """This stand-in for sentencepiece turns ids around, which ties, and spoils its longest text."""
    module = import_module("hf_unigram_fix.interop.sentencepiece.audit")
    real_encoder = module.real_sentencepiece

    def reversing(serialized):
        def encode_texts(texts):
            encoded = [ids[::-1] for ids in real_encoder(serialized)(texts)]
            if len(texts) > 100:
                max(encoded, key=len).extend([400] * 9)
            return encoded

        return encode_texts

    monkeypatch.setattr(module, "real_sentencepiece", reversing)
    with pytest.raises(InputError, match="cannot express"):
        export(trained_folder, tmp_path / "m.model")


def test_a_token_that_only_the_config_lists_is_exported(tmp_path):
    folder = shutil.copytree(FIXTURES / "byte-level-2", tmp_path / "in")
    new_id = len(json.loads((folder / "tokenizer.json").read_bytes())["model"]["vocab"])
    listed = {str(new_id): {"content": "<|im_end|>", "special": True}}
    config = {"added_tokens_decoder": listed, "eos_token": "<|im_end|>"}
    (folder / "tokenizer_config.json").write_text(json.dumps(config))

    assert to_tiktoken(folder).encode("<|im_end|>", allowed_special="all") == [new_id]
    export(folder, tmp_path / "with.gguf")
    fields = GGUFReader(tmp_path / "with.gguf").fields
    assert fields["tokenizer.ggml.eos_token_id"].contents() == new_id

    export(folder / "tokenizer.json", tmp_path / "without.gguf")
    assert verify(tmp_path / "with.gguf", folder).exact
    assert not verify(tmp_path / "without.gguf", folder).exact
