"""The adapter on tokenizers 1.x. The adapter on 0.23, in the other environment, is its oracle."""

import copy
import json
import pickle
from concurrent.futures import ThreadPoolExecutor

import pytest
import tokenizers

from hf_unigram_fix import InputError, convert, evaluate, from_sentencepiece, load_tokenizer

from ..support import (
    FIXTURES,
    contents,
    hub_file,
    needs_1x,
    prose,
    python_with_023,
    real,
    shared,
    train_sentencepiece,
)
from .test_batches import some_texts

pytestmark = needs_1x

ORACLE = """
import json, sys
from hf_unigram_fix import load_tokenizer

path, cases = json.load(sys.stdin)
tokenizer = load_tokenizer(path)
results = []
for inputs, truncation, padding, options in cases:
    tokenizer.enable_truncation(**truncation) if truncation else tokenizer.no_truncation()
    tokenizer.enable_padding(**padding) if padding else tokenizer.no_padding()
    tokenizer.encode_special_tokens = options.pop("encode_special_tokens", False)
    inputs = [one if isinstance(one, str) else tuple(one) for one in inputs]
    # The class's own method, in which the library finds the added tokens.
    found = type(tokenizer).encode_batch(tokenizer, inputs, **options)
    results.append([[e.ids, e.type_ids, e.attention_mask, tokenizer.decode(e.ids)] for e in found])
print(json.dumps(results))
"""


def assert_as_on_023(tokenizer, folder):
    tokenizer.add_special_tokens([tokenizers.AddedToken("<mask>", lstrip=True, rstrip=True)])
    tokenizer.add_tokens([tokenizers.AddedToken("tok", single_word=True, rstrip=True), "ab", "\n"])
    texts = some_texts()
    pairs = list(zip(texts, texts[::-1], strict=True))
    left = {"direction": "left"}
    cases = [
        (texts, None, None, {}),
        (texts, None, None, {"add_special_tokens": False, "encode_special_tokens": True}),
        (pairs, None, {"pad_id": 1, "pad_to_multiple_of": 8}, {}),
        (texts[:50] + pairs[:50], {"max_length": 9}, {"length": 12, "pad_type_id": 1} | left, {}),
        (pairs, {"max_length": 12} | left, {"pad_id": 2}, {"add_special_tokens": False}),
        ([("a b", prose()[9])], {"max_length": 14, "strategy": "only_second"}, None, {}),
    ]
    tokenizer.save(folder / "changed.json")
    answer = python_with_023("-c", ORACLE, input=json.dumps([str(folder / "changed.json"), cases]))

    compiled = pickle.loads(pickle.dumps(tokenizer.compile()))
    for (inputs, truncation, padding, options), rows in zip(cases, json.loads(answer), strict=True):
        encodings = compiled.encode_batch(
            inputs,
            truncation=truncation and tokenizers.Truncation(**truncation),
            padding=padding and tokenizers.Padding(**padding),
            **options,
        )
        for given, one, row in zip(inputs, encodings, rows, strict=True):
            assert [one.ids, one.type_ids, one.attention_mask, compiled.decode(one)] == row, given


def test_a_saved_adapter_with_the_ids_of_its_folder(tmp_path):
    assert_as_on_023(load_tokenizer(FIXTURES / "adapter-2"), tmp_path)


@pytest.mark.slow
@pytest.mark.also_on_1x
@pytest.mark.parametrize("name", ["google-t5/t5-small", "FacebookAI/xlm-roberta-base", "yuan2"])
def test_published_models(name, tmp_path):
    if "/" in name:
        hub_file(name, "tokenizer.json")
    source = name if "/" in name else shared(f"models/{name}.model")
    assert_as_on_023(from_sentencepiece(source), tmp_path)


@pytest.mark.slow
@pytest.mark.also_on_1x
def test_convert_writes_the_same_folder_on_either_version(tmp_path):
    hub_file("google-t5/t5-small", "tokenizer.json")
    convert("google-t5/t5-small", tmp_path / "new")
    python_with_023("-m", "hf_unigram_fix", "convert", "google-t5/t5-small", "-o", tmp_path / "old")
    assert contents(tmp_path / "new") == contents(tmp_path / "old")


