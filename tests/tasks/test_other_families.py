"""`resize_model` between tokenizers that spell their tokens differently."""

import copy
from itertools import permutations

import pytest
import torch
import transformers as tf

import hf_unigram_fix as huf
from hf_unigram_fix.transformers import resize_model

from ..vocabularies import write_tokenizer

pytestmark = pytest.mark.compiled

# How each spelling writes the same texts: " the", "ing" inside a word, and a comma.
SPELLINGS = {
    "byte-level": ["Ġthe", "ing", ","],
    "unigram": ["▁the", "ing", ","],
    "wordpiece": ["the", "##ing", ","],
}
CHAT = "{% for m in messages %}<|im_start|>{{ m.content }}<|im_end|>{% endfor %}"


@pytest.fixture(scope="module")
def tokenizers(tmp_path_factory):
    place = tmp_path_factory.mktemp("families")
    folders = {kind: write_tokenizer(kind, place / kind) for kind in SPELLINGS}
    huf.resize(folders["wordpiece"], output=place / "bert", add_words=["zzyzx"])
    folders["wordpiece"] = place / "bert"
    folders["chat"] = write_tokenizer("byte-level", place / "chat", 650, chat_template=CHAT)
    folders["bpe"] = write_tokenizer("bpe", place / "bpe")
    return {kind: tf.AutoTokenizer.from_pretrained(folder) for kind, folder in folders.items()}


def tiny(tokenizer, **changes):
    settings = {"hidden_size": 16, "intermediate_size": 16, "num_hidden_layers": 1}
    settings |= {"num_attention_heads": 2, "vocab_size": len(tokenizer)}
    settings |= {
        f"{role}_token_id": getattr(tokenizer, f"{role}_token_id") for role in ("bos", "eos", "pad")
    }
    return tf.LlamaForCausalLM(tf.LlamaConfig(**settings | changes)).eval()


def moved(old, new, **changes):
    """The moved model, and functions that give the mean row of some tokens before and after."""
    before = tiny(old, **changes)
    resize_model(after := copy.deepcopy(before), old, new)

    def rows(model, tokenizer):
        table = torch.cat([model.get_input_embeddings().weight, model.lm_head.weight], 1).detach()
        return lambda *tokens: table[[tokenizer.vocab[token] for token in tokens]].mean(0)

    return after, rows(before, old), rows(after, new)


@pytest.mark.parametrize(("old_kind", "new_kind"), list(permutations(SPELLINGS, 2)))
def test_tokens_are_matched_by_their_bytes(old_kind, new_kind, tokenizers):
    _, old_row, new_row = moved(tokenizers[old_kind], tokenizers[new_kind])
    for old_token, new_token in zip(SPELLINGS[old_kind], SPELLINGS[new_kind], strict=True):
        assert torch.equal(new_row(new_token), old_row(old_token)), new_token


@pytest.mark.parametrize(
    ("old_kind", "new_kind", "token", "text"),
    [
        ("byte-level", "wordpiece", "zzyzx", " zzyzx"),
        ("unigram", "wordpiece", "zzyzx", " zzyzx"),
        ("wordpiece", "unigram", "▁The", "The"),
        ("wordpiece", "byte-level", "ĠThe", "The"),
    ],
)
def test_a_new_token_is_the_mean_of_what_the_old_tokenizer_makes_of_it(
    old_kind, new_kind, token, text, tokenizers
):
    _, old_row, new_row = moved(tokenizers[old_kind], tokenizers[new_kind])
    assert torch.allclose(new_row(token), old_row(*tokenizers[old_kind].tokenize(text)))


def test_bytes_and_characters_are_told_apart(tokenizers, tmp_path):
    huf.resize(tokenizers["unigram"], output=tmp_path, add_words=["é"])
    marked = tf.AutoTokenizer.from_pretrained(tmp_path)
    model, old_row, new_row = moved(tokenizers["byte-level"], marked)
    suppressed = marked.convert_ids_to_tokens(model.generation_config.suppress_tokens)
    assert "<0x61>" in suppressed and {"a", "<0xD0>"}.isdisjoint(suppressed)
    assert torch.allclose(new_row("é"), old_row("Ã", "©"))
    assert torch.equal(new_row("<0xD0>"), old_row("Ð"))
    assert torch.equal(new_row(*marked.tokenize("\n")), old_row("Ċ"))

    _, old_row, new_row = moved(marked, tokenizers["byte-level"])
    assert torch.equal(new_row("é"), old_row("<0xE9>"))
    assert torch.equal(new_row("a"), old_row("a"))


