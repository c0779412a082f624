"""Training a tokenizer on a corpus, and writing its folder."""

from collections.abc import Callable, Sequence
from itertools import product
from typing import NamedTuple, Unpack

from ..corpus.counts_file import load_counts, pipelines_named_in
from ..corpus.left_out import warn_of_left_out
from ..corpus.limits import Limits
from ..corpus.mixing import Mixing
from ..corpus.options import Counting
from ..corpus.tally import Tally
from ..errors import InputError, check_choice, check_keywords, options_from
from ..files import PathLike, check_output
from ..hf.folder import Folder, check_folder, earlier_output_test
from ..hf.models import is_bpe_with_byte_fallback
from ..hf.pipeline import Pipeline
from ..learning.counting import count_and_mix, count_sources
from ..learning.kinds import KINDS, own_options
from ..learning.learn import TemplateLearner
from ..learning.model_tokens import ModelTokens
from ..learning.preset_choice import kind_name, with_implied_preset
from ..learning.settings import resolve_settings
from ..learning.template import config_record, sample_record
from ..read.blocks import Texts
from ..read.options import Reading
from ..read.sources import Files, separate_entries
from ..read.texts import Corpus, FileCorpus, input_paths, open_corpus
from ..redaction import without_credentials
from ..reports.training import Trained
from .shared.keywords import FOLDER_VOCAB_SIZE, TrainKeywords
from .shared.templates import OpenedTemplate, open_template


class Request(NamedTuple):
    """The arguments of `train`, apart from the size and the output."""

    files: Files | None
    texts: Texts | None
    counts: bool
    model: str | None
    template: object
    keywords: TrainKeywords


def train(
    files: Files | None = None,
    output: PathLike | None = None,
    vocab_size: int = FOLDER_VOCAB_SIZE,
    *,
    model: str | None = None,
    texts: Texts | None = None,
    template: object = None,
    counts: bool = False,
    **keywords: Unpack[TrainKeywords],
) -> Trained:
    """Train a tokenizer, and write it to the folder `output`, as the command does.

    Args:
        files: Paths of files or folders, globs, or "-" for standard input.
        vocab_size: All tokens, with the special ones and the byte pieces.
        model: The kind of model, such as "bpe". By default "unigram", or what the preset needs.
        texts: In place of `files`: strings, or batches of strings.
        template: A tokenizer, or its path or Hub name, whose pipeline and special tokens are taken.
        counts: Whether `files` are counts files, or `word<TAB>count` lists.
        keywords: A `preset` and its settings, the options of `FixedUnigramTrainer` and of
            `count_words`, and those for mixing and for a model's tokens. See docs/presets.md.
    """
    check_keywords("train", keywords, TrainKeywords)
    if output is None:
        raise TypeError("train needs `output`, the folder to write.")
    request = Request(files, texts, counts, model, template, keywords)
    (trained,) = train_sizes(request, [(vocab_size, output)], earlier_output_test(output))
    return trained


