"""From the flags of SentencePiece's trainer to its two files, by way of our own learners."""

import os
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import replace
from typing import Any

from ..conventions import BOUNDARY
from ..corpus.piece_rules import PieceRules
from ..corpus.sentences import first_of, sample_of, sentences_of, words_of_sentences
from ..corpus.tally import Tally
from ..errors import InputError
from ..files import check_output, write_folder
from ..kernels.workers import usable_cores
from ..learning.layout import Layout
from ..learning.learn import words_to_train_on
from ..learning.learn_bpe import learn_bpe, learn_characters
from ..learning.learn_unigram import learn_unigram
from ..learning.options import AUTO, Training
from ..progress import progress_bar
from ..read.blocks import iterator_blocks
from ..read.options import Reading
from ..read.sources import Source, find_sources
from ..read.texts import FileCorpus, read_blocks
from ..spm.charsmap import compile_charsmap
from ..spm.flags import Specs, read_flags
from ..spm.meta_pieces import meta_pieces
from ..spm.model import ALGORITHMS, PIECE_RULES, Kind, Model
from ..spm.normalizer import build_normalizer
from ..unigram.engine import Vocabulary

# SentencePiece trains on a file with a few undecodable bytes, so those lines are only reported.
_READING = Reading(text_unit="sentence", verbatim=True, skip_bad_records=True)


def _stripped(sentences: Iterable[Any]) -> Iterator[str]:
    for number, one in enumerate(sentences, 1):
        if not isinstance(one, str | bytes):
            raise TypeError(f"Item {number} of sentence_iterator is {type(one).__name__}, not str.")
        yield (one.decode(errors="replace") if isinstance(one, bytes) else one).rstrip("\r\n")


def _threads(flags: Specs) -> int:
    return min(int(flags.model.trainer_spec.num_threads), usable_cores())


def _words(
    flags: Specs, sources: list[Source], sentences: Iterable[Any] | None, cut: PieceRules
) -> Tally:
    spec, normalizing = flags.model.trainer_spec, flags.model.normalizer_spec
    bare = Model(
        "unigram",
        [],
        [],
        [],
        charsmap=normalizing.precompiled_charsmap,
        add_dummy_prefix=normalizing.add_dummy_prefix,
        remove_extra_whitespaces=normalizing.remove_extra_whitespaces,
        whitespace_as_suffix=spec.treat_whitespace_as_suffix,
    )
    total = sum(source.size or 0 for source in sources) or None
    with progress_bar(not flags.quiet, "Counting", total, unit="B" if sources else "it") as advance:
        from_files = read_blocks(FileCorpus(sources, _READING), advance)
        blocks = from_files if sentences is None else iterator_blocks(_stripped(sentences), advance)
        batches = sentences_of(
            blocks,
            lines=sentences is None,
            tsv=spec.input_format == b"tsv",
            longest=spec.max_sentence_length,
        )
        if size := spec.input_sentence_size:
            batches = (
                sample_of(batches, size, flags.random_seed)
                if spec.shuffle_input_sentence
                else first_of(batches, size)
            )
        return words_of_sentences(batches, build_normalizer(bare), cut, _threads(flags))


def _training(flags: Specs) -> Training:
    spec = flags.model.trainer_spec
    has_seed_size = spec.HasField("seed_sentencepiece_size")
    coverage = 1.0 if spec.use_all_vocab else spec.character_coverage
    return Training(
        vocab_size=2**31 if spec.use_all_vocab else spec.vocab_size,
        show_progress=not flags.quiet,
        initial_alphabet=spec.required_chars.decode().replace(" ", "▁").replace("\0", ""),
        shrinking_factor=spec.shrinking_factor,
        max_piece_length=spec.max_sentencepiece_length,
        n_sub_iterations=spec.num_sub_iterations,
        seed_size=spec.seed_sentencepiece_size if has_seed_size else None,
        character_coverage=AUTO if spec.auto_character_coverage else coverage,
        num_threads=_threads(flags),
    )


