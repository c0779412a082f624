"""Each upgrade step in CHANGELOG.md gives the vocabulary that release 0.3.0 gave without it.

`vocabularies.json` has a digest of the vocabulary that that release made of each command here.
"""

import hashlib
import io
import json
import random
import shlex
import shutil
import sys
from pathlib import Path

import pytest

from ..support import FIXTURES, ROOT, TRANSFORMERS, W

pytestmark = pytest.mark.compiled

STORED = FIXTURES / "release-0.3.0"
RARE = "日本語の文字"
CHAT = "{% for m in messages %}<|im_start|>{{ m.content }}<|im_end|>{% endfor %}"
CHAT_TOKENS = (
    "--special-token '<|endoftext|>' --special-token '<|im_start|>' --special-token '<|im_end|>'"
)
BYTES = "train a.jsonl --preset byte-level --vocab-size 400"

# For each change: a command of 0.3.0, the same with the upgrade step, and the changelog's words.
STEPS = {
    "llm": ("train a.txt --vocab-size 400", "{} --text-unit line", "--text-unit line"),
    "byte-level": (
        "train a.txt --preset byte-level --vocab-size 400",
        "{} --text-unit line",
        "--text-unit line",
    ),
    "resize": ("resize bytes a.txt --vocab-size 330", "{} --text-unit line", "--text-unit line"),
    "template's kind": (
        "train a.jsonl --template bpe --vocab-size 400",
        "{} --model unigram",
        "--model unigram",
    ),
    "folder's ids": ("convert shifted", "{} --ids model", "--ids model"),
    "end token": (f"{BYTES} --special-token X", "{} --eos-token X", "--eos-token"),
    "end of a turn": (
        f"{BYTES} {CHAT_TOKENS} --chat-template chat.jinja",
        "{} --eos-token '<|endoftext|>'",
        "--eos-token",
    ),
    "markers": (f"{BYTES} --chat-template chat.jinja", BYTES, "without `--chat-template`"),
    "card": ("train data --vocab-size 400", "{} data/README.md", "data/README.md"),
    "records from a pipe": (
        "train - --vocab-size 400",
        "{} --format text --text-unit line",
        "--format text",
    ),
    "characters of Unigram": (
        "resize narrow a.jsonl --vocab-size 80",
        f"{{}} --keep {RARE}",
        "--keep",
    ),
    "characters of BPE": (
        "resize narrow-bpe a.jsonl --vocab-size 100",
        f"{{}} --keep {RARE}",
        "--keep",
    ),
    "length": (
        "resize short a.jsonl --vocab-size 400",
        "resize short/tokenizer.json a.jsonl --vocab-size 400 --split-scripts --split-digits",
        "M/tokenizer.json",
    ),
    "spare places": (
        "resize bpe small.txt --vocab-size 290 --only-script Cyrillic",
        "resize bpe small.txt --vocab-size 290",
        "Drop `--only-script`",
    ),
    "held-out file": (
        "sweep two --held-out two/b.txt --vocab-sizes 400 --preset plain",
        "{} two/b.txt",
        "among `FILES`",
    ),
    "steps of the class": (
        "train a.jsonl --template digits --vocab-size 400",
        "train a.jsonl --template as-loaded --vocab-size 400",
        "save_pretrained",
    ),
}


def prepare(run):
    generator = random.Random(0)
    lines = [" ".join(generator.choices(W[:60], k=6)) + " 2024" for _ in range(300)]
    Path("a.txt").write_text("".join(f"{line}\n\n    {line}\n" for line in lines))
    Path("a.jsonl").write_text(
        "".join(json.dumps({"text": text}) + "\n" for text in [*lines, RARE])
    )
    Path("small.txt").write_text("a")
    Path("chat.jinja").write_text(CHAT)
    for name in ("data", "two", "shifted"):
        Path(name).mkdir()
    shutil.copy("a.jsonl", "data")
    Path("data/README.md").write_text("zebra " * 999)
    shutil.copy("a.txt", "two")
    Path("two/b.txt").write_text("zebra " * 999)
    shutil.copytree(STORED / "bpe", "bpe")
    shutil.copytree(STORED / "byte-level", "bytes")

    shutil.copy(STORED / "exported.model", "shifted/tokenizer.model")
    vocab = json.loads(Path("bpe/tokenizer.json").read_bytes())["model"]["vocab"]
    shifted = {piece: (id_ + 1) % len(vocab) for piece, id_ in vocab.items()}
    Path("shifted/vocab.json").write_text(json.dumps(shifted))

    narrow = "train a.txt --text-unit sentence --preset plain --no-byte-fallback --vocab-size 60"
    for line in (
        f"{narrow} -o narrow",
        f"{narrow} -o narrow-bpe --model bpe",
        "train a.jsonl -o short --model bpe --max-piece-length 3 --vocab-size 330",
    ):
        assert run(*line.split()).status == 0


def prepare_class_that_drops_a_step():
    from transformers import AutoTokenizer

    shutil.copytree("bytes", "digits")
    saved = json.loads(Path("digits/tokenizer.json").read_bytes())
    saved["pre_tokenizer"]["pretokenizers"][0] = {"type": "Digits", "individual_digits": True}
    saved["pre_tokenizer"]["pretokenizers"][1]["use_regex"] = True
    Path("digits/tokenizer.json").write_text(json.dumps(saved))
    config = json.loads(Path("digits/tokenizer_config.json").read_bytes())
    config["tokenizer_class"] = "GPT2Tokenizer"
    Path("digits/tokenizer_config.json").write_text(json.dumps(config))
    AutoTokenizer.from_pretrained("digits").save_pretrained("as-loaded")


def vocabulary_of(line, run):
    """A digest of the pieces, the merges and the end token. None if the command is refused."""
    shutil.rmtree("out", ignore_errors=True)
    stdin, sys.stdin = sys.stdin, io.TextIOWrapper(io.BytesIO(Path("a.jsonl").read_bytes()))
    try:
        if run(*shlex.split(line), "-o", "out").status:
            return None
    finally:
        sys.stdin = stdin
    (path,) = Path("out").rglob("tokenizer.json")
    model = json.loads(path.read_bytes())["model"]
    pieces = model["vocab"] if "merges" in model else [piece for piece, _ in model["vocab"]]
    end = json.loads(path.with_name("tokenizer_config.json").read_bytes()).get("eos_token")
    end = None if end == "X" else end  # That upgrade step gives a role to a token that had none.
    vocabulary = json.dumps([pieces, model.get("merges"), end], sort_keys=True)
    return hashlib.sha256(vocabulary.encode()).hexdigest()[:16]


@pytest.mark.parametrize("change", STEPS)
def test_the_step_gives_the_old_vocabulary(change, run, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    prepare(run)
    if change == "steps of the class":
        if TRANSFORMERS < 5:
            pytest.skip("needs transformers 5")
        prepare_class_that_drops_a_step()
    command, with_step, advice = STEPS[change]
    old = json.loads((STORED / "vocabularies.json").read_bytes())[change]
    assert vocabulary_of(with_step.format(command), run) == old != vocabulary_of(command, run)
    assert advice in (ROOT / "CHANGELOG.md").read_text("utf-8")
