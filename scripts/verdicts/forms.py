"""Element-wise operators, reductions, normalisations, pools, resizes and products, for try_verdicts.py."""

import functools
from collections.abc import Callable, Iterator
from typing import Any

import torch
from torch import Tensor
from torch.nn import functional

from .calls import IMAGE, LONG, ROWS, Call


def unary() -> Iterator[Call]:
    anywhere = (
        "abs neg sign ceil floor round reciprocal exp sin cos tan atan sinh cosh tanh asinh erf sigmoid relu"
    )
    for op in anywhere.split():
        yield Call(op, [ROWS], getattr(torch, op))
    for op in ("sqrt", "rsqrt", "log"):
        yield Call(op, [("magnitudes", ROWS)], getattr(torch, op), onnx=op != "rsqrt")
    for op in ("asin", "acos", "atanh"):
        yield Call(op, [("fractions", ROWS)], getattr(torch, op))
    yield Call("acosh", [("above one", ROWS)], torch.acosh)
    for op in ("leaky_relu", "elu", "selu", "celu", "gelu", "softplus", "softsign", "mish"):
        yield Call(op, [ROWS], getattr(functional, op))
    yield Call(
        "gelu", [ROWS], functools.partial(functional.gelu, approximate="tanh"), {"approximate": "tanh"}
    )
    yield Call("swish", [ROWS], functional.silu)
    yield Call("hard_swish", [ROWS], functional.hardswish)
    yield Call("hard_sigmoid", [ROWS], functional.hardsigmoid, {"alpha": 1 / 6})
    yield Call(
        "prelu", [IMAGE, ("weights", (16, 1, 1))], lambda x, slope: functional.prelu(x, slope.flatten())
    )
    yield Call("thresholded_relu", [ROWS], lambda x: functional.threshold(x, 1, 0))
    yield Call("shrink", [ROWS], functional.softshrink, {"lambd": 0.5, "bias": 0.5})


def binary() -> Iterator[Call]:
    for op in ("add", "sub", "mul", "div"):
        yield Call(op, [ROWS, ("normal", ROWS)], getattr(torch, op))
    yield Call("absdiff", [ROWS, ("normal", ROWS)], lambda a, b: (a - b).abs(), onnx=False)
    yield Call("pow", [("magnitudes", ROWS), ("normal", ROWS)], torch.pow)
    yield Call("mod", [ROWS, ("scales", ROWS)], torch.fmod, {"fmod": 1})
    yield Call("mod", [ROWS, ("scales", ROWS)], torch.remainder, onnx=False)
    yield Call("sum", [ROWS, *[("normal", ROWS)] * 4], lambda *terms: functools.reduce(torch.add, terms))
    yield Call("mean", [ROWS, *[("normal", ROWS)] * 4], lambda *terms: torch.stack(terms).mean(0))


def reductions() -> Iterator[Call]:
    forms: dict[str, Callable[[Tensor, int], Tensor]] = {
        "sum": torch.sum,
        "mean": torch.mean,
        "l1": lambda x, axis: torch.linalg.vector_norm(x, 1, axis),
        "l2": lambda x, axis: torch.linalg.vector_norm(x, 2, axis),
        "sum_square": lambda x, axis: x.square().sum(axis),
        "log_sum": lambda x, axis: x.sum(axis).log(),
        "log_sum_exp": torch.logsumexp,
    }
    for shape, axis in ((ROWS, 1), (LONG, 1), ((20_000, 16), 0)):
        for name, form in forms.items():
            data = ("magnitudes", shape) if name == "log_sum" else shape
            yield Call(f"reduce_{name}", [data], along(form, axis), {"axes": [axis], "keepdims": 0})
        yield Call("cum_sum", [shape], along(torch.cumsum, axis), {"axis": axis})
        yield Call("softmax", [shape], along(torch.softmax, axis), {"axis": axis})
        yield Call("log_softmax", [shape], along(torch.log_softmax, axis), {"axis": axis})
        for p in (1, 2):
            yield Call(
                "lp_normalization",
                [shape],
                functools.partial(functional.normalize, p=p, dim=axis),
                {"axis": axis, "p": p},
            )
    yield Call("reduce_prod", [("scales", ROWS)], along(torch.prod, 1), {"axes": [1], "keepdims": 0})


def along(form: Callable[[Tensor, int], Tensor], axis: int) -> Callable[[Tensor], Tensor]:
    return lambda x: form(x, axis)


