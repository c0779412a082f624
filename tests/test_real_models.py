"""Converted tokenizers in front of real weights."""

import json

import pytest

from hf_unigram_fix import convert, resize

from .support import W, encode, hub_file, needs_023, needs_transformers, shared

pytestmark = pytest.mark.slow
T5, XLMR = "google-t5/t5-small", "FacebookAI/xlm-roberta-base"
SENTENCES = [
    "Good morning",
    "The house is wonderful.",
    "We feed two hungry cats, and they sleep all day.",
    "Where is the nearest railway station?",
    "She paid $3.50 for the café's last croissant!",
]


def own_and_converted(name, folder, **options):
    from transformers import AutoTokenizer

    import hf_unigram_fix.transformers  # noqa: F401

    hub_file(name, "model.safetensors")
    assert convert(name, folder, **options).notes == []
    return AutoTokenizer.from_pretrained(name), AutoTokenizer.from_pretrained(folder)


@needs_transformers
def test_t5_translates_as_with_its_own_tokenizer(tmp_path):
    from transformers import AutoModelForSeq2SeqLM

    tokenizers = own_and_converted(T5, tmp_path)
    model, results = AutoModelForSeq2SeqLM.from_pretrained(T5), []
    for one in tokenizers:
        prompts = [f"translate English to German: {sentence}" for sentence in SENTENCES]
        ids = model.generate(**one(prompts, padding=True, return_tensors="pt"), max_new_tokens=40)
        results.append(one.batch_decode(ids, skip_special_tokens=True))
        results.append(one("The <extra_id_0> walks", "far")["input_ids"])
    assert results[:2] == results[2:]
    assert results[0][0] == "Guten Morgen"


@needs_transformers
def test_xlm_roberta_fills_a_mask_as_with_its_own_tokenizer(tmp_path):
    from transformers import AutoModelForMaskedLM, pipeline

    own, ours = own_and_converted(XLMR, tmp_path)  # The folder's ids are the default.
    model, text = AutoModelForMaskedLM.from_pretrained(XLMR), "The capital of France is <mask>."
    answers = [pipeline("fill-mask", model, tokenizer=one)(text) for one in (own, ours)]
    scored = [[(found["token"], found["score"]) for found in some] for some in answers]
    assert scored[0] == scored[1]
    assert answers[1][0]["token_str"] == "Paris"
    assert ours(SENTENCES, SENTENCES[::-1]) == own(SENTENCES, SENTENCES[::-1])
    assert ours(SENTENCES[2]).word_ids() == own(SENTENCES[2]).word_ids()


@needs_023
@pytest.mark.parametrize("name", ["llama2", "mistral_v3", "internlm2", "chinese_llama2", "yuan2"])
def test_published_models_give_word_ids(name):
    from hf_unigram_fix import from_sentencepiece

    tokenizer = from_sentencepiece(shared(f"models/{name}.model"), add_bos=False)
    assert sorted(set(tokenizer.encode("We feed two hungry cats").word_ids)) == [0, 1, 2, 3, 4]


def test_resizing_t5_keeps_its_settings(tmp_path):
    from hf_unigram_fix import load_tokenizer

    old = json.loads(hub_file(T5, "tokenizer_config.json").read_bytes())
    resize(T5, texts=W, output=tmp_path, vocab_size=300)
    new = json.loads((tmp_path / "tokenizer_config.json").read_bytes())
    assert new["clean_up_tokenization_spaces"] is old["clean_up_tokenization_spaces"] is True
    assert encode(load_tokenizer(tmp_path), "", specials=True) == [1]
