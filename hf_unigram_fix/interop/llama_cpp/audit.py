"""Comparing a tokenizer with a GGUF vocabulary: by ids, and by all else that a user notices.

Both sides match special tokens in the text.
"""

from collections.abc import Iterator
from dataclasses import replace
from itertools import chain
from pathlib import Path

from ...errors import InputError, warn
from ...hf.byte_level import in_byte_alphabet
from ...hf.description import SPACE_MARK, Description, token_ids, token_names
from ...hf.folder import Folder
from ...hf.models import is_bpe
from ...hf.references import tokens_around_text
from ...hf.splits import GREEDY, USER_DEFINED, pieces_isolated_as
from ...hf.typed_marks import exceptions_in, tokens_of_typed_marks, typed_mark_exception
from ...reports.audit import Audit
from ..byte_level import dropped_letters, note_on_dropped_bytes
from ..compare_ids import Batches, Contender, compare_ids, explain
from ..merge_proof import differences_from_merges, differences_from_scores
from ..opened import OpenedTokenizer
from ..probes import probes_for
from .chat import may_add_to_chats, wrong_chat_template
from .encoder import llama_cpp_encoder, merges_in_force, scores_in_force
from .export import nearest_vocabulary
from .files import GgufFile
from .fitting import without_rowless_tokens
from .metadata import role_key
from .patterns import BUILT_IN
from .printing import wrong_printing
from .stopping import wrong_stops
from .vocabulary import BYTE_BPE, NAME, ROLES, SCORED_BPE, Vocabulary, is_padding, is_same_token

_REMEDY = "Replace the file's tokenizer with `export --into`."


def audit_gguf_file(path: Path, tokenizer: OpenedTokenizer, more_texts: Batches) -> Audit:
    theirs = GgufFile(path).vocabulary()
    if theirs.has_weights:
        tokenizer = without_rowless_tokens(tokenizer, len(theirs.tokens))
    warn_of_dropped_bytes(tokenizer)
    try:
        ours, obstacles = nearest_vocabulary(tokenizer)
    except InputError as error:
        return audit_vocabulary(tokenizer, theirs, [str(error)], more_texts)
    return audit_vocabulary(
        tokenizer, theirs, _other_settings(theirs, ours) + obstacles, more_texts
    )


def audit_vocabulary(
    tokenizer: OpenedTokenizer,
    vocabulary: Vocabulary,
    known_obstacles: list[str],
    more_texts: Batches = (),
) -> Audit:
    """`known_obstacles` are those that show in the settings."""
    description = tokenizer.description
    actual = Contender(llama_cpp_encoder(vocabulary), dict(enumerate(vocabulary.tokens)))
    unproved = _counter_examples(vocabulary, description)
    probes = probes_for(description, unproved, vocabulary.charsmap)
    batches: Batches = chain([("probes", probes)], more_texts)
    dropped = dropped_letters(tokenizer)
    if dropped:
        batches = _without_letters(batches, dropped)
    spaces_in_added_tokens = _has_spaces_in_added_tokens(tokenizer, vocabulary)
    if spaces_in_added_tokens:
        batches = _without_typed_marks(batches)
    tested = compare_ids(Contender.of(description), actual, batches)

    obstacles = known_obstacles + _wrong_fields(vocabulary, tokenizer)
    obstacles = obstacles or explain(tested, unproved, description, NAME, vocabulary.special_ids())
    if tested.differing and vocabulary.ids_that_strip():
        obstacles = [
            f"For a model with the name {vocabulary.model_name!r}, llama.cpp drops the whitespace "
            "after a special token. If the tokenizer does not, change general.name in the file.",
            *obstacles,
        ]
    of_marks = exceptions_in(NAME, description)
    if spaces_in_added_tokens:
        of_marks = (typed_mark_exception(NAME),)
    exceptions = (*of_marks, *_limits(vocabulary, tokenizer.folder))
    return replace(tested, runtime=NAME, obstacles=obstacles, exceptions=exceptions)


def _limits(vocabulary: Vocabulary, folder: Folder) -> Iterator[str]:
    """What no file could do better."""
    built_in = BUILT_IN.get(vocabulary.pattern_name) if vocabulary.type == BYTE_BPE else None
    if built_in is not None and built_in.recurses:
        yield (
            "With this pattern, llama.cpp crashes on about 25,000 characters that the pattern does "
            "not cut, such as words without any punctuation or line end between them."
        )
    if _ids_to_add(vocabulary, folder) != _ids_around(folder):
        yield (
            "llama.cpp adds the same tokens to a plain text as to a chat prompt. The file suits "
            "chats, so type the start or end token into a plain text yourself."
        )


def warn_of_dropped_bytes(tokenizer: OpenedTokenizer) -> None:
    """`audit_vocabulary` leaves out the texts with such bytes."""
    note = note_on_dropped_bytes(tokenizer)
    if note:
        warn(note)


def _without_letters(batches: Batches, letters: set[str]) -> Batches:
    for name, texts in batches:
        yield name, [text for text in texts if letters.isdisjoint(in_byte_alphabet(text.encode()))]


def _has_spaces_in_added_tokens(tokenizer: OpenedTokenizer, vocabulary: Vocabulary) -> bool:
    """llama.cpp matches such a token either on spaces or on typed marks, and never on both."""
    if tokenizer.spelling.is_byte_level:
        return False
    has_spaces = any(" " in token for token in vocabulary.special_ids())
    return has_spaces or bool(tokens_of_typed_marks(tokenizer.description))


def _without_typed_marks(batches: Batches) -> Batches:
    for name, texts in batches:
        yield name, [text for text in texts if SPACE_MARK not in text]


