"""The figures of a model on some sources, before and after its vocabulary changes."""

from collections.abc import Iterable, Sequence
from dataclasses import replace
from typing import Any, NamedTuple

import torch

from ..errors import empty_corpus, warn
from ..progress import progress_bar
from ..reports.adaptation import AdaptedSource
from . import model_quality as quality
from .half_precision import ProductsInFloat32
from .held_out import passages_of

_CHARACTERS_PER_CALL = 1 << 18  # transformers takes hundreds of bytes for each token.


class Source(NamedTuple):
    figures: AdaptedSource  # So far without those of the model.
    texts: list[str]  # The start of the source, on which the model is run.


def read_source(
    name: str, batches: Iterable[list[str]], old: Any, new: Any, show_progress: bool
) -> Source:
    """Count the tokens of all texts, with an `old` and a `new` tokenizer of transformers."""
    start: list[str] = []
    totals = [0, 0]
    with progress_bar(show_progress, "Counting tokens", None, unit="char") as advance:
        for texts in batches:
            start = quality.first_bytes([*start, *filter(str.strip, texts)], quality.MOST_BYTES)
            for group in _in_groups(texts):
                for side, tokenizer in enumerate((old, new)):
                    encoded = tokenizer(group, add_special_tokens=False, verbose=False)
                    totals[side] += sum(map(len, encoded["input_ids"]))
                advance(sum(map(len, group)))
    if not start:
        raise empty_corpus(name)
    loses_text = _gives_back(old, start) and not _gives_back(new, start)
    return Source(AdaptedSource(name, totals[0], totals[1], loses_text=loses_text), start)


def _in_groups(texts: list[str]) -> Iterable[list[str]]:
    group: list[str] = []
    size = 0
    for text in texts:
        group.append(text)
        size += len(text)
        if size >= _CHARACTERS_PER_CALL:
            yield group
            group, size = [], 0
    if group:
        yield group


def _gives_back(tokenizer: Any, texts: list[str]) -> bool:
    """Spaces at the edges aside, which a prefix may change."""
    passages = [passage.strip() for text in texts for passage in passages_of(text)]
    ids = tokenizer(passages, add_special_tokens=False, verbose=False)["input_ids"]
    decoded = tokenizer.batch_decode(ids, clean_up_tokenization_spaces=False)
    return [text.strip() for text in decoded] == passages


def run_model(
    model: Any, tokenizer: Any, sources: Sequence[Source], title: str, show_progress: bool
) -> list[Any] | None:
    """For each source: its bits a byte, or else the encoder's outputs. None if it has neither."""
    if not sources or not quality.reads_text(model):
        return None
    measure = quality.bits_per_byte if quality.predicts_next_token(model) else quality.mean_outputs
    total = sum(_size(source.texts) for source in sources)
    try:
        with (
            torch.no_grad(),
            ProductsInFloat32(),
            progress_bar(show_progress, title, total, unit="B") as advance,
        ):
            return [measure(model, tokenizer, source.texts, advance) for source in sources]
    except MemoryError:
        raise
    except Exception as error:  # A model can raise anything on inputs that do not suit it.
        warn(f"This {type(model).__name__} does not run on text alone ({error!r:.120}).")
        return None


def compared(
    sources: Sequence[Source], before: list[Any] | None, after: list[Any] | None
) -> list[AdaptedSource]:
    """The figures of each source, from the results of `run_model`."""
    if before is None or after is None:
        return [source.figures for source in sources]
    results = []
    for (figures, texts), old, new in zip(sources, before, after, strict=True):
        figures = replace(figures, measured_bytes=_size(texts))
        if isinstance(old, float):
            results.append(replace(figures, bits_per_byte_before=old, bits_per_byte_after=new))
        else:
            results.append(replace(figures, cosine=quality.mean_cosine(old, new)))
    return results


def _size(texts: list[str]) -> int:
    return sum(len(text.encode()) for text in texts)
