"""A model can stop, and whatever it is given decodes to itself."""

import json
import random
from pathlib import Path

import pytest

import hf_unigram_fix as huf
from hf_unigram_fix import trainers

from ..support import FIXTURES, W, encode, encode_all, needs_transformers, prose, real, tokens
from .support import config, pieces_in, round_trip, trained

pytestmark = pytest.mark.compiled

LOOP = "{% for m in messages %}@{% endfor %}"
CHATML = LOOP.replace("@", "<|im_start|>{{ m.role }}\n{{ m.content }}<|im_end|>\n")
CHAT_TOKENS = ["<|endoftext|>", "<|im_start|>", "<|im_end|>"]
FRENCH = "<|français|>"


@pytest.mark.parametrize("preset", ["llm", "byte-level"])
@pytest.mark.parametrize(
    ("turn", "specials", "end"),
    [
        ("<|im_start|>{{ m.role }}\n{{ m.content }}<|im_end|>\n", CHAT_TOKENS, "<|im_end|>"),
        ("<start_of_turn>{{ m.content | trim }}<end_of_turn>", ["<eos>"], "<end_of_turn>"),
        ("{{ m.content }}{{ '%%a' if m.role == 'assistant' else '%%u' }}", ["%%u", "%%a"], "%%a"),
        ("{% generation %}{{ m.content }}{% endgeneration %}<|stop|>", [], "<|stop|>"),
        ("<|{{ m.role }}|>{{ m.content }}", ["</s>", "<|user|>", "<|assistant|>"], "<|user|>"),
        ("{{ '<|' + m.role + '|>' + m.content }}", [], "<|user|>"),
        ("{{ m.content }}<|end_{{ m.role }}|>", [], "<|end_assistant|>"),
        ("[INST]{{ m.content }}{{ eos_token }}", ["<|endoftext|>"], "<|endoftext|>"),
    ],
)
def test_the_end_token_is_the_one_that_ends_the_assistants_turn(preset, turn, specials, end):
    options = {"special_tokens": specials, "chat_template": LOOP.replace("@", turn)}
    assert tokens(trained(size=400, preset=preset, **options), end) == [end]
    assert config("out")["eos_token"] == end


def test_a_chat_template_in_the_output_outlives_a_run_without_it():
    Path("out").mkdir()
    Path("out/chat_template.jinja").write_text(CHATML)
    trained(size=400, chat_template="out/chat_template.jinja")
    with pytest.warns(UserWarning, match="tokenizer.old"):
        trained(size=400)
    assert Path("out/tokenizer.old/chat_template.jinja").read_text() == CHATML


def test_a_named_end_token_wins_over_the_chat_template():
    trained(size=400, special_tokens=CHAT_TOKENS, chat_template=CHATML, eos_token="<|endoftext|>")
    assert config("out")["eos_token"] == "<|endoftext|>"


def test_a_chat_template_gives_a_template_its_markers_and_its_end_token():
    tokenizer = trained(size=400, template=FIXTURES / "trained-1", chat_template=CHATML)
    assert tokens(tokenizer, "<|im_start|><|im_end|>") == CHAT_TOKENS[1:]
    assert config("out")["eos_token"] == "<|im_end|>"


@pytest.mark.parametrize("broken", ["{% for m in %}", "{{ raise_exception('No') }}"])
def test_a_chat_template_that_fails_needs_a_named_end_token(broken):
    with pytest.raises(huf.InputError, match="--eos-token"):
        trained(size=400, chat_template=broken)
    trained(size=400, chat_template=broken, eos_token="</s>")
    assert Path("out/chat_template.jinja").read_text() == broken


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize(
    ("preset", "listed", "first_tokens", "end"),
    [
        ("byte-level", ["X"], ["X", "<|endoftext|>"], "<|endoftext|>"),
        ("llm", ["<|tool|>", "<pad>"], ["<unk>", "<|tool|>", "<pad>", "</s>"], "</s>"),
        ("byte-level", ["X", "</s>"], ["X", "</s>"], "</s>"),
        ("llm", ["[CLS]", "[SEP]"], ["<unk>", "[CLS]", "[SEP]"], None),
    ],
)
def test_the_default_end_token_stays_unless_another_takes_the_role(
    preset, listed, first_tokens, end
):
    trained(size=400, preset=preset, special_tokens=listed)
    added = [token["content"] for token in config("out")["added_tokens_decoder"].values()]
    assert (added, config("out").get("eos_token")) == (first_tokens, end)


@pytest.mark.parametrize(
    "options",
    [
        {"special_tokens": [FRENCH]},
        {"eos_token": "<|terminé|>"},
        {"unk_token": "«unk»"},
        {"user_symbols": ["café"]},
        {"chat_template": LOOP.replace("@", "{{ m.content }}<|más|>")},
        {"special_tokens": ["<|né là 語|>"]},
    ],
    ids=str,
)
def test_train_refuses_a_token_that_bytes_would_spoil(options):
    for start in ({"preset": "byte-level"}, {"template": FIXTURES / "byte-level-2"}):
        with pytest.raises(huf.InputError, match="would decode as"):
            trained(**start, **options)


