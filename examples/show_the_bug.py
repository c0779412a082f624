"""Show the bug in the stock Unigram trainer's prune loss, on any text file.

python examples/show_the_bug.py FILE [VOCAB_SIZE]
"""

import json
import sys
from functools import partial

import numpy as np
from tokenizers import Tokenizer

from hf_unigram_fix import FixedUnigramTrainer, count_words
from hf_unigram_fix.unigram.loss import Candidates, prune_loss
from hf_unigram_fix.unigram.stock import Stock

UNTRAINED = json.dumps(
    {
        "version": "1.0",
        "pre_tokenizer": {"type": "Metaspace", "replacement": "▁", "prepend_scheme": "always"},
        "model": {"type": "Unigram", "unk_id": 0, "vocab": [["<unk>", 0.0]]},
    }
)


def stock_loss(pieces: Candidates) -> np.ndarray:
    """The bug: the size of the vocabulary stands where the number of alternatives belongs."""
    wrong = np.full_like(pieces.alternatives, pieces.vocabulary_size)
    return prune_loss(pieces._replace(alternatives=wrong))


def main(path: str, vocab_size: str = "1000") -> None:
    piece = Candidates(
        frequency=np.array([10.0]),
        alternatives=np.array([1]),
        owner=np.array([0]),
        alternative_frequency=np.array([5.0]),
        total=1000.0,
        vocabulary_size=500,
    )
    print("A piece is used 10 times in 1,000, and its one alternative 5 times. Of 500 pieces:")
    print(f"  stock loss     {stock_loss(piece)[0]:+.5f}")
    print(f"  corrected loss {prune_loss(piece)[0]:+.5f}")

    counts, found = count_words(Tokenizer.from_str(UNTRAINED), [path]), []
    for loss in (stock_loss, prune_loss):
        tokenizer, recipe = Tokenizer.from_str(UNTRAINED), partial(Stock, loss=loss)
        trainer = FixedUnigramTrainer(
            vocab_size=int(vocab_size), recipe=recipe, show_progress=False
        )
        trainer.train_from_counts(tokenizer, counts)
        found.append([piece for piece, _ in json.loads(tokenizer.to_str())["model"]["vocab"]])
    stock, fixed = found
    print(f"\nOn {path}, the two share {len(set(stock) & set(fixed))} of {len(fixed)} pieces.")
    print("  only with the bug:", [piece for piece in stock if piece not in fixed][:30])
    print("  only with the fix:", [piece for piece in fixed if piece not in stock][:30])


if __name__ == "__main__":
    if len(sys.argv) < 2:
        sys.exit(__doc__)
    main(*sys.argv[1:])
