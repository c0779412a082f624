"""The preset `byte-level`."""

import json
import random
import re
from collections import Counter
from itertools import chain, pairwise

import pytest
import tokenizers

import hf_unigram_fix as huf
from hf_unigram_fix.hf.byte_level import BYTE_LEVEL_ALPHABET
from hf_unigram_fix.hf.patterns import PATTERNS

from ..pipelines import PATTERNS as PUBLISHED
from ..pipelines import random_texts, words_by_pipeline, words_by_shortcut
from ..support import (
    FIXTURES,
    contents,
    corpus,
    encode,
    encode_all,
    hub_file,
    needs_023,
    needs_transformers,
    prose,
    runnable,
    tokens,
)

pytestmark = [pytest.mark.compiled, pytest.mark.filterwarnings("ignore:The vocabulary has")]

BYTE_OF = {letter: byte for byte, letter in enumerate(BYTE_LEVEL_ALPHABET)}
HINDI = ["यह किताब हिंदी में है", "फ़ाइल खोलें और सहेजें", "日本語の文章です 😀😁"]
TEXTS = [*prose()[:1500], *HINDI * 60]
AWKWARD = [
    "def f():\r\n\tif x:\r\n" + " " * 70 + "return 1\r\n\r\n",
    "👩‍👩‍👧 e\u0301\u0323 ᚠᚢᚦ 𝒳 \0\x7f\ufeff",
    "▁ Ġ <0x41> <|endoftext|> <|end",
]


def train(folder, texts=TEXTS, size=800, **options):
    options = {"preset": "byte-level", "show_progress": False} | options
    huf.train(texts=texts, output=folder, vocab_size=size, **options)
    return huf.load_tokenizer(folder)


def saved(folder, name="tokenizer.json"):
    return json.loads((folder / name).read_bytes())


def merged_pieces(folder):
    merges = saved(folder)["model"]["merges"]
    return [bytes(BYTE_OF[letter] for letter in left + right) for left, right in merges]


def is_regular(piece):
    """Whole characters, or the first bytes of one."""
    is_whole = piece.decode(errors="ignore").encode() == piece
    return is_whole or bool(
        re.fullmatch(rb"[\xe0-\xef][\x80-\xbf]|[\xf0-\xf4][\x80-\xbf]{1,2}", piece)
    )


def round_trip(tokenizer, text):
    return runnable(tokenizer).decode(encode(tokenizer, text), skip_special_tokens=False)


@pytest.mark.parametrize("pattern", PATTERNS)
def test_any_text_comes_back_and_no_entry_is_dead(pattern, tmp_path):
    tokenizer = train(tmp_path, pattern=pattern)
    texts = [*AWKWARD, *random_texts(pattern, 200)]
    assert [round_trip(tokenizer, text) for text in texts] == texts

    vocab = saved(tmp_path)["model"]["vocab"]
    assert list(vocab)[:257] == ["<|endoftext|>", *BYTE_LEVEL_ALPHABET]
    assert list(vocab.values()) == list(range(800))
    assert all(map(is_regular, merged_pieces(tmp_path)))
    assert huf.evaluate(tmp_path, texts=["a"]).tokenizers[0].unreachable == []


@pytest.mark.parametrize("pattern", PATTERNS)
def test_every_named_pattern_is_counted_the_compiled_way(pattern, tmp_path):
    tokenizer = train(tmp_path, size=300, pattern=pattern)
    texts = random_texts(pattern)
    assert words_by_shortcut(tokenizer, texts)[0] == words_by_pipeline(tokenizer, texts)
    assert words_by_shortcut(tokenizer, [*HINDI, *prose()[:99], AWKWARD[0]])[1] == 0


