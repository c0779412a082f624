"""Counting words with the pipeline of `tokenizers` itself.

A *word reader* runs the pipeline inside a tokenizer, with a model from which the words can be read.
The way to read them differs between 0.23 and 1.x.
"""

import json
from abc import ABC, abstractmethod
from collections import Counter
from collections.abc import Mapping, Sequence
from itertools import chain

import numpy as np
import tokenizers

from ..conventions import BYTE_PIECES
from ..kernels.arrays import Ids
from .byte_level import in_byte_alphabet
from .compat import CUSTOM, EMPTY_MODEL, IS_VERSION_1, batch_encoder, build
from .description import FORMAT_2, Description, Step, new_description, with_loaded_ids
from .models import BPE, ModelJson, numbered, word_level_model
from .pipeline import Pipeline
from .single_steps import step_runner


class WordReader(ABC):
    @abstractmethod
    def count(self, texts: Sequence[str]) -> Mapping[str, int]:
        """How often each word occurs in `texts`.

        Added tokens are not words, unless the pipeline `counts_added_tokens`.
        """


def word_reader(pipeline: Pipeline) -> WordReader:
    """The word reader for the installed version of `tokenizers`."""
    return _ByteReader(pipeline) if IS_VERSION_1 else _TrainerReader(pipeline)


def keeps_spaces(pipeline: Pipeline) -> bool:
    """Whether the words still hold the spaces between them. BERT's pipeline drops those."""
    letters = "".join(word_reader(pipeline).count(["a b"]))
    return any(space in letters for space in pipeline.spelling.spaces)


class _TrainerReader(WordReader):
    """On 0.23 a WordLevel trainer collects the words, and its pickled state lists them.

    `pre_tokenize_str` is slower, and loses the offsets that Metaspace(first) depends on.
    """

    _UNREACHABLE_COUNT = 1 << 62  # As the minimum, it keeps every word out of the trained model.

    def __init__(self, pipeline: Pipeline) -> None:
        self._tokenizer = _with_pipeline(word_level_model({}, unk_token=""), pipeline)
        # A model without pieces drops every word, so this tokenizer gives only the added tokens.
        self._token_finder = _with_pipeline(EMPTY_MODEL, pipeline)

        self._counts_added_tokens = pipeline.counts_added_tokens
        normalizer = self._tokenizer.normalizer
        self._added_words = set()
        for token in pipeline.description["added_tokens"] or ():
            word = token["content"]
            if normalizer and token["normalized"]:
                word = normalizer.normalize_str(word)
            self._added_words.add(word.strip())  # A token may take the spaces around it along.

    def count(self, texts: Sequence[str]) -> Mapping[str, int]:
        trainer = tokenizers.trainers.WordLevelTrainer(
            vocab_size=0, min_frequency=self._UNREACHABLE_COUNT, show_progress=False
        )
        self._tokenizer.train_from_iterator([list(texts)], trainer)
        counts: dict[str, int] = json.loads(trainer.__getstate__())["WordLevelTrainer"]["words"]
        counts.pop("", None)
        if self._counts_added_tokens or self._added_words.isdisjoint(map(str.strip, counts)):
            return counts

        # The trainer is handed the added tokens as if they were words. The same text can also be a
        # real word, as where a `single_word` token stands inside a longer word.
        encodings = self._token_finder.encode_batch(list(texts))
        added = Counter(chain.from_iterable(encoding.tokens for encoding in encodings))
        return Counter(counts) - added


def _with_pipeline(model: ModelJson, pipeline: Pipeline) -> tokenizers.Tokenizer:
    parts = {part: None if step == CUSTOM else step for part, step in pipeline.description.items()}
    parts["added_tokens"] = with_loaded_ids(parts["added_tokens"] or (), model)
    tokenizer = build(new_description(model, **parts))
    for name, part in pipeline.custom.items():
        setattr(tokenizer, name, part)
    return tokenizer


class _ByteReader(WordReader):
    """On 1.x a BPE model without merges gives the bytes of each word, and a NUL as its suffix.

    So the byte piece of NUL marks the end of a word. A NUL of the text is told from it by two more
    pieces: one for a NUL inside a word, and one for a NUL that ends a word and has the suffix.
    """

    _SUFFIX = "\0"
    _PIECES = (*BYTE_PIECES, "\0", "\0" + _SUFFIX)

    # UTF-8 never has the bytes 0xFE and 0xFF, so they can stand for the ends of words.
    _END = b"\xff"
    _NUL_AND_END = b"\xfe"
    # The byte that stands for each of the pieces.
    _BYTE_OF_ID = np.frombuffer(_END + bytes(range(1, 256)) + b"\0" + _NUL_AND_END, np.uint8)

    def __init__(self, pipeline: Pipeline) -> None:
        parts = dict(_native_parts(pipeline))
        self._byte_level = parts.pop("byte_level")
        model = {
            "type": BPE,
            "vocab": numbered(self._PIECES),
            "merges": [],
            "byte_level": False,  # `count` turns bytes into letters itself.
            "byte_fallback": True,
            "end_of_word_suffix": self._SUFFIX,
        }
        added_tokens = with_loaded_ids(pipeline.description["added_tokens"], model)
        description = new_description(model, **parts, version=FORMAT_2, added_tokens=added_tokens)
        self._encode = batch_encoder(build(description))
        self._word_of_added_id = {}
        if pipeline.counts_added_tokens:
            self._word_of_added_id = _added_tokens_as_words(pipeline, added_tokens)

    def count(self, texts: Sequence[str]) -> Mapping[str, int]:
        ids = np.fromiter(chain.from_iterable(self._encode(texts)), np.int32)
        is_added = ids >= len(self._PIECES)
        words = Counter(self._words_of(ids[~is_added]))
        if self._word_of_added_id:
            words.update(self._word_of_added_id[id_] for id_ in ids[is_added].tolist())
        return words

    def _words_of(self, ids: Ids) -> dict[str, int]:
        data = self._BYTE_OF_ID[ids].tobytes()
        data = data.replace(self._NUL_AND_END, b"\0" + self._END)
        counts = Counter(data.split(self._END)[:-1])  # Nothing follows the last word's end.
        if self._byte_level:
            return {in_byte_alphabet(word): count for word, count in counts.items()}
        return {word.decode(): count for word, count in counts.items()}


def _added_tokens_as_words(pipeline: Pipeline, tokens: Sequence[Step]) -> dict[int, str]:
    """By id: the text that each added token matches."""
    normalize = step_runner(normalizer=pipeline.description.get("normalizer"))
    words = {}
    for token in tokens:
        content = token["content"]
        words[token["id"]] = normalize([content])[0] if token["normalized"] else content
    return words


def _native_parts(pipeline: Pipeline) -> Description:
    """`pipeline.native`. If the pipeline came from a description, 1.x converts that first."""
    if pipeline.native is not None:
        return pipeline.native
    parts: Description = pipeline.description | {"added_tokens": []}
    tokenizer = build(new_description(EMPTY_MODEL, **parts))
    return Pipeline.from_tokenizer(tokenizer).native or {}
