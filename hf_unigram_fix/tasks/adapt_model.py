"""The steps of `adapt`: make the tokenizer, measure, move the weights, measure again, and save."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from typing import Any, NamedTuple

import torch
from transformers.utils import logging

from ..adapting.change import Change, change_vocabulary
from ..adapting.foreign_tokenizer import FITTED_SETTINGS, fitted_to_model
from ..adapting.model_files import copy_files_around, load_model, save_weights
from ..corpus.options import Counting
from ..errors import InputError
from ..hf.location import Hub, Location
from ..interop.in_transformers import load_with_transformers
from ..interop.opened import OpenedTokenizer
from ..interop.opener import AnyTokenizer, View, open_tokenizer
from ..interop.saving import save_derived
from ..measuring.held_out import SetAside
from ..measuring.model_report import compared, read_source, run_model
from ..outputs.folder import FolderOutput
from ..read.texts import Corpus, read_texts, with_default_unit
from ..reports.adaptation import SET_ASIDE, Adaptation, needs_fine_tuning
from .resize_model import move_weights

# Two pipelines that cut text differently do so on one of these.
_TEXTS_TO_COMPARE = ["It's 12345 o'Clock:\n\n    x = [éa\u0301, 東京] ...\r\n", " camelCase  ﬁn"]


class AdaptJob(NamedTuple):
    source: Location  # Of the model.
    change: Change
    tokenizer: AnyTokenizer | None  # In place of a change.
    corpus: Corpus | None  # Only a new size has one.
    held_out: dict[str, Corpus]  # By name.
    counting: Counting


def adapt_model(job: AdaptJob, folder: Path) -> Adaptation:
    """Write the adapted model into an empty folder."""
    show = job.counting.show_progress
    with _without_notes_of_transformers(show), _torch_threads(job.counting.num_threads):
        loaded = load_model(job.source)
        model = loaded.model
        old = _open_beside_model(job.source)
        texts_by_name = _write_tokenizer(job, old, model, folder)
        new = _open_beside_model(Location(folder))
        sources = [
            read_source(name, batches, old.loaded, new.loaded, show)
            for name, batches in texts_by_name.items()
        ]

        parameters_before = model.num_parameters()
        before = run_model(model, old.loaded, sources, "Measuring before", show)
        moved = move_weights(model, old, new)
        after = before and run_model(model, new.loaded, sources, "Measuring after", show)

        save_weights(loaded, folder, moved.old_rows)
        copy_files_around(loaded, folder, job.change.new_names if job.tokenizer is None else None)

    figures = compared(sources, before, after)
    return Adaptation(
        vocab_size_before=len(old.tokens),
        vocab_size_after=len(new.tokens),
        untrained_tokens=moved.untrained_tokens,
        parameters_before=parameters_before,
        parameters_after=model.num_parameters(),
        needs_fine_tuning=needs_fine_tuning(figures, moved.untrained_tokens),
        sources=figures,
    )


@contextmanager
def _torch_threads(threads: int | None) -> Iterator[None]:
    before = torch.get_num_threads()
    torch.set_num_threads(threads or before)
    try:
        yield
    finally:
        torch.set_num_threads(before)


def _open_beside_model(source: Location) -> OpenedTokenizer:
    """The tokenizer, always with what `AutoTokenizer` makes of it."""
    opened = open_tokenizer(source.name, source.hub, view=View.FILES_AND_CLASS, standard=True)
    if opened.loaded is None:
        return replace(opened, loaded=load_with_transformers(source))
    return opened


def _write_tokenizer(
    job: AdaptJob, old: OpenedTokenizer, model: Any, folder: Path
) -> dict[str, Iterable[list[str]]]:
    """Returns the texts to measure, in batches, by the name of their source."""
    texts_by_name: dict[str, Iterable[list[str]]] = {
        name: read_texts(with_default_unit(corpus, old.text_unit))
        for name, corpus in job.held_out.items()
    }
    aside = None
    if job.corpus is not None and not job.held_out:
        aside = SetAside(with_default_unit(job.corpus, old.text_unit))
    corpus = aside.rest if aside else job.corpus

    if job.tokenizer is None:
        changed = change_vocabulary(old, job.change, corpus, job.counting)
        save_derived(changed.folder, old, FolderOutput(folder), new_names=job.change.new_names)
        model.config.save_pretrained(folder)  # It may decide which class loads the tokenizer.
    else:
        _write_foreign_tokenizer(job, old, model, folder)

    if aside and aside.passages:
        texts_by_name[SET_ASIDE] = [aside.passages]
    return texts_by_name


def _write_foreign_tokenizer(job: AdaptJob, old: OpenedTokenizer, model: Any, folder: Path) -> None:
    hub = Hub(token=job.source.hub.token)
    given = open_tokenizer(job.tokenizer, hub, view=View.FILES_AND_CLASS, standard=True)
    save_derived(fitted_to_model(given, old), given, FolderOutput(folder), FITTED_SETTINGS)

    alone = load_with_transformers(Location(folder))
    model.config.save_pretrained(folder)
    beside_model = load_with_transformers(Location(folder))
    if alone(_TEXTS_TO_COMPARE) != beside_model(_TEXTS_TO_COMPARE):
        raise InputError(
            f"Beside a {model.config.model_type} model, transformers loads any tokenizer as "
            f"{type(beside_model).__name__}, which would give other ids than {given.name} does. "
            "Use one with the model's own pipeline (train --template MODEL)."
        )


@contextmanager
def _without_notes_of_transformers(show_progress: bool) -> Iterator[None]:
    """Its notes are about matters that we handle, such as the tensors that a class does not use."""
    verbosity = logging.get_verbosity()
    hides_bars = logging.is_progress_bar_enabled() and not show_progress
    logging.set_verbosity_error()
    if hides_bars:
        logging.disable_progress_bar()
    try:
        yield
    finally:
        logging.set_verbosity(verbosity)
        if hides_bars:
            logging.enable_progress_bar()
