"""PyTorch's forms of attention, rotary embedding and the integer product; see pytorch_forms.py."""

from collections.abc import Sequence

import torch
from pytorch_forms import Form, Function, Params
from torch import Tensor
from torch.nn import functional
from torch.nn.attention import SDPBackend, sdpa_kernel

# On a Hopper GPU, the quickest first.
FUSED_ATTENTION = [SDPBackend.CUDNN_ATTENTION, SDPBackend.FLASH_ATTENTION, SDPBackend.EFFICIENT_ATTENTION]


def attention(params: Params, inputs: Sequence[Tensor]) -> Function:
    if inputs[0].dim() != 4 or len(inputs) > 4 or set(params) - {"is_causal", "scale"}:
        raise NotImplementedError("PyTorch's fused attention has no cache, window or cap")
    options = {
        "is_causal": bool(params.get("is_causal", 0)),
        "scale": params.get("scale"),
        "enable_gqa": inputs[0].shape[1] != inputs[1].shape[1],
    }

    def attend(*tensors: Tensor) -> Tensor:
        with sdpa_kernel([*FUSED_ATTENTION, SDPBackend.MATH], set_priority=True):
            return functional.scaled_dot_product_attention(*tensors, **options).contiguous()

    return attend


def rotary_embedding(params: Params, inputs: Sequence[Tensor]) -> Function:
    if inputs[0].dim() != 4 or len(inputs) > 3 or params.get("rotary_embedding_dim"):
        raise NotImplementedError("only whole heads, with an angle for each position, have a form")
    pairs, axis = ((-1, 2), -1) if params.get("interleaved") else ((2, -1), -2)

    def turn(x: Tensor, cos: Tensor, sin: Tensor) -> Tensor:
        a, b = x.unflatten(-1, pairs).unbind(axis)
        cos, sin = cos[:, None], sin[:, None]
        turned = [(a * cos).addcmul_(b, sin, value=-1), (b * cos).addcmul_(a, sin)]
        return torch.stack(turned, axis).flatten(-2)

    return turn


def mat_mul_integer(_: Params, inputs: Sequence[Tensor]) -> Function:
    if len(inputs) > 2 or any(tensor.dtype != torch.int8 or tensor.dim() != 2 for tensor in inputs):
        raise NotImplementedError("PyTorch multiplies only matrices of i8, without zero points")
    # cuBLAS is several times quicker with b transposed, which repays the copy unless a has few rows.
    if inputs[0].shape[0] < 256:
        return lambda a, b: torch._int_mm(a, b)
    return lambda a, b: torch._int_mm(a, b.t().contiguous().t())


TRANSFORMER_FORMS: dict[str, Form] = {
    form.__name__: form for form in (attention, rotary_embedding, mat_mul_integer)
}
