"""Our own trainer classes: the corrected Unigram trainer, and SentencePiece's BPE trainer."""

from typing import TYPE_CHECKING, Any, ClassVar, Unpack

from ..keywords import split_keywords
from ..settings import ModelKind, Settings, TrainerKeywords
from .base import AlphabetTrainer

_OPTIONS = tuple(TrainerKeywords.__annotations__)


class _OwnTrainer(AlphabetTrainer):
    """It has an attribute for each of `TrainerKeywords`, with the default of `Settings`."""

    _model: ClassVar[ModelKind]

    def __init__(
        self,
        *,
        vocab_size: int = Settings.vocab_size,
        show_progress: bool = True,
        num_threads: int | None = None,
        **options: Unpack[TrainerKeywords],
    ) -> None:
        (given,) = split_keywords(type(self).__name__, options, TrainerKeywords)
        self.vocab_size = vocab_size
        self.show_progress = show_progress
        self.num_threads = num_threads
        settings = Settings(**given)
        for name in _OPTIONS:
            setattr(self, name, getattr(settings, name))
        self._check()

    def __setstate__(self, state: dict[str, Any]) -> None:
        _OwnTrainer.__init__(self)  # An option that an old pickle lacks keeps its default.
        vars(self).update(state)

    def _settings(self) -> Settings:
        options = {name: getattr(self, name) for name in _OPTIONS}
        settings = Settings(model=self._model, vocab_size=self.vocab_size, **options)
        settings.refuse_foreign_options()
        return settings

    if TYPE_CHECKING:  # So that a user's type checker accepts the attributes.

        def __getattr__(self, name: str) -> Any: ...

        def __setattr__(self, name: str, value: Any) -> None: ...


class FixedUnigramTrainer(_OwnTrainer):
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

    _model = ModelKind.UNIGRAM

    def __repr__(self) -> str:
        return f"FixedUnigramTrainer(vocab_size={self.vocab_size}, recipe={self.recipe!r})"


class SentencePieceBpeTrainer(_OwnTrainer):
    """Trains a BPE model, with the pieces that SentencePiece's trainer gives, in its order.

    It is used as `FixedUnigramTrainer` is, and has the same options and defaults, except for
    `recipe`, `shrinking_factor`, `n_sub_iterations` and `seed_size`.
    """

    _model = ModelKind.BPE

    def __repr__(self) -> str:
        return f"SentencePieceBpeTrainer(vocab_size={self.vocab_size})"
