"""`adapt` with published weights, and its results in the pipelines of transformers."""

import shutil

import numpy as np
import pytest
import torch
import transformers as tf

import hf_unigram_fix as huf
from hf_unigram_fix.transformers import adapt

from ..support import corpus, hub_file, shared

pytestmark = [
    pytest.mark.slow,
    pytest.mark.filterwarnings("error:In transformers, (?!the result loads as)"),
]

GPT2 = "distilbert/distilgpt2"
SMOLLM = "HuggingFaceTB/SmolLM2-135M-Instruct"
BERT = "google-bert/bert-base-uncased"
ENCODER = "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2"
WHISPER = "openai/whisper-tiny"


@pytest.fixture
def out(tmp_path):
    yield tmp_path / "out"
    shutil.rmtree(tmp_path)  # It holds a whole model.


def adapted(name, out, held_out=(), **options):
    """`held_out` has a list of lines for each source."""
    hub_file(name, "model.safetensors")
    paths = [out.with_name(f"{number}.txt") for number in range(len(held_out))]
    for path, lines in zip(paths, held_out, strict=True):
        path.write_text("\n".join(lines), "utf-8")
    return adapt(name, output=out, held_out=paths, show_progress=False, **options)


def english():
    return ["\n".join(corpus("pride.test"))[:2000]]


@pytest.mark.parametrize("kind", ["llm", "llama2", "smollm"])
def test_distilgpt2_writes_english_with_a_tokenizer_of_another_family(kind, out):
    tokenizer = SMOLLM if kind == "smollm" else shared("models/llama2.model")
    if kind == "llm":
        tokenizer = out.with_name("llm")
        huf.train(texts=corpus("pride.train"), output=tokenizer, vocab_size=6000)
    (source,) = adapted(GPT2, out, [english()], tokenizer=tokenizer).sources
    assert source.bits_per_byte_after < 1.3 * source.bits_per_byte_before

    generator = tf.pipeline("text-generation", str(out))
    assert generator.model.generation_config.eos_token_id == generator.tokenizer.eos_token_id
    (result,) = generator("She said that", max_new_tokens=12, do_sample=False, return_tensors=True)
    words = generator.tokenizer.decode(result["generated_token_ids"], True).split()
    known = set(" ".join(corpus("pride.train")).split())
    assert len(words) >= 10 and sum(word in known for word in words) >= 0.8 * len(words), words


def test_a_grown_chat_model_answers_in_english_as_before(out):
    texts = corpus("cjk.test")
    held_out = [[english()[0][:300]], ["".join(corpus("cjk.train"))[:100]]]
    result = adapted(SMOLLM, out, held_out, texts=texts, add=1000, only_script="Japanese")
    same, new = result.sources
    assert same.bits_per_byte_after == pytest.approx(same.bits_per_byte_before, rel=0.005)
    assert new.tokens_after < new.tokens_before and result.needs_fine_tuning

    chat = [{"role": "user", "content": "What is the capital of France?"}]
    before, after = (
        tf.pipeline("text-generation", name)(chat, max_new_tokens=10, do_sample=False)
        for name in (SMOLLM, str(out))
    )
    assert before == after and "Paris" in after[0]["generated_text"][-1]["content"]


def test_bert_grows_and_keeps_the_tensors_of_its_other_classes(out):
    result = adapted(BERT, out, [corpus("docs.test")[:2000:50]], texts=corpus("docs.test"), add=500)
    (source,) = result.sources
    assert result.vocab_size_after == 31_022 and source.tokens_after < source.tokens_before
    (best, *_) = tf.pipeline("fill-mask", str(out))("The capital of France is [MASK].")
    assert best["token_str"] == "paris"
    old, new = (tf.AutoModel.from_pretrained(name).pooler.dense.weight for name in (BERT, out))
    assert torch.equal(old, new)


def test_a_trimmed_sentence_encoder_shows_its_loss_on_text_unlike_the_corpus(out):
    everyday = ["Meine Oma backt sonntags Apfelkuchen.", "Die Kinder spielen im Garten."]
    texts = corpus("docs.test")
    result = adapted(ENCODER, out, [texts[100:110], everyday], texts=texts, vocab_size=16_000)
    alike, unlike = result.sources
    assert alike.cosine > 0.98 > 0.9 > unlike.cosine and result.needs_fine_tuning
    assert result.parameters_after < result.parameters_before / 4
    for name in ("modules.json", "1_Pooling/config.json", "sentence_bert_config.json"):
        assert (out / name).read_bytes() == hub_file(ENCODER, name).read_bytes()
    assert not (out / "onnx").exists()


def transcribe(name):
    """What Whisper hears in a rising tone. It needs no recording to show that it hears the same."""
    seconds = np.linspace(0, 3, 48_000, dtype=np.float32)
    settings = {"language": "en", "max_new_tokens": 12, "num_beams": 1}
    recognizer = tf.pipeline("automatic-speech-recognition", str(name))
    return recognizer(np.sin(900 * seconds**2), generate_kwargs=settings, return_timestamps=True)


@pytest.mark.filterwarnings("ignore:The tokenizer's pattern cuts")
def test_whisper_transcribes_as_before_when_trimmed_or_grown(out):
    hub_file(WHISPER, "model.safetensors")
    expected = transcribe(WHISPER)
    assert expected["text"]

    for size, texts in (
        (8000, [*corpus("pride.train"), expected["text"]]),
        (52_000, corpus("indic.test")[:1000]),
    ):
        options = {"texts": texts, "vocab_size": size, "add_words": ["zzyzx"]}
        (source,) = adapted(WHISPER, out, [english()], **options).sources
        assert source.tokens_after and source.bits_per_byte_after is source.cosine is None
        assert transcribe(out) == expected

        new = tf.AutoProcessor.from_pretrained(out).tokenizer
        new.set_prefix_tokens(language="hindi", task="transcribe")
        ids = new.encode(texts[0])
        assert new.convert_ids_to_tokens(ids[1]) == "<|hi|>"
        assert texts[0] in new.decode(ids, decode_with_timestamps=True)
        assert new.convert_ids_to_tokens(size - 1) == "<|30.00|>"
        assert new.normalize("colour") == "color"
