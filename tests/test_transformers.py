import copy
import multiprocessing
import pickle
import shutil
from concurrent.futures import ProcessPoolExecutor

import pytest
from transformers import AutoConfig, AutoTokenizer

import hf_unigram_fix.transformers as hft
from hf_unigram_fix import InputError, from_sentencepiece

from .support import FIXTURES, hub_file, prose, python, real

TEXT = "aba bab cé"


def pretrained(name):
    hub_file(name, "tokenizer.json")
    return AutoTokenizer.from_pretrained(name)


def before_and_after_saving(tokenizer, folder):
    tokenizer.save_pretrained(folder)
    loaded = AutoTokenizer.from_pretrained(folder)
    assert loaded(prose()[:300]) == tokenizer(prose()[:300])
    return tokenizer, loaded


@pytest.mark.compiled
def test_t5_keeps_its_ids_and_sentinels(tmp_path):
    old = pretrained("google-t5/t5-small")
    before = old.backend_tokenizer.to_str()
    new = hft.train_new_from_iterator(old, prose(), 1200, show_progress=False)
    assert old.backend_tokenizer.to_str() == before
    assert type(new) is type(old)
    for one in before_and_after_saving(new, tmp_path):
        assert len(one) == 1200
        assert (one.pad_token_id, one.eos_token_id, one.unk_token_id) == (0, 1, 2)
        assert one("<extra_id_0><extra_id_99>")["input_ids"] == [1199, 1100, 1]
        assert one.convert_ids_to_tokens(one("the語", "of")["input_ids"]) == [
            "▁the",
            "<unk>",
            "</s>",
            "▁of",
            "</s>",
        ]
        assert len(one.all_special_tokens) == 103
        assert one.model_max_length == 512


@pytest.mark.slow
def test_xlm_roberta_keeps_its_ids_and_mask(tmp_path):
    new = hft.train_new_from_iterator(
        pretrained("FacebookAI/xlm-roberta-base"),
        prose(),
        1200,
        new_special_tokens=["<new>"],
        show_progress=False,
    )
    for one in before_and_after_saving(new, tmp_path):
        the = one.convert_tokens_to_ids("▁the")
        assert one("the語 <mask>", "<new>")["input_ids"] == [0, the, 3, 1199, 2, 2, 4, 2]
        assert (len(one), one.pad_token_id, one.mask_token_id, one.cls_token_id) == (
            1200,
            1,
            1199,
            0,
        )


@pytest.mark.compiled
def test_options_that_the_class_would_undo_survive(tmp_path):
    options = {
        "byte_fallback": True,
        "special_tokens_map": {"</s>": "<end>"},
        "show_progress": False,
    }
    new = hft.train_new_from_iterator(pretrained("google-t5/t5-small"), prose(), 1200, **options)
    for one in before_and_after_saving(new, tmp_path):
        assert one.convert_ids_to_tokens(one("ж")["input_ids"]) == [
            "▁",
            "<0xD0>",
            "<0xB6>",
            "<end>",
        ]
        assert (one.eos_token, one.eos_token_id) == ("<end>", 1)


def test_a_trained_folder_loads_and_is_lossless(trained_folder):
    tokenizer, text = AutoTokenizer.from_pretrained(trained_folder), "  a , <0x41> 語\r\n"
    assert tokenizer.decode(tokenizer.encode(text)) == text
    assert (len(tokenizer), tokenizer.pad_token_id) == (1500, 3)


@pytest.fixture
def adapter():
    return AutoTokenizer.from_pretrained(FIXTURES / "adapter-1")


def test_the_adapter_survives_copies(adapter, cyclic_model, tmp_path):
    expected = real(cyclic_model).encode(TEXT)
    made = hft.SentencePieceAdapterTokenizer(tokenizer_object=from_sentencepiece(cyclic_model))
    for one in (
        made,
        pickle.loads(pickle.dumps(adapter)),
        copy.deepcopy(adapter),
        *before_and_after_saving(adapter, tmp_path),
    ):
        assert type(one) is hft.SentencePieceAdapterTokenizer
        assert one(TEXT)["input_ids"] == [1, *expected]
        assert one._encode_without_added_tokens(TEXT) == expected
        assert one.decode(expected) == TEXT


@pytest.mark.filterwarnings("ignore:.*fork")
@pytest.mark.parametrize("start", ["spawn", "fork"])
@pytest.mark.slow
def test_the_adapter_works_in_worker_processes(adapter, start):
    expected = adapter.encode(TEXT)
    with ProcessPoolExecutor(1, multiprocessing.get_context(start)) as pool:
        assert pool.submit(adapter.encode, TEXT).result(120) == expected


