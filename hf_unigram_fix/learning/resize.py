"""From a tokenizer and a corpus to a larger or smaller vocabulary.

This is the part that every kind of model shares: finding the tokens that must stay, and counting
the words. The kind then chooses its pieces and writes its model.
"""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any, NamedTuple

from ..conventions import BYTE_PIECES
from ..corpus.gather import gather_words
from ..corpus.options import FOLDER_SAMPLE_MB, Counting
from ..corpus.piece_rules import EarlyCut, PieceRules
from ..errors import InputError, check_text
from ..hf.compat import batch_encoder, build
from ..hf.config import training_settings
from ..hf.description import Description, token_ids, token_names
from ..hf.folder import Folder
from ..hf.models import unknown_token
from ..hf.phrases import allows_phrases
from ..hf.pipeline import Pipeline
from ..hf.references import referenced_tokens, with_references_by_id
from ..kernels.arrays import pack_strings
from ..read.texts import Corpus
from .jobs import ResizeJob
from .kinds import resizable_kind
from .kinds.base import ResizableKind
from .last_ids import with_final_ids
from .layout import whole_word_tokens
from .learn import words_to_train_on
from .pipeline_rules import piece_rules_for
from .resize_outcome import count_tokens, warn_of_limits
from .sizes import warn_if_short
from .template import sample_record

_SAMPLE_MB_OF_RUNS = 25  # Runs of words hardly repeat, and fewer of them will do.


class ResizedVocabulary(NamedTuple):
    description: Description
    old_to_new: dict[int, int]  # The new id of each old token that stays, by its old id.
    tokens_before: int  # How many tokens the corpus takes with the old vocabulary.
    tokens_after: int
    record: dict[str, Any]  # What the new config gets, if the words were sampled.


def resize_vocabulary(
    folder: Folder,
    corpus: Corpus,
    counting: Counting,
    vocab_size: int,
    kept_texts: Sequence[str],
    keywords: Mapping[str, Any],
) -> ResizedVocabulary:
    """The tokenizer of `folder` with `vocab_size` tokens.

    The `kept_texts` are encoded in the same tokens as before. `keywords` are those of `resize`.
    """
    kind = resizable_kind(folder.description["model"])
    kind.check_model(folder.description["model"])
    recorded = training_settings(folder.config)
    training = kind.options(
        vocab_size=vocab_size,
        max_piece_length=recorded.get("max_piece_length", kind.options.max_piece_length),
        num_threads=counting.num_threads,
        show_progress=counting.show_progress,
    )

    description = with_references_by_id(folder.description)
    tokens = _tokens_by_id(kind, description)
    reserved = _reserved_tokens(kind, description) & set(tokens)
    if reserved == set(tokens):
        raise InputError("The tokenizer has no learned pieces yet. Train it instead.")

    pipeline = Pipeline.from_description(kind.pipeline_for_resizing(description))
    given = {name: value for name, value in keywords.items() if value is not None}
    rules = piece_rules_for(pipeline, recorded | given)
    # The old phrases are judged on whole runs of words, and the new pieces stay within words.
    has_phrases = allows_phrases(description)
    if has_phrases:
        rules = replace(rules, split_by_whitespace=True)
    keep = "".join(keywords.get("keep") or "")
    check_text("keep", [keep])
    kept_encodings = _encode(description, tokens, kept_texts)

    early_cut = None
    if rules and not has_phrases and kind.can_cut_words(pipeline.spelling):
        early_cut = _cut_between_old_pieces(rules, tokens, reserved)
    counting = counting.with_default_sample(_SAMPLE_MB_OF_RUNS if has_phrases else FOLDER_SAMPLE_MB)
    counted = gather_words(pipeline, corpus, counting, early_cut)
    words = counted.without(reserved - whole_word_tokens(description["added_tokens"]))
    words = words_to_train_on(words).with_losses_of(counted)

    job = ResizeJob(
        description=description,
        tokens=tokens,
        reserved=reserved,
        keep=keep,
        kept_encodings=kept_encodings,
        words=words,
        rules=rules,
        spelling=pipeline.spelling,
        training=training,
    )
    resized, old_to_new = with_final_ids(kind.resize(job), description)
    warn_if_short(len(resized["model"]["vocab"]), vocab_size)
    if vocab_size > len(tokens):
        warn_of_limits(job, resized)
    before, after = count_tokens(words, [description, resized])
    return ResizedVocabulary(resized, old_to_new, before, after, sample_record(counted))


def _encode(description: Description, tokens: list[str], texts: Sequence[str]) -> list[list[str]]:
    if not texts:
        return []
    encodings = batch_encoder(build(description))(texts)
    return [[tokens[id_] for id_ in ids] for ids in encodings]


def _cut_between_old_pieces(rules: PieceRules, tokens: list[str], reserved: set[str]) -> EarlyCut:
    """A cut at the piece rules, which saves most of the memory, and changes no encoding.

    An old piece may cross where new ones must not. A word that holds such a piece stays whole.
    """
    rules = replace(rules, only_scripts=(), allow_whitespace_only_pieces=True)
    pieces = [token for token in tokens if token and token not in reserved]
    _, part_counts = rules.cut_into_parts(pack_strings(pieces))
    crossing = [piece for piece, parts in zip(pieces, part_counts, strict=True) if parts > 1]
    return EarlyCut(rules, [*reserved, *crossing])


def _tokens_by_id(kind: ResizableKind[Any], description: Description) -> list[str]:
    token_at = token_names(description)
    skips_an_id = sorted(token_at) != list(range(len(token_at)))
    is_one_to_one = len(token_ids(description)) == len(token_at)
    if skips_an_id or not (is_one_to_one or kind.may_repeat_pieces):
        raise InputError("The tokenizer skips an id, or gives one twice. Mend its vocabulary.")
    return [token_at[id_] for id_ in range(len(token_at))]


def _reserved_tokens(kind: ResizableKind[Any], description: Description) -> set[str]:
    """The tokens that were not learned, and so are not for a corpus to judge."""
    model = description["model"]
    reserved = {token["content"] for token in description["added_tokens"]}
    reserved.update(referenced_tokens(description))
    reserved.add(unknown_token(model) or "")
    if model.get("byte_fallback"):
        reserved.update(BYTE_PIECES)
    return reserved | kind.fixed_pieces(description)