def _learned(
    flags: Specs, sources: list[Source], sentences: Iterable[Any] | None, reserved: list[str]
) -> Vocabulary:
    spec, training = flags.model.trainer_spec, _training(flags)
    kind = ALGORITHMS[spec.model_type]
    rules = PieceRules(
        **{name: getattr(spec, name) for name in PIECE_RULES}, open_edges=spec.split_by_whitespace
    )
    cut_out = [*reserved, *filter(None, [spec.pretokenization_delimiter.decode()])]
    # Counting cuts between words only, and not even there if a symbol has a space.
    by_words = rules.split_by_whitespace and not any("▁" in token for token in cut_out)
    spaces = replace(
        rules, split_by_unicode_script=False, split_digits=False, split_by_whitespace=by_words
    )
    tally = _words(flags, sources, sentences, spaces).without(
        cut_out, "" if kind == "unigram" else BOUNDARY
    )
    tally = words_to_train_on(rules.cut(tally.without(["\0"])))
    layout = Layout(reserved, [], [], spec.unk_piece.decode(), spec.byte_fallback, [], False)
    if kind == "unigram":
        pieces = learn_unigram(tally, layout, rules, training, lossless=False)
        return sorted(pieces, key=lambda entry: (-entry[1], entry[0]))
    if kind == "char":
        return learn_characters(tally, len(reserved), training)
    names, _ = learn_bpe(tally, layout, rules, training, lossless=False, byte_level=False)
    return [(name, -float(rank)) for rank, name in enumerate(names)]


def _fill(model: Any, placed: dict[int, tuple[str, Kind]], learned: Vocabulary) -> None:
    spec, size = model.trainer_spec, len(placed) + len(learned)
    is_hard = spec.hard_vocab_limit and ALGORITHMS[spec.model_type] != "char"
    if size <= max(placed, default=0) or (is_hard and size < spec.vocab_size):
        raise InputError(
            f"vocab_size={spec.vocab_size} is too high for this corpus. Set it to a value <= {size}"
            + (
                ", or pass hard_vocab_limit=false."
                if size > max(placed, default=0)
                else ", and the special ids below it."
            )
        )
    spec.vocab_size, waiting = size, iter(learned)
    for id_ in range(size):
        if id_ in placed:
            model.pieces.add(piece=placed[id_][0].encode(), score=0.0, type=int(placed[id_][1]))
        else:
            piece, score = next(waiting)
            model.pieces.add(piece=piece.encode(), score=score)


def spm_train(
    given: Mapping[str, object],
    sentences: Iterable[Any] | None = None,
    writer: Any = None,
    normalizer: Any = None,
) -> int:
    """Write PREFIX.model and PREFIX.vocab, or the model to `writer`. Returns its size."""
    model = (flags := read_flags(given)).model
    spec, prefix = model.trainer_spec, os.fsdecode(model.trainer_spec.model_prefix)
    if bool(spec.input) == (sentences is not None):
        raise InputError("Give the corpus as either input or sentence_iterator.")
    if not prefix and writer is None:
        raise InputError("Give model_prefix, for PREFIX.model and PREFIX.vocab, or model_writer.")
    sources = find_sources(list(map(os.fsdecode, spec.input)), "text") if spec.input else []
    for suffix in (".model", ".vocab") if prefix else ():
        check_output(
            prefix + suffix, folder=False, inputs=[source.local_path for source in sources]
        )
    if normalizer is not None:
        model.normalizer_spec.ParseFromString(normalizer.serialized_normalizer_spec())
    for one in (model.normalizer_spec, model.denormalizer_spec):
        if (one.name or one.normalization_rule_tsv) and not one.precompiled_charsmap:
            one.precompiled_charsmap = compile_charsmap(
                one.name.decode(), one.normalization_rule_tsv.decode()
            )
            one.name = b"user_defined" if one.normalization_rule_tsv else one.name

    placed = meta_pieces(spec)
    reserved = [piece for piece, _ in placed.values()]
    _fill(model, placed, _learned(flags, sources, sentences, reserved))
    if writer is not None:
        writer.write(model.SerializeToString())
    if prefix:
        scored = spec.vocabulary_output_piece_score
        vocab = b"".join(one.piece + b"\t%g" % one.score * scored + b"\n" for one in model.pieces)
        folder, name = os.path.split(prefix)
        write_folder(
            folder or ".", {f"{name}.model": model.SerializeToString(), f"{name}.vocab": vocab}
        )
    return len(model.pieces)
