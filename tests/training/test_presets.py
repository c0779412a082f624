import json
import re
import sysconfig
from functools import cache
from itertools import chain, product
from pathlib import Path

import pytest

import hf_unigram_fix as huf
from benchmarks.parity_texts import awkward_strings
from hf_unigram_fix.corpus.gather import gather_words
from hf_unigram_fix.corpus.options import Counting
from hf_unigram_fix.read.texts import TextCorpus
from hf_unigram_fix.training.plan import choose_settings

from ..pipelines import random_texts, words_by_pipeline
from ..support import (
    FIXTURES,
    W,
    contents,
    corpus,
    encode,
    encode_all,
    needs_transformers,
    pieces,
    prose,
    real,
    runnable,
    tokens,
    train_sentencepiece,
    vocab,
)

pytestmark = [pytest.mark.compiled, pytest.mark.filterwarnings("ignore:The vocabulary has")]
CHAT = "{% for m in messages %}<|go|>{{ m.role }}\n{{ m.content }}<|stop|>\n{% endfor %}"


@pytest.fixture(autouse=True)
def place(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("a.txt").write_text("\n".join(prose()[:1500]), "utf-8")


def trained(files="a.txt", size=700, output="out", **options):
    huf.train(files, output, size, show_progress=False, **options)
    return huf.load_tokenizer(output)


@cache
def code():
    return sorted(Path(sysconfig.get_path("stdlib")).glob("[a-m]*.py"))


@pytest.mark.slow
def test_the_default_on_code_and_prose_is_fit_to_ship():
    Path("a.txt").write_text("\n".join(corpus("pride.train") + corpus("cjk.train")[::9]), "utf-8")
    tokenizer = trained(["a.txt", *code()[::2]], 8000)
    learned = pieces(tokenizer)[260:]
    assert not [
        piece
        for piece in learned
        if re.search("[A-Za-z]", piece) and re.search(r"[!-@\[-`{-~\n]", piece)
    ]
    assert not [
        piece for piece in learned if re.search("[0-9].|.[0-9]|▁▁[^▁]|[^▁]▁", piece, re.DOTALL)
    ]
    assert {"▁" * 7, "▁return", "):\n", "▁Elizabeth"} < set(learned)
    held_out = [path.read_text("utf-8") for path in code()[1::2]]
    ids = list(chain.from_iterable(encode_all(tokenizer, held_out)))
    assert ids.count(pieces(tokenizer).index("▁")) < 0.05 * len(ids)

    texts = [*held_out[:5], *corpus("cjk.test"), *awkward_strings(1000)]
    texts = [text for text in texts if not set(text) & set("\0<▁")]
    assert huf.export("out", "out.model").differing == 0
    assert real("out.model").encode(texts) == encode_all(tokenizer, texts)


def test_chat_text_decodes_to_itself_and_added_tokens_match_inside_words():
    tokenizer, text = (
        trained(special_tokens=["<|go|>", "<|stop|>"]),
        " a<|go|>user\n  Hi <|stop|>\n",
    )
    assert runnable(tokenizer).decode(encode(tokenizer, text), skip_special_tokens=False) == text
    tokenizer.add_tokens(["龘", "{"])
    assert tokens(tokenizer, "a龘")[-1] == "龘"
    assert runnable(tokenizer).decode(encode(tokenizer, "x{y")) == "x{y"


SETTINGS = [
    *({"preset": name} for name in ("llm", "sentencepiece", "plain")),
    *(
        {"prefix_space": on, "spaces": how}
        for on, how in product([True, False], ["runs", "single", "squeeze"])
    ),
    {"normalize": "nfkc_cf", "spaces": "single", "prefix_space": True},
    {"preset": "sentencepiece", "user_symbols": ["<sep>"], "spaces": "runs"},
]


@pytest.mark.parametrize(
    "options",
    [
        pytest.param(
            one, marks=[pytest.mark.slow] * ("nfkc" in str(one) or "sentencep" in str(one))
        )
        for one in SETTINGS
    ],
    ids=str,
)
def test_every_setting_loads_exports_and_counts_what_its_pipeline_gives(options):
    tokenizer, texts = trained(**options), [*prose()[1500:1800], "  ｔｈｅ\t a  語<sep> "]
    huf.export("out", "out.model")
    assert real("out.model").encode(texts) == encode_all(tokenizer, texts)
    template, _ = choose_settings(options)
    words = gather_words(template.pipeline, TextCorpus(random_texts(0, 2000), None), Counting())
    assert dict(huf.WordCounts.of(words)) == words_by_pipeline(tokenizer, random_texts(0, 2000))


@pytest.mark.slow
def test_the_sentencepiece_preset_normalizes_as_sentencepiece_does():
    tokenizer, text = trained(preset="sentencepiece"), "  Ｔhe\tﬁle   e\u0301. "
    Path("real.model").write_bytes(train_sentencepiece(prose()).SerializeToString())
    assert "".join(tokens(tokenizer, text)) == real("real.model").normalize(text).replace(
        "é", "<unk>"
    )
    assert not any("\n" in piece or piece.startswith("<0x") for piece in pieces(tokenizer))


@pytest.mark.parametrize("options", [{"preset": "plain"}, {"recipe": "tokenizers"}])
def test_plain_is_the_released_pipeline(options):
    trained(**options)
    new, old = (
        json.loads((Path(f) / "tokenizer.json").read_bytes())
        for f in ("out", FIXTURES / "trained-1")
    )
    assert new | {"model": None} == old | {"model": None}
    assert any(re.search("[a-z][.,]", piece) for piece, _ in new["model"]["vocab"])


def test_a_flag_wins_over_the_preset_and_a_preset_over_the_template(run):
    def mixes(*flags):
        assert run("train", "a.txt", "-o", "out", "--vocab-size", 900, *flags).status == 0
        return any(re.search("[a-z][.,]", piece) for piece in pieces(huf.load_tokenizer("out")))

    template = ("--template", FIXTURES / "trained-1")
    assert mixes("--no-split-scripts") and mixes(*template)
    assert not (
        mixes(*template, "--preset", "llm") or mixes("--preset", "plain", "--split-scripts")
    )
    assert "Drop one" in run("train", "a.txt", "-o", "out", *template, "--prefix-space").err


@pytest.mark.parametrize("digits", [True, False])
def test_a_model_as_the_template_brings_its_own_rules(digits):
    options = {"normalization_rule_name": "identity", "split_digits": digits}
    Path("m.model").write_bytes(train_sentencepiece(prose(), **options).SerializeToString())
    Path("b.txt").write_text("in 2024 a1b\n" * 99)
    learned = list(vocab(trained(["a.txt", "b.txt"], template="m.model")))
    assert ("▁2024" in learned) != digits
    assert not any(re.search("[a-z][.,1]|.▁", piece) for piece in learned)


@pytest.mark.parametrize(
    ("flags", "obeys"), [((), True), (("--no-split-scripts", "--no-split-digits"), False)]
)
def test_growing_keeps_to_the_rules_that_the_folder_was_trained_with(flags, obeys, run):
    trained()
    Path("b.txt").write_text("".join(f"    {word}. 2024\n" for word in W[:20]) * 9)
    assert run("resize", "out", "b.txt", "-o", "out", "--vocab-size", 725, *flags).status == 0
    new = pieces(huf.load_tokenizer("out"))[700:]
    assert any(re.search("[a-z][.]|[0-9]{2}", piece) for piece in new) != obeys
    assert not any(re.search("▁▁[^▁]", piece) for piece in new)


@pytest.mark.parametrize("limits", [[], ["--min-count", "2"], ["--max-words", "900"]])
@pytest.mark.parametrize(
    "preset", ["llm", "plain", pytest.param("sentencepiece", marks=pytest.mark.slow)]
)
def test_counts_bring_their_preset_and_give_the_same_bytes(preset, limits, run):
    run("count", "a.txt", "-o", "a.tsv", "--preset", preset)
    run("train", "a.txt", "-o", "direct", "--vocab-size", 600, "--preset", preset, *limits)
    assert (
        "presets"
        not in run("train", "--counts", "a.tsv", "-o", "out", "--vocab-size", 600, *limits).err
    )
    assert contents(Path("out")) == contents(Path("direct")) != {}


@pytest.mark.parametrize(
    ("arguments", "prefixed"),
    [
        ("llm.tsv plain.tsv", False),
        ("plain.tsv --preset llm", False),
        ("llm.tsv --preset plain", True),
        ("llm.tsv --recipe tokenizers", True),
        (f"llm.tsv --template {FIXTURES / 'trained-1'}", True),
    ],
)
def test_the_counts_of_plain_and_llm_serve_each_other_with_a_note(arguments, prefixed, run):
    for preset in ("llm", "plain"):
        run("count", "a.txt", "-o", f"{preset}.tsv", "--preset", preset)
    result = run("train", "--counts", "-o", "out", "--vocab-size", 600, *arguments.split(" ", 2))
    assert (result.status, "plain and llm" in result.err) == (0, True)
    tokenizer = huf.load_tokenizer("out")
    assert tokens(tokenizer, "the")[0].startswith("▁") == prefixed
    assert any("▁▁" in piece for piece in pieces(tokenizer)) == (arguments == "llm.tsv plain.tsv")


def test_in_python_too_and_other_mixes_stay_refused(run):
    plain, llm = huf.load_tokenizer(FIXTURES / "trained-1"), trained()
    run("count", "a.txt", "-o", "a.tsv")
    assert huf.WordCounts.load("a.tsv") + {} == huf.count_words(llm, "a.txt")
    assert huf.WordCounts.load("a.tsv").pipeline == huf.count_words(llm, texts=["a"]).pipeline
    with pytest.warns(UserWarning, match="plain and llm"):
        both = huf.count_words(plain, texts=["a b"]) + huf.count_words(llm, texts=["a b"])
    assert both == {"▁a": 1, "a": 1, "▁b": 2}
    result = run("train", "--counts", "a.tsv", "-o", "out", "--spaces", "squeeze")
    assert (result.status, "one --preset" in result.err) == (2, True)


@pytest.mark.parametrize("preset", ["llm", "plain"])
def test_the_words_of_a_raw_list_get_their_space(preset):
    Path("a.tsv").write_text("the\t50\ncat\t9\n")
    assert {"▁the", "▁cat"} < set(pieces(trained("a.tsv", 270, counts=True, preset=preset)))


def test_a_corpus_without_spaces_still_decodes_them():
    Path("a.txt").write_text("猫猫猫\n")
    tokenizer = trained(size=262)
    assert runnable(tokenizer).decode(encode(tokenizer, "a b")) == "a b"


def test_symbols_spare_tokens_and_the_post_processor(run):
    flags = (
        "--add-bos --add-eos --user-symbol <sep> --user-symbol 1st --reserved 3 --vocab-size 700"
    )
    assert run("train", "a.txt", "-o", "out", *flags.split()).status == 0
    tokenizer = huf.load_tokenizer("out")
    assert pieces(tokenizer)[3:9] == [
        "<pad>",
        *(f"<reserved_{n}>" for n in range(3)),
        "<sep>",
        "1st",
    ]
    ids = encode(tokenizer, "<sep>1st<reserved_2>", specials=True)
    assert (ids, runnable(tokenizer).decode(ids), len(vocab(tokenizer))) == (
        [1, 7, 8, 6, 2],
        "<sep>1st",
        700,
    )
    huf.export("out", "out.model")
    assert real("out.model").encode("the<sep>1st") == encode(tokenizer, "the<sep>1st")


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"special_tokens": ["<a>"], "add_bos": True}, "--bos-token"),
        ({"user_symbols": ["a b"]}, "cuts or changes"),
        ({"user_symbols": [""]}, "is empty"),
        ({"user_symbols": ["<0x41>"]}, "name of a byte piece"),
        ({"reserved": 700}, "no room"),
        ({"preset": "best"}, "Use one of llm"),
        ({"spaces": "all"}, "Use one of runs"),
        ({"text_unit": "page"}, "Use one of line"),
        ({"character_coverage": "most"}, "must be 'auto'"),
        ({"weights": [1, 2]}, "2 weights for 1 sources"),
        ({"temperature": 0}, "positive"),
    ],
)
def test_a_mistake_is_named_before_the_corpus_is_read(options, message):
    Path("a.txt").write_bytes(b"\xff")
    with pytest.raises(huf.InputError, match=message):
        trained(**options)


