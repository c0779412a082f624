"""`train_new_from_iterator` for BPE, WordPiece and WordLevel tokenizers."""

import json

import pytest
import transformers as tf
from tokenizers import Tokenizer

import hf_unigram_fix as huf
from hf_unigram_fix.transformers import train_new_from_iterator

from ..support import hub_file, prose, shared
from .test_templates import WORDS

SIZE = 1500
SMALL = {"hidden_size": 16, "num_hidden_layers": 1, "num_attention_heads": 2, "vocab_size": SIZE}
CHAT = "{% for message in messages %}{{ bos_token }}{{ message.content }}{% endfor %}"
UNSEEN = "Naïve  語 🙂\n\tdef f(x): return 12"


def pretrained(name):
    hub_file(name, "tokenizer.json")
    return tf.AutoTokenizer.from_pretrained(name)


def retrained(old, folder, **options):
    """The new tokenizer after saving and loading, with all that retraining must keep."""
    before = old.backend_tokenizer.to_str()
    new = train_new_from_iterator(old, prose(), SIZE, show_progress=False, **options)
    new.save_pretrained(folder)
    loaded = tf.AutoTokenizer.from_pretrained(folder)

    assert old.backend_tokenizer.to_str() == before
    assert type(new) is type(loaded) is type(old)
    assert sorted(loaded.get_vocab().values()) == list(range(SIZE))
    assert loaded(prose()[:200]) == new(prose()[:200])
    assert loaded.chat_template == old.chat_template
    if "special_tokens_map" not in options:
        assert loaded.special_tokens_map == old.special_tokens_map
        around = [one.convert_ids_to_tokens(one("", "")["input_ids"]) for one in (old, loaded)]
        assert around[0] == around[1]
    return loaded


def generate(model, tokenizer, prompt):
    (result,) = tf.pipeline("text-generation", model, tokenizer=tokenizer)(prompt, max_new_tokens=3)
    return result["generated_text"]


def merges_of(tokenizer):
    return json.loads(tokenizer.backend_tokenizer.to_str())["model"]["merges"]


@pytest.mark.slow
def test_gpt2_gets_the_merges_of_the_stock_trainer_and_generates(tmp_path):
    old = pretrained("openai-community/gpt2")
    new = retrained(old, tmp_path, min_frequency=2)
    assert new.eos_token_id == SIZE - 1
    assert new.decode(new.encode(UNSEEN)) == UNSEEN
    assert merges_of(new) == merges_of(
        old.train_new_from_iterator(prose(), SIZE, show_progress=False)
    )

    model = tf.GPT2LMHeadModel(tf.GPT2Config(**SMALL, bos_token_id=SIZE - 1, eos_token_id=SIZE - 1))
    assert generate(model, new, "The class").startswith("The class")


@pytest.mark.slow
@pytest.mark.parametrize("case", ["cased", "uncased"])
def test_bert_keeps_its_special_ids_and_fills_a_mask(case, tmp_path):
    old = pretrained(f"google-bert/bert-base-{case}")
    new = retrained(old, tmp_path)
    assert new.all_special_ids == old.all_special_ids

    model = tf.BertForMaskedLM(tf.BertConfig(**SMALL))
    best = tf.pipeline("fill-mask", model, tokenizer=new)("a [MASK] object")[0]
    assert best["sequence"].startswith("a") and best["sequence"].endswith("object")


@pytest.mark.slow
@pytest.mark.parametrize("options", [{}, {"min_frequency": 2}], ids=["sentencepiece", "stock"])
def test_llama_keeps_its_bytes_and_its_chat_template_and_chats(options, tmp_path):
    (tmp_path / "old").mkdir()
    (tmp_path / "old" / "tokenizer.model").write_bytes(shared("models/llama2.model").read_bytes())
    old = tf.LlamaTokenizer.from_pretrained(
        tmp_path / "old", add_bos_token=True, legacy=bool(options)
    )
    old.chat_template = CHAT
    new = retrained(old, tmp_path / "new", **options)
    assert new.convert_tokens_to_ids(["<unk>", "<s>", "</s>", "<0x00>"]) == [0, 1, 2, 3]
    assert new.decode(new.encode(UNSEEN), skip_special_tokens=True) == UNSEEN
    assert not [piece for piece in new.get_vocab() if "▁" in piece.lstrip("▁")]

    model = tf.LlamaForCausalLM(tf.LlamaConfig(**SMALL))
    chat = generate(model, new, [{"role": "user", "content": "Hello"}])
    assert chat[-1]["role"] == "assistant"


