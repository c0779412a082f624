"""Training a new vocabulary for a tokenizer of transformers."""

import tempfile
from collections.abc import Iterable, Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any, Unpack

from transformers import PreTrainedTokenizerFast

from ..corpus.options import Counting, SampleKeywords
from ..files import write_new_folder
from ..hf.compat import describe
from ..hf.config import (
    SETTINGS_KEY,
    content_of,
)
from ..hf.description import steps
from ..hf.folder import Folder
from ..hf.models import has_affixes, is_bpe
from ..hf.renaming import with_new_names
from ..interop.in_transformers import behaviour, class_of
from ..interop.opener import open_tokenizer
from ..keywords import split_keywords
from ..read.blocks import Texts
from ..read.texts import TextCorpus
from ..settings import ModelKind, RetrainKeywords, Settings, token_list
from ..training import driver
from ..training.plan import plan_from_template, with_keywords
from ..training.sources import Sources
from ..training.template import Template, as_template, with_own_steps

_CLASS_OPTIONS = ("extra_ids", "add_prefix_space")  # A class may need them to load its files.


class AllRetrainKeywords(RetrainKeywords, SampleKeywords):
    """What `train_new_from_iterator` hands to its trainer."""


def train_new_from_iterator(
    old: Any,
    texts: Texts | None = None,
    vocab_size: int | None = None,
    length: int | None = None,
    new_special_tokens: Iterable[Any] | None = None,
    special_tokens_map: Mapping[str, str] | None = None,
    *,
    text_iterator: Texts | None = None,
    **trainer_options: Unpack[AllRetrainKeywords],
) -> Any:
    """A tokenizer like `old`, with a vocabulary of the same kind that is learned from `texts`.

    Special tokens at the front keep their ids. Those at the end, such as T5's sentinels and
    XLM-R's mask, stay at the end. BERT's keep their ids. `trainer_options` are those of
    `FixedUnigramTrainer`, and of the stock trainer for the kind of model. `text_iterator` is the
    stock method's name for `texts`.
    """
    if texts is not None and text_iterator is not None:
        raise TypeError("train_new_from_iterator got both texts and text_iterator. Pass one.")
    texts = text_iterator if texts is None else texts
    if texts is None or vocab_size is None:
        raise TypeError("train_new_from_iterator needs the texts and vocab_size.")
    given, counting = split_keywords(
        "train_new_from_iterator", trainer_options, RetrainKeywords, SampleKeywords
    )
    new_names = special_tokens_map or {}
    original = with_new_names(_open_retrainable(old), new_names)
    template = as_template(original)
    template.pipeline.spelling.check_added_tokens(map(content_of, new_names.values()))
    model = _choose_model(template, given)
    if model != ModelKind.UNIGRAM:  # Unigram needs the guard that a template gets.
        template = with_own_steps(template, original.description)

    settings = with_keywords(Settings.recorded_in(original.config, model), given)
    new_specials = token_list("new_special_tokens", new_special_tokens or ())
    new_specials += settings.special_tokens
    if settings.unk_token:
        new_specials.append(settings.unk_token)
    settings = replace(settings, vocab_size=vocab_size, special_tokens=new_specials)
    plan = plan_from_template(template, settings, replace(Counting(show_progress=True), **counting))

    words = driver.count(plan, Sources([TextCorpus(texts, length)]))
    new = driver.train(plan, words)
    if is_bpe(template.model) and not settings.unk_token:
        # With byte fallback, BPE needs no unknown token. Llama's class builds its model without.
        new.description["model"]["unk_token"] = original.description["model"]["unk_token"]
    new.config["extra_special_tokens"] = [
        *new.config.get("extra_special_tokens", ()),
        *new_specials,
    ]
    return _load_like(old, new)


def _open_retrainable(tokenizer: Any) -> Folder:
    if not hasattr(tokenizer, "backend_tokenizer"):
        raise TypeError(
            f"Expected a fast tokenizer of transformers, not {type(tokenizer).__name__}."
        )
    opened = open_tokenizer(tokenizer)
    opened.require_standard("retrained")
    # transformers leaves the padding and the truncation of its last call in the backend.
    description = opened.description | {"padding": None, "truncation": None}
    return replace(opened.folder, description=description)


def _choose_model(template: Template, given: RetrainKeywords) -> ModelKind:
    """BPE is learned as the template's own was: by SentencePiece's rules, or else by stock's."""
    kind = ModelKind.of(template.model)
    if kind != ModelKind.BPE:
        return kind
    follows_our_rules = template.model["byte_fallback"] or template.folder.config.get(SETTINGS_KEY)
    needs_stock = has_affixes(template.model) or Settings(model=kind, **given).foreign_options()
    return kind if follows_our_rules and not needs_stock else ModelKind.STOCK_BPE


def _load_like(old: Any, folder: Folder) -> Any:
    """Load `folder` with the class of `old`, if that class leaves the tokenizer unchanged.

    Classes like T5Tokenizer build their own pipeline and hard-code some ids. Where that would
    change the tokenizer, the result is a plain PreTrainedTokenizerFast.
    """
    options = {key: value for key, value in old.init_kwargs.items() if key in _CLASS_OPTIONS}
    options["clean_up_tokenization_spaces"] = old.clean_up_tokenization_spaces
    class_settings = class_of(old).settings
    class_settings.pop("chat_template", None)  # The folder has it, with any renamed tokens.
    with tempfile.TemporaryDirectory() as path:
        write_new_folder(Path(path), folder.files())
        new = PreTrainedTokenizerFast.from_pretrained(path, **options)
        with_old_class = _load_unless_refused(type(old), path, class_settings | options)
    if with_old_class is not None and _behaviour(with_old_class) == _behaviour(new):
        new = with_old_class
    # The temporary folder is gone, so the tokenizer must not name it.
    new.name_or_path = ""
    new.init_kwargs["name_or_path"] = ""
    return new


def _load_unless_refused(tokenizer_class: Any, path: str, options: dict[str, Any]) -> Any:
    """None if the class refuses the vocabulary, as when its unknown id is out of range."""
    try:
        return tokenizer_class.from_pretrained(path, **options)
    except Exception as error:
        # `tokenizers` raises the base class itself, and the classes of transformers raise these.
        if type(error) is Exception or isinstance(error, ValueError | LookupError):
            return None
        raise


def _behaviour(tokenizer: Any) -> dict[str, Any]:
    description = describe(tokenizer.backend_tokenizer)
    return behaviour(description) | {"post_processor": steps(description, "post_processor")}
