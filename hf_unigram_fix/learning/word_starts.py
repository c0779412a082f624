"""Keeping words apart when a template's model did so itself, with a suffix such as "</w>".

CLIP's pre-tokenizer drops the spaces, and its pieces show where a word ends. New pieces have no
suffix. So the pipeline puts a space before each word instead, and the decoder restores that.
"""

from ..hf.description import Description, metaspace, sequence, steps
from ..hf.lossless import STRIP_ONE_SPACE
from ..hf.pipeline import Pipeline
from ..hf.word_readers import word_reader


def with_marked_word_starts(description: Description) -> Description:
    """A copy whose words can be told apart without the model's suffix, if it has one."""
    suffix = description["model"].get("end_of_word_suffix")
    if not suffix:
        return description
    pre_tokenizers = steps(description, "pre_tokenizer")
    decoders = [
        step
        for step in steps(description, "decoder")
        if step["type"] != "BPEDecoder" and step.get("pattern") != {"String": suffix}
    ]

    pipeline = Pipeline.from_description(description)
    if _keeps_spaces(pipeline):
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


def _keeps_spaces(pipeline: Pipeline) -> bool:
    letters = "".join(word_reader(pipeline).count(["a b"]))
    return any(space in letters for space in pipeline.spelling.spaces)
