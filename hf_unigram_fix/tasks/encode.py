"""Encoding and decoding with a SentencePiece model, without `tokenizers`."""

from collections.abc import Iterable
from functools import cached_property
from typing import Any, Unpack

from ..errors import InputError, check_count
from ..files import PathLike
from ..hf.location import Hub, HubKeywords, Location
from ..interop.sentencepiece.published import find_model
from ..kernels.arrays import Ids, Ints
from ..spm.decoder import Decoder, DecodingSettings
from ..spm.encoder import Encoder
from ..spm.model import read_model
from ..spm.nbest import MOST_PATHS
from ..spm.sampling import Sampling


class SentencePieceEncoder:
    """Gives the ids and the texts that sentencepiece gives, for a BPE or Unigram model.

    It adds no `<s>` or `</s>`. Threads can share one, and it pickles without its file.

    Args:
        path: A `.model` file, or a folder or Hub name that has one.
        hub: `revision`, `subfolder` and `token`, as in transformers.
    """

    _decoding = DecodingSettings()  # For the pickles of 0.1.0 and 0.2.0, which have none.

    def __init__(self, path: PathLike, **hub: Unpack[HubKeywords]) -> None:
        model_file = find_model(Location(path, Hub.of("SentencePieceEncoder", hub)))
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
        check_count("num_threads", num_threads, optional=True)
        return self._encoder.encode_batch(_as_list(texts), num_threads)

    def encode_packed(
        self, texts: Iterable[str], *, num_threads: int | None = None
    ) -> tuple[Ids, Ints]:
        """`encode_batch` without Python lists. Text `i` has `ids[offsets[i] : offsets[i + 1]]`."""
        check_count("num_threads", num_threads, optional=True)
        return self._encoder.encode_packed(_as_list(texts), num_threads)

    def sample(
        self, text: str, alpha: float = 0.1, *, nbest_size: int = -1, seed: int | None = None
    ) -> list[int]:
        """The ids of a random segmentation, which decode to the same text as those of `encode`.

        Args:
            alpha: For Unigram, a segmentation's chance is in proportion to its likelihood to this
                power, so a higher one varies less. For BPE, it is the chance that a merge is
                dropped, so a higher one varies more.
            nbest_size: Unigram draws from so many of the best segmentations, or with -1 from all.
            seed: It makes the result repeatable. Without one, each call draws anew.
        """
        return self._encoder.encode(text, Sampling(alpha, nbest_size).draws(1, seed))

    def sample_batch(
        self,
        texts: Iterable[str],
        alpha: float = 0.1,
        *,
        nbest_size: int = -1,
        seed: int | None = None,
        num_threads: int | None = None,
    ) -> list[list[int]]:
        """`sample` for each text. Its draws depend only on the seed and on its place in `texts`."""
        check_count("num_threads", num_threads, optional=True)
        batch = _as_list(texts)
        draws = Sampling(alpha, nbest_size).draws(len(batch), seed)
        return self._encoder.encode_batch(batch, num_threads, draws)

    def nbest(self, text: str, n: int) -> list[list[int]]:
        """The ids of the `n` most likely segmentations, the best first. There may be fewer."""
        check_count("n", n)
        if n > MOST_PATHS:
            raise InputError(f"n must be at most {MOST_PATHS}, not {n}.")
        if self._encoder.model.is_bpe:
            raise InputError("A BPE model does not rank segmentations. For variety, call sample.")
        return self._encoder.nbest(text, n)

    def decode(self, ids: Iterable[int]) -> str:
        """The text of the ids. A control piece gives no text, and a bad byte gives U+FFFD."""
        return self._decoder.decode(ids)

    @cached_property
    def _decoder(self) -> Decoder:
        return Decoder(self._encoder.model, self._decoding)


def _as_list(texts: Iterable[str]) -> list[str]:
    if isinstance(texts, str):
        raise TypeError("A batch is a list of texts. For one text, call encode or sample.")
    return list(texts)
