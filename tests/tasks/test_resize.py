import json

import pytest
from tokenizers import AddedToken, Tokenizer

from hf_unigram_fix import InputError, load_tokenizer, resize

from ..support import (
    FIXTURES,
    IS_VERSION_1,
    W,
    corpus,
    encode,
    encode_all,
    hub_file,
    make,
    pieces,
    prose,
    runnable,
    tokens,
    train,
    vocab,
)

T5 = "google-t5/t5-small"


def count(tokenizer, texts):
    return sum(map(len, encode_all(tokenizer, texts)))


def assert_loads_in_transformers(folder, size):
    if not IS_VERSION_1:
        from transformers import AutoTokenizer

        loaded = AutoTokenizer.from_pretrained(folder)
        assert (len(loaded), loaded.pad_token_id, loaded.eos_token_id) == (size, 0, 1)
        assert loaded(prose()[:99])["input_ids"] == encode_all(
            load_tokenizer(folder), prose()[:99], specials=True
        )


@pytest.mark.slow
def test_t5_grows_for_a_new_domain(tmp_path):
    old = Tokenizer.from_file(str(hub_file(T5, "tokenizer.json")))
    result = resize(T5, texts=corpus("docs.train")[::8], output=tmp_path, vocab_size=34_100)
    new = Tokenizer.from_file(str(tmp_path / "tokenizer.json"))
    assert result.old_to_new == {id_: id_ for id_ in range(32_100)}
    assert vocab(new)[:32_100] == vocab(old)
    assert len(set(pieces(new))) == 34_100
    old_scores = [score for _, score in vocab(old) if score]
    assert all(min(old_scores) <= score <= max(old_scores) for _, score in vocab(new)[32_100:])
    bare = make(None, model={"vocab": vocab(new)})
    assert encode_all(bare, pieces(new)[32_100:]) == [[id_] for id_ in range(32_100, 34_100)]
    held_out = corpus("docs.test")[::8]
    assert count(new, held_out) < 0.93 * count(old, held_out)
    assert_loads_in_transformers(tmp_path, 34_100)


@pytest.mark.slow
def test_t5_shrinks_to_one_book(tmp_path):
    old = Tokenizer.from_file(str(hub_file(T5, "tokenizer.json")))
    resize(T5, texts=corpus("pride.train"), output=tmp_path, vocab_size=5000)
    new = Tokenizer.from_file(str(tmp_path / "tokenizer.json"))
    old_to_new = json.loads((tmp_path / "id_map.json").read_bytes())["old_to_new"]
    before, after = vocab(old), vocab(new)
    assert sorted(old_to_new.values()) == list(range(5000))
    assert all(before[int(old_id)] == after[new_id] for old_id, new_id in old_to_new.items())
    assert encode(new, "<extra_id_0>", specials=True) == [4999, 1]
    unknowns = [
        sum(ids.count(2) for ids in encode_all(one, corpus("pride.train"))) for one in (old, new)
    ]
    assert unknowns[0] == unknowns[1]
    assert count(new, corpus("pride.test")) < 1.05 * count(old, corpus("pride.test"))
    assert_loads_in_transformers(tmp_path, 5000)


@pytest.mark.parametrize("size", [400, 1499, 1500, 1520])
def test_the_default_pipeline_stays_lossless(size, run, trained_folder, tmp_path):
    (tmp_path / "new.txt").write_text("\n".join([*W, *["жук <0x41>"] * 50]), encoding="utf-8")
    assert (
        run(
            "resize", trained_folder, tmp_path / "new.txt", "-o", tmp_path, "--vocab-size", size
        ).status
        == 0
    )
    new, text = load_tokenizer(tmp_path), "жук <0x41> 語 the"
    assert len(set(pieces(new))) == size
    assert runnable(new).decode(encode(new, text)) == text
    assert ("жук" in tokens(new, text)) == (size > 1500)


@pytest.mark.parametrize("recipe", ["likelihood", "compression"])
@pytest.mark.compiled
def test_growing_keeps_the_ids_of_added_tokens(recipe, tmp_path):
    old = train(prose(), 500, recipe=recipe)
    old.add_tokens(["zebra"])
    resize(old, texts=W, output=tmp_path, vocab_size=600)
    new = load_tokenizer(tmp_path)
    assert encode(new, "zebra") == [500]
    assert count(new, W) < 0.8 * count(old, W)


def test_format_1_of_the_id_map(tmp_path):
    resize(FIXTURES / "trained-1", texts=["the the"], output=tmp_path, vocab_size=265)
    assert json.loads((tmp_path / "id_map.json").read_bytes()) == json.loads(
        (FIXTURES / "id_map-1.json").read_bytes()
    )


def test_what_cannot_be_done_is_refused(trained_folder, tmp_path):
    with pytest.raises(InputError, match="smallest size that fits is 271"):
        resize(trained_folder, texts=W, output=tmp_path, vocab_size=100)
    with pytest.raises(InputError, match="adapter"):
        resize(FIXTURES / "adapter-1", texts=W, output=tmp_path, vocab_size=100)
    assert not list(tmp_path.iterdir())


@pytest.mark.compiled
def test_an_added_token_does_not_start_to_match_inside_words(tmp_path):
    old = train(prose(), 500)
    old.add_tokens([AddedToken("xcep", single_word=True)])
    resize(old, texts=W, output=tmp_path, vocab_size=502)
    assert encode(load_tokenizer(tmp_path), "exception xcep") == encode(old, "exception xcep")


@pytest.mark.slow
def test_xlm_roberta_keeps_its_roles(tmp_path):
    hub_file("FacebookAI/xlm-roberta-base", "tokenizer.json")
    resize("FacebookAI/xlm-roberta-base", texts=W, output=tmp_path, vocab_size=300)
    config = json.loads((tmp_path / "tokenizer_config.json").read_bytes())
    assert [config[f"{role}_token"] for role in ("cls", "sep", "mask")] == ["<s>", "</s>", "<mask>"]
