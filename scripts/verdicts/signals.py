"""Fourier transforms, windows, mel filters and ranges, for try_verdicts.py."""

import functools
import math
from collections.abc import Iterator

import torch
from torch import Tensor

from .calls import Call, Input, root_mean_square, widened


def transformed(x: Tensor, inverse: int = 0, onesided: int = 0) -> Tensor:
    signal = x[..., 0] if x.shape[-1] == 1 else torch.view_as_complex(x)
    if inverse and onesided:
        return torch.fft.irfft(signal)[..., None]
    return torch.view_as_real(
        (torch.fft.ifft if inverse else torch.fft.rfft if onesided else torch.fft.fft)(signal)
    )


def tone(length: int) -> Input:
    angles = torch.arange(length, dtype=torch.float64) * 2 * math.pi * 440 / 16_000
    return lambda dtype: angles.sin().view(1, -1, 1).to(dtype)


def short_time(signal: Tensor, window: Tensor) -> Tensor:
    spectra = torch.stft(signal[..., 0], len(window), 160, window=window, center=False, return_complex=True)
    return torch.view_as_real(spectra.mT)


def transforms() -> Iterator[Call]:
    forms: list[tuple[Input, dict[str, int]]] = [((4, 257, 2), {"inverse": 1, "onesided": 1})]
    for length in (400, 1024, 1031, 48_000, 65_536):
        lines = 4 if length < 2000 else 1
        forms += [((lines, length, 1), {"onesided": 1}), ((lines, length, 2), {"inverse": 1})]
        forms.append((tone(length), {}))
    for signal, params in forms:
        yield Call(
            "dft",
            [signal],
            widened(functools.partial(transformed, **params)),
            params,
            typical=root_mean_square,
        )
    for length in (400, 512):
        for signal in ((2, 8000, 1), tone(8000)):
            yield Call(
                "stft",
                [signal, torch.hann_window(length).to],
                widened(short_time),
                {"frame_step": 160},
                typical=root_mean_square,
            )


def mel_filters(filters: int, length: int, rate: int, low: float, high: float, dtype: torch.dtype) -> Tensor:
    """ONNX's definition, with edges at whole bins."""
    first, last = (2595 * math.log10(1 + hertz / 700) for hertz in (low, high))
    mels = first + torch.arange(filters + 2, dtype=torch.float64) * (last - first) / (filters + 2)
    edges = ((length + 1) * 700 * (10 ** (mels / 2595) - 1) // rate).long()
    offsets = torch.arange(length // 2 + 1)[:, None] - edges[1:-1]
    widths = torch.where(offsets < 0, edges.diff()[:-1], edges.diff()[1:]).clamp(min=1)
    return (widths - offsets.abs()).relu().to(dtype) / widths.to(dtype)


def made() -> Iterator[Call]:
    for op in ("hann_window", "hamming_window", "blackman_window"):
        for size, periodic in ((400, 1), (4096, 1), (1001, 0)):
            form = functools.partial(getattr(torch, op), size, bool(periodic))
            # ONNX's Hamming window has 25/46 where PyTorch's has 0.54.
            if op == "hamming_window":
                form = functools.partial(form, 25 / 46, 21 / 46)
            yield Call(op, [], form, {"size": size, "periodic": periodic}, type_param="output_datatype")
    names = ("num_mel_bins", "dft_length", "sample_rate", "lower_edge_hertz", "upper_edge_hertz")
    for bank in ((80, 400, 16_000, 0.0, 8000.0), (128, 2048, 44_100, 20.0, 20_000.0)):
        yield Call(
            "mel_weight_matrix",
            [],
            functools.partial(mel_filters, *bank),
            dict(zip(names, bank, strict=True)),
            type_param="output_datatype",
        )
    # Each is a value of all the types.
    for steps in ((0.0, 2048.0, 1.0), (-3.0, 100.0, 0.10009765625), (300.0, -5.0, -0.0299072265625)):
        params = dict(zip(("start", "limit", "delta"), steps, strict=True))
        yield Call("range", [], functools.partial(torch.arange, *steps), params, type_param="dtype")
    params = {"start": 0.0, "limit": 999.95, "delta": 0.1}
    yield Call(
        "range",
        [],
        functools.partial(torch.arange, *params.values()),
        params,
        type_param="dtype",
        types=("f32",),
    )


def calls() -> list[Call]:
    return [*transforms(), *made()]
