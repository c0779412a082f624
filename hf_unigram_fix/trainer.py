"""Our own trainer classes: the corrected Unigram trainer, and SentencePiece's BPE trainer.

Each is the training options of one kind of model, with the methods of `trainer_base.py`.
"""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, ClassVar, Unpack

from tokenizers import Tokenizer

from .errors import check_keywords
from .hf.models import BPE, UNIGRAM
from .learning.kinds import KINDS, own_options
from .learning.kinds.base import ModelKind
from .learning.kinds.unigram_options import UnigramTraining
from .learning.options import Training
from .tasks.shared.keywords import TrainingKeywords
from .trainer_base import AlphabetTrainer

if TYPE_CHECKING:
    from .corpus.tally import Tally
    from .read.texts import Corpus


# The properties of `AlphabetTrainer` take the place of two fields, which mypy does not expect.
class _Trainer(AlphabetTrainer, Training):  # type: ignore[misc]
    _kind: ClassVar[ModelKind[Any]]

    def __post_init__(self) -> None:
        self.check()  # The setters have already made lists of the tokens and the characters.

    def check(self) -> None:
        self._kind.options.check(self)
        own_options(self._kind, vars(self))  # It refuses an assigned option of another kind.

    def _train_on(
        self, tokenizer: Tokenizer, corpus: "Corpus | Tally", keywords: Mapping[str, object]
    ) -> None:
        from .learning.learn import train_in_place

        counting = self.counting_options(keywords)
        train_in_place(self._kind, tokenizer, corpus, counting, training=self)


@dataclass(kw_only=True, eq=False, repr=False)
class FixedUnigramTrainer(_Trainer, UnigramTraining):  # type: ignore[misc]
    """Trains a Unigram model. It stands wherever `tokenizers.trainers.UnigramTrainer` does.

    Args:
        vocab_size: The size of the vocabulary, with special tokens and byte pieces.
        special_tokens: They get the first ids, and are cut out of the corpus.
        initial_alphabet: Characters to include even if the corpus lacks them.
        shrinking_factor: The share of the pieces that a round of pruning keeps.
        unk_token: The unknown token. By default, the model's.
        max_piece_length: In characters.
        n_sub_iterations: EM steps between two prunes.
        seed_size: How many substrings training starts from. By default the recipe decides.
        recipe: "likelihood", "compression" (the fewest tokens), or "tokenizers" (stock's
            algorithm with the corrected loss, and no other change).
        byte_fallback: Whether unknown characters become bytes. By default, as in the model.
        character_coverage: The share of the text whose characters become pieces. With "auto"
            and byte fallback, characters compete with longer pieces.
        split_by_unicode_script: No piece mixes scripts, or letters with punctuation.
        split_digits: Each digit is a piece of its own.
        num_threads: By default, all cores. The result does not depend on it.
    """

    _kind = KINDS["unigram"]
    _model_type = UNIGRAM

    def __repr__(self) -> str:
        return f"FixedUnigramTrainer(vocab_size={self.vocab_size}, recipe={self.recipe!r})"


class SentencePieceBpeTrainer(_Trainer):
    """Trains a BPE model, with the pieces that SentencePiece's trainer gives, in its order.

    It is used as `FixedUnigramTrainer` is, and has the same options and defaults, except for
    `recipe`, `shrinking_factor`, `n_sub_iterations` and `seed_size`.
    """

    _kind = KINDS["bpe"]
    _model_type = BPE

    def __init__(
        self, *, vocab_size: int = Training.vocab_size, **options: Unpack[TrainingKeywords]
    ) -> None:
        check_keywords("SentencePieceBpeTrainer", options, TrainingKeywords)
        super().__init__(vocab_size=vocab_size, **own_options(self._kind, options))

    def __repr__(self) -> str:
        return f"SentencePieceBpeTrainer(vocab_size={self.vocab_size})"