def normalizations() -> Iterator[Call]:
    for shape in (ROWS, (2, 50_000)):
        scale, bias = ("scales", shape[1:]), ("normal", shape[1:])
        yield Call(
            "layer_normalization",
            [shape, scale, bias],
            lambda x, s, b: functional.layer_norm(x, s.shape, s, b),
        )
        yield Call("rms_normalization", [shape, scale], lambda x, s: functional.rms_norm(x, s.shape, s, 1e-5))
    for image in (IMAGE, (1, 4, 224, 224)):
        scale, bias = ("scales", image[1:2]), ("normal", image[1:2])
        yield Call(
            "instance_normalization",
            [image, scale, bias],
            lambda x, s, b: functional.instance_norm(x, weight=s, bias=b),
        )
        yield Call(
            "group_normalization",
            [image, scale, bias],
            lambda x, s, b: functional.group_norm(x, 2, s, b),
            {"num_groups": 2},
        )
    yield Call(
        "batch_normalization",
        [IMAGE, ("scales", (16,)), ("normal", (16,)), (16,), ("scales", (16,))],
        lambda x, scale, bias, mean, variance: functional.batch_norm(x, mean, variance, scale, bias),
    )
    yield Call("lrn", [IMAGE], lambda x: functional.local_response_norm(x, 5), {"size": 5})


def pools() -> Iterator[Call]:
    for size in (3, 13):
        window = {"kernel_shape": [size] * 2, "strides": [2, 2]}
        yield Call(
            "average_pool",
            [IMAGE],
            functools.partial(functional.avg_pool2d, kernel_size=size, stride=2),
            window,
        )
    window = {"kernel_shape": [3, 3], "strides": [2, 2]}
    yield Call("lp_pool", [IMAGE], lambda x: functional.lp_pool2d(x, 2, 3, 2), window)
    yield Call("lp_pool", [IMAGE], lambda x: functional.lp_pool2d(x.abs(), 3, 3, 2), {**window, "p": 3})
    yield Call("l2_pool", [IMAGE], lambda x: functional.avg_pool2d(x * x, 3, 2).sqrt(), window, onnx=False)
    for image in (IMAGE, (1, 2, 512, 512)):
        yield Call("global_average_pool", [image], lambda x: functional.adaptive_avg_pool2d(x, 1))
        yield Call("global_lp_pool", [image], lambda x: torch.linalg.vector_norm(x, 2, (2, 3), keepdim=True))


def resizes() -> Iterator[Call]:
    for shape, size in (
        ((1, 2, 40, 640), (30, 7)),
        ((1, 2, 37, 53), (80, 131)),
        ((1, 1, 8, 3840), (5, 1333)),
    ):
        for mode in ("linear", "cubic"):
            for corners, antialias in ((False, False), (True, False), (False, True)):
                params: dict[str, Any] = {"sizes": [*shape[:2], *size], "mode": mode}
                if corners:
                    params["coordinate_transformation_mode"] = "align_corners"
                if antialias:
                    params |= {"antialias": 1, "exclude_outside": 1, "cubic_coeff_a": -0.5}
                form = functools.partial(
                    functional.interpolate,
                    size=size,
                    mode=f"bi{mode}",
                    align_corners=corners,
                    antialias=antialias,
                )
                yield Call("resize", [shape], form, params)
    yield Call(
        "crop_and_resize",
        [(1, 60, 500, 3), ("boxes", (4, 4)), ("indices", (4,))],
        crops,
        {"crop_size": [14, 14]},
        onnx=False,
    )


def crops(image: Tensor, boxes: Tensor, _: Tensor) -> Tensor:
    steps = torch.linspace(0, 1, 14)
    y, x = (boxes[:, i, None] + (boxes[:, i + 2] - boxes[:, i])[:, None] * steps for i in (0, 1))
    grid = torch.stack(torch.broadcast_tensors(x[:, None, :], y[:, :, None]), -1) * 2 - 1
    planes = image.float().permute(0, 3, 1, 2).expand(len(boxes), -1, -1, -1)
    return functional.grid_sample(planes, grid, align_corners=True).permute(0, 2, 3, 1)


def products() -> Iterator[Call]:
    for rows, depth, columns in ((64, 64, 64), (32, 4096, 48), (1, 4096, 256), (4, 100_000, 4)):
        a, b = (rows, depth), ("weights", (depth, columns))
        yield Call("mat_mul", [a, b], torch.matmul)
        yield Call("gemm", [("normal", a), b, (columns,)], lambda a, b, c: torch.addmm(c, a, b))
    yield Call("mat_mul", [("probabilities", (4, 16, 2048)), (4, 2048, 32)], torch.matmul)
    bias = ("normal", (16,))
    for size, stride, groups in ((3, 1, 1), (7, 2, 1), (1, 1, 1), (3, 1, 16), (4, 2, 1)):
        params = {"strides": [stride] * 2, "pads": [size // 2] * 4, "group": groups}
        weights = ("weights", (16, 16 // groups, size, size))
        for op, form in (("conv", functional.conv2d), ("conv_transpose", functional.conv_transpose2d)):
            yield Call(
                op,
                [IMAGE, weights, bias],
                functools.partial(form, stride=stride, padding=size // 2, groups=groups),
                params,
            )


def calls() -> list[Call]:
    return [
        call
        for group in (unary, binary, reductions, normalizations, pools, resizes, products)
        for call in group()
    ]
