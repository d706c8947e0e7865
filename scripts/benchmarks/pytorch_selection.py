"""PyTorch's forms, as pytorch_forms.py describes them, of the operators that select, scatter and sample."""

from collections.abc import Sequence

import torch
from pytorch_forms import Form, Function, Params
from torch import Tensor
from torch.nn import functional

REDUCTIONS = {"add": "sum", "mul": "prod", "max": "amax", "min": "amin"}


def top_k(params: Params, inputs: Sequence[Tensor]) -> Function:
    """The indices are made too, but PyTorch's differ at ties."""
    k, axis, largest = params["k"], params.get("axis", -1), bool(params.get("largest", 1))
    if k == inputs[0].shape[axis]:
        return lambda x: x.sort(axis, largest).values
    return lambda x: x.topk(k, axis, largest).values


def gather_nd(params: Params, _: Sequence[Tensor]) -> Function:
    if params.get("batch_dims", 0):
        raise NotImplementedError("PyTorch's indexing has no batch axes")
    return lambda data, indices: data[indices.unbind(-1)]


def scatter_nd(params: Params, inputs: Sequence[Tensor]) -> Function:
    reduction = params.get("reduction", "none")
    if reduction == "add" and inputs[1].shape[1:] == (1,):
        return lambda data, indices, updates: data.index_add(0, indices[:, 0], updates)
    if reduction not in ("none", "add"):
        raise NotImplementedError("PyTorch's index_put only replaces or adds")
    return lambda data, indices, updates: data.index_put(indices.unbind(-1), updates, reduction == "add")


def scatter_elements(params: Params, _: Sequence[Tensor]) -> Function:
    axis, reduction = params.get("axis", 0), REDUCTIONS.get(params.get("reduction", "none"))
    if reduction is None:
        return lambda data, indices, updates: data.scatter(axis, indices, updates)
    return lambda data, indices, updates: data.scatter_reduce(axis, indices, updates, reduction)


def trilu(params: Params, _: Sequence[Tensor]) -> Function:
    triangle, k = torch.triu if params.get("upper", 1) else torch.tril, params.get("k", 0)
    return lambda x: triangle(x, k)


def grid_sample(params: Params, _: Sequence[Tensor]) -> Function:
    mode = {"linear": "bilinear", "cubic": "bicubic", "nearest": "nearest"}[params.get("mode", "linear")]
    padding, aligned = params.get("padding_mode", "zeros"), bool(params.get("align_corners", 0))
    return lambda x, grid: functional.grid_sample(x, grid, mode, padding, aligned)


def gather_elements(params: Params, _: Sequence[Tensor]) -> Function:
    axis = params.get("axis", 0)
    return lambda data, indices: data.gather(axis, indices)


def one_hot(params: Params, inputs: Sequence[Tensor]) -> Function:
    """By a scatter: functional.one_hot makes i64, which would have to be cast."""
    indices, values = inputs
    axis = params.get("axis", -1) % (indices.dim() + 1)
    shape = (*indices.shape[:axis], params["depth"], *indices.shape[axis:])
    off, on = values.tolist()
    return lambda indices, values: values.new_full(shape, off).scatter_(axis, indices.unsqueeze(axis), on)


def unique(params: Params, _: Sequence[Tensor]) -> Function:
    if not params.get("sorted", 1):
        raise NotImplementedError("PyTorch's unique cannot keep the order")
    axis = params.get("axis")
    return lambda x: torch.unique(x, dim=axis).contiguous()


def non_zero(_params: Params, _inputs: Sequence[Tensor]) -> Function:
    """On a GPU PyTorch's result is a transposed view of this layout, so nothing is copied."""
    return lambda x: x.nonzero().T.contiguous()


SELECTION_FORMS: dict[str, Form] = {
    **{form.__name__: form for form in (top_k, gather_nd, gather_elements, scatter_nd, scatter_elements)},
    **{form.__name__: form for form in (trilu, grid_sample, one_hot, unique, non_zero)},
}
