"""Encoding as llama.cpp does, with special tokens matched in the text and none added."""

import string
from collections.abc import Sequence

from ...conventions import BYTE_PIECES
from ...errors import InputError
from ...hf.byte_level import BYTE_LEVEL_ALPHABET, BYTE_LEVEL_STEP
from ...hf.compat import Encode, batch_encoder, build
from ...hf.description import new_description, sequence, split
from ...hf.models import bpe_model, merges_within
from ...spm.encoder import Encoder
from ...spm.model import BPE, Model, PieceType
from ..probes import token_finder
from .patterns import BUILT_IN
from .unigram import byte_unigram_encoder, unigram_encoder
from .vocabulary import BYTE_BPE, BYTE_UNIGRAM, SCORED_BPE, UNIGRAM, Vocabulary

Fragment = str | int  # Some text, or the id of a special token.


def llama_cpp_encoder(vocabulary: Vocabulary) -> Encode:
    builders = {
        BYTE_BPE: _byte_bpe_encoder,
        SCORED_BPE: _scored_bpe_encoder,
        UNIGRAM: unigram_encoder,
        BYTE_UNIGRAM: byte_unigram_encoder,
    }
    encode_plain = builders[vocabulary.type](vocabulary)
    special_ids = vocabulary.special_ids()
    find_specials = token_finder(special_ids)
    ids_that_strip = vocabulary.ids_that_strip()

    def cut(text: str) -> list[Fragment]:
        specials = [(token, special_ids[token]) for token in find_specials(text)]
        specials.sort(key=lambda entry: (-len(entry[0].encode()), entry[1]))
        return _cut_at_specials(text, specials, ids_that_strip)

    def encode(texts: Sequence[str]) -> list[list[int]]:
        cut_texts = [cut(text) for text in texts]
        plain = [part for parts in cut_texts for part in parts if isinstance(part, str)]
        encoded = iter(encode_plain(plain))
        results = []
        for parts in cut_texts:
            ids: list[int] = []
            for part in parts:
                ids += next(encoded) if isinstance(part, str) else [part]
            results.append(ids)
        return results

    return encode


def _cut_at_specials(
    text: str, specials: list[tuple[str, int]], ids_that_strip: set[int]
) -> list[Fragment]:
    """Each token is taken out of the whole text in its turn, where `tokenizers` goes from the left.

    >>> _cut_at_specials("abcd.", [("bcd", 7), ("ab", 8)], ids_that_strip=set())
    ['a', 7, '.']
    """
    fragments: list[Fragment] = [text]
    for token, id_ in specials:
        finer: list[Fragment] = []
        for fragment in fragments:
            if isinstance(fragment, int):
                finer.append(fragment)
                continue
            first, *others = fragment.split(token)
            finer.append(first)
            for other in others:
                finer += [id_, other.lstrip(string.whitespace) if id_ in ids_that_strip else other]
        fragments = finer
    return [fragment for fragment in fragments if fragment != ""]


def _byte_bpe_encoder(vocabulary: Vocabulary) -> Encode:
    built_in = BUILT_IN.get(vocabulary.pattern_name)
    if built_in is None:
        raise InputError(
            f"The file names the pattern {vocabulary.pattern_name!r}, which this package does not "
            "know, so it cannot be checked. Compare the ids with llama-tokenize, or replace the "
            "file's tokenizer with `export --into`."
        )
    # llama.cpp drops a byte that has no token, but only after merging. So each gets a spare id.
    ids = vocabulary.ids()
    pieces = vocabulary.tokens + [letter for letter in BYTE_LEVEL_ALPHABET if letter not in ids]
    merges = merges_within(ids, map(list, merges_in_force(vocabulary)))
    model = bpe_model(pieces, merges, unk_token=None, byte_fallback=False)
    model["ignore_merges"] = built_in.takes_whole_words

    cuts = [split(pattern, "Isolated") for pattern in built_in.patterns]
    pre_tokenizer = sequence("pre_tokenizer", [*cuts, BYTE_LEVEL_STEP])
    encode = batch_encoder(build(new_description(model, pre_tokenizer=pre_tokenizer)))
    size = len(vocabulary.tokens)
    return lambda texts: [[id_ for id_ in ids if id_ < size] for ids in encode(texts)]


def merges_in_force(vocabulary: Vocabulary) -> list[tuple[str, str]]:
    """Of a merge that is listed twice, llama.cpp takes the first rank."""
    return list(dict.fromkeys(vocabulary.merges))


def scores_in_force(vocabulary: Vocabulary) -> dict[str, float]:
    """llama.cpp merges into a token of any type. Adding 0.0 makes -0.0 tie with 0.0, as there."""
    entries = zip(vocabulary.tokens, vocabulary.scores, strict=True)
    return {token: score + 0.0 for token, score in entries}


def _scored_bpe_encoder(vocabulary: Vocabulary) -> Encode:
    scores = scores_in_force(vocabulary)
    # The byte pieces stand a second time at the end, where they serve for byte fallback alone.
    model = Model(
        algorithm=BPE,
        pieces=[*scores, *BYTE_PIECES],
        scores=[*scores.values()] + [0.0] * len(BYTE_PIECES),
        piece_types=[PieceType.NORMAL] * len(scores) + [PieceType.BYTE] * len(BYTE_PIECES),
        byte_fallback=True,
        add_dummy_prefix=vocabulary.add_space_prefix,
    )
    ids = vocabulary.ids()
    unknown_id = vocabulary.role_ids.get("unk", 0)  # In truth, llama.cpp fails on a missing byte.
    final_ids = [ids.get(piece, unknown_id) for piece in model.pieces]
    encode = Encoder(model).encode_batch
    return lambda texts: [[final_ids[id_] for id_ in ids] for ids in encode(texts)]
