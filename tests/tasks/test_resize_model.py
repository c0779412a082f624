import copy

import pytest

import hf_unigram_fix as huf

from ..support import TRANSFORMERS, W, corpus, hub_file
from ..test_real_models import SENTENCES, T5

if TRANSFORMERS < 5:
    pytest.skip("needs transformers 5", allow_module_level=True)

import torch
import transformers as tf

import hf_unigram_fix.transformers as hft

SMALL = {
    "hidden_size": 16,
    "intermediate_size": 16,
    "num_hidden_layers": 1,
    "num_attention_heads": 2,
}
SEQ = {
    "d_model": 16,
    "encoder_layers": 1,
    "decoder_layers": 1,
    "encoder_ffn_dim": 16,
    "decoder_ffn_dim": 16,
}
MODELS = {
    "llama": (tf.AutoModelForCausalLM, SMALL),
    "gpt2": (tf.AutoModelForCausalLM, {"n_embd": 16, "n_layer": 1, "n_head": 2}),
    "phi": (tf.AutoModelForCausalLM, SMALL),
    "bert": (tf.AutoModelForMaskedLM, SMALL),
    "bart": (tf.AutoModelForSeq2SeqLM, SEQ),
    "marian": (tf.AutoModelForSeq2SeqLM, SEQ),
    "t5": (tf.AutoModelForSeq2SeqLM, {"d_model": 16, "d_ff": 16, "num_layers": 1, "d_kv": 4}),
}
pytestmark = pytest.mark.compiled


@pytest.fixture(scope="module")
def tokenizers(tmp_path_factory):
    """The padding token comes last, so shrinking moves it."""
    place = tmp_path_factory.mktemp("tokenizers")
    huf.train(texts=W, output=place, vocab_size=340, model="bpe")
    (old := tf.AutoTokenizer.from_pretrained(place)).add_special_tokens({"pad_token": "[P]"})
    huf.resize(old, texts=["abc"], output=place / "small", vocab_size=300)
    huf.resize(
        place / "small", texts=[f"{word} жук" for word in W], output=place / "new", vocab_size=320
    )
    return old, tf.AutoTokenizer.from_pretrained(place / "new")


def tiny(kind, old, **more):
    auto, sizes = MODELS.get(kind, MODELS["bert"])
    ids = {
        "pad_token_id": old.pad_token_id,
        "eos_token_id": 2,
        "bos_token_id": 1,
        "decoder_start_token_id": old.pad_token_id,
    }
    torch.manual_seed(0)
    model = auto.from_config(
        tf.AutoConfig.for_model(kind, **{"vocab_size": len(old) + 7} | ids | sizes | more)
    ).eval()
    for name, tensor in model.state_dict().items():
        if "bias" in name and tensor.is_floating_point():
            tensor.normal_()
    return model


def logits(model, tokenizer):
    ids = torch.tensor([tokenizer.convert_tokens_to_ids(["a", "b", "[P]", "c"])])
    more = {"decoder_input_ids": ids} if model.config.is_encoder_decoder else {}
    return model(input_ids=ids, **more).logits[0].detach()


@pytest.mark.parametrize("tied", [True, False])
@pytest.mark.parametrize("kind", MODELS)
def test_kept_tokens_keep_their_logits_and_new_ones_average_their_parts(
    kind, tied, tokenizers, tmp_path
):
    (old, new), model = tokenizers, tiny(kind, tokenizers[0], tie_word_embeddings=tied)
    before = logits(model, old)
    was_tied = model.get_output_embeddings().weight is model.get_input_embeddings().weight
    assert hft.resize_model(model, old, new) is None
    assert (model.get_output_embeddings().weight is model.get_input_embeddings().weight) == was_tied
    model.save_pretrained(tmp_path)
    for one in (model, MODELS[kind][0].from_pretrained(tmp_path)):
        after = logits(one, new)
        assert after.shape[1] == one.config.vocab_size == len(new)
        for name, id_ in new.get_vocab().items():
            parts = (
                [old.vocab[name]]
                if name in ("[P]", "a", "<s>")
                else old.encode(" жук")
                if name == "▁жук"
                else None
            )
            assert parts is None or torch.allclose(
                after[:, id_], before[:, parts].mean(1), atol=1e-5
            )
        assert one.config.pad_token_id == new.pad_token_id != old.pad_token_id
        assert not one.can_generate() or one.generation_config.pad_token_id == new.pad_token_id
    ids = torch.tensor([[5, len(new) - 1]])
    model(input_ids=ids, labels=ids).loss.backward()


