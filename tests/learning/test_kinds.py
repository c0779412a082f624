"""A new kind of model takes one class and one registration."""

import pytest
from tokenizers import Tokenizer

import hf_unigram_fix as huf
from hf_unigram_fix.hf.models import WORD_LEVEL, word_level_model
from hf_unigram_fix.hf.references import with_model
from hf_unigram_fix.learning.kinds import KINDS
from hf_unigram_fix.learning.kinds.base import ModelKind
from hf_unigram_fix.learning.options import Training

from ..support import needs_023, tokens

TEXTS = ["a cat a cat a dog a bird"]


class WholeWords(ModelKind):
    """Gives an id to each of the most frequent words."""

    model_type = WORD_LEVEL
    options = Training
    lacks = ("byte_fallback",)

    def train(self, job, untrained):
        ranked = job.words.subset(job.words.ranking()).words.strings()
        room = job.training.vocab_size - len(job.layout.reserved)
        vocabulary = job.layout.tokens_around(ranked[:room])
        ids = {token: id_ for id_, token in enumerate(vocabulary)}
        model = word_level_model(ids, job.layout.unk_token)
        return with_model(untrained, model, job.layout.added)


@pytest.fixture
def folder(tmp_path, monkeypatch):
    monkeypatch.setitem(KINDS, "words", WholeWords())
    options = {"preset": "plain", "show_progress": False}
    huf.train(texts=TEXTS, output=tmp_path / "words", vocab_size=6, model="words", **options)
    return tmp_path / "words"


@needs_023
def test_a_registered_kind_is_trained_saved_and_evaluated(folder):
    tokenizer = Tokenizer.from_file(str(folder / "tokenizer.json"))
    assert tokens(tokenizer, "a cat dog") == ["▁a", "▁cat", "<unk>"]

    (report,) = huf.evaluate(folder, texts=TEXTS).tokenizers
    assert report.sources[0].unknown_rate == 2 / 8


def test_a_kind_refuses_the_options_of_another(folder):
    with pytest.raises(huf.InputError, match="seed_size is an option of Unigram"):
        huf.train(texts=TEXTS, output=folder, model="words", seed_size=10)


@needs_023
def test_a_kind_that_cannot_be_resized_is_refused(folder):
    with pytest.raises(huf.InputError, match="takes a Unigram or BPE tokenizer"):
        huf.resize(folder, texts=TEXTS, output=folder, vocab_size=7)
