"""Training behind a ByteLevel step or a suffix, and the roles of special tokens."""

import json
import string

import pytest
from tokenizers import Tokenizer

import hf_unigram_fix as huf

from ..pipelines import BYTE_LEVEL, in_sequence, split
from ..support import added, encode, needs_023, prose, runnable, tokens

pytestmark = [
    pytest.mark.compiled,
    pytest.mark.filterwarnings(
        "ignore:.*(cannot load a Unigram|No special token|too few distinct)"
    ),
]

models = pytest.mark.parametrize("model", ["bpe", pytest.param("unigram", marks=needs_023)])


def template(pre_tokenizer=BYTE_LEVEL, decoder=BYTE_LEVEL, specials=("<|end_of_text|>",), **model):
    description = {
        "version": "1.0",
        "added_tokens": [added(token, id_) for id_, token in enumerate(specials)],
        "pre_tokenizer": pre_tokenizer,
        "decoder": decoder,
        "model": {"type": "BPE", "vocab": {}, "merges": [], **model},
    }
    return description


@pytest.fixture
def train(tmp_path):
    """Trains a folder, and returns its two files."""

    def run(description=None, texts=None, size=600, **options):
        if description:
            (tmp_path / "template.json").write_text(json.dumps(description))
            options["template"] = tmp_path / "template.json"
        folder = tmp_path / "out"
        huf.train(texts=texts or prose(), output=folder, vocab_size=size, **options)
        names = ("tokenizer.json", "tokenizer_config.json")
        return [json.loads((folder / name).read_bytes()) for name in names]

    return run


def built(description):
    return Tokenizer.from_str(json.dumps(description))


def round_trip(tokenizer, text):
    return runnable(tokenizer).decode(encode(tokenizer, text))


@needs_023
def test_a_trainer_behind_byte_level_gets_all_bytes_where_they_fit():
    from tokenizers import ByteLevelBPETokenizer

    for size in (256, 500):
        tokenizer = ByteLevelBPETokenizer()
        huf.SentencePieceBpeTrainer(vocab_size=size).train_from_iterator(tokenizer, prose())
        assert tokenizer.decode(tokenizer.encode("café {x} Ж").ids) == "café {x} Ж"
        assert (tokenizer.get_vocab_size(), tokenizer.token_to_id("<unk>")) == (size, None)

    tokenizer = ByteLevelBPETokenizer()
    huf.SentencePieceBpeTrainer(vocab_size=20).train_from_iterator(tokenizer, ["abc abd"] * 9)
    assert tokenizer.encode("abc z").tokens[-1] == "<unk>"


@models
@pytest.mark.parametrize("preset", [None, "llm", "sentencepiece"])
def test_a_byte_level_template_gets_no_unknown_token_and_no_byte_pieces(model, preset, train):
    description, _ = train(template(), model=model, preset=preset)
    assert tokens(built(description), "<|end_of_text|>") == ["<|end_of_text|>"]
    assert encode(built(description), "<|end_of_text|>") == [0]
    assert "<unk>" not in str(description) and "<0x41>" not in str(description)
    assert round_trip(built(description), "café {x} Ж") == "café {x} Ж"


@pytest.mark.parametrize("value", [True, False])
def test_the_settings_of_a_byte_level_model_stay(value, train):
    description, _ = train(template(ignore_merges=value, fuse_unk=value), model="bpe")
    assert [description["model"][name] for name in ("ignore_merges", "fuse_unk")] == [value] * 2


@needs_023
def test_evaluate_sees_byte_pieces_that_no_text_gives(train):
    description, _ = train(template(), model="bpe")
    byte_pieces = [f"<0x{byte:02X}>" for byte in range(256)]
    description["model"]["vocab"] |= {piece: id_ for id_, piece in enumerate(byte_pieces, 600)}
    description["model"]["byte_fallback"] = True
    (report,) = huf.evaluate(built(description), texts=prose()).tokenizers
    assert set(byte_pieces) <= set(report.unreachable)


