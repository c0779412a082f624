"""Training with the flags of SentencePiece's trainer, and writing its two files.

The flags fill a `ModelProto`, whose `trainer_spec` is called `spec` here.
"""

import glob
import os
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import replace
from itertools import pairwise
from typing import Any

from ..conventions import BOUNDARY
from ..corpus.options import Counting
from ..corpus.piece_rules import PieceRules
from ..corpus.sentences import (
    first_sentences,
    sample_sentences,
    sentence_batches,
    words_of_sentences,
)
from ..corpus.tally import Tally
from ..errors import InputError
from ..hf.compat import EMPTY_MODEL
from ..hf.description import SPACE_MARK, new_description
from ..hf.folder import Folder
from ..hf.pipeline import Pipeline
from ..kernels.workers import usable_cores
from ..outputs import formats
from ..outputs.file import FileOutput
from ..outputs.signature import PROTOBUF_FIELD, signed
from ..progress import progress_bar
from ..read.blocks import iterator_blocks
from ..read.options import Reading
from ..read.sources import Source, find_sources, no_output
from ..read.texts import FileCorpus, read_blocks
from ..redaction import without_credentials
from ..settings import AUTO, ModelKind, Settings
from ..spm.charsmap import compile_charsmap
from ..spm.flags import ParsedFlags, read_flags
from ..spm.meta_pieces import meta_pieces
from ..spm.model import ALGORITHMS, CHAR, PIECE_RULES, Normalization, PieceType
from ..spm.normalizer import build_normalizer
from ..training import driver
from ..training.kind import Learned
from ..training.layout import Layout
from ..training.plan import Plan
from ..training.sources import Sources

# SentencePiece trains on a file with a few undecodable bytes, so those lines are only reported.
_READING = Reading(text_unit="sentence", verbatim=True, skip_bad_records=True)
_NO_LIMIT = 2**31


def spm_train(
    given: Mapping[str, object],
    sentences: Iterable[Any] | None = None,
    writer: Any = None,
    normalizer: Any = None,
) -> int:
    """Write PREFIX.model and PREFIX.vocab, or the model to `writer`. Returns its number of pieces.

    Args:
        given: The flags, by name.
        sentences: Strings or bytes, in place of the flag `input`.
        writer: A binary stream.
        normalizer: A `sentencepiece.SentencePieceNormalizer`, in place of the flags for one.
    """
    normalizer_spec = None if normalizer is None else normalizer.serialized_normalizer_spec()
    flags = read_flags(given, normalizer_spec)
    proto = flags.model
    spec = proto.trainer_spec
    prefix = os.fsdecode(spec.model_prefix)
    if bool(spec.input) == (sentences is not None):
        raise InputError("Give the corpus as either input or sentence_iterator.")
    if not prefix and writer is None:
        raise InputError("Give model_prefix, for PREFIX.model and PREFIX.vocab, or model_writer.")

    paths = [os.fsdecode(path) for path in spec.input]
    _check_no_query_was_cut(paths)
    output = _output_files(prefix) if prefix else None
    is_output = output.is_earlier_result if output else no_output
    sources = find_sources(paths, "text", is_output) if paths else []
    spec.input[:] = [os.fsencode(without_credentials(path)) for path in paths]  # It is saved.
    if output:
        output.protect(source.local_path for source in sources)

    _fill_in_charsmap(proto.normalizer_spec)
    _fill_in_charsmap(proto.denormalizer_spec)

    placed = meta_pieces(spec)
    plan = _plan(flags, reserved=[piece for piece, _ in placed.values()])
    words = driver.count(plan, Sources([_count_words(flags, sources, sentences, plan)]))
    learned = driver.learn(plan, words)
    _add_pieces(proto, placed, learned)

    model = proto.SerializeToString() + PROTOBUF_FIELD
    piece_list = _list_of_pieces(proto)
    if writer is not None:
        writer.write(signed(model, [piece_list]))  # So both get the same bytes.
    if output:
        output.write(model, piece_list)
    return len(proto.pieces)


def _check_no_query_was_cut(paths: list[str]) -> None:
    """`input` is cut at commas. The rest of a URL's query must not be shown as a missing file."""
    for path, next_path in pairwise(paths):
        has_query = "://" in path and "?" in path
        if has_query and "://" not in next_path and not glob.glob(next_path):
            raise InputError(
                f"What follows {without_credentials(path)} in input is no file. If the address "
                "has a comma, write that as %2C."
            )


def _fill_in_charsmap(normalizer_spec: Any) -> None:
    """Compile the charsmap that the spec names, or that its TSV file lists."""
    name = normalizer_spec.name.decode()
    tsv_path = normalizer_spec.normalization_rule_tsv.decode()
    if normalizer_spec.precompiled_charsmap or not (name or tsv_path):
        return
    normalizer_spec.precompiled_charsmap = compile_charsmap(name, tsv_path)
    if tsv_path:
        normalizer_spec.name = b"user_defined"


def _plan(flags: ParsedFlags, reserved: list[str]) -> Plan:
    """`reserved` has the pieces that the flags place by id."""
    spec = flags.model.trainer_spec
    untrained = new_description(EMPTY_MODEL)  # The words come from SentencePiece's own normalizer.
    rule_flags = {name: getattr(spec, name) for name in PIECE_RULES}
    threads = min(int(spec.num_threads), usable_cores())
    return Plan(
        settings=_settings(spec),
        counting=Counting(num_threads=threads, show_progress=not flags.quiet),
        base=Folder(untrained),
        pipeline=Pipeline.from_description(untrained),
        layout=Layout(
            leading=reserved, unk_token=spec.unk_piece.decode(), byte_fallback=spec.byte_fallback
        ),
        rules=PieceRules(**rule_flags, open_edges=spec.split_by_whitespace),
    )


