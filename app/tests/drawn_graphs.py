"""Draws models from seeds, and holds what --fuse makes of each to its nodes: DEVICE FIRST_SEED COUNT [f2]."""

import json
import random
import subprocess
import sys
from dataclasses import dataclass
from pathlib import Path

import numpy as np

sys.dont_write_bytecode = True
sys.path.append(str(Path(__file__).parents[2] / "scripts/models"))
from onnx_writer import TYPES, graph, node, port, save, tensor


@dataclass
class Value:
    name: str
    shape: tuple


class Drawing:
    """Each block takes a value of four axes and gives another. Some only resemble a pattern."""

    def __init__(self, seed, dtype):
        self.dice, self.numbers, self.dtype = random.Random(seed), np.random.default_rng(seed), dtype
        self.nodes, self.weights, self.values, self.inputs = [], [], [], {}

    def pick(self, *choices):
        return self.dice.choice(choices)

    def rarely(self):
        return self.dice.random() < 0.15

    def constant(self, values, dtype=None):
        name = f"c{len(self.weights)}"
        self.weights.append(tensor(name, values, dtype or self.dtype))
        return Value(name, np.shape(values))

    def integers(self, *values):
        return self.constant(values, "i8")

    def drawn(self, shape, scale=1.0):
        values = self.numbers.normal(0, scale, shape)
        if self.inputs and not self.rarely():
            return self.constant(values)
        return self.given(values.astype(self.dtype))

    def given(self, values):
        name = f"x{len(self.inputs)}"
        self.inputs[name] = values
        return Value(name, values.shape)

    def op(self, kind, *inputs, shape=None, plain=True, **attributes):
        inputs = [one if isinstance(one, Value) else self.constant(one) for one in inputs]
        shape = np.broadcast_shapes(*(one.shape for one in inputs)) if shape is None else tuple(shape)
        value = Value(f"v{len(self.nodes)}", shape)
        self.nodes.append(node(kind, ",".join(one.name for one in inputs), value.name, **attributes))
        if plain:
            self.values.append(value)
        return value

    def either(self, kind, a, b):
        return self.op(kind, *self.pick((a, b), (b, a)))

    def some_axes(self, shape):
        return tuple(self.pick(1, extent) for extent in shape)[self.pick(0, 1, 3) :]

    def transpose(self, x, perm=None):
        perm = perm or self.dice.sample(range(4), 4)
        return self.op("Transpose", x, shape=[x.shape[axis] for axis in perm], perm=list(perm))

    def reshape(self, x, shape=None):
        shape = shape or self.dice.sample(x.shape, 4)
        return self.op("Reshape", x, self.integers(*shape), shape=shape)

    def slice(self, x, axis=None, cut=None):
        axis = self.pick(0, 1, 2, 3) if axis is None else axis
        cut = cut or self.pick((0, 99, 2), (-1, -99, -1), (x.shape[axis] // 2, 99, 1))
        shape = list(x.shape)
        shape[axis] = len(range(shape[axis])[slice(*cut)])
        return self.op("Slice", x, *map(self.integers, (cut[0], cut[1], axis, cut[2])), shape=shape)

    def gather(self, x):
        axis = self.pick(0, 1, 2, 3)
        indices = [self.dice.randrange(-x.shape[axis], x.shape[axis]) for _ in range(self.pick(1, 2, 3))]
        shape = [len(indices) if i == axis else extent for i, extent in enumerate(x.shape)]
        return self.op("Gather", x, self.integers(*indices), shape=shape, axis=axis)

    def concat(self, x):
        axis = self.pick(0, 1, 2, 3)
        shape = [extent * (2 if i == axis else 1) for i, extent in enumerate(x.shape)]
        return self.op("Concat", x, self.pick(x, self.activation(x)), shape=shape, axis=axis)

    def activation(self, x):
        kind = self.pick("Relu", "Tanh", "Sigmoid", "HardSwish", "Neg", "Clip", "gate")
        if kind == "gate":
            return self.either("Mul", x, self.op("Sigmoid", x))
        return self.op(kind, x, -0.5, 1.5) if kind == "Clip" else self.op(kind, x)

    def arithmetic(self, x):
        return self.either(self.pick("Add", "Sub", "Mul", "Max"), x, self.drawn(self.some_axes(x.shape)))

    def residual(self, x):
        return self.either("Add", x, self.pick(x, *(one for one in self.values if one.shape == x.shape)))

    def linear(self, x, width=None):
        width = width or self.pick(5, 8, 16)
        weights = self.drawn((x.shape[-1], width), x.shape[-1] ** -0.5)
        y = self.op("MatMul", x, weights, shape=(*x.shape[:-1], width))
        return y if self.rarely() else self.either("Add", y, self.drawn((width,)))

    def convolution(self, x):
        images, channels, *pixels = x.shape
        size, stride, group = self.pick(1, 2, 3), self.pick(1, 1, 2), self.pick(1, 1, channels)
        pad = size // 2 if min(pixels) < size else self.pick(0, size // 2)
        filters = channels if group > 1 else self.pick(3, 8, 16)
        weights = self.drawn((filters, channels // group, size, size), (channels // group) ** -0.5 / size)
        shape = (images, filters, *((extent + 2 * pad - size) // stride + 1 for extent in pixels))
        bias = [self.drawn((filters,)) for _ in range(self.pick(0, 1))]
        y = self.op("Conv", x, weights, *bias, shape=shape, strides=[stride] * 2, pads=[pad] * 4, group=group)
        if self.pick(True, False):
            moments = [self.drawn((filters,)) for _ in range(3)]
            y = self.op("BatchNormalization", y, *moments, self.numbers.uniform(0.5, 2, filters), shape=shape)
        return y

    def pool(self, x):
        if self.rarely():
            return self.op("GlobalAveragePool", x, shape=(*x.shape[:2], 1, 1))
        return self.op(self.pick("MaxPool", "AveragePool"), x, kernel_shape=[3, 3], pads=[1] * 4)

    def mean(self, x, axes=None):
        axes = axes or self.pick([-1], [2, 3], [1], [0, 2])
        shape = [1 if i in axes or i - 4 in axes else extent for i, extent in enumerate(x.shape)]
        return self.op("ReduceMean", x, self.integers(*axes), shape=shape)

    def normalization(self, x):
        axes = self.pick([-1], [-1], [2, 3], [1])
        if self.pick(True, False):
            x = self.op("Sub", x, self.mean(x, None if self.rarely() else axes))
        squares = self.op("Pow", x, 2.0) if self.pick(True, False) else self.op("Mul", x, x)
        root = self.op("Sqrt", self.either("Add", self.mean(squares, axes), 0.05))
        y = (
            self.op("Div", x, root)
            if self.pick(True, False)
            else self.either("Mul", x, self.op("Reciprocal", root))
        )
        y = self.either("Mul", y, self.drawn(self.some_axes(x.shape) if self.rarely() else x.shape[-1:]))
        return self.either("Add", y, self.drawn(x.shape[-1:]))

    def gelu(self, x):
        if self.pick(True, False):
            curve = self.op("Erf", self.op("Div", x, 1.5 if self.rarely() else 2**0.5))
        else:
            cubic = self.either(
                "Add", x, self.either("Mul", self.op("Pow", x, 3.0), 0.05 if self.rarely() else 0.044715)
            )
            curve = self.op("Tanh", self.either("Mul", cubic, (2 / np.pi) ** 0.5))
        a, b, c = self.dice.sample([x, self.constant(0.5), self.either("Add", curve, 1.0)], 3)
        return self.op("Mul", self.op("Mul", a, b, plain=False), c)

    def rotary(self, x, cos, sin):
        half = x.shape[3] // 2
        halves = [self.op("Neg", self.slice(x, 3, (half, 99, 1))), self.slice(x, 3, (0, half, 1))]
        turned = self.op("Concat", *(halves[::-1] if self.rarely() else halves), shape=x.shape, axis=-1)
        return self.either("Add", self.either("Mul", x, cos), self.either("Mul", turned, sin))

    def masked(self, scores):
        shape = (*(self.pick(1, extent) for extent in scores.shape[:3]), scores.shape[3])
        keep = self.numbers.random(shape) < 0.7
        keep[..., 0] = True
        if self.pick(True, False):
            return self.either("Add", scores, self.given(np.where(keep, 0, -np.inf).astype(self.dtype)))
        return self.op("Where", self.given(keep), scores, self.pick(-np.inf, np.finfo(self.dtype).min, -3.0))

    def attention(self, x):
        batch, tokens, heads, sharing = x.shape[0], x.shape[1] * x.shape[2], self.pick(1, 2), self.pick(1, 2)
        x = self.reshape(x, (batch, tokens, x.shape[3]))
        q, k, v = (
            self.transpose(self.reshape(self.linear(x, count * 8), (batch, tokens, count, 8)), (0, 2, 1, 3))
            for count in (heads * sharing, heads, heads)
        )
        if self.pick(True, False):
            angles = np.tile(self.numbers.normal(size=(tokens, 4)), 2) + self.rarely() * np.arange(8)
            tables = self.constant(np.cos(angles)), self.constant(np.sin(angles))
            q, k = self.rotary(q, *tables), self.rotary(k, *tables)
        spread = (batch, heads, sharing, tokens, 8)
        k, v = (self.reshape(one, (batch, heads, 1, tokens, 8)) for one in (k, v))
        k, v = (
            self.reshape(self.op("Expand", one, self.integers(*spread), shape=spread), q.shape)
            for one in (k, v)
        )
        q = self.either("Mul", q, 0.6) if self.pick(True, False) else q
        scores = self.op("MatMul", q, self.transpose(k, (0, 1, 3, 2)), shape=(*q.shape[:3], tokens))
        scores = self.op("Div", scores, 2.5)
        axis = 1 if self.rarely() else -1
        for _ in range(self.pick(0, 1, 1, 2) if axis < 0 else 0):
            scores = self.masked(scores)
            self.values.pop()
        weights = self.op("Softmax", scores, axis=axis)
        if self.pick(True, False):
            weights = self.op("Where", self.op("IsNaN", weights, plain=False), 0.0, weights)
        return self.transpose(self.op("MatMul", weights, v, shape=q.shape), (0, 2, 1, 3))

    def casts(self, x):
        return self.op(
            "Cast", self.op("Abs", self.op("Cast", x, plain=False, to=1), plain=False), to=TYPES[self.dtype]
        )

    def save(self, path):
        blocks = [self.transpose, self.reshape, self.slice, self.gather, self.concat, self.pool, self.mean]
        blocks += [self.normalization, self.gelu, self.casts]
        blocks += 2 * [
            self.activation,
            self.arithmetic,
            self.residual,
            self.linear,
            self.convolution,
            self.attention,
        ]
        x = self.drawn((self.pick(1, 2), self.pick(3, 8), self.pick(1, 4, 5), self.pick(4, 7, 8)))
        for _ in range(self.dice.randint(3, 9)):
            x = self.pick(*blocks)(x) if np.prod(x.shape) < 1500 else self.slice(x)
        second_users = self.dice.sample(self.values, min(len(self.values), self.pick(0, 0, 1, 2)))
        outputs = sorted({x.name} | {one.name for one in second_users})
        inputs = [port(name, values.dtype.str[1:], values.shape) for name, values in self.inputs.items()]
        save(path, graph(self.nodes, inputs, [port(name, self.dtype) for name in outputs], self.weights))


def tensorop(*words):
    done = subprocess.run(
        ["tensorop", *words, "--inputs", "x.npz", "--json"], capture_output=True, text=True, check=False
    )
    assert done.returncode == 0, f"{words}: {done.stdout[-1500:]} {done.stderr}"
    return json.loads(done.stdout)


def check(device, seed, dtype):
    """The counts of nodes and of groups."""
    drawing, model = Drawing(seed, dtype), f"{seed}.onnx"
    drawing.save(model)
    np.savez("x.npz", **drawing.inputs)
    tensorop("run", model, "-d", "ref", "-o", "apart.npz")
    tensorop("run", model, "-d", device, "--fuse", "-o", "fused.npz")
    apart, fused = np.load("apart.npz"), np.load("fused.npz")
    for name in apart:
        allowed = (2e-5 if dtype == "f4" else 3e-2) * np.abs(apart[name]).max(initial=1)
        np.testing.assert_allclose(fused[name], apart[name], rtol=0, atol=allowed, err_msg=f"{model}: {name}")
    return len(drawing.nodes), len(tensorop("test", model, "-d", device, "--fuse")["cases"])


def main(device, first, count, dtype="f4"):
    nodes, groups = np.sum([check(device, int(first) + i, dtype) for i in range(int(count))], axis=0)
    assert groups < 0.7 * nodes, f"{nodes} nodes are still {groups} groups"


if __name__ == "__main__":
    main(*sys.argv[1:])