def test_the_file_is_the_one_that_labs_ship(tmp_path):
    train(tmp_path, pattern="cl100k")
    description = saved(tmp_path)
    cut, spell = description["pre_tokenizer"]["pretokenizers"]
    assert (cut["pattern"], cut["behavior"]) == ({"Regex": PUBLISHED["llama 3"]}, "Isolated")
    assert (spell["type"], spell["use_regex"], spell["add_prefix_space"]) == (
        "ByteLevel",
        False,
        False,
    )
    assert (description["normalizer"], description["decoder"]["type"]) == (None, "ByteLevel")
    assert (description["model"]["unk_token"], description["model"]["byte_fallback"]) == (
        None,
        False,
    )

    config = saved(tmp_path, "tokenizer_config.json")
    assert (config["eos_token"], config["piece_rules"]["pattern"]) == ("<|endoftext|>", "llama3")


def naive_merges(words):
    """BPE by the book, which passes over a pair whose piece would be irregular."""
    words = {tuple(bytes([byte]) for byte in word.encode()): count for word, count in words.items()}
    merges = []
    while True:
        counts = Counter()
        for word, count in words.items():
            for left, right in pairwise(word):
                if is_regular(left + right) and left + right not in merges:
                    counts[left, right] += count
        if not counts:
            return merges

        def rank(pair, counts=counts):
            letters = [BYTE_LEVEL_ALPHABET[byte] for byte in b"".join(pair)]
            return -counts[pair], len(letters), letters

        best = min(counts, key=rank)
        merges.append(b"".join(best))
        words = {merged(word, best): count for word, count in words.items()}


def merged(word, pair):
    symbols = []
    for symbol in word:
        if symbols and (symbols[-1], symbol) == pair:
            symbols[-1] += symbol
        else:
            symbols.append(symbol)
    return tuple(symbols)


@pytest.mark.parametrize("seed", range(8))
def test_the_merges_are_those_of_a_naive_twin(seed, tmp_path):
    generator = random.Random(seed)
    words = {
        "".join(generator.choices("abéèकखा語誤𠀀𠀁", k=generator.randint(1, 5))): 3**power
        for power in range(7)
    }
    train(tmp_path, list(Counter(words).elements()), size=900)
    expected = naive_merges(words)
    assert merged_pieces(tmp_path)[: len(expected)] == expected
    assert huf.evaluate(tmp_path, texts=["a"]).tokenizers[0].unreachable == []


def test_pieces_are_long_enough_for_words_and_indentation_but_not_for_sentences(tmp_path):
    clause = "バージョンのパッケージから提供される標準の設定"
    long_word = " Donaudampfschifffahrtsgesellschaft"
    tokenizer = train(tmp_path, [clause, long_word, " " * 40, " தேர்ந்தெடுக்கப்பட்ட"] * 9)
    assert len(encode(tokenizer, long_word + " தேர்ந்தெடுக்கப்பட்ட" + " " * 40)) == 3
    assert len(encode(tokenizer, clause)) > 1


def test_the_bytes_depend_on_neither_threads_nor_order_nor_saved_counts(tmp_path, run):
    files = [tmp_path / "a.txt", tmp_path / "b.txt"]
    for number, path in enumerate(files):
        path.write_text("\n".join(TEXTS[number::2]), "utf-8")
    pipeline = ["--pattern", "o200k", "--normalize", "nfc"]
    run("count", *files, "-o", tmp_path / "counts.tsv", "--preset", "byte-level", *pipeline)
    ways = {
        "one": [*files, "--threads", 1, "--preset", "byte-level", "--model", "bpe", *pipeline],
        "other": [*files[::-1], "--threads", 3, *pipeline],
        "counts": ["--counts", tmp_path / "counts.tsv"],
    }
    for name, arguments in ways.items():
        assert run("train", *arguments, "-o", tmp_path / name, "--vocab-size", 800).status == 0
    assert (
        contents(tmp_path / "one") == contents(tmp_path / "other") == contents(tmp_path / "counts")
    )
    tokenizer = huf.load_tokenizer(tmp_path / "one")
    assert encode(tokenizer, "e\u0301") == encode(tokenizer, "é")


