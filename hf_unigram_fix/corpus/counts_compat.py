"""Using counts under another pipeline than the one that made them, where that is sound."""

import base64
import re
from dataclasses import replace
from itertools import chain

from ..hf.description import Step, sequence, split, steps
from ..hf.marks import ENDS_OF_MATCHES, harden_after_matches
from ..hf.pipeline import Pipeline
from ..hf.splits import COMMENTS, WORDS, purpose_of
from ..kernels.arrays import pack_strings
from ..spm.charsmap import replacements_of
from .tally import Tally


def _as_first_released(pipeline: Pipeline) -> Pipeline:
    """A converted model's pipeline as release 0.1.0 wrote it, which its counts files name."""
    normalizers, splits = steps(pipeline.description, "normalizer"), list[Step]()
    for place, step in enumerate(normalizers[:-1]):
        if step.get("pattern", {}).get("Regex", "").startswith(ENDS_OF_MATCHES):
            blob = base64.b64decode(normalizers[place + 1].get("precompiled_charsmap", ""))
            normalizers[place] = harden_after_matches(
                [k for k in replacements_of(blob) if k[1:]], []
            )
    for step in steps(pipeline.description, "pre_tokenizer"):
        name, pattern = purpose_of(step)
        if name != WORDS:
            splits.append(split(COMMENTS[name] + pattern, step["behavior"]) if name else step)
    parts = {"normalizer": normalizers, "pre_tokenizer": splits}
    return Pipeline({part: sequence(part, members) for part, members in parts.items()})


def _coarser_names(pipeline: Pipeline) -> set[str]:
    """The pipelines that differ from this one only in that they may not cut between words."""
    kin = [pipeline, pipeline.origin] if pipeline.origin else [pipeline]
    return {one.name for one in (*kin, *map(_as_first_released, kin))}


def as_words_of(pipeline: Pipeline, tally: Tally, whose: str = "The counts") -> Tally:
    """Raises InputError if the words of `tally` cannot stand for those of `pipeline`."""
    if tally.pipeline in (None, pipeline.name):
        return tally
    if tally.pipeline not in _coarser_names(pipeline):
        tally.check_pipeline(pipeline.name, whose)
    word = re.compile(pipeline.word_pattern)
    parts = [word.findall(text) for text in tally.words.strings()]
    cut = tally.regrouped(pack_strings(chain.from_iterable(parts)), list(map(len, parts)))
    return replace(cut, pipeline=pipeline.name)
