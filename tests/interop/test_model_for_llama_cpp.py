"""The `tokenizer.model` that a BPE folder gets for llama.cpp's converter."""

import json

import pytest

from hf_unigram_fix import inspect_tokenizer, load_tokenizer, resize, train

from ..support import FIXTURES, ModelProto, contents, encode_all, needs_023, prose, real


def train_into(folder, **options):
    train(texts=prose()[:2000], output=folder, vocab_size=700, show_progress=False, **options)


def test_it_gives_the_ids_of_the_folder(tmp_path):
    train_into(tmp_path, model="bpe")
    texts = prose()[2000:2500]
    assert real(tmp_path / "tokenizer.model").encode(texts) == encode_all(
        load_tokenizer(tmp_path), texts
    )


@pytest.mark.filterwarnings("error")
def test_it_is_renewed_with_the_folder(tmp_path):
    train_into(tmp_path / "again", model="bpe", preset="plain")
    train_into(tmp_path / "again", model="bpe")
    train_into(tmp_path / "new", model="bpe")
    assert contents(tmp_path / "again") == contents(tmp_path / "new")


def test_it_does_not_stay_beside_a_tokenizer_of_another_kind(tmp_path):
    train_into(tmp_path, model="bpe")
    train_into(tmp_path)
    assert not (tmp_path / "tokenizer.model").exists()


def test_it_never_replaces_a_model_of_the_users(tmp_path):
    (tmp_path / "tokenizer.model").write_bytes(b"mine")
    with pytest.warns(UserWarning, match="tokenizer.old"):
        train_into(tmp_path, model="bpe")
    assert (tmp_path / "tokenizer.old" / "tokenizer.model").read_bytes() == b"mine"
    assert len(real(tmp_path / "tokenizer.model")) == 700


def test_it_is_not_read_as_corpus_by_the_next_run(tmp_path):
    (tmp_path / "a.txt").write_text("\n".join(prose()[:2000]), encoding="utf-8")
    results = []
    for _ in range(2):
        train(tmp_path, tmp_path / "out", 700, model="bpe", show_progress=False)
        results.append(contents(tmp_path / "out"))
    assert results[0] == results[1]


@pytest.mark.filterwarnings("ignore:The tokenizer that was in")
def test_one_of_the_first_format_is_renewed(tmp_path):
    old = (FIXTURES / "companion-1.model").read_bytes()
    (tmp_path / "tokenizer.model").write_bytes(old)
    train_into(tmp_path, model="bpe")
    assert len(real(tmp_path / "tokenizer.model")) == 700


def test_one_that_the_user_has_changed_is_the_users(tmp_path):
    train_into(tmp_path, model="bpe")
    proto = ModelProto.FromString((tmp_path / "tokenizer.model").read_bytes())
    proto.pieces[500].piece = b"mine"
    (tmp_path / "tokenizer.model").write_bytes(proto.SerializeToString())
    assert "other pieces" in inspect_tokenizer(tmp_path).warnings[0]
    with pytest.warns(UserWarning, match="tokenizer.old"):
        train_into(tmp_path, model="bpe")
    assert real(tmp_path / "tokenizer.old" / "tokenizer.model").id_to_piece(500) == "mine"


@needs_023
def test_a_folder_that_cannot_get_one_says_so(tmp_path):
    train_into(tmp_path, model="bpe")
    saved = json.loads((tmp_path / "tokenizer.json").read_bytes())
    saved["model"]["dropout"] = 0.1
    (tmp_path / "tokenizer.json").write_text(json.dumps(saved))
    with pytest.warns(UserWarning, match="gets no tokenizer.model.*dropout"):
        resize(tmp_path, texts=prose(), output=tmp_path / "out", vocab_size=750)
