"""Training the kinds of `stock.py`: the stock trainers' pieces, among a template's own tokens."""

from dataclasses import replace
from itertools import product

from ...bpe.characters import choose_by_coverage
from ...errors import options_from
from ...hf.affixes import Affixes
from ...hf.description import Description, added_token
from ...hf.lossless import unguarded
from ...hf.models import ModelJson, is_bpe, numbered
from ...hf.references import with_model
from ..bpe_text import PieceLimits, build_text, corpus_letter_counts
from ..jobs import TrainingJob
from ..layout import Layout, with_old_places
from ..options import AUTO
from ..sizes import check_room
from ..stock.merges import MergeJob, learn_stock_merges
from ..stock.models import with_pieces
from ..stock.options import MergeOptions, MergeTraining, WordLevelTraining
from ..stock.words import frequent_words


def train_by_merging(job: TrainingJob[MergeTraining], untrained: Description) -> Description:
    """A copy of `untrained` with a new BPE or WordPiece model."""
    training = job.training
    old_model = untrained["model"]
    options = _merge_options(job, old_model)
    reserved = job.layout.reserved
    learned = learn_stock_merges(
        MergeJob(
            words=job.words,
            vocab_size=training.vocab_size,
            first_tokens=[*reserved, *_in_every_place(list(training.initial_alphabet), options)],
            initial_alphabet=list(training.initial_alphabet),
            options=options,
            show_progress=training.show_progress,
            num_threads=training.num_threads,
            limits=PieceLimits(job.rules, job.spelling, training.max_piece_length),
        )
    )
    pieces = learned.tokens[len(reserved) :]
    check_room(training.vocab_size, len(reserved), len(pieces))

    tokens = with_old_places(job.layout.tokens_around(pieces), untrained)
    model = with_pieces(old_model, tokens, learned.merges, options)
    if is_bpe(model):
        model["byte_fallback"] = job.layout.byte_fallback
    return _with_new_model(untrained, model, job.layout)


def train_word_level(job: TrainingJob[WordLevelTraining], untrained: Description) -> Description:
    """A copy of `untrained` with a new WordLevel model."""
    training = job.training
    reserved = set(job.layout.reserved)
    check_room(training.vocab_size, len(reserved), characters=0)
    frequent = frequent_words(job.words, training.vocab_size, training.min_frequency)
    words = [word for word in frequent if word not in reserved]
    tokens = job.layout.tokens_around(words[: training.vocab_size - len(reserved)])
    model = untrained["model"] | {"vocab": numbered(with_old_places(tokens, untrained))}
    return _with_new_model(untrained, model, job.layout)


def _merge_options(job: TrainingJob[MergeTraining], old_model: ModelJson) -> MergeOptions:
    """The job's options, with the old model's affixes, and the coverage as a number of letters."""
    options = options_from(MergeOptions, vars(job.training))
    options.continuing_subword_prefix = old_model.get("continuing_subword_prefix")
    options.end_of_word_suffix = old_model.get("end_of_word_suffix")

    asked = set(job.training.initial_alphabet)
    if options.limit_alphabet is not None:  # It must not cost a ByteLevel step any of its bytes.
        return replace(options, limit_alphabet=max(options.limit_alphabet, len(asked)))
    coverage = job.training.character_coverage
    if coverage in (1, AUTO):
        return options
    counts = corpus_letter_counts(build_text(job.words, PieceLimits()), job.words)
    return replace(
        options, limit_alphabet=len(asked.union(choose_by_coverage(counts, float(coverage), ())))
    )


def _in_every_place(letters: list[str], options: MergeOptions) -> list[str]:
    """The letters with each choice of affixes, so that they are known anywhere in a word."""
    affixes = Affixes.of(vars(options))
    if not any(affixes):
        return []  # They get their ids with the rest of the alphabet.
    return [
        affixes.added_to(letter, begins_word=begins_word, ends_word=ends_word)
        for begins_word, ends_word in product((True, False), (False, True))
        for letter in letters
    ]


def _with_new_model(untrained: Description, model: ModelJson, layout: Layout) -> Description:
    model = model | {"unk_token": layout.unk_token}
    # These models could cut a user symbol, so it is matched before them.
    symbols = [added_token(symbol, special=False) for symbol in layout.symbols]
    return with_model(unguarded(untrained), model, [*layout.added, *symbols])
