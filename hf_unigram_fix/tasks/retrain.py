"""Training a new vocabulary for a tokenizer of transformers."""

import re
import tempfile
from collections.abc import Iterable, Mapping
from typing import Any, Unpack

from transformers import PreTrainedTokenizerFast

from ..bridge.adapter import describe_any, is_adapter
from ..corpus.mixing import Mixing
from ..errors import InputError, check_keywords
from ..hf.compat import describe
from ..hf.config import (
    EXTRA_TOKENS,
    ROLES,
    chat_templates,
    content_of,
    transformers_config,
    with_chat_templates_as_list,
)
from ..hf.description import Description, steps
from ..hf.folder import Folder
from ..hf.models import has_affixes, is_bpe, is_unigram
from ..hf.patterns import longest_of
from ..hf.references import rename_tokens
from ..learning.counting import count_sources
from ..learning.kinds import foreign_options, kind_of, own_options
from ..learning.kinds.base import ModelKind
from ..learning.kinds.stock import StockBpeKind
from ..learning.learn import TemplateLearner
from ..learning.options import token_list
from ..learning.template import Template, as_template, config_record, sample_record, with_own_steps
from ..read.blocks import Texts
from ..read.texts import TextCorpus
from .shared.derived import behaviour, class_of
from .shared.keywords import RetrainKeywords

_CLASS_OPTIONS = ("extra_ids", "add_prefix_space")  # A class may need them to load its files.


def train_new_from_iterator(
    old: Any,
    texts: Texts,
    vocab_size: int,
    *,
    length: int | None = None,
    new_special_tokens: Iterable[Any] | None = None,
    special_tokens_map: Mapping[str, str] | None = None,
    **trainer_options: Unpack[RetrainKeywords],
) -> Any:
    """A tokenizer like `old`, with a vocabulary of the same kind that is learned from `texts`.

    Special tokens at the front keep their ids. Those at the end, such as T5's sentinels and
    XLM-R's mask, stay at the end. BERT's keep their ids. `trainer_options` are those of
    `FixedUnigramTrainer`, and of the stock trainer for the kind of model.
    """
    check_keywords("train_new_from_iterator", trainer_options, RetrainKeywords)
    description = _describe_retrainable(old)
    folder = _rename_specials(description, transformers_config(old), special_tokens_map or {})
    template = as_template(folder)
    kind = _kind_for(template, trainer_options)
    if not is_unigram(description["model"]):  # Unigram needs the guard that a template gets.
        template = with_own_steps(template, folder.description)

    settings = {**template.settings, **trainer_options, "vocab_size": vocab_size}
    training = kind.options(**own_options(kind, settings))
    new_specials = token_list("new_special_tokens", new_special_tokens or ())
    new_specials += training.special_tokens
    if training.unk_token:
        new_specials.append(training.unk_token)
    training.special_tokens = new_specials

    learner = TemplateLearner(kind, template, training)
    counting = training.counting_options(trainer_options)
    counted = count_sources(learner, ["texts"], [TextCorpus(texts, length)], counting, Mixing())
    trained = learner.learn(counted.words, counted.runs)
    if is_bpe(description["model"]) and not training.unk_token:
        # With byte fallback, BPE needs no unknown token. Llama's class builds its model without.
        trained["model"]["unk_token"] = folder.description["model"]["unk_token"]

    config = dict(folder.config)
    config["extra_special_tokens"] = [*config.get("extra_special_tokens", ()), *new_specials]
    config |= config_record(template, training) | sample_record(counted.words)
    return _load_like(old, Folder(trained, config))


def _describe_retrainable(tokenizer: Any) -> Description:
    if not hasattr(tokenizer, "backend_tokenizer"):
        raise TypeError(
            f"Expected a fast tokenizer of transformers, not {type(tokenizer).__name__}."
        )
    description = describe_any(tokenizer.backend_tokenizer)
    if is_adapter(description):
        raise InputError("An adapter cannot be retrained. Convert its model with --standard first.")
    # transformers leaves the padding and the truncation of its last call in the backend.
    return description | {"padding": None, "truncation": None}


def _kind_for(template: Template, trainer_options: Mapping[str, Any]) -> ModelKind[Any]:
    """BPE is learned as the template's own was: by SentencePiece's rules, or else by stock's."""
    model = template.folder.description["model"]
    kind = kind_of(model)
    if kind is None:
        raise InputError(f"A {template.model_type} model cannot be retrained.")
    if not is_bpe(model):
        return kind
    follows_our_rules = model["byte_fallback"] or template.settings
    if follows_our_rules and not has_affixes(model) and not foreign_options(kind, trainer_options):
        return kind
    return StockBpeKind()


def _rename_specials(
    description: Description, config: dict[str, Any], new_names: Mapping[str, str]
) -> Folder:
    def rename(token: Any) -> Any:
        if isinstance(token, list):
            return [rename(member) for member in token]
        name = content_of(token)
        return new_names.get(name, name)

    new_config = dict(config)
    for key, value in config.items():
        if key in ROLES or key in EXTRA_TOKENS:
            new_config[key] = rename(value)

    if new_names and config.get("chat_template"):
        any_name = re.compile(longest_of(list(new_names)))
        templates = {
            name: any_name.sub(lambda match: new_names[match[0]], text)
            for name, text in chat_templates(config).items()
        }
        new_config = with_chat_templates_as_list(new_config | {"chat_template": templates})
    return Folder(rename_tokens(description, rename), new_config)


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
        folder.save(path)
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
