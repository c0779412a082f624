"""Training one tokenizer in several sizes, and measuring each, so that the user can choose one."""

from collections.abc import Iterable
from pathlib import Path
from typing import Unpack

from ..corpus.mixing import Mixing
from ..corpus.options import CountingKeywords, MixingKeywords
from ..errors import InputError, check_count
from ..files import PathLike
from ..keywords import split_keywords
from ..measuring.held_out import held_out_test
from ..outputs.file import report_output
from ..outputs.folder import FolderOutput, check_folder
from ..read.blocks import Texts
from ..read.options import Reading, ReadingKeywords
from ..read.sources import Files, listed
from ..read.texts import input_paths, named_paths, open_corpus
from ..reports.evaluation import Evaluation
from ..reports.sweep import BalancedSweep, sweep_page
from ..settings import FolderKeywords
from ..training.plan import plan_folder
from ..training.sources import open_sources
from .evaluate import evaluate_sources, find_reference
from .train import TrainKeywords, save, train_sizes


def sweep(
    files: Files | None = None,
    output: PathLike | None = None,
    vocab_sizes: Iterable[int] = (),
    *,
    held_out: Files,
    relative_to: PathLike | None = None,
    html: PathLike | None = None,
    model: str | None = None,
    texts: Texts | None = None,
    template: object = None,
    counts: bool = False,
    **keywords: Unpack[TrainKeywords],
) -> Evaluation:
    """Count a corpus once, train a tokenizer of each size, and evaluate each, the smallest first.

    The other arguments are those of `train`. Its options for reading hold for `held_out` too.

    Args:
        output: It gets a folder for each size, such as "8000", with just what `train` would write.
        held_out: The sources to evaluate on: each a file, a folder or a glob.
        relative_to: As for `evaluate`.
        html: A page to write, with a chart for each source.
    """
    given, reading_keywords, counting, mixing = split_keywords(
        "sweep", keywords, FolderKeywords, ReadingKeywords, CountingKeywords, MixingKeywords
    )
    if output is None:
        raise TypeError("sweep needs `output`, the folder to write.")
    reading = Reading(**reading_keywords)
    files = None if files is None else listed(files)
    held_out = listed(held_out)

    page = report_output(html)
    page.protect([*named_paths(files or []), *named_paths(held_out)])
    check_folder(output)
    folders = {size: FolderOutput(Path(output, str(size))) for size in _rising(vocab_sizes)}
    earlier = [FolderOutput(path) for path in Path(output).glob("[0-9]*") if path.is_dir()]

    def is_output(path: str) -> bool:
        return page.is_earlier_result(path) or any(one.is_earlier_result(path) for one in earlier)

    # A mistake in the held-out sources must show before the training, which may take long.
    find_reference(held_out, relative_to)
    held_out_paths = input_paths(open_corpus(held_out, None, reading, is_output=is_output))
    is_held_out = held_out_test(files, held_out, held_out_paths)

    def is_left_out(path: str) -> bool:
        return is_output(path) or is_held_out(path)

    sources = open_sources(files, texts, counts, reading, Mixing(**mixing), is_left_out)
    for folder in folders.values():
        folder.protect([*held_out_paths, *sources.paths()])
    plan = plan_folder(given, model, max(folders), template, counting, sources.counts_headers())

    trained = train_sizes(plan, sources, folders)  # All are learned before any is saved.
    for size, folder in folders.items():
        tokenizer, _ = trained[size]
        save(tokenizer, plan, folder)

    paths = [folder.path for folder in folders.values()]
    result = evaluate_sources(paths, held_out, None, relative_to, reading, is_output)
    if balances := [one.balance for _, one in trained.values() if one.balance]:
        result = BalancedSweep(result.tokenizers, balances)
    if html:
        page.write(sweep_page(result).encode())
    return result


def _rising(vocab_sizes: Iterable[int]) -> list[int]:
    sizes = list(vocab_sizes)
    if not sizes:
        raise InputError("There is no size to train. Give vocab_sizes, such as [8000, 16000].")
    for size in sizes:
        check_count("Each of vocab_sizes", size)
    return sorted(set(sizes))
