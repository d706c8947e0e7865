"""Losses, determinants, running products and mean_variance_normalization, for try_verdicts.py."""

import functools
from collections.abc import Iterator

import torch
from torch import Tensor
from torch.nn import functional

from .calls import IMAGE, ROWS, Call, Input, below, root_mean_square, widened


def losses() -> Iterator[Call]:
    forms = {
        "softmax_cross_entropy_loss": functional.cross_entropy,
        "negative_log_likelihood_loss": functional.nll_loss,
    }
    # A vocabulary, a large batch, and the pixels of a segmentation.
    for shape in ((8, 32_000), (4096, 10), (2, 5, 160, 160)):
        targets = below(shape[1], (shape[0], *shape[2:]))
        for op, form in forms.items():
            for reduction in ("none", "sum", "mean"):
                inputs: list[Input] = [shape, targets]
                inputs += [("scales", shape[1:2])] if reduction == "mean" else []
                params = {"reduction": reduction, "ignore_index": 3}
                yield Call(op, inputs, functools.partial(form, **params), params)


def covariances(dtype: torch.dtype) -> Tensor:
    samples = torch.randn(8, 16, 20, dtype=torch.float64)
    return (samples @ samples.mT / 20).to(dtype)


def determinants() -> Iterator[Call]:
    def rotations(dtype: torch.dtype) -> Tensor:
        return torch.linalg.qr(torch.randn(4, 128, 128)).Q.to(dtype)

    for matrices in ((500, 3, 3), (64, 12, 12), covariances, rotations):
        yield Call("det", [matrices], widened(torch.linalg.det), typical=root_mean_square)


def running_products() -> Iterator[Call]:
    # A diffusion model's noise schedule, and the transmittance along rays.
    schedule = 1 - torch.linspace(1e-4, 0.02, 1000)[None]
    for factors in (
        schedule.to,
        lambda dtype: (1 - torch.rand(64, 192) ** 8).to(dtype),
        ("scales", ROWS),
        (512, 8),
    ):
        yield Call("cum_prod", [factors], functools.partial(torch.cumprod, dim=1), {"axis": 1})


def standardized(x: Tensor, axes: list[int]) -> Tensor:
    deviation, mean = torch.std_mean(x, axes, correction=0, keepdim=True)
    return (x - mean) / (deviation + 1e-9)


def calls() -> list[Call]:
    standardizations = [
        Call(
            "mean_variance_normalization", [shape], functools.partial(standardized, axes=axes), {"axes": axes}
        )
        for shape, axes in ((IMAGE, [0, 2, 3]), ((1, 3, 224, 224), [0, 2, 3]), (ROWS, [1]))
    ]
    return [*losses(), *determinants(), *running_products(), *standardizations]
