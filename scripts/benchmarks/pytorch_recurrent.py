"""PyTorch's forms, as pytorch_forms.py describes them, of the recurrent layers."""

from collections.abc import Sequence

import torch
from pytorch_forms import Form, Function, Params
from torch import Tensor


def recurrent(kind: str, gates: list[int], params: Params, inputs: Sequence[Tensor]) -> Function:
    """`gates` has ONNX's place for each of PyTorch's gates. The weights are packed once, as in a module."""
    if len(inputs) > 3 or set(params) - {"hidden_size", "linear_before_reset"}:
        raise NotImplementedError("only a forward layer without biases or a first state has a form")
    x, w, r = inputs
    layer = getattr(torch.nn, kind)(w.shape[2], r.shape[2], bias=False, device=x.device, dtype=x.dtype)
    layer.eval().requires_grad_(False)
    for ours, theirs in ((w, layer.weight_ih_l0), (r, layer.weight_hh_l0)):
        theirs.copy_(ours[0].unflatten(0, (len(gates), -1))[gates].flatten(0, 1))
    layer.flatten_parameters()
    return lambda x, _w, _r: layer(x)[0].unsqueeze(1)


def lstm(params: Params, inputs: Sequence[Tensor]) -> Function:
    return recurrent("LSTM", [0, 2, 3, 1], params, inputs)


def gru(params: Params, inputs: Sequence[Tensor]) -> Function:
    if not params.get("linear_before_reset"):
        raise NotImplementedError("PyTorch applies the reset gate after the product")
    return recurrent("GRU", [1, 0, 2], params, inputs)


RECURRENT_FORMS: dict[str, Form] = {"lstm": lstm, "gru": gru}
