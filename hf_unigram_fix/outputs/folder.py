"""An output that is a tokenizer's folder.

The files of the tokenizer that was there go together: all are replaced, or all are kept in a
subfolder from which that tokenizer still loads. The folder's other files are never touched.
"""

import math
import os
import shutil
from collections.abc import Iterable, Mapping
from contextlib import ExitStack
from pathlib import Path

from ..errors import InputError, warn
from ..files import PathLike, draft_beside, new_file, signals_held, write_new_folder
from ..hf.config import CHAT_TEMPLATE_FILE, CHAT_TEMPLATE_FOLDER, CONFIG_FILE, MODEL_CONFIG_FILE
from ..hf.description import to_json
from ..hf.folder import ID_MAP_FILE, MODEL_FILES, SENTENCEPIECE_FILE, TOKENIZER_FILE, Folder
from .formats import WEIGHT_SUFFIXES
from .places import (
    KEPT_PATTERN,
    among,
    check_writable,
    free_old_name,
    holds_weights,
    refuse_inputs,
)
from .signature import BLANK, JSON_KEY, PROTOBUF_FIELD, is_signed, signed

_KEPT_FOLDER = "tokenizer"  # With ".old".

# All of these are glob patterns. First the files that we may write.
_OUR_FILES = (
    TOKENIZER_FILE,
    CONFIG_FILE,
    CHAT_TEMPLATE_FILE,
    f"{CHAT_TEMPLATE_FOLDER}/*.jinja",
    ID_MAP_FILE,
    SENTENCEPIECE_FILE,
)
# Some loaders prefer these to `tokenizer.json`, so they must not stay beside a new one.
_RIVAL_FILES = (
    *MODEL_FILES,
    "tokenizer.model.v*",
    "tekken.json",
    "special_tokens_map.json",
    "added_tokens.json",
    "vocab.json",
    "vocab.txt",
    "merges.txt",
    "chat_template.json",
)
TOKENIZER_FILES = (*_OUR_FILES, *_RIVAL_FILES)
# A tokenizer may need these to load. They stay, and the kept tokenizer gets copies.
_NEEDED_FILES = (MODEL_CONFIG_FILE, "normalizer.json", "tokenization_*.py", "*.spm", "*.tiktoken")


def check_folder(path: PathLike) -> None:
    """Refuse a place that cannot take a folder."""
    target = Path(path)
    if target.exists() and not target.is_dir():
        raise InputError(f"{target} is a file. Name a folder for the output.")
    if target.suffix == ".json" and not target.exists():
        raise InputError(f"{target} would be a folder, with tokenizer.json inside. Name a folder.")
    check_writable(target)


def kept_after_the_weights(folder: Path) -> Path | None:
    """The first of the folder's tokenizers that was set aside since its weights were saved."""
    weights = [path for path in folder.iterdir() if path.name.endswith(WEIGHT_SUFFIXES)]
    saved = max((path.stat().st_mtime for path in weights), default=math.inf)
    times = {
        path.parent: path.stat().st_mtime
        for path in folder.glob(f"{_KEPT_FOLDER}{KEPT_PATTERN}/{TOKENIZER_FILE}")
    }
    later = [path for path in times if times[path] > saved]
    return min(later, key=times.__getitem__, default=None)


