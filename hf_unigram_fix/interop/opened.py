"""What `open_tokenizer` gives: a tokenizer of any kind, and what other code needs to know of it.

Only this class looks whether the tokenizer is an adapter. Each answer is worked out on first use.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise
from typing import Any

from tokenizers import Tokenizer

from ..corpus.text_units import WordFinder, text_unit_of
from ..errors import InputError
from ..hf import models
from ..hf.affixes import PiecesAsText
from ..hf.compat import Encode, batch_decoder, batch_encoder, build
from ..hf.description import Description, is_adapter, new_description, token_ids, token_names
from ..hf.folder import Folder, TokenizerClass
from ..hf.location import Location
from ..hf.models import has_affixes, is_bpe, is_unigram
from ..hf.phrases import is_phrase
from ..hf.pipeline import Pipeline
from ..hf.spelling import Spelling
from ..hf.word_readers import word_reader
from ..kernels.arrays import pack_strings
from ..spm.model import Model
from .adapter.description import adapter_encoder
from .adapter.tokenizer import build_any

UNKNOWN_TO_AN_ADAPTER = -1
_WORDS_PER_BATCH = 10_000  # `tokenizers` takes a kilobyte for each until its batch is done.


@dataclass(frozen=True)
class OpenedTokenizer:
    folder: Folder
    name: str = "tokenizer"  # What reports call it.
    source: Location | None = None  # Where its files are, unless it is an object.

    # The files do not say all. A class of transformers supplies settings of its own, such as the
    # roles of tokens and the padding side, and may build another pipeline than the file has.
    loaded: Any = None  # The tokenizer of transformers, if there is one.
    as_loaded: Description | None = None  # What that runs, if it has the vocabulary of the file.
    named_class: TokenizerClass | None = None  # That of its config, if transformers is missing.

    # What it is

    @property
    def description(self) -> Description:
        return self.folder.description

    @cached_property
    def pipeline(self) -> Pipeline:
        return Pipeline.from_description(self.description)

    @cached_property
    def spelling(self) -> Spelling:
        return self.pipeline.spelling

    @property
    def is_standard(self) -> bool:
        """Whether `tokenizers` runs it without this package. If not, it is an adapter."""
        return not is_adapter(self.description)

    @property
    def inner_model(self) -> Model | None:
        """The SentencePiece model inside an adapter."""
        return None if self.is_standard else adapter_encoder(self.description).model

    @property
    def model_type(self) -> str:
        """The algorithm, by the name that `tokenizers` gives it, also inside an adapter."""
        if self.inner_model is None:
            return str(self.description["model"]["type"])
        return models.BPE if self.inner_model.is_bpe else models.UNIGRAM

    @property
    def has_byte_fallback(self) -> bool:
        if self.inner_model is not None:
            return self.inner_model.byte_fallback
        return self.spelling.uses_byte_pieces(self.description["model"].get("byte_fallback"))

    @property
    def has_plain_pieces(self) -> bool:
        """Whether it is Unigram or BPE, and its pieces have no affixes such as "##".

        Such a model encodes a stretch between two token edges as it would encode it alone.
        """
        is_subword = self.model_type in (models.UNIGRAM, models.BPE)
        return is_subword and not has_affixes(self.description["model"])

    @property
    def is_byte_level_bpe(self) -> bool:
        return (
            self.has_plain_pieces and self.model_type == models.BPE and self.spelling.is_byte_level
        )

    @property
    def model_name(self) -> str:
        """The kind of model, for people to read."""
        if not self.is_standard:
            return f"{self.model_type} in an adapter"
        if self.is_byte_level_bpe:
            return f"Byte-level {self.model_type}"
        return (
            f"{self.model_type} with byte fallback" if self.has_byte_fallback else self.model_type
        )

    def require_standard(self, purpose: str) -> None:
        """Refuse an adapter. `purpose` is like "resized"."""
        if not self.is_standard:
            raise InputError(
                f"An adapter cannot be {purpose}. Run `convert --standard` on its model first."
            )

    @cached_property
    def text_unit(self) -> str:
        return text_unit_of(self.folder, self.words_of)

    # Its tokens

    @cached_property
    def tokens(self) -> dict[int, str]:
        """The token of every id."""
        return token_names(self.description)

    @cached_property
    def unknown_id(self) -> int | None:
        return token_ids(self.description).get(
            models.unknown_token(self.description["model"]) or ""
        )

    @cached_property
    def shown(self) -> dict[int, str]:
        """Each token as reports show it, and as it is compared with those of other tokenizers."""
        as_text = PiecesAsText(self.description)
        typed = {token["content"] for token in self.description["added_tokens"]}  # They are text.
        return {
            id_: token if token in typed else as_text.shown(token)
            for id_, token in self.tokens.items()
        }

    @cached_property
    def phrase_ids(self) -> list[int]:
        """The pieces that join words, in the order of their ids."""
        typed = {token["id"] for token in self.description["added_tokens"]}
        return [
            id_
            for id_, piece in sorted(self.shown.items())
            if id_ not in typed and is_phrase(piece)
        ]

    # Running it

    @cached_property
    def encode(self) -> Encode:
        """A function that encodes a batch with nothing added, padded or cut off."""
        return batch_encoder(self._built)

    @cached_property
    def decode(self) -> Callable[[list[list[int]]], list[str]]:
        return batch_decoder(self._built)

    @cached_property
    def words_of(self) -> WordFinder:
        """A function that gives the words which the pipeline makes of some texts."""
        if self.is_standard:
            return word_reader(self.pipeline).count
        return adapter_encoder(self.description).normalized

    def encode_words(self, words: Sequence[str]) -> list[list[int]]:
        """The ids that the model gives each word or piece, with no pipeline."""
        if not self.is_standard:
            return self._encode_words_in_adapter(words)
        encodings = []
        for start in range(0, len(words), _WORDS_PER_BATCH):
            encodings += self._encode_by_model(words[start : start + _WORDS_PER_BATCH])
        return encodings

    @cached_property
    def _encode_by_model(self) -> Encode:
        model = self.description["model"]
        if is_bpe(model):
            model = model | {"dropout": None}
        elif is_unigram(model):  # Without an unknown id, it raises on a character that it lacks.
            model = model | {"unk_id": model.get("unk_id") or 0}
        return batch_encoder(build(new_description(model)))

    def _encode_words_in_adapter(self, words: Sequence[str]) -> list[list[int]]:
        encoder = adapter_encoder(self.description)
        segmented = encoder.segment(pack_strings(words))
        # The folder may number the pieces otherwise than the SentencePiece model inside it.
        folder_ids = token_ids(self.description)
        ids = []
        for model_id in segmented.ids[: segmented.offsets[-1]]:
            if model_id < 0:
                ids.append(UNKNOWN_TO_AN_ADAPTER)
            else:
                ids.append(folder_ids.get(encoder.model.pieces[model_id], UNKNOWN_TO_AN_ADAPTER))
        return [ids[start:stop] for start, stop in pairwise(segmented.offsets.tolist())]

    @cached_property
    def _built(self) -> Tokenizer:
        return build_any(self.description)
