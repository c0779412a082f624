import json
import sysconfig
from pathlib import Path

import hf_unigram_fix as huf

from ..support import encode, encode_all, prose, runnable


def source_files(count):
    """Some modules of Python's standard library."""
    return sorted(Path(sysconfig.get_path("stdlib")).glob("[a-z]*.py"))[:count]


def trained(output="out", size=900, files=None, **options):
    texts = None if files else prose()[:3000]
    huf.train(files, output, size, texts=texts, show_progress=False, **options)
    return huf.load_tokenizer(output)


def saved(folder, name="tokenizer.json"):
    return json.loads(Path(folder, name).read_bytes())


def config(folder):
    return saved(folder, "tokenizer_config.json")


def pieces_in(folder):
    return list(dict(saved(folder)["model"]["vocab"]))


def true_count(folder, files):
    """The tokens of the files, each encoded in one call."""
    texts = [Path(file).read_text("utf-8") for file in files]
    return sum(map(len, encode_all(huf.load_tokenizer(folder), texts)))


def round_trip(tokenizer, text):
    return runnable(tokenizer).decode(encode(tokenizer, text), skip_special_tokens=False)
