"""A new vocabulary for a tokenizer of transformers."""

import tempfile
from collections.abc import Iterable, Mapping
from typing import Any, Unpack

from transformers import PreTrainedTokenizerFast

from ..bridge.adapter import KEY, describe_any
from ..errors import InputError, check_keywords, options_from
from ..hf.compat import describe
from ..hf.config import EXTRA_TOKENS, ROLES, content_of, transformers_config
from ..hf.description import PARTS, steps
from ..hf.folder import Folder
from ..hf.references import renamed
from ..learning.learn import trained_like
from ..learning.options import Training, TrainingKeywords, listed
from ..learning.template import as_template, to_remember
from ..read.blocks import Texts
from ..read.texts import TextCorpus


def _behaviour(tokenizer: Any) -> object:
    description = describe(tokenizer.backend_tokenizer)
    model = description["model"]
    added = [(token["id"], token["content"]) for token in description["added_tokens"]]
    parts = [steps(description, part) for part in PARTS]
    return parts, added, model["unk_id"], model["byte_fallback"], len(model["vocab"])


def _of_class(old: Any, folder: Folder) -> Any:
    """Load `folder` with the class of `old`, if that class leaves it unchanged.

    Classes like T5Tokenizer build their own pipeline and hard-code some ids. Where that would
    change the tokenizer, the result is a plain PreTrainedTokenizerFast.
    """
    kept = ("extra_ids", "add_prefix_space")
    options = {key: value for key, value in old.init_kwargs.items() if key in kept}
    options["clean_up_tokenization_spaces"] = old.clean_up_tokenization_spaces
    with tempfile.TemporaryDirectory() as place:
        folder.save(place)
        new = PreTrainedTokenizerFast.from_pretrained(place, **options)
        try:
            same = type(old).from_pretrained(place, **options)
            if _behaviour(same) == _behaviour(new):
                new = same
        except Exception:  # The class may refuse it, as when its unknown id is out of range.
            pass
    new.name_or_path = new.init_kwargs["name_or_path"] = ""
    return new


def train_new_from_iterator(
    old: Any,
    texts: Texts,
    vocab_size: int,
    *,
    length: int | None = None,
    new_special_tokens: Iterable[Any] | None = None,
    special_tokens_map: Mapping[str, str] | None = None,
    **trainer_options: Unpack[TrainingKeywords],
) -> Any:
    """A tokenizer like the Unigram tokenizer `old`, with a vocabulary learned from `texts`.

    Special tokens at the front keep their ids. Those at the end, such as T5's sentinels and
    XLM-R's mask, stay at the end. `trainer_options` are those of `FixedUnigramTrainer`.
    """
    check_keywords("train_new_from_iterator", trainer_options, TrainingKeywords)
    if not hasattr(old, "backend_tokenizer"):
        raise TypeError(f"Expected a fast tokenizer of transformers, not {type(old).__name__}.")
    description = describe_any(old.backend_tokenizer)
    if KEY in description or description["model"]["type"] != "Unigram":
        raise InputError(
            "This retrains standard Unigram tokenizers. For BPE, give it to hf_unigram_fix.train "
            "as the template, with model='bpe'; for an adapter, convert its model with --standard."
        )

    def rename(token: Any) -> Any:
        if isinstance(token, list):
            return list(map(rename, token))
        return (special_tokens_map or {}).get(content_of(token), content_of(token))

    # transformers leaves the padding and truncation of the last call in the backend.
    description = renamed(description, rename) | {"padding": None, "truncation": None}
    config = transformers_config(old)
    config |= {
        key: rename(value) for key, value in config.items() if key in (*ROLES, *EXTRA_TOKENS)
    }
    template = as_template(Folder(description, config))
    settings = {**template.settings, **trainer_options, "vocab_size": vocab_size}
    training = options_from(Training, settings)
    training.special_tokens = new_specials = [
        *listed("new_special_tokens", new_special_tokens or ()),
        *training.special_tokens,
        *filter(None, [training.unk_token]),
    ]
    config["extra_special_tokens"] = [*config.get("extra_special_tokens", ()), *new_specials]
    new = trained_like(template, TextCorpus(texts, length), training.counting({}), training)
    return _of_class(old, Folder(new, config | to_remember(template, training)))