@models
@pytest.mark.parametrize("preset", [None, "llm"])
@pytest.mark.parametrize("word", [" человека", " children", " 人類社會所有成員"])
def test_the_longest_piece_is_measured_in_characters(model, preset, word, train):
    assert len(word) == 9
    options = {"texts": [word] * 99, "size": 300, "model": model, "preset": preset}
    description, _ = train(template(), max_piece_length=9, **options)
    assert len(encode(built(description), word)) == 1
    description, _ = train(template(), max_piece_length=8, **options)
    assert len(encode(built(description), word)) > 1


@needs_023
@models
@pytest.mark.parametrize(
    "parts",
    [
        {"pre_tokenizer": in_sequence(split(r"\s+", "Removed", "Regex"), BYTE_LEVEL)},
        {
            "pre_tokenizer": {"type": "Whitespace"},
            "decoder": {"type": "BPEDecoder", "suffix": "</w>"},
        },
        {},
    ],
)
def test_spaces_come_back_where_the_template_had_a_suffix(model, parts, train):
    description, _ = train(template(**parts, end_of_word_suffix="</w>"), model=model)
    assert round_trip(built(description), "a photo of a cat") == "a photo of a cat"


def test_a_template_like_clips_decodes_exactly_on_both_versions(train):
    words = split(r"\p{L}+|\p{N}|[^\s\p{L}\p{N}]+", "Removed", "Regex") | {"invert": True}
    clip = template(in_sequence(words, BYTE_LEVEL), end_of_word_suffix="</w>")
    description, _ = train(clip, model="bpe")
    assert round_trip(built(description), "a photo of 42 cats.") == "a photo of 42 cats."


def test_bpe_with_the_default_preset_has_the_corpus_s_ascii_as_pieces(train):
    description, _ = train(model="bpe", size=400)
    printable = set("".join(prose())) & set(string.printable) - set(string.whitespace)
    assert set(string.digits) < printable <= description["model"]["vocab"].keys()


@pytest.mark.parametrize(
    "specials",
    [
        ["<|begin_of_text|>", "<|end_of_text|>", "<|eot_id|>"],
        ["<|bos|>", "<|assistant_end|>", "<|user_end|>"],
        ["<bos>", "<eos>", "<end_of_turn>"],
    ],
)
def test_usual_names_get_their_roles(specials, train):
    description, config = train(special_tokens=specials, add_bos=True, add_eos=True)
    assert [config["bos_token"], config["eos_token"]] == specials[:2]
    assert tokens(built(description), "", specials=True) == specials[:2]


def test_a_role_can_be_named(train, run, tmp_path):
    description, config = train(bos_token="<go>", pad_token="</s>", add_bos=True)
    assert [token["content"] for token in description["added_tokens"]] == ["<unk>", "<go>", "</s>"]
    assert [config[f"{role}_token"] for role in ("bos", "eos", "pad")] == ["<go>", "</s>", "</s>"]

    description, config = train(description, bos_token="<start>", eos_token="<stop>")
    assert tokens(built(description), "", specials=True) == ["<start>"]
    assert config["eos_token"] == "<stop>"

    (tmp_path / "a.txt").write_text("\n".join(prose()), "utf-8")
    flags = ["--special-token", "<a>", "--eos-token", "<b>", "--add-eos", "--vocab-size", 400]
    assert run("train", tmp_path / "a.txt", "-o", tmp_path / "cli", *flags).status == 0
    assert tokens(huf.load_tokenizer(tmp_path / "cli"), "", specials=True) == ["<b>"]


def test_pieces_are_shown_and_compared_as_text(train):
    texts = ["это книга", "это дом"] * 50
    with pytest.warns(UserWarning, match="too few"):
        bytes_first = built(train(template(), texts, model="bpe")[0])
        marks_first = built(train(None, texts, model="bpe")[0])
    result = huf.compare(bytes_first, marks_first, texts=["это дом я"])
    (sample,) = result.samples
    assert sample.a[:2] == sample.b[:2] == ["это", "▁дом"]
    assert sample.a[-1] == sample.b[-1] == "<0x8F>"
    assert not {"это", "▁дом"} & dict(result.a.most_used_exclusive).keys()
    (report,) = huf.evaluate(bytes_first, texts=["это"]).tokenizers
    assert "▁книга" in dict(report.hardly_seen)


def test_an_unknown_token_that_is_named_for_a_template_gets_its_role(train):
    _, config = train(template(), model="bpe", unk_token="<unk>")
    assert config["unk_token"] == "<unk>"
