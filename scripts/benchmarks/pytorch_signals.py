"""PyTorch's forms, as pytorch_forms.py describes them, of the Fourier transforms."""

from collections.abc import Sequence

import torch
from pytorch_forms import Form, Function, Params
from torch import Tensor


def as_signal(x: Tensor) -> Tensor:
    """A view without the last axis, which holds one real value or the two parts of a complex one."""
    return torch.view_as_complex(x) if x.shape[-1] == 2 else x.squeeze(-1)


def dft(params: Params, inputs: Sequence[Tensor]) -> Function:
    axis, length = params.get("axis", -2) % inputs[0].dim(), params.get("dft_length")
    inverse, onesided = params.get("inverse", 0), params.get("onesided", 0)
    if inverse and onesided:
        return lambda x: torch.fft.irfft(as_signal(x), length, axis).unsqueeze(-1).contiguous()
    transform = torch.fft.ifft if inverse else torch.fft.rfft if onesided else torch.fft.fft
    return lambda x: torch.view_as_real(transform(as_signal(x), length, axis).resolve_conj()).contiguous()


def stft(params: Params, inputs: Sequence[Tensor]) -> Function:
    length = params.get("frame_length", len(inputs[1]) if len(inputs) > 1 else inputs[0].shape[1])
    step, onesided = params["frame_step"], bool(params.get("onesided", 1))

    def transform(x: Tensor, window: Tensor | None = None) -> Tensor:
        signal = x if x.dim() == 2 else as_signal(x)
        bins = torch.stft(
            signal, length, step, window=window, center=False, onesided=onesided, return_complex=True
        )
        # PyTorch's result is a transposed view of this layout, so nothing is copied.
        return torch.view_as_real(bins.mT).contiguous()

    return transform


SIGNAL_FORMS: dict[str, Form] = {"dft": dft, "stft": stft}