@needs_transformers
def test_a_chat_template_reaches_transformers():
    from transformers import AutoTokenizer

    Path("chat.jinja").write_text(CHAT, "utf-8-sig")
    trained(chat_template="chat.jinja", special_tokens=["<|go|>"])
    loaded = AutoTokenizer.from_pretrained("out")
    ids = loaded.apply_chat_template([{"role": "user", "content": "Hi"}])["input_ids"]
    assert (ids[0], loaded.decode(ids)) == (1, "<|go|>user\nHi<|stop|>\n")
    assert (loaded.eos_token, loaded.eos_token_id) == ("<|stop|>", ids[-2])


@pytest.mark.parametrize("model", ["unigram", "bpe"])
@pytest.mark.filterwarnings("ignore:The vocabulary has")
def test_cutting_words_while_counting_changes_no_byte(model, monkeypatch):
    texts = [*prose()[:800], *random_texts(0, 2000), *["x=<0x41>;a1b2", "tag:[a.1]z"] * 50]
    options = {"model": model, "texts": texts, "user_symbols": ["[a.1]"], "show_progress": False}
    monkeypatch.setattr("hf_unigram_fix.corpus.local.FULL_ENTRIES", 300)
    huf.train(output="early", vocab_size=700, **options)
    # With a limit, whole words are counted, and are cut afterwards. This one leaves no word out.
    huf.train(output="late", vocab_size=700, max_words=10**9, **options)
    assert contents(Path("early")) == contents(Path("late"))
