"""The ways to run a model on token ids, when its other inputs are not known.

Each *call* takes a model and a batch of ids, and raises if it does not suit that model.
"""

from collections.abc import Callable
from typing import Any

import torch

Call = Callable[[Any, Any], Any]

_ENCODER_STEPS = 4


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
