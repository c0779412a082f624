"""What a model needs around the pieces: symbols, spare tokens, a frame and a chat template."""

import os
import re
import warnings
from collections.abc import Iterable
from dataclasses import dataclass, replace
from pathlib import Path

from ..conventions import BYTE_PIECES
from ..errors import InputError, check_count
from ..files import PathLike, read_utf8
from ..hf.compat import special_entry
from ..hf.description import SPACE_MARK, around
from ..hf.folder import Folder
from ..hf.location import read_json
from ..hf.models import unknown_token
from ..hf.references import frame_tokens
from ..hf.word_readers import word_reader
from .options import Training
from .template import Template

_LIST, _UNKNOWN = re.compile(r"[>\]][, ]+[<\[]"), re.compile(r"(?i)[<\[]unk[>\]]")
_MARKER = re.compile(r"<\|\w+\|>|<\w+_of_turn>|\[/?INST\]")  # How chat tokens are usually spelled.


@dataclass(frozen=True)
class Extras:
    add_bos: bool | None = None  # None is no, or what the template does.
    add_eos: bool | None = None
    user_symbols: Iterable[str] = ()
    reserved: int = 0
    chat_template: PathLike | None = None

    def apply(self, like: Template, training: Training) -> tuple[Template, Training]:
        """It checks all before any training, so that a mistake costs no time."""
        check_count("reserved", self.reserved or None, optional=True)
        if self.reserved >= training.vocab_size:
            raise InputError(f"reserved={self.reserved} leaves no room. Raise vocab_size.")
        _warn_of_slips(training, like)
        spare = [f"<reserved_{number}>" for number in range(self.reserved)]
        training = replace(training, special_tokens=[*training.special_tokens, *spare])
        added = [
            *like.folder.description["added_tokens"],
            *map(special_entry, training.special_tokens),
        ]
        to_be = replace(like.folder, description=like.folder.description | {"added_tokens": added})
        symbols = [*like.symbols, *(_as_piece(symbol, like) for symbol in self.user_symbols)]
        folder = Folder(
            like.folder.description | self._frame(to_be),
            like.folder.config | self._chat({*symbols, *(token["content"] for token in added)}),
        )
        return like._replace(folder=folder, symbols=symbols), training

    def _frame(self, folder: Folder) -> dict[str, object]:
        if self.add_bos is None and self.add_eos is None:
            return {}
        sides, roles = [], folder.roles()
        wishes = (("bos", "<s>", self.add_bos), ("eos", "</s>", self.add_eos))
        for (role, usual, wanted), present in zip(
            wishes, frame_tokens(folder.description), strict=True
        ):
            if wanted and not present and f"{role}_token" not in roles:
                raise InputError(f"add_{role} needs such a token. Add the special token {usual}.")
            sides.append(
                present or [roles[f"{role}_token"]] if wanted else present * (wanted is None)
            )
        # The ids are bound when the vocabulary is known.
        return {"post_processor": around(sides[0], sides[1], dict.fromkeys(sides[0] + sides[1], 0))}

    def _chat(self, tokens: set[str]) -> dict[str, object]:
        if self.chat_template is None:
            return {}
        if re.search(r"\{[{%]", os.fspath(self.chat_template)):
            text = os.fspath(self.chat_template)  # The template itself, and no path.
        elif (path := Path(self.chat_template)).suffix == ".json":  # A tokenizer's config.
            text = found if isinstance(found := read_json(path).get("chat_template"), str) else ""
        else:
            text = read_utf8(path)
        if not text.strip():
            raise InputError(f"{self.chat_template} has no single template. Name a Jinja file.")
        if missing := sorted(set(_MARKER.findall(text)) - tokens):
            warnings.warn(
                f"The chat template has {', '.join(missing)}, which will be cut into pieces. Give "
                "each as a special token (--special-token).",
                stacklevel=4,
            )
        return {"chat_template": text}


def _warn_of_slips(training: Training, like: Template) -> None:
    unknown = training.unk_token or unknown_token(like.folder.description["model"])
    for token in (special_entry(one)["content"] for one in training.special_tokens):
        if _LIST.search(token):
            warnings.warn(f"{token!r} is one special token. Give each on its own.", stacklevel=5)
        elif token != unknown and _UNKNOWN.fullmatch(token):
            problem = f"{token} is a special token, and not the unknown one"
            warnings.warn(f"{problem}. For that, pass it as unk_token (--unk-token).", stacklevel=5)


def _as_piece(symbol: str, like: Template) -> str:
    if (piece := symbol.replace(" ", SPACE_MARK)) in BYTE_PIECES:
        raise InputError(
            f"The user symbol {symbol} is the name of a byte piece. Spell it otherwise."
        )
    if not piece or not any(
        piece in word for word in word_reader(like.pipeline).count([f"a{symbol}a"])
    ):
        raise InputError(
            f"The user symbol {symbol!r} is empty, or the pipeline cuts or changes it. Give it as "
            "a special token (--special-token)."
        )
    return piece
