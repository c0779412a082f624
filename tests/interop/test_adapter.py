import copy
import gc
import json
import pickle
import weakref

import pytest
from tokenizers import Tokenizer, __version__

from benchmarks.parity_texts import awkward_strings
from hf_unigram_fix import InputError, from_sentencepiece, load_tokenizer
from hf_unigram_fix.interop.adapter.tokenizer import STEP_ATTRIBUTE

from ..support import FIXTURES, encode, needs_023, prose, real, train_sentencepiece

SAVED = FIXTURES / "adapter-1"


def test_a_saved_adapter_refuses_to_load_without_the_package():
    with pytest.raises(Exception, match="Install hf-unigram-fix"):
        Tokenizer.from_file(str(SAVED / "tokenizer.json"))


def test_format_1_opens_and_a_later_one_is_refused(cyclic_model, tmp_path):
    assert encode(load_tokenizer(SAVED), "aba bab") == real(cyclic_model).encode("aba bab")
    saved = json.loads((SAVED / "tokenizer.json").read_bytes())
    saved["sentencepiece_adapter"]["format"] = 3
    (tmp_path / "tokenizer.json").write_text(json.dumps(saved))
    with pytest.raises(InputError, match="Upgrade"):
        load_tokenizer(tmp_path)


@needs_023
def test_it_saves_pickles_and_copies_with_its_changes(cyclic_model, tmp_path):
    tokenizer = from_sentencepiece(cyclic_model)
    tokenizer.add_special_tokens(["<pad>"])
    tokenizer.enable_padding(length=9, pad_id=12, pad_token="<pad>")
    tokenizer.save(str(tmp_path / "saved.json"))
    expected = [1, *real(cyclic_model).encode("aba bab"), 12, 12]
    for one in (
        tokenizer,
        load_tokenizer(tmp_path / "saved.json"),
        pickle.loads(pickle.dumps(tokenizer)),
        copy.deepcopy(tokenizer),
    ):
        assert one.encode("aba bab<pad>").ids == expected


@needs_023
@pytest.mark.skipif(__version__.startswith("0.22"), reason="0.22 hides cycles from the collector")
def test_it_is_freed(cyclic_model):
    reference = weakref.ref(getattr(from_sentencepiece(cyclic_model), STEP_ATTRIBUTE))
    gc.collect()
    assert reference() is None


@needs_023
@pytest.mark.parametrize(
    "options",
    [
        {},
        {"byte_fallback": True},
        {"treat_whitespace_as_suffix": True},
        {"normalization_rule_name": "identity", "remove_extra_whitespaces": False},
    ],
)
def test_offsets_point_into_the_text(options, tmp_path):
    proto = train_sentencepiece(prose(), model_type="unigram", **options)
    (path := tmp_path / "m.model").write_bytes(proto.SerializeToString())
    tokenizer = from_sentencepiece(path, add_bos=False)
    for text in ("the 語 of é</s>the name", "Q   of"):
        encoding = tokenizer.encode(text)
        assert {at for span in encoding.offsets for at in range(*span)} == set(range(len(text)))
        for token, (start, stop) in zip(encoding.tokens, encoding.offsets, strict=True):
            if token == "<unk>" or token.startswith("<0x"):
                assert text[start:stop] in ("語", "é", "Q")
            elif token != "▁":
                assert text[start:stop].strip() == token.strip("▁")
    for text in awkward_strings(1000):
        offsets = tokenizer.encode(text).offsets
        assert offsets == sorted(offsets)
        assert all(0 <= start <= stop <= len(text) for start, stop in offsets)
    assert tokenizer.encode(["the", "of"], is_pretokenized=True).word_ids[-1] == 1
