"""The steps of a *lossless* tokenizer, in which decoding gives back the text that was encoded.

A Unigram model matches every entry of its vocabulary in text. So it would take a typed `<0x41>` for
that byte piece, and a typed `<s>` for that special token, even where special tokens are to be
split. The guard against typed tokens is a last Split that cuts such text after its first character.
"""

from collections import defaultdict
from collections.abc import Iterable, Sequence

from ..conventions import REST_OF_A_BYTE
from .description import (
    SPACE_MARK,
    Description,
    Step,
    added_token,
    metaspace,
    new_description,
    replace,
    sequence,
    split,
    steps,
)
from .models import unigram_model
from .regexes import escape, longest_of

PREPEND: Step = {"type": "Prepend", "prepend": SPACE_MARK}
MARK_SPACES = replace(" ", SPACE_MARK)
RESTORE_SPACES = replace(SPACE_MARK, " ")
# The step of a decoder that undoes PREPEND.
STRIP_ONE_SPACE: Step = {"type": "Strip", "content": " ", "start": 1, "stop": 0}

# The pipeline of the preset `llm`, in which a word begins with a whole run of spaces.
LLM: Description = {
    "normalizer": MARK_SPACES,
    "pre_tokenizer": split(f"{SPACE_MARK}+[^{SPACE_MARK}]*", "Isolated"),
}
# The pipeline of the preset `plain`. Its prefix comes from Prepend, because the prefix of Metaspace
# would encode " a" and "a" alike.
PLAIN: Description = {"normalizer": PREPEND, "pre_tokenizer": metaspace("never")}

_DEFAULT_UNKNOWN_TOKEN = "<unk>"
START_OF_A_BYTE_PIECE = "<0x"
# Matches the "<" of a typed byte piece. Every guard's pattern begins with it.
_BYTE_GUARD = f"<(?={REST_OF_A_BYTE})"


def decoder(strip: Step | None) -> Step | None:
    """A decoder for marked spaces and byte pieces. `strip` removes a prefix from the whole text."""
    decoders = [RESTORE_SPACES, {"type": "ByteFallback"}, {"type": "Fuse"}]
    if strip:
        decoders.append(strip)
    return sequence("decoder", decoders)


def with_byte_decoder(description: Description) -> Description:
    """`description` with a ByteFallback decoder, if it lacks one."""
    decoders = steps(description, "decoder")
    byte_fallback = {"type": "ByteFallback"}
    if byte_fallback in decoders:
        return description
    return description | {"decoder": sequence("decoder", [byte_fallback, *decoders])}


def restoring_marks_in(tokens: Iterable[str], description: Description) -> Description:
    """`description` with a decoder that leaves the "▁" in these added tokens as it was typed."""
    decoders = steps(description, "decoder")
    restoring = [
        replace(token.replace(SPACE_MARK, " "), token) for token in tokens if SPACE_MARK in token
    ]
    restoring = [step for step in restoring if step not in decoders]
    for place, step in enumerate(decoders, 1):
        if restoring and (step == RESTORE_SPACES or step["type"] == "Metaspace"):
            decoders[place:place] = restoring  # Here the steps still see one token at a time.
            return description | {"decoder": sequence("decoder", decoders)}
    return description


def untrained(parts: Description, unk_token: str | None, specials: Sequence[str]) -> Description:
    """A tokenizer with these parts, whose model has special tokens and no learned pieces yet.

    The unknown token comes first, unless `specials` give it another place.
    """
    unk_token = unk_token or _DEFAULT_UNKNOWN_TOKEN
    if unk_token not in specials:
        specials = (unk_token, *specials)
    tokens = list(dict.fromkeys(specials))

    vocab = [[token, 0.0] for token in tokens]
    model = unigram_model(vocab, unk_id=tokens.index(unk_token), byte_fallback=True)
    added_tokens = [added_token(token, id=id_) for id_, token in enumerate(tokens)]
    return new_description(model, added_tokens=added_tokens, **parts)


def typed_token_guard(added: Sequence[Step]) -> Step:
    r"""The guard for the byte pieces, and for the special tokens among these added tokens.

    >>> typed_token_guard([added_token("[CLS]")])["pattern"]["Regex"].split("|")
    ['<(?=0x[0-9A-Fa-f+]{2}>)', '\\[(?=CLS\\])']
    """
    rests_by_first = defaultdict(list)
    for token in added:
        if token["special"] and len(token["content"]) > 1:
            content = token["content"]
            rests_by_first[content[0]].append(content[1:])

    branches = [_BYTE_GUARD]
    for first, rests in sorted(rests_by_first.items()):
        branches.append(f"{escape(first)}(?={longest_of(rests)})")
    return split("|".join(branches), "MergedWithPrevious")


def is_typed_token_guard(step: Step) -> bool:
    if step["type"] != "Split":
        return False
    pattern = step["pattern"].get("Regex")
    return isinstance(pattern, str) and pattern.startswith(_BYTE_GUARD)


def has_typed_token_guard(description: Description) -> bool:
    return any(is_typed_token_guard(step) for step in steps(description, "pre_tokenizer"))


def with_typed_token_guard(description: Description) -> Description:
    """A copy that has the guard for its own added tokens, in place of any other guard."""
    guard = typed_token_guard(description["added_tokens"])
    pre_tokenizers = steps(without_typed_token_guard(description), "pre_tokenizer")
    return description | {"pre_tokenizer": sequence("pre_tokenizer", [*pre_tokenizers, guard])}


def without_typed_token_guard(description: Description) -> Description:
    """A copy without the guard."""
    pre_tokenizers = [
        step for step in steps(description, "pre_tokenizer") if not is_typed_token_guard(step)
    ]
    return description | {"pre_tokenizer": sequence("pre_tokenizer", pre_tokenizers)}