def test_symbols_spare_tokens_and_roles(tmp_path):
    symbols = ["<tool call>", "\n\n", "жук", "7"]
    options = {"bos_token": "<|go|>", "pad_token": "<|pad|>", "reserved": 2, "add_bos": True}
    tokenizer = train(tmp_path, user_symbols=symbols, **options)
    text = f"a{'a'.join(symbols)}a"
    assert tokens(tokenizer, text, specials=True) == [
        "<|go|>",
        *chain(*(["a", symbol] for symbol in symbols)),
        "a",
    ]
    assert runnable(tokenizer).decode(encode(tokenizer, text, specials=True)) == text
    assert len(saved(tmp_path)["model"]["vocab"]) == 800
    assert tokens(tokenizer, "<reserved_1><|endoftext|>") == ["<reserved_1>", "<|endoftext|>"]
    assert huf.evaluate(tmp_path, texts=["a"]).tokenizers[0].unreachable == []


def test_a_pattern_of_ones_own(tmp_path):
    tokenizer = train(tmp_path, pattern=r"\S+|\s")
    assert tokens(tokenizer, " the") == ["Ġ", "the"]
    assert "pattern" not in saved(tmp_path, "tokenizer_config.json")["piece_rules"]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"pattern": "(a"}, "pattern is not valid"),
        ({"pattern": r"\p{L}+|\s+"}, "does not match '0'.*would lose"),
        ({"pattern": ".+"}, r"does not match '\\n'"),
        ({"pattern": r"[\x00-\x7f]+"}, "would lose"),
        ({"pattern": ""}, "pattern"),
        ({"pattern": "llama-3"}, "Did you mean 'llama3'"),
        ({"pattern": "gpt2", "preset": "llm"}, "--pattern is for"),
        ({"normalize": "nfc", "preset": "llm"}, "nfc is for"),
        ({"normalize": "nmt_nfkc"}, "no normalizer nmt_nfkc"),
        ({"model": "unigram"}, "trains bpe"),
        ({"prefix_space": True}, "Drop --prefix-space"),
        ({"byte_fallback": True}, "Drop --byte-fallback"),
        ({"user_symbols": ["café"]}, "takes its letters for bytes"),
        ({"template": FIXTURES / "trained-1"}, "no ByteLevel step"),
        ({"size": 200}, "smallest size that fits is 257"),
    ],
)
def test_what_does_not_go_together_is_refused(options, message, tmp_path):
    with pytest.raises(huf.InputError, match=message):
        train(tmp_path / "out", **options)
    assert not list(tmp_path.iterdir())


def test_the_advice_for_a_lossy_pattern_works(tmp_path):
    assert round_trip(train(tmp_path, pattern=r"\p{L}+|\s+|[\s\S]"), "a 1\n") == "a 1\n"


def test_the_result_is_a_template_for_its_like(tmp_path):
    train(tmp_path / "first")
    huf.train(texts=TEXTS, output=tmp_path / "second", vocab_size=800, template=tmp_path / "first")
    for name in ("tokenizer.json", "tokenizer_config.json"):
        first, second = (saved(tmp_path / one, name) for one in ("first", "second"))
        # The signature covers the order of keys too, which 1.x changes.
        assert second | {"written_by": None} == first | {"written_by": None}


def test_a_stored_folder_grows_and_shrinks_by_its_rules(tmp_path):
    stored = FIXTURES / "byte-level-2"
    long_word = " Donaudampfschifffahrtsgesellschaft"
    huf.resize(stored, texts=[*HINDI, long_word * 9] * 9, output=tmp_path / "grown", vocab_size=380)
    assert all(map(is_regular, merged_pieces(tmp_path / "grown")))
    assert len(encode(huf.load_tokenizer(tmp_path / "grown"), long_word)) == 1

    huf.resize(tmp_path / "grown", texts=HINDI, output=tmp_path / "small", vocab_size=280)
    assert round_trip(huf.load_tokenizer(tmp_path / "small"), AWKWARD[1]) == AWKWARD[1]


