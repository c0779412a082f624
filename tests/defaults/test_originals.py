"""A tokenizer that is made from another one differs only in its vocabulary."""

import json
from pathlib import Path

import pytest

import hf_unigram_fix as huf

from ..support import (
    TRANSFORMERS,
    W,
    added,
    corpus,
    encode,
    encode_all,
    hub_file,
    needs_023,
    needs_transformers,
    prose,
    shared,
    tokens,
    train_sentencepiece,
    write_model,
)
from .support import config, pieces_in, round_trip, saved, trained

pytestmark = pytest.mark.compiled

SMOLLM = "HuggingFaceTB/SmolLM2-135M-Instruct"
CYRILLIC = ["Все счастливые семьи похожи друг на друга"] * 9


def edit(folder, name, **changes):
    Path(folder, name).write_text(json.dumps(saved(folder, name) | changes))


def auto(folder):
    from transformers import AutoTokenizer

    return AutoTokenizer.from_pretrained(folder)


@pytest.mark.parametrize(
    "template",
    [
        lambda: hub_file("openai-community/gpt2", "tokenizer.json"),
        pytest.param(lambda: shared("models/llama2.model"), marks=pytest.mark.slow),
    ],
    ids=["gpt2", "llama2"],
)
def test_a_template_of_bpe_gives_bpe_that_loads_and_exports(template):
    tokenizer = trained(template=template())
    assert saved("out")["model"]["type"] == "BPE"
    assert round_trip(tokenizer, "the 語\n") == "the 語\n"
    assert not huf.export("out", "out.gguf").obstacles


@pytest.mark.parametrize(("old", "new"), [("Unigram", "BPE"), ("BPE", "Unigram")])
def test_model_names_another_kind_than_the_templates(old, new):
    trained("old", model=old.lower())
    trained("same", template="old")
    trained("other", template="old", model=new.lower())
    assert [saved(folder)["model"]["type"] for folder in ("same", "other")] == [old, new]


@needs_transformers
def test_unigram_from_a_bpe_template_decodes_as_the_template_did():
    trained("old", model="bpe")
    edit("old", "tokenizer_config.json", clean_up_tokenization_spaces=True)
    trained("new", template="old", model="unigram")
    for tokenizer in map(auto, ("old", "new")):
        assert tokenizer.decode(tokenizer.encode("x != y")) == "x != y"


@needs_transformers
def test_an_adapter_of_a_bpe_model_decodes_as_its_folder_did():
    import hf_unigram_fix.transformers  # noqa: F401

    Path("in").mkdir()
    scores = {"▁": -9, "a": -9, "b": -9, "!": -9, "c": -9, "cc": -1, "ab": -2, "ba": -2}
    write_model("in/tokenizer.model", scores)
    Path("in/tokenizer_config.json").write_text('{"clean_up_tokenization_spaces": true}')
    assert huf.convert("in", "out").form == "adapter"
    assert auto("out").decode(auto("out").encode("a !", add_special_tokens=False)) == "a !"


@pytest.mark.slow
@pytest.mark.also_on_1x
@pytest.mark.filterwarnings("error::UserWarning")
def test_grown_smollm_gives_each_library_what_it_got():
    hub_file(SMOLLM, "tokenizer.json")
    huf.resize(SMOLLM, texts=CYRILLIC, output="out", vocab_size=49_160, only_script="Cyrillic")
    assert tokens(huf.load_tokenizer("out"), "x\n\n1") == ["x", "ĊĊ", "1"]
    assert config("out")["tokenizer_class"] == "GPT2Tokenizer"
    if TRANSFORMERS:
        texts = ["x\n\n1", "a  12", *prose()[:300]]
        assert auto("out")(texts) == auto(SMOLLM)(texts)


def with_digits_step(folder):
    """Its class drops the step, and its config has a token and a flag that its file lacks."""
    trained(folder, preset="byte-level", pattern="gpt2")
    byte_level = {"type": "ByteLevel", "add_prefix_space": False, "trim_offsets": True}
    steps = [{"type": "Digits", "individual_digits": True}, byte_level | {"use_regex": True}]
    edit(folder, "tokenizer.json", pre_tokenizer={"type": "Sequence", "pretokenizers": steps})
    listed = {"0": added("<|endoftext|>", lstrip=True), "900": added("<|more|>")}
    listed = {id_: {k: v for k, v in token.items() if k != "id"} for id_, token in listed.items()}
    settings = {"tokenizer_class": "GPT2Tokenizer", "added_tokens_decoder": listed}
    Path(folder, "tokenizer_config.json").write_text(json.dumps(settings))
    return folder


@pytest.mark.filterwarnings("error::UserWarning")
def test_a_grown_folder_gives_each_library_what_it_got():
    old = with_digits_step("old")
    huf.resize(old, texts=CYRILLIC, output="new", vocab_size=910, only_script="Cyrillic")
    texts = ["a   12", "a <|endoftext|>", *prose()[:300]]
    in_tokenizers = [encode_all(huf.load_tokenizer(folder), texts) for folder in (old, "new")]
    assert in_tokenizers[0] == in_tokenizers[1]
    assert encode(huf.load_tokenizer("new"), "<|more|>") == [900]
    assert config("new")["tokenizer_class"] == "GPT2Tokenizer"
    if TRANSFORMERS >= 5:
        assert auto("new")(texts) == auto(old)(texts)
        assert auto(old)(texts)["input_ids"] != in_tokenizers[0]


