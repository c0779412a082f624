"""Programs that were written for the stock trainer, with the one name changed."""

import json
import pickle

import pytest
import tokenizers
from tokenizers import AddedToken, Tokenizer

from hf_unigram_fix import FixedUnigramTrainer, count_words

from .support import NO_UNKNOWN, W, encode, make, needs_023, pieces, python, tokens, train


def test_the_first_trainer_may_be_made_inside_the_call(tmp_path):
    (tmp_path / "a.txt").write_text("\n".join(W))
    script = f"""
import sys
from tokenizers import Tokenizer
from hf_unigram_fix import FixedUnigramTrainer
FixedUnigramTrainer
tokenizer = Tokenizer.from_str({make().to_str()!r})
assert not {{"numba", "transformers"}} & set(sys.modules)
tokenizer.train([sys.argv[1]], FixedUnigramTrainer(vocab_size=50))
assert not {{"transformers", "dask", "pyarrow", "torch"}} & set(sys.modules)
print(tokenizer.to_str())
"""
    result = python("-c", script, tmp_path / "a.txt")
    assert len(json.loads(result.stdout)["model"]["vocab"]) == 50, result.stderr


def with_both(new_tokenizer, **options):
    for kind in (FixedUnigramTrainer, tokenizers.trainers.UnigramTrainer):
        tokenizer = new_tokenizer()
        tokenizer.train_from_iterator(W, kind(show_progress=False, **options))
        yield tokenizer


@needs_023
@pytest.mark.parametrize("unk_token", [None, "[UNK]", "<BOS>", "<unk>"])
@pytest.mark.parametrize("vocab", [None, [("x", -1.0), ("[?]", 0.0)]], ids=["bare", "trained"])
def test_special_tokens_get_the_ids_that_stock_gives(unk_token, vocab):
    model = lambda: tokenizers.models.Unigram(vocab, 1) if vocab else tokenizers.models.Unigram()  # noqa: E731
    options = {"special_tokens": ["<PAD>", "<BOS>"], "unk_token": unk_token, "vocab_size": 60}
    ours, theirs = with_both(lambda: Tokenizer(model()), **options)
    for token in filter(None, ("<PAD>", "<BOS>", unk_token)):
        assert ours.token_to_id(token) == theirs.token_to_id(token)
    assert ours.get_vocab_size() == 60


@pytest.mark.parametrize("size", [3, 4, 5, 6, 12])
def test_the_placeholder_follows_the_specials_where_it_fits(size):
    learned = pieces(train(["abab baba"] * 9, size + 1, special_tokens=["<s>"]))
    assert len(learned) == size + 1
    assert learned[0] == "<s>"
    assert (learned[1] == "<unk>") == ("<unk>" in learned) == (size > 3)


def test_the_stock_recipe_has_no_placeholder():
    assert "<unk>" not in pieces(train(W, 50, recipe="tokenizers"))


@needs_023
def test_a_byte_level_alphabet_and_one_special_token_fit_in_257():
    tokenizer = Tokenizer(tokenizers.models.Unigram())
    tokenizer.pre_tokenizer = tokenizers.pre_tokenizers.ByteLevel()
    alphabet = tokenizers.pre_tokenizers.ByteLevel.alphabet()
    train(W, 257, tokenizer, initial_alphabet=alphabet, special_tokens=["<s>"])
    assert tokenizer.get_vocab().keys() == {"<s>", *alphabet}


@needs_023
def test_a_ready_made_tokenizer_trains_and_counts(tmp_path):
    (tmp_path / "a.txt").write_text("\n".join(W))
    tokenizer = tokenizers.SentencePieceUnigramTokenizer()
    FixedUnigramTrainer(vocab_size=50, show_progress=False).train(tokenizer, [tmp_path / "a.txt"])
    assert tokenizer.get_vocab_size() == 50
    assert tokenizer.decode(tokenizer.encode(W[0]).ids) == W[0]
    assert count_words(tokenizer, texts=["a  a"]) == {"▁a": 2}


@needs_023
def test_padding_by_id_alone_stays():
    def new():
        (tokenizer := make(model=NO_UNKNOWN)).enable_padding(pad_id=1, length=20)
        return tokenizer

    for one in with_both(new, vocab_size=50, special_tokens=["<s>", "<pad>"]):
        assert (encode(one, "a")[-1], one.token_to_id("[PAD]")) == (1, None)


@needs_023
def test_attributes_read_back_as_in_stock():
    found = []
    for kind in (FixedUnigramTrainer, tokenizers.trainers.UnigramTrainer):
        one = kind(
            vocab_size=99, special_tokens=["1", AddedToken("2")], initial_alphabet=["a", "bc"]
        )
        found.append([one.vocab_size, one.show_progress, one.special_tokens])
        found[-1].append(sorted(one.initial_alphabet))
        one.special_tokens, one.show_progress = [], False
        found[-1] += [one.special_tokens, one.show_progress]
    assert found[0] == found[1]


def test_a_pickle_of_a_pickle_is_the_same():
    once = pickle.dumps(FixedUnigramTrainer(special_tokens=["<s>"]))
    assert pickle.dumps(pickle.loads(pickle.dumps(pickle.loads(once)))) == pickle.dumps(
        pickle.loads(once)
    )


def test_special_tokens_match_in_text():
    tokenizer = train(W, 60, make(None), special_tokens=["[CLS]", "[SEP]"], unk_token="[UNK]")
    found = tokens(tokenizer, "[CLS]a?[SEP]")
    assert found == ["[CLS]", "a", "[UNK]", "[SEP]"]


def test_another_model_gets_stocks_words():
    with pytest.raises(Exception, match="UnigramTrainer can only train a Unigram"):
        Tokenizer(tokenizers.models.BPE()).train_from_iterator(W, FixedUnigramTrainer())