@pytest.mark.slow
def test_threads_with_different_lengths_do_not_deadlock():
    script = f"""
from concurrent.futures import ThreadPoolExecutor
from transformers import AutoTokenizer
import hf_unigram_fix.transformers
tokenizer = AutoTokenizer.from_pretrained({str(FIXTURES / "adapter-1")!r})
def length(most):
    return len(tokenizer(["aba " * 40] * 4, truncation=True, max_length=most)["input_ids"][0])
with ThreadPoolExecutor(4) as pool:
    assert list(pool.map(length, [5, 6, 7] * 100)) == [5, 6, 7] * 100
"""
    assert python("-c", script, timeout=180).returncode == 0


@pytest.mark.slow
def test_beside_any_config_it_loads_with_the_package_and_fails_without(cyclic_model, tmp_path):
    for kind in ("none", "llama", "t5", "mistral", "qwen2"):
        shutil.copytree(FIXTURES / "adapter-1", tmp_path / kind)
        if kind != "none":
            AutoConfig.for_model(kind).save_pretrained(tmp_path / kind)
        for trust in (None, True):
            loaded = AutoTokenizer.from_pretrained(tmp_path / kind, trust_remote_code=trust)
            assert loaded.encode(TEXT) == [1, *real(cyclic_model).encode(TEXT)]
    script = """
import sys, pytest, transformers
for folder in sys.argv[1:]:
    for name in ("AutoTokenizer", "PreTrainedTokenizerFast", "LlamaTokenizer"):
        with pytest.raises(Exception, match="Install hf-unigram-fix"):
            getattr(transformers, name).from_pretrained(folder)
"""
    result = python("-c", script, *(path for path in tmp_path.iterdir() if path.is_dir()))
    assert result.returncode == 0, result.stderr


def test_retraining_an_adapter_says_what_to_do(adapter):
    with pytest.raises(InputError, match="with --standard"):
        adapter.train_new_from_iterator(prose(), 100)


def test_one_flag_for_an_adapter_leaves_the_other_as_it_was():
    loaded = AutoTokenizer.from_pretrained(FIXTURES / "adapter-1", add_eos_token=True)
    assert loaded.encode("") == [1, 2]


def test_retraining_follows_and_records_a_folders_rules(trained_folder, tmp_path):
    old = AutoTokenizer.from_pretrained(trained_folder)
    new = hft.train_new_from_iterator(old, ["file. 12 file. 12"], 272, show_progress=False)
    assert new.tokenize(" file. 12")[-4:] == [".", "▁", "1", "2"]
    new.save_pretrained(tmp_path)
    assert AutoTokenizer.from_pretrained(tmp_path).init_kwargs["piece_rules"]["split_digits"]


def varies(tokenizer):
    """Whether single texts and batches get random segmentations, which decode as they should."""
    singles = [tokenizer(TEXT)["input_ids"] for _ in range(60)]
    batch = tokenizer([TEXT] * 60)["input_ids"]
    assert set(tokenizer.batch_decode(singles + batch, skip_special_tokens=True)) == {TEXT}
    (answer,) = {len(set(map(tuple, found))) > 1 for found in (singles, batch)}
    return answer


def test_the_adapter_follows_sp_model_kwargs(tmp_path):
    keywords = {"enable_sampling": True, "alpha": 0.4, "nbest_size": -1, "add_bos": False}
    tokenizer = AutoTokenizer.from_pretrained(FIXTURES / "adapter-1", sp_model_kwargs=keywords)
    tokenizer.save_pretrained(tmp_path)
    copies = [pickle.loads(pickle.dumps(tokenizer)), copy.deepcopy(tokenizer)]
    assert all(map(varies, [tokenizer, *copies, AutoTokenizer.from_pretrained(tmp_path)]))
    assert not varies(AutoTokenizer.from_pretrained(tmp_path, sp_model_kwargs={}))

    tokenizer.sp_model_kwargs = {"enable_sampling": False, "alpha": 0.4}
    assert (varies(tokenizer), varies(copies[1])) == (False, True)
    tokenizer.sp_model_kwargs = {"enable_sampling": True, "alpha": 1}
    assert tokenizer.tokenize("aba") == [*"▁aba"]
    tokenizer.sp_model_kwargs["enable_sampling"] = False
    tokenizer.save_pretrained(tmp_path)
    assert not varies(tokenizer)
    assert not varies(AutoTokenizer.from_pretrained(tmp_path))


@pytest.mark.parametrize(
    ("keywords", "cause"),
    [
        ({"enable_sampeling": True}, "Did you mean 'enable_sampling'"),
        ({"reverse": True}, "cannot follow 'reverse'"),
        ({"enable_sampling": True, "alpha": -1}, "alpha must be"),
    ],
)
def test_sp_model_kwargs_that_it_cannot_follow_are_refused(keywords, cause):
    with pytest.raises(InputError, match=cause):
        AutoTokenizer.from_pretrained(FIXTURES / "adapter-1", sp_model_kwargs=keywords)