def test_lists_of_ids_follow_and_a_ban_on_a_lost_token_goes(tokenizers):
    (old, new), model = tokenizers, tiny("llama", tokenizers[0])
    lost = next(id_ for name, id_ in old.vocab.items() if name not in new.vocab)
    model.generation_config.update(
        eos_token_id=[2, old.pad_token_id], suppress_tokens=[lost, old.pad_token_id]
    )
    hft.resize_model(model, old, new)
    assert model.generation_config.eos_token_id == [2, new.pad_token_id]
    assert model.generation_config.suppress_tokens == [new.pad_token_id]


@pytest.mark.parametrize("case", ["lost id", "positions", "too few rows", "two vocabularies"])
def test_a_refusal_leaves_the_model_as_it_was(case, tokenizers):
    old, new = tokenizers
    lost = next(id_ for name, id_ in old.vocab.items() if name not in new.vocab)
    model, message = {
        "lost id": lambda: (
            tiny("llama", old, eos_token_id=lost),
            "lacks the token of its eos_token_id",
        ),
        "positions": lambda: (tiny("roberta", old), "counts positions"),
        "too few rows": lambda: (
            tiny("llama", old, vocab_size=300, pad_token_id=0),
            "the old tokenizer 341",
        ),
        "two vocabularies": lambda: (
            tiny("marian", old, decoder_vocab_size=400, share_encoder_decoder_embeddings=False),
            "do not share",
        ),
    }[case]()
    state, config = copy.deepcopy(model.state_dict()), model.config.to_dict()
    with pytest.raises(huf.InputError, match=message):
        hft.resize_model(model, old, new)
    assert model.config.to_dict() == config
    assert all(torch.equal(tensor, state[name]) for name, tensor in model.state_dict().items())


def adapted(name, auto, texts, size, folder):
    hub_file(name, "model.safetensors")
    huf.resize(name, texts=texts, output=folder, vocab_size=size)
    old, model = tf.AutoTokenizer.from_pretrained(name), auto.from_pretrained(name)
    hft.resize_model(
        changed := copy.deepcopy(model), old, new := tf.AutoTokenizer.from_pretrained(folder)
    )
    changed.save_pretrained(folder)
    new.save_pretrained(folder)
    return (model, old), (auto.from_pretrained(folder), tf.AutoTokenizer.from_pretrained(folder))


@pytest.mark.slow
def test_distilgpt2_shrunk_to_one_book_loses_little(tmp_path):
    hub_file(name := "distilbert/distilgpt2", "model.safetensors")
    (held_out := tmp_path / "test.txt").write_text("\n".join(corpus("pride.test")[::30]), "utf-8")
    options = {"texts": corpus("pride.train"), "vocab_size": 12_000, "held_out": held_out}
    (source,) = hft.adapt(name, output=tmp_path / "model", **options).sources
    assert source.bits_per_byte_after < 1.05 * source.bits_per_byte_before


@pytest.mark.slow
def test_t5_shrunk_translates_as_before_where_its_corpus_covers_the_text(tmp_path):
    prompts = [f"translate English to German: {sentence}" for sentence in SENTENCES]

    def translated(model, tokenizer):
        ids = model.generate(
            **tokenizer(prompts, padding=True, return_tensors="pt"), max_new_tokens=40
        )
        return tokenizer.batch_decode(ids, skip_special_tokens=True)

    hub_file(T5, "model.safetensors")
    expected = translated(
        tf.AutoModelForSeq2SeqLM.from_pretrained(T5), tf.AutoTokenizer.from_pretrained(T5)
    )
    _, after = adapted(T5, tf.AutoModelForSeq2SeqLM, prompts + expected, 3000, tmp_path)
    assert translated(*after) == expected
    assert after[0].config.vocab_size == 3000
