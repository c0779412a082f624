"""The adapter's own `encode_batch`, against the library's, which calls the pre-tokenizer."""

import json
import random

import pytest
import tokenizers
from tokenizers import AddedToken, Tokenizer

from benchmarks.parity_texts import awkward_strings
from hf_unigram_fix import from_sentencepiece, load_tokenizer

from ..support import FIXTURES, needs_023, prose, train_sentencepiece

pytestmark = needs_023
PARTS = ["<s>", "</s>", "<mask>", "tok", " ", "  ", "the", "é", "語", '"', "\\", "\n", "ab", "ﬁ"]


def some_texts():
    generator = random.Random(0)
    glued = ["".join(generator.choices(PARTS, k=length % 9)) for length in range(150)]
    return [*glued, *awkward_strings(60), *prose()[:30]]


def check(tokenizer, inputs, **options):
    ours, theirs = (
        tokenizer.encode_batch(inputs, **options),
        Tokenizer.encode_batch(tokenizer, inputs, **options),
    )
    for given, one, other in zip(inputs, ours, theirs, strict=True):
        assert json.loads(one.__getstate__()) == json.loads(other.__getstate__()), given


def adapter_of(folder, **options):
    proto = train_sentencepiece(prose()[:1500], model_type="unigram", **options)
    (path := folder / "m.model").write_bytes(proto.SerializeToString())
    return from_sentencepiece(path, add_eos=True)


@pytest.fixture(scope="module")
def model(tmp_path_factory):
    return adapter_of(tmp_path_factory.mktemp("model"))


@pytest.mark.parametrize(
    "options",
    [
        {"byte_fallback": True},
        {"treat_whitespace_as_suffix": True, "normalization_rule_name": "identity"},
        {"normalization_rule_name": "identity", "remove_extra_whitespaces": False},
        "adapter-2",
    ],
)
def test_ids_tokens_offsets_and_words_follow_the_added_tokens(options, tmp_path):
    is_saved = isinstance(options, str)
    tokenizer = load_tokenizer(FIXTURES / options) if is_saved else adapter_of(tmp_path, **options)
    check(tokenizer, some_texts())
    tokenizer.add_special_tokens([AddedToken("<mask>", lstrip=True, rstrip=True)])
    tokenizer.add_tokens([AddedToken("tok", single_word=True), "ab"])
    check(tokenizer, some_texts(), add_special_tokens=False)
    tokenizer.add_tokens([AddedToken("tok", rstrip=True)])
    check(tokenizer, some_texts())
    tokenizer.encode_special_tokens = True
    check(tokenizer, some_texts())


@pytest.mark.parametrize("seed", range(60))
def test_random_added_tokens_are_found_where_the_library_finds_them(seed, cyclic_model):
    generator = random.Random(seed)
    contents = sorted({"".join(generator.choices("ab <é\n", k=size)) for size in (1, 2, 2, 3)})
    tokenizer = from_sentencepiece(cyclic_model)
    for content in contents:
        flags = ["single_word", "rstrip", "normalized", "special"]
        if content.strip():  # With lstrip, the library can panic on a token of spaces.
            flags.append("lstrip")
        chosen = {flag: generator.random() < 0.35 for flag in flags}
        tokenizer.add_tokens([AddedToken(content, **chosen)])
    tokenizer.encode_special_tokens = seed % 3 == 0
    parts = [*"ab <é\n_²\u0301\u3000\x1c\u200d", *contents * 2]
    check(tokenizer, ["".join(generator.choices(parts, k=size % 9)) for size in range(100)])


@pytest.mark.parametrize(
    ("truncation", "padding"),
    [
        (None, {}),
        ({"max_length": 12, "stride": 1}, {"pad_to_multiple_of": 5, "direction": "left"}),
        ({"max_length": 20, "direction": "left"}, {"length": 24, "pad_id": 2, "pad_type_id": 3}),
    ],
)
def test_pairs_truncation_and_padding(model, truncation, padding):
    model.enable_padding(**padding)
    model.enable_truncation(**truncation) if truncation else model.no_truncation()
    texts = some_texts()[:170]
    check(model, texts + prose()[:20])
    check(model, list(zip(texts, texts[::-1], strict=True)))
    check(model, [("a" * 2000)[: 2000 if truncation is None else 9], ("a", "b")])


def only_empty(step, tokens_by_word, place, stretch):
    assert str(stretch) == ""
    return []


def test_a_batch_does_not_call_the_pre_tokenizer_unless_the_pipeline_was_changed(
    cyclic_model, monkeypatch
):
    tokenizer, texts = from_sentencepiece(cyclic_model), ["Aba bab", " ", "", "<s>"] * 300
    with monkeypatch.context() as patch:
        patch.setattr(
            "hf_unigram_fix.interop.adapter.stretches.StretchEncoder._split_stretch", only_empty
        )
        assert len(tokenizer.encode_batch(texts)) == len(texts)
    check(tokenizer, ["<s>" * 400])
    tokenizer.normalizer = tokenizers.normalizers.Lowercase()
    check(tokenizer, texts)


def test_a_batch_follows_a_users_own_pre_tokenizer(cyclic_model):
    class Lowercase:
        def pre_tokenize(self, text):
            text.normalize(lambda stretch: stretch.lowercase())

    tokenizer = from_sentencepiece(cyclic_model)
    texts = ["Aba bab", "AB"] * 300
    before = tokenizer.encode(texts[1]).ids
    tokenizer.pre_tokenizer = tokenizers.pre_tokenizers.PreTokenizer.custom(Lowercase())
    in_batch = [encoding.ids for encoding in tokenizer.encode_batch(texts)]
    assert in_batch == [tokenizer.encode(text).ids for text in texts]
    assert in_batch[1] != before
