"""Products of narrow types. PyTorch has several ways to each, on weights repacked or decoded before."""

from collections.abc import Callable, Sequence

import torch
from pytorch_forms import DTYPES, Function, Params
from torch import Tensor

Way = tuple[Function, list[Tensor]]


def mat_mul_nbits(params: Params, inputs: Sequence[Tensor]) -> list[Way]:
    if params.get("bits", 4) != 4 or len(inputs) > 3:
        raise NotImplementedError("only 4 bits without zero points are compared")
    a, b, scales = inputs
    block, x = params["block_size"], a.bfloat16()
    codes = torch.stack([b & 15, b >> 4], -1).flatten(2)
    decoded = ((codes.bfloat16() - 8) * scales.bfloat16()[..., None]).flatten(1)
    ways: list[Way] = [(torch.nn.functional.linear, [x, decoded])]
    if a.is_cuda and block in (32, 64, 128, 256) and params["K"] % 128 == 0 and params["N"] % 8 == 0:
        packed = torch._convert_weight_to_int4pack((b << 4 | b >> 4).flatten(1), 8)
        table = torch.stack([scales.T, torch.zeros_like(scales.T)], -1).bfloat16().contiguous()
        ways.append((lambda x, w, s: torch._weight_int4pack_mm(x, w, block, s), [x, packed, table]))
    return ways


def gemm_float8(params: Params, inputs: Sequence[Tensor]) -> list[Way]:
    if params.get("transA") or not params.get("transB") or len(inputs) > 2:
        raise NotImplementedError("_scaled_mm wants both factors to run along the sum")
    one, dtype = torch.ones((), device=inputs[0].device), DTYPES[params.get("dtype", "f32")]
    return [(lambda a, b: torch._scaled_mm(a, b.T, one, one, out_dtype=dtype), list(inputs))]


NARROW_WAYS: dict[str, Callable[[Params, Sequence[Tensor]], list[Way]]] = {
    "mat_mul_nbits": mat_mul_nbits,
    "gemm_float8": gemm_float8,
}
