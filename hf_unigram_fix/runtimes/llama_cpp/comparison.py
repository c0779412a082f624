"""Comparing a GGUF vocabulary with a tokenizer field by field, for what no text would show."""

from ...bridge.adapter import is_adapter
from ...hf.config import chat_templates
from ...hf.description import Description, token_ids, token_names
from ...hf.folder import Folder
from ...hf.models import is_bpe
from ...hf.references import frame_tokens
from ...hf.splits import GREEDY, USER_DEFINED, pieces_isolated_as
from ...spm.model import PieceType
from ..merge_proof import differences_from_merges, differences_from_scores
from .encoder import merges_in_force, scores_in_force
from .patterns import BUILT_IN
from .vocabulary import BYTE_BPE, SCORED_BPE, Vocabulary, is_same_token

_REMEDY = "Replace the file's tokenizer with `export --into`."


def wrong_fields(vocabulary: Vocabulary, folder: Folder) -> list[str]:
    """A sentence for each field that does not say what the tokenizer says."""
    findings = [
        _wrong_token(vocabulary, folder.description),
        _wrong_frame(vocabulary, folder.description),
        _wrong_role(vocabulary, folder, "bos"),
        _wrong_role(vocabulary, folder, "eos"),
        _wrong_chat_template(vocabulary, folder),
    ]
    return [finding for finding in findings if finding]


def other_settings(theirs: Vocabulary, ours: Vocabulary) -> list[str]:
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
        if not is_same_token(token, name) and vocabulary.token_types[id_] != PieceType.UNUSED:
            ours = repr(name) if name else "none"
            return f"tokenizer.ggml.tokens has {token!r} at the id {id_}, and the tokenizer {ours}."
    return None


def _wrong_frame(vocabulary: Vocabulary, description: Description) -> str | None:
    ids = token_ids(description)
    before, after = ([ids.get(token) for token in side] for side in frame_tokens(description))
    theirs = vocabulary.frame()
    if theirs == (before, after):
        return None
    return (
        f"llama.cpp puts the ids {theirs[0]} before a text and {theirs[1]} after it "
        f"(add_bos_token, add_eos_token), and the tokenizer {before} and {after}."
    )


def _wrong_role(vocabulary: Vocabulary, folder: Folder, role: str) -> str | None:
    token = folder.roles().get(f"{role}_token")
    if token is None:
        return None
    id_ = token_ids(folder.description)[token]
    their_id = vocabulary.role_ids.get(role)
    if their_id == id_:
        return None
    return f"tokenizer.ggml.{role}_token_id is {their_id}, and the tokenizer's {token!r} has {id_}."


def _wrong_chat_template(vocabulary: Vocabulary, folder: Folder) -> str | None:
    template = chat_templates(folder.config).get("default")
    if template is None or template.strip() == vocabulary.chat_templates.get("default", "").strip():
        return None
    return "tokenizer.chat_template is not the tokenizer's chat template."


def counter_examples(vocabulary: Vocabulary, description: Description) -> list[str]:
    """Strings that llama.cpp merges otherwise than the tokenizer's merge list, if it has one."""
    model = description["model"]
    if is_adapter(description) or not is_bpe(model):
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
