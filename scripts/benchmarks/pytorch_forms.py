"""Each operator as a PyTorch user would write it for speed. A new operator is a function and a row of FORMS.

A form takes the parameters and the inputs, does beforehand whatever depends only on their shapes, and returns
the function to time. Its result is contiguous, and is never a view of an input that it only reads.
Optional outputs are left out, as `tensorop bench` leaves them out.
"""

import math
from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

import torch
from torch import Tensor
from torch.nn import functional

Params = dict[str, Any]
Function = Callable[..., Tensor]
Form = Callable[[Params, Sequence[Tensor]], Function]

DTYPES = {
    "f16": torch.float16,
    "bf16": torch.bfloat16,
    "f8e4m3fn": torch.float8_e4m3fn,
    "f8e5m2": torch.float8_e5m2,
    "f32": torch.float32,
    "f64": torch.float64,
    "i8": torch.int8,
    "i16": torch.int16,
    "i32": torch.int32,
    "i64": torch.int64,
    "u8": torch.uint8,
    "bool": torch.bool,
}


def per_axis(params: Params, name: str, count: int, default: int = 0) -> list[int]:
    value = params.get(name, default)
    return list(value) if isinstance(value, list) else [value] * count


def channels_last(params: Params) -> bool:
    return str(params.get("layout", "nchw")).lower() == "nhwc"


def last_axis_first(pads: Sequence[int]) -> list[int]:
    """ONNX's starts-then-ends order as functional.pad wants it."""
    count = len(pads) // 2
    return [pad for axis in reversed(range(count)) for pad in (pads[axis], pads[count + axis])]


def pool(kind: str, params: Params, inputs: Sequence[Tensor]) -> Function:
    kernel = per_axis(params, "kernel_shape", inputs[0].dim() - 2)
    count = len(kernel)
    pads = per_axis(params, "pads", 2 * count)
    dilations = per_axis(params, "dilations", count, 1)
    if inputs[0].dim() != count + 2 or str(params.get("auto_pad", "notset")).lower() != "notset":
        raise NotImplementedError("PyTorch's pools want a batch, channels and explicit padding")
    if pads[:count] != pads[count:] or (kind != "max" and max(dilations) > 1):
        raise NotImplementedError("PyTorch has no uneven padding, and dilates only max pools")
    window = (kernel, per_axis(params, "strides", count, 1), pads[:count])
    ceil_mode = bool(params.get("ceil_mode", 0))
    max_pool = partial(getattr(functional, f"max_pool{count}d"), dilation=dilations, ceil_mode=ceil_mode)
    count_pad = kind == "lp" or bool(params.get("count_include_pad", 0))
    average = partial(
        getattr(functional, f"avg_pool{count}d"), ceil_mode=ceil_mode, count_include_pad=count_pad
    )
    if kind == "lp" and ceil_mode:
        raise NotImplementedError("PyTorch's lp_pool miscounts windows that overhang")
    p = params.get("p", 2)
    size = math.prod(kernel)
    pooled: Function = {
        "max": lambda x: max_pool(x, *window),
        "average": lambda x: average(x, *window),
        "l2": lambda x: average(x * x, *window).sqrt_(),
        "lp": lambda x: average(x * x if p == 2 else x.abs().pow_(p), *window).mul_(size).pow_(1 / p),
    }[kind]
    if channels_last(params):
        # Moving the axis makes a view in PyTorch's channels_last format, which its pools keep.
        return lambda x: pooled(x.movedim(-1, 1)).movedim(1, -1).contiguous()
    return pooled


def global_pool(kind: str, params: Params, inputs: Sequence[Tensor]) -> Function:
    rank = inputs[0].dim()
    axes = tuple(range(1, rank - 1) if channels_last(params) else range(2, rank))
    if kind == "lp":
        p = params.get("p", 2)
        return lambda x: torch.linalg.vector_norm(x, p, axes, keepdim=True)
    return (lambda x: x.amax(axes, keepdim=True)) if kind == "max" else (lambda x: x.mean(axes, keepdim=True))


def take(entries: Sequence[Any], shape: Sequence[int]) -> Function:
    """x[entries] as a new tensor. PyTorch has no negative steps, so those slice forwards and then flip."""
    entries = list(entries) if Ellipsis in entries else [*entries, Ellipsis]
    whole_axes = len(shape) - sum(isinstance(entry, int | slice) for entry in entries)
    at = entries.index(Ellipsis)
    entries[at : at + 1] = [slice(None)] * whole_axes

    extents = iter(shape)
    forward: list[Any] = []
    flips = []
    for entry in entries:
        extent = 1 if entry is None else next(extents)
        if not isinstance(entry, slice):
            forward.append(entry)
            continue
        positions = range(extent)[entry]
        if positions.step < 0:
            flips.append(sum(not isinstance(earlier, int) for earlier in forward))
            positions = positions[::-1]
        forward.append(slice(positions.start, positions.stop, positions.step) if positions else slice(0))
    index = tuple(forward)
    if flips:
        return lambda x: x[index].flip(flips).contiguous()
    return lambda x: x[index].clone(memory_format=torch.contiguous_format)


def parse_index_entry(text: str) -> int | slice | object:
    words = {"...": Ellipsis, "None": None}
    if text in words:
        return words[text]
    return (
        slice(*(int(part) if part.strip() else None for part in text.split(":")))
        if ":" in text
        else int(text)
    )


