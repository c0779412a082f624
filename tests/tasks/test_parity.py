"""No text differs from the real sentencepiece. `python -m benchmarks parity` is the full run."""

import random
from functools import cache

import pytest
from tokenizers import Tokenizer

from benchmarks import parity_texts
from hf_unigram_fix import (
    SentencePieceEncoder,
    convert,
    from_sentencepiece,
    load_tokenizer,
)

from ..support import (
    IS_VERSION_1,
    differing,
    encode,
    encode_all,
    hub_file,
    prose,
    real,
    runnable,
    shared,
    train_sentencepiece,
    write_model,
)

pytestmark = pytest.mark.slow
also_on_1x = pytest.mark.also_on_1x

ONE_OF_EACH_FORM = ("llama2", "chinese_llama2", "google-t5/t5-small:spiece.model")
FORMS = [
    ("llama2", "merges"),
    ("mistral_v3", "merges"),
    ("internlm2", "merges"),
    ("chinese_llama2", "merges and a Split"),
    ("yuan2", "adapter"),
    ("google-t5/t5-small:spiece.model", "adapter"),
    ("FacebookAI/xlm-roberta-base:sentencepiece.bpe.model", "adapter"),
]


@cache
def common_texts():
    return parity_texts.code_blocks(300) + parity_texts.awkward_strings(1500)


def texts_for(path):
    model = real(path)
    pieces = [model.id_to_piece(id_) for id_ in range(model.get_piece_size())]
    return common_texts() + parity_texts.glued_strings(pieces, 1500)


def assert_exact(path, texts, folder, form):
    expected = real(path).encode(texts)
    assert not differing(texts, SentencePieceEncoder(path).encode_batch(texts), expected)
    assert convert(path, folder).form == form
    plain = (
        load_tokenizer(folder)
        if form == "adapter"
        else Tokenizer.from_file(str(folder / "tokenizer.json"))
    )
    assert not differing(texts, encode_all(plain, texts, split=True), expected)


def published(name):
    return hub_file(*name.split(":")) if ":" in name else shared(f"models/{name}.model")


@also_on_1x
@pytest.mark.parametrize(("name", "form"), FORMS)
def test_published_models(name, form, tmp_path):
    path = published(name)
    corpora = parity_texts.corpus_texts(shared("corpora"), 0.03).values()
    texts = texts_for(path) + [text for some in corpora for text in some]
    folder = tmp_path / "out"
    assert_exact(path, texts, folder, form)
    if not IS_VERSION_1 and name in ONE_OF_EACH_FORM:
        from transformers import AutoTokenizer

        import hf_unigram_fix.transformers  # noqa: F401

        for again in (tmp_path / "second", tmp_path / "third"):
            AutoTokenizer.from_pretrained(folder).save_pretrained(folder := again)
        loaded = AutoTokenizer.from_pretrained(folder)
        ids = loaded(texts, add_special_tokens=False, split_special_tokens=True)["input_ids"]
        assert not differing(texts, ids, real(path).encode(texts))


IDENTITY = {"normalization_rule_name": "identity"}
OPTIONS = {
    "default": {},
    "case folding": {"normalization_rule_name": "nmt_nfkc_cf", "byte_fallback": True},
    "nfkc, spaces kept": {"normalization_rule_name": "nfkc", "remove_extra_whitespaces": False},
    "no prefix": {"add_dummy_prefix": False, "user_defined_symbols": ["<sep>", "if", "__"]},
    "suffix": {"treat_whitespace_as_suffix": True},
    "suffix, spaces kept": IDENTITY
    | {"treat_whitespace_as_suffix": True, "remove_extra_whitespaces": False},
    "across words": IDENTITY | {"split_by_whitespace": False, "split_digits": True, "pad_id": 3},
    "like llama": IDENTITY
    | {
        "byte_fallback": True,
        "allow_whitespace_only_pieces": True,
        "remove_extra_whitespaces": False,
    },
    "symbols": IDENTITY
    | {
        "user_defined_symbols": ["\n", "▁▁", "▁▁▁▁", "<s", "the"],
        "control_symbols": ["[INST]", "and"],
    },
}


@pytest.mark.parametrize("name", OPTIONS)
@also_on_1x
def test_trained_bpe_models_are_standard(name, tmp_path):
    (path := tmp_path / "m.model").write_bytes(
        train_sentencepiece(prose(), **OPTIONS[name]).SerializeToString()
    )
    assert_exact(path, texts_for(path), tmp_path / "out", "merges")


