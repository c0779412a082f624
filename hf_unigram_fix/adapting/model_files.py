"""Loading a published model as its own class, and saving it with all that lay around it."""

import fnmatch
import json
import shutil
from collections.abc import Collection, Mapping
from pathlib import Path, PurePosixPath
from typing import Any, NamedTuple

import transformers
from safetensors import safe_open

from ..errors import InputError, first_line, warn
from ..files import read_utf8
from ..hf.config import GENERATION_CONFIG_FILE, MODEL_CONFIG_FILE
from ..hf.location import Location
from ..hf.renaming import renamed_in_text
from ..outputs.folder import TOKENIZER_FILES
from ..outputs.formats import WEIGHT_SUFFIXES
from ..outputs.model_folder import RECORD_FILE
from ..outputs.places import KEPT_PATTERN

_MODULES_FILE = "modules.json"  # It names the subfolders of a sentence encoder.
_TEMPLATE_OF_A_PROCESSOR = "chat_template.json"
# Weights in any other format would still have the old vocabulary.
_WEIGHTS = (*WEIGHT_SUFFIXES, ".gguf", ".ot", ".tflite", ".onnx_data", ".mlmodel", ".index.json")
_NOT_COPIED = (
    *TOKENIZER_FILES,
    *("unigram.json", "*.tiktoken", f"*{KEPT_PATTERN}"),
    *(MODEL_CONFIG_FILE, GENERATION_CONFIG_FILE, RECORD_FILE),
)


class LoadedModel(NamedTuple):
    model: Any
    source: Location
    file_names: list[str]  # All that the source has.
    missing: Collection[str]  # The tensors that the class has, and the files lack.
    unused: Collection[str]  # Those that the files have for another class, as BERT's pooler.


def load_model(source: Location) -> LoadedModel:
    """The model in the class and the dtype that it was saved in. No code from `source` is run."""
    if source.find(MODEL_CONFIG_FILE) is None:
        raise InputError(
            f"{source.name} has no {MODEL_CONFIG_FILE}, so it is no whole model. Name a model's "
            "folder or Hub name. For a tokenizer alone, use `resize`."
        )
    class_name, *_ = source.read_json(MODEL_CONFIG_FILE).get("architectures") or [None]
    model_class = getattr(transformers, str(class_name), None)
    if model_class is None:
        raise InputError(
            f"The {MODEL_CONFIG_FILE} of {source.name} names no class that transformers has "
            f"(architectures: {class_name}). Load the model yourself, and use `resize_model`."
        )
    names = source.file_names()
    try:
        model, info = model_class.from_pretrained(
            source.name, dtype="auto", output_loading_info=True, **source.hub.options
        )
    except MemoryError:
        raise
    except Exception as error:  # Each format and each class has its own errors.
        raise InputError(
            f"transformers cannot load {source.name} ({first_line(error)})."
        ) from error
    return LoadedModel(model.eval(), source, names, info["missing_keys"], info["unexpected_keys"])


def copy_files_around(
    loaded: LoadedModel, folder: Path, new_names: Mapping[str, str] | None
) -> None:
    """Copy what does not depend on the vocabulary, such as a processor or an encoder's pooling.

    `new_names` are those of renamed tokens, or None if the whole tokenizer is another.
    """
    source = loaded.source
    for name in _names_to_copy(loaded):
        if path := source.find(name):
            (folder / name).parent.mkdir(parents=True, exist_ok=True)
            shutil.copyfile(path, folder / name)
    template = source.find(_TEMPLATE_OF_A_PROCESSOR)
    if template and new_names is not None:
        content = json.loads(read_utf8(template))
        renamed = {key: renamed_in_text(text, new_names) for key, text in content.items()}
        (folder / _TEMPLATE_OF_A_PROCESSOR).write_text(json.dumps(renamed), encoding="utf-8")


def _names_to_copy(loaded: LoadedModel) -> list[str]:
    """A subfolder with weights is another copy of the model, unless it is one of its modules."""
    paths = [PurePosixPath(name) for name in loaded.file_names]
    left_out = {path.parts[0] for path in paths if path.name.endswith(_WEIGHTS)}
    top_names = [path.parts[0] for path in paths]
    for pattern in _NOT_COPIED:
        left_out.update(fnmatch.filter(top_names, PurePosixPath(pattern).parts[0]))
    if modules := loaded.source.find(_MODULES_FILE):
        left_out -= {module["path"] for module in json.loads(read_utf8(modules))}
    return [str(path) for path in paths if path.parts[0] not in left_out]


def save_weights(loaded: LoadedModel, folder: Path, old_rows: int) -> None:
    """Save the tensors that the source had, and none that loading made up."""
    tensors = loaded.model.state_dict()
    tensors = {name: tensor for name, tensor in tensors.items() if name not in loaded.missing}
    loaded.model.save_pretrained(folder, state_dict=tensors | _unused_tensors(loaded, old_rows))


def _unused_tensors(loaded: LoadedModel, old_rows: int) -> dict[str, Any]:
    """Those that the class does not load, as far as they do not depend on the vocabulary."""
    tensors = {}
    for name in loaded.file_names if loaded.unused else ():
        if PurePosixPath(name).match("model*.safetensors") and "/" not in name:
            with safe_open(str(loaded.source.find(name)), "pt") as file:
                for key in set(file.keys()).intersection(loaded.unused):
                    if old_rows not in file.get_slice(key).get_shape():
                        tensors[key] = file.get_tensor(key)
    lost = sorted(set(loaded.unused) - tensors.keys())
    if lost:
        warn(
            f"{type(loaded.model).__name__} does not use {len(lost)} of the source's tensors, and "
            f"the result lacks them. The first is {lost[0]}."
        )
    return tensors
