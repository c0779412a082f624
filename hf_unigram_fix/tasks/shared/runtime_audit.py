"""Testing what tiktoken or llama.cpp would make of a file, against a tokenizer.

`export` tests the file that it is about to write, `verify` one that anyone made, and `convert` the
one that it has read. Special tokens are matched in the text on both sides, and none are added.
"""

import warnings
from collections import defaultdict
from collections.abc import Iterable, Mapping
from itertools import chain

from ...bridge.adapter import build_any
from ...hf.byte_level import in_byte_alphabet
from ...hf.compat import Encode, batch_encoder
from ...hf.description import Description, token_names
from ...hf.folder import Folder
from ...hf.pipeline import Pipeline
from ...reports.audit import Audit, RuntimeAudit
from ...runtimes.byte_level import dropped_letters, is_byte_level_bpe, note_on_dropped_bytes
from ...runtimes.llama_cpp import comparison, vocabulary
from ...runtimes.llama_cpp.encoder import llama_cpp_encoder
from ...runtimes.probes import probes_for
from ...runtimes.tiktoken import export as tiktoken_export
from ...runtimes.tiktoken import ranks
from .audit import Contender, audit

Batches = Iterable[tuple[str, list[str]]]  # Texts, each list with the name of its group.


def audit_ranks(
    description: Description, theirs: ranks.Ranks, more_texts: Batches = ()
) -> RuntimeAudit:
    """The real tiktoken does the encoding."""
    is_comparable = is_byte_level_bpe(description)
    unproved = tiktoken_export.counter_examples(description, theirs) if is_comparable else []
    batches = chain([("probes", probes_for(description, unproved))], more_texts)
    tested = _audit(description, theirs.encoder(), theirs.token_names(), batches)

    obstacles = tiktoken_export.obstacles_in_settings(description, theirs)
    obstacles = obstacles or _explain(
        tested, unproved, description, ranks.NAME, theirs.special_tokens
    )
    return RuntimeAudit(tested.groups, tested.examples, ranks.NAME, obstacles)


def audit_vocabulary(
    folder: Folder,
    theirs: vocabulary.Vocabulary,
    known_obstacles: list[str],
    more_texts: Batches = (),
) -> RuntimeAudit:
    """`known_obstacles` are those that show in the settings."""
    description = folder.description
    encode = llama_cpp_encoder(theirs)
    unproved = comparison.counter_examples(theirs, description)
    probes = probes_for(description, unproved, theirs.charsmap)
    batches: Batches = chain([("probes", probes)], more_texts)
    note = note_on_dropped_bytes(description)
    if note:
        warnings.warn(note, stacklevel=5)
        batches = _without_letters(batches, dropped_letters(description))
    tested = _audit(description, encode, dict(enumerate(theirs.tokens)), batches)

    obstacles = known_obstacles + comparison.wrong_fields(theirs, folder)
    obstacles = obstacles or _explain(
        tested, unproved, description, vocabulary.NAME, theirs.special_ids()
    )
    if tested.differing and theirs.ids_that_strip():
        obstacles = [
            f"For a model with the name {theirs.model_name!r}, llama.cpp drops the whitespace "
            "after a special token. If the tokenizer does not, change general.name in the file.",
            *obstacles,
        ]
    return RuntimeAudit(tested.groups, tested.examples, vocabulary.NAME, obstacles)


def _without_letters(batches: Batches, letters: set[str]) -> Batches:
    for name, texts in batches:
        yield name, [text for text in texts if letters.isdisjoint(in_byte_alphabet(text.encode()))]


def _audit(
    description: Description, encode: Encode, names: Mapping[int, str], batches: Batches
) -> Audit:
    expected = Contender(batch_encoder(build_any(description)), token_names(description))
    actual = Contender(encode, defaultdict(lambda: "(no token)", names))
    return audit(expected, actual, batches)


def _explain(
    tested: Audit,
    unproved: list[str],
    description: Description,
    runtime: str,
    runtime_specials: Iterable[str],
) -> list[str]:
    """The obstacle behind a text that differs, or behind a counter-example of the proof."""
    text = tested.examples[0].text if tested.examples else None
    cause = None if text is None else _cause_in_text(text, description, runtime, runtime_specials)
    if cause is None and unproved:
        return [_other_merges(unproved[0], description, runtime)]
    if text is None:
        return []
    cause = cause or (
        f"{runtime} prepares or cuts it otherwise. Use a pipeline that it has built in, such as "
        "the default one of --preset byte-level or of --model bpe."
    )
    return [f"The text {text!r} gets other ids. {cause}"]


def _other_merges(string: str, description: Description, runtime: str) -> str:
    shown = Pipeline.from_description(description).spelling.shown(string)
    return (
        f"{runtime} merges {shown!r} otherwise than the tokenizer does, so the ranks, scores or "
        "merges of the file do not follow its merge list. They can if the ids are in the order of "
        "the merges, as `train` and `convert` write them."
    )


def _cause_in_text(
    text: str, description: Description, runtime: str, runtime_specials: Iterable[str]
) -> str | None:
    for token in description["added_tokens"]:
        if token["content"] in text:
            return (
                f"{runtime} matches an added token such as {token['content']!r} as it is typed, "
                "strips nothing beside it, and treats the text after it as a new text. Give the "
                "token no lstrip, rstrip, single_word or normalized, and leave legacy true."
            )
    for token in runtime_specials:
        if token in text:
            return (
                f"{runtime} takes {token!r} for an added token, and so begins a new text after it, "
                "with any prefix. Train without a prefix, or without that symbol."
            )
    return None
