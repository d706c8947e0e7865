"""PyTorch's forms, as pytorch_forms.py describes them, of quantising and its inverse.

They are plain arithmetic, which torch.compile fuses: PyTorch's quantised tensors are deprecated.
"""

from collections.abc import Sequence

import torch
from pytorch_forms import DTYPES, Form, Function, Params
from torch import Tensor


def scale_shape(params: Params, inputs: Sequence[Tensor]) -> list[int]:
    """That in which the scale and the zero point broadcast."""
    if params.get("block_size") or "precision" in params:
        raise NotImplementedError("only a scale for the whole tensor or along an axis has a form")
    rank = inputs[0].dim()
    return [] if inputs[1].numel() == 1 else [-1] + [1] * (rank - 1 - params.get("axis", 1) % rank)


def quantize_linear(params: Params, inputs: Sequence[Tensor]) -> Function:
    shape = scale_shape(params, inputs)
    dtype = inputs[2].dtype if len(inputs) > 2 else DTYPES.get(params.get("output_dtype", "u8"))
    if dtype not in (torch.int8, torch.uint8, torch.int16):
        raise NotImplementedError("only quantising to i8, u8 or i16 has a form")
    lowest, highest = torch.iinfo(dtype).min, torch.iinfo(dtype).max

    def quantize(x: Tensor, scale: Tensor, zero: Tensor | None = None) -> Tensor:
        steps = (x / scale.view(shape)).round_()
        return (steps if zero is None else steps.add_(zero.view(shape))).clamp_(lowest, highest).to(dtype)

    return quantize


def dequantize_linear(params: Params, inputs: Sequence[Tensor]) -> Function:
    shape = scale_shape(params, inputs)
    if inputs[0].is_floating_point() or "output_dtype" in params:
        raise NotImplementedError("only integers that become the scale's type have a form")
    if len(inputs) == 2:
        return lambda x, scale: x * scale.view(shape)
    return lambda x, scale, zero: (x - zero.view(shape).to(scale.dtype)).mul_(scale.view(shape))


def dynamic_quantize_linear(_params: Params, _inputs: Sequence[Tensor]) -> Function:
    def quantize(x: Tensor) -> Tensor:
        least, most = x.aminmax()
        least = least.clamp(max=0)
        scale = (most.clamp(min=0) - least) / 255
        return (x / scale).round_().sub_((least / scale).round_()).clamp_(0, 255).to(torch.uint8)

    return quantize


QUANTIZATION_FORMS: dict[str, Form] = {
    form.__name__: form for form in (quantize_linear, dequantize_linear, dynamic_quantize_linear)
}