def test_a_template_gives_the_steps_of_its_file():
    trained("new", template=with_digits_step("old"))
    assert saved("new")["pre_tokenizer"] == saved("old")["pre_tokenizer"]


@needs_transformers
def test_counts_that_were_made_with_the_steps_of_the_class_train_with_those():
    in_transformers = auto(with_digits_step("old")).backend_tokenizer
    huf.count_words(in_transformers, texts=[*W, "in 2024"] * 9).save("a.tsv")
    huf.train("a.tsv", "new", 400, counts=True, template="old")
    assert tokens(huf.load_tokenizer("new"), " 2024") == auto("new").tokenize(" 2024")


def arabic_with_some_chinese():
    arabic = [line for line in corpus("multi.train") if sum("ا" <= c <= "ي" for c in line) > 40]
    chinese = [line for line in corpus("cjk.train") if sum("一" <= c <= "鿿" for c in line) > 40]
    return arabic[:1000], chinese[:: len(chinese) // 50]


@pytest.mark.slow
@pytest.mark.filterwarnings("ignore:.*save too little", "ignore:.*transformers is not")
@pytest.mark.parametrize("original", ["google-t5/t5-small", "bpe"])
def test_stray_characters_do_not_take_the_places_of_a_languages_pieces(original):
    if original == "bpe":
        trained("bpe", preset="sentencepiece", model="bpe")
    else:
        hub_file(original, "tokenizer.json")
    arabic, chinese = arabic_with_some_chinese()
    old_size = len(pieces_in(original)) if original == "bpe" else 32_100
    huf.resize(original, texts=arabic + chinese, output="new", vocab_size=old_size + 500)
    new_pieces = pieces_in("new")[old_size:]
    assert len({c for c in "".join(chinese) if "一" <= c <= "鿿"}) > 500
    assert all("".join(chinese).count(piece) >= 5 for piece in new_pieces if "一" <= piece <= "鿿")
    arabic_words = [piece for piece in new_pieces if len(piece) > 1 and "ا" <= piece[-1] <= "ي"]
    assert len(arabic_words) > len(new_pieces) / 2
    letters = [c for c in "".join(arabic) if "ا" <= c <= "ي"]
    assert sum(letter not in new_pieces for letter in letters) < 0.001 * len(letters)


@pytest.mark.parametrize("model", ["unigram", "bpe"])
def test_a_rare_character_gets_a_place_if_it_is_named(model):
    trained("old", preset="sentencepiece", model=model)
    options = {"texts": [*CYRILLIC * 9, "語"], "output": "new", "vocab_size": 920}
    with pytest.warns(UserWarning, match="語'.*--keep"):
        huf.resize("old", **options)
    huf.resize("old", keep="語", **options)
    assert "語" in pieces_in("new")


@pytest.mark.parametrize("options", [{"model": "bpe"}, {"model": "unigram"}], ids=str)
def test_a_limit_on_the_length_holds_for_resize_a_template_and_a_model_file(options):
    trained("old", max_piece_length=4, **options)
    huf.resize("old", texts=prose(), output="grown", vocab_size=1200)
    trained("again", template="old")
    huf.export("old", "old.model")
    trained("from-model", template="old.model")
    for folder in ("grown", "again", "from-model"):
        assert max(len(piece) for piece in pieces_in(folder) if piece[0] != "<") == 4


@needs_023
def test_a_models_own_limit_on_the_length_holds():
    proto = train_sentencepiece(prose(), max_sentencepiece_length=3)
    Path("a.model").write_bytes(proto.SerializeToString())
    huf.resize("a.model", texts=prose(), output="grown", vocab_size=900)
    assert max(map(len, pieces_in("grown")[3:])) == 3


@pytest.mark.parametrize("options", [{}, {"model": "bpe"}, {"preset": "byte-level"}], ids=str)
@pytest.mark.parametrize("script", ["Latin", "Cyrillic"])
def test_shrinking_gives_the_spare_places_to_the_script(script, options):
    cyrillic = str.maketrans("abcdefghijklmnopqrstuvwxyz", "абвгдежзийклмнопрстуфхцчшщ")
    texts = [*prose()[:3000], *(line.lower().translate(cyrillic) for line in prose()[:3000])]
    huf.train(texts=texts, output="old", vocab_size=2000, **options)
    huf.resize("old", texts=["1"], output="new", vocab_size=900, only_script=script)
    shown = huf.inspect_tokenizer("new", pieces=True).pieces.values()
    longer = [piece.strip("▁") for piece in shown if len(piece) > 1 and "<" not in piece]
    is_wanted = str.isascii if script == "Latin" else lambda piece: not piece.isascii()
    assert len(longer) > 400
    assert all(is_wanted(piece) and piece.isalpha() for piece in longer if piece)
