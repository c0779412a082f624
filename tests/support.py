"""Helpers that work on tokenizers 0.23 and 1.x, and share no code with the package."""

import io
import json
import os
import random
import shutil
import subprocess
import sys
from functools import cache
from importlib.metadata import version
from importlib.util import find_spec
from pathlib import Path

import pytest
import sentencepiece
import tokenizers
from tokenizers import Tokenizer

from benchmarks.parity_texts import read_lines
from hf_unigram_fix import FixedUnigramTrainer, count_words

try:
    from sentencepiece.sentencepiece_model_pb2 import ModelProto
except Exception:  # It needs a recent protobuf. The oldest environment has transformers' copy.
    from transformers.utils.sentencepiece_model_pb2_new import ModelProto

ROOT = Path(__file__).parent.parent
DATA = ROOT.parent / "shared" / "data"
FIXTURES = Path(__file__).parent / "fixtures"
IS_VERSION_1 = not tokenizers.__version__.startswith("0.")
needs_023 = pytest.mark.skipif(IS_VERSION_1, reason="needs tokenizers 0.23")
TRANSFORMERS = int(version("transformers").split(".")[0]) if find_spec("transformers") else 0
needs_transformers = pytest.mark.skipif(TRANSFORMERS < 5, reason="needs transformers 5")
needs_1x = pytest.mark.skipif(not IS_VERSION_1, reason="needs tokenizers 1.x")

METASPACE = {"type": "Metaspace", "replacement": "▁", "prepend_scheme": "always", "split": True}
_random = random.Random(0)
W = ["".join(_random.choices("abcdefghij", k=6)) for _ in range(300)]
sentencepiece.set_min_log_level(2)


def missing(reason):
    (pytest.fail if os.environ.get("CI") else pytest.skip)(reason)


def shared(name):
    if not (DATA / name).exists():
        missing(f"needs ../shared/data/{name}")
    return DATA / name


@cache
def corpus(name):
    return read_lines(shared(f"corpora/{name}.txt.xz"))


@cache
def prose():
    from pydoc_data.topics import topics

    return [line for topic in topics.values() for line in topic.splitlines() if line.strip()]


def hub_file(repository, name):
    from huggingface_hub import hf_hub_download

    try:
        return Path(hf_hub_download(repository, name))
    except Exception as error:
        missing(f"needs {repository} from the Hub: {error}")


def make(pre_tokenizer=METASPACE, *, model=None, **parts):
    model = {"type": "Unigram", "unk_id": 0, "vocab": [["<unk>", 0.0]], "byte_fallback": False} | (
        model or {}
    )
    whole = {"version": "1.0", "added_tokens": [], "pre_tokenizer": pre_tokenizer, "model": model}
    return Tokenizer.from_str(json.dumps(whole | parts))


NO_UNKNOWN = {"unk_id": None, "vocab": [["x", 0.0]]}


def added(content, id_=1, **flags):
    off = dict.fromkeys(("single_word", "lstrip", "rstrip", "normalized"), False)
    return {"id": id_, "content": content, "special": True, **off, **flags}


def count(files=None, **options):
    return count_words(make(), files, **options)


def trainer(vocab_size, **options):
    return FixedUnigramTrainer(vocab_size=vocab_size, **{"show_progress": False} | options)


def train(texts, vocab_size, tokenizer=None, **options):
    tokenizer = tokenizer or make()
    trainer(vocab_size, **options).train_from_iterator(tokenizer, texts)
    return tokenizer


def vocab(tokenizer):
    return json.loads(tokenizer.to_str())["model"]["vocab"]


def pieces(tokenizer):
    return [piece for piece, _ in vocab(tokenizer)]


def runnable(tokenizer):
    return tokenizer.compile() if IS_VERSION_1 else tokenizer


def encode_all(tokenizer, texts, *, specials=False, split=False):
    if IS_VERSION_1:
        found = tokenizer.compile().encode_batch(
            texts, add_special_tokens=specials, encode_special_tokens=split
        )
    else:
        tokenizer.encode_special_tokens = split
        found = tokenizer.encode_batch(texts, add_special_tokens=specials)
    return [one.ids for one in found]


def encode(tokenizer, text, **options):
    return encode_all(tokenizer, [text], **options)[0]


def tokens(tokenizer, text, **options):
    return list(map(runnable(tokenizer).id_to_token, encode(tokenizer, text, **options)))


def differing(texts, ours, theirs):
    """The three shortest texts that differ: a readable failure."""
    found = [text for text, one, other in zip(texts, ours, theirs, strict=True) if one != other]
    return sorted(found, key=len)[:3]


def real(path):
    return sentencepiece.SentencePieceProcessor(str(path))


def train_sentencepiece(texts, **options):
    model = io.BytesIO()
    options = {"vocab_size": 600, "model_type": "bpe", "minloglevel": 2, "num_threads": 1} | options
    sentencepiece.SentencePieceTrainer.train(
        sentence_iterator=iter(texts), model_writer=model, **options
    )
    return ModelProto.FromString(model.getvalue())


def write_model(path, scores, kinds=None, *, unigram=False, byte_fallback=False, **normalizer):
    """A model of {piece: score}, with <unk>, <s> and </s> in front."""
    proto = ModelProto()
    for piece, kind in (("<unk>", 2), ("<s>", 3), ("</s>", 3)):
        proto.pieces.add(piece=piece, type=kind)
    for piece, score in scores.items():
        proto.pieces.add(piece=piece, score=score, type=(kinds or {}).get(piece, 1))
    for byte in range(256 if byte_fallback else 0):
        proto.pieces.add(piece=f"<0x{byte:02X}>", type=6)
    proto.trainer_spec.model_type = 1 if unigram else 2
    proto.trainer_spec.byte_fallback = byte_fallback
    for name, value in (
        {"add_dummy_prefix": False, "remove_extra_whitespaces": False} | normalizer
    ).items():
        setattr(proto.normalizer_spec, name, value)
    Path(path).write_bytes(proto.SerializeToString())
    return path


def python(*arguments, **options):
    options = {"capture_output": True, "text": True, "timeout": 600, "cwd": ROOT} | options
    return subprocess.run([sys.executable, *map(str, arguments)], **options)


def python_with_023(*arguments, **options):
    """What Python prints in the environment that has tokenizers 0.23 and transformers."""
    interpreter = ROOT / ".venv-0.23" / "bin" / "python"
    if not interpreter.exists():
        missing("needs .venv-0.23, which `make test` sets up")
    command = [interpreter, *map(str, arguments)]
    result = subprocess.run(command, capture_output=True, text=True, cwd=ROOT, **options)
    assert result.returncode == 0, result.stderr
    return result.stdout


def copy_of_the_package(place):
    """Without any compiled code. Python that runs in `place` imports the copy."""
    ignore = shutil.ignore_patterns("__pycache__")
    return shutil.copytree(ROOT / "hf_unigram_fix", place / "hf_unigram_fix", ignore=ignore)


def contents(folder):
    return {
        str(path.relative_to(folder)): path.read_bytes()
        for path in folder.rglob("*")
        if path.is_file()
    }