@pytest.mark.slow
@pytest.mark.filterwarnings("ignore::UserWarning")
def test_growing_gpt2_finishes_the_characters_that_its_pieces_cut(tmp_path):
    old = hub_file("openai-community/gpt2", "tokenizer.json")
    result = huf.resize(old, texts=corpus("cjk.train"), output=tmp_path, vocab_size=52_257)
    new_pieces = merged_pieces(tmp_path)[50_000:]
    assert sum(map(is_regular, new_pieces)) > 0.97 * len(new_pieces)
    assert result.tokens_after < 0.6 * result.tokens_before


@needs_023
@pytest.mark.slow
@pytest.mark.parametrize(
    ("name", "size", "most"),
    [
        ("indic", 8000, 0.93),
        ("cjk", 8000, 1.0),
        ("pride", 1000, 1.005),
        ("multi", 16_000, 1.005),
    ],
)
def test_held_out_tokens_beside_the_stock_trainer(name, size, most, tmp_path):
    texts, held_out = (
        [f"{line}\n" for line in corpus(f"{name}.{part}")] for part in ("train", "test")
    )
    ours = train(tmp_path, texts, size)
    stock = tokenizers.Tokenizer(tokenizers.models.BPE())
    stock.pre_tokenizer = ours.pre_tokenizer
    options = {"initial_alphabet": BYTE_LEVEL_ALPHABET, "special_tokens": ["<|endoftext|>"]}
    stock.train_from_iterator(texts, tokenizers.trainers.BpeTrainer(vocab_size=size, **options))
    our_tokens, stock_tokens = (sum(map(len, encode_all(each, held_out))) for each in (ours, stock))
    assert our_tokens <= most * stock_tokens


def test_both_versions_of_tokenizers_give_the_stored_ids():
    expected = saved(FIXTURES / "byte-level-2", "ids.json")
    tokenizer = huf.load_tokenizer(FIXTURES / "byte-level-2")
    assert encode_all(tokenizer, list(expected)) == list(expected.values())


def test_a_giant_word_gives_no_irregular_piece(tmp_path):
    generator = random.Random(0)
    train(tmp_path, ["".join(generator.choices("語誤𠀀é", k=40_000))], size=3000)
    assert all(map(is_regular, merged_pieces(tmp_path)))


@needs_transformers
def test_a_chat_model_trains_saves_loads_and_generates(tmp_path):
    import torch
    import transformers as tf

    chat_template = (
        "{% for message in messages %}<|im_start|>{{ message.role }}\n{{ message.content }}"
        "<|im_end|>\n{% endfor %}{% if add_generation_prompt %}<|im_start|>assistant\n{% endif %}"
    )
    roles = {"eos_token": "<|im_end|>", "pad_token": "<|endoftext|>"}
    train(tmp_path, special_tokens=["<|im_start|>"], chat_template=chat_template, **roles)
    tokenizer = tf.AutoTokenizer.from_pretrained(tmp_path)
    chat = [{"role": "user", "content": "Hi"}, {"role": "assistant", "content": "नमस्ते, 世界 😀"}]
    batch = tokenizer.apply_chat_template(chat, return_tensors="pt")

    torch.manual_seed(0)
    sizes = {"hidden_size": 32, "intermediate_size": 64, "num_hidden_layers": 1}
    ids = {"eos_token_id": tokenizer.eos_token_id, "pad_token_id": tokenizer.pad_token_id}
    config = tf.LlamaConfig(vocab_size=len(tokenizer), num_attention_heads=2, **sizes, **ids)
    model = tf.LlamaForCausalLM(config)
    optimizer = torch.optim.AdamW(model.parameters(), lr=0.01)
    for _ in range(80):
        model(**batch, labels=batch["input_ids"]).loss.backward()
        optimizer.step()
        optimizer.zero_grad()
    model.save_pretrained(tmp_path)

    (result,) = tf.pipeline("text-generation", str(tmp_path))(chat[:1], do_sample=False)
    assert result["generated_text"] == chat