class FolderOutput:
    def __init__(self, path: PathLike) -> None:
        check_folder(path)
        self.path = Path(path)
        self._corpus_files: list[Path] = []  # Those with the name of a rival, such as vocab.txt.

        kept = [pattern + KEPT_PATTERN for pattern in _OUR_FILES]
        earlier = self._find([*_OUR_FILES, *kept, f"{_KEPT_FOLDER}{KEPT_PATTERN}/**/*"])
        self._earlier = set(map(os.path.realpath, earlier))

    def is_earlier_result(self, path: str) -> bool:
        """Whether a file that lies among those of the corpus is no part of it."""
        return bool(self._earlier) and os.path.realpath(path) in self._earlier

    def protect(self, inputs: Iterable[PathLike]) -> None:
        """Refuse to go on if one of these files of text would be replaced. None is moved."""
        inputs = list(inputs)
        refuse_inputs(self._find(_OUR_FILES), inputs)
        self._corpus_files += among(self._find(_RIVAL_FILES), inputs)

    def write(self, folder: Folder, made_from: Iterable[PathLike] = ()) -> None:
        """Write all of the tokenizer's files or none.

        `made_from` has the files of the tokenizer that was resized, or that was the template.
        """
        check_folder(self.path)  # Much time may have passed since the first check.
        may_stay = among(self._find(_RIVAL_FILES), folder.read_from)  # They suit the new tokenizer.
        files = _signed_files(
            folder, with_model_file=self.path / SENTENCEPIECE_FILE not in may_stay
        )
        if not self.path.exists():
            with draft_beside(self.path.resolve()) as draft:
                write_new_folder(draft, files)
                draft.rename(self.path.resolve())
            return

        new = {self.path / name: content for name, content in files.items()}
        for path in filter(Path.is_dir, new):
            raise InputError(f"{path} is a folder, where a file must go. Name another output.")
        old = self._find([*TOKENIZER_FILES, *files])
        old = [path for path in old if path not in self._corpus_files]
        stale = [path for path in old if path not in new and path not in may_stay]
        changed = [path for path in old if path in new and path.read_bytes() != new[path]]

        lost = stale + changed
        # A chat template is somebody's writing, even where we have saved it.
        loses_chat_template = any(path.suffix == ".jinja" for path in lost)
        is_our_own = self._is_our_own(old, [*made_from, *folder.read_from])
        if not lost or (is_our_own and not loses_chat_template):
            self._replace(new, stale)
            return
        kept_folder = free_old_name(self.path / _KEPT_FOLDER)
        with draft_beside(kept_folder) as draft:
            for path in {*old, *self._find(_NEEDED_FILES)}:
                copy = draft / path.relative_to(self.path)
                with path.open("rb") as original, new_file(copy, mode_of=path) as stream:
                    shutil.copyfileobj(original, stream)
            self._replace(new, stale, renamed_first={kept_folder: draft})
        warn(f"The tokenizer that was in {self.path} is now in {kept_folder}.")

    def _find(self, patterns: Iterable[str]) -> list[Path]:
        """The files of the folder that match, in the order of their names."""
        found = {path for pattern in patterns for path in self.path.glob(pattern)}
        return sorted(filter(Path.is_file, found), key=Path.as_posix)

    def _is_our_own(self, old: list[Path], inputs: list[PathLike]) -> bool:
        """Whether the old files are an earlier result on which nothing else depends."""
        config = self.path / CONFIG_FILE
        if config not in old or holds_weights(self.path) or among(old, inputs):
            return False
        return is_signed(config.read_bytes(), [path.read_bytes() for path in old if path != config])

    def _replace(
        self,
        new: Mapping[Path, bytes],
        stale: list[Path],
        renamed_first: Mapping[Path, Path] | None = None,
    ) -> None:
        """A link is replaced, not followed: in the Hub's cache it leads to a shared file."""
        drafts = dict(renamed_first or {})
        with ExitStack() as stack:
            for path, content in new.items():
                drafts[path] = stack.enter_context(draft_beside(path))
                with new_file(drafts[path], mode_of=path) as stream:
                    stream.write(content)
            with signals_held():
                for path, draft in drafts.items():
                    os.replace(draft, path)
                for path in stale:
                    path.unlink()


def _signed_files(folder: Folder, with_model_file: bool) -> dict[str, bytes]:
    """The content of each file, by its path in the folder. The config signs them all."""
    files = folder.files()
    del files[CONFIG_FILE]
    model_file = files.pop(SENTENCEPIECE_FILE, None)
    if model_file is not None and with_model_file:
        files[SENTENCEPIECE_FILE] = signed(model_file + PROTOBUF_FIELD)
    config = to_json(folder.new_config() | {JSON_KEY: BLANK})
    return files | {CONFIG_FILE: signed(config, [files[name] for name in sorted(files)])}
