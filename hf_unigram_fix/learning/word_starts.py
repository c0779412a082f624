"""Keeping words apart when a template's model did so itself, with a suffix such as "</w>".

CLIP's pre-tokenizer drops the spaces, and its pieces show where a word ends. New pieces have no
suffix. So each word keeps or gets a space at its start instead, and the decoder restores that.
"""

from ..hf.description import Description, Step, metaspace, sequence, steps
from ..hf.lossless import STRIP_ONE_SPACE
from ..hf.pipeline import Pipeline
from ..hf.word_readers import keeps_spaces


def with_marked_word_starts(description: Description) -> Description:
    """A copy whose words can be told apart without the model's suffix, if it has one."""
    suffix = description["model"].get("end_of_word_suffix")
    if not suffix:
        return description
    decoders = [
        step
        for step in steps(description, "decoder")
        if step["type"] != "BPEDecoder" and step.get("pattern") != {"String": suffix}
    ]

    pre_tokenizers = steps(description, "pre_tokenizer")
    with_spaces = [_keeping_a_space(step) for step in pre_tokenizers]
    pipeline = Pipeline.from_description(
        description | {"pre_tokenizer": sequence("pre_tokenizer", with_spaces)}
    )
    if keeps_spaces(pipeline):
        pre_tokenizers = with_spaces
        decoders = decoders or [{"type": "Fuse"}]
    elif pipeline.spelling.letters_are_characters:
        pre_tokenizers.append(metaspace("always"))
        decoders.append(metaspace("always"))
    else:
        for place, step in enumerate(pre_tokenizers):
            if step["type"] == "ByteLevel":
                pre_tokenizers[place] = step | {"add_prefix_space": True}
        decoders.append(STRIP_ONE_SPACE)

    return description | {
        "pre_tokenizer": sequence("pre_tokenizer", pre_tokenizers),
        "decoder": sequence("decoder", decoders),
    }


def _keeping_a_space(step: Step) -> Step:
    """A Split that keeps only its matches, as CLIP's does, now also keeps a space before each.

    `tokenizers` 1.x loads this, and not a prefix that is added after a Split.
    """
    keeps_only_matches = step.get("behavior") == "Removed" and step.get("invert")
    if not keeps_only_matches or "Regex" not in step["pattern"]:
        return step
    return step | {"pattern": {"Regex": f" ?(?:{step['pattern']['Regex']})"}}
