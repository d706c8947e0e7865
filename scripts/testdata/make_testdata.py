#!/usr/bin/env python3
"""Writes testdata/image.npy and the golden cases in testdata/golden. Their answers come from NumPy alone.

Needs NumPy 2.1 or later: before that, numpy.pad was wrong for some pads wider than the axis.
"""

import json
import sys
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

import numpy as np
from golden_data import RANDOM, Array, Golden, Params, random
from golden_extremes import extremes
from golden_layers import layers, products
from numpy.lib.stride_tricks import sliding_window_view

TESTDATA = Path(__file__).resolve().parents[2] / "testdata"


def sample_image() -> Array:
    """A sun over hills, as f32 1x3x64x96 between 0 and 1."""
    y, x = np.mgrid[0:64, 0:96] / 64
    sky = np.stack([0.3 + 0.6 * y, 0.5 + 0.3 * y, 0.95 - 0.2 * y])
    sun = np.hypot(x - 1.1, y - 0.3) < 0.14
    hills = y > 0.68 + 0.08 * np.sin(5 * x) + 0.03 * np.sin(13 * x)
    grass = np.array([0.15, 0.5, 0.2])[:, None, None] + 0.1 * RANDOM.random(y.shape)
    image: Array = np.where(hills, grass, np.where(sun, np.array([1, 0.9, 0.4])[:, None, None], sky))
    return image[None].astype(np.float32)


def windows(x: Array, params: Params, padding: float) -> Array:
    """Each window's elements along a new last axis, with 0 where ceil mode overhangs the padding."""
    kernel = params["kernel_shape"]
    count = len(kernel)
    first = x.ndim - count - (params.get("layout") == "nhwc")
    axes = tuple(range(first, first + count))
    pads = params.get("pads", [0] * 2 * count)
    strides, dilations = (params.get(name, [1] * count) for name in ("strides", "dilations"))
    spans = tuple((taps - 1) * dilation + 1 for taps, dilation in zip(kernel, dilations, strict=True))

    widths, overhangs, steps = [(0, 0)] * x.ndim, [(0, 0)] * x.ndim, [1] * x.ndim
    for i, axis in enumerate(axes):
        widths[axis], steps[axis] = (pads[i], pads[count + i]), strides[i]
        room = x.shape[axis] + sum(widths[axis]) - spans[i]
        overhang = -room % strides[i]
        if params.get("ceil_mode") and room + overhang < pads[i] + x.shape[axis]:
            overhangs[axis] = (0, overhang)
    padded = np.pad(np.pad(x, widths, constant_values=padding), overhangs)
    every = sliding_window_view(padded, spans, axes)  # type: ignore[call-overload]
    taken: Array = every[tuple(slice(None, None, step) for step in [*steps, *dilations])]
    return taken.reshape(*taken.shape[: x.ndim], -1)


def max_pool(x: Array, params: Params) -> list[Array]:
    indices = windows(np.arange(1, x.size + 1).reshape(x.shape), params, 0) - 1
    values = np.where(indices >= 0, x.ravel()[indices].astype(np.float64), -np.inf)
    best = np.take_along_axis(indices, values.argmax(-1)[..., None], -1)[..., 0]
    return [x.ravel()[best], best]


def summing_pool(op: str, x: Array, params: Params) -> Array:
    values = windows(x.astype(np.float64), params, 0)
    divisor = windows(np.ones(x.shape), params, params.get("count_include_pad", 0)).sum(-1)
    if op == "lp_pool":
        result = np.linalg.norm(values, params["p"], axis=-1)
    else:
        result = np.sqrt((values**2).sum(-1) / divisor) if op == "l2_pool" else values.sum(-1) / divisor
    if x.dtype.kind != "f":
        result = np.trunc(result + np.copysign(0.5, result))
    return np.asarray(result, x.dtype)


