"""The held-out tokens of the preset `byte-level`, beside those of the stock `BpeTrainer`."""

import sys
from collections.abc import Iterable
from pathlib import Path

from tokenizers import Tokenizer, models, pre_tokenizers, trainers

from hf_unigram_fix import train

from .measure import table
from .peers import Corpus, plain_copy


def report(corpora: Iterable[Corpus], folder: Path) -> str:
    rows = []
    for corpus in corpora:
        print(f"{corpus.name}: byte-level", file=sys.stderr)
        text = plain_copy(corpus.train, folder)
        output = folder / f"byte-level-{corpus.name}"
        # The stock trainer reads a file by lines.
        train(text, output, corpus.size, preset="byte-level", text_unit="line", show_progress=False)
        ours = Tokenizer.from_file(str(output / "tokenizer.json"))
        stock = _train_stock_like(ours, text)

        with plain_copy(corpus.test, folder).open(encoding="utf-8", newline="\n") as file:
            held_out = file.readlines()
        stock_tokens = count_tokens(stock, held_out)
        our_tokens = count_tokens(ours, held_out)

        label = f"{corpus.name}, {corpus.size:,}"
        change = f"{our_tokens / stock_tokens - 1:+.2%}"
        rows.append((label, f"{stock_tokens:,}", f"{our_tokens:,}", change))
    return table(("Corpus, size", "Stock's tokens", "Ours", "Change"), rows)


def count_tokens(tokenizer: Tokenizer, texts: list[str]) -> int:
    return sum(len(encoding.ids) for encoding in tokenizer.encode_batch_fast(texts))


def _train_stock_like(ours: Tokenizer, text: Path) -> Tokenizer:
    """The stock trainer's result with the same pattern, special tokens and size."""
    stock = Tokenizer(models.BPE())
    stock.pre_tokenizer = ours.pre_tokenizer
    trainer = trainers.BpeTrainer(
        vocab_size=ours.get_vocab_size(),
        special_tokens=list(ours.get_added_tokens_decoder().values()),
        initial_alphabet=pre_tokenizers.ByteLevel.alphabet(),
        show_progress=False,
    )
    stock.train([str(text)], trainer)
    return stock
