"""Training one tokenizer in several sizes, and measuring each, so that the user can choose one."""

import os
import warnings
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import Any, Unpack, cast

from ..errors import InputError, check_count, check_keywords
from ..files import PathLike, check_output, write_file
from ..hf.folder import check_folder, earlier_output_test
from ..read.blocks import Texts
from ..read.options import ReadingKeywords
from ..read.sources import Files, separate_entries
from ..read.texts import input_paths, open_corpus
from ..reports.evaluation import Evaluation
from ..reports.sweep import sweep_page
from .evaluate import evaluate, find_reference
from .shared.keywords import TrainKeywords
from .shared.pages import check_page_path
from .train import Request, train_sizes


def sweep(
    files: Files | None = None,
    output: PathLike | None = None,
    vocab_sizes: Iterable[int] = (),
    *,
    held_out: Files,
    relative_to: PathLike | None = None,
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
    """
    check_keywords("sweep", keywords, TrainKeywords)
    if output is None:
        raise TypeError("sweep needs `output`, the folder to write.")
    check_output(output, folder=True)
    outputs = [(size, Path(output, str(size))) for size in _rising(vocab_sizes)]
    folders = [folder for _, folder in outputs]
    request = Request(files, texts, counts, model, template, keywords)

    # A mistake in the held-out sources must show before the training, which may take long.
    reading = {
        name: value for name, value in keywords.items() if name in ReadingKeywords.__annotations__
    }
    find_reference(separate_entries(held_out), relative_to)
    held_out_paths = list(input_paths(open_corpus(held_out, None, reading)))
    for folder in folders:
        check_folder(folder, held_out_paths)
    is_output = _earlier_sweep_test(output)
    _warn_if_trained_on(held_out_paths, request, is_output)

    train_sizes(request, outputs, is_output)
    return evaluate(folders, held_out, relative_to=relative_to, **cast(ReadingKeywords, reading))


def sweep_with_page(
    files: Files, held_out: Files, page: PathLike | None, **arguments: Any
) -> Evaluation:
    """What the command does: `sweep`, and write the HTML `page` if one is named."""
    if page:
        check_page_path(page, [], files)
        check_page_path(page, [], held_out)
    result = sweep(files, held_out=held_out, **arguments)
    if page:
        write_file(page, sweep_page(result).encode())
    return result


def _rising(vocab_sizes: Iterable[int]) -> list[int]:
    sizes = list(vocab_sizes)
    if not sizes:
        raise InputError("There is no size to train. Give vocab_sizes, such as [8000, 16000].")
    for size in sizes:
        check_count("Each of vocab_sizes", size)
    return sorted(set(sizes))


def _earlier_sweep_test(output: PathLike) -> Callable[[str], bool]:
    """A function that tells whether an earlier sweep wrote a path, with whatever sizes."""
    tests = [earlier_output_test(folder) for folder in Path(output).glob("[0-9]*")]
    return lambda path: any(is_output(path) for is_output in tests)


def _warn_if_trained_on(
    held_out_paths: list[str], request: Request, is_output: Callable[[str], bool]
) -> None:
    with warnings.catch_warnings(action="ignore"):  # Training gives them all.
        corpus = open_corpus(
            request.files,
            request.texts,
            request.keywords,
            is_output=is_output,
            counts=request.counts,
        )
    trained_on = set(map(os.path.realpath, input_paths(corpus)))
    shared = [path for path in held_out_paths if os.path.realpath(path) in trained_on]
    if shared:
        warnings.warn(
            f"The held-out file {shared[0]} is also trained on, so large sizes will look better "
            "than they are. Keep it out of the corpus.",
            stacklevel=3,
        )