def test_a_character_that_was_only_a_byte_piece_may_be_written(tokenizers, tmp_path):
    old = tokenizers["bpe"]
    assert old.tokenize("\a") == ["<0x07>"]
    huf.resize(old, output=tmp_path, add_words=["\a"])
    model, old_row, new_row = moved(old, new := tf.AutoTokenizer.from_pretrained(tmp_path))
    assert new.tokenize("\a") == ["\a"] and torch.equal(new_row("\a"), old_row("<0x07>"))
    assert model.generation_config.suppress_tokens == [new.vocab["<0x07>"]]


@pytest.mark.parametrize("kind", ["unigram", "chat", "wordpiece"])
def test_the_model_ends_its_text_with_the_new_end_token(kind, tokenizers):
    old, new = tokenizers["byte-level"], tokenizers[kind]
    model, old_row, new_row = moved(old, new)
    end = new.eos_token or new.sep_token
    assert torch.equal(new_row(end), old_row(old.eos_token))
    assert model.config.eos_token_id == model.generation_config.eos_token_id == new.vocab[end]

    ids = torch.tensor([[9, 10]])
    with torch.no_grad():  # Make each token with the row of the old end token the likeliest.
        is_end = (model.lm_head.weight == model.lm_head.weight[new.vocab[end]]).all(1)
        model.lm_head.weight[is_end] = 9 * model.model(ids).last_hidden_state[0, -1]
    assert model.generate(ids, max_new_tokens=5)[0, 2:].tolist() == [new.vocab[end]]


def test_special_tokens_are_matched_by_role_and_a_lost_one_leaves_the_config(tokenizers):
    old = tokenizers["unigram"]
    model, old_row, new_row = moved(old, new := tokenizers["wordpiece"])
    for old_token, new_token in {"<s>": "[CLS]", "</s>": "[SEP]", "<unk>": "[UNK]"}.items():
        assert torch.equal(new_row(new_token), old_row(old_token))
    assert model.config.bos_token_id == new.cls_token_id

    model, _, _ = moved(tokenizers["wordpiece"], new := tokenizers["byte-level"])
    assert model.config.pad_token_id == model.model.embed_tokens.padding_idx == new.pad_token_id


def test_a_renamed_token_keeps_its_row_even_if_its_id_moves(tokenizers, tmp_path):
    old = copy.deepcopy(tokenizers["bpe"])
    old.add_tokens(["<spare>"], special_tokens=True)
    options = {"rename_tokens": {"<spare>": "<tool>"}, "vocab_size": 400, "show_progress": False}
    huf.resize(old, texts=["the"], output=tmp_path, **options)
    _, old_row, new_row = moved(old, tf.AutoTokenizer.from_pretrained(tmp_path))
    assert torch.equal(new_row("<tool>"), old_row("<spare>"))


@pytest.mark.parametrize("kinds", [("unigram", "bpe"), ("byte-level", "unigram")])
def test_a_second_call_is_refused_though_the_sizes_are_equal(kinds, tokenizers, tmp_path):
    old, new = (tokenizers[kind] for kind in kinds)
    assert len(old) == len(new)
    model, _, _ = moved(old, new)
    model.save_pretrained(tmp_path)
    for one in (model, tf.AutoModelForCausalLM.from_pretrained(tmp_path)):
        with pytest.raises(huf.InputError, match="only once"):
            resize_model(one, old, new)
    resize_model(model, new, old)


def test_a_new_size_that_equals_the_spare_rows_is_no_second_call(tokenizers):
    old, new = tokenizers["chat"], tokenizers["unigram"]
    _, old_row, new_row = moved(old, new, vocab_size=len(new))
    assert torch.equal(new_row("▁the"), old_row("Ġthe"))


@pytest.mark.parametrize("size", [400, 720])
def test_added_tokens_beyond_the_models_rows_get_rows(size, tokenizers, tmp_path):
    old = copy.deepcopy(tokenizers["bpe"])
    rows = len(old)
    old.add_tokens(["<image_soft_token>"], special_tokens=True)
    texts = ["the zzyzx qvortrup jabberwocky pembrolizumab"] * 9
    huf.resize(old, texts=texts, output=tmp_path, vocab_size=size, show_progress=False)
    model, old_row, new_row = moved(
        old, tf.AutoTokenizer.from_pretrained(tmp_path), vocab_size=rows
    )
    assert model.config.vocab_size == size
    assert torch.equal(new_row("▁the"), old_row("▁the"))
    assert new_row("<image_soft_token>").isfinite().all()