@pytest.mark.slow
@pytest.mark.parametrize("name", ["FacebookAI/roberta-base", "HuggingFaceTB/SmolLM2-135M-Instruct"])
def test_other_byte_level_tokenizers_encode_any_text(name, tmp_path):
    new = retrained(pretrained(name), tmp_path)
    assert new.decode(new.encode(UNSEEN), skip_special_tokens=True) == UNSEEN


def test_clip_keeps_its_suffix_for_every_byte(tmp_path):
    vocab = {"a": 0, "a</w>": 1, "<|startoftext|>": 2, "<|endoftext|>": 3}
    new = retrained(tf.CLIPTokenizer(vocab=vocab, merges=[]), tmp_path)
    assert new.tokenize("The class") == ["the</w>", "class</w>"]
    assert new.decode(new.encode("語 🙂"), skip_special_tokens=True) == "語 🙂"
    assert new.eos_token_id == SIZE - 1


def test_word_level_with_a_renamed_unknown_token(tmp_path):
    backend = Tokenizer.from_str(json.dumps(WORDS))
    old = tf.PreTrainedTokenizerFast(tokenizer_object=backend, unk_token="<unk>", eos_token="</s>")
    new = retrained(old, tmp_path, special_tokens_map={"<unk>": "[?]"})
    assert (new.unk_token, new.tokenize("the zzz")) == ("[?]", ["the", "[?]"])


def test_our_byte_level_tokenizer_keeps_its_rules(tmp_path):
    options = {"preset": "byte-level", "show_progress": False}
    huf.train(texts=prose()[:300], output=tmp_path / "old", vocab_size=400, **options)
    huf.train(texts=prose(), output=tmp_path / "anew", vocab_size=SIZE, **options)
    new = retrained(tf.AutoTokenizer.from_pretrained(tmp_path / "old"), tmp_path / "new")
    assert new.get_vocab() == tf.AutoTokenizer.from_pretrained(tmp_path / "anew").get_vocab()


@pytest.mark.parametrize("name", ["LlamaTokenizer", "GemmaTokenizer"])
def test_an_untrained_tokenizer_gets_no_piece_across_words(name, tmp_path):
    new = retrained(getattr(tf, name)(), tmp_path)
    assert "▁the" in new.get_vocab()
    assert not [piece for piece in new.get_vocab() if "▁" in piece.lstrip("▁")]


def test_a_renamed_token_is_renamed_in_the_post_processor_and_the_chat_template(tmp_path):
    old = tf.BertTokenizer(chat_template="[CLS]{{ messages[0].content }}")
    new = train_new_from_iterator(old, prose(), SIZE, special_tokens_map={"[CLS]": "<s>"})
    assert type(new) is type(old)
    assert new.decode(new.encode("a")) == "<s> a [SEP]"
    assert new.apply_chat_template([{"role": "user", "content": "a"}], tokenize=False) == "<s>a"


def test_a_limit_on_the_alphabet_drops_no_byte(tmp_path):
    new = retrained(tf.GPT2Tokenizer(), tmp_path, limit_alphabet=100)
    assert new.decode(new.encode(UNSEEN)) == UNSEEN


def test_the_arguments_of_the_stock_method_work(tmp_path):
    huf.train(texts=prose()[:500], output=tmp_path, vocab_size=400, preset="byte-level")
    old = tf.AutoTokenizer.from_pretrained(tmp_path)
    texts = prose()[500:1000]
    results = [
        train_new_from_iterator(old, texts=texts, vocab_size=420, new_special_tokens=["<x>"]),
        train_new_from_iterator(old, texts, 420, len(texts), ["<x>"]),
        train_new_from_iterator(
            old, text_iterator=texts, vocab_size=420, new_special_tokens=["<x>"]
        ),
    ]
    assert results[0].get_vocab() == results[1].get_vocab() == results[2].get_vocab()
    assert "<x>" in results[1].get_vocab()
    with pytest.raises(TypeError, match="Pass one"):
        train_new_from_iterator(old, texts, 420, text_iterator=texts)
