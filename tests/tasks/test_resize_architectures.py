"""Whatever its architecture, a model keeps its answers for kept tokens, or stays as it was."""

import copy

import pytest

import hf_unigram_fix as huf

from ..support import TRANSFORMERS, W

if TRANSFORMERS < 5:
    pytest.skip("needs transformers 5", allow_module_level=True)

import torch
import transformers as tf

from hf_unigram_fix.transformers import resize_model

from ..tiny_models import ARCHITECTURES, answer, tiny_model

pytestmark = [pytest.mark.compiled, pytest.mark.filterwarnings("error:.*was not checked")]

QUICK = ("gemma4_text", "clip_text_model", "whisper", "llava", "roberta", "blip")
# The first three count positions from the padding id, which moves here. CLIP has two towers.
REFUSED = ("roberta", "m2m_100", "speech_to_text", "clip")


@pytest.fixture(scope="module")
def tokenizers(tmp_path_factory):
    """The new one has lost some pieces and gained others, and its added tokens have moved."""
    place = tmp_path_factory.mktemp("tokenizers")
    huf.train(texts=W, output=place, vocab_size=380, model="bpe")
    old = tf.AutoTokenizer.from_pretrained(place)
    old.add_tokens(["[pad]", "[eos]", "[extra]"], special_tokens=True)
    huf.resize(old, texts=W[:9], output=place / "small", vocab_size=320)
    texts = [f"{word} жук" for word in W]
    huf.resize(place / "small", texts=texts, output=place / "new", vocab_size=340)
    return old, tf.AutoTokenizer.from_pretrained(place / "new")


def state_of(model):
    """All that a refusal must leave as it was."""
    return {
        "weights": {name: tensor.tolist() for name, tensor in model.state_dict().items()},
        "config": copy.deepcopy(model.config.to_dict()),
        "modules": [
            {name: value for name, value in vars(module).items() if isinstance(value, int)}
            for module in model.modules()
        ],
    }


def check_refused(model, tokenizers, reason=None):
    before = state_of(model)
    with pytest.raises(huf.InputError, match=reason):
        resize_model(model, *tokenizers)
    assert state_of(model) == before


@pytest.mark.parametrize(
    "model_type",
    [pytest.param(name, marks=() if name in QUICK else pytest.mark.slow) for name in ARCHITECTURES],
)
def test_kept_tokens_keep_their_logits(model_type, tokenizers, tmp_path):
    old, new = tokenizers
    model = tiny_model(model_type, old)
    if model_type in REFUSED:
        return check_refused(model, tokenizers)

    kept = sorted(old.get_vocab().keys() & new.get_vocab().keys())
    old_ids, new_ids = (tokenizer.convert_tokens_to_ids(kept) for tokenizer in tokenizers)
    tokens = [*new.tokenize(W[0])[:4], "[eos]", "a", "[pad]"]
    tokens = [token for token in tokens if token in kept]
    before = answer(model, torch.tensor([old.convert_tokens_to_ids(tokens)]))

    resize_model(model, old, new)
    model.save_pretrained(tmp_path)
    for resized in (model, type(model).from_pretrained(tmp_path)):
        after = answer(resized, torch.tensor([new.convert_tokens_to_ids(tokens)]))
        if before.dim() == 3:
            assert torch.allclose(before[..., old_ids], after[..., new_ids], atol=1e-4)
        else:
            assert torch.allclose(before, after, atol=1e-4)
        assert answer(resized, torch.tensor([[len(new) - 1, 5]])).isfinite().all()


def test_settings_follow_whatever_they_are_called(tokenizers):
    old, new = tokenizers
    before, after = (tokenizer.convert_tokens_to_ids("[extra]") for tokenizer in tokenizers)
    model = tiny_model("llama", old, im_start_id=before, image_patch_id=before, a_length=before)
    model.generation_config.forced_decoder_ids = [[1, None], [before, before]]
    model.generation_config.sequence_bias = [[[before], 2.0]]
    resize_model(model, old, new)
    config = model.config
    assert (config.im_start_id, config.image_patch_id, config.a_length) == (after, after, before)
    assert model.generation_config.forced_decoder_ids == [[1, None], [before, after]]
    assert model.generation_config.sequence_bias == [[[after], 2.0]]


def test_a_table_that_no_config_shows_is_found_by_the_probe(tokenizers):
    model = tiny_model("llama", tokenizers[0]).train()
    table = torch.randn(1000, model.config.hidden_size)
    embedding = model.get_input_embeddings()
    embedding.register_forward_hook(lambda module, inputs, output: output + table[inputs[0]])
    check_refused(model, tokenizers, "answers for the kept tokens would change")
    assert model.training


def test_a_model_that_takes_the_highest_id_for_the_end_cannot_grow(tokenizers, tmp_path):
    old = tokenizers[0]
    huf.resize(old, texts=["жук"] * 9, output=tmp_path, vocab_size=len(old) + 2)
    model = tiny_model("clip_text_model", old, eos_token_id=2)  # As OpenAI's own configs have it.
    check_refused(model, (old, tmp_path), "would not read the new tokens")


def test_half_precision_passes_the_probe(tokenizers):
    model = tiny_model("llama", tokenizers[0]).to(torch.bfloat16)
    resize_model(model, *tokenizers)
    assert model.lm_head.weight.shape[0] == len(tokenizers[1])


def test_a_model_that_cannot_be_probed_says_so(tokenizers):
    model = tiny_model("llama", tokenizers[0])
    model.model.register_forward_pre_hook(lambda module, inputs: 1 / 0)
    with pytest.warns(UserWarning, match="was not checked"):
        resize_model(model, *tokenizers)
    assert model.config.vocab_size == len(tokenizers[1])


def test_an_id_in_the_spare_rows_does_not_become_a_piece(tokenizers):
    model = tiny_model("llama", tokenizers[0], pad_token_id=len(tokenizers[0]) + 3)
    check_refused(model, tokenizers, "lacks the token of its pad_token_id")


def test_a_second_call_is_refused(tokenizers, tmp_path):
    old = copy.deepcopy(tokenizers[0])
    old.add_tokens(["<|notimestamps|>"], special_tokens=True)
    huf.resize(old, texts=["жук"] * 9, output=tmp_path, vocab_size=len(old) + 2)
    model = tiny_model("whisper", old, label_to_id={"a": 1, "b": 300})
    resize_model(model, old, tmp_path)
    assert model.config.eos_token_id == old.convert_tokens_to_ids("[eos]") + 2
    assert model.config.label_to_id == {"a": 1, "b": 300}
    check_refused(model, (old, tmp_path), "only once")
