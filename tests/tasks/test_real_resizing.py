"""Published tokenizers after `resize` and `--template`, in transformers and with real weights."""

import re

import pytest

import hf_unigram_fix as huf

from ..support import TRANSFORMERS, W, corpus, encode_all, hub_file

if TRANSFORMERS < 5:
    pytest.skip("needs transformers 5", allow_module_level=True)

import transformers as tf

from hf_unigram_fix.transformers import resize_model

pytestmark = [
    pytest.mark.slow,
    pytest.mark.filterwarnings("error:In transformers, (?!the result loads as)"),
]

T5 = "google-t5/t5-small"
ROBERTA = "FacebookAI/roberta-base"
WHISPER = "openai/whisper-tiny"
SMOLLM = "HuggingFaceTB/SmolLM2-135M-Instruct"
BERT = "google-bert/bert-base-uncased"


def load(name, **options):
    return tf.AutoTokenizer.from_pretrained(name, **options)


def resized(name, texts, size, folder, **options):
    hub_file(name, "tokenizer.json")
    huf.resize(name, texts=texts, output=folder, vocab_size=size, show_progress=False, **options)
    return load(name), load(folder)


def hindi(part):
    return [line for line in corpus(f"indic.{part}") if re.search("[क-ह]", line)]


@pytest.mark.parametrize("only_script", [None, "Devanagari"])
def test_t5_grown_on_hindi_can_spell_it(only_script, tmp_path):
    _, new = resized(T5, hindi("train"), 34_100, tmp_path, only_script=only_script)
    words = [word for line in hindi("test") for word in line.split() if re.search("[क-ह]", word)]
    unknown = [ids for ids in new(words)["input_ids"] if new.unk_token_id in ids]
    assert len(unknown) < 0.002 * len(words)


def test_text_in_other_scripts_keeps_the_ids_that_each_library_gave(tmp_path):
    name = "google/flan-t5-small"
    old, new = resized(name, ["สวัสดี ครับ"] * 9, 32_110, tmp_path, only_script="Thai")
    texts = ["Hello\n", " a  b ", "<extra_id_0> walks", *corpus("pride.test")[:200]]
    assert new(texts) == old(texts)
    published, saved = (huf.load_tokenizer(place) for place in (name, tmp_path))
    assert encode_all(saved, texts) == encode_all(published, texts)


@pytest.mark.parametrize("size", [5000, 50_300])
def test_roberta_keeps_its_class(size, tmp_path):
    old, new = resized(ROBERTA, [*W, "in the city"], size, tmp_path)
    assert new.special_tokens_map == old.special_tokens_map
    with_prefix = load(tmp_path, add_prefix_space=True)
    encoded = with_prefix(["the", "city"], is_split_into_words=True)
    assert encoded.tokens() == ["<s>", "Ġthe", "Ġcity", "</s>"]


@pytest.mark.filterwarnings("ignore:.*(the result loads as|template marks words)")
@pytest.mark.parametrize("name", [ROBERTA, SMOLLM, BERT, WHISPER])
def test_a_template_keeps_what_its_class_supplied(name, tmp_path):
    hub_file(name, "tokenizer.json")
    huf.train(
        texts=corpus("pride.test"), output=tmp_path, vocab_size=2500, template=name, model="bpe"
    )
    old, new = load(name), load(tmp_path)
    assert new.special_tokens_map == old.special_tokens_map
    assert (new.padding_side, new.model_max_length) == (old.padding_side, old.model_max_length)
    assert new("a", "b").keys() == old("a", "b").keys()


def test_a_trimmed_chat_model_keeps_its_prompt_and_still_answers(tmp_path):
    old, new = resized(
        SMOLLM, corpus("pride.train"), 8000, tmp_path, keep_tokens=["Paris", "France"]
    )
    chat = [{"role": "user", "content": "What is the capital of France?"}]
    prompt = old.apply_chat_template(chat, tokenize=False, add_generation_prompt=True)
    assert new.tokenize(prompt) == old.tokenize(prompt)

    model = tf.AutoModelForCausalLM.from_pretrained(SMOLLM)
    resize_model(model, old, new)
    model.save_pretrained(tmp_path)
    (result,) = tf.pipeline("text-generation", str(tmp_path))(
        chat, max_new_tokens=12, do_sample=False
    )
    assert "Paris" in result["generated_text"][-1]["content"]
