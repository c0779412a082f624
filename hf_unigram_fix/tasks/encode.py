"""Encoding and decoding with a SentencePiece model, without `tokenizers`."""

from collections.abc import Iterable
from functools import cached_property
from typing import Any, Unpack

from ..bridge.published import find_model
from ..errors import check_count, check_keywords, options_from
from ..files import PathLike
from ..hf.location import Hub, HubKeywords, Location
from ..spm.decoder import Decoder, DecodingSettings
from ..spm.encoder import Encoder
from ..spm.model import read_model


class SentencePieceEncoder:
    """Gives the ids and the texts that sentencepiece gives, for a BPE or Unigram model.

    It adds no `<s>` or `</s>`. Threads can share one, and it pickles without its file.

    Args:
        path: A `.model` file, or a folder or Hub name that has one.
        hub: `revision`, `subfolder` and `token`, as in transformers.
    """

    _decoding = DecodingSettings()  # For the pickles of 0.1.0 and 0.2.0, which have none.

    def __init__(self, path: PathLike, **hub: Unpack[HubKeywords]) -> None:
        check_keywords("SentencePieceEncoder", hub, HubKeywords)
        model_file = find_model(Location(path, options_from(Hub, hub)))
        self._encoder = Encoder(read_model(model_file))
        self._decoding = DecodingSettings.of_file(model_file.read_bytes())

    def __getstate__(self) -> dict[str, Any]:
        return {name: value for name, value in vars(self).items() if name != "_decoder"}

    def __repr__(self) -> str:
        model = self._encoder.model
        return f"<SentencePieceEncoder: {model.algorithm}, {len(model.pieces):,} pieces>"

    def encode(self, text: str) -> list[int]:
        return self._encoder.encode(text)

    def encode_batch(
        self, texts: Iterable[str], *, num_threads: int | None = None
    ) -> list[list[int]]:
        """The ids of each text. By default it runs on all cores."""
        if isinstance(texts, str):
            raise TypeError("encode_batch takes a list of texts. For one text, call encode.")
        check_count("num_threads", num_threads, optional=True)
        return self._encoder.encode_batch(texts, num_threads)

    def decode(self, ids: Iterable[int]) -> str:
        """The text of the ids. A control piece gives no text, and a bad byte gives U+FFFD."""
        return self._decoder.decode(ids)

    @cached_property
    def _decoder(self) -> Decoder:
        return Decoder(self._encoder.model, self._decoding)