def train_sizes(
    request: Request, outputs: Sequence[tuple[int, PathLike]], is_output: Callable[[str], bool]
) -> list[Trained]:
    """Count once, and write a folder for each of `outputs`, whose sizes rise.

    `is_output` tells the files of earlier runs, which are no part of the corpus.
    """
    files, texts, counts, model, template, keywords = request
    # Every mistake that can be found without reading the corpus is refused first.
    if not isinstance(counts, bool) or (counts and texts is not None):
        raise TypeError("counts=True says that `files` are counts files. Save counts to a file.")
    check_choice("model", model, KINDS, optional=True)
    for _, output in outputs:
        check_output(output, folder=True)

    mixing = options_from(Mixing, keywords)
    sources = _sources(files, mixing)
    corpora = [
        open_corpus(source, texts, keywords, is_output=is_output, counts=counts)
        for source in sources
    ]
    for (_, output), corpus in product(outputs, corpora):
        check_folder(output, input_paths(corpus))

    counted_pipelines = _pipelines_of_counts_files(corpora) if counts else set()
    opened = open_template(template)
    given = with_implied_preset(opened.template, keywords, counted_pipelines)
    kind = KINDS[kind_name(model, opened.template, given)]
    untrained, settings = resolve_settings(opened.template, given, kind)
    largest_size, _ = outputs[-1]
    training = kind.options(vocab_size=largest_size, **own_options(kind, settings))
    untrained, training = options_from(ModelTokens, settings).add_to(untrained, training)
    counting = training.counting_options(keywords).with_default_sample()
    reading = options_from(Reading, settings)  # The preset may have decided the text unit.
    learner = TemplateLearner(kind, untrained, training)

    names = [without_credentials(str(source)) for source in sources]
    corpora = [_with_reading(corpus, reading) for corpus in corpora]
    if counts:
        tallies = (
            _load_counts(corpus, counting, untrained.pipeline, learner) for corpus in corpora
        )
        counted = count_and_mix(learner, names, tallies, counting, mixing)
    else:
        counted = count_sources(learner, names, corpora, counting, mixing)

    config = untrained.folder.config | config_record(untrained, training)
    config |= sample_record(counted.words)
    # The largest goes first, since the others reuse its work. All are learned before any is saved.
    descriptions = {
        size: learner.with_size(size).learn(counted.words, counted.runs)
        for size, _ in reversed(outputs)
    }
    results = []
    for size, output in outputs:
        _save(Folder(descriptions[size], config), opened, output, keywords)
        results.append(Trained(len(descriptions[size]["model"]["vocab"]), tuple(counted.shares)))
    return results


def _save(
    folder: Folder, opened: OpenedTemplate, output: PathLike, keywords: TrainKeywords
) -> None:
    if opened.original is None:
        if is_bpe_with_byte_fallback(folder.description["model"]):
            from ..runtimes.llama_cpp.converter import with_companion  # It is slow to import.

            folder = with_companion(folder)
        folder.save(output)
        return
    from .shared.derived import save_derived  # It needs the bridge, which is slow to import.

    given = [name for name, value in keywords.items() if value is not None]
    save_derived(folder, opened.original, output, given_options=given)


def _sources(files: Files | None, mixing: Mixing) -> list[Files | None]:
    """All files as one source. For mixing, each file, folder or glob is a source of its own."""
    if not mixing:
        return [files]
    if files is None:
        raise InputError("Weights are for files. For texts, add up count_words(...) * weight.")
    sources = separate_entries(files)
    mixing.check_sources(len(sources))
    return sources


def _pipelines_of_counts_files(corpora: Sequence[Corpus]) -> set[str]:
    """The names of the pipelines that made the counts. A plain list of words names none."""
    names: set[str] = set()
    for corpus in corpora:
        if isinstance(corpus, FileCorpus):
            for source in corpus.sources:
                names.update(pipelines_named_in(source, corpus.reading))
    return names


def _with_reading(corpus: Corpus, reading: Reading) -> Corpus:
    return corpus._replace(reading=reading) if isinstance(corpus, FileCorpus) else corpus


def _load_counts(
    corpus: Corpus, counting: Counting, pipeline: Pipeline, learner: TemplateLearner
) -> Tally:
    """The words of the counts files, within the limits."""
    assert isinstance(corpus, FileCorpus)  # `train` has refused texts.
    if learner.learns_phrases:
        raise InputError(
            "Counts hold single words, so they can give no phrases. Train on the text itself, or "
            "pass --no-phrases."
        )
    if counting.client is not None or counting.scheduler is not None:
        raise InputError("--scheduler is for counting, and --counts counts nothing. Drop one.")
    limits = Limits.of(counting)
    cut = None if limits.need_whole_words else learner.early_cut
    words = load_counts(corpus.sources, pipeline, corpus.reading, limits, cut)
    warn_of_left_out(words)
    return words
