"""From a corpus to a tokenizer folder."""

from dataclasses import dataclass
from typing import Unpack

from ..corpus.counts_file import load_counts, pipeline_named_in
from ..corpus.gather import warn_of_left_out
from ..corpus.limits import Limits
from ..corpus.mixing import Mixing, Share
from ..corpus.options import Counting
from ..corpus.tally import Tally
from ..errors import InputError, check_choice, check_keywords, options_from
from ..files import PathLike, check_output
from ..hf.folder import Folder, check_folder, written_to
from ..learning.learn import trained_like, words_for
from ..learning.model_tokens import Extras
from ..learning.options import FOLDER_VOCAB_SIZE, MODELS, TrainKeywords
from ..learning.presets import settled
from ..learning.template import Template, to_remember
from ..read.blocks import Texts
from ..read.options import Reading
from ..read.sources import Files, as_given
from ..read.texts import Corpus, FileCorpus, open_corpus, paths_of
from .shared.templates import open_template


@dataclass(frozen=True)
class Trained:
    vocab_size: int  # What was reached. It is less than was asked for if the corpus is too small.
    shares: tuple[Share, ...] = ()  # Of each source, if they were weighed.


def _words(corpus: Corpus, like: Template, counting: Counting, counts: bool) -> Corpus | Tally:
    if not (counts and isinstance(corpus, FileCorpus)):
        return corpus
    if counting.client is not None or counting.scheduler is not None:
        raise InputError("--scheduler is for counting, and --counts counts nothing. Drop one.")
    limits = Limits(counting.min_count, counting.max_words)
    tally = load_counts(corpus.sources, like.pipeline, corpus.reading, limits)
    warn_of_left_out(tally)
    return tally


def _sources(files: Files | None, mixing: Mixing) -> list[Files | None]:
    """All files as one source, or for mixing, each file, folder or glob as it was given."""
    if not mixing:
        return [files]
    if files is None:
        raise InputError("Weights are for files. For texts, add up count_words(...) * weight.")
    mixing.check_sources(len(sources := as_given(files)))
    return sources


def train(
    files: Files | None = None,
    output: PathLike | None = None,
    vocab_size: int = FOLDER_VOCAB_SIZE,
    *,
    model: str = next(iter(MODELS)),
    texts: Texts | None = None,
    template: object = None,
    counts: bool = False,
    **keywords: Unpack[TrainKeywords],
) -> Trained:
    """Train a tokenizer, and write it to the folder `output`, as the command does.

    Args:
        files: Paths of files or folders, globs, or "-" for standard input.
        vocab_size: All tokens, with the special ones and the byte pieces.
        model: "unigram" or "bpe".
        texts: In place of `files`: strings, or batches of strings.
        template: A tokenizer, or its path or Hub name, whose pipeline and special tokens are taken.
        counts: Whether `files` are counts files, or `word<TAB>count` lists.
        keywords: A `preset` and its settings, the options of `FixedUnigramTrainer` and of
            `count_words`, and those for mixing and for a model's tokens. See docs/presets.md.
    """
    check_keywords("train", keywords, TrainKeywords)
    if output is None:
        raise TypeError("train needs `output`, the folder to write.")
    if not isinstance(counts, bool) or (counts and texts is not None):
        raise TypeError("counts=True says that `files` are counts files. Save counts to a file.")
    check_choice("model", model or "", MODELS)
    check_output(output, folder=True)
    mixing = options_from(Mixing, keywords)
    sources, is_output = _sources(files, mixing), written_to(output)
    corpora = [open_corpus(one, texts, keywords, None, is_output, counts) for one in sources]
    check_folder(output, (path for corpus in corpora for path in paths_of(corpus)))
    counted = (c for c in corpora if counts and isinstance(c, FileCorpus))
    named = {pipeline_named_in(one, corpus.reading) for corpus in counted for one in corpus.sources}

    like, settings = settled(open_template(template), keywords, set(filter(None, named)))
    training = options_from(MODELS[model], {**settings, "vocab_size": vocab_size})
    like, training = options_from(Extras, settings).apply(like, training)
    counting, reading = training.counting(keywords), options_from(Reading, settings)
    corpora = [
        one._replace(reading=reading) if isinstance(one, FileCorpus) else one for one in corpora
    ]
    parts = [_words(corpus, like, counting, counts) for corpus in corpora]
    words, shares = parts[0], list[Share]()
    if mixing:
        tallies = [words_for(like, part, counting, training) for part in parts]
        by_name = list(zip(map(str, sources), tallies, strict=True))
        words, shares = mixing.mixed(by_name, like.pipeline.spelling)
    description = trained_like(like, words, counting, training)
    Folder(description, {**like.folder.config, **to_remember(like, training)}).save(output)
    return Trained(len(description["model"]["vocab"]), tuple(shares))
