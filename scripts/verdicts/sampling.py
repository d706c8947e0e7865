"""Grids, regions, scatters and selections, for try_verdicts.py."""

import functools
from collections.abc import Iterator

import torch
import torchvision
from torch import Tensor
from torch.nn import functional

from .calls import IMAGE, ROWS, Call, Input, below

COARSE = "its coordinates are in 16 bits, so it reads other pixels"
ONCE = "it rounds once, where ONNX rounds after each update and so stalls or overflows"


def grids() -> Iterator[Call]:
    def grid(dtype: torch.dtype) -> Tensor:
        return (2.2 * torch.rand(1, 24, 40, 2) - 1.1).to(dtype)

    for mode, padding, corners in (
        ("linear", "zeros", 0),
        ("linear", "border", 1),
        ("linear", "reflection", 0),
        ("cubic", "zeros", 1),
        ("cubic", "border", 0),
        ("nearest", "zeros", 0),
    ):
        form = functools.partial(
            functional.grid_sample,
            mode=mode if mode == "nearest" else f"bi{mode}",
            padding_mode=padding,
            align_corners=bool(corners),
        )
        params = {"mode": mode, "padding_mode": padding, "align_corners": corners}
        for image in ((1, 4, 28, 28), (1, 2, 90, 640)):
            yield Call("grid_sample", [image, grid], form, params, otherwise=COARSE)
    for size, corners in (([2, 3, 48, 640], 0), ([2, 3, 37, 53], 1), ([2, 1, 9, 20, 30], 0)):
        form = functools.partial(functional.affine_grid, size=size, align_corners=bool(corners))
        theta = (2, len(size) - 2, len(size) - 1)
        yield Call("affine_grid", [theta], form, {"size": size, "align_corners": corners})
    yield Call(
        "deform_conv",
        [
            (1, 16, 14, 60),
            ("weights", (8, 16, 3, 3)),
            ("normal", (1, 18, 14, 60)),
            ("normal", (8,)),
            lambda dtype: torch.rand(1, 9, 14, 60).to(dtype),
        ],
        lambda x, w, offset, b, mask: torchvision.ops.deform_conv2d(x, offset, w, b, padding=1, mask=mask),
        {"pads": [1] * 4},
        otherwise=COARSE,
    )


def boxes(count: int, dtype: torch.dtype) -> Tensor:
    """x1, y1, x2, y2 in a picture of 800 by 600."""
    return (torch.rand(count, 2, 2).sort(1).values * torch.tensor([800, 600])).flatten(1).to(dtype)


def aligned(x: Tensor, regions: Tensor, _: Tensor, ratio: int, half_pixel: bool) -> Tensor:
    return torchvision.ops.roi_align(x, [regions], 7, 1 / 8, ratio, half_pixel)


def regions() -> Iterator[Call]:
    features = (1, 4, 75, 100)
    for ratio, half_pixel in ((2, True), (0, True), (2, False)):
        yield Call(
            "roi_align",
            [features, functools.partial(boxes, 16), below(1, (16,))],
            functools.partial(aligned, ratio=ratio, half_pixel=half_pixel),
            {
                "output_height": 7,
                "output_width": 7,
                "spatial_scale": 1 / 8,
                "sampling_ratio": ratio,
                "coordinate_transformation_mode": "half_pixel" if half_pixel else "output_half_pixel",
            },
            otherwise=COARSE,
        )
    yield Call(
        "max_roi_pool",
        [features, lambda dtype: functional.pad(boxes(16, dtype), (1, 0))],
        lambda x, regions: torchvision.ops.roi_pool(x, regions, 7, 1 / 8),
        {"pooled_shape": [7, 7], "spatial_scale": 1 / 8},
        otherwise=COARSE,
    )


def scattered(data: Tensor, indices: Tensor, updates: Tensor, reduction: str) -> Tensor:
    return data.scatter_reduce(0, indices, updates, {"add": "sum", "mul": "prod", "max": "amax"}[reduction])


def scatters() -> Iterator[Call]:
    # The edges of a graph, and then a histogram.
    for rows, count, width, otherwise in ((200, 1000, 32, ""), (8, 40_000, 2, ONCE)):
        data, updates = ("normal", (rows, width)), (count, width)
        yield Call(
            "scatter_nd",
            [data, below(rows, (count, 1)), updates],
            lambda data, indices, updates: data.index_add(0, indices[:, 0], updates),
            {"reduction": "add"},
            otherwise=otherwise,
        )
        for reduction in ("add", "max"):
            form = functools.partial(scattered, reduction=reduction)
            yield Call(
                "scatter_elements",
                [data, below(rows, updates), updates],
                form,
                {"reduction": reduction},
                otherwise=otherwise if reduction == "add" else "",
            )
    factors: list[Input] = [("wide", (50, 32)), below(50, (1000, 32)), ("scales", (1000, 32))]
    yield Call(
        "scatter_elements", factors, functools.partial(scattered, reduction="mul"), {"reduction": "mul"}
    )
    for size, stride in ((3, 1), (7, 2)):
        yield Call(
            "col2im",
            [(2, 4 * size * size, (28 // stride) ** 2)],
            functools.partial(
                functional.fold, output_size=28, kernel_size=size, padding=size // 2, stride=stride
            ),
            {
                "image_shape": [28, 28],
                "block_shape": [size] * 2,
                "strides": [stride] * 2,
                "pads": [size // 2] * 4,
            },
        )


def suppressed(corners: Tensor, scores: Tensor) -> Tensor:
    return functional.pad(torchvision.ops.nms(corners[0], scores[0, 0], 0.5)[:, None], (2, 0))


def dynamically_quantized(x: Tensor) -> Tensor:
    low = x.min().clamp(max=0)
    scale = (x.max().clamp(min=0) - low) / 255
    return ((x / scale).round() + (-low / scale).round()).clamp(0, 255).to(torch.uint8)


def selections() -> Iterator[Call]:
    yield Call("top_k", [(4, 50_000)], lambda x: x.topk(40).values, {"k": 40})
    yield Call("hardmax", [ROWS], lambda x: functional.one_hot(x.argmax(-1), x.shape[-1]).to(x.dtype))
    yield Call(
        "non_max_suppression",
        [lambda dtype: boxes(500, dtype)[None], ("probabilities", (1, 1, 500))],
        suppressed,
        {"max_output_boxes_per_class": 500, "iou_threshold": 0.5},
        types=("f32",),
    )
    scale, zero = torch.tensor(0.0371), torch.tensor(121, dtype=torch.uint8)
    yield Call(
        "quantize_linear",
        [IMAGE, scale.to, lambda _: zero],
        lambda x, scale, zero: ((x / scale).round().float() + zero).clamp(0, 255).to(torch.uint8),
    )
    yield Call(
        "dequantize_linear",
        [lambda _: torch.randint(256, IMAGE, dtype=torch.uint8), scale.to, lambda _: zero],
        lambda x, scale, zero: (x.int() - zero) * scale,
    )
    yield Call("dynamic_quantize_linear", [IMAGE], dynamically_quantized, types=("f32",))


def calls() -> list[Call]:
    return [*grids(), *regions(), *scatters(), *selections()]
