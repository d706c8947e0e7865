"""Golden cases for the operators that are layers of networks. Their answers come from NumPy, in f64."""

from collections.abc import Iterator

import numpy as np
from golden_data import Array, Golden, Params, random
from numpy.lib.stride_tricks import sliding_window_view


def layers() -> Iterator[Golden]:
    x = random("float32", 3, 5, 8)
    wide = x.astype(np.float64)

    def of_x(op: str, params: Params, answer: Array, *more: Array) -> Golden:
        return op, params, [x, *more], [answer.astype(np.float32) if answer.dtype == np.float64 else answer]

    yield of_x("transpose", {"perm": [2, 0, 1]}, x.transpose(2, 0, 1))
    yield of_x("concat", {"axis": 1}, np.concatenate([x, x[:, :2]], 1), x[:, :2].copy())
    yield of_x("gather", {"axis": 1}, x[:, [[-1, 0], [2, 2]]], np.array([[-1, 0], [2, 2]]))
    yield of_x("reduce_mean", {"axes": [0, 2]}, wide.mean((0, 2), keepdims=True))
    yield of_x("arg_min", {"axis": 1, "keepdims": 0}, x.argmin(1))
    yield of_x("cum_sum", {"axis": 2, "reverse": 1}, wide[..., ::-1].cumsum(2)[..., ::-1])
    yield of_x("softmax", {"axis": 1}, np.exp(wide) / np.exp(wide).sum(1, keepdims=True))
    yield of_x("mish", {}, wide * np.tanh(np.log1p(np.exp(wide))))
    scale = random("float32", 8)
    centred = wide - wide.mean(2, keepdims=True)
    yield of_x("layer_normalization", {}, centred / np.sqrt(wide.var(2, keepdims=True) + 1e-5) * scale, scale)
    at = (np.arange(11) + 0.5) * 8 / 11 - 0.5
    resized = np.apply_along_axis(lambda row: np.interp(at, np.arange(8), row), 2, wide)
    yield of_x("resize", {"axes": [2], "sizes": [11], "mode": "linear"}, resized)
    whole = random("int16", 6, 7)
    yield "reduce_mean", {"axes": [1]}, [whole], [np.trunc(whole.mean(1, keepdims=True)).astype(np.int16)]


def spread(x: Array, w: Array, stride: int) -> Array:
    """A transposed convolution along one axis, with nothing cut."""
    result = np.zeros((x.shape[0], w.shape[1], (x.shape[2] - 1) * stride + w.shape[2]))
    for position in range(x.shape[2]):
        start = position * stride
        result[..., start : start + w.shape[2]] += np.einsum("nc,cmk->nmk", x[..., position], w, dtype=float)
    return result


def products() -> Iterator[Golden]:
    a, b = random("float16", 2, 1, 19, 37), random("float16", 3, 37, 9)
    yield "mat_mul", {}, [a, b], [(a.astype(float) @ b).astype(np.float16)]
    a, b, c = random("float32", 21, 10), random("float32", 12, 21), random("float32", 10, 1)
    scaled = 0.5 * (a.T.astype(float) @ b.T) - 2 * c
    yield "gemm", {"transA": 1, "transB": 1, "alpha": 0.5, "beta": -2}, [a, b, c], [scaled.astype(np.float32)]

    x = random("float32", 2, 6, 7, 9)
    padded = np.pad(x.astype(float), [(0, 0), (0, 0), (1, 0), (2, 1)])
    patches = sliding_window_view(padded, (2, 3), (2, 3))[:, :, ::2]  # type: ignore[call-overload]
    for groups, each in ((2, 4), (6, 1)):
        w, bias = random("float32", groups * each, 6 // groups, 2, 3), random("float32", groups * each)
        grouped = patches.reshape(2, groups, -1, *patches.shape[2:]), w.reshape(groups, each, *w.shape[1:])
        y = (np.einsum("ngcyxij,gmcij->nyxgm", *grouped).reshape(2, 4, 10, -1) + bias).astype(np.float32)
        params: Params = {"group": groups, "strides": [2, 1], "pads": [1, 2, 0, 1]}
        yield "conv", params, [x, w, bias], [y.transpose(0, 3, 1, 2)]
        yield "conv", {**params, "layout": "nhwc"}, [x.transpose(0, 2, 3, 1), w, bias], [y]

    x, w = random("float32", 2, 3, 5), random("float32", 3, 2, 2)
    whole = spread(x, w, 3).astype(np.float32)
    cuts: list[tuple[Params, Array]] = [
        ({"pads": [1, 2]}, whole[..., 1:-2]),
        ({"auto_pad": "SAME_UPPER"}, np.pad(whole, [(0, 0), (0, 0), (1, 0)])),
        ({"output_shape": [16]}, np.pad(whole, [(0, 0), (0, 0), (0, 2)])),
    ]
    for params, y in cuts:
        yield "conv_transpose", {"strides": [3], **params}, [x, w], [y]
