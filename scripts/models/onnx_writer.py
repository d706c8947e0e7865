"""Writes ONNX files with NumPy alone, and checks nothing, so that tests can make damaged ones too.

The numbers are those of the fields in onnx.proto.
"""

import struct
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

TYPES = {"f4": 1, "u1": 2, "i1": 3, "u2": 4, "i2": 5, "i4": 6, "i8": 7, "b1": 9, "f2": 10, "f8": 11, "u4": 12}


class Tensor(bytes):
    """A TensorProto."""


class Graph(bytes):
    """A GraphProto."""


class Reference(str):
    """In a function, the name of the caller's attribute that gives the value."""


def varint(number: int) -> bytes:
    number %= 1 << 64
    return bytes([number]) if number < 128 else bytes([number & 127 | 128]) + varint(number >> 7)


def field(number: int, value: object) -> bytes:
    """A list or a tuple repeats the field."""
    if isinstance(value, list | tuple):
        return b"".join(field(number, entry) for entry in value)
    if isinstance(value, int):
        return varint(number << 3) + varint(value)
    if isinstance(value, float):
        return varint(number << 3 | 5) + struct.pack("<f", value)
    data = value if isinstance(value, bytes) else str(value).encode()
    return varint(number << 3 | 2) + varint(len(data)) + data


def header(name: str, dtype: str, shape: Sequence[int]) -> bytes:
    """A tensor without its data."""
    return field(1, list(shape)) + field(2, TYPES[dtype]) + field(8, name)


def tensor(name: str, values: ArrayLike, dtype: str | None = None) -> Tensor:
    array = np.asarray(values, dtype)
    return Tensor(header(name, array.dtype.str[1:], array.shape) + field(9, array.tobytes()))


def external(name: str, dtype: str, shape: Sequence[int], **entries: object) -> Tensor:
    pairs = [field(1, key) + field(2, str(value)) for key, value in entries.items()]
    return Tensor(header(name, dtype, shape) + field(13, pairs) + field(14, 1))


def sparse(values: Tensor, indices: ArrayLike, shape: Sequence[int]) -> bytes:
    return field(1, values) + field(2, tensor("", indices, "i8")) + field(3, list(shape))


def tensor_type(dtype: str, shape: Sequence[int | str] | None) -> bytes:
    extents = [field(2 if isinstance(extent, str) else 1, extent) for extent in shape or []]
    declared = b"" if shape is None else field(2, field(1, extents))
    return field(1, field(1, TYPES[dtype]) + declared)


def port(name: str, dtype: str = "f4", shape: Sequence[int | str] | None = None) -> bytes:
    return field(1, name) + field(2, tensor_type(dtype, shape))


def sequence_port(name: str, dtype: str = "f4") -> bytes:
    return field(1, name) + field(2, field(4, field(1, tensor_type(dtype, None))))


def optional_port(name: str, dtype: str = "f4") -> bytes:
    return field(1, name) + field(2, field(9, field(1, tensor_type(dtype, None))))


def sequence(elements: Sequence[ArrayLike], dtype: str = "f4") -> bytes:
    """A SequenceProto."""
    return field(2, 1) + field(3, [tensor("", element, dtype) for element in elements])


def attribute(name: str, value: object) -> bytes:
    if isinstance(value, Reference):
        return field(1, name) + field(21, value)
    kinds: dict[type, int] = {float: 1, int: 2, str: 3, Tensor: 4, Graph: 5}
    kind = kinds[type(value[0])] + 5 if isinstance(value, list) else kinds[type(value)]
    return field(1, name) + field(kind + 1, value) + field(20, kind)


def node(op: str, inputs: str, outputs: str, name: str = "", **attributes: Any) -> bytes:  # noqa: ANN401
    """Names are split at commas. The operator may start with its domain, as in com.acme.Fold."""
    domain, _, op_type = op.rpartition(".")
    operands = field(1, inputs.split(",") if inputs else []) + field(2, outputs.split(","))
    settings = [attribute(key, value) for key, value in attributes.items()]
    return operands + field(3, name) + field(4, op_type) + field(5, settings) + field(7, domain)


def graph(
    nodes: Sequence[bytes],
    inputs: Sequence[bytes],
    outputs: Sequence[bytes],
    initializers: Sequence[bytes] = (),
    sparse_initializers: Sequence[bytes] = (),
) -> Graph:
    parts = {1: nodes, 2: "graph", 5: initializers, 11: inputs, 12: outputs, 15: sparse_initializers}
    return Graph(b"".join(field(number, part) for number, part in parts.items()))


def operator_sets(versions: Mapping[str, int]) -> list[bytes]:
    return [field(1, domain) + field(2, version) for domain, version in versions.items()]


def function(name: str, inputs: str, outputs: str, nodes: Sequence[bytes]) -> bytes:
    """In the domain "local"."""
    operands = field(4, inputs.split(",")) + field(5, outputs.split(","))
    return field(1, name) + operands + field(7, nodes) + field(10, "local")


def model(main: Graph, operator_set: int = 18, functions: Sequence[bytes] = ()) -> bytes:
    sets = operator_sets({"": operator_set} | ({"local": 1} if functions else {}))
    return field(1, 8) + field(2, "tensorop") + field(7, main) + field(8, sets) + field(25, functions)


def save(path: str | Path, main: Graph, operator_set: int = 18, functions: Sequence[bytes] = ()) -> None:
    Path(path).parent.mkdir(parents=True, exist_ok=True)
    Path(path).write_bytes(model(main, operator_set, functions))
