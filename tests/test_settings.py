"""No option is lost on its way from a flag or a keyword to the plan, or from a folder's record."""

import inspect
import json
from dataclasses import fields, replace
from importlib import import_module
from typing import get_args, get_type_hints

import pytest

import hf_unigram_fix as huf
from hf_unigram_fix.cli import commands
from hf_unigram_fix.corpus.mixing import Mixing
from hf_unigram_fix.corpus.options import Counting, CountingKeywords, MixingKeywords
from hf_unigram_fix.keywords import split_keywords
from hf_unigram_fix.read.options import Reading, ReadingKeywords
from hf_unigram_fix.settings import PRESETS, FolderKeywords, ModelKind, Settings
from hf_unigram_fix.training.plan import plan_folder

from .support import W

# For each keyword of `train` that decides the result: a value that no preset has.
UNUSUAL = {
    "normalize": "nfkc",
    "prefix_space": True,
    "spaces": "squeeze",
    "text_unit": "sentence",
    "split_by_unicode_script": False,
    "split_digits": False,
    "special_tokens": ("<a>",),
    "initial_alphabet": ("ж",),
    "unk_token": "[U]",
    "max_piece_length": 7,
    "byte_fallback": False,
    "character_coverage": 0.9,
    "recipe": "compression",
    "shrinking_factor": 0.6,
    "n_sub_iterations": 3,
    "seed_size": 5000,
    "phrases": True,
    "bos_token": "<b>",
    "eos_token": "<e>",
    "pad_token": "<p>",
    "add_bos": True,
    "add_eos": True,
    "user_symbols": ("ab",),
    "reserved": 2,
    "chat_template": "{{ messages }}",
    "preset": "plain",
    "pattern": "gpt2",
}


def keywords_of(function):
    """The names that a function takes, with those of its `Unpack[...]`."""
    names = set()
    for name, parameter in inspect.signature(function).parameters.items():
        if parameter.kind == parameter.VAR_KEYWORD:
            (group,) = get_args(get_type_hints(function)[name])
            names |= group.__annotations__.keys()
        else:
            names.add(name)
    return names


@pytest.mark.parametrize(
    ("command", "function"),
    [
        ("train", "train.train"),
        ("sweep", "sweep.sweep"),
        ("count", "count.count_to_file"),
        ("resize", "resize.resize"),
        ("evaluate", "evaluate.evaluate"),
        ("compare", "compare.compare"),
        ("inspect", "inspect.inspect_tokenizer"),
        ("convert", "convert.convert"),
        ("export", "export.export"),
        ("verify", "verify.verify"),
    ],
)
def test_a_command_and_its_function_have_the_same_options(command, function):
    module, name = function.split(".")
    keywords = keywords_of(getattr(import_module(f"hf_unigram_fix.tasks.{module}"), name))
    flags = {flag.name for flag in commands.commands[command].params}
    assert flags - keywords <= {"as_json"}
    assert keywords - flags <= {"client", "texts", "length"}  # A command line has no objects.


@pytest.mark.parametrize(
    ("options", "keywords", "internal"),
    [
        (Reading, ReadingKeywords, {"is_second_pass"}),
        (Counting, CountingKeywords, set()),
        (Mixing, MixingKeywords, {"names"}),
    ],
)
def test_each_option_has_its_keyword(options, keywords, internal):
    assert {field.name for field in fields(options)} == keywords.__annotations__.keys() | internal


@pytest.mark.parametrize("name", FolderKeywords.__annotations__)
def test_each_keyword_reaches_the_plan(name):
    plan = plan_folder({name: UNUSUAL[name]}, None, 1000, None, {}, [])
    assert getattr(PRESETS["llm"], name) != UNUSUAL[name]
    if name == "special_tokens":  # The end token is added.
        assert plan.settings.special_names == ["<a>", "</s>"]
    else:
        assert getattr(plan.settings, name) == UNUSUAL[name]


def test_a_keyword_goes_to_each_group_that_has_it_and_an_unknown_one_is_refused():
    given = {"text_unit": "line", "phrases": None, "user_symbols": iter("ab"), "min_count": 2}
    assert split_keywords("f", given, FolderKeywords, ReadingKeywords, CountingKeywords) == (
        {"text_unit": "line", "user_symbols": ["a", "b"]},
        {"text_unit": "line"},
        {"min_count": 2},
    )
    with pytest.raises(TypeError, match=r"f\(\) .* 'min_count'"):
        split_keywords("f", given, FolderKeywords, ReadingKeywords)


@pytest.mark.parametrize("preset", PRESETS)
def test_a_record_brings_back_all_that_it_is_meant_to(preset):
    settings = replace(PRESETS[preset], split_by_number=False, phrases=True, max_phrase_length=9)
    config = json.loads(json.dumps(settings.record()))
    restored = Settings.recorded_in(config, settings.model)
    recorded = [field.name for field in fields(Settings) if field.metadata.get("recorded")]
    assert len(recorded) > 10
    assert restored == Settings.defaults_of(settings.model).taking(recorded, of=settings)


@pytest.mark.parametrize(
    ("record", "message"),
    [
        ({"format": 4}, "Upgrade"),
        ({"format": 3, "split_by_colour": True}, "Upgrade"),
        ({"format": 1, "split_digits": "yes"}, "Mend piece_rules .* split_digits"),
        ({"format": 2, "max_piece_length": 0}, "Mend piece_rules .* max_piece_length"),
    ],
)
def test_a_record_that_cannot_be_followed_is_refused(record, message, tmp_path):
    huf.train(texts=W, output=tmp_path / "old", vocab_size=300, show_progress=False)
    path = tmp_path / "old" / "tokenizer_config.json"
    path.write_text(json.dumps(json.loads(path.read_bytes()) | {"piece_rules": record}))
    with pytest.raises(huf.InputError, match=message):
        huf.resize(tmp_path / "old", texts=W, output=tmp_path / "new", vocab_size=310)


@pytest.mark.parametrize(
    ("model", "option", "owner"),
    [
        (ModelKind.BPE, {"seed_size": 10}, "Unigram"),
        (ModelKind.UNIGRAM, {"min_frequency": 2}, "WordPiece"),
        (ModelKind.WORD_PIECE, {"byte_fallback": True}, "Unigram"),
        (ModelKind.WORD_LEVEL, {"split_digits": True}, "Unigram"),
    ],
)
def test_a_kind_refuses_the_options_of_another(model, option, owner):
    with pytest.raises(huf.InputError, match=f"{next(iter(option))} is an option of {owner}"):
        replace(Settings.defaults_of(model), **option).refuse_foreign_options()


def test_a_warning_points_at_the_users_own_line(tmp_path):
    with pytest.warns(UserWarning, match="The vocabulary has") as caught:
        huf.train(texts=["a b"], output=tmp_path, vocab_size=999, show_progress=False)
        huf.FixedUnigramTrainer(show_progress=False).train_from_iterator(
            huf.load_tokenizer(tmp_path), ["a b"]
        )
    assert [warning.filename for warning in caught] == [__file__, __file__]
