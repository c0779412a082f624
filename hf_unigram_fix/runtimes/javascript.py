"""What npm's `@huggingface/tokenizers` runs with the same ids. Only what we test counts."""

from ..bridge.adapter import is_adapter
from ..bridge.export import model_of
from ..errors import InputError
from ..hf.description import steps
from ..hf.folder import Folder
from ..hf.models import is_unigram
from ..hf.phrases import allows_phrases
from ..learning.patterns import name_of
from .byte_level import cutting_patterns, is_byte_level_bpe

NOT_TESTED = "We cannot promise it, since this pipeline is untested there. Compare the ids."


def javascript_obstacle(folder: Folder) -> str | None:
    description = folder.description
    if is_adapter(description):
        return "An adapter runs only in Python. `convert --standard` writes the nearest file."
    if is_byte_level_bpe(description):
        patterns = cutting_patterns(description) or ()
        has_named_pattern = len(patterns) == 1 and name_of(patterns[0]) is not None
        return None if has_named_pattern and not steps(description, "normalizer") else NOT_TESTED

    model = description["model"]
    if is_unigram(model) and model.get("byte_fallback"):
        return (
            "It has no byte fallback for Unigram, and gives the unknown token. Train with "
            "--model bpe."
        )
    if allows_phrases(description):
        return NOT_TESTED
    try:
        has_our_pipeline_for_bpe = model_of(folder).is_bpe
    except InputError:
        return NOT_TESTED
    return None if has_our_pipeline_for_bpe else NOT_TESTED
