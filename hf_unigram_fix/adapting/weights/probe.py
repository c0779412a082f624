"""The *probe*: a few sequences of kept tokens, on which a resized model must answer as before.

It finds what no list of names can: a table that was not moved, or an id that the code holds.
"""

import random
from collections.abc import Callable, Mapping
from typing import Any, NamedTuple

import torch

from .configs import IdMove, configs_of
from .snapshot import Snapshot
from .tensors import TokenTensor

_LENGTH = 6
_ORDINARY_SEQUENCES = 3
_MOST_ADDED_TOKENS = 12
# The largest change that rounding explains, as a share of the largest value in an output.
_TOLERANCE = 1e-4
_TOLERANCE_IN_HALF_PRECISION = 3e-2

Call = Callable[[Any, Any], Any]

_ENCODER_STEPS = 4


class _Trial(NamedTuple):
    call: Call
    sequences: list[list[int]]  # In old ids.
    outputs: list[Any]  # What the model gave before.


class Probe:
    """Make it before the model changes."""

    def __init__(self, model: Any, move: IdMove, named_ids: list[int]) -> None:
        """`named_ids` are those in the model's configs, which its code may treat apart."""
        self._model = model
        self._move = move
        ordinary, special = _choose_sequences(move, named_ids)
        self._trials: list[_Trial] = []
        for call in CALLS:
            self._trials = [*self._record(call, ordinary), *self._record(call, special)]
            if self._trials:
                break

    @property
    def can_run(self) -> bool:
        """Whether any of the calls suits the model."""
        return bool(self._trials)

    def _record(self, call: Call, sequences: list[list[int]]) -> list[_Trial]:
        """The answers to the sequences. One may be refused, such as an image token alone."""
        try:
            outputs = self._run(call, sequences)
        except Exception:  # A model can raise anything on inputs that do not suit it.
            if len(sequences) <= 1:
                return []
            return [trial for sequence in sequences for trial in self._record(call, [sequence])]
        return [_Trial(call, sequences, outputs)] if outputs else []

    def find_problem(self, token_tensors: list[TokenTensor], new_size: int) -> str | None:
        """What is wrong with the model now that it is resized, if anything."""
        new_ids = self._move.new_ids
        try:
            if not all(self._answers_alike(trial, new_ids, new_size) for trial in self._trials):
                return "its answers for the kept tokens would change"
            if not self._takes_new_tokens(token_tensors, new_size):
                return "it would not read the new tokens as it reads other text"
        except Exception as error:  # A model can raise anything.
            return f"it would no longer run ({error!r:.120})"
        return None

    def _takes_new_tokens(self, token_tensors: list[TokenTensor], new_size: int) -> bool:
        """Lend the last new token the weights of a kept one. It must then get the same answers."""
        new_ids = self._move.new_ids
        new_token = max(set(range(new_size)) - set(new_ids.values()), default=None)
        if new_token is None:
            return True
        trial = self._trials[-1]
        twin = trial.sequences[0][0]
        tables = [tensor.data.movedim(axis, 0) for tensor, axis in token_tensors]
        own_rows = [table[new_token].clone() for table in tables]
        try:
            for table in tables:
                table[new_token] = table[new_ids[twin]]
            return self._answers_alike(trial, new_ids | {twin: new_token}, new_size)
        finally:
            for table, row in zip(tables, own_rows, strict=True):
                table[new_token] = row

    def _answers_alike(self, trial: _Trial, new_ids: Mapping[int, int], new_size: int) -> bool:
        sequences = [[new_ids[id_] for id_ in sequence] for sequence in trial.sequences]
        outputs = self._run(trial.call, sequences)
        for before, after in zip(trial.outputs, outputs, strict=True):
            if _are_close(before, after):
                continue
            are_logits = before.shape[-1:] == (self._move.rows,) and after.shape[-1:] == (new_size,)
            if not are_logits:
                return False
            if not _are_close(before[..., list(new_ids)], after[..., list(new_ids.values())]):
                return False
        return True

    def _run(self, call: Call, sequences: list[list[int]]) -> list[Any]:
        """The tensors that the model gives. It is left as it was, and so is the random state."""
        model = self._model
        ids = torch.tensor(sequences, device=model.get_input_embeddings().weight.device)
        snapshot = Snapshot([*model.modules(), *configs_of(model)])
        try:
            with torch.no_grad(), torch.random.fork_rng(devices=[]):
                torch.default_generator.manual_seed(0)
                output = call(model.eval(), ids)
        finally:
            snapshot.restore()
        values = output.values() if isinstance(output, Mapping) else output
        tensors = [value for value in values if isinstance(value, torch.Tensor)]
        return [tensor.cpu() for tensor in tensors if tensor.is_floating_point() and tensor.numel()]


