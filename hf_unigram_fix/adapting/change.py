"""A change to a vocabulary, in its three steps: new names, listed words, and a new size."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple, Self

from ..corpus.options import Counting
from ..errors import InputError, check_count, check_text, check_type, suggestion
from ..files import PathLike
from ..hf.chat_templates import chat_template_texts
from ..hf.description import to_json
from ..hf.folder import Folder
from ..hf.lossless import has_typed_token_guard, restoring_marks_in, with_typed_token_guard
from ..hf.renaming import with_new_names
from ..interop.opened import OpenedTokenizer
from ..read.texts import Corpus
from ..settings import ResizeKeywords, token_list
from .listed_words import read_words, with_words
from .resize import plan_resize, resize_vocabulary

ID_MAP_FORMAT = 1


@dataclass(frozen=True, kw_only=True)
class Change:
    """What the user asks of `resize` or `adapt`."""

    vocab_size: int | None
    add: int | None  # So many pieces are learned, beside the `words`.
    words: Sequence[str]
    new_names: Mapping[str, str]
    keep: str  # The characters whose pieces stay.
    keep_tokens: Sequence[str]  # The texts that keep their tokens.
    rules: ResizeKeywords  # For the pieces that are learned.

    @classmethod
    def of(
        cls,
        vocab_size: int | None,
        add: int | None,
        add_words: PathLike | Iterable[str] | None,
        rename_tokens: Mapping[str, str] | None,
        keep: str,
        keep_tokens: Iterable[str],
        rules: ResizeKeywords,
        encoding: str | None,
    ) -> Self:
        """From the arguments of a public function. `encoding` is that of a file of words."""
        check_count("vocab_size", vocab_size, optional=True)
        check_count("add", add, optional=True)
        if vocab_size is not None and add is not None:
            raise InputError("--add and --vocab-size both set the new size. Give one of them.")
        new_names = rename_tokens or {}
        check_type("rename_tokens", new_names, Mapping, "a dict of new names by old name")
        keep = "".join(keep or "")
        check_text("keep", [keep])
        return cls(
            vocab_size=vocab_size,
            add=add,
            words=[] if add_words is None else read_words(add_words, encoding),
            new_names=dict(
                zip(new_names, _texts("rename_tokens", new_names.values()), strict=True)
            ),
            keep=keep,
            keep_tokens=_texts("keep_tokens", keep_tokens or ()),
            rules=rules,
        )

    @property
    def sets_size(self) -> bool:
        return self.vocab_size is not None or self.add is not None

    def __bool__(self) -> bool:
        return self.sets_size or bool(self.words or self.new_names)

    def check_corpus(self, corpus: Corpus | None) -> None:
        if self.sets_size and corpus is None:
            raise InputError(
                "A corpus decides which pieces come or go. Name its files (files=, texts=)."
            )


def _texts(option: str, values: Iterable[str]) -> list[str]:
    for text in (texts := token_list(option, values)):
        check_type(f"Each of {option}", text, str, "a string")
    return list(map(str, texts))


class Changed(NamedTuple):
    folder: Folder  # With its id map.
    old_to_new: dict[int, int]  # The new id of each old token that stays, by its old id.
    tokens_before: int  # How many tokens the corpus takes with the old vocabulary, or 0.
    tokens_after: int


def change_vocabulary(
    old: OpenedTokenizer, change: Change, corpus: Corpus | None, counting: Counting
) -> Changed:
    """Only a new size needs a corpus. For any other change, a corpus is just measured."""
    old.require_standard("resized")
    folder = _renamed(old, change.new_names) if change.new_names else old.folder
    old_to_new = {id_: id_ for id_ in sorted(old.tokens)}
    if change.words:
        description, old_to_new = with_words(folder.description, change.words)
        folder = replace(folder, description=description)

    before = after = 0
    if corpus is not None:
        edited = OpenedTokenizer(folder)
        vocab_size = change.vocab_size or len(edited.tokens) + (change.add or 0)
        plan = plan_resize(edited, vocab_size, change.rules, counting)
        # A text has other tokens after a space.
        kept = [
            space + text for text in (*change.keep_tokens, *change.words) for space in ("", " ")
        ]
        kept += chat_template_texts(old.folder.config, old.loaded)
        folder, moved, before, after = resize_vocabulary(plan, corpus, change.keep, kept, old)
        old_to_new = {old_id: moved[id_] for old_id, id_ in old_to_new.items() if id_ in moved}

    id_map = to_json({"format": ID_MAP_FORMAT, "old_to_new": old_to_new})
    # The old files describe another tokenizer now, so none of them may stay beside this one.
    return Changed(replace(folder, id_map=id_map, read_from=()), old_to_new, before, after)


def _renamed(old: OpenedTokenizer, new_names: Mapping[str, str]) -> Folder:
    _check_new_names(old, new_names)
    folder = with_new_names(old.folder, new_names)
    description = restoring_marks_in(new_names.values(), folder.description)
    if has_typed_token_guard(description):
        description = with_typed_token_guard(description)
    return replace(folder, description=description)


def _check_new_names(old: OpenedTokenizer, new_names: Mapping[str, str]) -> None:
    taken = set(old.tokens.values())
    added = {token["content"] for token in old.description["added_tokens"]}
    merges = old.description["model"].get("merges", ())
    in_merges = {piece for left, right in merges for piece in (left, right, left + right)}
    for name, new_name in new_names.items():
        if name not in taken:
            hint = suggestion(str(name), added) or " `inspect` lists the special tokens."
            raise InputError(f"The tokenizer has no token {name!r} to rename.{hint}")
        if name not in added or name in in_merges:
            raise InputError(
                f"{name!r} is an ordinary piece. Only a special or added token can be renamed, so "
                "name one of those."
            )
        if not new_name.strip():
            raise InputError(f"The new name of {name!r} is blank. Give it some text.")
        if new_name in taken:
            raise InputError(f"The name {new_name!r} is taken by another token. Choose another.")
        taken.add(new_name)
    old.spelling.check_added_tokens(new_names.values())