def pools() -> Iterator[Golden]:
    stem: Params = {"kernel_shape": [3, 3], "strides": [2, 2], "pads": [1, 1, 1, 1]}
    uneven: Params = {"kernel_shape": [2, 4], "strides": [3, 3], "pads": [1, 2, 0, 1], "ceil_mode": 1}
    dilated: Params = {"kernel_shape": [2, 2, 3], "dilations": [1, 3, 2], "pads": [0, 1, 2, 1, 0, 2]}
    with_nans = random("float32", 2, 9, 13)
    with_nans.ravel()[::17] = np.nan
    for x, params, outputs in [
        (random("float32", 1, 2, 11, 16), stem, 1),
        (random("float16", 1, 7, 9, 8), {**stem, "layout": "nhwc"}, 1),
        (random("uint8", 9, 14, 3) // 64, {**uneven, "layout": "nhwc"}, 2),
        (random("int16", 2, 3, 6, 7), dilated, 2),
        (with_nans, stem, 2),
    ]:
        yield "max_pool", params, [x], max_pool(x, params)[:outputs]
    for op, x, params in [
        ("average_pool", random("float32", 2, 9, 14), {**uneven, "count_include_pad": 1}),
        ("average_pool", random("float16", 2, 3, 6, 7), dilated),
        ("average_pool", random("int8", 2, 37), {"kernel_shape": [2]}),
        ("l2_pool", random("float32", 1, 2, 9, 11), stem),
        ("lp_pool", random("float32", 9, 14, 2), {**uneven, "p": 3, "layout": "nhwc"}),
    ]:
        yield op, params, [x], [summing_pool(op, x, params)]

    x = random("float32", 2, 5, 7, 7)
    yield "global_max_pool", {}, [x], [x.max((2, 3), keepdims=True)]
    mean = x.mean((1, 2), np.float64, keepdims=True)
    yield "global_average_pool", {"layout": "nhwc"}, [x], [mean.astype(np.float32)]
    norm = np.abs(x).sum((2, 3), np.float64, keepdims=True)
    yield "global_lp_pool", {"p": 1}, [x], [norm.astype(np.float32)]


def movement() -> Iterator[Golden]:
    x = random("uint8", 5, 11, 3)
    yield "strided_slice", {"index": "..., ::-1"}, [x], [x[..., ::-1]]
    yield "strided_slice", {"index": "-2, None, 9:1:-3"}, [x], [x[-2, None, 9:1:-3]]
    x = random("float64", 4, 3, 9)
    masked = {"begin": [1, 0, 7], "end": [0, 0, 0], "strides": [1, 1, -2]}
    masked_bits = {"shrink_axis_mask": 1, "ellipsis_mask": 2, "end_mask": 4}
    yield "strided_slice", {**masked, **masked_bits}, [x], [x[1, ..., 7::-2]]
    x = random("float16", 6, 35)
    yield (
        "slice",
        {"starts": [-34, 1], "ends": [99, -1], "axes": [1, 0], "steps": [2, 1]},
        [x],
        [x[1:-1, 1::2]],
    )

    x = random("bool", 3, 7)
    yield "copy", {}, [x], [x]
    for dtype in ("uint8", "float16"):
        source, target = random(dtype, 2, 5, 21), random(dtype, 3, 8, 27)
        pasted = target.copy()
        pasted[1:3, 2:7, 3:24] = source
        yield "copy", {"offset": [1, 2, 3]}, [source, target], [pasted]

    x = random("int16", 3, 5)
    modes: list[Any] = ["reflect", "symmetric", "edge", "wrap"]
    for mode in modes:
        yield "pad", {"pads": [7, 2, 1, 13], "mode": mode}, [x], [np.pad(x, [(7, 1), (2, 13)], mode)]
    x = random("int64", 2, 6)
    fill = 2**62 + 1
    cropped = np.pad(x[:, 2:], [(0, 0), (0, 3)], constant_values=np.int64(fill))
    yield "pad", {"pads": [-2, 3], "axes": [-1], "constant_value": fill}, [x], [cropped]


def differences() -> Iterator[Golden]:
    for dtype in ("uint8", "int8", "int32", "float16", "float32"):
        a, b = random(dtype, 3, 1, 19), random(dtype, 4, 19)
        exact = np.abs(a.astype(np.float64) - b)
        result = exact if dtype.startswith("float") else np.minimum(exact, np.iinfo(dtype).max)
        yield "absdiff", {}, [a, b], [result.astype(dtype)]


def resampling_matrix(start: float, end: float, count: int, pixels: int, nearest: bool) -> Array:
    """Each sample's weight on each pixel; NaN for a sample outside the image."""
    at = np.linspace(start, end, count)[:, None] * (pixels - 1)
    distance = np.abs(at - np.arange(pixels))
    weights = distance < 0.5 if nearest else np.maximum(1 - distance, 0)
    return np.where((at < 0) | (at > pixels - 1), np.nan, weights)


def crops() -> Iterator[Golden]:
    boxes = np.array([[0, 0, 1, 1], [0.11, 0.83, 0.71, 0.19], [-0.23, 0.31, 0.61, 1.27]], np.float32)
    indices = np.array([1, 0, 1], np.int32)
    for dtype, method in [("float32", "bilinear"), ("uint8", "bilinear"), ("float16", "nearest")]:
        image = random(dtype, 2, 9, 12, 3)
        results = []
        for (top, left, bottom, right), index in zip(boxes.tolist(), indices, strict=True):
            rows = resampling_matrix(top, bottom, 4, 9, method == "nearest")
            columns = resampling_matrix(left, right, 6, 12, method == "nearest")
            results.append(np.einsum("yh,xw,hwc->yxc", rows, columns, image[index].astype(np.float64)))
        params = {"crop_size": [4, 6], "method": method, "extrapolation_value": -3}
        yield (
            "crop_and_resize",
            params,
            [image, boxes, indices],
            [np.nan_to_num(results, nan=-3).astype(np.float32)],
        )


def write_cases(goldens: Callable[[], Iterator[Golden]]) -> None:
    stem = TESTDATA / "golden" / goldens.__name__
    arrays: dict[str, Any] = {}
    lines = []
    for number, (op, params, inputs, outputs) in enumerate(goldens(), 1):
        case: Params = {"name": f"{op}-{inputs[0].dtype}-{number}", "op": op, "params": params}
        for role, tensors in (("inputs", inputs), ("expect", outputs)):
            named = {f"{number}_{role}_{position}": tensor for position, tensor in enumerate(tensors)}
            arrays |= named
            case[role] = [f"{stem.name}.npz:{key}" for key in named]
        lines.append("  " + json.dumps(case))
    stem.parent.mkdir(parents=True, exist_ok=True)
    stem.with_suffix(".json").write_text('{"cases": [\n' + ",\n".join(lines) + "\n]}\n")
    np.savez_compressed(stem.with_suffix(".npz"), **arrays)


def main() -> None:
    if np.lib.NumpyVersion(np.__version__) < "2.1.0":
        sys.exit(f"NumPy is {np.__version__}; wanted 2.1 or later")
    np.save(TESTDATA / "image.npy", sample_image())
    for goldens in (pools, movement, differences, crops, layers, products, extremes):
        write_cases(goldens)


if __name__ == "__main__":
    main()
