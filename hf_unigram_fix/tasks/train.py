"""Training a tokenizer on a corpus, and writing its folder."""

from collections.abc import Iterable
from typing import Unpack

from ..corpus.mixing import Mixing
from ..corpus.options import CorpusKeywords, CountingKeywords, MixingKeywords
from ..files import PathLike
from ..hf.config import MODEL_CONFIG_FILE
from ..hf.folder import Folder
from ..hf.location import Location
from ..hf.models import is_bpe_with_byte_fallback
from ..keywords import split_keywords
from ..outputs.folder import FolderOutput
from ..read.blocks import Texts
from ..read.options import Reading, ReadingKeywords
from ..read.sources import Files
from ..reports.training import Trained
from ..settings import FOLDER_VOCAB_SIZE, FolderKeywords
from ..training import driver
from ..training.plan import Plan, plan_folder
from ..training.sources import Sources, open_sources


class TrainKeywords(FolderKeywords, CorpusKeywords, MixingKeywords):
    """All that `train` takes."""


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
    given, reading, counting, mixing = split_keywords(
        "train", keywords, FolderKeywords, ReadingKeywords, CountingKeywords, MixingKeywords
    )
    if output is None:
        raise TypeError("train needs `output`, the folder to write.")

    # Every mistake that can be found without reading the corpus is refused first.
    folder = FolderOutput(output)
    sources = open_sources(
        files, texts, counts, Reading(**reading), Mixing(**mixing), folder.is_earlier_result
    )
    folder.protect(sources.paths())
    plan = plan_folder(given, model, vocab_size, template, counting, sources.counts_headers())

    tokenizer, result = train_sizes(plan, sources, [vocab_size])[vocab_size]
    save(tokenizer, plan, folder)
    return result


def train_sizes(
    plan: Plan, sources: Sources, sizes: Iterable[int]
) -> dict[int, tuple[Folder, Trained]]:
    """A tokenizer of each size, from one reading of the corpus."""
    if sources.languages:
        from ..training.balance import balancing  # It is slow to import.

        with balancing(plan, sources) as train_balanced:
            return {size: train_balanced(size) for size in sizes}

    counted = driver.count(plan, sources)
    results = {}
    for size in sorted(sizes, reverse=True):  # The smaller ones reuse the work of the largest.
        tokenizer = driver.train(plan.with_size(size), counted)
        reached = len(tokenizer.description["model"]["vocab"])
        results[size] = tokenizer, Trained(reached, tuple(counted.shares))
    return results


def save(tokenizer: Folder, plan: Plan, output: FolderOutput) -> None:
    # These modules are slow to import, and the default run needs none of them.
    if plan.original is not None:
        from ..interop.saving import save_derived

        save_derived(tokenizer, plan.original, output, changed_settings=plan.settings.changed())
    elif is_bpe_with_byte_fallback(tokenizer.description["model"]):
        from ..interop.llama_cpp.converter import with_model_for_llama_cpp

        output.write(with_model_for_llama_cpp(tokenizer))
    else:
        output.write(tokenizer)

    if plan.original is None and (output.path / MODEL_CONFIG_FILE).exists():
        from ..interop.overruled import warn_if_overruled

        warn_if_overruled(Location(output.path))
