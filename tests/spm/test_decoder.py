"""Decoding, against the real sentencepiece."""

import pickle
import random
import shutil

import numpy as np
import pytest

from hf_unigram_fix import InputError, SentencePieceEncoder

from ..support import FIXTURES, hub_file, prose, real, shared, train_sentencepiece

MODELS = ("llama2", "mistral_v3", "internlm2", "chinese_llama2", "yuan2", "t5")


def assert_decodes_alike(path):
    ours, theirs = SentencePieceEncoder(path), real(path)
    rng = random.Random(0)
    every_id = range(len(theirs))
    groups = [
        every_id,
        [id_ for id_ in every_id if theirs.is_control(id_) or theirs.is_unknown(id_)],
        [id_ for id_ in every_id if theirs.is_byte(id_)],
        [id_ for id_ in every_id if not theirs.id_to_piece(id_).strip("▁")],
        theirs.encode("▁猫🙂é\ufffd"),
    ]
    groups = [group for group in groups if group]
    random_ids = [
        [rng.choice(rng.choice(groups)) for _ in range(rng.randrange(8))] for _ in range(4000)
    ]
    encodings = theirs.encode([*prose()[:300], "  猫 🙂\t𒀀 ", ""])
    cut_encodings = [ids[1:-1] for ids in encodings]
    for ids in [*random_ids, *encodings, *cut_encodings, list(every_id)]:
        assert ours.decode(ids) == theirs.decode(ids), ids


@pytest.mark.slow
@pytest.mark.parametrize("name", MODELS)
def test_published_models_decode_as_in_sentencepiece(name):
    if name == "t5":
        assert_decodes_alike(hub_file("google-t5/t5-small", "spiece.model"))
    else:
        assert_decodes_alike(shared(f"models/{name}.model"))


@pytest.mark.parametrize(
    "flags",
    [
        {"byte_fallback": True, "user_defined_symbols": ["▁x▁", "<b>"], "control_symbols": ["<c>"]},
        {"add_dummy_prefix": False, "unk_surface": ""},
        {"remove_extra_whitespaces": False, "unk_surface": "▁?", "model_type": "unigram"},
        {"add_dummy_prefix": False, "remove_extra_whitespaces": False},
        {"treat_whitespace_as_suffix": True},
        {"denormalization_rule_tsv": "rules.tsv"},
    ],
    ids=lambda flags: "-".join(flags),
)
def test_each_setting_decodes_as_in_sentencepiece(flags, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "rules.tsv").write_text("65\t45 45\n20 74\t5F\n")
    path = tmp_path / "x.model"
    path.write_bytes(train_sentencepiece(prose()[:1000], **flags).SerializeToString())
    assert_decodes_alike(path)

    encoder = SentencePieceEncoder(path)
    text = encoder.decode(np.arange(600))
    assert pickle.loads(pickle.dumps(encoder)).decode(range(600)) == text


@pytest.mark.parametrize("id_", [-1, 12])
def test_an_id_outside_the_model_is_refused(id_, cyclic_model):
    with pytest.raises(InputError, match="from 0 to 11"):
        SentencePieceEncoder(cyclic_model).decode([3, id_])


def test_an_encoder_that_was_pickled_without_decoding_decodes(cyclic_model):
    encoder = pickle.loads((FIXTURES / "pickles-1" / "encoder.pickle").read_bytes())
    assert isinstance(encoder, SentencePieceEncoder)
    assert encoder.decode(range(12)) == real(cyclic_model).decode(list(range(12)))


def test_a_folder_serves_as_its_model_does(cyclic_model, tmp_path):
    (tmp_path / "folder" / "inner").mkdir(parents=True)
    shutil.copy(cyclic_model, tmp_path / "folder" / "inner" / "tokenizer.model")
    encoder = SentencePieceEncoder(tmp_path / "folder", subfolder="inner")
    assert encoder.encode("abab") == real(cyclic_model).encode("abab")
    with pytest.raises(InputError, match="Name one SentencePiece model file"):
        SentencePieceEncoder(tmp_path / "folder")


@pytest.mark.slow
def test_a_hub_name_serves_as_its_model_does():
    expected = real(hub_file("google-t5/t5-small", "spiece.model")).encode("Hello, world")
    assert SentencePieceEncoder("google-t5/t5-small").encode("Hello, world") == expected
