#!/usr/bin/env python3
"""Writes a language model with drawn 4-bit weights, as onnxruntime-genai's builder lays it out.

The default sizes are those of Llama-3.1-8B, and take 4.7 GB. It prints the command that times a step.
Needs NumPy alone.
"""

import argparse
import sys
from pathlib import Path
from typing import Any, BinaryIO

import numpy as np
from numpy.typing import NDArray

sys.path.insert(0, str(Path(__file__).resolve().parents[1] / "models"))
import onnx_writer as onnx

BLOCK = 32
RUNTIME = "com.microsoft."


class Builder:
    def __init__(self, sizes: argparse.Namespace, data: BinaryIO) -> None:
        self.sizes = sizes
        self.data = data
        self.random = np.random.default_rng(0)
        self.nodes: list[bytes] = []
        self.weights: list[bytes] = []

    def weight(self, name: str, array: NDArray[Any]) -> str:
        place = {"location": Path(self.data.name).name, "offset": self.data.tell(), "length": array.nbytes}
        self.weights.append(onnx.external(name, array.dtype.str[1:], array.shape, **place))
        self.data.write(array.data)
        return name

    def node(self, op: str, inputs: str, outputs: str, **attributes: object) -> str:
        name = outputs.partition(",")[0]
        self.nodes.append(onnx.node(op, inputs, outputs, name, **attributes))
        return name

    def blocks(self, name: str, rows: int, shape: tuple[int, ...], depth: int) -> tuple[str, str]:
        codes = self.random.bit_generator.random_raw(rows * depth // 16).view(np.uint8).reshape(rows, *shape)
        # Of either sign, as the builder's are, and of a size that keeps a product's variance.
        scales = (self.random.random((rows, depth // BLOCK), np.float32) - 0.5) * 0.75 / depth**0.5
        return self.weight(f"{name}.codes", codes), self.weight(f"{name}.scales", scales.astype(np.float16))

    def product(self, name: str, x: str, depth: int, width: int) -> str:
        operands = ",".join([x, *self.blocks(name, width, (depth // BLOCK, BLOCK // 2), depth)])
        return self.node(RUNTIME + "MatMulNBits", operands, name, K=depth, N=width, bits=4, block_size=BLOCK)

    def normalization(self, name: str, residual: str, x: str | None) -> tuple[str, str]:
        """The normalised rows, and the new residual."""
        scale = self.weight(f"{name}.scale", np.ones(self.sizes.hidden, np.float16))
        if x is None:
            return self.node(
                "SimplifiedLayerNormalization", f"{residual},{scale}", name, epsilon=1e-5
            ), residual
        op = RUNTIME + "SkipSimplifiedLayerNormalization"
        return self.node(op, f"{residual},{x},{scale}", f"{name},,,{name}.sum", epsilon=1e-5), f"{name}.sum"

    def layer(self, i: int, residual: str, last: str | None) -> tuple[str, str]:
        s = self.sizes
        x, residual = self.normalization(f"{i}.norm", residual, last)
        x = self.product(f"{i}.qkv", x, s.hidden, (s.heads + 2 * s.kv_heads) * s.head_size)
        x = self.node(
            RUNTIME + "GroupQueryAttention",
            f"{x},,,past_key_values.{i}.key,past_key_values.{i}.value,last,total,cos,sin",
            f"{i}.attention,present.{i}.key,present.{i}.value",
            num_heads=s.heads,
            kv_num_heads=s.kv_heads,
            do_rotary=1,
        )
        x = self.product(f"{i}.o", x, s.heads * s.head_size, s.hidden)
        x, residual = self.normalization(f"{i}.post_norm", residual, x)
        gate, up = (self.product(f"{i}.{name}", x, s.hidden, s.inner) for name in ("gate", "up"))
        x = self.node("Mul", f"{gate},{self.node('Sigmoid', gate, f'{i}.sigmoid')}", f"{i}.silu")
        return residual, self.product(
            f"{i}.down", self.node("Mul", f"{x},{up}", f"{i}.gated"), s.inner, s.hidden
        )

    def graph(self) -> onnx.Graph:
        s = self.sizes
        self.weights += [onnx.tensor("axes", [1], "i8"), onnx.tensor("one", 1, "i8")]
        angles = np.outer(np.arange(8192), 5e5 ** -np.linspace(0, 1, s.head_size // 2, endpoint=False))
        self.weight("cos", np.cos(angles).astype(np.float16))
        self.weight("sin", np.sin(angles).astype(np.float16))
        self.node("ReduceSum", "attention_mask,axes", "lengths", keepdims=0)
        self.node("Cast", self.node("Sub", "lengths,axes", "lasts"), "last", to=6)
        self.node("Gather", self.node("Shape", "attention_mask", "shape") + ",one", "width")
        self.node("Cast", "width", "total", to=6)
        codes, scales = self.blocks("embedding", s.words, (s.hidden // 2,), s.hidden)
        op = RUNTIME + "GatherBlockQuantized"
        residual, last = (
            self.node(op, f"{codes},input_ids,{scales}", "embedded", bits=4, block_size=BLOCK),
            None,
        )
        for i in range(s.layers):
            residual, last = self.layer(i, residual, last)
        self.product("logits", self.normalization("norm", residual, last)[0], s.hidden, s.words)

        def caches(prefix: str, length: str) -> list[bytes]:
            names = [f"{prefix}.{i}.{part}" for i in range(s.layers) for part in ("key", "value")]
            return [onnx.port(name, "f2", [1, s.kv_heads, length, s.head_size]) for name in names]

        inputs = [
            onnx.port("input_ids", "i8", [1, "sequence_length"]),
            onnx.port("attention_mask", "i8", [1, "total_sequence_length"]),
        ]
        outputs = [onnx.port("logits", "f2"), *caches("present", "total_sequence_length")]
        return onnx.graph(
            self.nodes, inputs + caches("past_key_values", "past_sequence_length"), outputs, self.weights
        )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("path", type=Path, help="the model to write")
    defaults = {"layers": 32, "hidden": 4096, "inner": 14336, "heads": 32, "kv-heads": 8, "head-size": 128}
    for name, default in (defaults | {"words": 128256, "past": 512}).items():
        parser.add_argument(f"--{name}", type=int, default=default)
    sizes = parser.parse_args()
    with sizes.path.with_suffix(".data").open("wb") as data:
        onnx.save(sizes.path, Builder(sizes, data).graph(), 22)
    print(f"tensorop bench {sizes.path} --dim past_sequence_length={sizes.past} --fuse --hot")


if __name__ == "__main__":
    main()
