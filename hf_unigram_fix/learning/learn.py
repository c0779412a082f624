"""From a corpus to a new model, for `train`, the trainers and retraining in transformers."""

import warnings
from dataclasses import replace

from tokenizers import Tokenizer

from ..corpus.bounds import within_bounds
from ..corpus.counts_compat import as_words_of
from ..corpus.gather import gather_words
from ..corpus.options import Counting
from ..corpus.piece_rules import EarlyCut, PieceRules
from ..corpus.tally import Tally
from ..errors import InputError, empty_corpus
from ..hf.byte_level import BYTE_LEVEL_ALPHABET
from ..hf.compat import describe, install_model, special_entry, unwrapped
from ..hf.description import Description, Step, steps
from ..hf.folder import Folder
from ..hf.lossless import decoding_bytes, guarded, has_guard, unguarded
from ..hf.models import marks_word_parts
from ..hf.pipeline import Pipeline
from ..read.texts import Corpus
from .layout import Layout, plan_layout, whole_words
from .learn_unigram import learn_unigram
from .options import AUTO, Training
from .pipeline_rules import rules_for
from .sizes import TooSmall, warn_if_short
from .template import Template


def check_unmarked(model: Step) -> None:
    if marks_word_parts(model):
        raise InputError(
            "This BPE model marks the parts of words (continuing_subword_prefix, "
            "end_of_word_suffix), which SentencePiece's BPE does not. Use one without."
        )


def train_in_place(
    tokenizer: Tokenizer, corpus: Corpus | Tally, counting: Counting, training: Training
) -> None:
    """Give `tokenizer` a new model. It is changed only at the very end, so an error leaves it."""
    training.check()  # A trainer's options can be assigned after it was made.
    description = describe(tokenizer := unwrapped(tokenizer))
    model, wanted = description["model"], training.algorithm
    if model["type"] != wanted:
        raise InputError(
            f"{type(training).__name__} can only train a {wanted} model, and this tokenizer has "
            f"{model['type']}. Give it a tokenizers.models.{wanted}."
        )
    check_unmarked(model)
    layout = _layout(description, training, [], keep_front=False)
    pipeline = Pipeline.from_tokenizer(tokenizer)
    itself = Template(Folder(description), pipeline, [], {})
    install_model(tokenizer, _learn(itself, layout, corpus, counting, training))


def trained_like(
    template: Template, corpus: Corpus | Tally, counting: Counting, training: Training
) -> Description:
    """A new tokenizer with the pipeline of `template`, whose model may be of any kind.

    The template's leading special tokens keep their ids, and those of `training` follow them.
    """
    description, pipeline = template.folder.description, template.pipeline
    if not pipeline.spelling.letters_are_characters:
        alphabet = [*training.initial_alphabet, *BYTE_LEVEL_ALPHABET]
        training = replace(training, initial_alphabet=alphabet)
    if (not pipeline.spelling.letters_are_characters) and training.algorithm == "Unigram":
        warnings.warn(
            "tokenizers 1.x cannot load a Unigram model behind the template's ByteLevel step. "
            "Use the result with 0.23, or train without the template.",
            stacklevel=3,
        )
    if any(step["type"] in ("WordPiece", "BPEDecoder") for step in steps(description, "decoder")):
        warnings.warn(
            "The template marks words in a way that the new pieces do not, so decoding will not "
            "restore them. Train without the template if you need to decode.",
            stacklevel=3,
        )
    layout = _layout(description, training, template.symbols, keep_front=True)
    return decoding_bytes(_learn(template, layout, corpus, counting, training))


def words_for(
    template: Template, corpus: Corpus | Tally, counting: Counting, training: Training
) -> Tally:
    """The words that `trained_like` would count. It takes them in place of the corpus."""
    layout = _layout(template.folder.description, training, template.symbols, keep_front=True)
    return _words(template, layout, corpus, counting, training)


def _layout(
    description: Description, training: Training, symbols: list[str], keep_front: bool
) -> Layout:
    specials = list(map(special_entry, training.special_tokens))
    layout = plan_layout(
        description,
        specials,
        training.unk_token,
        training.byte_fallback,
        symbols,
        keep_front,
    )
    if training.character_coverage not in (1, AUTO):
        if layout.unk_token is None:
            raise InputError(
                "character_coverage below 1 needs an unk_token, or byte_fallback=True."
            )
        return replace(layout, optional_unknown=False)
    if layout.optional_unknown and training.recipe == "tokenizers":
        return layout.without_unknown()
    return layout


def _rules(template: Template, training: Training) -> tuple[PieceRules, PieceRules]:
    """The rules for pieces, and those at which words are cut.

    Behind ByteLevel, BPE applies the rules to what the bytes spell, which a cut cannot.
    """
    asked = {name: getattr(training, name) for name in ("split_by_unicode_script", "split_digits")}
    rules = rules_for(template.pipeline, template.settings | asked)
    uncut = (not template.pipeline.spelling.letters_are_characters) and training.algorithm == "BPE"
    return rules, PieceRules() if uncut else rules


def _words(
    template: Template,
    layout: Layout,
    corpus: Corpus | Tally,
    counting: Counting,
    training: Training,
) -> Tally:
    pipeline, (_, cuts) = template.pipeline.with_added(layout.added), _rules(template, training)
    if isinstance(corpus, Tally):
        return as_words_of(pipeline, corpus)
    return gather_words(
        pipeline, corpus, counting, EarlyCut(cuts, layout.reserved) if cuts else None
    )


def words_to_train_on(tally: Tally) -> Tally:
    if not (tally := within_bounds(tally)):
        raise empty_corpus()
    return tally


def _learn(
    template: Template,
    layout: Layout,
    corpus: Corpus | Tally,
    counting: Counting,
    training: Training,
) -> Description:
    description, (rules, cuts) = template.folder.description, _rules(template, training)
    tally = _words(template, layout, corpus, counting, training)
    lossless, byte_level = (
        has_guard(description),
        (not template.pipeline.spelling.letters_are_characters),
    )

    def learn(layout: Layout) -> Description:
        # No piece may hold a reserved token, so those are cut out.
        words = tally.without(set(layout.reserved) - whole_words(layout.added))
        words = words_to_train_on(cuts.cut(words))
        if training.algorithm == "Unigram":
            trained = layout.apply_unigram(
                description, learn_unigram(words, layout, rules, training, lossless=lossless)
            )
            return guarded(trained) if lossless else trained
        from .learn_bpe import learn_bpe  # Its kernels are loaded only if they are needed.

        pieces, merges = learn_bpe(
            words, layout, rules, training, lossless=lossless, byte_level=byte_level
        )
        # BPE gives no byte piece or special token for typed text, so it needs no guard.
        trained = layout.apply_bpe(unguarded(description), pieces, [merge[:2] for merge in merges])
        if not layout.symbols and all(merge.uses for merge in merges):
            return trained
        from ..bridge.standard import as_sentencepiece_merges  # Slow to import, and seldom needed.

        return as_sentencepiece_merges(trained, layout.symbols, [])

    try:
        trained = learn(layout)
    except TooSmall:
        if not layout.optional_unknown:
            raise
        trained = learn(layout.without_unknown())
    warn_if_short(len(trained["model"]["vocab"]), training.vocab_size)
    return trained
