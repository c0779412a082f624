"""Held-out bits a byte of one small transformer, trained once on each tokenizer's tokens."""

import math
import statistics
import sys
from pathlib import Path

import torch
from torch import nn
from torch.nn import functional

from .jobs import SENTENCEPIECE
from .measure import run, table
from .parity_texts import read_lines
from .peers import TRAINERS, Corpus, encoded

# For each part of the benchmark: the jobs that train its tokenizers, and the labels of their rows.
TRAINERS_OF_PART = {
    "model": {name: TRAINERS[name] for name in ("likelihood", "compression", *SENTENCEPIECE)},
    "phrase-model": {  # The model sees each line as a text, so its tokenizers do too.
        "command-by-lines": "`train`",
        "command-phrases-by-lines": "`train --phrases`",
        "byte-level-by-lines": "`train --preset byte-level`",
        "byte-level-phrases-by-lines": "`train --preset byte-level --phrases`",
    },
}
WIDTH, LAYERS, HEADS, CONTEXT, BATCH = 96, 2, 4, 64, 16
LEARNING_RATE = 3e-3
_BLOCK = 50  # Lines that stay together when a corpus is thinned.
_END_OF_LINE = 0  # A special token, which the text does not use.


def _attention_bias() -> torch.Tensor:
    """Each head prefers near tokens, at its own rate (ALiBi). Learned positions take a number of
    steps to settle that varies with the seed, which would drown the differences that we measure."""
    distance = torch.arange(CONTEXT)[:, None] - torch.arange(CONTEXT)
    slopes = 4.0 ** -torch.arange(HEADS)[:, None, None]
    return (-slopes * distance).masked_fill(distance < 0, -math.inf)[None]


_BIAS = _attention_bias()


class Block(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.before_attention = nn.Sequential(nn.LayerNorm(WIDTH), nn.Linear(WIDTH, 3 * WIDTH))
        self.after_attention = nn.Linear(WIDTH, WIDTH)
        self.feed_forward = nn.Sequential(
            nn.LayerNorm(WIDTH), nn.Linear(WIDTH, 4 * WIDTH), nn.GELU(), nn.Linear(4 * WIDTH, WIDTH)
        )

    def forward(self, state: torch.Tensor) -> torch.Tensor:
        heads = self.before_attention(state).unflatten(2, (3, HEADS, -1)).permute(2, 0, 3, 1, 4)
        mixed = functional.scaled_dot_product_attention(*heads, attn_mask=_BIAS)
        state = state + self.after_attention(mixed.transpose(1, 2).flatten(2))
        return state + self.feed_forward(state)


class LanguageModel(nn.Module):
    def __init__(self, size: int) -> None:
        super().__init__()
        self.tokens = nn.Parameter(0.02 * torch.randn(size, WIDTH))  # Also the output layer.
        self.blocks = nn.Sequential(*(Block() for _ in range(LAYERS)), nn.LayerNorm(WIDTH))

    def forward(self, windows: torch.Tensor) -> torch.Tensor:
        """The nats of all tokens but each window's first. The id -1 is padding."""
        state = functional.embedding(windows[:, :-1].clamp(min=0), self.tokens) * WIDTH**0.5
        logits = self.blocks(state).flatten(0, 1) @ self.tokens.T
        targets = windows[:, 1:].flatten()
        return functional.cross_entropy(logits, targets, ignore_index=-1, reduction="sum")


def _windows(lines: list[list[int]]) -> torch.Tensor:
    """Windows that overlap by one token, so that every token is predicted once."""
    ids = [_END_OF_LINE, *(id_ for line in lines for id_ in (*line, _END_OF_LINE))]
    return torch.tensor(ids + [-1] * (-(len(ids) - 1) % CONTEXT)).unfold(0, CONTEXT + 1, CONTEXT)


def held_out_bits(train: torch.Tensor, test: torch.Tensor, size: int, seed: int) -> float:
    """One pass in random order, at a rate that rises for a twentieth and then falls to zero."""
    torch.manual_seed(seed)
    model = LanguageModel(size)
    batches = train[torch.randperm(len(train))].split(BATCH)
    optimizer = torch.optim.AdamW(model.parameters(), betas=(0.9, 0.95), fused=True)
    for step, batch in enumerate(batches, 1):
        done = step / (len(batches) + 1)
        optimizer.param_groups[0]["lr"] = LEARNING_RATE * min(20 * done, (1 - done) / 0.95)
        optimizer.zero_grad()
        (model(batch) / (BATCH * CONTEXT)).backward()
        nn.utils.clip_grad_norm_(model.parameters(), 1.0)
        optimizer.step()
    with torch.no_grad():
        return sum(model(batch).item() for batch in test.split(BATCH)) / math.log(2)


def _thinned(path: Path, megabytes: float) -> list[str]:
    """About that much of the file, in blocks from all over it."""
    lines = read_lines(path)
    step = max(len("".join(lines).encode()) / (megabytes * 1e6), 1.0)
    starts = (_BLOCK * int(n * step) for n in range(math.ceil(len(lines) / _BLOCK / step)))
    return [line for start in starts for line in lines[start : start + _BLOCK]]


def report(
    trainers: dict[str, str],
    corpus: Corpus,
    folder: Path,
    threads: int,
    megabytes: float,
    size: int,
    seeds: int,
) -> str:
    torch.set_num_threads(threads)
    train, test = _thinned(corpus.train, megabytes), _thinned(corpus.test, megabytes / 5)
    (path := folder / "thinned.txt").write_text("\n".join(train) + "\n", "utf-8")
    test_bytes, rows = sum(len(line.encode()) + 1 for line in test), []
    for name, label in trainers.items():
        run((name, path, size, output := folder / name), threads)
        windows = [_windows(encoded(name, output, texts)) for texts in (train, test)]
        results = []
        for seed in range(seeds):
            results.append(held_out_bits(*windows, size, seed) / test_bytes)
            print(f"{name}, seed {seed}: {results[-1]:.4f}", file=sys.stderr)
        tokens, spread = (
            int((windows[1][:, 1:] >= 0).sum()),
            f"{min(results):.3f} to {max(results):.3f}",
        )
        rows.append((label, f"{tokens:,}", f"{statistics.mean(results):.3f}", spread))
    title = f"{path.stat().st_size / 1e6:.1f} MB of {corpus.name}, {size:,} pieces"
    return table((title, "Held-out tokens", "Bits a byte", f"Over {seeds} seeds"), rows)