def strided_slice(params: Params, inputs: Sequence[Tensor]) -> Function:
    if "index" in params:
        return take([parse_index_entry(part.strip()) for part in params["index"].split(",")], inputs[0].shape)
    begin = per_axis(params, "begin", 1)
    end = per_axis(params, "end", len(begin))
    strides = per_axis(params, "strides", len(begin), 1)

    def entry(i: int) -> object:
        def masked(name: str) -> bool:
            return bool(params.get(f"{name}_mask", 0) >> i & 1)

        if masked("ellipsis"):
            return Ellipsis
        if masked("new_axis"):
            return None
        if masked("shrink_axis"):
            return begin[i]
        return slice(None if masked("begin") else begin[i], None if masked("end") else end[i], strides[i])

    return take([entry(i) for i in range(len(begin))], inputs[0].shape)


def onnx_slice(params: Params, inputs: Sequence[Tensor]) -> Function:
    starts = per_axis(params, "starts", 1)
    count = len(starts)
    axes = per_axis(params, "axes", count) if "axes" in params else range(count)
    entries = [slice(None)] * inputs[0].dim()
    ends, steps = per_axis(params, "ends", count), per_axis(params, "steps", count, 1)
    for axis, start, end, step in zip(axes, starts, ends, steps, strict=True):
        entries[axis] = slice(max(start, -inputs[0].shape[axis]), end, step)
    return take(entries, inputs[0].shape)


def absdiff(_: Params, inputs: Sequence[Tensor]) -> Function:
    dtype = inputs[0].dtype
    if dtype.is_floating_point:
        return lambda a, b: (a - b).abs_()
    if not dtype.is_signed:
        return lambda a, b: torch.maximum(a, b).sub_(torch.minimum(a, b))
    highest = torch.iinfo(dtype).max

    def saturating(a: Tensor, b: Tensor) -> Tensor:
        distance = torch.maximum(a, b).sub_(torch.minimum(a, b))
        return distance.masked_fill_(distance < 0, highest)

    return saturating


def copy(params: Params, inputs: Sequence[Tensor]) -> Function:
    if len(inputs) == 1:
        return lambda x: x.clone()
    offset = per_axis(params, "offset", inputs[0].dim())
    window = tuple(
        slice(start, start + extent) for start, extent in zip(offset, inputs[0].shape, strict=True)
    )

    def paste(source: Tensor, target: Tensor) -> Tensor:
        target[window].copy_(source)
        return target

    return paste


def pad(params: Params, inputs: Sequence[Tensor]) -> Function:
    rank = inputs[0].dim()
    axes = per_axis(params, "axes", 1) if "axes" in params else list(range(rank))
    given = per_axis(params, "pads", 2 * len(axes))
    pads = [0] * (2 * rank)
    for i, axis in enumerate(axes):
        pads[axis % rank], pads[rank + axis % rank] = given[i], given[len(axes) + i]
    widths = last_axis_first(pads)
    mode = str(params.get("mode", "constant")).lower()
    if mode == "constant":
        value = float(params.get("constant_value", 0))
        return lambda x: functional.pad(x, widths, value=value)
    if mode == "symmetric" or any(widths[2 * (rank - 2) :]):
        raise NotImplementedError("PyTorch has no symmetric mode, and repeats only along spatial axes")
    name = {"reflect": "reflect", "edge": "replicate", "wrap": "circular"}[mode]
    return lambda x: functional.pad(x, widths[: 2 * (rank - 2)], mode=name)


def crop_and_resize(params: Params, _: Sequence[Tensor]) -> Function:
    """By gathers: grid_sample would need a copy of the image for each box."""
    height, width = per_axis(params, "crop_size", 2)
    nearest = str(params.get("method", "bilinear")).lower() == "nearest"
    outside = float(params.get("extrapolation_value", 0))

    def coordinates(start: Tensor, end: Tensor, count: int, last: int) -> tuple[Tensor, Tensor]:
        steps = torch.arange(count, device=start.device)
        at = (
            start * last + steps * ((end - start) * last / (count - 1))
            if count > 1
            else (start + end) * last / 2
        )
        box_inside = (torch.minimum(start, end) >= 0) & (torch.maximum(start, end) <= 1)
        return at.clamp(0, last), box_inside | ((at >= 0) & (at <= last))

    def crop(image: Tensor, boxes: Tensor, box_indices: Tensor) -> Tensor:
        y, y_inside = coordinates(boxes[:, 0:1], boxes[:, 2:3], height, image.shape[1] - 1)
        x, x_inside = coordinates(boxes[:, 1:2], boxes[:, 3:4], width, image.shape[2] - 1)
        batch = box_indices.long()[:, None, None]

        def pixels(rows: Tensor, columns: Tensor) -> Tensor:
            return image[batch, rows.long()[:, :, None], columns.long()[:, None, :]].float()

        if nearest:
            result = pixels((y + 0.5).floor(), (x + 0.5).floor())
        else:
            across = x.frac()[:, None, :, None]
            top = pixels(y.floor(), x.floor()).lerp_(pixels(y.floor(), x.ceil()), across)
            bottom = pixels(y.ceil(), x.floor()).lerp_(pixels(y.ceil(), x.ceil()), across)
            result = top.lerp_(bottom, y.frac()[:, :, None, None])
        return result.masked_fill_(~(y_inside[:, :, None, None] & x_inside[:, None, :, None]), outside)

    return crop


FORMS: dict[str, Form] = {
    "max_pool": partial(pool, "max"),
    "average_pool": partial(pool, "average"),
    "l2_pool": partial(pool, "l2"),
    "lp_pool": partial(pool, "lp"),
    "global_max_pool": partial(global_pool, "max"),
    "global_average_pool": partial(global_pool, "average"),
    "global_lp_pool": partial(global_pool, "lp"),
    "strided_slice": strided_slice,
    "slice": onnx_slice,
    "absdiff": absdiff,
    "copy": copy,
    "pad": pad,
    "crop_and_resize": crop_and_resize,
}