def _settings(spec: Any) -> Settings:
    """Unigram's options are checked whatever the algorithm is, as SentencePiece checks them."""
    coverage: float | str
    if spec.auto_character_coverage:
        coverage = AUTO
    elif spec.use_all_vocab:
        coverage = 1.0
    else:
        coverage = spec.character_coverage
    has_seed_size = spec.HasField("seed_sentencepiece_size")
    return Settings(
        model=ModelKind(ALGORITHMS[spec.model_type]),
        vocab_size=_NO_LIMIT if spec.use_all_vocab else spec.vocab_size,
        initial_alphabet=spec.required_chars.decode().replace(" ", SPACE_MARK).replace("\0", ""),
        character_coverage=coverage,
        max_piece_length=spec.max_sentencepiece_length,
        shrinking_factor=spec.shrinking_factor,
        n_sub_iterations=spec.num_sub_iterations,
        seed_size=spec.seed_sentencepiece_size if has_seed_size else None,
    )


def _count_words(
    flags: ParsedFlags, sources: list[Source], sentences: Iterable[Any] | None, plan: Plan
) -> Tally:
    """The words as SentencePiece's trainer gets them, without the reserved pieces."""
    spec = flags.model.trainer_spec
    cut_out = list(plan.layout.leading)  # No piece may hold one of these.
    if spec.pretokenization_delimiter:
        cut_out.append(spec.pretokenization_delimiter.decode())
    # Counting cuts only between words, and not even there if it could break a reserved piece.
    has_spaces = any(SPACE_MARK in token for token in cut_out)
    between_words = replace(
        plan.rules,
        split_by_unicode_script=False,
        split_digits=False,
        split_by_whitespace=plan.rules.split_by_whitespace and not has_spaces,
    )
    normalization = Normalization.of_spec(
        flags.model.normalizer_spec, spec.treat_whitespace_as_suffix
    )

    total = sum(source.size or 0 for source in sources) or None
    unit = "B" if sources else "it"
    with progress_bar(not flags.quiet, "Counting", total, unit) as advance:
        if sentences is None:
            blocks = read_blocks(FileCorpus(sources, _READING), advance)
        else:
            blocks = iterator_blocks(_as_strings(sentences), advance)
        batches = sentence_batches(
            blocks,
            lines=sentences is None,
            tsv=spec.input_format == b"tsv",
            longest=spec.max_sentence_length,
        )
        if spec.input_sentence_size and spec.shuffle_input_sentence:
            batches = sample_sentences(batches, spec.input_sentence_size, flags.random_seed)
        elif spec.input_sentence_size:
            batches = first_sentences(batches, spec.input_sentence_size)
        normalizer = build_normalizer(normalization)
        words = words_of_sentences(batches, normalizer, between_words, plan.counting.num_threads)

    # SentencePiece's BPE and char trainers count a mark for each piece that they cut out.
    mark = "" if plan.settings.model == ModelKind.UNIGRAM else BOUNDARY
    return words.without(cut_out, mark).without(["\0"])


def _as_strings(sentences: Iterable[Any]) -> Iterator[str]:
    for number, sentence in enumerate(sentences, 1):
        if isinstance(sentence, bytes):
            sentence = sentence.decode(errors="replace")
        elif not isinstance(sentence, str):
            raise TypeError(
                f"Item {number} of sentence_iterator is {type(sentence).__name__}, not str."
            )
        yield sentence.rstrip("\r\n")


def _add_pieces(proto: Any, placed: dict[int, tuple[str, PieceType]], learned: Learned) -> None:
    """Give the `placed` pieces their ids, and the `learned` ones the ids between, in order."""
    size = len(placed) + len(learned.pieces)
    _check_size(proto.trainer_spec, size, highest_placed_id=max(placed, default=0))
    proto.trainer_spec.vocab_size = size
    remaining = zip(learned.pieces, learned.scores, strict=True)
    for id_ in range(size):
        if id_ in placed:
            piece, piece_type = placed[id_]
            proto.pieces.add(piece=piece.encode(), score=0.0, type=int(piece_type))
        else:
            piece, score = next(remaining)
            proto.pieces.add(piece=piece.encode(), score=score)


def _check_size(spec: Any, size: int, highest_placed_id: int) -> None:
    too_high = (
        f"vocab_size={spec.vocab_size} is too high for this corpus. Set it to a value <= {size}"
    )
    if highest_placed_id >= size:
        raise InputError(f"{too_high}, and the special ids below it.")
    must_be_full = spec.hard_vocab_limit and ALGORITHMS[spec.model_type] != CHAR
    if must_be_full and size < spec.vocab_size:
        raise InputError(f"{too_high}, or pass hard_vocab_limit=false.")


def _output_files(prefix: str) -> FileOutput:
    return FileOutput(
        {
            f"{prefix}.model": formats.SENTENCEPIECE_MODEL,
            f"{prefix}.vocab": formats.SENTENCEPIECE_LIST,
        }
    )


def _list_of_pieces(proto: Any) -> bytes:
    """The content of PREFIX.vocab."""
    if proto.trainer_spec.vocabulary_output_piece_score:
        return b"".join(b"%s\t%g\n" % (entry.piece, entry.score) for entry in proto.pieces)
    return b"".join(entry.piece + b"\n" for entry in proto.pieces)