@pytest.mark.parametrize("trainer", [huf.SentencePieceBpeTrainer, trainers.BpeTrainer])
def test_a_trainer_refuses_a_token_that_bytes_would_spoil(trainer):
    tokenizer = huf.load_tokenizer(FIXTURES / "byte-level-2")
    before = tokenizer.to_str()
    with pytest.raises(huf.InputError, match="would decode as"):
        tokenizer.train_from_iterator(W, trainer(vocab_size=400, special_tokens=[FRENCH]))
    assert tokenizer.to_str() == before


@needs_transformers
@pytest.mark.parametrize(
    "options", [{"new_special_tokens": [FRENCH]}, {"special_tokens_map": {"<|endoftext|>": FRENCH}}]
)
def test_retraining_refuses_a_token_that_bytes_would_spoil(options):
    from transformers import AutoTokenizer

    from hf_unigram_fix.transformers import train_new_from_iterator

    old = AutoTokenizer.from_pretrained(FIXTURES / "release-0.3.0" / "byte-level")
    with pytest.raises(huf.InputError, match="would decode as"):
        train_new_from_iterator(old, W, 400, **options)


def test_convert_refuses_a_token_that_bytes_would_spoil():
    Path("a.tiktoken").write_bytes((FIXTURES / "release-0.3.0" / "ranks.tiktoken").read_bytes())
    Path("a.tiktoken.json").write_text(json.dumps({"special_tokens": {FRENCH: 0, "<a>": 1}}))
    with pytest.raises(huf.InputError, match="would decode as"):
        huf.convert("a.tiktoken", "out", pattern="gpt2")


@pytest.mark.parametrize("options", [{}, {"model": "bpe"}, {"preset": "byte-level"}], ids=str)
def test_other_tokens_beyond_ascii_decode_to_themselves(options):
    specials = ["<｜end▁of▁sentence｜>", "<|日本語|>", "<|да нет|>"]
    tokenizer = trained(size=400, special_tokens=specials, **options)
    text = f"a{''.join(specials)} <｜end of sentence｜>"
    assert (round_trip(tokenizer, text), tokens(tokenizer, text)[1:4]) == (text, specials)


def test_an_end_token_with_a_space_mark_decodes_to_itself():
    assert round_trip(trained(size=400, eos_token="<the▁end>"), "a<the▁end>") == "a<the▁end>"


def texts_with_marks():
    generator = random.Random(0)
    parts = ["▁", " ", "▂", "the", "\n", "<0x20>", "\ufdd1", "e", "m", "</s>"]
    return ["▁▂▃", *("".join(generator.choices(parts, k=6)) for _ in range(500))]


@pytest.mark.parametrize(
    "options", [{}, {"model": "bpe"}, {"phrases": True}, {"prefix_space": True}], ids=str
)
def test_a_typed_space_mark_decodes_to_itself(options):
    tokenizer = trained(**options)
    # With a prefix, the text after a special token gains a space.
    texts = [
        text for text in texts_with_marks() if "prefix_space" not in options or "</s>" not in text
    ]
    assert [round_trip(tokenizer, text) for text in texts] == texts


@pytest.mark.parametrize("model", ["unigram", "bpe"])
def test_a_typed_space_mark_survives_resizing_and_a_template(model):
    trained(model=model)
    texts = [*texts_with_marks(), *prose()[:500]]
    huf.resize("out", texts=texts, output="grown", vocab_size=950)
    huf.resize("out", texts=texts, output="trimmed", vocab_size=500)
    huf.train(texts=texts, output="again", vocab_size=500, template="out")
    for folder in ("grown", "trimmed", "again"):
        assert round_trip(huf.load_tokenizer(folder), "▁▂ ▃▁ a") == "▁▂ ▃▁ a"
        assert not any(" " in piece for piece in pieces_in(folder))


def test_other_runtimes_get_the_typed_mark_as_an_exception_and_stay_exact(run):
    tokenizer = trained(model="bpe")
    for name, runtime in (("a.model", "sentencepiece"), ("a.gguf", "llama.cpp")):
        stated = f'Exception: {runtime} takes a typed "▁" for a space'
        for result in (run("export", "out", "-o", name), run("verify", name, "out")):
            assert (result.status, stated in result.out) == (0, True)
        verdict = huf.inspect_tokenizer("out").runs_in[runtime]
        assert (verdict.exact, stated in verdict.reason) == (True, True)
    texts = [text for text in texts_with_marks() if "▁" not in text and "</s>" not in text]
    assert real("a.model").encode(texts) == encode_all(tokenizer, texts)
    assert real("a.model").encode("a▁b") == encode(tokenizer, "a b")
