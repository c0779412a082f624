"""What tiktoken and llama.cpp both need to know of a byte-level BPE tokenizer."""

from ..hf.byte_level import GPT2_WORDS, bytes_of_letters, letters_of_utf8
from ..hf.description import Description, steps
from ..hf.models import model_ids, unknown_token
from .opened import OpenedTokenizer

DIGIT = r"\p{N}"


def cutting_patterns(description: Description) -> tuple[str, ...] | None:
    """The patterns that cut text into words, one after the other. None if other steps cut too."""
    patterns = []
    is_in_bytes = False
    for step in steps(description, "pre_tokenizer"):
        if is_in_bytes:
            return None  # This step sees ByteLevel's letters, and not the text.
        if step["type"] == "ByteLevel":
            is_in_bytes = True
            if step.get("use_regex", True):
                patterns.append(GPT2_WORDS)
        elif step["type"] == "Digits" and step["individual_digits"]:
            patterns.append(DIGIT)
        elif step["type"] == "Split" and "Regex" in step["pattern"]:
            # Keeping only the matches is the same, for a pattern that matches all text.
            if (step["behavior"], step["invert"]) not in (("Isolated", False), ("Removed", True)):
                return None
            patterns.append(step["pattern"]["Regex"])
        else:
            return None
    return tuple(patterns)


def obstacles_around_merges(description: Description, runtime: str) -> list[str]:
    """What a byte-level tokenizer may do beside cutting and merging, and neither runtime does."""
    obstacles = []
    normalizers = [step["type"] for step in steps(description, "normalizer")]
    if normalizers:
        obstacles.append(
            f"{runtime} does not normalize text, and the tokenizer has {', '.join(normalizers)}. "
            "Train without --normalize, or normalize each text before the runtime gets it."
        )
    if any(step.get("add_prefix_space") for step in steps(description, "pre_tokenizer")):
        obstacles.append(
            f"{runtime} puts no space before a text, and the tokenizer does. Put it there yourself."
        )
    if description["model"].get("dropout"):
        obstacles.append(f"{runtime} has no dropout. Set the model's dropout to null.")
    return obstacles


def dropped_letters(tokenizer: OpenedTokenizer) -> set[str]:
    """The bytes that text can hold and the vocabulary lacks, in ByteLevel's letters."""
    model = tokenizer.description["model"]
    if not tokenizer.is_byte_level_bpe or unknown_token(model):
        return set()
    return letters_of_utf8() - model_ids(model).keys()


def note_on_dropped_bytes(tokenizer: OpenedTokenizer) -> str | None:
    """The tokenizer itself cannot encode such text, so this is a limit, and no obstacle."""
    letters = dropped_letters(tokenizer)
    if not letters:
        return None
    lowest = min(bytes_of_letters("".join(letters)))
    return (
        f"The vocabulary lacks {len(letters)} bytes, such as 0x{lowest:02X}. The tokenizer and "
        "llama.cpp both drop those from a text, and may then differ beside them. A text without "
        "them is not affected."
    )
