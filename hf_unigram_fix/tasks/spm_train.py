"""Training with the flags of SentencePiece's trainer, and writing its two files.

The flags fill a `ModelProto`, whose `trainer_spec` is called `spec` here.
"""

import glob
import os
from collections.abc import Iterable, Iterator, Mapping
from itertools import pairwise
from typing import Any

from ..corpus.sentences import (
    first_sentences,
    sample_sentences,
    sentence_batches,
    words_of_sentences,
)
from ..corpus.tally import Tally
from ..errors import InputError
from ..files import check_output, write_folder
from ..learning.spm_pieces import SpmLearner
from ..progress import progress_bar
from ..read.blocks import iterator_blocks
from ..read.options import Reading
from ..read.sources import Source, find_sources
from ..read.texts import FileCorpus, read_blocks
from ..redaction import without_credentials
from ..spm.charsmap import compile_charsmap
from ..spm.flags import ParsedFlags, read_flags
from ..spm.meta_pieces import meta_pieces
from ..spm.model import ALGORITHMS, CHAR, UNIGRAM, Model, PieceType
from ..spm.normalizer import Normalizer, build_normalizer
from ..unigram.engine import Vocabulary

# SentencePiece trains on a file with a few undecodable bytes, so those lines are only reported.
_READING = Reading(text_unit="sentence", verbatim=True, skip_bad_records=True)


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
    sources = find_sources(paths, "text") if paths else []
    spec.input[:] = [os.fsencode(without_credentials(path)) for path in paths]  # It is saved.
    if prefix:
        inputs = [source.local_path for source in sources]
        check_output(f"{prefix}.model", folder=False, inputs=inputs)
        check_output(f"{prefix}.vocab", folder=False, inputs=inputs)

    _fill_in_charsmap(proto.normalizer_spec)
    _fill_in_charsmap(proto.denormalizer_spec)

    placed = meta_pieces(spec)
    learner = SpmLearner(flags, reserved=[piece for piece, _ in placed.values()])
    learned = learner.learn(_count_words(flags, sources, sentences, learner))
    _add_pieces(proto, placed, learned)

    if writer is not None:
        writer.write(proto.SerializeToString())
    if prefix:
        _write_files(proto, prefix)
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


def _count_words(
    flags: ParsedFlags, sources: list[Source], sentences: Iterable[Any] | None, learner: SpmLearner
) -> Tally:
    spec = flags.model.trainer_spec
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
        normalizer = _normalizer(flags.model)
        return words_of_sentences(batches, normalizer, learner.counting_rules, learner.threads)


def _as_strings(sentences: Iterable[Any]) -> Iterator[str]:
    for number, sentence in enumerate(sentences, 1):
        if isinstance(sentence, bytes):
            sentence = sentence.decode(errors="replace")
        elif not isinstance(sentence, str):
            raise TypeError(
                f"Item {number} of sentence_iterator is {type(sentence).__name__}, not str."
            )
        yield sentence.rstrip("\r\n")


def _normalizer(proto: Any) -> Normalizer:
    without_pieces = Model(
        algorithm=UNIGRAM,  # The algorithm makes no difference to the normalizer.
        pieces=[],
        scores=[],
        piece_types=[],
        charsmap=proto.normalizer_spec.precompiled_charsmap,
        add_dummy_prefix=proto.normalizer_spec.add_dummy_prefix,
        remove_extra_whitespaces=proto.normalizer_spec.remove_extra_whitespaces,
        whitespace_as_suffix=proto.trainer_spec.treat_whitespace_as_suffix,
    )
    return build_normalizer(without_pieces)


def _add_pieces(proto: Any, placed: dict[int, tuple[str, PieceType]], learned: Vocabulary) -> None:
    """Give the `placed` pieces their ids, and the `learned` ones the ids between, in order."""
    size = len(placed) + len(learned)
    _check_size(proto.trainer_spec, size, highest_placed_id=max(placed, default=0))
    proto.trainer_spec.vocab_size = size
    remaining = iter(learned)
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


def _write_files(proto: Any, prefix: str) -> None:
    if proto.trainer_spec.vocabulary_output_piece_score:
        lines = [b"%s\t%g\n" % (entry.piece, entry.score) for entry in proto.pieces]
    else:
        lines = [entry.piece + b"\n" for entry in proto.pieces]
    folder, name = os.path.split(prefix)
    files = {f"{name}.model": proto.SerializeToString(), f"{name}.vocab": b"".join(lines)}
    write_folder(folder or ".", files)
