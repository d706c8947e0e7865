"""A call for try_verdicts.py, and the kinds of data that it is tried on."""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any, cast

import torch
from torch import Tensor

Shape = tuple[int, ...]
# A shape, to be filled with each kind of data; a kind and a shape; or what makes it in a given type.
Input = Shape | tuple[str, Shape] | Callable[[torch.dtype], Tensor]

KINDS = ("normal", "wide", "relu", "outliers", "large mean", "masked")
ROWS = (32, 768)
LONG = (2, 200_000)
IMAGE = (2, 16, 28, 28)


@dataclass
class Call:
    """Only its first output is tried."""

    op: str
    inputs: list[Input]
    pytorch: Callable[..., Tensor]
    params: dict[str, Any] = field(default_factory=dict)
    onnx: bool = True
    type_param: str = ""  # Names the type where no input does. `pytorch` then takes a `dtype`.
    types: tuple[str, ...] = ("f32", "f16", "bf16")
    # The size beside which an error counts, from the results' magnitudes.
    typical: Callable[[Tensor], Tensor] = torch.median
    # Why PyTorch computes something else in 16 bits, so that its result may fail however near it is.
    otherwise: str = ""

    def kinds(self) -> tuple[str, ...]:
        varies = any(
            isinstance(x, tuple) and (isinstance(x[0], int) or x[0] in ("magnitudes", "above one"))
            for x in self.inputs
        )
        return KINDS if varies else KINDS[:1]

    def in_pytorch(self, inputs: list[Tensor], dtype: torch.dtype) -> Tensor:
        return self.pytorch(dtype=dtype) if self.type_param else self.pytorch(*inputs)


def draw(wanted: Input, dtype: torch.dtype, of: str) -> Tensor:
    """`of` is the call's own kind of data, from which some others derive."""
    if callable(wanted):
        return wanted(dtype)
    kind, shape = cast(tuple[str, Shape], wanted if isinstance(wanted[0], str) else (of, wanted))
    x = torch.randn(shape, dtype=torch.float64)
    chance = torch.rand(shape, dtype=torch.float64)
    if kind == "indices":
        return torch.zeros(shape, dtype=torch.int32)
    if kind == "boxes":
        return (0.05 + 0.9 * chance).float()
    if kind in ("magnitudes", "above one"):
        return draw(shape, dtype, of).abs() + (kind == "above one")
    longest = shape[-1] if shape[-1] > 2 or len(shape) == 1 else shape[-2]
    forms = {
        "normal": lambda: x,
        "wide": lambda: 8 * x,
        "relu": x.relu,
        "outliers": lambda: torch.where(chance < 0.002, 1000 * x, x),
        "large mean": lambda: x + 300,
        "masked": lambda: torch.where(chance < 0.25 / max(1, longest / 64), torch.finfo(dtype).min, x),
        "fractions": x.tanh,
        "scales": lambda: 1 + 0.1 * x,
        "weights": lambda: 0.05 * x,
        "probabilities": lambda: (2 * x).softmax(-1),
    }
    return forms[kind]().to(dtype)


def root_mean_square(sizes: Tensor) -> Tensor:
    """The typical size where most results may be 0 and yet are rounded, as the bins of a tone."""
    return sizes.square().mean().sqrt()


def below(limit: int, shape: Shape) -> Input:
    """Indices, which may repeat."""
    return lambda _: torch.randint(limit, shape)


def widened(form: Callable[..., Tensor]) -> Callable[..., Tensor]:
    """For what PyTorch has only in f32 and f64: its users convert 16-bit floats, there and back."""

    def run(*inputs: Tensor) -> Tensor:
        wide = (x.float() if x.is_floating_point() and x.itemsize == 2 else x for x in inputs)
        return form(*wide).to(inputs[0].dtype)

    return run