def _wrong_fields(vocabulary: Vocabulary, tokenizer: OpenedTokenizer) -> list[str]:
    """A sentence for each field that does not say what the tokenizer says."""
    folder = tokenizer.folder
    findings = [
        _wrong_token(vocabulary, folder.description) or wrong_printing(vocabulary, tokenizer),
        _wrong_tokens_around_text(vocabulary, folder),
        *(_wrong_role(vocabulary, folder, role) for role in ROLES),
        wrong_stops(vocabulary, tokenizer),
        wrong_chat_template(vocabulary, folder),
    ]
    return [finding for finding in findings if finding]


def _other_settings(theirs: Vocabulary, ours: Vocabulary) -> list[str]:
    """Where a file chooses another algorithm than `export` would, for the same tokenizer."""
    if theirs.type != ours.type:
        return [
            f"tokenizer.ggml.model is {theirs.type!r}, which is another algorithm than the "
            f"tokenizer's. The nearest is {ours.type!r}. {_REMEDY}"
        ]
    findings = []
    if theirs.type == BYTE_BPE:
        known = BUILT_IN.get(theirs.pattern_name)
        if known is not None and known.patterns != BUILT_IN[ours.pattern_name].patterns:
            findings.append(
                f"tokenizer.ggml.pre is {theirs.pattern_name!r}, and the nearest to the "
                f"tokenizer's pattern is {ours.pattern_name!r}. {_REMEDY}"
            )
        return findings

    if len(set(theirs.scores)) < len(set(ours.scores)) / 2:
        findings.append(
            f"tokenizer.ggml.scores has {len(set(theirs.scores)):,} distinct values for "
            f"{len(theirs.tokens):,} tokens, so the order of the pieces is lost. {_REMEDY}"
        )
    if theirs.add_space_prefix != ours.add_space_prefix:
        findings.append(
            f"tokenizer.ggml.add_space_prefix is {theirs.add_space_prefix}, and the tokenizer "
            f"needs {ours.add_space_prefix}. {_REMEDY}"
        )
    return findings


def _wrong_token(vocabulary: Vocabulary, description: Description) -> str | None:
    """The file may have more ids, to pad the embeddings, but only unused ones."""
    names = token_names(description)
    if max(names) >= len(vocabulary.tokens):
        return (
            f"tokenizer.ggml.tokens has {len(vocabulary.tokens):,} tokens, and the tokenizer "
            f"{max(names) + 1:,}."
        )
    for id_, token in enumerate(vocabulary.tokens):
        name = names.get(id_, "")
        if not is_same_token(token, name) and not is_padding(token, vocabulary.token_types[id_]):
            ours = repr(name) if name else "none"
            return f"tokenizer.ggml.tokens has {token!r} at the id {id_}, and the tokenizer {ours}."
    return None


def _ids_around(folder: Folder) -> tuple[list[int], list[int]]:
    """The ids that the tokenizer puts before a text and after it."""
    ids = token_ids(folder.description)
    before, after = tokens_around_text(folder.description)
    return [ids.get(token, -1) for token in before], [ids.get(token, -1) for token in after]


def _ids_to_add(vocabulary: Vocabulary, folder: Folder) -> tuple[list[int], list[int]]:
    """Those of them that llama.cpp should add. A model must add none that its chat prompts lack."""
    before, after = _ids_around(folder)
    if not vocabulary.has_weights:
        return before, after
    may_add_bos, may_add_eos = may_add_to_chats(vocabulary, folder)
    return before if may_add_bos else [], after if may_add_eos else []


def _wrong_tokens_around_text(vocabulary: Vocabulary, folder: Folder) -> str | None:
    before, after = _ids_to_add(vocabulary, folder)
    theirs = vocabulary.ids_around_text()
    if theirs == (before, after):
        return None
    is_for_chats = (before, after) != _ids_around(folder)
    owner = "its chat prompts need" if is_for_chats else "the tokenizer"
    return (
        f"llama.cpp puts the ids {theirs[0]} before a text and {theirs[1]} after it "
        f"(add_bos_token, add_eos_token), and {owner} {before} and {after}."
    )


def _wrong_role(vocabulary: Vocabulary, folder: Folder, role: str) -> str | None:
    token = folder.roles().get(f"{role}_token")
    if token is None:
        return None
    id_ = token_ids(folder.description)[token]
    their_id = vocabulary.role_ids.get(role)
    if their_id == id_ or (their_id is None and role not in ("bos", "eos")):
        return None
    return f"{role_key(role)} is {their_id}, and the tokenizer's {token!r} has {id_}."


def _counter_examples(vocabulary: Vocabulary, description: Description) -> list[str]:
    """Strings that llama.cpp merges otherwise than the tokenizer's merge list, if it has one."""
    model = description["model"]
    if not is_bpe(model):
        return []
    if vocabulary.type == BYTE_BPE:
        theirs = merges_in_force(vocabulary)
        return differences_from_merges(
            model["merges"], theirs, [*model["vocab"], *vocabulary.tokens]
        )
    if vocabulary.type == SCORED_BPE:
        # These never reach the merges, so only the probes can tell whether they come out alike.
        taken_first = _isolated_pieces(description) | vocabulary.special_ids().keys()
        scores = scores_in_force(vocabulary)
        mergeable = {piece: score for piece, score in scores.items() if piece not in taken_first}
        return differences_from_scores(model["merges"], mergeable)
    return []


def _isolated_pieces(description: Description) -> set[str]:
    return {
        *pieces_isolated_as(GREEDY, description),
        *pieces_isolated_as(USER_DEFINED, description),
    }