def _choose_sequences(move: IdMove, named_ids: list[int]) -> tuple[list[list[int]], ...]:
    """Sequences of ordinary tokens, and sequences with an added or a named token in the middle."""
    generator = random.Random(0)
    kept = sorted(move.new_ids)
    apart = move.added_ids.union(named_ids)
    ordinary_ids = [id_ for id_ in kept if id_ not in apart] or kept

    def ordinary_sequence() -> list[int]:
        return generator.choices(ordinary_ids, k=_LENGTH)

    ordinary = [ordinary_sequence() for _ in range(_ORDINARY_SEQUENCES)]
    added_ids = [id_ for id_ in kept if id_ in move.added_ids]
    generator.shuffle(added_ids)
    special_ids = [id_ for id_ in dict.fromkeys(named_ids + added_ids) if id_ in move.new_ids]

    special = []
    for id_ in special_ids[:_MOST_ADDED_TOKENS]:
        sequence = ordinary_sequence()
        sequence[_LENGTH // 2] = id_
        special.append(sequence)
    return ordinary, special


def _are_close(before: Any, after: Any) -> bool:
    if before.shape != after.shape:
        return False
    is_half = before.dtype in (torch.float16, torch.bfloat16)
    tolerance = _TOLERANCE_IN_HALF_PRECISION if is_half else _TOLERANCE
    largest = before.nan_to_num(nan=0, posinf=0, neginf=0).abs().max().item()
    return bool(torch.allclose(before, after, rtol=0, atol=tolerance * largest, equal_nan=True))


def _on_text(model: Any, ids: Any) -> Any:
    if model.config.is_encoder_decoder:
        return model(input_ids=ids, decoder_input_ids=ids)
    return model(input_ids=ids, attention_mask=torch.ones_like(ids))


def _on_ids_alone(model: Any, ids: Any) -> Any:
    return model(input_ids=ids)


def _after_any_encoder(model: Any, ids: Any) -> Any:
    """For a model that writes text about sound or a picture. Noise stands for what it has seen."""
    encoder_config = getattr(model.config, "encoder", model.config)
    states = _noise(model, ids, _ENCODER_STEPS, encoder_config.hidden_size)
    return model(encoder_outputs=(states,), decoder_input_ids=ids)


def _with_a_picture(model: Any, ids: Any) -> Any:
    vision_config = getattr(model.config, "vision_config", model.config)
    side = vision_config.image_size
    pixels = _noise(model, ids, getattr(vision_config, "num_channels", 3), side, side)
    return model(input_ids=ids, pixel_values=pixels)


def _on_its_decoder(model: Any, ids: Any) -> Any:
    return model.get_decoder()(input_ids=ids)


def _noise(model: Any, ids: Any, *shape: int) -> Any:
    return torch.randn(len(ids), *shape).to(ids.device, model.dtype)


# The earlier a call, the more of the model it runs.
CALLS: list[Call] = [_on_text, _on_ids_alone, _after_any_encoder, _with_a_picture, _on_its_decoder]
