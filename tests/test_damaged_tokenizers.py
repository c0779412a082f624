"""Seeded damage to a `.model`, a `tokenizer.json` or a config gives a result, or one line.

FUZZ_ROUNDS sets the length of the run.
"""

import json
import os
import random
import shutil
from pathlib import Path

import pytest

import hf_unigram_fix as huf
from hf_unigram_fix.interop import opener
from hf_unigram_fix.interop.sentencepiece import audit, convert

from .support import FIXTURES, W

ROUNDS = int(os.environ.get("FUZZ_ROUNDS", 40))
ODD = [
    None,
    True,
    -1,
    0,
    3,
    1000,
    2**40,
    1e300,
    "",
    "a",
    "AAAA",
    "\ud800",
    [],
    ["a"],
    [[]],
    {},
    {"a": 1},
]
MODELS = FIXTURES / "template-counts-1"
CONFIG = {
    "added_tokens_decoder": {"70": {"content": "<go>", "special": True, "lstrip": False}},
    "additional_special_tokens": ["<go>"],
    "extra_special_tokens": {"image_token": "<image>"},
    "bos_token": {"content": "<s>"},
    "eos_token": "</s>",
    "piece_rules": {"format": 1, "split_digits": True, "character_coverage": "auto"},
    "chat_template": [{"name": "default", "template": "a"}],
    "tokenizer_class": "LlamaTokenizer",
    **{"legacy": False, "add_bos_token": True, "add_prefix_space": True, "extra_ids": 2},
}
COMMANDS = [
    "convert in -o out --standard",
    "convert in -o out --ids folder",
    "export in -o out.model",
    "export in -o out.gguf --inexact",
    "inspect in text",
    "resize in a.txt -o out --vocab-size 90 --no-progress",
    "resize in a.txt -o out --vocab-size 30 --no-progress",
    "train a.txt --template in -o out --vocab-size 300 --no-progress",
    "compare in in a.txt",
    "evaluate a.txt -t in",
    "verify in/tokenizer.model in/tokenizer.json",
]
pytestmark = pytest.mark.compiled


def mutated(node, generator):
    if not node or not isinstance(node, dict | list) or generator.random() < 0.12:
        return generator.choice(ODD)
    copy = node.copy()
    key = generator.choice(list(copy) if isinstance(copy, dict) else range(len(copy)))
    if generator.random() < 0.1:
        del copy[key]
    else:
        copy[key] = mutated(copy[key], generator)
    return copy


@pytest.fixture
def check(run, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(convert, "_PROBES", 20)
    monkeypatch.setattr(audit, "_PROBES_OF_A_FILE", 20)
    monkeypatch.setattr(audit, "_PROBES_OF_AN_EXPORT", 20)
    for module in (convert, opener):
        monkeypatch.setattr(module, "transformers_major", lambda: None)
    (tmp_path / "a.txt").write_text(" ".join(["the cat sat", *W[:20]]))
    (tmp_path / "in").mkdir()

    def command(line, case):
        try:
            result = run(*line.split())
        except BaseException as error:
            error.add_note(f"In case {case} of: {line}")
            raise
        assert result.status in (0, 1, 2) and result.err.count("Error: ") == (result.status == 2)
        return result.status

    return command


@pytest.mark.parametrize("name", ["symbols", "rules", "unigram"])
def test_damaged_models(name, check, tmp_path):
    whole, statuses = (MODELS / f"{name}.model").read_bytes(), set()
    for case in range(ROUNDS):
        generator, data = random.Random(case), bytearray(whole)
        for _ in range(generator.randint(1, 3)):
            data[generator.randrange(len(data))] = generator.choice(
                [0, 1, 3, 255, generator.randrange(256)]
            )
        (tmp_path / "in" / "tokenizer.model").write_bytes(data)
        statuses.add(check(generator.choice(COMMANDS[:-1]), case))
    assert statuses == {0, 2}


def write_whole_folder(name):
    shutil.copy(MODELS / f"{name.replace('adapter', 'unigram')}.model", "in/tokenizer.model")
    huf.convert("in", "in", standard=True)
    Path("in/tokenizer_config.json").write_text(json.dumps(CONFIG))
    if name == "adapter":
        shutil.copy(FIXTURES / "adapter-2" / "tokenizer.json", "in")


def commands_that_take(name):
    if name == "adapter":
        return [command for command in COMMANDS if not command.startswith(("resize", "train"))]
    return COMMANDS


@pytest.mark.parametrize("damaged", ["tokenizer.json", "tokenizer_config.json"])
@pytest.mark.parametrize("name", ["symbols", "rules", "unigram", "adapter"])
@pytest.mark.filterwarnings("ignore")
def test_damaged_json(name, damaged, check):
    write_whole_folder(name)
    working = [command for command in COMMANDS if check(command, "whole") != 2]
    assert working == commands_that_take(name)

    path = Path("in", damaged)
    whole = json.loads(path.read_bytes())
    statuses = set()
    for case in range(ROUNDS):
        generator = random.Random(case)
        path.write_text(json.dumps(mutated(whole, generator)))
        statuses.add(check(generator.choice(working), case))
    assert 2 in statuses
    assert 0 in statuses


@pytest.mark.parametrize("rules", [None, "", "AAAA", "not base64"])
def test_damaged_rules_in_a_tokenizer_json_are_named(rules, tmp_path):
    saved = json.loads((FIXTURES / "trained-1" / "tokenizer.json").read_bytes())
    saved["normalizer"] = {"type": "Precompiled", "precompiled_charsmap": rules}
    (tmp_path / "tokenizer.json").write_text(json.dumps(saved))
    with pytest.raises(huf.InputError, match="damaged"):
        huf.load_tokenizer(tmp_path)


@pytest.mark.parametrize("size", [265, 300])
def test_a_score_of_1000_keeps_its_piece(size, tmp_path):
    saved = json.loads((FIXTURES / "trained-1" / "tokenizer.json").read_bytes())
    saved["model"]["vocab"][-1][1] = 1000
    (tmp_path / "tokenizer.json").write_text(json.dumps(saved))
    result = huf.resize(
        tmp_path, texts=["the"] * 9 + W * (size == 300), output=tmp_path, vocab_size=size
    )
    assert (result.new_size, result.old_size - 1 in result.old_to_new) == (size, True)
