"""What a sample of a quarter of the distinct words costs each source of a mixed corpus."""

import json
import sys
import warnings
from collections.abc import Sequence
from pathlib import Path

from tokenizers import Tokenizer

from hf_unigram_fix import train

from .byte_level import count_tokens
from .measure import table
from .parity_texts import read_lines
from .peers import Corpus, plain_copy

_SIZES = (8000, 32_000)
_TRAINERS = {"Unigram": {}, "BPE": {"model": "bpe"}, "Byte-level": {"preset": "byte-level"}}
_TINY_SAMPLE_MB = 0.01


def report(corpora: Sequence[Corpus], folder: Path) -> str:
    """The corpora are trained on together, and each is judged by its own held-out text."""
    files = [plain_copy(corpus.train, folder) for corpus in corpora]
    held_out = ["\n".join(read_lines(corpus.test)) + "\n" for corpus in corpora]
    output = folder / "sampled"

    def tokens(size: int, sample_mb: float | None, options: dict[str, str]) -> list[int]:
        with warnings.catch_warnings(action="ignore"):
            train(files, output, size, sample_mb=sample_mb, show_progress=False, **options)
        tokenizer = Tokenizer.from_file(str(output / "tokenizer.json"))
        return [count_tokens(tokenizer, [text]) for text in held_out]

    rows = []
    for name, options in _TRAINERS.items():
        print(f"{name}: sampling", file=sys.stderr)
        tokens(_SIZES[0], _TINY_SAMPLE_MB, options)  # Its config says how large all words are.
        record = json.loads((output / "tokenizer_config.json").read_bytes())["training_sample"]
        quarter = (record["kept_bytes"] + record["omitted_bytes"]) / 4e6
        for size in _SIZES:
            pairs = zip(tokens(size, quarter, options), tokens(size, None, options), strict=True)
            rows.append(
                (f"{name}, {size:,}", *(f"{some / whole - 1:+.1%}" for some, whole in pairs))
            )
    return table(("Model, size", *(corpus.name for corpus in corpora)), rows)
