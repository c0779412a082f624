"""Running a model with 16-bit weights at the speed of float32, on any processor.

Many processors have no instructions for 16-bit products, and take about eight times as long for
them. Widening the whole model would double its memory, so a few rows are widened at a time.
"""

from typing import Any

import torch
from torch.nn.functional import linear
from torch.overrides import TorchFunctionMode

_WEIGHTS_AT_ONCE = 1 << 22


class ProductsInFloat32(TorchFunctionMode):  # type: ignore[misc]
    """Within this context, linear layers multiply in float32, and round the result to 16 bits."""

    def __torch_function__(
        self, function: Any, types: Any, args: Any = (), kwargs: dict[str, Any] | None = None
    ) -> Any:
        if function is linear and not kwargs and _is_half_matrix(args[1]):
            return _wide_linear(*args)
        return function(*args, **(kwargs or {}))


def _is_half_matrix(weight: Any) -> bool:
    return bool(weight.ndim == 2 and weight.dtype in (torch.bfloat16, torch.float16))


def _wide_linear(inputs: Any, weight: Any, bias: Any = None) -> Any:
    row_count, width = weight.shape
    outputs = inputs.new_empty(*inputs.shape[:-1], row_count)
    wide_inputs = inputs.float()
    step = max(_WEIGHTS_AT_ONCE // width, 1)
    for start in range(0, row_count, step):
        rows = slice(start, start + step)
        wide_bias = None if bias is None else bias[rows].float()
        outputs[..., rows] = linear(wide_inputs, weight[rows].float(), wide_bias)
    return outputs
