"""Running a model on a little text, to see what a new vocabulary has done to it."""

import math
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import Any

import torch
from torch.nn.functional import cross_entropy

from .held_out import passages_of

MOST_BYTES = 8192  # Of each source, a model is run on no more than this.
_LONGEST_WINDOW = 1024  # In tokens.
_LONGEST_FOR_AN_ENCODER = 512
# The logits of a window can be larger than a small model. So they are worked out in parts, each of
# at most this share of the weights' size, or this many bytes.
_SHARE_FOR_LOGITS = 0.25
_LEAST_FOR_LOGITS = 128 << 20
_LOSSES_AT_ONCE = 32  # The logits of so many tokens are widened to float32 at a time.

Advance = Callable[[float], None]  # Takes the bytes of text that are done.


def first_bytes(texts: Iterable[str], room: int) -> list[str]:
    """The texts as far as they fit, the last of them perhaps in part.

    >>> first_bytes(["ab", "cdé", "f"], room=5)
    ['ab', 'cd']
    """
    fitting = []
    for text in texts:
        data = text[:room].encode()
        fitting.append(data[:room].decode(errors="ignore"))
        room -= len(data)
        if room <= 0:
            break
    return [text for text in fitting if text]


def predicts_next_token(model: Any) -> bool:
    """Whether it is a causal language model."""
    return bool(model.can_generate()) and not model.config.is_encoder_decoder


def reads_text(model: Any) -> bool:
    return bool(model.main_input_name == "input_ids")


def bits_per_byte(model: Any, tokenizer: Any, texts: Sequence[str], advance: Advance) -> float:
    """How many bits the model needs to predict the texts, for each of their bytes in UTF-8.

    A text is cut into windows. Each begins with the start token, or else with the end token. A
    tokenizer that has neither begins with the token of a line end.
    """
    starts = (tokenizer.bos_token_id, tokenizer.cls_token_id, tokenizer.eos_token_id)
    start_id = next(id_ for id_ in (*starts, *_encode(tokenizer, "\n"), 0) if id_ is not None)
    room = min(_LONGEST_WINDOW, _most_positions(model)) - 1
    nats = 0.0
    for text in texts:
        ids = _encode(tokenizer, text)
        for first in range(0, len(ids), room):
            window = ids[first : first + room]
            nats += _loss_of_window(model, torch.tensor([start_id, *window]))
            advance(len(text.encode()) * len(window) / len(ids))
    return nats / math.log(2) / sum(len(text.encode()) for text in texts)


def _encode(tokenizer: Any, text: str) -> list[int]:
    ids: list[int] = tokenizer.encode(text, add_special_tokens=False, verbose=False)
    return ids


def _most_positions(model: Any) -> int:
    positions = getattr(model.config.get_text_config(), "max_position_embeddings", None)
    return positions if positions and positions > 0 else _LONGEST_WINDOW


def _loss_of_window(model: Any, ids: Any) -> float:
    """The sum over all tokens but the first, in nats."""
    logits_bytes = max(_SHARE_FOR_LOGITS * model.get_memory_footprint(), _LEAST_FOR_LOGITS)
    bytes_per_token = model.get_input_embeddings().num_embeddings * model.dtype.itemsize
    step = math.ceil(logits_bytes / bytes_per_token)
    nats = 0.0
    for start in range(1, len(ids), step):
        targets = ids[start : start + step]
        inputs = ids[None, : start + len(targets) - 1]
        output = model(input_ids=inputs, use_cache=False, logits_to_keep=len(targets))
        logits = output.logits[0, -len(targets) :]
        for first in range(0, len(targets), _LOSSES_AT_ONCE):
            some = slice(first, first + _LOSSES_AT_ONCE)
            nats += cross_entropy(logits[some].float(), targets[some], reduction="sum").item()
    return nats


def mean_outputs(model: Any, tokenizer: Any, texts: Sequence[str], advance: Advance) -> Any:
    """For each line of the texts: the mean of the encoder's last hidden states."""
    encoder = model.get_encoder() if model.config.is_encoder_decoder else model.base_model
    # RoBERTa has two positions more than it takes tokens.
    limit = min(_LONGEST_FOR_AN_ENCODER, tokenizer.model_max_length, _most_positions(model) - 2)
    means = []
    for line in _lines_of(texts):
        ids = tokenizer.encode(line, truncation=True, max_length=limit)
        states = encoder(input_ids=torch.tensor([ids or [0]])).last_hidden_state
        means.append(states[0].float().mean(0))
        advance(len(line.encode()))
    return torch.stack(means)


def _lines_of(texts: Iterable[str]) -> Iterator[str]:
    for text in texts:
        for line in filter(str.strip, text.splitlines()):
            yield from passages_of(line)


def mean_cosine(before: Any, after: Any) -> float:
    return float(torch.nn.functional.cosine_similarity(before, after).mean())
