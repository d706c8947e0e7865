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


def roi_align(params: Params, _: Sequence[Tensor]) -> Function:
    try:
        import torchvision
    except ImportError as error:
        raise NotImplementedError("roi_align is torchvision's") from error
    if params.get("mode", "avg") != "avg":
        raise NotImplementedError("torchvision's roi_align only averages")
    size = (params.get("output_height", 1), params.get("output_width", 1))
    scale, ratio = float(params.get("spatial_scale", 1)), params.get("sampling_ratio", 0)
    aligned = params.get("coordinate_transformation_mode", "half_pixel") == "half_pixel"
    return lambda x, rois, images: torchvision.ops.roi_align(
        x, torch.cat([images[:, None].to(rois.dtype), rois], 1), size, scale, ratio, aligned
    )


SELECTION_FORMS: dict[str, Form] = {
    form.__name__: form
    for form in (top_k, gather_nd, scatter_nd, scatter_elements, trilu, grid_sample, roi_align)
}
