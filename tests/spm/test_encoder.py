import pickle
import random
from concurrent.futures import ThreadPoolExecutor

import pytest

from hf_unigram_fix import InputError, SentencePieceEncoder

from ..naive import bpe as naive
from ..support import ModelProto, differing, prose, real, shared, train_sentencepiece, write_model

LLAMA_TIES = {"____": [903, 22359], "......": [13035, 636], "~~~~": [3695, 7377, 30022]}
INDENTED = "\n" + " " * 20 + "if"


@pytest.mark.compiled
def test_llama_gives_the_known_ids():
    path = shared("models/llama2.model")
    encoder = SentencePieceEncoder(path)
    assert {text: encoder.encode(text) for text in LLAMA_TIES} == LLAMA_TIES
    assert real(path).id_to_piece(encoder.encode(INDENTED))[-3:] == ["▁" * 16, "▁▁▁", "▁if"]


def test_a_rightmost_twin_misses_the_known_ids():
    model = ModelProto.FromString(shared("models/llama2.model").read_bytes())
    scores = {entry.piece: entry.score for entry in model.pieces if entry.type == 1}
    known = {"▁" + text: [model.pieces[i].piece for i in ids] for text, ids in LLAMA_TIES.items()}
    known["▁" * 20 + "if"] = ["▁" * 16, "▁▁▁", "▁if"]
    for text, expected in known.items():
        assert naive.by_score(text, scores) == expected
        assert naive.by_score(text, scores, rightmost=True) != expected


def test_minus_zero_is_below_zero(tmp_path):
    path = write_model(tmp_path / "m", {"a": -1, "b": -1, "c": -1, "ab": -0.0, "bc": 0.0})
    assert SentencePieceEncoder(path).encode("abc") == real(path).encode("abc") == [3, 7]


@pytest.mark.parametrize("seed", range(150))
def test_random_models_with_every_kind_of_piece(seed, tmp_path):
    generator = random.Random(seed)
    texts = ["".join(generator.choices("ab é▁", k=generator.randint(0, 14))) for _ in range(200)]
    pieces = ["".join(generator.choices("abé▁ ", k=generator.randint(1, 4))) for _ in range(40)]
    scores = {piece: generator.choice([0.0, -0.0, -1, -1, -2.5, 3]) for piece in pieces}
    piece_types = {piece: generator.choice([1] * 12 + [3, 4, 5, 5]) for piece in scores}
    flags = ("add_dummy_prefix", "remove_extra_whitespaces", "escape_whitespaces")
    path = write_model(
        tmp_path / "m", scores, piece_types, **{flag: generator.random() < 0.6 for flag in flags}
    )
    proto = ModelProto.FromString(path.read_bytes())
    proto.trainer_spec.model_type = generator.choice([1, 2, 2])
    proto.trainer_spec.treat_whitespace_as_suffix = generator.random() < 0.3
    if generator.random() < 0.5:
        proto.trainer_spec.byte_fallback = True
        for byte in range(256):
            proto.pieces.add(piece=f"<0x{byte:02X}>", type=6)
    path.write_bytes(proto.SerializeToString())
    assert not differing(
        texts, SentencePieceEncoder(path).encode_batch(texts), real(path).encode(texts)
    )


@pytest.fixture(scope="module", params=["bpe", "unigram"])
def small(request, tmp_path_factory):
    path = tmp_path_factory.mktemp("small") / "small.model"
    proto = train_sentencepiece(prose(), model_type=request.param, remove_extra_whitespaces=False)
    path.write_bytes(proto.SerializeToString())
    return path


@pytest.mark.parametrize("unit", ["-", " ", "ﷺ", "the "])
@pytest.mark.compiled
def test_a_run_of_a_million_characters(small, unit):
    text = unit * (1_000_000 // (18 if unit == "ﷺ" else len(unit)))
    assert SentencePieceEncoder(small).encode(text) == real(small).encode(text)


def test_threads_share_an_encoder_and_it_pickles(small):
    encoder, texts = pickle.loads(pickle.dumps(SentencePieceEncoder(small))), prose()[:2000]
    with ThreadPoolExecutor(4) as pool:
        assert list(pool.map(encoder.encode, texts)) == real(small).encode(texts)
    assert encoder.encode_batch([]) == []
    assert encoder.encode_batch(iter(["", ""]), num_threads=3) == [[], []]


def test_bad_texts_are_refused(small):
    encoder = SentencePieceEncoder(small)
    with pytest.raises(InputError, match="surrogate"):
        encoder.encode("a\udc80")
    with pytest.raises(TypeError, match="takes a str"):
        encoder.encode(["a"])
    with pytest.raises(TypeError, match="call encode"):
        encoder.encode_batch("a")


def test_a_model_cut_off_anywhere_is_refused(tmp_path):
    whole = train_sentencepiece(
        ["abc abd"], vocab_size=12, normalization_rule_name="identity"
    ).SerializeToString()
    for size in range(len(whole)):
        (tmp_path / "cut.model").write_bytes(whole[:size])
        with pytest.raises(InputError, match=r"cut\.model .*(cut off|empty)"):
            SentencePieceEncoder(tmp_path / "cut.model")


def test_random_damage_gives_a_result_or_our_error(small, tmp_path):
    generator, whole, refused = random.Random(0), small.read_bytes(), 0
    for _ in range(60):
        data = bytearray(whole)
        for _ in range(generator.choice([1, 30])):
            data[generator.randrange(generator.choice([9000, len(data)]))] = generator.randrange(
                256
            )
        (tmp_path / "m").write_bytes(data)
        try:
            SentencePieceEncoder(tmp_path / "m").encode_batch([*prose()[:50], "ﷺé語e\u0301"])
        except InputError:
            refused += 1
    assert refused
