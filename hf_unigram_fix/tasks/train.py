"""From a corpus to a tokenizer folder."""

from dataclasses import dataclass
from typing import Unpack

from ..corpus.counts_file import load_counts
from ..corpus.gather import warn_of_left_out
from ..corpus.limits import Limits
from ..corpus.options import Counting
from ..corpus.tally import Tally
from ..errors import InputError, check_keywords, options_from
from ..files import PathLike, check_output
from ..hf import lossless
from ..hf.folder import Folder, content_of
from ..hf.pipeline import Pipeline
from ..read.blocks import Texts
from ..read.options import Reading
from ..read.sources import Files
from ..read.texts import open_corpus
from .learn import trained_like
from .options import FOLDER_VOCAB_SIZE, Training, TrainKeywords
from .template import open_template


@dataclass(frozen=True)
class Trained:
    vocab_size: int  # What was reached. It is less than was asked for if the corpus is too small.


def _loaded(files: Files | None, template: Folder, reading: Reading, counting: Counting) -> Tally:
    if files is None:
        raise TypeError("counts=True says that `files` are counts files. Give those files.")
    if counting.client is not None or counting.scheduler is not None:
        raise InputError("--scheduler is for counting, and --counts counts nothing. Drop one.")
    pipeline = Pipeline.from_description(template.description)
    tally = load_counts(files, pipeline, reading, Limits(counting.min_count, counting.max_words))
    warn_of_left_out(tally)
    return tally


def train(
    files: Files | None = None,
    output: PathLike | None = None,
    vocab_size: int = FOLDER_VOCAB_SIZE,
    *,
    texts: Texts | None = None,
    template: object = None,
    counts: bool = False,
    **keywords: Unpack[TrainKeywords],
) -> Trained:
    """Train a Unigram tokenizer, and write it to the folder `output`, as the command does.

    Args:
        files: Paths of files or folders, globs, or "-" for standard input.
        vocab_size: All tokens, with the special ones and the byte pieces.
        texts: In place of `files`: strings, or batches of strings.
        template: A tokenizer, or its path or Hub name, whose pipeline and special tokens are taken.
        counts: Whether `files` are counts files, or `word<TAB>count` lists.
        keywords: The options of `FixedUnigramTrainer` and of `count_words`.
    """
    check_keywords("train", keywords, TrainKeywords)
    if output is None:
        raise TypeError("train needs `output`, the folder to write.")
    if not isinstance(counts, bool) or (counts and texts is not None):
        raise TypeError("counts=True says that `files` are counts files. Save counts to a file.")
    check_output(output, folder=True)
    training = options_from(Training, {**keywords, "vocab_size": vocab_size})
    counting = training.counting(keywords)
    specials = list(map(content_of, training.special_tokens))
    folder = open_template(template, training.unk_token, specials)
    corpus = (
        _loaded(files, folder, options_from(Reading, keywords), counting)
        if counts
        else open_corpus(files, texts, keywords)
    )
    description = trained_like(folder.description, corpus, counting, training)
    if template is None or lossless.has_guard(description):
        description = lossless.guarded(description)
    Folder(description, folder.config).save(output)
    return Trained(len(description["model"]["vocab"]))
