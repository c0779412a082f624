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
from ..hf.config import content_of
from ..hf.folder import Folder, check_folder, written_to
from ..read.blocks import Texts
from ..read.sources import Files
from ..read.texts import FileCorpus, open_corpus, paths_of
from .learn import trained_like
from .options import FOLDER_VOCAB_SIZE, Training, TrainKeywords
from .template import Template, open_template


@dataclass(frozen=True)
class Trained:
    vocab_size: int  # What was reached. It is less than was asked for if the corpus is too small.


def _loaded(corpus: FileCorpus, template: Template, counting: Counting) -> Tally:
    if counting.client is not None or counting.scheduler is not None:
        raise InputError("--scheduler is for counting, and --counts counts nothing. Drop one.")
    limits = Limits(counting.min_count, counting.max_words)
    tally = load_counts(corpus.sources, template.pipeline, corpus.reading, limits)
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
    like = open_template(template, training.unk_token, specials)
    corpus = open_corpus(files, texts, keywords, is_output=written_to(output), counts=counts)
    check_folder(output, paths_of(corpus))
    words = _loaded(corpus, like, counting) if counts and isinstance(corpus, FileCorpus) else corpus
    description = trained_like(like, words, counting, training)
    Folder(description, like.folder.config).save(output)
    return Trained(len(description["model"]["vocab"]))
