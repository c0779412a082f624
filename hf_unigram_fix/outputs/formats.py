"""The formats of the files that we write, and how each is known by its name and by its head."""

import re
from pathlib import Path
from typing import NamedTuple

from ..errors import InputError
from ..read.compression import COMPRESSIONS
from ..read.heads import COUNTS_MAGIC, HEAD_BYTES
from ..read.options import Reading
from ..read.sources import Source
from ..read.streams import Reader


class Format(NamedTuple):
    name: str  # What messages call such a file.
    suffixes: tuple[str, ...]  # The usual one comes first.
    head: bytes  # A pattern for the first bytes, after any decompression.
    # Other programs write the formats of tokenizers too, so those need a signature.
    is_tokenizer: bool = True
    has_room_for_signature: bool = True
    remedy: str = "Name another output, or remove that file."

    def check_name(self, path: Path) -> None:
        """Refuse a name that promises another format. An unknown suffix promises none."""
        suffix = path.suffix.lower()
        if suffix in _KNOWN_SUFFIXES and suffix not in self.suffixes:
            raise InputError(
                f"{path} would be a {self.name}, which its suffix denies. Name an output like "
                f"NAME{self.suffixes[0]}."
            )

    def matches(self, path: Path) -> bool:
        """Whether the file at `path` is of this format."""
        reader = Reader(Source(str(path), file_format="", size=None), Reading())
        try:
            head = reader.binary().read(HEAD_BYTES)
        except InputError:  # It is compressed, and damaged.
            return False
        return re.match(self.head, head, re.DOTALL) is not None


COUNTS = Format(
    "counts file", (".tsv", ".txt", ".csv", *COMPRESSIONS), COUNTS_MAGIC, is_tokenizer=False
)
REPORT = Format(
    "report of this program",
    (".html", ".htm"),
    rb"<!doctype html>.*default-src 'none'; style-src 'unsafe-inline'\">\n<title>",
    is_tokenizer=False,
)
# The first piece: two tags that each have a length, its text, and the tag of its score or type.
SENTENCEPIECE_MODEL = Format(
    "SentencePiece model", (".model", ".spm"), rb"\n.{1,2}\n.{2,200}[\x15\x18]"
)
SENTENCEPIECE_LIST = Format("list of pieces", (".vocab",), rb"(\S+(\t-?\d\S*)?\r?\n){2}")
RANKS = Format(
    "file of tiktoken ranks",
    (".tiktoken",),
    rb"(\xef\xbb\xbf)?\s*([A-Za-z0-9+/]+=*[ \t]+\d+\s+){2}",
)
RANKS_SETTINGS = Format("JSON file for tiktoken ranks", (".json",), rb"(\xef\xbb\xbf)?\s*\{")
TOKENIZER_JSON = Format(
    "tokenizer.json file",
    (".json",),
    rb'(\xef\xbb\xbf)?\s*\{.*"(added_tokens|pre_tokenizer|post_processor)"\s*:',
    has_room_for_signature=False,
)
GGUF_MODEL = Format("GGUF file", (".gguf",), rb"GGUF")
GGUF_VOCABULARY = Format(
    "GGUF file without weights",
    (".gguf",),
    rb"GGUF.{4}\0{8}",  # After the version comes the number of tensors.
    remedy="Name another output. To copy a GGUF model with this tokenizer, give it to --into.",
)

WEIGHT_SUFFIXES = (".safetensors", ".bin", ".pt", ".pth", ".ckpt", ".onnx", ".h5", ".msgpack")
_KNOWN_SUFFIXES = {
    *WEIGHT_SUFFIXES,
    *COMPRESSIONS,
    *(".model", ".spm", ".vocab", ".tiktoken", ".gguf", ".json", ".jinja", ".html", ".htm"),
    *(".txt", ".md", ".csv", ".tsv", ".jsonl", ".parquet", ".arrow", ".zip", ".tar", ".py"),
}
