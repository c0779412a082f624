"""Training a tokenizer in place, with the result that a stock trainer gives it.

Unlike `learning/learn.py`, this adds no token that was not asked for, and cuts no special token out
of the words.
"""

import warnings
from collections.abc import Callable, Sequence
from dataclasses import replace

from tokenizers import Tokenizer

from ...corpus.counts_compat import as_words_of
from ...corpus.gather import finish_sample, gather_words, within_budget
from ...corpus.options import Counting
from ...corpus.tally import Tally
from ...errors import empty_corpus
from ...hf.compat import describe, install_model
from ...hf.description import Step
from ...hf.models import ModelJson
from ...hf.pipeline import Pipeline
from ...hf.references import with_model
from ...read.texts import Corpus


def train_as_stock(
    tokenizer: Tokenizer,
    corpus: Corpus | Tally,
    counting: Counting,
    specials: Sequence[Step],
    learn: Callable[[Tally, ModelJson], ModelJson],
) -> int:
    """Give `tokenizer` the model that `learn` makes of the words and the old model.

    The tokenizer is changed only at the very end, so an error leaves it as it was. Returns the
    number of distinct words.
    """
    description = describe(tokenizer)
    pipeline = replace(Pipeline.from_tokenizer(tokenizer), counts_added_tokens=True)
    if isinstance(corpus, Tally):
        words = finish_sample(within_budget(as_words_of(pipeline, corpus), counting, cut=None))
    else:
        words = gather_words(pipeline, corpus, counting)
    if not words:  # Stock goes on too, and some programs make a tokenizer of bytes in this way.
        warnings.warn(str(empty_corpus()), stacklevel=5)

    model = learn(words, description["model"])
    added = {token["content"]: token for token in [*description["added_tokens"], *specials]}
    added.pop("", None)
    install_model(tokenizer, with_model(description, model, list(added.values())))
    return len(words)