@also_on_1x
def test_custom_rules_are_standard(tmp_path):
    (rules := tmp_path / "rules.tsv").write_text("61 61\t58\n61 61 62\t59\n2E\t21 21\n7E\t\n")
    proto = train_sentencepiece(prose(), normalization_rule_tsv=str(rules))
    (path := tmp_path / "m.model").write_bytes(proto.SerializeToString())
    assert_exact(path, [*texts_for(path), "aaab aaaab a~a"], tmp_path / "out", "merges")


@pytest.mark.parametrize("change", ["tied", "unused", "unigram", "protected"])
@pytest.mark.parametrize("name", ["default", "like llama", "symbols"])
def test_trained_models_that_may_need_the_adapter(name, change, tmp_path):
    more = {
        "unigram": {"model_type": "unigram"},
        "protected": {"user_defined_symbols": ["\t", "ﬁ"]},
    }
    proto = train_sentencepiece(prose(), **OPTIONS[name] | more.get(change, {}))
    for number, entry in enumerate(proto.pieces):
        if change == "tied":
            entry.score = entry.score // 50
        elif change == "unused" and entry.type == 1 and number % 7 == 0:
            entry.type = 5
    (path := tmp_path / "m.model").write_bytes(proto.SerializeToString())
    form = "merges" if change == "protected" and name != "default" else "adapter"
    assert_exact(path, texts_for(path), tmp_path / "out", form)


@pytest.mark.parametrize("seed", range(40))
@also_on_1x
def test_random_tied_models_in_whatever_form(seed, tmp_path):
    generator, pieces = random.Random(seed), list("abc▁s")
    for _ in range(generator.randint(3, 14)):
        pieces.append(generator.choice(pieces) + generator.choice(pieces))
    scores = {piece: -generator.randint(0, seed % 4) for piece in pieces}
    kinds = {generator.choice(pieces[5:]): generator.choice([1, 3, 4])}
    path = write_model(tmp_path / "m.model", scores, kinds, add_dummy_prefix=seed % 2 == 0)
    texts = [
        "".join(generator.choices([*"aabbcc x", "<s>"], k=generator.randint(1, 12)))
        for _ in range(2000)
    ]
    found = encode_all(from_sentencepiece(path), texts, split=True)
    assert not differing(texts, found, real(path).encode(texts))


@also_on_1x
def test_llama_adds_bos_and_encodes_each_stretch_alone():
    path = shared("models/llama2.model")
    tokenizer, model = from_sentencepiece(path), real(path)
    assert encode(tokenizer, "____", specials=True) == [1, 903, 22359]
    assert encode(tokenizer, "......", specials=True) == [1, 13035, 636]
    assert encode(tokenizer, "~~~~", specials=True) == [1, 3695, 7377, 30022]
    assert encode(tokenizer, "a</s> b") == [*model.encode("a"), 2, *model.encode(" b")]
    other = from_sentencepiece(path, add_bos=False, add_eos=True)
    assert encode(other, "a", specials=True) == [*model.encode("a"), 2]


@pytest.mark.parametrize("name", ["case folding", "like llama", "suffix, spaces kept", "no prefix"])
@also_on_1x
def test_decoding_matches(name, tmp_path):
    proto = train_sentencepiece(prose(), **OPTIONS[name] | {"byte_fallback": True})
    (path := tmp_path / "m.model").write_bytes(proto.SerializeToString())
    model, tokenizer = real(path), runnable(from_sentencepiece(path))
    encoded = model.encode(common_texts())
    assert not differing(
        common_texts(), list(map(tokenizer.decode, encoded)), model.decode(encoded)
    )


@pytest.mark.parametrize("name", ["t5", "symbols", "like llama"])
@also_on_1x
def test_a_standard_unigram_file_differs_only_on_ties(name, tmp_path):
    path = tmp_path / "m.model"
    if name == "t5":
        path = hub_file("google-t5/t5-small", "spiece.model")
    else:
        path.write_bytes(
            train_sentencepiece(prose(), model_type="unigram", **OPTIONS[name]).SerializeToString()
        )
    with pytest.warns(UserWarning, match="float32"):
        tokenizer = from_sentencepiece(path, standard=True)
    texts, model = (
        [*texts_for(path), "Tie\u0302\u0301ng Vie\u0323\u0302t \u1112\u1161\u11ab </s>"],
        real(path),
    )
    for text, ours, theirs in zip(
        texts, encode_all(tokenizer, texts, split=True), model.encode(texts), strict=True
    ):
        assert "".join(model.id_to_piece(ours)) == "".join(model.id_to_piece(theirs)), text
        assert sum(map(model.get_score, ours)) == pytest.approx(
            sum(map(model.get_score, theirs)), abs=0.01
        ), text