def test_it_has_the_methods_of_a_compiled_tokenizer(cyclic_model):
    compiled = from_sentencepiece(cyclic_model).compile()
    public = {name for name in dir(tokenizers.CompiledTokenizer) if not name.startswith("_")}
    assert public <= set(dir(compiled))

    model = real(cyclic_model)
    encoding = compiled.encode("aba bab")
    assert isinstance(encoding, tokenizers.Encoding)
    assert compiled.tokenize("aba bab") == ["<s>", *model.encode_as_pieces("aba bab")]
    assert compiled.decode(encoding) == "aba bab"
    stream = compiled.decode_stream(skip_special_tokens=True)
    assert "".join(stream.step(id_) or "" for id_ in encoding.ids) == "aba bab"
    assert compiled.get_vocab() == {model.id_to_piece(id_): id_ for id_ in range(len(model))}
    assert compiled.get_vocab_size() == len(model)
    assert (compiled.token_to_id("ab"), compiled.id_to_token(9)) == (9, "ab")
    assert compiled.get_added_tokens_decoder()[1].content == "<s>"
    assert copy.copy(compiled) is copy.deepcopy(compiled) is compiled
    assert compiled.encode_batch([]) == []


def test_changes_are_saved_and_do_not_reach_copies(cyclic_model, tmp_path):
    tokenizer = from_sentencepiece(cyclic_model)
    before = [tokenizer.compile(), copy.copy(tokenizer)]
    tokenizer.add_special_tokens(["<pad>"])
    tokenizer.padding = tokenizers.Padding(length=6, pad_id=12, pad_token="<pad>")
    tokenizer.truncation = tokenizers.Truncation(4)
    tokenizer.post_processor = None
    tokenizer.save(tmp_path / "saved.json")

    ids = real(cyclic_model).encode("aba bab")
    copies = [load_tokenizer(tmp_path / "saved.json"), pickle.loads(pickle.dumps(tokenizer))]
    for one in (tokenizer, *copies):
        assert one.compile().encode("<pad>aba bab").ids == [12, *ids[:3], 12, 12]
        assert one.compile().encode("aba bab", padding=None, truncation=None).ids == ids
    for compiled in (before[0], before[1].compile()):
        assert compiled.encode("aba bab").ids == [1, *ids]


def test_what_it_cannot_follow_is_refused(cyclic_model, tmp_path):
    tokenizer = from_sentencepiece(cyclic_model)
    with pytest.raises(AttributeError):
        tokenizer.normalizer = tokenizers.normalizers.Lowercase()
    for bad in (5, ("a", "b", "c"), ("a", None), b"ab"):
        with pytest.raises(TypeError, match="a str or a pair"):
            tokenizer.compile().encode(bad)
    with pytest.raises(TypeError, match="call encode"):
        tokenizer.compile().encode_batch("ab")

    saved = json.loads(tokenizer.to_str()) | {"normalizer": {"type": "Lowercase"}}
    (tmp_path / "tokenizer.json").write_text(json.dumps(saved))
    with pytest.raises(InputError, match=r"normalizer.*0\.23"):
        load_tokenizer(tmp_path).compile()


def test_threads_share_it_and_commands_count_the_exact_ids(tmp_path):
    path = tmp_path / "m.model"
    path.write_bytes(train_sentencepiece(prose(), model_type="unigram").SerializeToString())
    tokenizer = from_sentencepiece(path, add_bos=False)
    texts = prose()[:300]
    expected = real(path).encode(texts)
    with ThreadPoolExecutor(4) as pool:
        assert [one.ids for one in pool.map(tokenizer.compile().encode, texts)] == expected
    for given in (tokenizer, path):
        (report,) = evaluate(given, texts=texts).tokenizers
        assert report.sources[0].tokens == sum(map(len, expected))
