"""Using counts under another pipeline than the one that made them, where that is sound.

A tally names its pipeline by a digest of the steps. Another name is accepted if it belongs to a
*coarser* pipeline: one that differs only in that it may not cut between words. The tally's words
are then cut as the new pipeline would have cut them.
"""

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


def as_words_of(pipeline: Pipeline, tally: Tally, whose: str = "The counts") -> Tally:
    """The tally with the words that `pipeline` would have made of the same text.

    Raises InputError if the tally's words cannot stand for those. `whose` is how the error names
    the tally.
    """
    if tally.pipeline in (None, pipeline.name):
        return tally
    if tally.pipeline not in _coarser_names(pipeline):
        tally.check_pipeline(pipeline.name, whose)  # Only the presets plain and llm get past this.

    word_pattern = re.compile(pipeline.word_pattern)
    parts_by_word = [word_pattern.findall(word) for word in tally.words.strings()]
    recut = tally.count_parts(
        pack_strings(chain.from_iterable(parts_by_word)),
        list(map(len, parts_by_word)),
    )
    return replace(recut, pipeline=pipeline.name, omitted=tally.omitted)


def _coarser_names(pipeline: Pipeline) -> set[str]:
    """The names of the pipeline and of its template's, also as release 0.1.0 wrote those two."""
    names = {pipeline.name, _name_in_first_release(pipeline)}
    if pipeline.origin is not None:
        names |= _coarser_names(pipeline.origin)
    return names


def _name_in_first_release(pipeline: Pipeline) -> str:
    """The name that the counts files of release 0.1.0 have for a converted model's pipeline."""
    description = {
        "normalizer": sequence("normalizer", _first_release_normalizers(pipeline)),
        "pre_tokenizer": sequence("pre_tokenizer", _first_release_pre_tokenizers(pipeline)),
    }
    return Pipeline(description).name


def _first_release_normalizers(pipeline: Pipeline) -> list[Step]:
    """The normalizer's steps as release 0.1.0 wrote them.

    That release always marked the ends of the charsmap's matches with `harden_after_matches`, in
    the step before the one that holds the charsmap.
    """
    normalizers = steps(pipeline.description, "normalizer")
    for place in range(len(normalizers) - 1):
        pattern = normalizers[place].get("pattern", {}).get("Regex", "")
        if not pattern.startswith(ENDS_OF_MATCHES):
            continue
        next_step = normalizers[place + 1]
        charsmap = base64.b64decode(next_step.get("precompiled_charsmap", ""))
        long_keys = [key for key in replacements_of(charsmap) if len(key) > 1]
        normalizers[place] = harden_after_matches(long_keys, [])
    return normalizers


def _first_release_pre_tokenizers(pipeline: Pipeline) -> list[Step]:
    """The pre-tokenizer's steps as release 0.1.0 wrote them.

    That release did not cut between words, and gave a Split's purpose in a comment of its pattern.
    """
    pre_tokenizers = []
    for step in steps(pipeline.description, "pre_tokenizer"):
        purpose, pattern = purpose_of(step)
        if purpose is None:
            pre_tokenizers.append(step)
        elif purpose != WORDS:
            pre_tokenizers.append(split(COMMENTS[purpose] + pattern, step["behavior"]))
    return pre_tokenizers
