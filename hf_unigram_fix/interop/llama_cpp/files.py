"""Reading and writing GGUF files, through the `gguf` package. Tensors are never held in memory."""

import tempfile
from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any, BinaryIO

import numpy as np

from ...errors import InputError, require
from ...files import PathLike
from ...outputs import signature
from ...outputs.file import FileOutput
from .metadata import GGML, from_metadata, is_replaced, role_ids_in, to_metadata
from .vocabulary import Vocabulary

SUFFIX = ".gguf"

_MAGIC = b"GGUF"
_HEADER_KEYS = "GGUF."  # The reader lists the header's numbers among the keys.
_ARCHITECTURE = "general.architecture"
_ARCHITECTURE_OF_A_VOCABULARY = "llama"  # llama.cpp wants one, even where it loads no weights.
_EMBEDDINGS = "token_embd.weight"
_COPIED_AT_ONCE = 1 << 23


def is_gguf_file(path: Path) -> bool:
    with path.open("rb") as stream:
        return path.suffix.lower() == SUFFIX or stream.read(len(_MAGIC)) == _MAGIC


class GgufFile:
    """An existing file. Opening it reads the keys, and checks that the tensors are all there."""

    def __init__(self, path: PathLike) -> None:
        self.path = Path(path)
        with self.path.open("rb") as stream:
            head = stream.read(len(_MAGIC))
        if head != _MAGIC:
            raise InputError(
                f"{path} is no GGUF file: it begins with {head!r}. Check the name, and that the "
                "download was whole."
            )
        try:
            self._reader = _open_reader(self.path)
            self._metadata = {key: field.contents() for key, field in self._reader.fields.items()}
        except InputError:
            raise
        except (ValueError, KeyError, IndexError, OverflowError, RecursionError) as error:
            raise InputError(
                f"{path} is cut off or damaged, or too new for the gguf package ({error}). Fetch "
                "it again, or upgrade gguf."
            ) from error

    def vocabulary(self) -> Vocabulary:
        vocabulary = from_metadata(self._metadata, str(self.path))
        return replace(vocabulary, has_weights=bool(self._reader.tensors))

    def tokens_by_role(self) -> dict[str, str]:
        """The token that each key names, whatever the type of the vocabulary."""
        tokens = self.value(f"{GGML}tokens", [])
        return {role: tokens[id_] for role, id_ in role_ids_in(self._metadata).items()}

    def value(self, key: str, default: Any) -> Any:
        return self._metadata.get(key, default)

    def embedding_rows(self) -> int:
        """How many tokens the model has."""
        if self.value("split.count", 1) > 1:
            raise InputError(
                f"{self.path} is one part of a split model. Join the parts first, with "
                "llama-gguf-split --merge."
            )
        for tensor in self._reader.tensors:
            if tensor.name == _EMBEDDINGS:
                return int(tensor.shape[-1])
        raise InputError(
            f"{self.path} has no tensor {_EMBEDDINGS}, so it is no whole language model. Drop "
            "--into to write a vocabulary alone."
        )

    def write_copy(self, output: FileOutput, vocabulary: Vocabulary) -> None:
        """Write this model with another tokenizer. Weights get no signature, so they are kept."""
        gguf = require("gguf", "gguf")
        reader = self._reader
        new_metadata = to_metadata(vocabulary)
        with output.streams() as (stream,):
            architecture = self.value(_ARCHITECTURE, _ARCHITECTURE_OF_A_VOCABULARY)
            writer = gguf.GGUFWriter(stream.name, architecture, endianess=reader.endianess)
            writer.data_alignment = int(reader.alignment)
            for key, field in reader.fields.items():
                is_writers_own = key == _ARCHITECTURE or key.startswith(_HEADER_KEYS)
                is_empty = self._metadata[key] == []  # The writer takes no empty list.
                if not (is_writers_own or is_empty or is_replaced(key, new_metadata)):
                    writer.add_key_value(key, self._metadata[key], field.types[0], field.types[-1])
            for tensor in reader.tensors:
                data = tensor.data
                writer.add_tensor_info(
                    tensor.name, data.shape, data.dtype, data.nbytes, tensor.tensor_type
                )
            _write_head(writer, new_metadata)
            self._append_tensors(stream)

    def _append_tensors(self, stream: BinaryIO) -> None:
        """Copy the bytes from the file. Reading them through its map would keep them in memory."""
        alignment = int(self._reader.alignment)
        stream.seek(0, 2)
        with self.path.open("rb") as source:
            for tensor in self._reader.tensors:
                stream.write(bytes(-stream.tell() % alignment))
                source.seek(tensor.data_offset)
                for done in range(0, tensor.n_bytes, _COPIED_AT_ONCE):
                    stream.write(source.read(min(_COPIED_AT_ONCE, tensor.n_bytes - done)))
        stream.write(bytes(-stream.tell() % alignment))


def write_vocabulary(output: FileOutput, vocabulary: Vocabulary) -> None:
    """Write a file that has a tokenizer and no weights."""
    gguf = require("gguf", "gguf")
    with tempfile.TemporaryDirectory() as folder:  # The writer takes only a path.
        path = Path(folder, "vocabulary.gguf")
        writer = gguf.GGUFWriter(path, _ARCHITECTURE_OF_A_VOCABULARY)
        _write_head(writer, to_metadata(vocabulary) | {signature.GGUF_KEY: signature.BLANK})
        output.write(path.read_bytes())


def _write_head(writer: Any, tokenizer_metadata: Mapping[str, Any]) -> None:
    """Write all that comes before the tensors' data."""
    add_by_type = {bool: writer.add_bool, int: writer.add_uint32, str: writer.add_string}
    for key, value in tokenizer_metadata.items():
        add = add_by_type.get(type(value), writer.add_array)
        add(key, value)
    try:
        writer.write_header_to_file()
        writer.write_kv_data_to_file()
        writer.write_ti_data_to_file()
    finally:
        writer.close()


def _open_reader(path: Path) -> Any:
    gguf = require("gguf", "gguf")

    def get(
        reader: Any, offset: int, dtype: Any, count: int = 1, override_order: Any = None
    ) -> Any:
        ordered_type = np.dtype(dtype).newbyteorder(override_order or reader.byte_order)
        return np.frombuffer(reader.data, ordered_type, int(count), int(offset))

    # The package's own `_get` goes on with empty values past the end of the file. With a damaged
    # length it would do so for hours. This one raises there, and is several times as fast.
    strict_reader = type("StrictReader", (gguf.GGUFReader,), {"_get": get})
    return strict_reader(path)
