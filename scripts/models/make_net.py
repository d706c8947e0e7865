#!/usr/bin/env python3
"""Writes testdata/net.onnx, a small residual network with drawn weights, and testdata/net_dump.npz.

The dump has each layer's value for testdata/image.npy, from NumPy. It plays another runtime, with a fault
that real ones have had: its average pool leaves the padding out, although the node asks to count it.
"""

from pathlib import Path
from typing import Any

import numpy as np
import onnx_writer as onnx
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import NDArray

TESTDATA = Path(__file__).resolve().parents[2] / "testdata"
Array = NDArray[Any]


def windows(x: Array, size: int, stride: int, padding: float) -> Array:
    """N, C, H, W, and then the window's two axes."""
    edge = (size // 2, size // 2)
    padded = np.pad(x, [(0, 0), (0, 0), edge, edge], constant_values=padding)
    every: Array = sliding_window_view(padded, (size, size), (2, 3))  # type: ignore[call-overload]
    return every[:, :, ::stride, ::stride]


def window_attributes(size: int, stride: int) -> dict[str, Any]:
    return {"kernel_shape": [size] * 2, "strides": [stride] * 2, "pads": [size // 2] * 4}


class Net:
    """Each method adds a node, computes its value in f64 from the f32 ones, and returns its name."""

    def __init__(self, image: Array) -> None:
        self.random = np.random.default_rng(0)
        self.nodes: list[bytes] = []
        self.weights: list[bytes] = []
        self.values = {"image": image}

    def __getitem__(self, name: str) -> Array:
        return self.values[name].astype(np.float64)

    def add(self, op: str, inputs: str, name: str, value: Array, **attributes: Any) -> str:  # noqa: ANN401
        self.nodes.append(onnx.node(op, inputs, name, name, **attributes))
        self.values[name] = value.astype(np.float32)
        return name

    def draw(self, name: str, *shape: int) -> Array:
        spread = np.sqrt(2 / np.prod(shape[1:])) if len(shape) > 1 else 0.1
        weights = self.random.normal(0, spread, shape).astype(np.float32)
        self.weights.append(onnx.tensor(name, weights))
        return weights

    def conv(self, x: str, name: str, channels: int, size: int, stride: int) -> str:
        w = self.draw(f"{name}.weight", channels, self[x].shape[1], size, size)
        bias = self.draw(f"{name}.bias", channels)[:, None, None]
        value = np.einsum("nchwij,ocij->nohw", windows(self[x], size, stride, 0), w) + bias
        inputs = f"{x},{name}.weight,{name}.bias"
        return self.add("Conv", inputs, name, value, **window_attributes(size, stride))

    def relu(self, x: str, name: str) -> str:
        return self.add("Relu", x, name, np.maximum(self[x], 0))

    def faulty_pool(self, x: str, name: str) -> str:
        value = np.nanmean(windows(self[x], 3, 2, np.nan), (4, 5))
        return self.add("AveragePool", x, name, value, count_include_pad=1, **window_attributes(3, 2))

    def classify(self, x: str) -> str:
        x = self.add("GlobalAveragePool", x, "head.mean", self[x].mean((2, 3), keepdims=True))
        x = self.add("Flatten", x, "head.flatten", self[x][:, :, 0, 0])
        logits = self[x] @ self.draw("head.weight", 10, self[x].shape[1]).T
        x = self.add("Gemm", f"{x},head.weight", "head.fc", logits, transB=1)
        return self.add("Softmax", x, "scores", np.exp(self[x]) / np.exp(self[x]).sum(1, keepdims=True))


def main() -> None:
    net = Net(np.load(TESTDATA / "image.npy"))
    stem = net.relu(net.conv("image", "stem.conv", 8, 5, 4), "stem.relu")
    x = net.relu(net.conv(stem, "block.conv1", 8, 3, 1), "block.relu")
    x = net.conv(x, "block.conv2", 8, 3, 1)
    x = net.add("Add", f"{x},{stem}", "block.add", net[x] + net[stem])
    scores = net.classify(net.faulty_pool(x, "block.pool"))
    ports = [onnx.port("image", "f4", ["batch", 3, 64, 96])], [onnx.port(scores, "f4", ["batch", 10])]
    onnx.save(TESTDATA / "net.onnx", onnx.graph(net.nodes, *ports, net.weights))
    dump: dict[str, Any] = {name: value for name, value in net.values.items() if name != "image"}
    np.savez_compressed(TESTDATA / "net_dump.npz", **dump)


if __name__ == "__main__":
    main()
