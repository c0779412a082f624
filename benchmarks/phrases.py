"""What phrases save in tokens, and what they cost in training and in encoding."""

import sys
import timeit
from collections.abc import Sequence
from functools import partial
from pathlib import Path

from tokenizers import Tokenizer

from .byte_level import count_tokens
from .measure import medians, run, table
from .parity_texts import read_lines
from .peers import Corpus, plain_copy

_TRAINERS = {"command": "Unigram", "bpe-command": "BPE", "byte-level": "Byte-level"}
_CODE_SIZE = 32_000
_ENCODED_LINES = 20_000
_LONG_RUN_WORDS = 100_000


def report(
    corpora: Sequence[Corpus],
    code: tuple[Path, list[str]] | None,
    folder: Path,
    threads: int,
    repeats: int,
) -> str:
    """`code` is a large file of source code, and held-out lines. Encoding takes the last corpus."""
    saving_rows = []
    for corpus in corpora:
        print(f"{corpus.name}: phrases", file=sys.stderr)
        path = plain_copy(corpus.train, folder)
        for name in _TRAINERS:
            for job in _jobs(name, path, corpus.size, folder).values():
                run(job, threads)
        held_out = [f"{line}\n" for line in read_lines(corpus.test)]
        saving_rows.append((f"{corpus.name}, {corpus.size:,}", *_savings(folder, held_out)))
    tables = [_encoding(folder, held_out, repeats)]

    if code is not None:
        path, held_out = code
        label = f"{path.stat().st_size / 1e6:,.0f} MB of code, {_CODE_SIZE:,}"
        tables.append(_training(label, path, folder, threads, repeats))
        saving_rows.append((label, *_savings(folder, held_out)))
    savings = table(("Held-out tokens with phrases", *_TRAINERS.values()), saving_rows)
    return "\n".join([savings, *tables])


def _jobs(name: str, path: Path, size: int, folder: Path) -> dict[str, tuple[object, ...]]:
    """The job without phrases, and the one with them."""
    return {job: (job, path, size, folder / job) for job in (name, f"{name}-phrases")}


def _tokenizers(folder: Path, name: str) -> list[Tokenizer]:
    """What the two `_jobs` have written."""
    paths = [folder / job / "tokenizer.json" for job in (name, f"{name}-phrases")]
    return [Tokenizer.from_file(str(path)) for path in paths]


def _savings(folder: Path, held_out: list[str]) -> list[str]:
    text = "".join(held_out)
    cells = []
    for name in _TRAINERS:
        plain, phrases = (count_tokens(one, [text]) for one in _tokenizers(folder, name))
        cells.append(f"{phrases / plain - 1:+.1%}")
    return cells


def _training(label: str, path: Path, folder: Path, threads: int, repeats: int) -> str:
    rows = []
    for name, trainer in _TRAINERS.items():
        print(f"{label}: {trainer} with phrases", file=sys.stderr)
        plain, phrases = medians(_jobs(name, path, _CODE_SIZE, folder), threads, repeats).values()
        seconds = (f"{plain.seconds:.1f}", f"{phrases.seconds:.1f}")
        ratio = f"{phrases.seconds / plain.seconds:.1f}x"
        rows.append((trainer, *seconds, ratio, f"{phrases.megabytes:,.0f}"))
    return table((label, "Seconds without", "With phrases", "Time", "MB with phrases"), rows)


def _encoding(folder: Path, held_out: list[str], repeats: int) -> str:
    def seconds(tokenizer: Tokenizer, texts: list[str]) -> float:
        encode = partial(tokenizer.encode_batch_fast, texts)
        return min(timeit.repeat(encode, number=1, repeat=repeats))

    words = [word for word in " ".join(held_out).split() if word.isalpha()]
    long_run = " ".join(words[:_LONG_RUN_WORDS])
    rows = []
    for name, trainer in _TRAINERS.items():
        plain, phrases = _tokenizers(folder, name)
        cells = [
            seconds(phrases, texts) / seconds(plain, texts)
            for texts in (held_out[:_ENCODED_LINES], [long_run])
        ]
        cells.append(seconds(phrases, [" ".join(4 * [long_run])]) / seconds(phrases, [long_run]))
        rows.append((trainer, *(f"{ratio:.2f}x" for ratio in cells)))
    header = ("Time to encode with phrases", "Lines", "One long run", "A run 4 times as long")
    return table(header, rows)
